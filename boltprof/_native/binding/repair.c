/* Drafting the entries of a repair, and adding drafts up. */
#include "core/repair/repair.h"

#include "binding/binding.h"

/* The buffers that a call has borrowed. */
typedef BP_VECTOR(Py_buffer) loans;

static void give_back(loans *views) {
    bp_release_columns(views->items, views->count);
    BP_FREE(views);
}

static bool refuse(const char *message) {
    PyErr_SetString(PyExc_ValueError, message);
    return false;
}

/* Points a vector's `items` and `count` at the attribute's items. */
static bool borrow(loans *views, PyObject *owner, const char *name, size_t item_size, void *items, size_t *count) {
    if (!BP_RESERVE(views, views->count + 1)) return PyErr_NoMemory();
    PyObject *column = PyObject_GetAttrString(owner, name);
    Py_buffer *view = &views->items[views->count];
    bool borrowed = column && bp_borrow_column(column, item_size, view);
    Py_XDECREF(column);
    if (!borrowed) return false;
    views->count++, *count = (size_t)view->len / item_size;
    memcpy(items, &view->buf, sizeof view->buf);
    return true;
}

static bool borrow_rows(loans *views, PyObject *columns, bp_rows *rows) {
#define BORROW(name, bits, ...) &&borrow(views, columns, #name, bits / 8, &rows->name.items, &rows->name.count)
    return true BP_ROW_COLUMNS(BORROW) && (bp_rows_are_sound(rows) || refuse("the columns disagree"));
}

static bool borrow_indices(loans *views, PyObject *setting, const char *name, size_t wanted, size_t limit,
                           const uint32_t **items) {
    size_t count;
    if (!borrow(views, setting, name, 4, items, &count)) return false;
    for (size_t i = 0; i < count; i++)
        if ((*items)[i] != BP_NONE && (*items)[i] >= limit) return refuse("an index is out of range");
    return count == wanted || refuse("a column has the wrong length");
}

