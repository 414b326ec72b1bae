/* Sums over a profile's columns. */
#include "binding/binding.h"
#include "core/profile/sums.h"

static PyObject *sum_borrowed(const Py_buffer *values, const Py_buffer *bounds) {
    size_t range_count = bounds->len ? (size_t)bounds->len / sizeof(uint32_t) - 1 : 0;
    bp_sum *sums = malloc((range_count + 1) * sizeof *sums);
    if (!sums) return PyErr_NoMemory();
    bool summed;
    BP_WITHOUT_GIL(
        summed = bp_sum_ranges(values->buf, (size_t)values->len / sizeof(uint64_t), bounds->buf, range_count, sums));
    if (summed) return bp_column(sums, 2 * range_count, "Q");
    free(sums);
    return PyErr_Format(PyExc_ValueError, "bounds must ascend within the values");
}

static PyObject *sum_ranges(PyObject *Py_UNUSED(module), PyObject *arguments) {
    static const size_t item_sizes[] = {8, 4};
    Py_buffer views[BP_LENGTH(item_sizes)];
    if (!bp_borrow_columns(arguments, item_sizes, BP_LENGTH(views), views)) return NULL;
    PyObject *sums = sum_borrowed(&views[0], &views[1]);
    bp_release_columns(views, BP_LENGTH(views));
    return sums;
}

PyMethodDef bp_sums_functions[] = {{"sum_ranges", sum_ranges, METH_VARARGS, NULL}, {0}};
