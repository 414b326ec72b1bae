/* A recording's sums by address, counted as fdata's records. */
#include "binding/binding.h"
#include "core/samples/addresses.h"

enum { SOURCE, TARGET, END, FLAGS, COUNT, MISPREDICTED, RUN_COLUMNS };

static const size_t wide[RUN_COLUMNS] = {8, 8, 8, 8, 8, 8};

static bool borrow_rows(PyObject *columns, size_t count, Py_buffer *views) {
    if (!bp_borrow_columns(columns, wide, count, views)) return false;
    for (size_t i = 1; i < count; i++) {
        if (views[i].len == views[0].len) continue;
        bp_release_columns(views, count);
        PyErr_SetString(PyExc_ValueError, "the columns disagree with each other");
        return false;
    }
    return true;
}

static PyObject *hand_over(bp_counted *counted, bool done) {
    PyObject *fates = done ? PyList_New(0) : PyErr_NoMemory(), *result = NULL;
    for (size_t i = 0; fates && i < BP_LENGTH(counted->fates); i++)
        bp_list_append(&fates, PyLong_FromUnsignedLongLong(counted->fates[i]));
    if (fates)
        result =
            Py_BuildValue("(NNNNNNNNN)N", BP_TAKE_COLUMN(&counted->owner, "I"), BP_TAKE_COLUMN(&counted->arriving, "B"),
                          BP_TAKE_COLUMN(&counted->source_offset, "Q"), BP_TAKE_COLUMN(&counted->target, "I"),
                          BP_TAKE_COLUMN(&counted->target_offset, "Q"), BP_TAKE_COLUMN(&counted->source, "I"),
                          BP_TAKE_COLUMN(&counted->kinds, "B"), BP_TAKE_COLUMN(&counted->count, "Q"),
                          BP_TAKE_COLUMN(&counted->mispredicted, "Q"), fates);
    bp_counted_deinit(counted);
    return result;
}

static bool count_borrowed(const bp_code *code, const bp_bat *bat, const Py_buffer *views, bp_counted *counted) {
    size_t count = (size_t)views[0].len / 8;
    bp_run *runs = calloc(count + 1, sizeof *runs);
#define FIELD(column) ((const uint64_t *)views[column].buf)[i]
    for (size_t i = 0; runs && i < count; i++)
        runs[i] = (bp_run){FIELD(TARGET), FIELD(SOURCE), FIELD(END), FIELD(FLAGS), FIELD(COUNT), FIELD(MISPREDICTED)};
    bool done = runs && bp_count_runs(code, bat, runs, count, counted);
    free(runs);
    return done;
}

PyObject *bp_count_traces_in(const bp_code *code, PyObject *arguments) {
    PyObject *columns;
    Py_buffer views[RUN_COLUMNS];
    const bp_bat *bat;
    if (!PyArg_ParseTuple(arguments, "O!O&", &PyTuple_Type, &columns, bp_read_bat_argument, &bat) ||
        !borrow_rows(columns, RUN_COLUMNS, views))
        return NULL;
    bp_counted counted = {0};
    bool done;
    BP_WITHOUT_GIL(done = count_borrowed(code, bat, views, &counted));
    bp_release_columns(views, RUN_COLUMNS);
    return hand_over(&counted, done);
}

PyObject *bp_disown_padding_in(const bp_code *code, PyObject *arguments) {
    Py_buffer view;
    if (!bp_borrow_columns(arguments, wide, 1, &view)) return NULL;
    bool done = view.readonly || bp_disown_padding(code, view.buf, (size_t)view.len / 8);
    if (view.readonly) PyErr_SetString(PyExc_TypeError, "expected a column that can be changed");
    PyBuffer_Release(&view);
    return !done ? PyErr_NoMemory() : PyErr_Occurred() ? NULL : Py_NewRef(Py_None);
}

static PyObject *count_samples(PyObject *Py_UNUSED(module), PyObject *arguments) {
    PyObject *functions, *columns;
    Py_buffer views[2];
    const bp_bat *bat;
    if (!PyArg_ParseTuple(arguments, "OO!O&", &functions, &PyTuple_Type, &columns, bp_read_bat_argument, &bat))
        return NULL;
    const bp_function_table *table = bp_function_table_of(functions);
    if (!table || !borrow_rows(columns, 2, views)) return NULL;
    bp_counted counted = {0};
    bool done;
    BP_WITHOUT_GIL(done = bp_count_samples(table, bat, views[0].buf, views[1].buf, (size_t)views[0].len / 8, &counted));
    bp_release_columns(views, 2);
    return hand_over(&counted, done);
}

static PyObject *functions_hit(PyObject *Py_UNUSED(module), PyObject *arguments) {
    PyObject *functions, *column;
    Py_buffer view;
    if (!PyArg_ParseTuple(arguments, "OO", &functions, &column)) return NULL;
    const bp_function_table *table = bp_function_table_of(functions);
    if (!table || !bp_borrow_column(column, 8, &view)) return NULL;
    uint8_t *hit = calloc(table->functions.count + 1, 1);
    bool in_padding = false;
    for (size_t i = 0; hit && i < (size_t)view.len / 8; i++) {
        bp_code_place place = bp_code_place_of(table, ((const uint64_t *)view.buf)[i]);
        if (place.function == BP_NONE) continue;
        hit[place.function] = 1;
        in_padding |= place.offset >= table->functions.items[place.function].size;
    }
    PyBuffer_Release(&view);
    if (!hit) return PyErr_NoMemory();
    return Py_BuildValue("NN", bp_column(hit, table->functions.count, "B"), PyBool_FromLong(in_padding));
}

static PyObject *link_offsets(PyObject *Py_UNUSED(module), PyObject *columns) {
    Py_buffer views[2];
    if (!bp_borrow_columns(columns, wide, 2, views)) return NULL;
    size_t size = (size_t)views[1].len;
    uint64_t *addresses = malloc(size + 1);
    if (addresses && size)
        bp_link_offsets(views[0].buf, (size_t)views[0].len / sizeof(bp_loaded_range),
                        memcpy(addresses, views[1].buf, size), size / 8);
    bp_release_columns(views, 2);
    return addresses ? bp_column(addresses, size / 8, "Q") : PyErr_NoMemory();
}

PyMethodDef bp_counting_functions[] = {
    {"count_samples", count_samples, METH_VARARGS, NULL},
    {"functions_hit", functions_hit, METH_VARARGS, NULL},
    {"link_offsets", link_offsets, METH_VARARGS, NULL},
    {0},
};
