/* The readers of recordings. One belongs to one load, and only one thread uses it at a time. */
#include "binding/binding.h"
#include "core/perf/records.h"
#include "core/perf/text.h"

enum { BATCH_BITS = 16 };

typedef struct {
    PyObject_HEAD
    bp_recording recording;
    bp_record_reader records;
    bp_text_reader text;
} RecordingScanner;

static bp_bytes bytes_of(const Py_buffer *view) { return (bp_bytes){view->buf, (size_t)view->len}; }

/* NULL with an exception set. */
static RecordingScanner *ready(PyObject *self) {
    RecordingScanner *scanner = (RecordingScanner *)self;
    if (scanner->recording.batch || bp_recording_init(&scanner->recording, BATCH_BITS)) return scanner;
    bp_recording_deinit(&scanner->recording);
    return PyErr_NoMemory(), NULL;
}

static void clear(RecordingScanner *scanner) {
    bp_recording_deinit(&scanner->recording);
    bp_record_reader_deinit(&scanner->records);
    scanner->records = (bp_record_reader){0};
    bp_text_reader_deinit(&scanner->text);
    scanner->text = (bp_text_reader){0};
}

static PyObject *add_event(PyObject *self, PyObject *arguments) {
    Py_buffer attributes, ids;
    if (!PyArg_ParseTuple(arguments, "y*y*", &attributes, &ids)) return NULL;
    bp_error error;
    bool added = bp_add_event(&((RecordingScanner *)self)->records, bytes_of(&attributes), bytes_of(&ids), &error);
    PyBuffer_Release(&attributes);
    PyBuffer_Release(&ids);
    return added ? Py_NewRef(Py_None) : bp_raise(&error);
}

static PyObject *scan_records(PyObject *self, PyObject *arguments) {
    RecordingScanner *scanner = ready(self);
    Py_buffer view;
    int is_inner;
    if (!scanner || !PyArg_ParseTuple(arguments, "y*p", &view, &is_inner)) return NULL;
    bp_bytes input = bytes_of(&view), other;
    bp_error error;
    bool read;
    BP_WITHOUT_GIL(read = bp_read_records(&scanner->records, &scanner->recording, is_inner, &input, &other, &error));
    PyObject *result = read ? Py_BuildValue("ny#", view.len - (Py_ssize_t)input.size,
                                            other.size ? (const char *)other.data : "", (Py_ssize_t)other.size)
                            : bp_raise(&error);
    PyBuffer_Release(&view);
    return result;
}

static PyObject *end_records(PyObject *self, PyObject *Py_UNUSED(none)) {
    RecordingScanner *scanner = ready(self);
    if (!scanner) return NULL;
    bp_record_reader *reader = &scanner->records;
    bp_error error;
    bool ended;
    BP_WITHOUT_GIL(ended = bp_end_records(reader, &scanner->recording, &error));
    if (!ended) return bp_raise(&error);
    PyObject *sampled = PyList_New(0);
    for (size_t i = 0; sampled && i < reader->events.count; i++)
        bp_list_append(&sampled, PyBool_FromLong(reader->events.items[i].was_sampled));
    bool is_cut = reader->streams[0].partial.count || reader->streams[0].skipped || reader->streams[1].partial.count;
    return Py_BuildValue("NNK", sampled, PyBool_FromLong(is_cut), (unsigned long long)reader->rounds.late_count);
}

static PyObject *scan_lines(PyObject *self, PyObject *arguments) {
    RecordingScanner *scanner = ready(self);
    Py_buffer view;
    unsigned long long line;
    int is_script;
    if (!scanner || !PyArg_ParseTuple(arguments, "y*Kp", &view, &line, &is_script)) return NULL;
    scanner->text.line = line;
    bp_line_reader *read_line = is_script ? bp_read_script_line : bp_read_aggregated_line;
    bp_error error;
    bool read;
    BP_WITHOUT_GIL(read = bp_read_lines(&scanner->text, &scanner->recording, read_line, bytes_of(&view), &error));
    PyBuffer_Release(&view);
    error.offset = scanner->text.line;
    return read ? PyLong_FromUnsignedLongLong(scanner->text.line) : bp_raise(&error);
}

