/* What the binding's files share. Each file wraps one part of the core and adds it to the module. */
#pragma once

#define PY_SSIZE_T_CLEAN
#include <Python.h>

#include "core/base.h"
#include "core/cfg/code.h"
#include "core/cfg/fit.h"

/* Raises MemoryError or Damaged, and returns NULL. */
PyObject *bp_raise(const bp_error *error);

#define BP_WITHOUT_GIL(expression)                   \
    do {                                             \
        PyThreadState *thread = PyEval_SaveThread(); \
        (expression);                                \
        PyEval_RestoreThread(thread);                \
    } while (0)

/* Takes over `item`, which is NULL after an error. An error clears the list. */
void bp_list_append(PyObject **list, PyObject *item);

/* A read-only memoryview of `count` items that takes over the malloc'd `items`, also on failure.
 * `format` is "B", "I" or "Q". */
PyObject *bp_column(void *items, size_t count, const char *format);

/* Hands a vector's items to Python and leaves it empty. */
#define BP_TAKE_COLUMN(vector, format) \
    (BP_SHRINK(vector), bp_take_column(&(vector)->items, &(vector)->count, &(vector)->capacity, format))
PyObject *bp_take_column(void *items_field, size_t *count, size_t *capacity, const char *format);

/* Borrows an aligned, contiguous buffer of `item_size`-byte items. The caller releases `view`. */
bool bp_borrow_column(PyObject *column, size_t item_size, Py_buffer *view);

/* Borrows each of a tuple's `count` columns, or none. The caller releases `views`. */
bool bp_borrow_columns(PyObject *tuple, const size_t *item_sizes, size_t count, Py_buffer *views);
void bp_release_columns(Py_buffer *views, size_t count);

/* The table inside a `Functions` object, valid while that lives. Raises TypeError for any other object. */
const bp_function_table *bp_function_table_of(PyObject *object);

/* The code inside a settled `Code` object, valid while that lives. Raises TypeError for any other object. */
const bp_code *bp_code_of(PyObject *object);

/* A converter for PyArg_ParseTuple to a `bp_dialect`, from a release's number and whether it is strict. */
int bp_read_dialect(PyObject *pair, void *dialect);

/* A converter for PyArg_ParseTuple to a `const bp_bat *`, from what `read_bat` gave. None gives NULL. */
int bp_read_bat_argument(PyObject *object, void *bat);

/* The `Watch` on the file of a `Functions` object, or NULL if that is not mapped. */
PyObject *bp_watch_of(PyObject *functions);
extern PyTypeObject *bp_watch_type;

/* Raises the watch's error, in place of any other, if its file has changed. NULL stands for a file that cannot. */
bool bp_unchanged(PyObject *watch);

/* Every method that reads the file is called through this, which checks before and after. */
PyObject *bp_call_watched(PyObject *watch, PyCFunction method, PyObject *self, PyObject *arguments);

/* From six columns of 4-byte items, in the order of the shape's fields. Their lengths are the caller's to check. */
bp_profile_shape bp_shape_of(const Py_buffer *views);

/* `Code.place_records`, on settled code. */
PyObject *bp_place_records_in(const bp_code *code, PyObject *arguments);

/* `Code.records_to_blocks`, on settled code whose relocations are indexed. */
PyObject *bp_records_to_blocks_in(const bp_code *code, PyObject *arguments);

/* `Code.entry_costs`, `Code.entry_transfers` and `Code.record_costs`, on settled code. */
PyObject *bp_entry_costs_in(const bp_code *code, PyObject *arguments);
PyObject *bp_entry_transfers_in(const bp_code *code, PyObject *arguments);
PyObject *bp_record_costs_in(const bp_code *code, PyObject *arguments);

/* `Code.count_traces` and `Code.disown_padding`, on settled code. */
PyObject *bp_disown_padding_in(const bp_code *code, PyObject *arguments);
PyObject *bp_count_traces_in(const bp_code *code, PyObject *arguments);

/* `Code.outline`, on settled code whose relocations are indexed. */
PyObject *bp_outline_in(const bp_code *code, PyObject *arguments);

/* `Code.attach_probes`, on settled code. */
PyObject *bp_attach_probes_in(const bp_code *code, PyObject *arguments);

/* Creates a type and adds it to the module under its short name. The module keeps it alive. */
PyTypeObject *bp_add_type(PyObject *module, PyType_Spec *spec);

/* The last step of a type's tp_dealloc. */
void bp_free_object(PyObject *self);

bool bp_add_column(PyObject *module);
bool bp_add_code(PyObject *module);
bool bp_add_dwarf(PyObject *module);
bool bp_add_fdata(PyObject *module);
bool bp_add_functions(PyObject *module);
bool bp_add_watch(PyObject *module);
bool bp_add_yaml(PyObject *module);
bool bp_add_id_map(PyObject *module);
bool bp_add_repair(PyObject *module);
bool bp_add_recording(PyObject *module);
bool bp_add_tally(PyObject *module);
bool bp_add_constants(PyObject *module);

/* The files that have no type. */
extern PyMethodDef bp_bat_functions[];
extern PyMethodDef bp_outlines_functions[];
extern PyMethodDef bp_costs_functions[];
extern PyMethodDef bp_counting_functions[];
extern PyMethodDef bp_picking_functions[];
extern PyMethodDef bp_probes_functions[];
extern PyMethodDef bp_stopping_functions[];
extern PyMethodDef bp_sums_functions[], bp_hashes_functions[], bp_fdata_writer_functions[], bp_yaml_writer_functions[],
    bp_decoders_functions[], bp_circulation_functions[];
