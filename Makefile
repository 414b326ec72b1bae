# Each target sets up what it needs in .venv, from Python 3.11 or later, a C compiler and make.
PYTHON ?= python3
BIN := .venv/bin
PIP := $(BIN)/python -m pip install --quiet --disable-pip-version-check
INSTALL := $(PIP) 'setuptools>=77' --editable .
COMPILE := $(BIN)/python setup.py --quiet build_ext --inplace --force

# A folder's time changes when a file in it is added or removed.
NATIVE := setup.py $(shell find boltprof/_native -mindepth 1 -name __pycache__ -prune -o \
	\( -type d -o -name '*.[ch]' -o -name '*.inc' \) -print)

.PHONY: demo test sanitize lint bench build clean

demo: build
	@echo; echo "A profile on the build that it was taken from:"; echo
	$(BIN)/boltprof match fixtures/demo/v1.yaml fixtures/demo/v1
	@echo; echo "The same profile after the source changed:"; echo
	$(BIN)/boltprof match fixtures/demo/v1.yaml fixtures/demo/v2

test: build .venv/extra-test
	$(BIN)/python -m pytest $(PYTEST_FLAGS)

sanitize: .venv/extra-test
	tools/fuzz/sanitize.sh $(BIN)/python $(PYTEST_FLAGS)

lint: .venv/extra-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

# BENCH_FLAGS is described in docs/performance.md.
bench: build .venv/extra-bench
	$(BIN)/python -m tools.bench $(BENCH_FLAGS)

build: .venv/built

clean:
	rm -rf .venv build *.egg-info boltprof/_native/*.so

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11))' || \
		{ echo "boltprof needs Python 3.11 or later: try make PYTHON=python3.11" >&2; exit 1; }
	$(PYTHON) -m venv .venv

# Installing compiles too. After that, a change to the C needs only the compiler.
.venv/built: pyproject.toml $(NATIVE) | $(BIN)/python
	$(if $(filter pyproject.toml,$?),$(INSTALL),$(COMPILE))
	@touch $@

# boltprof itself is installed by now, so this adds only the extra's packages.
.venv/extra-%: pyproject.toml | .venv/built
	$(PIP) 'boltprof[$*]'
	@touch $@

include tools/fuzz/fuzz.mk
