/* The fdata scanner. A scanner belongs to one load, so only one thread ever uses it. */
#include "binding/binding.h"
#include "core/fdata/scanner.h"

typedef struct {
    PyObject_HEAD
    bp_fdata_scanner scanner;
} FdataScanner;

static bp_fdata_scanner *scanner_of(PyObject *self) { return &((FdataScanner *)self)->scanner; }

static size_t records_read(const bp_fdata_store *store) {
    return store->branches.count.count + store->memory.count.count;
}

static PyObject *scan(PyObject *self, PyObject *arguments) {
    bp_fdata_scanner *scanner = scanner_of(self);
    Py_buffer view;
    unsigned long long line;
    int samples;
    if (!PyArg_ParseTuple(arguments, "y*Kp", &view, &line, &samples)) return NULL;
    if (!records_read(&scanner->store)) scanner->store.samples = samples;
    scanner->line = line;
    bp_bytes text = {view.buf, (size_t)view.len};
    bp_fdata_stop stop;
    BP_WITHOUT_GIL(stop = bp_fdata_scan(scanner, &text));
    Py_ssize_t consumed = view.len - (Py_ssize_t)text.size;
    PyBuffer_Release(&view);
    if (stop == BP_FDATA_NO_MEMORY) return PyErr_NoMemory();
    PyObject *damage =
        stop == BP_FDATA_DAMAGED ? PyUnicode_FromFormat("%s %s", scanner->field, scanner->fault) : Py_NewRef(Py_None);
    return Py_BuildValue("nKN", consumed, (unsigned long long)scanner->line, damage);
}

static PyObject *record_count(PyObject *self, PyObject *Py_UNUSED(none)) {
    return PyLong_FromSize_t(records_read(&scanner_of(self)->store));
}

static PyObject *oddities(PyObject *self, PyObject *Py_UNUSED(none)) {
    PyObject *lines = PyList_New(0);
    for (size_t i = 0; lines && i < BP_FDATA_ODDITIES; i++)
        bp_list_append(&lines, PyLong_FromUnsignedLongLong(scanner_of(self)->first_line[i]));
    return lines;
}

static PyObject *take_rows(bp_fdata_columns *rows) {
    return Py_BuildValue("NNNNNNN", BP_TAKE_COLUMN(&rows->kinds, "B"), BP_TAKE_COLUMN(&rows->source, "I"),
                         BP_TAKE_COLUMN(&rows->source_offset, "Q"), BP_TAKE_COLUMN(&rows->target, "I"),
                         BP_TAKE_COLUMN(&rows->target_offset, "Q"), BP_TAKE_COLUMN(&rows->count, "Q"),
                         BP_TAKE_COLUMN(&rows->mispredicted, "Q"));
}

static PyObject *take_store(bp_fdata_store *store) {
    return Py_BuildValue("(NNNNNNN)NNn", BP_TAKE_COLUMN(&store->names, "B"), BP_TAKE_COLUMN(&store->name_start, "Q"),
                         BP_TAKE_COLUMN(&store->leaving, "I"), BP_TAKE_COLUMN(&store->first_leaving, "I"),
                         BP_TAKE_COLUMN(&store->arriving, "I"), BP_TAKE_COLUMN(&store->first_arriving, "I"),
                         BP_TAKE_COLUMN(&store->sums, "Q"), take_rows(&store->branches), take_rows(&store->memory),
                         (Py_ssize_t)store->outside_count);
}

static PyObject *finish(PyObject *self, PyObject *Py_UNUSED(none)) {
    bp_fdata_scanner *scanner = scanner_of(self);
    bool done;
    BP_WITHOUT_GIL(done = bp_fdata_finish(&scanner->store));
    PyObject *result = done ? take_store(&scanner->store) : PyErr_NoMemory();
    bp_fdata_scanner_deinit(scanner);
    *scanner = (bp_fdata_scanner){0};
    return result;
}

enum { ROW_COLUMNS = 7 };

/* A column reads as 0 beyond its end. */
static uint32_t narrow_item(const Py_buffer *view, size_t row) {
    return row < (size_t)view->len / 4 ? ((const uint32_t *)view->buf)[row] : 0;
}

static uint64_t wide_item(const Py_buffer *view, size_t row) {
    return row < (size_t)view->len / 8 ? ((const uint64_t *)view->buf)[row] : 0;
}

