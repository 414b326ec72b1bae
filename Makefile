# Each target sets up what it needs in .venv, from Python 3.11 or later, a C compiler and make.
PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check 'setuptools>=77' --editable
COMPILE := $(BIN)/python setup.py --quiet build_ext --inplace --force

# A folder's time changes when a file in it is added or removed.
NATIVE := setup.py $(shell find boltprof/_native -mindepth 1 -name __pycache__ -prune -o \
	\( -type d -o -name '*.[ch]' -o -name '*.inc' \) -print)

# Live tests run other programs, such as llvm-bolt and Chromium, or need large packages. LIVE=1 adds them.
TEST_SETUP := $(if $(LIVE),.venv/extra-all,.venv/extra-test)
TEST_CHOICE := $(if $(LIVE),,-m 'not needs')
PARALLEL := --numprocesses=auto --maxprocesses=8 --dist=loadfile

.PHONY: demo test sanitize lint bench dist build clean

demo: build
	@echo; echo "A profile on the build that it was taken from:"; echo
	$(BIN)/boltprof match fixtures/demo/v1.yaml fixtures/demo/v1
	@echo; echo "The same profile after the source changed:"; echo
	$(BIN)/boltprof match fixtures/demo/v1.yaml fixtures/demo/v2

test: $(TEST_SETUP)
	@$(MAKE) --silent build
	$(BIN)/python -m pytest $(PARALLEL) $(TEST_CHOICE) $(PYTEST_FLAGS)

sanitize: .venv/extra-test
	tools/fuzz/sanitize.sh $(BIN)/python $(PARALLEL) $(PYTEST_FLAGS)

lint: .venv/extra-all
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

# BENCH_FLAGS is described in docs/performance.md.
bench: .venv/extra-bench
	@$(MAKE) --silent build
	$(BIN)/python -m tools.bench $(BENCH_FLAGS)

# Builds the sdist and its wheel in dist/, and tries the wheel. DIST_FLAGS adds other sources and Pythons: see --help.
dist: .venv/extra-all
	$(BIN)/python -m tools.distribution $(DIST_FLAGS)

build: .venv/built

clean:
	rm -rf .venv build dist *.egg-info boltprof/_native/*.so

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11))' || \
		{ echo "boltprof needs Python 3.11 or later: try make PYTHON=python3.11" >&2; exit 1; }
	$(PYTHON) -m venv .venv

# Installing compiles too. After that, a change to the C needs only the compiler.
.venv/built: pyproject.toml $(NATIVE) | $(BIN)/python
	$(if $(filter pyproject.toml,$?),$(INSTALL) .,$(COMPILE))
	@touch $@

# These compile as well, so a target asks for its extra before it asks for the build.
.venv/extra-test .venv/extra-bench .venv/extra-fuzz: .venv/extra-%: pyproject.toml | $(BIN)/python
	$(INSTALL) '.[$*]'
	@touch $@ .venv/built

.venv/extra-all: pyproject.toml | $(BIN)/python
	$(INSTALL) '.[memray,test,browser,bench,fuzz,dev]'
	@touch $@ .venv/extra-test .venv/extra-bench .venv/extra-fuzz .venv/built

include tools/fuzz/fuzz.mk
