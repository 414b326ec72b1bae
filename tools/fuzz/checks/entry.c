/* libFuzzer's entry point. It finds leaks by counting bytes, because LeakSanitizer needs ptrace, which containers
 * often refuse. */
#include <sanitizer/allocator_interface.h>
#include <sanitizer/asan_interface.h>

#include "fuzz.h"

const char *__asan_default_options(void) { return "detect_leaks=0:malloc_context_size=8"; }

static bool frees_everything(const uint8_t *data, size_t size) {
    size_t before = __sanitizer_get_current_allocated_bytes();
    check_input(data, size);
    return __sanitizer_get_current_allocated_bytes() <= before;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    /* The C library and libFuzzer allocate some things on first use, so only a leak that repeats counts. */
    if (!frees_everything(data, size)) REQUIRE(frees_everything(data, size));
    return 0;
}