/* Columns in the order of `Rows`. False with an exception set. */
static bool add_borrowed(bp_fdata_store *store, const Py_buffer *views) {
    size_t name_count = store->name_start.count ? store->name_start.count - 1 : 0;
    for (size_t row = 0; row < (size_t)views[0].len; row++) {
        uint8_t kinds = ((const uint8_t *)views[0].buf)[row];
        bp_fdata_record record = {
            {wide_item(&views[2], row), narrow_item(&views[1], row), kinds & 15},
            {wide_item(&views[4], row), narrow_item(&views[3], row), kinds >> 4},
            wide_item(&views[5], row),
            wide_item(&views[6], row),
        };
        bool has_no_target = store->samples && record.source.kind < 3;
        if (record.source.name >= name_count || record.target.name >= name_count ||
            (has_no_target && record.target.kind))
            return PyErr_Format(PyExc_ValueError, "a record has no such name or kind");
        if (!bp_fdata_add(store, &record)) return PyErr_NoMemory();
    }
    return true;
}

static PyObject *add_rows(PyObject *self, PyObject *arguments) {
    static const size_t widths[ROW_COLUMNS] = {1, 4, 8, 4, 8, 8, 8};
    bp_fdata_store *store = &scanner_of(self)->store;
    PyObject *columns;
    int samples;
    if (!PyArg_ParseTuple(arguments, "O!p", &PyTuple_Type, &columns, &samples)) return NULL;
    Py_buffer views[ROW_COLUMNS];
    if (!bp_borrow_columns(columns, widths, ROW_COLUMNS, views)) return NULL;
    if (!records_read(store)) store->samples = samples;
    bool added = add_borrowed(store, views);
    bp_release_columns(views, ROW_COLUMNS);
    return added ? Py_NewRef(Py_None) : NULL;
}

static PyObject *add_name(PyObject *self, PyObject *name) {
    char *text;
    Py_ssize_t size;
    uint32_t number;
    if (PyBytes_AsStringAndSize(name, &text, &size) < 0) return NULL;
    if (!size) return PyErr_Format(PyExc_ValueError, "a name is not empty");
    bp_bytes bytes = {(const uint8_t *)text, (size_t)size};
    return bp_fdata_intern(&scanner_of(self)->store, bytes, &number) ? PyLong_FromSize_t(number) : PyErr_NoMemory();
}

static PyObject *add_borrowed_names(bp_fdata_store *store, bp_bytes text, const uint64_t *starts, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (starts[i] >= starts[i + 1] || starts[i + 1] > text.size)
            return PyErr_Format(PyExc_ValueError, "a name is empty, or lies outside the text");
    uint32_t *numbers = malloc((count + 1) * sizeof *numbers);
    bool done = numbers;
    Py_BEGIN_ALLOW_THREADS
    for (size_t i = 0; done && i < count; i++)
        done = bp_fdata_intern(store, (bp_bytes){text.data + starts[i], starts[i + 1] - starts[i]}, &numbers[i]);
    Py_END_ALLOW_THREADS
    if (done) return bp_column(numbers, count, "I");
    free(numbers);
    return PyErr_NoMemory();
}

static PyObject *add_names(PyObject *self, PyObject *columns) {
    Py_buffer views[2];
    if (!bp_borrow_columns(columns, (const size_t[]){1, 8}, 2, views)) return NULL;
    bp_bytes text = {views[0].buf, (size_t)views[0].len};
    size_t count = views[1].len ? (size_t)views[1].len / 8 - 1 : 0;
    PyObject *numbers = add_borrowed_names(&scanner_of(self)->store, text, views[1].buf, count);
    bp_release_columns(views, 2);
    return numbers;
}

static void scanner_dealloc(PyObject *self) {
    bp_fdata_scanner_deinit(scanner_of(self));
    bp_free_object(self);
}

bool bp_add_fdata(PyObject *module) {
    static PyMethodDef methods[] = {
        {"scan", scan, METH_VARARGS, NULL},
        {"add_name", add_name, METH_O, NULL},
        {"add_names", add_names, METH_VARARGS, NULL},
        {"add_rows", add_rows, METH_VARARGS, NULL},
        {"record_count", record_count, METH_NOARGS, NULL},
        {"oddities", oddities, METH_NOARGS, NULL},
        {"finish", finish, METH_NOARGS, NULL},
        {0},
    };
    static PyType_Slot slots[] = {{Py_tp_methods, methods}, {Py_tp_dealloc, scanner_dealloc}, {0, NULL}};
    static PyType_Spec spec = {"boltprof._native._core.FdataScanner", sizeof(FdataScanner), 0, Py_TPFLAGS_DEFAULT,
                               slots};
    return bp_add_type(module, &spec);
}
