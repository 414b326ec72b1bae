/* Pseudo probes of a binary or a profile, as sources. A capsule holds the buffers that its source reads. */
#include "core/source/probes.h"
#include "binding/binding.h"
#include "core/source/probe_columns.h"

typedef struct {
    bp_probes probes;
    Py_buffer section;
} binary_source;

typedef struct {
    bp_profile_probes probes;
    Py_buffer columns[BP_PROBES_COLUMN_COUNT];
} profile_source;

static bp_bytes bytes_of(const Py_buffer *view) { return (bp_bytes){view->buf, (size_t)view->len}; }

static void free_binary_source(binary_source *source) {
    bp_probes_deinit(&source->probes);
    PyBuffer_Release(&source->section);
    free(source);
}

static void free_profile_source(profile_source *source) {
    bp_release_columns(source->columns, BP_PROBES_COLUMN_COUNT);
    free(source);
}

static void drop_binary(PyObject *capsule) { free_binary_source(PyCapsule_GetPointer(capsule, BP_SOURCE_CAPSULE)); }
static void drop_profile(PyObject *capsule) { free_profile_source(PyCapsule_GetPointer(capsule, BP_SOURCE_CAPSULE)); }

static PyObject *binary_probes(PyObject *Py_UNUSED(module), PyObject *arguments) {
    static const size_t item_sizes[] = {1, 8};
    Py_buffer views[BP_LENGTH(item_sizes)];
    if (!bp_borrow_columns(arguments, item_sizes, BP_LENGTH(views), views)) return NULL;
    binary_source *source = calloc(1, sizeof *source);
    if (!source) {
        bp_release_columns(views, BP_LENGTH(views));
        return PyErr_NoMemory();
    }
    source->section = views[0];
    bp_error error;
    bool indexed;
    BP_WITHOUT_GIL(indexed = bp_probes_index(&source->probes, bytes_of(&views[0]), views[1].buf,
                                             (size_t)views[1].len / sizeof(bp_probe_symbol), &error));
    PyBuffer_Release(&views[1]);
    PyObject *capsule = indexed ? PyCapsule_New(source, BP_SOURCE_CAPSULE, drop_binary) : bp_raise(&error);
    if (!capsule) free_binary_source(source);
    return capsule;
}

static PyObject *profile_probes(PyObject *Py_UNUSED(module), PyObject *columns) {
    profile_source *source = malloc(sizeof *source);
    if (!source) return PyErr_NoMemory();
    if (!bp_borrow_columns(columns, bp_probe_item_sizes, BP_PROBES_COLUMN_COUNT, source->columns)) {
        free(source);
        return NULL;
    }
    source->probes = bp_profile_probes_new();
    for (size_t i = 0; i < BP_PROBES_COLUMN_COUNT; i++) source->probes.columns[i] = bytes_of(&source->columns[i]);
    PyObject *capsule = PyCapsule_New(source, BP_SOURCE_CAPSULE, drop_profile);
    if (!capsule) free_profile_source(source);
    return capsule;
}

static PyObject *probe_positions(PyObject *Py_UNUSED(module), PyObject *arguments) {
    PyObject *capsule;
    unsigned long long place;
    unsigned size;
    if (!PyArg_ParseTuple(arguments, "OKI", &capsule, &place, &size)) return NULL;
    const bp_source *source = PyCapsule_GetPointer(capsule, BP_SOURCE_CAPSULE);
    if (!source) return NULL;
    bp_positions found = {0};
    PyObject *frames = source->find(source, place, size, &found) ? PyList_New(0) : PyErr_NoMemory();
    for (size_t i = 0; frames && i < found.frames.count; i++) {
        bp_frame frame = found.frames.items[i];
        bp_list_append(&frames,
                       Py_BuildValue("KII", (unsigned long long)frame.function, frame.parent, frame.call_line));
    }
    PyObject *marks = frames ? PyList_New(0) : NULL;
    for (size_t i = 0; marks && i < found.marks.count; i++) {
        bp_mark mark = found.marks.items[i];
        bp_list_append(&marks, Py_BuildValue("IIII", mark.offset, mark.frame, mark.line, mark.column));
    }
    BP_FREE(&found.frames);
    BP_FREE(&found.marks);
    return Py_BuildValue("NN", frames, marks);
}

PyMethodDef bp_probes_functions[] = {{"binary_probes", binary_probes, METH_VARARGS, NULL},
                                     {"profile_probes", profile_probes, METH_VARARGS, NULL},
                                     {"probe_positions", probe_positions, METH_VARARGS, NULL},
                                     {0}};
