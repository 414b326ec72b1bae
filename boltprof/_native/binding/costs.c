/* The methods of `Code` that put a profile's counts at addresses, and callgrind's text for the costs. */
#include "binding/binding.h"
#include "binding/fdata_placing.h"
#include "core/counts/callgrind.h"
#include "core/counts/to_records.h"

enum {
    FUNCTIONS,
    FIRST_ENTRY,
    ENTRIES,
    FIRST_BLOCK,
    BLOCK_ID,
    FIRST_EDGE,
    FIRST_CALL,
    EDGE_TARGET,
    CALL_OFFSET,
    CALLEES,
    EXEC,
    EDGE_COUNT,
    EDGE_MISPREDICTED,
    CALL_COUNT,
    CALL_MISPREDICTED,
    ENTRY_COLUMNS
};

static const size_t entry_sizes[ENTRY_COLUMNS] = {4, 4, 4, 4, 4, 4, 4, 4, 4, 4, [EXEC] = 8, 8, 8, 8, 8};

static size_t length(const Py_buffer *view) { return (size_t)(view->len / view->itemsize); }
static const uint64_t *optional(const Py_buffer *view) { return view->len ? view->buf : NULL; }
static bool is_empty_or(const Py_buffer *view, size_t count) { return !view->len || length(view) == count; }

static bool read_entries(const bp_code *code, const Py_buffer *views, bp_costs_request *request) {
    size_t blocks = length(&views[BLOCK_ID]), edges = length(&views[EDGE_TARGET]), calls = length(&views[CALL_OFFSET]);
    if (length(&views[FUNCTIONS]) != request->count || length(&views[FIRST_ENTRY]) != request->count + 1 ||
        !views[FIRST_BLOCK].len || length(&views[FIRST_EDGE]) != blocks + 1 ||
        length(&views[FIRST_CALL]) != blocks + 1 || !is_empty_or(&views[EXEC], blocks) ||
        length(&views[EDGE_COUNT]) != edges || !is_empty_or(&views[EDGE_MISPREDICTED], edges) ||
        length(&views[CALLEES]) != calls || length(&views[CALL_COUNT]) != calls ||
        !is_empty_or(&views[CALL_MISPREDICTED], calls))
        return false;
    request->functions = views[FUNCTIONS].buf;
    request->first_entry = views[FIRST_ENTRY].buf;
    request->entries = views[ENTRIES].buf;
    request->callees = views[CALLEES].buf;
    request->shape = bp_shape_of(&views[FIRST_BLOCK]);
    request->block_counts =
        (bp_block_counts){optional(&views[EXEC]), views[EDGE_COUNT].buf, optional(&views[EDGE_MISPREDICTED]),
                          views[CALL_COUNT].buf, optional(&views[CALL_MISPREDICTED])};
    const uint32_t *first = request->first_entry;
    for (size_t i = 0; i < request->count; i++)
        if (request->functions[i] >= code->table->functions.count || first[i] > first[i + 1] ||
            first[i + 1] > length(&views[ENTRIES]))
            return false;
    for (size_t i = 0; i < length(&views[ENTRIES]); i++)
        if (!bp_entry_is_sound(&request->shape, request->entries[i])) return false;
    return true;
}

/* Whether each record that leaves a claimed entry has a target among that many names. */
static bool targets_are_named(const bp_placing_request *claims, size_t name_count) {
    const bp_fdata_view *records = &claims->records;
    for (uint32_t part = claims->first_part[0]; part < claims->first_part[claims->count]; part++) {
        const uint32_t *first = records->first_leaving + claims->parts[part].entry;
        for (uint32_t i = first[0]; i < first[1]; i++)
            if (records->target[records->leaving[i]] >= name_count) return false;
    }
    return true;
}

static PyObject *disagreement(void) { return PyErr_Format(PyExc_ValueError, "the columns disagree with each other"); }

static PyObject *find(const bp_code *code, const bp_costs_request *request) {
    bp_costs out = {0};
    bool done;
    BP_WITHOUT_GIL(done = bp_find_costs(code, request, &out));
    PyObject *result = Py_BuildValue("NNNNN", BP_TAKE_COLUMN(&out.kinds, "B"), BP_TAKE_COLUMN(&out.addresses, "Q"),
                                     BP_TAKE_COLUMN(&out.numbers, "Q"), BP_TAKE_COLUMN(&out.totals, "Q"),
                                     BP_TAKE_COLUMN(&out.calls, "Q"));
    if (done) return result;
    Py_XDECREF(result);
    return PyErr_NoMemory();
}

