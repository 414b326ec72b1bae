/* The tally, and the moves between a parent's rows and its children's that feed it. A tally belongs to one merge, so
 * only one thread ever uses it. */
#include "binding/binding.h"
#include "core/tables/tally.h"

typedef struct {
    PyObject_HEAD
    bp_tally tally;
    bool is_ending;
} Tally;

static bool borrow_numbers(PyObject *column, Py_buffer *view, bp_numbers *numbers) {
    if (PyObject_GetBuffer(column, view, PyBUF_C_CONTIGUOUS | PyBUF_FORMAT) < 0) return false;
    size_t width = (size_t)view->itemsize;
    if (width == 1 || width == 4 || width == 8) {
        *numbers = (bp_numbers){view->buf, (size_t)view->len / width, width};
        return true;
    }
    PyBuffer_Release(view);
    PyErr_SetString(PyExc_TypeError, "expected a column of 1-, 4- or 8-byte items");
    return false;
}

static PyObject *tally_new(PyTypeObject *type, PyObject *arguments, PyObject *Py_UNUSED(keywords)) {
    unsigned char keys, sums, maxima;
    unsigned long long limit;
    if (!PyArg_ParseTuple(arguments, "bbbK", &keys, &sums, &maxima, &limit)) return NULL;
    size_t fields = (size_t)keys + sums + maxima;
    if (!keys || fields > BP_TALLY_MAX_FIELDS) return PyErr_Format(PyExc_ValueError, "no key, or too many fields");
    Tally *self = (Tally *)PyType_GenericAlloc(type, 0);
    if (self)
        self->tally =
            (bp_tally){.key_end = keys, .sum_end = (size_t)keys + sums, .field_count = fields, .limit = limit};
    return (PyObject *)self;
}

static void tally_dealloc(PyObject *self) {
    bp_tally_deinit(&((Tally *)self)->tally);
    bp_free_object(self);
}

static PyObject *add_borrowed(bp_tally *tally, const bp_numbers *columns, uint64_t weight) {
    size_t count = columns[0].count;
    uint32_t *rows = malloc((count + 1) * sizeof *rows);
    bool added;
    BP_WITHOUT_GIL(added = rows && bp_tally_add(tally, columns, count, weight, rows));
    if (added) return bp_column(rows, count, "I");
    free(rows);
    return PyErr_NoMemory();
}

static PyObject *tally_add(PyObject *self, PyObject *arguments) {
    bp_tally *tally = &((Tally *)self)->tally;
    PyObject *given;
    unsigned long long weight;
    if (!PyArg_ParseTuple(arguments, "O!K", &PyTuple_Type, &given, &weight)) return NULL;
    if (((Tally *)self)->is_ending || (size_t)PyTuple_Size(given) != tally->field_count)
        return PyErr_Format(PyExc_ValueError, "expected an open tally, and a column for each field");
    Py_buffer views[BP_TALLY_MAX_FIELDS];
    bp_numbers columns[BP_TALLY_MAX_FIELDS] = {{0}};
    size_t held = 0;
    while (held < tally->field_count &&
           borrow_numbers(PyTuple_GetItem(given, (Py_ssize_t)held), &views[held], &columns[held]))
        held++;
    PyObject *rows = held == tally->field_count ? add_borrowed(tally, columns, weight) : NULL;
    bp_release_columns(views, held);
    return rows;
}

static PyObject *tally_translate(PyObject *self, PyObject *arguments) {
    bp_tally *tally = &((Tally *)self)->tally;
    unsigned char field;
    PyObject *column;
    Py_buffer view;
    bp_numbers numbers;
    if (!PyArg_ParseTuple(arguments, "bO", &field, &column)) return NULL;
    if (field >= tally->key_end) return PyErr_Format(PyExc_ValueError, "no such field in the key");
    if (!borrow_numbers(column, &view, &numbers)) return NULL;
    ((Tally *)self)->is_ending = true;
    bp_tally_translate(tally, field, numbers);
    PyBuffer_Release(&view);
    Py_RETURN_NONE;
}

static size_t width_of(char format) { return strchr("Qq", format) ? 8 : strchr("Ii", format) ? 4 : 1; }

/* All fields of a few rows at a time, so that each row comes from memory once. */
static void read_fields(const bp_tally *tally, const uint32_t *order, size_t count, const char *formats,
                        uint8_t **items, bool *any) {
    enum { RUN = 256 };
    for (size_t at = 0; at < count; at += RUN)
        for (size_t field = 0; field < tally->field_count; field++) {
            size_t width = width_of(formats[field]), size = count - at < RUN ? count - at : RUN;
            any[field] |= bp_tally_read(tally, field, order + at, size, width, items[field] + at * width);
        }
}

/* A lower-case format asks for an empty column in place of one of zeros. */
static PyObject *columns_of(const bp_tally *tally, const uint32_t *order, size_t count, const char *formats) {
    uint8_t *items[BP_TALLY_MAX_FIELDS];
    bool any[BP_TALLY_MAX_FIELDS] = {0}, has_room = true;
    for (size_t field = 0; field < tally->field_count; field++)
        has_room &= (items[field] = malloc(count * width_of(formats[field]) + 1)) != NULL;
    if (has_room) BP_WITHOUT_GIL(read_fields(tally, order, count, formats, items, any));
    PyObject *columns = has_room ? PyTuple_New((Py_ssize_t)tally->field_count) : PyErr_NoMemory();
    for (size_t field = 0; field < tally->field_count; field++) {
        bool is_empty = !any[field] && strchr("qib", formats[field]);
        if (!columns || is_empty) free(items[field]);
        if (!columns) continue;
        size_t width = width_of(formats[field]);
        PyObject *column = bp_column(is_empty ? NULL : items[field], is_empty ? 0 : count,
                                     width == 8   ? "Q"
                                     : width == 4 ? "I"
                                                  : "B");
        if (!column || PyTuple_SetItem(columns, (Py_ssize_t)field, column) < 0) Py_CLEAR(columns);
    }
    return columns;
}

