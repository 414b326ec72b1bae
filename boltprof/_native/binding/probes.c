/* Pseudo probes of a binary or a profile, as sources. A capsule holds the buffers that its source reads. */
#include "core/source/probes.h"
#include "binding/binding.h"
#include "core/source/probe_attaching.h"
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

static PyObject *probe_descriptors(PyObject *Py_UNUSED(module), PyObject *section) {
    Py_buffer view;
    if (!bp_borrow_column(section, 1, &view)) return NULL;
    bp_u64_vector guids = {0}, checksums = {0};
    bp_error error;
    PyObject *columns = bp_probe_descriptors(bytes_of(&view), &guids, &checksums, &error)
                            ? Py_BuildValue("NN", BP_TAKE_COLUMN(&guids, "Q"), BP_TAKE_COLUMN(&checksums, "Q"))
                            : bp_raise(&error);
    BP_FREE(&guids), BP_FREE(&checksums);
    PyBuffer_Release(&view);
    return columns;
}

enum { FUNCTIONS, FIRST_BLOCK, BLOCK_ID, FIRST_EDGE, FIRST_CALL, EDGE_TARGET, CALL_OFFSET, ATTACH_COLUMNS };

static bool read_shape(const Py_buffer *views, bp_profile_shape *shape) {
    Py_ssize_t firsts = views[BLOCK_ID].len + 4;
    bool sound = views[FIRST_BLOCK].len == views[FUNCTIONS].len + 4 && views[FIRST_EDGE].len == firsts &&
                 views[FIRST_CALL].len == firsts;
    *shape = bp_shape_of(&views[FIRST_BLOCK]);
    for (uint32_t entry = 0; sound && entry < shape->entry_count; entry++) sound = bp_entry_is_sound(shape, entry);
    if (!sound) PyErr_SetString(PyExc_ValueError, "the columns disagree");
    return sound;
}

#define NAMED(field, format) #field, BP_TAKE_COLUMN(&out->field, format)

static PyObject *take_attached(bp_attached *out) {
    return Py_BuildValue("{sNsNsNsNsNsNsNsNsNsNsNsNsNsNsNsN}", NAMED(entry_first_node, "I"),
                         NAMED(node_parent_delta, "I"), NAMED(node_call_site, "I"), NAMED(block_first_probe, "I"),
                         NAMED(probe_first_block, "I"), NAMED(probe_first_node, "I"), NAMED(probe_nodes, "I"),
                         NAMED(block_first_call, "I"), NAMED(call_offset, "I"), NAMED(call_probe, "I"),
                         NAMED(call_probe_node, "I"), NAMED(call_probe_indirect, "B"), NAMED(probe_keys, "B"),
                         NAMED(probe_blocks, "Q"), NAMED(node_guids, "Q"), NAMED(added_calls, "I"));
}

PyObject *bp_attach_probes_in(const bp_code *code, PyObject *arguments) {
    static const size_t item_sizes[ATTACH_COLUMNS] = {4, 4, 4, 4, 4, 4, 4};
    PyObject *capsule, *columns, *result = NULL;
    int samples, depth_first;
    if (!PyArg_ParseTuple(arguments, "OO!pp", &capsule, &PyTuple_Type, &columns, &samples, &depth_first)) return NULL;
    const binary_source *source = PyCapsule_GetPointer(capsule, BP_SOURCE_CAPSULE);
    if (!source) return NULL;
    if (PyCapsule_GetDestructor(capsule) != drop_binary)
        return PyErr_Format(PyExc_TypeError, "expected a binary's probes");
    Py_buffer views[ATTACH_COLUMNS];
    if (!bp_borrow_columns(columns, item_sizes, ATTACH_COLUMNS, views)) return NULL;
    bp_attach_request request = {&source->probes, code, views[FUNCTIONS].buf, .depth_first = depth_first};
    if (read_shape(views, &request.profile)) {
        request.profile.samples_only = samples;
        bp_attached out = {0};
        bool attached;
        BP_WITHOUT_GIL(attached = bp_attach_probes(&request, &out));
        result = attached ? take_attached(&out) : PyErr_NoMemory();
        bp_attached_deinit(&out);
    }
    bp_release_columns(views, ATTACH_COLUMNS);
    return result;
}

PyMethodDef bp_probes_functions[] = {{"probe_descriptors", probe_descriptors, METH_O, NULL},
                                     {"binary_probes", binary_probes, METH_VARARGS, NULL},
                                     {"profile_probes", profile_probes, METH_VARARGS, NULL},
                                     {"probe_positions", probe_positions, METH_VARARGS, NULL},
                                     {0}};
