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
    Py_BEGIN_ALLOW_THREADS
    stop = bp_fdata_scan(scanner, &text);
    Py_END_ALLOW_THREADS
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
    bp_u64_vector lines = {0};
    if (!BP_RESERVE(&lines, BP_FDATA_ODDITIES)) return PyErr_NoMemory();
    memcpy(lines.items, scanner_of(self)->first_line, sizeof scanner_of(self)->first_line);
    lines.count = BP_FDATA_ODDITIES;
    return BP_TAKE_COLUMN(&lines, "Q");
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
    Py_BEGIN_ALLOW_THREADS
    done = bp_fdata_finish(&scanner->store);
    Py_END_ALLOW_THREADS
    PyObject *result = done ? take_store(&scanner->store) : PyErr_NoMemory();
    bp_fdata_scanner_deinit(scanner);
    *scanner = (bp_fdata_scanner){0};
    return result;
}

static void scanner_dealloc(PyObject *self) {
    bp_fdata_scanner_deinit(scanner_of(self));
    bp_free_object(self);
}

bool bp_add_fdata(PyObject *module) {
    static PyMethodDef methods[] = {
        {"scan", scan, METH_VARARGS, NULL},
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