static PyObject *tally_finish(PyObject *self, PyObject *arguments) {
    bp_tally *tally = &((Tally *)self)->tally;
    const char *formats;
    if (!PyArg_ParseTuple(arguments, "s", &formats)) return NULL;
    if (strlen(formats) != tally->field_count)
        return PyErr_Format(PyExc_ValueError, "expected a format for each field");
    ((Tally *)self)->is_ending = true;
    size_t count = bp_tally_count(tally), distinct = 0;
    uint32_t *order = malloc((count + 1) * sizeof *order), *ranks = malloc((count + 1) * sizeof *ranks);
    Py_BEGIN_ALLOW_THREADS
    if (order && ranks) distinct = bp_tally_sort(tally, order, ranks);
    Py_END_ALLOW_THREADS
    PyObject *columns = order && ranks ? columns_of(tally, order, distinct, formats) : PyErr_NoMemory();
    free(order);
    bp_tally_deinit(tally);
    if (columns) return Py_BuildValue("NN", bp_column(ranks, count, "I"), columns);
    free(ranks);
    return NULL;
}

static PyObject *tally_saturated(PyObject *self, PyObject *Py_UNUSED(none)) {
    return PyBool_FromLong(((Tally *)self)->tally.saturated);
}

static PyObject *tally_row_count(PyObject *self, PyObject *Py_UNUSED(none)) {
    return PyLong_FromSize_t(bp_tally_count(&((Tally *)self)->tally));
}

/* Calls `make` on two borrowed columns. */
static PyObject *from_two(PyObject *arguments, PyObject *make(bp_numbers, bp_numbers)) {
    PyObject *given[2], *made = NULL;
    Py_buffer views[2];
    bp_numbers columns[2];
    if (!PyArg_ParseTuple(arguments, "OO", &given[0], &given[1])) return NULL;
    if (!borrow_numbers(given[0], &views[0], &columns[0])) return NULL;
    if (borrow_numbers(given[1], &views[1], &columns[1])) {
        made = make(columns[0], columns[1]);
        PyBuffer_Release(&views[1]);
    }
    PyBuffer_Release(&views[0]);
    return made;
}

static PyObject *gathered(bp_numbers values, bp_numbers indices) {
    uint32_t *items = malloc((indices.count + 1) * sizeof *items);
    if (!items) return PyErr_NoMemory();
    for (size_t at = 0; at < indices.count; at++) items[at] = (uint32_t)bp_number(values, bp_number(indices, at));
    return bp_column(items, indices.count, "I");
}

static PyObject *spread_out(bp_numbers values, bp_numbers first) {
    size_t count = first.count ? (uint32_t)bp_number(first, first.count - 1) : 0, parent = 0;
    uint32_t *items = malloc((count + 1) * sizeof *items);
    if (!items) return PyErr_NoMemory();
    for (size_t child = 0; child < count; child++) {
        while (parent + 1 < first.count && bp_number(first, parent + 1) <= child) parent++;
        items[child] = (uint32_t)bp_number(values, parent);
    }
    return bp_column(items, count, "I");
}

static PyObject *first_of_each(bp_numbers parents, bp_numbers parent_of_child) {
    uint32_t *first = malloc((parents.count + 1) * sizeof *first);
    if (!first) return PyErr_NoMemory();
    for (size_t parent = 0, child = 0; parent <= parents.count; parent++) {
        while (child < parent_of_child.count && bp_number(parent_of_child, child) < parent) child++;
        first[parent] = (uint32_t)child;
    }
    return bp_column(first, parents.count + 1, "I");
}

static PyObject *gather(PyObject *Py_UNUSED(module), PyObject *arguments) { return from_two(arguments, gathered); }
static PyObject *spread(PyObject *Py_UNUSED(module), PyObject *arguments) { return from_two(arguments, spread_out); }
static PyObject *first_children(PyObject *Py_UNUSED(module), PyObject *arguments) {
    return from_two(arguments, first_of_each);
}

bool bp_add_tally(PyObject *module) {
    static PyMethodDef functions[] = {
        {"gather", gather, METH_VARARGS, NULL},
        {"spread", spread, METH_VARARGS, NULL},
        {"first_children", first_children, METH_VARARGS, NULL},
        {0},
    };
    static PyMethodDef methods[] = {
        {"add", tally_add, METH_VARARGS, NULL},
        {"translate", tally_translate, METH_VARARGS, NULL},
        {"finish", tally_finish, METH_VARARGS, NULL},
        {"row_count", tally_row_count, METH_NOARGS, NULL},
        {"saturated", tally_saturated, METH_NOARGS, NULL},
        {0},
    };
    static PyType_Slot slots[] = {
        {Py_tp_new, tally_new}, {Py_tp_methods, methods}, {Py_tp_dealloc, tally_dealloc}, {0, NULL}};
    static PyType_Spec spec = {"boltprof._native._core.Tally", sizeof(Tally), 0, Py_TPFLAGS_DEFAULT, slots};
    return bp_add_type(module, &spec) && PyModule_AddFunctions(module, functions) == 0;
}
