/* BAT's tables, in a capsule. */
#include "core/elf/bat.h"
#include "binding/binding.h"
#include "core/cfg/bat_exits.h"
#include "core/sorted.h"

#define CAPSULE "boltprof.bat"

static void free_bat(bp_bat *bat) {
    bp_bat_deinit(bat);
    free(bat);
}

static void drop(PyObject *capsule) { free_bat(PyCapsule_GetPointer(capsule, CAPSULE)); }

int bp_read_bat_argument(PyObject *object, void *bat) {
    const bp_bat *found = object == Py_None ? NULL : PyCapsule_GetPointer(object, CAPSULE);
    *(const bp_bat **)bat = found;
    return found || object == Py_None;
}

static PyObject *read_bat(PyObject *Py_UNUSED(module), PyObject *contents) {
    Py_buffer view;
    if (!bp_borrow_column(contents, 1, &view)) return NULL;
    bp_bat *bat = calloc(1, sizeof *bat);
    bp_error error = {bp_out_of_memory, 0};
    bool read = false;
    if (bat) BP_WITHOUT_GIL(read = bp_bat_read(bat, (bp_bytes){view.buf, (size_t)view.len}, &error));
    PyBuffer_Release(&view);
    PyObject *capsule = read ? PyCapsule_New(bat, CAPSULE, drop) : bp_raise(&error);
    if (!capsule && bat) free_bat(bat);
    return capsule;
}

static PyObject *bat_origin(PyObject *Py_UNUSED(module), PyObject *arguments) {
    const bp_bat *bat;
    unsigned long long address;
    if (!PyArg_ParseTuple(arguments, "O&K", bp_read_bat_argument, &bat, &address)) return NULL;
    const bp_bat_part *part = bat ? bp_bat_part_at(bat, address) : NULL;
    if (!part) Py_RETURN_NONE;
    const bp_bat_origin *origin = &bat->origins.items[part->origin];
    uint64_t key = (uint64_t)part->origin << 32;
    bp_u64_vector blocks = {0};
    bp_u32_vector side_entries = {0};
    bool copied = true;
    size_t first = BP_LOWER_BOUND(&bat->blocks, key), end = BP_COUNT_UP_TO(&bat->blocks, key | UINT32_MAX);
    for (size_t i = first; copied && i < end; i++) {
        const bp_bat_block *block = &bat->blocks.items[i];
        if (i > first && block[-1].key == block->key) continue;
        copied = BP_PUSH(&blocks, block->key - key) && BP_PUSH(&blocks, block->index) && BP_PUSH(&blocks, block->hash);
    }
    for (uint32_t i = 0; copied && i < origin->side_entry_count; i++)
        copied = BP_PUSH(&side_entries, bat->side_entries.items[origin->first_side_entry + i]);
    PyObject *result = copied ? Py_BuildValue("KINN", (unsigned long long)origin->hash, origin->nblocks,
                                              BP_TAKE_COLUMN(&blocks, "Q"), BP_TAKE_COLUMN(&side_entries, "I"))
                              : PyErr_NoMemory();
    BP_FREE(&blocks), BP_FREE(&side_entries);
    return result;
}

static PyObject *find_exits(PyObject *functions, PyObject *arguments) {
    const bp_bat *bat;
    unsigned long long address;
    if (!PyArg_ParseTuple(arguments, "O&KO", bp_read_bat_argument, &bat, &address, &functions)) return NULL;
    const bp_bat_part *part = bat ? bp_bat_part_at(bat, address) : NULL;
    bp_u32_vector exits = {0};
    bool found = !part || bp_bat_exits(bat, part->origin, bp_function_table_of(functions), &exits);
    PyObject *column = found ? BP_TAKE_COLUMN(&exits, "I") : PyErr_NoMemory();
    BP_FREE(&exits);
    return column;
}

static PyObject *bat_exits(PyObject *Py_UNUSED(module), PyObject *arguments) {
    PyObject *functions = PyTuple_GetItem(arguments, 2);
    if (!functions || !bp_function_table_of(functions)) return NULL;
    return bp_call_watched(bp_watch_of(functions), find_exits, functions, arguments);
}

PyMethodDef bp_bat_functions[] = {{"bat_exits", bat_exits, METH_VARARGS, NULL},
                                  {"read_bat", read_bat, METH_O, NULL},
                                  {"bat_origin", bat_origin, METH_VARARGS, NULL},
                                  {0}};