PyObject *bp_entry_costs_in(const bp_code *code, PyObject *arguments) {
    PyObject *columns;
    const char *derivations;
    Py_ssize_t count;
    int depth_first;
    Py_buffer views[ENTRY_COLUMNS];
    if (!PyArg_ParseTuple(arguments, "y#O!p", &derivations, &count, &PyTuple_Type, &columns, &depth_first) ||
        !bp_borrow_columns(columns, entry_sizes, ENTRY_COLUMNS, views))
        return NULL;
    bp_costs_request request = {
        .derivations = (const uint8_t *)derivations, .count = (size_t)count, .depth_first = depth_first};
    PyObject *result = read_entries(code, views, &request) ? find(code, &request) : disagreement();
    bp_release_columns(views, ENTRY_COLUMNS);
    return result;
}

static PyObject *list_transfers(const bp_code *code, const bp_costs_request *request, bp_dialect dialect) {
    bp_transfers out = {0};
    bool done;
    BP_WITHOUT_GIL(done = bp_list_transfers(code, request, dialect, &out));
    PyObject *result = Py_BuildValue("NNNN", BP_TAKE_COLUMN(&out.edges, "Q"), BP_TAKE_COLUMN(&out.calls, "Q"),
                                     BP_TAKE_COLUMN(&out.entrances, "Q"), BP_TAKE_COLUMN(&out.ends, "Q"));
    if (done) return result;
    Py_XDECREF(result);
    return PyErr_NoMemory();
}

PyObject *bp_entry_transfers_in(const bp_code *code, PyObject *arguments) {
    PyObject *columns;
    int depth_first;
    bp_dialect dialect = {0};
    Py_buffer views[ENTRY_COLUMNS];
    if (!PyArg_ParseTuple(arguments, "O!pO&", &PyTuple_Type, &columns, &depth_first, bp_read_dialect, &dialect) ||
        !bp_borrow_columns(columns, entry_sizes, ENTRY_COLUMNS, views))
        return NULL;
    bp_costs_request request = {.count = length(&views[FUNCTIONS]), .depth_first = depth_first};
    PyObject *result = read_entries(code, views, &request) ? list_transfers(code, &request, dialect) : disagreement();
    bp_release_columns(views, ENTRY_COLUMNS);
    return result;
}

PyObject *bp_record_costs_in(const bp_code *code, PyObject *arguments) {
    PyObject *columns, *names, *result = NULL;
    const char *derivations;
    Py_ssize_t count;
    int bolted;
    Py_buffer views[BP_COUNTED_COLUMNS], by_name[2]; /* each name's function, and its rank */
    if (!PyArg_ParseTuple(arguments, "y#O!pO!", &derivations, &count, &PyTuple_Type, &columns, &bolted, &PyTuple_Type,
                          &names) ||
        !bp_borrow_columns(names, (const size_t[]){4, 4}, 2, by_name))
        return NULL;
    if (bp_borrow_columns(columns, bp_claim_item_sizes, BP_COUNTED_COLUMNS, views)) {
        bp_placing_request claims = {.records.bolted = bolted};
        bp_costs_request request = {.derivations = (const uint8_t *)derivations,
                                    .count = (size_t)count,
                                    .callees = by_name[0].buf,
                                    .claims = &claims};
        bool sound = bp_read_counted_claims(code, views, &claims, &request.record_counts) &&
                     claims.count == request.count && by_name[0].len == by_name[1].len &&
                     targets_are_named(&claims, length(&by_name[0]));
        request.functions = claims.functions;
        request.record_counts.rank_of_name = by_name[1].buf;
        result = sound ? find(code, &request) : disagreement();
        bp_release_columns(views, BP_COUNTED_COLUMNS);
    }
    bp_release_columns(by_name, 2);
    return result;
}

static PyObject *spell(const bp_cost_lines *lines) {
    bp_u8_vector text = {0};
    bp_u64_vector gaps = {0};
    bool done;
    BP_WITHOUT_GIL(done = bp_spell_costs(lines, &text, &gaps));
    PyObject *result = Py_BuildValue("NN", BP_TAKE_COLUMN(&text, "B"), BP_TAKE_COLUMN(&gaps, "Q"));
    if (done) return result;
    Py_XDECREF(result);
    return PyErr_NoMemory();
}

static PyObject *callgrind_text(PyObject *Py_UNUSED(module), PyObject *columns) {
    enum { KINDS, ADDRESSES, NUMBERS, PLACES, COLUMNS };
    Py_buffer views[COLUMNS];
    if (!bp_borrow_columns(columns, (const size_t[]){1, 8, 8, 4}, COLUMNS, views)) return NULL;
    size_t count = length(&views[KINDS]);
    bp_cost_lines lines = {views[KINDS].buf, views[ADDRESSES].buf, views[NUMBERS].buf,
                           views[PLACES].len ? views[PLACES].buf : NULL, count};
    bool sound = length(&views[ADDRESSES]) == count && length(&views[NUMBERS]) == BP_LINE_NUMBERS * count &&
                 is_empty_or(&views[PLACES], 3 * count);
    PyObject *result = sound ? spell(&lines) : disagreement();
    bp_release_columns(views, COLUMNS);
    return result;
}

PyMethodDef bp_costs_functions[] = {{"callgrind_text", callgrind_text, METH_VARARGS, NULL}, {0}};
