/* libFuzzer's entry points for a target that is written in Python, which prepares the columns that much of the core
 * takes. The instrumented core and binding are linked in, and stand in for the extension. */
#include <Python.h>
#include <sanitizer/asan_interface.h>
#include <stdatomic.h>

#include "fuzz.h"

PyMODINIT_FUNC PyInit__core(void);
size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t max_size);

const char *__asan_default_options(void) { return "detect_leaks=0:malloc_context_size=8"; }

/* The linker sends our own calls here, but not Python's, whose caches would look like leaks. */
static atomic_long blocks_held;
void *__real_malloc(size_t size), *__real_calloc(size_t count, size_t size), *__real_realloc(void *old, size_t size);
void __real_free(void *block);

static void *held(void *block) { return blocks_held += block != NULL, block; }
void *__wrap_malloc(size_t size) { return held(__real_malloc(size)); }
void *__wrap_calloc(size_t count, size_t size) { return held(__real_calloc(count, size)); }
void *__wrap_realloc(void *old, size_t size) { return old ? __real_realloc(old, size) : __wrap_malloc(size); }
void __wrap_free(void *block) { blocks_held -= block != NULL, __real_free(block); }

/* The mutator has no use for the operands of comparisons, and tracing them is slow. */
void ignore_comparison(void) {}

static PyObject *target;

static PyObject *required(PyObject *result) {
    if (!result) PyErr_Print();
    REQUIRE(result);
    return result;
}

/* The program must start in the root of the project. */
int LLVMFuzzerInitialize(int *count, char ***arguments) {
    (void)count, (void)arguments;
    PyPreConfig early;
    PyPreConfig_InitPythonConfig(&early);
    REQUIRE(!PyStatus_Exception(Py_PreInitialize(&early)));
    PyMemAllocatorEx plain; /* so that ASan sees the end of a small array too */
    PyMem_GetAllocator(PYMEM_DOMAIN_RAW, &plain);
    PyMem_SetAllocator(PYMEM_DOMAIN_MEM, &plain);

    PyConfig config;
    PyConfig_InitPythonConfig(&config);
    config.install_signal_handlers = 0;
    REQUIRE(!PyStatus_Exception(PyConfig_SetBytesString(&config, &config.program_name, FUZZ_PYTHON)));
    REQUIRE(!PyStatus_Exception(Py_InitializeFromConfig(&config)));
    REQUIRE(!PyRun_SimpleString("import sys; sys.path.insert(0, '')"));
    REQUIRE(!PyDict_SetItemString(PyImport_GetModuleDict(), "boltprof._native._core", required(PyInit__core())));
    target = required(PyImport_ImportModule("tools.fuzz.embedded." FUZZ_TARGET));
    return 0;
}

static bool frees_everything(const uint8_t *data, size_t size) {
    long before = blocks_held;
    Py_DECREF(required(PyObject_CallMethod(target, "check", "y#", data, (Py_ssize_t)size)));
    if (blocks_held > before) PyGC_Collect();
    return blocks_held <= before;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    /* Some things are allocated on first use, so only a leak that repeats counts. */
    if (!frees_everything(data, size)) REQUIRE(frees_everything(data, size));
    return 0;
}

/* Most changes of bytes would only make the reader refuse the text, and the readers have targets of their own. */
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max_size, unsigned seed) {
    if (seed % 16 == 0) return LLVMFuzzerMutate(data, size, max_size);
    PyObject *changed = required(PyObject_CallMethod(target, "mutate", "y#I", data, (Py_ssize_t)size, seed));
    size_t length = (size_t)PyBytes_Size(changed);
    if (length <= max_size) memcpy(data, PyBytes_AsString(changed), size = length);
    Py_DECREF(changed);
    return size;
}
