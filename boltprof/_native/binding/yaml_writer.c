/* The YAML writer. It borrows the columns for one piece of text at a time. */
#include "binding/binding.h"
#include "core/yaml/writer.h"

typedef struct {
    PyObject *by_name;
    Py_buffer views[BP_YAML_RECORD_TYPES * (2 * BP_YAML_MAX_FIELDS + 1)];
    size_t count;
} loans;

/* A column that the dictionary lacks stays empty. */
static bool borrow(loans *held, const char *name, size_t width, bp_bytes *bytes) {
    if (!name) return true;
    PyObject *key = PyUnicode_FromStringAndSize(name, (Py_ssize_t)strcspn(name, "?"));
    PyObject *column = key ? PyDict_GetItemWithError(held->by_name, key) : NULL;
    Py_XDECREF(key);
    if (!column) return !PyErr_Occurred();
    Py_buffer *view = &held->views[held->count];
    if (!bp_borrow_column(column, width, view)) return false;
    held->count++;
    *bytes = (bp_bytes){view->buf, (size_t)view->len};
    return true;
}

static bool borrow_all(loans *held, bp_yaml_columns *columns) {
    for (size_t type = 0; type < BP_YAML_RECORD_TYPES; type++) {
        const bp_yaml_record *record = &bp_yaml_schema[type];
        for (size_t i = 0; i < record->field_count; i++) {
            const bp_yaml_field *field = &record->fields[i];
            if (!borrow(held, field->column, field->width, &columns->tables[type].values[i]) ||
                !borrow(held, field->first_column, bp_yaml_first_width(field), &columns->tables[type].firsts[i]))
                return false;
        }
        if (!borrow(held, record->keys_column, 1, &columns->tables[type].keys)) return false;
    }
    return true;
}

static PyObject *yaml_text(PyObject *Py_UNUSED(module), PyObject *arguments) {
    loans held = {0};
    Py_ssize_t first, count, enough;
    if (!PyArg_ParseTuple(arguments, "O!nnn", &PyDict_Type, &held.by_name, &first, &count, &enough)) return NULL;
    if (first < 0 || first > count || enough < 0) return PyErr_Format(PyExc_ValueError, "no such entry or size");
    bp_yaml_columns columns = {.entry_count = (size_t)count};
    PyObject *result = NULL;
    if (borrow_all(&held, &columns)) {
        bp_u8_vector text = {0};
        size_t entry = (size_t)first;
        bool written;
        BP_WITHOUT_GIL(written = BP_RESERVE(&text, 2 * (size_t)enough) &&
                                 bp_yaml_write(&columns, (size_t)enough, &entry, &text));
        if (!written) BP_FREE(&text);
        PyObject *piece = written ? bp_column(text.items, text.count, "B") : PyErr_NoMemory();
        if (piece) result = Py_BuildValue("Nn", piece, (Py_ssize_t)entry);
    }
    bp_release_columns(held.views, held.count);
    return result;
}

PyMethodDef bp_yaml_writer_functions[] = {{"yaml_text", yaml_text, METH_VARARGS, NULL}, {0}};
