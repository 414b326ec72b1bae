/* The loops of pairing functions: their outlines, and their mangled names. */
#include "binding/binding.h"
#include "core/repair/outlines.h"
#include "core/repair/relatives.h"

static PyObject *refuse(const char *message) { return PyErr_Format(PyExc_ValueError, "%s", message); }

static PyObject *outlines_of(const bp_code *code, const uint32_t *functions, size_t count, bool depth_first) {
    for (size_t i = 0; i < count; i++)
        if (functions[i] >= code->table->functions.count) return refuse("no such function");
    bp_outlines found = {0};
    bool done;
    BP_WITHOUT_GIL(done = bp_outline(code, functions, count, depth_first, &found));
    BP_SHRINK(&found.calls);
    PyObject *result =
        Py_BuildValue("NNN", BP_TAKE_COLUMN(&found.contents, "I"),
                      bp_column(found.calls.items, 2 * found.calls.count, "Q"), BP_TAKE_COLUMN(&found.ends, "I"));
    if (done) return result;
    Py_XDECREF(result);
    return PyErr_NoMemory();
}

PyObject *bp_outline_in(const bp_code *code, PyObject *arguments) {
    PyObject *column;
    int depth_first;
    Py_buffer functions;
    if (!PyArg_ParseTuple(arguments, "Op", &column, &depth_first) || !bp_borrow_column(column, 4, &functions))
        return NULL;
    PyObject *result = outlines_of(code, functions.buf, (size_t)functions.len / 4, depth_first);
    PyBuffer_Release(&functions);
    return result;
}

static PyObject *find_blocks(PyObject *Py_UNUSED(module), PyObject *arguments) {
    static const size_t item_sizes[] = {4, 8, 4};
    Py_buffer views[BP_LENGTH(item_sizes)];
    PyObject *columns;
    unsigned cap;
    if (!PyArg_ParseTuple(arguments, "O!I", &PyTuple_Type, &columns, &cap) ||
        !bp_borrow_columns(columns, item_sizes, BP_LENGTH(views), views))
        return NULL;
    bool sound = views[1].len <= 2 * views[2].len;
    size_t count = sound ? (size_t)views[1].len / 8 : 0;
    bp_blocks_found found =
        bp_find_blocks(views[0].buf, (size_t)views[0].len / 4, views[1].buf, views[2].buf, count, cap);
    bp_release_columns(views, BP_LENGTH(views));
    if (!sound) return refuse("expected a length for each hash");
    return Py_BuildValue("KKK", (unsigned long long)found.all, (unsigned long long)found.loose,
                         (unsigned long long)found.exact);
}

static bp_bytes bytes_of(const char *text, Py_ssize_t size) { return (bp_bytes){(const uint8_t *)text, (size_t)size}; }

static PyObject *identifier_overlap(PyObject *Py_UNUSED(module), PyObject *arguments) {
    const char *first, *second;
    Py_ssize_t first_size, second_size;
    if (!PyArg_ParseTuple(arguments, "y#y#", &first, &first_size, &second, &second_size)) return NULL;
    return PyFloat_FromDouble(bp_identifier_overlap(bytes_of(first, first_size), bytes_of(second, second_size)));
}

static PyObject *relatives_of(const bp_mangled_index *index, PyObject *query) {
    const char *symbol, *own;
    Py_ssize_t symbol_size, own_size;
    if (!PyArg_ParseTuple(query, "y#y#", &symbol, &symbol_size, &own, &own_size)) return NULL;
    const bp_mangled *found[BP_MOST_RELATIVES];
    size_t count = bp_find_relatives(index, bytes_of(symbol, symbol_size), bytes_of(own, own_size), found);
    PyObject *list = PyList_New(0);
    for (const bp_mangled **row = found; list && row < found + count; row++)
        bp_list_append(&list, Py_BuildValue("Iy#", (*row)->function, (*row)->rest.data - (*row)->preamble,
                                            (Py_ssize_t)((*row)->preamble + (*row)->rest.size)));
    return list;
}

static PyObject *search(PyObject *functions, PyObject *arguments) {
    const bp_function_table *table = bp_function_table_of(functions);
    const char *wanted;
    Py_ssize_t size;
    PyObject *queries;
    if (!PyArg_ParseTuple(arguments, "Oy#O!", &functions, &wanted, &size, &PyTuple_Type, &queries)) return NULL;
    if ((size_t)size != table->functions.count) return refuse("expected one item for each function");
    bp_mangled_index index = {0};
    bool done;
    BP_WITHOUT_GIL(done = bp_index_mangled(table, (const uint8_t *)wanted, &index));
    PyObject *list = done ? PyList_New(0) : PyErr_NoMemory();
    for (Py_ssize_t i = 0; list && i < PyTuple_Size(queries); i++)
        bp_list_append(&list, relatives_of(&index, PyTuple_GetItem(queries, i)));
    BP_FREE(&index);
    bp_drop_pages(&table->image);
    return list;
}

static PyObject *find_relatives(PyObject *Py_UNUSED(module), PyObject *arguments) {
    PyObject *functions = PyTuple_GetItem(arguments, 0);
    if (!functions || !bp_function_table_of(functions)) return NULL;
    return bp_call_watched(bp_watch_of(functions), search, functions, arguments);
}

PyMethodDef bp_outlines_functions[] = {
    {"find_blocks", find_blocks, METH_VARARGS, NULL},
    {"identifier_overlap", identifier_overlap, METH_VARARGS, NULL},
    {"find_relatives", find_relatives, METH_VARARGS, NULL},
    {0},
};
