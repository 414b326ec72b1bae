/* Dwarf: core/source/dwarf.h over borrowed sections. binary/dwarf.py checks that their file has not changed. */
#include "binding/binding.h"
#include "core/source/dwarf.h"

enum { SECTIONS = sizeof(bp_dwarf_sections) / sizeof(bp_bytes) };

typedef struct {
    PyObject_HEAD
    bp_dwarf dwarf;
    Py_buffer views[SECTIONS];
    bool has_views;
    PyObject *supplement;
} Dwarf;

static bp_dwarf *dwarf_of(PyObject *self) { return &((Dwarf *)self)->dwarf; }

static PyObject *dwarf_new(PyTypeObject *type, PyObject *arguments, PyObject *Py_UNUSED(keywords)) {
    PyObject *tuple, *column, *supplement = Py_None;
    unsigned int mapped;
    if (!PyArg_ParseTuple(arguments, "O!IO|O", &PyTuple_Type, &tuple, &mapped, &column, &supplement)) return NULL;
    if (supplement != Py_None && Py_TYPE(supplement) != type) return PyErr_Format(PyExc_TypeError, "not a Dwarf");
    Py_buffer code;
    if (!bp_borrow_column(column, sizeof(uint64_t), &code)) return NULL;
    size_t item_sizes[SECTIONS];
    for (size_t i = 0; i < SECTIONS; i++) item_sizes[i] = 1;
    Dwarf *self = (Dwarf *)PyType_GenericAlloc(type, 0);
    bool is_open = false;
    if (self && (self->has_views = bp_borrow_columns(tuple, item_sizes, SECTIONS, self->views))) {
        bp_bytes each[SECTIONS];
        for (size_t i = 0; i < SECTIONS; i++) each[i] = (bp_bytes){self->views[i].buf, (size_t)self->views[i].len};
        memcpy(&self->dwarf.file.sections, each, sizeof each);
        self->dwarf.file.mapped = mapped;
        self->supplement = Py_NewRef(supplement);
        if (supplement != Py_None) self->dwarf.file.supplement = &dwarf_of(supplement)->file;
        size_t count = (size_t)code.len / (2 * sizeof(uint64_t));
        BP_WITHOUT_GIL(is_open = bp_dwarf_open(&self->dwarf, code.buf, count));
        if (!is_open) PyErr_NoMemory();
    }
    PyBuffer_Release(&code);
    if (!is_open) Py_CLEAR(self);
    return (PyObject *)self;
}

static void dwarf_dealloc(PyObject *object) {
    Dwarf *self = (Dwarf *)object;
    bp_dwarf_free(&self->dwarf);
    if (self->has_views) bp_release_columns(self->views, SECTIONS);
    Py_XDECREF(self->supplement);
    bp_free_object(object);
}

static void release_owner(PyObject *capsule) { Py_XDECREF((PyObject *)PyCapsule_GetContext(capsule)); }

static PyObject *dwarf_source(PyObject *self, PyObject *Py_UNUSED(none)) {
    PyObject *capsule = PyCapsule_New(&dwarf_of(self)->source, BP_SOURCE_CAPSULE, release_owner);
    if (capsule) PyCapsule_SetContext(capsule, Py_NewRef(self));
    return capsule;
}

static PyObject *dwarf_positions(PyObject *self, PyObject *arguments) {
    unsigned long long address;
    unsigned int size;
    if (!PyArg_ParseTuple(arguments, "KI", &address, &size)) return NULL;
    const bp_source *source = &dwarf_of(self)->source;
    bp_positions found = {0};
    bool is_found;
    BP_WITHOUT_GIL(is_found = source->find(source, address, size, &found));
    PyObject *frames = is_found ? PyList_New(0) : PyErr_NoMemory(), *marks = frames ? PyList_New(0) : NULL;
    for (size_t i = 0; frames && marks && i < found.frames.count; i++) {
        bp_frame each = found.frames.items[i];
        bp_list_append(&frames, Py_BuildValue("KII", (unsigned long long)each.function, each.parent, each.call_line));
    }
    for (size_t i = 0; frames && marks && i < found.marks.count; i++) {
        bp_mark each = found.marks.items[i];
        bp_list_append(&marks, Py_BuildValue("III", each.offset, each.frame, each.line));
    }
    BP_FREE(&found.frames), BP_FREE(&found.marks);
    return Py_BuildValue("NN", frames, marks);
}

