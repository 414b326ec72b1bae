/* Picks rows out of a profile's columns. */
#include "binding/binding.h"
#include "core/profile/picking.h"

static size_t count_of(const Py_buffer *view) { return (size_t)(view->len / view->itemsize); }

static PyObject *pick_borrowed(const Py_buffer *values, const Py_buffer *rows) {
    size_t width = (size_t)values->itemsize, count = count_of(rows);
    if (width != 1 && width != 4 && width != 8)
        return PyErr_Format(PyExc_TypeError, "expected a column of 1-, 4- or 8-byte items");
    uint8_t *picked = calloc(count + 1, width);
    if (!picked) return PyErr_NoMemory();
    BP_WITHOUT_GIL(bp_pick(values->buf, count_of(values), width, rows->buf, count, picked));
    return bp_column(picked, count, width == 8 ? "Q" : width == 4 ? "I" : "B");
}

static PyObject *pick(PyObject *Py_UNUSED(module), PyObject *arguments) {
    PyObject *column, *given_rows, *picked = NULL;
    Py_buffer values, rows;
    if (!PyArg_ParseTuple(arguments, "OO", &column, &given_rows) || !bp_borrow_column(given_rows, 4, &rows))
        return NULL;
    if (PyObject_GetBuffer(column, &values, PyBUF_C_CONTIGUOUS | PyBUF_FORMAT) == 0) {
        picked = pick_borrowed(&values, &rows);
        PyBuffer_Release(&values);
    }
    PyBuffer_Release(&rows);
    return picked;
}

static PyObject *put(PyObject *Py_UNUSED(module), PyObject *arguments) {
    PyObject *given_rows;
    Py_buffer column, rows, values;
    if (!PyArg_ParseTuple(arguments, "w*Oy*", &column, &given_rows, &values)) return NULL;
    bool done = bp_borrow_column(given_rows, 4, &rows);
    if (done) {
        size_t count = count_of(&rows), width = count ? (size_t)values.len / count : 0;
        done = width * count == (size_t)values.len &&
               bp_put(column.buf, width ? (size_t)column.len / width : 0, width, rows.buf, count, values.buf);
        if (!done) PyErr_SetString(PyExc_ValueError, "expected rows of the column, and as many values for each");
        PyBuffer_Release(&rows);
    }
    PyBuffer_Release(&column);
    PyBuffer_Release(&values);
    return done ? Py_NewRef(Py_None) : NULL;
}

static PyObject *compare_borrowed(const Py_buffer *one, const Py_buffer *other) {
    if (one->len != other->len || one->itemsize != other->itemsize || count_of(one) >= BP_NONE)
        return PyErr_Format(PyExc_ValueError, "expected columns of one length and width");
    bp_u32_vector rows = {0};
    if (bp_differing_rows(one->buf, other->buf, count_of(one), (size_t)one->itemsize, &rows))
        return BP_TAKE_COLUMN(&rows, "I");
    BP_FREE(&rows);
    return PyErr_NoMemory();
}

static PyObject *differing_rows(PyObject *Py_UNUSED(module), PyObject *arguments) {
    Py_buffer one, other;
    if (!PyArg_ParseTuple(arguments, "y*y*", &one, &other)) return NULL;
    PyObject *rows = compare_borrowed(&one, &other);
    PyBuffer_Release(&one);
    PyBuffer_Release(&other);
    return rows;
}

static PyObject *pick_children(PyObject *Py_UNUSED(module), PyObject *arguments) {
    static const size_t item_sizes[] = {4, 4};
    Py_buffer views[BP_LENGTH(item_sizes)];
    if (!bp_borrow_columns(arguments, item_sizes, BP_LENGTH(views), views)) return NULL;
    bp_u32_vector first = {0}, children = {0};
    bool done;
    BP_WITHOUT_GIL(done = bp_pick_children(views[0].buf, count_of(&views[0]), views[1].buf, count_of(&views[1]), &first,
                                           &children));
    bp_release_columns(views, BP_LENGTH(views));
    if (done) return Py_BuildValue("NN", BP_TAKE_COLUMN(&first, "I"), BP_TAKE_COLUMN(&children, "I"));
    BP_FREE(&first);
    BP_FREE(&children);
    return PyErr_NoMemory();
}

static PyObject *pick_borrowed_records(const Py_buffer *views) {
    bp_record_ends records = {views[0].buf, views[1].buf, views[2].len ? views[2].buf : NULL, count_of(&views[0])};
    if (records.count >= BP_NONE || count_of(&views[1]) != records.count ||
        (records.target && count_of(&views[2]) != records.count))
        return PyErr_Format(PyExc_ValueError, "expected columns of one length");
    bp_bytes is_dropped = {views[3].buf, count_of(&views[3])};
    bp_picked_records picked = {0};
    bool done;
    BP_WITHOUT_GIL(done = bp_pick_records(records, is_dropped, &picked));
    if (done)
        return Py_BuildValue("NNNN", BP_TAKE_COLUMN(&picked.kinds, "B"), BP_TAKE_COLUMN(&picked.rows, "I"),
                             BP_TAKE_COLUMN(&picked.source_rows, "I"), BP_TAKE_COLUMN(&picked.target_rows, "I"));
    BP_FREE(&picked.kinds);
    BP_FREE(&picked.rows);
    BP_FREE(&picked.source_rows);
    BP_FREE(&picked.target_rows);
    return PyErr_NoMemory();
}

static PyObject *pick_records(PyObject *Py_UNUSED(module), PyObject *arguments) {
    static const size_t item_sizes[] = {1, 4, 4, 1};
    Py_buffer views[BP_LENGTH(item_sizes)];
    if (!bp_borrow_columns(arguments, item_sizes, BP_LENGTH(views), views)) return NULL;
    PyObject *picked = pick_borrowed_records(views);
    bp_release_columns(views, BP_LENGTH(views));
    return picked;
}

PyMethodDef bp_picking_functions[] = {
    {"pick", pick, METH_VARARGS, NULL},
    {"put", put, METH_VARARGS, NULL},
    {"differing_rows", differing_rows, METH_VARARGS, NULL},
    {"pick_children", pick_children, METH_VARARGS, NULL},
    {"pick_records", pick_records, METH_VARARGS, NULL},
    {0},
};