static PyObject *end_lines(PyObject *self, PyObject *Py_UNUSED(none)) {
    const bp_text_reader *reader = &((RecordingScanner *)self)->text;
    return Py_BuildValue(
        "NNKK", PyBytes_FromStringAndSize((const char *)reader->events.items, (Py_ssize_t)reader->events.count),
        PyBool_FromLong(reader->has_mappings), (unsigned long long)reader->bare_count,
        (unsigned long long)reader->unnamed_count);
}

static PyObject *files(PyObject *self, PyObject *Py_UNUSED(none)) {
    const bp_processes *processes = &((RecordingScanner *)self)->recording.processes;
    PyObject *list = PyList_New(0);
    for (uint32_t i = 0; list && i < processes->files.count; i++) {
        const bp_file_identity *is = &processes->files.items[i].identity;
        bp_bytes path = bp_path_of(processes, i);
        bp_list_append(&list, Py_BuildValue("y#y#(KK)KNI", path.data, (Py_ssize_t)path.size, is->build_id,
                                            (Py_ssize_t)is->build_id_size, (unsigned long long)is->device,
                                            (unsigned long long)is->inode, (unsigned long long)is->generation,
                                            PyBool_FromLong(is->as_linked), processes->files.items[i].arrival));
    }
    return list;
}

static PyObject *sorted_columns(bp_tally *sums) {
    size_t count = bp_tally_count(sums);
    uint32_t *order = malloc((2 * count + 1) * sizeof *order);
    if (!order) return PyErr_NoMemory();
    BP_WITHOUT_GIL(count = bp_tally_sort(sums, order, order + count));
    PyObject *columns = PyList_New(0);
    for (size_t field = 0; columns && field < BP_ROW_FIELDS; field++) {
        uint8_t *items = calloc(count + 1, 8);
        if (items) bp_tally_read(sums, field, order, count, 8, items);
        bp_list_append(&columns, items ? bp_column(items, count, "Q") : PyErr_NoMemory());
    }
    free(order);
    return columns;
}

static PyObject *finish(PyObject *self, PyObject *modules) {
    RecordingScanner *scanner = ready(self);
    Py_buffer view;
    if (!scanner || !bp_borrow_column(modules, 4, &view)) return NULL;
    bp_recording *all = &scanner->recording;
    bool settled;
    BP_WITHOUT_GIL(settled = bp_settle_batch(all));
    bp_tally_translate(&all->sums, BP_ROW_FILE, (bp_numbers){view.buf, (size_t)view.len / 4, 4});
    PyBuffer_Release(&view);
    PyObject *columns = settled ? sorted_columns(&all->sums) : PyErr_NoMemory();
    PyObject *result =
        Py_BuildValue("N(NKKKKK)", columns, PyBool_FromLong(all->has_stacks), (unsigned long long)all->sample_count,
                      (unsigned long long)all->kernel_count, (unsigned long long)all->unmapped_count,
                      (unsigned long long)all->stranger_count, (unsigned long long)all->lost_count);
    clear(scanner);
    return result;
}

static void scanner_dealloc(PyObject *self) {
    clear((RecordingScanner *)self);
    bp_free_object(self);
}

bool bp_add_recording(PyObject *module) {
    static PyMethodDef methods[] = {
        {"add_event", add_event, METH_VARARGS, NULL},
        {"scan_records", scan_records, METH_VARARGS, NULL},
        {"end_records", end_records, METH_NOARGS, NULL},
        {"scan_lines", scan_lines, METH_VARARGS, NULL},
        {"end_lines", end_lines, METH_NOARGS, NULL},
        {"files", files, METH_NOARGS, NULL},
        {"finish", finish, METH_O, NULL},
        {0},
    };
    static PyType_Slot slots[] = {{Py_tp_methods, methods}, {Py_tp_dealloc, scanner_dealloc}, {0, NULL}};
    static PyType_Spec spec = {"boltprof._native._core.RecordingScanner", sizeof(RecordingScanner), 0,
                               Py_TPFLAGS_DEFAULT, slots};
    return bp_add_type(module, &spec);
}
