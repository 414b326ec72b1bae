/* The flow solver by itself, for its tests. */
#include "binding/binding.h"
#include "core/repair/circulation.h"

static PyObject *flows_of(uint32_t nodes, const bp_arc *arcs, size_t count) {
    for (const bp_arc *arc = arcs; arc < arcs + count; arc++)
        if (arc->from >= nodes || arc->to >= nodes || arc->capacity < 0 ||
            (arc->capacity > INT64_C(1) << 40 && (arc->capacity != BP_UNBOUNDED || arc->cost < 0)))
            return PyErr_Format(PyExc_ValueError, "an arc is out of range");
    bp_simplex *scratch = NULL;
    int64_t *flows = malloc((count + 1) * sizeof *flows);
    bool solved = flows && bp_circulate(&scratch, nodes, arcs, count, flows);
    bp_simplex_destroy(scratch);
    if (solved) return bp_column(flows, count, "Q");
    free(flows);
    return PyErr_NoMemory();
}

static PyObject *circulate(PyObject *Py_UNUSED(module), PyObject *arguments) {
    unsigned nodes;
    PyObject *column;
    Py_buffer arcs;
    if (!PyArg_ParseTuple(arguments, "IO", &nodes, &column) || !bp_borrow_column(column, 8, &arcs)) return NULL;
    PyObject *flows = flows_of(nodes, arcs.buf, (size_t)arcs.len / sizeof(bp_arc));
    PyBuffer_Release(&arcs);
    return flows;
}

PyMethodDef bp_circulation_functions[] = {{"circulate", circulate, METH_VARARGS, NULL}, {0}};
