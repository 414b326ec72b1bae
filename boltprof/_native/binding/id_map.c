/* The id map. It keeps the GIL, which is what guards it against other threads. */
#include "binding/binding.h"
#include "core/tables/id_map.h"

typedef struct {
    PyObject_HEAD
    bp_id_map map;
} IdTable;

static bp_id_map *map_of(PyObject *self) { return &((IdTable *)self)->map; }

/* False for an integer outside 0..limit, and, with an exception set, for anything that is no integer. */
static bool to_u32(PyObject *number, uint32_t limit, uint32_t *result) {
    int overflow;
    long long value = PyLong_AsLongLongAndOverflow(number, &overflow);
    *result = (uint32_t)value;
    return value >= 0 && value <= limit;
}

static PyObject *id_table_get(PyObject *self, PyObject *key) {
    uint32_t id, index = PyIndex_Check(key) && to_u32(key, UINT32_MAX, &id) ? bp_id_map_get(map_of(self), id) : BP_NONE;
    if (index != BP_NONE) return PyLong_FromUnsignedLong(index);
    return PyErr_Occurred() ? NULL : Py_NewRef(Py_None);
}

static PyObject *out_of_range(const char *format, PyObject *number) {
    return PyErr_Occurred() ? NULL : PyErr_Format(PyExc_ValueError, format, number);
}

static PyObject *id_table_put(PyObject *self, PyObject *arguments) {
    PyObject *key, *value;
    uint32_t id, index;
    if (!PyArg_ParseTuple(arguments, "OO", &key, &value)) return NULL;
    if (!to_u32(key, UINT32_MAX, &id)) return out_of_range("an id is from 0 to 2**32 - 1, not %R", key);
    if (!to_u32(value, BP_NONE - 1, &index)) return out_of_range("an index is from 0 to 2**32 - 2, not %R", value);
    return bp_id_map_put(map_of(self), id, index) ? Py_NewRef(Py_None) : PyErr_NoMemory();
}

static PyObject *id_table_put_positions(PyObject *self, PyObject *column) {
    Py_buffer view;
    if (!bp_borrow_column(column, sizeof(uint32_t), &view)) return NULL;
    const uint32_t *ids = view.buf;
    size_t count = (size_t)view.len / sizeof *ids;
    bool stored = bp_id_map_reserve(map_of(self), count);
    for (size_t i = 0; stored && i < count; i++) stored = bp_id_map_put(map_of(self), ids[i], (uint32_t)i);
    PyBuffer_Release(&view);
    return stored ? Py_NewRef(Py_None) : PyErr_NoMemory();
}

static PyObject *id_table_ids(PyObject *self, PyObject *Py_UNUSED(ignored)) {
    const bp_id_map *map = map_of(self);
    bp_u32_vector ids = {0};
    if (!BP_RESERVE(&ids, map->count)) return PyErr_NoMemory();
    for (size_t at = 0; at < map->capacity; at++)
        if (map->slots[at].index != BP_NONE) ids.items[ids.count++] = map->slots[at].id;
    return BP_TAKE_COLUMN(&ids, "I");
}

static PyObject *id_table_statistics(PyObject *self, PyObject *Py_UNUSED(ignored)) {
    const bp_id_map *map = map_of(self);
    bp_probe_counts probes = bp_id_map_probes(map);
    return Py_BuildValue("nnKK", (Py_ssize_t)map->capacity, (Py_ssize_t)(map->capacity * sizeof *map->slots),
                         (unsigned long long)probes.total, (unsigned long long)probes.longest);
}

static Py_ssize_t id_table_length(PyObject *self) { return (Py_ssize_t)map_of(self)->count; }

static void id_table_dealloc(PyObject *self) {
    bp_id_map_deinit(map_of(self));
    bp_free_object(self);
}

bool bp_add_id_map(PyObject *module) {
    static PyMethodDef methods[] = {
        {"get", id_table_get, METH_O, NULL},
        {"put", id_table_put, METH_VARARGS, NULL},
        {"put_positions", id_table_put_positions, METH_O, NULL},
        {"ids", id_table_ids, METH_NOARGS, NULL},
        {"statistics", id_table_statistics, METH_NOARGS, NULL},
        {0},
    };
    static PyType_Slot slots[] = {
        {Py_tp_methods, methods}, {Py_mp_length, id_table_length}, {Py_tp_dealloc, id_table_dealloc}, {0, NULL}};
    static PyType_Spec spec = {"boltprof._native._core.IdTable", sizeof(IdTable), 0, Py_TPFLAGS_DEFAULT, slots};
    return bp_add_type(module, &spec) != NULL;
}
