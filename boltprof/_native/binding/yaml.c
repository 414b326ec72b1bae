/* The YAML scanner and its schema. A scanner belongs to one load, so only one thread ever uses it. */
#include "binding/binding.h"
#include "core/yaml/scanner.h"

typedef struct {
    PyObject_HEAD
    bp_yaml_scanner scanner;
} YamlScanner;

static bp_yaml_scanner *scanner_of(PyObject *self) { return &((YamlScanner *)self)->scanner; }

static PyObject *scan(PyObject *self, PyObject *arguments, bool entries) {
    Py_buffer text;
    unsigned long long line;
    int is_last;
    Py_ssize_t indent = 0;
    if (!PyArg_ParseTuple(arguments, entries ? "y*Kpn" : "y*Kp", &text, &line, &is_last, &indent)) return NULL;
    bp_yaml_input input = {{text.buf, (size_t)text.len}, line, is_last};
    bp_yaml_stop stop;
    BP_WITHOUT_GIL(stop = entries ? bp_yaml_scan_entries(scanner_of(self), (size_t)indent, &input)
                                  : bp_yaml_scan_section(scanner_of(self), &input));
    Py_ssize_t consumed = text.len - (Py_ssize_t)input.text.size;
    PyBuffer_Release(&text);
    if (stop == BP_YAML_NO_MEMORY) return PyErr_NoMemory();
    return Py_BuildValue("inK", (int)stop, consumed, (unsigned long long)input.line);
}

static PyObject *scan_section(PyObject *self, PyObject *arguments) { return scan(self, arguments, false); }

static PyObject *scan_entries(PyObject *self, PyObject *arguments) { return scan(self, arguments, true); }

static PyObject *unknown_keys(PyObject *self, PyObject *Py_UNUSED(ignored)) {
    const bp_yaml_scanner *scanner = scanner_of(self);
    PyObject *keys = PyList_New(0);
    for (size_t i = 0; keys && i < scanner->unknown_key_count; i++) {
        const bp_yaml_unknown_key *key = &scanner->unknown_keys[i];
        bp_list_append(&keys, Py_BuildValue("ss#K", bp_yaml_schema[key->record].name,
                                            (const char *)scanner->unknown_key_text.items + key->start,
                                            (Py_ssize_t)key->size, (unsigned long long)key->line));
    }
    return keys;
}

static PyObject *long_runs(PyObject *self, PyObject *Py_UNUSED(ignored)) {
    const bp_yaml_scanner *scanner = scanner_of(self);
    PyObject *runs = PyList_New(0);
    for (size_t i = 0; runs && i < scanner->long_run_count; i++) {
        const bp_yaml_run *run = &scanner->long_runs[i];
        bp_list_append(&runs, Py_BuildValue("nn", (Py_ssize_t)run->start, (Py_ssize_t)run->end));
    }
    return runs;
}

static const char *item_type(size_t width) { return width == 8 ? "Q" : width == 4 ? "I" : "B"; }

static bool receive_column(void *list, const char *name, size_t name_size, void *items, size_t count, size_t width) {
    PyObject *column = bp_column(items, count, item_type(width));
    bp_list_append(list, column ? Py_BuildValue("s#N", name, (Py_ssize_t)name_size, column) : NULL);
    return *(PyObject **)list != NULL;
}

static PyObject *take_columns(PyObject *self, PyObject *Py_UNUSED(ignored)) {
    PyObject *columns = PyList_New(0);
    if (columns && !bp_yaml_store_take(&scanner_of(self)->store, receive_column, &columns)) Py_CLEAR(columns);
    bp_yaml_store_deinit(&scanner_of(self)->store);
    return columns || PyErr_Occurred() ? columns : PyErr_NoMemory();
}

static void scanner_dealloc(PyObject *self) {
    bp_yaml_scanner_deinit(scanner_of(self));
    bp_free_object(self);
}

static PyObject *describe_field(const bp_yaml_field *field) {
    PyObject *words = PyList_New(0);
    for (size_t i = 0; words && field->words && field->words[i]; i++)
        bp_list_append(&words, PyUnicode_FromString(field->words[i]));
    if (!words) return NULL;
    return Py_BuildValue("siOiiN", field->key, (int)field->kind, field->required ? Py_True : Py_False,
                         (int)field->width, (int)field->child, words);
}

static PyObject *yaml_schema(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(ignored)) {
    PyObject *records = PyList_New(0);
    for (size_t type = 0; records && type < BP_YAML_RECORD_TYPES; type++) {
        const bp_yaml_record *record = &bp_yaml_schema[type];
        PyObject *fields = PyList_New(0);
        for (size_t i = 0; fields && i < record->field_count; i++)
            bp_list_append(&fields, describe_field(&record->fields[i]));
        bp_list_append(&records, fields ? Py_BuildValue("sN", record->name, fields) : NULL);
    }
    return records;
}

static void describe_column(PyObject **list, const char *name, size_t width) {
    if (!*list || !name) return;
    size_t size = strcspn(name, "?");
    bp_list_append(list,
                   Py_BuildValue("s#sO", name, (Py_ssize_t)size, item_type(width), name[size] ? Py_True : Py_False));
}

static PyObject *yaml_columns(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(ignored)) {
    PyObject *columns = PyList_New(0);
    for (size_t type = 0; type < BP_YAML_RECORD_TYPES; type++) {
        const bp_yaml_record *record = &bp_yaml_schema[type];
        for (size_t i = 0; i < record->field_count; i++) {
            describe_column(&columns, record->fields[i].column, record->fields[i].width);
            describe_column(&columns, record->fields[i].first_column, bp_yaml_first_width(&record->fields[i]));
        }
        describe_column(&columns, record->keys_column, 1);
    }
    return columns;
}

bool bp_add_yaml(PyObject *module) {
    static PyMethodDef functions[] = {
        {"yaml_schema", yaml_schema, METH_NOARGS, NULL}, {"yaml_columns", yaml_columns, METH_NOARGS, NULL}, {0}};
    static PyMethodDef methods[] = {
        {"scan_section", scan_section, METH_VARARGS, NULL}, {"scan_entries", scan_entries, METH_VARARGS, NULL},
        {"unknown_keys", unknown_keys, METH_NOARGS, NULL},  {"long_runs", long_runs, METH_NOARGS, NULL},
        {"take_columns", take_columns, METH_NOARGS, NULL},  {0},
    };
    static PyType_Slot slots[] = {{Py_tp_methods, methods}, {Py_tp_dealloc, scanner_dealloc}, {0, NULL}};
    static PyType_Spec spec = {"boltprof._native._core.YamlScanner", sizeof(YamlScanner), 0, Py_TPFLAGS_DEFAULT, slots};
    return bp_add_type(module, &spec) && PyModule_AddFunctions(module, functions) == 0;
}
