# Included by the Makefile. Corpora and findings stay in build/fuzz.
FUZZ_CC ?= clang-22
FUZZ_SECONDS ?= 600
FUZZ_PYTHON ?= $(BIN)/python

# Each C file in this folder is a target, and so are archives.py and two modules of embedded/.
FUZZ_IN_C := $(sort $(basename $(notdir $(wildcard tools/fuzz/*.c))))
FUZZ_EMBEDDED := commands repair
FUZZ_TARGETS ?= $(FUZZ_EMBEDDED) archives $(FUZZ_IN_C)

FUZZ := build/fuzz
FUZZ_CHECKS := -O1 -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer
FUZZ_GUIDANCE := -fsanitize=fuzzer-no-link
FUZZ_COMPILE := $(FUZZ_CC) -std=c11 -gline-tables-only -Wall -Wextra -Wcast-function-type-strict -Werror \
	-D_DEFAULT_SOURCE -Iboltprof/_native -Itools/fuzz $(FUZZ_CHECKS)
FUZZ_SETUP := $(if $(filter $(BIN)/python,$(FUZZ_PYTHON)),.venv/extra-fuzz)

fuzz_objects = $(patsubst %.c,$(FUZZ)/objects/%.o,$(shell find $(1) -name '*.c'))
FUZZ_CORE := $(call fuzz_objects,boltprof/_native/core)
FUZZ_BINDING := $(call fuzz_objects,boltprof/_native/binding)
FUZZ_SHARED := $(call fuzz_objects,tools/fuzz/checks)
FUZZ_TRACERS := $(addprefix __sanitizer_cov_trace_,switch $(foreach size,1 2 4 8,cmp$(size) const_cmp$(size)))
python_setting = $(shell $(FUZZ_PYTHON) -c 'import sysconfig; print("$(1)".format(**sysconfig.get_config_vars()))')

.PHONY: fuzz fuzz-coverage
.PRECIOUS: $(FUZZ)/objects/%.o $(FUZZ)/%/fuzzer

fuzz: $(FUZZ_TARGETS:%=fuzz-%)

fuzz-%: $(FUZZ)/%/fuzzer $(FUZZ_SETUP)
	$(FUZZ_PYTHON) -m tools.fuzz.seeds $* $(FUZZ)/$*/corpus
	@rm -rf $(FUZZ)/$*/scratch && mkdir $(FUZZ)/$*/scratch
	FUZZ_SCRATCH=$(FUZZ)/$*/scratch UBSAN_OPTIONS=print_stacktrace=1 $< $(FUZZ)/$*/corpus -artifact_prefix=$(FUZZ)/$*/ \
		-max_total_time=$(FUZZ_SECONDS) -timeout=20 -detect_leaks=0 -malloc_limit_mb=256 \
		$(addprefix -dict=,$(wildcard tools/fuzz/$*.dict)) \
		$(FUZZ_FLAGS) >$(FUZZ)/$*/log 2>&1 || { tail -n 80 $(FUZZ)/$*/log; exit 1; }
	@grep -E 'DONE|^Done' $(FUZZ)/$*/log

# The same programs, built to count lines.
fuzz-coverage: $(FUZZ_SETUP)
	@$(MAKE) --silent FUZZ=$(FUZZ)/counting FUZZ_CHECKS="-fprofile-instr-generate -fsanitize=address" FUZZ_GUIDANCE=-fcoverage-mapping \
		$(FUZZ_TARGETS:%=$(FUZZ)/counting/%/fuzzer)
	@$(FUZZ_PYTHON) -m tools.fuzz.line_coverage $(FUZZ) $(FUZZ_TARGETS)

$(FUZZ)/%/fuzzer: $(FUZZ)/objects/tools/fuzz/%.o $(FUZZ_SHARED) $(FUZZ_CORE)
	@mkdir -p $(@D)
	@$(FUZZ_COMPILE) -fsanitize=fuzzer $^ -o $@

$(FUZZ_EMBEDDED:%=$(FUZZ)/%/fuzzer): $(FUZZ)/%/fuzzer: tools/fuzz/embedded/host.c $(FUZZ_BINDING) $(FUZZ_CORE)
	@mkdir -p $(@D)
	@$(FUZZ_COMPILE) -fsanitize=fuzzer -DPY_SSIZE_T_CLEAN -DFUZZ_TARGET='"$*"' -DFUZZ_PYTHON='"$(FUZZ_PYTHON)"' $^ -o $@ \
		$(foreach each,malloc calloc realloc free $(FUZZ_TRACERS),-Xlinker --wrap=$(each)) \
		$(FUZZ_TRACERS:%=-Xlinker --defsym=__wrap_%=ignore_comparison) \
		$(call python_setting,-isystem {INCLUDEPY} -L{LIBDIR} -Xlinker -rpath={LIBDIR} -lpython{LDVERSION})

$(FUZZ)/archives/fuzzer:
	@mkdir -p $(@D)
	@printf '#!/bin/sh\nexec $(FUZZ_PYTHON) -m tools.fuzz.archives "$$@"\n' >$@ && chmod +x $@

$(FUZZ_BINDING): FUZZ_INCLUDE = -DPy_LIMITED_API=0x030B0000 $(call python_setting,-isystem {INCLUDEPY})
$(FUZZ_BINDING): | $(FUZZ_SETUP)

# Only the library's coverage guides the search, and tracing the checks too would slow it.
$(FUZZ)/objects/%.o: %.c
	@mkdir -p $(@D)
	@$(FUZZ_COMPILE) $(FUZZ_INCLUDE) $(if $(filter boltprof/%,$<),$(FUZZ_GUIDANCE)) -MMD -MP -c $< -o $@

-include $(wildcard $(patsubst %.o,%.d,$(FUZZ_CORE) $(FUZZ_BINDING) $(FUZZ_SHARED)) $(FUZZ)/objects/tools/fuzz/*.d)
