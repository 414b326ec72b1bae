/* Sums over a profile's columns. */
#include "binding/binding.h"
#include "core/profile/sums.h"

static PyObject *sum_borrowed(const Py_buffer *values, const Py_buffer *bounds) {
    size_t range_count = bounds->len ? (size_t)bounds->len / sizeof(uint32_t) - 1 : 0;
    bp_sum *sums = malloc((range_count + 1) * sizeof *sums);
    if (!sums) return PyErr_NoMemory();
    bool summed;
    Py_BEGIN_ALLOW_THREADS
    summed = bp_sum_ranges(values->buf, (size_t)values->len / sizeof(uint64_t), bounds->buf, range_count, sums);
    Py_END_ALLOW_THREADS
    if (summed) return bp_column(sums, 2 * range_count, "Q");
    free(sums);
    return PyErr_Format(PyExc_ValueError, "bounds must ascend within the values");
}

static PyObject *sum_ranges(PyObject *Py_UNUSED(module), PyObject *arguments) {
    PyObject *value_column, *bound_column, *sums = NULL;
    Py_buffer values, bounds;
    if (!PyArg_ParseTuple(arguments, "OO", &value_column, &bound_column)) return NULL;
    if (!bp_borrow_column(value_column, sizeof(uint64_t), &values)) return NULL;
    if (bp_borrow_column(bound_column, sizeof(uint32_t), &bounds)) {
        sums = sum_borrowed(&values, &bounds);
        PyBuffer_Release(&bounds);
    }
    PyBuffer_Release(&values);
    return sums;
}

bool bp_add_sums(PyObject *module) {
    static PyMethodDef functions[] = {{"sum_ranges", sum_ranges, METH_VARARGS, NULL}, {0}};
    return PyModule_AddFunctions(module, functions) == 0;
}