static bool read_weights(PyObject *module, bp_weights *weights) {
#define READ(name)                                                  \
    if (!PyErr_Occurred()) {                                        \
        PyObject *value = PyObject_GetAttrString(module, #name);    \
        weights->name = value ? (float)PyFloat_AsDouble(value) : 0; \
        Py_XDECREF(value);                                          \
    }
    BP_WEIGHTS(READ)
    return !PyErr_Occurred();
}

static bool read_variants(PyObject *variants, bp_repair *repair) {
    Py_ssize_t count = PyTuple_Size(variants);
    if (count < 1 || count > BP_MOST_VARIANTS) return refuse("too few or too many sets of weights");
    for (; repair->variants < (size_t)count; repair->variants++)
        if (!read_weights(PyTuple_GetItem(variants, (Py_ssize_t)repair->variants), &repair->weights[repair->variants]))
            return false;
    return true;
}

static int read_code(PyObject *given, void *code) {
    *(const bp_code **)code = given == Py_None ? NULL : bp_code_of(given);
    return !PyErr_Occurred();
}

static int read_source(PyObject *given, void *source) {
    *(const bp_source **)source = given == Py_None ? NULL : PyCapsule_GetPointer(given, BP_SOURCE_CAPSULE);
    return !PyErr_Occurred();
}

static bool read_old_callees(loans *views, PyObject *pairs, bp_repair *repair) {
    if (!borrow(views, pairs, "old_callees", 1, &repair->old_callees, &repair->old_callee_count)) return false;
    repair->old_callee_count /= sizeof(bp_old_callee);
    for (size_t at = 0; at < repair->old_callee_count; at++) {
        bp_old_callee callee = repair->old_callees[at];
        if ((callee.function != BP_NONE && callee.function >= repair->code->table->functions.count) ||
            (callee.entry != BP_NONE && callee.entry >= repair->profile.entry_nblocks.count))
            return refuse("a callee does not exist");
    }
    return true;
}

static bool read_pairs(loans *views, PyObject *pairs, bp_repair *repair) {
    size_t entries = repair->profile.entry_nblocks.count, calls = repair->profile.call_offset.count, count;
    size_t functions = repair->code->table->functions.count,
           old_functions = repair->old_code ? repair->old_code->table->functions.count : BP_NONE;
    return borrow_indices(views, pairs, "partners", entries, functions, &repair->partners) &&
           borrow_indices(views, pairs, "old_functions", entries, old_functions, &repair->old_functions) &&
           borrow_indices(views, pairs, "call_functions", calls, functions, &repair->call_functions) &&
           borrow_indices(views, pairs, "call_entries", calls, entries, &repair->call_entries) &&
           borrow_indices(views, pairs, "holders", functions, BP_NONE, &repair->holders) &&
           read_old_callees(views, pairs, repair) &&
           borrow_indices(views, pairs, "kin", functions, functions, &repair->kin) &&
           borrow(views, pairs, "ever_called", 1, &repair->ever_called, &count) &&
           (count == functions || refuse("a column has the wrong length"));
}

typedef struct {
    PyObject_HEAD
    PyObject *arguments; /* they keep the codes and the sources alive */
    loans views;
    bp_repair repair;
} Drafter;

static void drafter_dealloc(PyObject *object) {
    give_back(&((Drafter *)object)->views);
    Py_XDECREF(((Drafter *)object)->arguments);
    bp_free_object(object);
}

static PyObject *drafter_new(PyTypeObject *type, PyObject *arguments, PyObject *Py_UNUSED(keywords)) {
    Drafter *self = (Drafter *)PyType_GenericAlloc(type, 0);
    if (!self) return NULL;
    bp_repair *repair = &self->repair;
    PyObject *weights, *columns, *pairs;
    int samples, depth_first;
    self->arguments = Py_NewRef(arguments);
    bool ready = PyArg_ParseTuple(arguments, "OOOpp(O&O&O&)(O&O&O&)", &weights, &columns, &pairs, &samples,
                                  &depth_first, read_code, &repair->code, bp_read_dialect, &repair->dialect,
                                  read_source, &repair->source, read_code, &repair->old_code, bp_read_dialect,
                                  &repair->old_dialect, read_source, &repair->old_source) &&
                 ((repair->code && !repair->source == !repair->old_source) || refuse("a side is missing")) &&
                 read_variants(weights, repair) && borrow_rows(&self->views, columns, &repair->profile) &&
                 read_pairs(&self->views, pairs, repair);
    if (!ready) Py_CLEAR(self);
    else repair->samples = samples, repair->depth_first = depth_first;
    return (PyObject *)self;
}

static bool is_all_zero(const void *items, size_t size) {
    for (size_t i = 0; i < size; i++)
        if (((const uint8_t *)items)[i]) return false;
    return true;
}

/* By name. Frees the rows. */
static PyObject *take_rows(bp_rows *rows, bool is_whole) {
    PyObject *found = is_whole ? PyList_New(0) : PyErr_NoMemory();
#define TAKE(name, bits, like, shape)                                                                          \
    if (BP_COLUMN_##shape == BP_COLUMN_OPTIONAL && is_all_zero(rows->name.items, rows->name.count * bits / 8)) \
        rows->name.count = 0;                                                                                  \
    if (found) bp_list_append(&found, Py_BuildValue("sN", #name, BP_TAKE_COLUMN(&rows->name, bits == 32 ? "I" : "Q")));
    BP_ROW_COLUMNS(TAKE)
    bp_rows_deinit(rows);
    return found;
}

static PyObject *drafter_draft(PyObject *object, PyObject *column) {
    const bp_repair *repair = &((Drafter *)object)->repair;
    Py_buffer view;
    if (!bp_borrow_column(column, 8, &view)) return NULL;
    const bp_task *tasks = view.buf;
    size_t count = (size_t)view.len / sizeof *tasks;
    bool sound = true, done = false;
    for (size_t i = 0; i < count; i++)
        sound &= tasks[i].kind <= BP_TASK_GUESS && tasks[i].function < repair->code->table->functions.count &&
                 (tasks[i].kind == BP_TASK_GUESS || tasks[i].entry < repair->profile.entry_nblocks.count);
    bp_drafts drafts = {0};
    BP_WITHOUT_GIL(done = sound && bp_draft(repair, tasks, count, &drafts));
    PyBuffer_Release(&view);
    if (!sound) return PyErr_Format(PyExc_ValueError, "a task is out of range");
    PyObject *notes = bp_column(drafts.notes.items, drafts.notes.count * sizeof(bp_note), "B");
    unsigned long long capped = drafts.rows.capped;
    return Py_BuildValue("NNK", take_rows(&drafts.rows, done), notes, capped);
}

static bool add_sums(bp_rows *out, const bp_rows *batches, const bp_term *terms, const uint32_t *first, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (!bp_add_sum(out, batches, terms + first[i], first[i + 1] - first[i])) return false;
    return bp_end_rows(out);
}

static bool terms_are_sound(const Py_buffer *terms, const Py_buffer *first, const bp_rows *batches, size_t count) {
    const uint32_t *starts = first->buf;
    size_t length = (size_t)terms->len / sizeof(bp_term);
    bool sound = first->len >= 4 && (uintptr_t)terms->buf % 8 == 0 && (uintptr_t)starts % 4 == 0;
    for (Py_ssize_t i = 0; sound && i < first->len / 4; i++)
        sound = starts[i] <= length && (!i || starts[i - 1] <= starts[i]);
    for (const bp_term *term = terms->buf; sound && length--; term++)
        sound = term->batch < count && term->entry < batches[term->batch].entry_nblocks.count;
    return sound || refuse("a term is out of range");
}

static PyObject *add_drafts(PyObject *Py_UNUSED(module), PyObject *arguments) {
    PyObject *list, *result = NULL;
    Py_buffer terms, first;
    if (!PyArg_ParseTuple(arguments, "O!y*y*", &PyTuple_Type, &list, &terms, &first)) return NULL;
    size_t count = (size_t)PyTuple_Size(list);
    bp_rows *batches = calloc(count + 1, sizeof *batches), sum = {0};
    loans views = {0};
    bool ready = batches || PyErr_NoMemory();
    for (size_t i = 0; ready && i < count; i++)
        ready = borrow_rows(&views, PyTuple_GetItem(list, (Py_ssize_t)i), &batches[i]);
    if (ready && terms_are_sound(&terms, &first, batches, count)) {
        BP_WITHOUT_GIL(ready = add_sums(&sum, batches, terms.buf, first.buf, (size_t)first.len / 4 - 1));
        unsigned long long capped = sum.capped;
        result = Py_BuildValue("NK", take_rows(&sum, ready), capped);
    }
    give_back(&views);
    free(batches);
    PyBuffer_Release(&terms);
    PyBuffer_Release(&first);
    return result;
}

bool bp_add_repair(PyObject *module) {
    static PyMethodDef functions[] = {{"add_drafts", add_drafts, METH_VARARGS, NULL}, {0}};
    static PyMethodDef methods[] = {{"draft", drafter_draft, METH_O, NULL}, {0}};
    static PyType_Slot slots[] = {
        {Py_tp_new, drafter_new}, {Py_tp_dealloc, drafter_dealloc}, {Py_tp_methods, methods}, {0}};
    static PyType_Spec spec = {"boltprof._native._core.Drafter", sizeof(Drafter), 0, Py_TPFLAGS_DEFAULT, slots};
    return bp_add_type(module, &spec) && PyModule_AddFunctions(module, functions) == 0;
}