static PyObject *dwarf_places(PyObject *self, PyObject *column) {
    Py_buffer view;
    if (!bp_borrow_column(column, sizeof(uint64_t), &view)) return NULL;
    size_t count = (size_t)view.len / sizeof(uint64_t);
    bp_dwarf_place *places = calloc(count + 1, sizeof *places);
    bool is_done = false;
    if (places) BP_WITHOUT_GIL(is_done = bp_dwarf_places(dwarf_of(self), view.buf, count, places));
    PyBuffer_Release(&view);
    if (is_done) return bp_column(places, 3 * count, "I");
    free(places);
    return PyErr_NoMemory();
}

static PyObject *bytes_of(bp_bytes text) {
    return PyBytes_FromStringAndSize((const char *)text.data, (Py_ssize_t)text.size);
}

static PyObject *dwarf_path(PyObject *self, PyObject *arguments) {
    unsigned int unit, file;
    if (!PyArg_ParseTuple(arguments, "II", &unit, &file)) return NULL;
    const bp_dwarf *dwarf = dwarf_of(self);
    bool is_read = unit < dwarf->file.units.count && dwarf->indexes[unit].has_lines;
    const bp_lines *lines = is_read ? &dwarf->indexes[unit].lines : NULL;
    if (!lines || file >= lines->files.count) return PyErr_Format(PyExc_IndexError, "no such file");
    bp_source_file found = lines->files.items[file];
    return Py_BuildValue("NNN", bytes_of(found.name.size ? lines->root : found.name), bytes_of(found.folder),
                         bytes_of(found.name));
}

static PyObject *dwarf_faults(PyObject *self, PyObject *Py_UNUSED(none)) {
    const bp_dwarf *dwarf = dwarf_of(self);
    PyObject *list = PyList_New(0);
    if (list && dwarf->fault) bp_list_append(&list, PyUnicode_FromString(dwarf->fault));
    for (size_t i = 0; list && i < dwarf->file.units.count; i++)
        if (dwarf->indexes[i].fault) bp_list_append(&list, PyUnicode_FromString(dwarf->indexes[i].fault));
    return list;
}

static PyObject *dwarf_units_read(PyObject *self, PyObject *Py_UNUSED(none)) {
    const bp_dwarf *dwarf = dwarf_of(self);
    size_t count = 0;
    for (size_t i = 0; i < dwarf->file.units.count; i++)
        count += dwarf->indexes[i].has_lines || dwarf->indexes[i].has_functions;
    return PyLong_FromSize_t(count);
}

bool bp_add_dwarf(PyObject *module) {
    static PyMethodDef methods[] = {
        {"source", dwarf_source, METH_NOARGS, NULL},
        {"positions", dwarf_positions, METH_VARARGS, NULL},
        {"places", dwarf_places, METH_O, NULL},
        {"path", dwarf_path, METH_VARARGS, NULL},
        {"faults", dwarf_faults, METH_NOARGS, NULL},
        {"units_read", dwarf_units_read, METH_NOARGS, NULL},
        {0},
    };
    static PyType_Slot slots[] = {
        {Py_tp_new, dwarf_new}, {Py_tp_dealloc, dwarf_dealloc}, {Py_tp_methods, methods}, {0}};
    static PyType_Spec spec = {"boltprof._native._core.Dwarf", sizeof(Dwarf), 0, Py_TPFLAGS_DEFAULT, slots};
    return bp_add_type(module, &spec) != NULL;
}
