/* The fdata writer. It borrows the columns for one piece of text at a time. */
#include "binding/binding.h"
#include "core/fdata/writer.h"

enum { NAMES, NAME_START, KINDS, SOURCE, SOURCE_OFFSET, TARGET, TARGET_OFFSET, COUNT, MISPREDICTED, COLUMNS };
static const size_t item_sizes[COLUMNS] = {1, 8, 1, 4, 8, 4, 8, 8, 8};

static bool read_rows(const Py_buffer *views, bp_fdata_rows *rows) {
    size_t length[COLUMNS];
    for (size_t i = 0; i < COLUMNS; i++) length[i] = (size_t)views[i].len / item_sizes[i];
    size_t count = length[KINDS];
    *rows = (bp_fdata_rows){
        .names = {views[NAMES].buf, length[NAMES]},
        .name_count = length[NAME_START] ? length[NAME_START] - 1 : 0,
        .row_count = count,
        .name_start = views[NAME_START].buf,
        .kinds = views[KINDS].buf,
        .source = views[SOURCE].buf,
        .target = length[TARGET] ? views[TARGET].buf : NULL,
        .source_offset = views[SOURCE_OFFSET].buf,
        .target_offset = views[TARGET_OFFSET].buf,
        .count = views[COUNT].buf,
        .mispredicted = length[MISPREDICTED] ? views[MISPREDICTED].buf : NULL,
    };
    return length[SOURCE] == count && length[SOURCE_OFFSET] == count && length[COUNT] == count &&
           (!rows->target || (length[TARGET] == count && length[TARGET_OFFSET] == count)) &&
           (!rows->mispredicted || length[MISPREDICTED] == count);
}

static PyObject *write_piece(const Py_buffer *views, size_t first, size_t enough) {
    bp_fdata_rows rows;
    if (!read_rows(views, &rows)) return PyErr_Format(PyExc_ValueError, "the columns disagree with each other");
    bp_fdata_writer writer = {.row = first};
    bp_error error = {bp_out_of_memory, 0};
    bool written;
    BP_WITHOUT_GIL(written = BP_RESERVE(&writer.text, 2 * enough) && bp_fdata_write(&writer, &rows, enough, &error));
    if (!written) {
        BP_FREE(&writer.text);
        return bp_raise(&error);
    }
    PyObject *piece = bp_column(writer.text.items, writer.text.count, "B");
    return Py_BuildValue("Nnn", piece, (Py_ssize_t)writer.row, (Py_ssize_t)writer.capped);
}

static PyObject *fdata_text(PyObject *Py_UNUSED(module), PyObject *arguments) {
    PyObject *columns;
    Py_ssize_t first, enough;
    if (!PyArg_ParseTuple(arguments, "O!nn", &PyTuple_Type, &columns, &first, &enough)) return NULL;
    if (first < 0 || enough <= 0) return PyErr_Format(PyExc_ValueError, "no such row or size");
    Py_buffer views[COLUMNS];
    if (!bp_borrow_columns(columns, item_sizes, COLUMNS, views)) return NULL;
    PyObject *result = write_piece(views, (size_t)first, (size_t)enough);
    bp_release_columns(views, COLUMNS);
    return result;
}

static PyObject *fdata_edges(PyObject *Py_UNUSED(module), PyObject *arguments) {
    const char *name;
    Py_ssize_t size;
    PyObject *column;
    Py_buffer edges;
    if (!PyArg_ParseTuple(arguments, "y#O", &name, &size, &column) || !bp_borrow_column(column, 8, &edges)) return NULL;
    size_t count = (size_t)edges.len / 32;
    bp_u8_vector text = {0};
    bool written = bp_fdata_write_edges((bp_bytes){(const uint8_t *)name, (size_t)size}, edges.buf, &count, &text);
    PyBuffer_Release(&edges);
    if (written) return Py_BuildValue("Nn", bp_column(text.items, text.count, "B"), (Py_ssize_t)count);
    BP_FREE(&text);
    return PyErr_NoMemory();
}

PyMethodDef bp_fdata_writer_functions[] = {
    {"fdata_text", fdata_text, METH_VARARGS, NULL}, {"fdata_edges", fdata_edges, METH_VARARGS, NULL}, {0}};
