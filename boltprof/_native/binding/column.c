/* Whole columns cross between C and Python through the buffer protocol, without a copy. */
#include "binding/binding.h"

typedef struct {
    PyObject_HEAD
    void *items;
    Py_ssize_t count, capacity, item_size;
    const char *format;
} Column;

static PyTypeObject *column_type;

static int column_get_buffer(PyObject *self, Py_buffer *view, int flags) {
    static uint64_t nothing;
    Column *column = (Column *)self;
    void *items = column->items ? column->items : &nothing;
    if (PyBuffer_FillInfo(view, self, items, column->count * column->item_size, 1, flags) < 0) return -1;
    if (flags & PyBUF_FORMAT) {
        view->format = (char *)column->format;
        view->itemsize = column->item_size;
        if (view->shape) view->shape = &column->count;
    }
    return 0;
}

static void column_dealloc(PyObject *self) {
    free(((Column *)self)->items);
    bp_free_object(self);
}

static PyObject *column_sizeof(PyObject *self, PyObject *Py_UNUSED(none)) {
    const Column *column = (Column *)self;
    return PyLong_FromSize_t(sizeof *column + (size_t)(column->capacity * column->item_size));
}

static PyObject *new_column(void *items, size_t count, size_t capacity, const char *format) {
    Column *column = (Column *)PyType_GenericAlloc(column_type, 0);
    if (!column) {
        free(items);
        return NULL;
    }
    column->items = items;
    column->count = (Py_ssize_t)count;
    column->capacity = (Py_ssize_t)capacity;
    column->item_size = *format == 'Q' ? 8 : *format == 'I' ? 4 : 1;
    column->format = format;
    PyObject *view = PyMemoryView_FromObject((PyObject *)column);
    Py_DECREF(column);
    return view;
}

PyObject *bp_column(void *items, size_t count, const char *format) { return new_column(items, count, count, format); }

PyObject *bp_take_column(void *items_field, size_t *count, size_t *capacity, const char *format) {
    void *items, *const none = NULL;
    memcpy(&items, items_field, sizeof items);
    memcpy(items_field, &none, sizeof none);
    size_t taken = *count, room = *capacity;
    *count = *capacity = 0;
    return new_column(items, taken, room, format);
}

bool bp_borrow_column(PyObject *column, size_t item_size, Py_buffer *view) {
    if (PyObject_GetBuffer(column, view, PyBUF_C_CONTIGUOUS | PyBUF_FORMAT) < 0) return false;
    if ((size_t)view->itemsize == item_size && (view->len == 0 || (uintptr_t)view->buf % item_size == 0)) return true;
    PyBuffer_Release(view);
    PyErr_Format(PyExc_TypeError, "expected an aligned column of %zu-byte items", item_size);
    return false;
}

bool bp_borrow_columns(PyObject *tuple, const size_t *item_sizes, size_t count, Py_buffer *views) {
    if (PyTuple_Size(tuple) != (Py_ssize_t)count) {
        PyErr_Format(PyExc_ValueError, "expected %zu columns", count);
        return false;
    }
    for (size_t i = 0; i < count; i++) {
        if (bp_borrow_column(PyTuple_GetItem(tuple, (Py_ssize_t)i), item_sizes[i], &views[i])) continue;
        bp_release_columns(views, i);
        return false;
    }
    return true;
}

void bp_release_columns(Py_buffer *views, size_t count) {
    while (count) PyBuffer_Release(&views[--count]);
}

bool bp_add_column(PyObject *module) {
    static PyMethodDef methods[] = {{"__sizeof__", column_sizeof, METH_NOARGS, NULL}, {0}};
    static PyType_Slot slots[] = {
        {Py_tp_methods, methods}, {Py_bf_getbuffer, column_get_buffer}, {Py_tp_dealloc, column_dealloc}, {0, NULL}};
    static PyType_Spec spec = {"boltprof._native._core.Column", sizeof(Column), 0,
                               Py_TPFLAGS_DEFAULT | Py_TPFLAGS_DISALLOW_INSTANTIATION, slots};
    return (column_type = bp_add_type(module, &spec)) != NULL;
}

bp_profile_shape bp_shape_of(const Py_buffer *views) {
    enum { FIRST_BLOCK, BLOCK_ID, FIRST_EDGE, FIRST_CALL, EDGE_TARGET, CALL_OFFSET };
    return (bp_profile_shape){
        .entry_count = (size_t)views[FIRST_BLOCK].len / 4 - 1,
        .block_count = (size_t)views[BLOCK_ID].len / 4,
        .edge_count = (size_t)views[EDGE_TARGET].len / 4,
        .call_count = (size_t)views[CALL_OFFSET].len / 4,
        .entry_first_block = views[FIRST_BLOCK].buf,
        .block_id = views[BLOCK_ID].buf,
        .block_first_edge = views[FIRST_EDGE].buf,
        .block_first_call = views[FIRST_CALL].buf,
        .edge_target = views[EDGE_TARGET].buf,
        .call_offset = views[CALL_OFFSET].buf,
    };
}
