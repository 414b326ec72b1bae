# Included by the Makefile. Each C file in this folder is a target. Corpora and findings stay in build/fuzz.
FUZZ_CC ?= clang-22
FUZZ_SECONDS ?= 600
FUZZ_TARGETS ?= $(sort $(basename $(notdir $(wildcard tools/fuzz/*.c))))
FUZZ_PYTHON ?= $(BIN)/python

FUZZ := build/fuzz
FUZZ_COMPILE := $(FUZZ_CC) -std=c11 -g -O1 -Wall -Wextra -Werror -D_DEFAULT_SOURCE -Iboltprof/_native -Itools/fuzz \
	-fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer
FUZZ_SHARED := $(patsubst %.c,$(FUZZ)/objects/%.o,$(shell find boltprof/_native/core tools/fuzz/checks -name '*.c'))

.PHONY: fuzz
.PRECIOUS: $(FUZZ)/objects/%.o $(FUZZ)/%/fuzzer

fuzz: $(FUZZ_TARGETS:%=fuzz-%)

fuzz-%: $(FUZZ)/%/fuzzer $(if $(filter $(BIN)/python,$(FUZZ_PYTHON)),.venv/extra-test)
	$(FUZZ_PYTHON) -m tools.fuzz.seeds $* $(FUZZ)/$*/corpus
	UBSAN_OPTIONS=print_stacktrace=1 $< $(FUZZ)/$*/corpus -artifact_prefix=$(FUZZ)/$*/ -max_total_time=$(FUZZ_SECONDS) \
		-timeout=20 -detect_leaks=0 -malloc_limit_mb=256 $(addprefix -dict=,$(wildcard tools/fuzz/$*.dict)) \
		$(FUZZ_FLAGS) 2>$(FUZZ)/$*/log || { tail -n 80 $(FUZZ)/$*/log; exit 1; }
	@grep -E 'DONE|^Done' $(FUZZ)/$*/log

$(FUZZ)/%/fuzzer: $(FUZZ)/objects/tools/fuzz/%.o $(FUZZ_SHARED)
	@mkdir -p $(@D)
	@$(FUZZ_COMPILE) -fsanitize=fuzzer $^ -o $@

# Only the core's coverage guides the search, and tracing the checks too would slow it.
$(FUZZ)/objects/%.o: %.c
	@mkdir -p $(@D)
	@$(FUZZ_COMPILE) $(if $(filter boltprof/%,$<),-fsanitize=fuzzer-no-link) -MMD -MP -c $< -o $@

-include $(wildcard $(FUZZ_SHARED:.o=.d) $(FUZZ)/objects/tools/fuzz/*.d)
