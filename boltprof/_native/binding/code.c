/* Code: the scan of a binary, and the CFGs that follow from it. */
#include "binding/binding.h"
#include "core/arch/architecture.h"
#include "core/cfg/blending.h"
#include "core/cfg/call_graph.h"
#include "core/cfg/spelling.h"
#include "core/cfg/survey.h"

typedef struct {
    PyObject_HEAD
    PyObject *table;
    Py_buffer families;
    bp_code code;
    bool settled;
} Code;

static PyTypeObject *code_type;

const bp_code *bp_code_of(PyObject *object) {
    if (Py_IS_TYPE(object, code_type) && ((Code *)object)->settled) return &((Code *)object)->code;
    PyErr_SetString(PyExc_TypeError, "expected settled Code");
    return NULL;
}

static void code_dealloc(PyObject *object) {
    Code *self = (Code *)object;
    bp_code_deinit(&self->code);
    PyBuffer_Release(&self->families);
    Py_XDECREF(self->table);
    bp_free_object(object);
}

static PyObject *refuse(const char *message) {
    PyErr_SetString(PyExc_ValueError, message);
    return NULL;
}

static bool prepare(Code *self, const Py_buffer *skipped, bool has_relocations) {
    const bp_function_table *table = bp_function_table_of(self->table);
    if (!table || !bp_unchanged(bp_watch_of(self->table))) return false;
    const bp_architecture *architecture = bp_architecture_for(table->image.machine);
    if (!architecture->decode) return refuse("there is no decoder for this architecture");
    if ((size_t)skipped->len != table->functions.count || self->families.len != 4 * skipped->len)
        return refuse("expected one item for each function");
    bool ready;
    BP_WITHOUT_GIL(
        ready = bp_code_init(&self->code, table, architecture, skipped->buf, self->families.buf, has_relocations));
    return bp_unchanged(bp_watch_of(self->table)) && (ready || PyErr_NoMemory());
}

/* A converter for PyArg_ParseTuple, from a release's number to its row. */
static int read_release(PyObject *given, void *release) {
    long number = PyLong_AsLong(given);
    uint8_t *row = release;
    for (*row = 0; *row < BP_LENGTH(bp_releases); ++*row)
        if (bp_releases[*row].number == number) return true;
    return !PyErr_Occurred() && refuse("no such release");
}

static PyObject *code_new(PyTypeObject *type, PyObject *arguments, PyObject *Py_UNUSED(keywords)) {
    PyObject *table, *families;
    Py_buffer skipped;
    int has_relocations, aggregates = false;
    uint8_t release = 0;
    if (!PyArg_ParseTuple(arguments, "Oy*Op|O&p", &table, &skipped, &families, &has_relocations, read_release, &release,
                          &aggregates))
        return NULL;
    Code *self = (Code *)PyType_GenericAlloc(type, 0);
    if (self) self->table = Py_NewRef(table);
    if (self && !(bp_borrow_column(families, 4, &self->families) && prepare(self, &skipped, has_relocations)))
        Py_CLEAR(self);
    if (self) self->code.release = release, self->code.aggregates = aggregates;
    PyBuffer_Release(&skipped);
    return (PyObject *)self;
}

/* Holding the GIL again is what makes collecting safe. */
static PyObject *collect(Code *self, bool scanned, bp_findings *findings) {
    scanned = scanned && bp_code_collect(&self->code, findings);
    bp_findings_deinit(findings);
    return scanned ? Py_NewRef(Py_None) : PyErr_NoMemory();
}

static PyObject *code_scan(PyObject *object, PyObject *arguments) {
    Code *self = (Code *)object;
    unsigned first, end;
    if (!PyArg_ParseTuple(arguments, "II", &first, &end)) return NULL;
    if (self->settled || end > self->code.table->functions.count) return refuse("nothing to scan there");
    bp_findings findings = {0};
    bool scanned;
    BP_WITHOUT_GIL(scanned = bp_scan(&self->code, first, end, &findings));
    return collect(self, scanned, &findings);
}

static PyObject *code_scan_relocations(PyObject *object, PyObject *Py_UNUSED(none)) {
    Code *self = (Code *)object;
    if (self->settled) return refuse("already settled");
    bp_findings findings = {0};
    bool scanned;
    BP_WITHOUT_GIL(scanned = bp_scan_relocations(&self->code, &findings));
    return collect(self, scanned, &findings);
}

static PyObject *code_settle(PyObject *object, PyObject *Py_UNUSED(none)) {
    Code *self = (Code *)object;
    if (self->settled) return refuse("already settled");
    self->settled = true;
    return bp_code_settle(&self->code) ? Py_NewRef(Py_None) : PyErr_NoMemory();
}

static bool can_build(const Code *self, size_t function) {
    return (self->settled && function < self->code.table->functions.count) || refuse("no such function yet");
}

int bp_read_dialect(PyObject *pair, void *dialect) {
    uint8_t release;
    int strict;
    if (!PyTuple_Check(pair)) return refuse("a dialect is a release and whether it is strict") != NULL;
    if (!PyArg_ParseTuple(pair, "O&p", read_release, &release, &strict)) return false;
    *(bp_dialect *)dialect = (bp_dialect){release, strict};
    return true;
}

enum { FUNCTIONS, ENTRIES, FIRST_BLOCK, BLOCK_ID, FIRST_EDGE, FIRST_CALL, EDGE_TARGET, CALL_OFFSET, SURVEY_COLUMNS };

static bool read_request(const Py_buffer *views, bool with_profile, bp_survey_request *request) {
    request->functions = views[FUNCTIONS].buf;
    request->count = (size_t)views[FUNCTIONS].len / 4;
    if (!with_profile) return true;

    Py_ssize_t firsts = views[BLOCK_ID].len + 4;
    if (views[ENTRIES].len != views[FUNCTIONS].len || views[FIRST_BLOCK].len == 0 || views[FIRST_EDGE].len != firsts ||
        views[FIRST_CALL].len != firsts)
        return refuse("the columns' lengths disagree");
    request->entries = views[ENTRIES].buf;
    bool samples_only = request->profile.samples_only;
    request->profile = bp_shape_of(&views[FIRST_BLOCK]);
    request->profile.samples_only = samples_only;
    for (size_t i = 0; i < request->count; i++)
        if (!bp_entry_is_sound(&request->profile, request->entries[i]))
            return refuse("an entry's rows are out of range");
    return true;
}

static PyObject *take_survey(bp_survey *survey, bool done) {
    PyObject *result = Py_BuildValue("NNNNN", BP_TAKE_COLUMN(&survey->rows, "I"), BP_TAKE_COLUMN(&survey->hashes, "Q"),
                                     BP_TAKE_COLUMN(&survey->inside, "Q"), BP_TAKE_COLUMN(&survey->calls, "Q"),
                                     BP_TAKE_COLUMN(&survey->ends, "Q"));
    if (done) return result;
    Py_XDECREF(result);
    return PyErr_NoMemory();
}

static PyObject *run_survey(Code *self, const bp_survey_request *request) {
    for (size_t i = 0; i < request->count; i++)
        if (!can_build(self, request->functions[i])) return NULL;
    bp_survey survey = {0};
    bool done;
    BP_WITHOUT_GIL(done = bp_run_survey(&self->code, request, &survey));
    return take_survey(&survey, done);
}

static PyObject *run_early_survey(Code *self, const bp_survey_request *request, const unsigned range[2]) {
    if (self->settled || range[1] > self->code.table->functions.count) return refuse("nothing to scan there");
    if (request->dialect.release || request->dialect.strict || request->with_places)
        return refuse("this survey needs settled code");
    for (size_t i = 0; i < request->count; i++)
        if (request->functions[i] < (i ? request->functions[i - 1] : range[0]) || request->functions[i] >= range[1])
            return refuse("the functions must ascend within the range");
    bp_survey survey = {0};
    bp_findings findings = {0};
    bool done;
    BP_WITHOUT_GIL(done = bp_scan_and_survey(&self->code, range[0], range[1], &findings, request, &survey));
    done = done && bp_code_collect(&self->code, &findings);
    bp_findings_deinit(&findings);
    return take_survey(&survey, done);
}

/* With a `range` of functions, it is made while those are scanned. */
static PyObject *survey_as_asked(Code *self, PyObject *arguments, const unsigned *range) {
    PyObject *columns[SURVEY_COLUMNS] = {0}, *result = NULL;
    int depth_first, std_hash, samples_only = 0, with_places = 0;
    bp_dialect dialect = {0};
    if (!PyArg_ParseTuple(arguments, "Opp|O&(OOOOOOOp)p", &columns[FUNCTIONS], &depth_first, &std_hash, bp_read_dialect,
                          &dialect, &columns[ENTRIES], &columns[FIRST_BLOCK], &columns[BLOCK_ID], &columns[FIRST_EDGE],
                          &columns[FIRST_CALL], &columns[EDGE_TARGET], &columns[CALL_OFFSET], &samples_only,
                          &with_places))
        return NULL;
    Py_buffer views[SURVEY_COLUMNS];
    size_t wanted = columns[ENTRIES] ? SURVEY_COLUMNS : 1, borrowed = 0;
    while (borrowed < wanted && bp_borrow_column(columns[borrowed], 4, &views[borrowed])) borrowed++;
    bp_survey_request request = {.depth_first = depth_first,
                                 .std_hash = std_hash,
                                 .with_places = with_places,
                                 .dialect = dialect,
                                 .profile.samples_only = samples_only};
    if (borrowed == wanted && read_request(views, wanted > 1, &request))
        result = range ? run_early_survey(self, &request, range) : run_survey(self, &request);
    bp_release_columns(views, borrowed);
    return result;
}

static PyObject *code_survey(PyObject *object, PyObject *arguments) {
    return survey_as_asked((Code *)object, arguments, NULL);
}

static PyObject *code_scan_and_survey(PyObject *object, PyObject *arguments) {
    unsigned range[2];
    PyObject *request;
    if (!PyArg_ParseTuple(arguments, "IIO!", &range[0], &range[1], &PyTuple_Type, &request)) return NULL;
    return survey_as_asked((Code *)object, request, range);
}

static PyObject *code_not_isolated(PyObject *object, PyObject *column) {
    const Code *self = (Code *)object;
    Py_buffer view;
    if (!bp_borrow_column(column, 4, &view)) return NULL;
    const uint32_t *functions = view.buf;
    bp_u32_vector positions = {0};
    bool done = true;
    for (size_t i = 0; done && i < (size_t)view.len / 4; i++)
        done = can_build(self, functions[i]) &&
               (bp_is_isolated(&self->code, functions[i]) || BP_PUSH(&positions, (uint32_t)i) || PyErr_NoMemory());
    PyBuffer_Release(&view);
    if (done) return BP_TAKE_COLUMN(&positions, "I");
    BP_FREE(&positions);
    return NULL;
}

static PyObject *code_attach_probes(PyObject *object, PyObject *arguments) {
    const Code *self = (Code *)object;
    return self->settled ? bp_attach_probes_in(&self->code, arguments) : refuse("not settled yet");
}

static PyObject *code_place_records(PyObject *object, PyObject *arguments) {
    const Code *self = (Code *)object;
    return self->settled ? bp_place_records_in(&self->code, arguments) : refuse("not settled yet");
}

static PyObject *code_calls(PyObject *object, PyObject *arguments) {
    Code *self = (Code *)object;
    unsigned first, end;
    if (!PyArg_ParseTuple(arguments, "II", &first, &end) || (first < end && !can_build(self, end - 1))) return NULL;
    bp_u64_vector calls = {0};
    bool done;
    BP_WITHOUT_GIL(done = bp_list_calls(&self->code, first, end, &calls));
    if (done) return BP_TAKE_COLUMN(&calls, "Q");
    BP_FREE(&calls);
    return PyErr_NoMemory();
}

static PyObject *find_neighbours(const bp_function_table *table, const uint64_t *calls, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (calls[i] >> 32 >= table->functions.count || (uint32_t)calls[i] >= table->functions.count)
            return refuse("no such function");
    bp_neighbours found = {0};
    bool done;
    BP_WITHOUT_GIL(done = bp_find_neighbours(table, calls, count, &found));
    if (done) return Py_BuildValue("NN", BP_TAKE_COLUMN(&found.starts, "Q"), BP_TAKE_COLUMN(&found.fids, "I"));
    BP_FREE(&found.starts);
    BP_FREE(&found.fids);
    return PyErr_NoMemory();
}

static PyObject *code_neighbours(PyObject *object, PyObject *column) {
    Py_buffer calls;
    if (!bp_borrow_column(column, 8, &calls)) return NULL;
    PyObject *result = find_neighbours(((Code *)object)->code.table, calls.buf, (size_t)calls.len / 8);
    PyBuffer_Release(&calls);
    return result;
}

/* Builds the function's CFG, and returns what `describe` makes of it. */
static PyObject *with_cfg(PyObject *object, PyObject *arguments, PyObject *(*describe)(bp_cfg *)) {
    Code *self = (Code *)object;
    Py_ssize_t function;
    bp_cfg cfg = {0};
    if (!PyArg_ParseTuple(arguments, "n|O&", &function, bp_read_dialect, &cfg.dialect) ||
        !can_build(self, (size_t)function))
        return NULL;
    PyObject *result = bp_build_cfg(&cfg, &self->code, (uint32_t)function) ? describe(&cfg) : PyErr_NoMemory();
    bp_cfg_deinit(&cfg);
    return result;
}

static PyObject *describe_graph(bp_cfg *cfg) {
    bp_u64_vector sites = {0};
    if (!bp_list_sites(cfg, &sites) || !bp_order_blocks(cfg, true)) {
        BP_FREE(&sites);
        return PyErr_NoMemory();
    }
    BP_SHRINK(&cfg->blocks);
    PyObject *blocks = bp_column(cfg->blocks.items, cfg->blocks.count * sizeof(bp_block) / 4, "I");
    cfg->blocks.items = NULL;
    return Py_BuildValue("iNNNNN", (int)cfg->obstacle, blocks, BP_TAKE_COLUMN(&cfg->successors, "I"),
                         BP_TAKE_COLUMN(&cfg->pads, "I"), BP_TAKE_COLUMN(&sites, "Q"),
                         BP_TAKE_COLUMN(&cfg->order, "I"));
}

static PyObject *describe_spelling(bp_cfg *cfg) {
    bp_u8_vector text = {0};
    bp_u64_vector ends = {0};
    if (bp_spell_blocks(cfg, NULL, &text, &ends))
        return Py_BuildValue("NN", BP_TAKE_COLUMN(&text, "B"), BP_TAKE_COLUMN(&ends, "Q"));
    BP_FREE(&text);
    BP_FREE(&ends);
    return PyErr_NoMemory();
}

static PyObject *describe_hashes(bp_cfg *cfg) {
    bp_u8_vector scratch = {0};
    bp_u64_vector hashes = {0};
    bool done = bp_hash_blocks(cfg, &scratch, &hashes);
    BP_FREE(&scratch);
    if (done) return BP_TAKE_COLUMN(&hashes, "Q");
    BP_FREE(&hashes);
    return PyErr_NoMemory();
}

static PyObject *describe_exits(bp_cfg *cfg) {
    bp_u32_vector exits = {0};
    return bp_list_exits(cfg, &exits) ? BP_TAKE_COLUMN(&exits, "I") : PyErr_NoMemory();
}

static PyObject *code_exits(PyObject *self, PyObject *arguments) { return with_cfg(self, arguments, describe_exits); }

static PyObject *code_graph(PyObject *self, PyObject *arguments) { return with_cfg(self, arguments, describe_graph); }

static bool index_relocations(PyObject *self) {
    bp_code *code = &((Code *)self)->code;
    if (code->has_relocations && !code->code_relocations_indexed) {
        if (!bp_relocation_index_init(&code->code_relocations, &code->table->image)) {
            bp_relocation_index_deinit(&code->code_relocations);
            return PyErr_NoMemory() != NULL;
        }
        code->code_relocations_indexed = true;
    }
    return true;
}

static PyObject *code_index_relocations(PyObject *self, PyObject *Py_UNUSED(none)) {
    return index_relocations(self) ? Py_NewRef(Py_None) : NULL;
}

static PyObject *code_block_hashes(PyObject *self, PyObject *arguments) {
    return index_relocations(self) ? with_cfg(self, arguments, describe_hashes) : NULL;
}

static PyObject *code_outline(PyObject *self, PyObject *arguments) {
    const bp_code *code = bp_code_of(self);
    return code && index_relocations(self) ? bp_outline_in(code, arguments) : NULL;
}

static PyObject *code_records_to_blocks(PyObject *self, PyObject *arguments) {
    const bp_code *code = bp_code_of(self);
    return code && index_relocations(self) ? bp_records_to_blocks_in(code, arguments) : NULL;
}

/* A method whose work on settled code is in another file. */
#define FORWARDED(name)                                                 \
    static PyObject *code_##name(PyObject *self, PyObject *arguments) { \
        const bp_code *code = bp_code_of(self);                         \
        return code ? bp_##name##_in(code, arguments) : NULL;           \
    }

FORWARDED(count_traces)
FORWARDED(disown_padding)
FORWARDED(entry_costs)
FORWARDED(entry_transfers)
FORWARDED(record_costs)

static PyObject *code_spell_blocks(PyObject *self, PyObject *arguments) {
    return index_relocations(self) ? with_cfg(self, arguments, describe_spelling) : NULL;
}

static PyObject *code_bytes_held(PyObject *object, PyObject *Py_UNUSED(none)) {
    const Code *self = (Code *)object;
    const bp_code *code = &self->code;
    size_t per_function = code->table->functions.count + (size_t)self->families.len;
    size_t tables = BP_BYTES_HELD(&code->found.tables) + BP_BYTES_HELD(&code->owned);
    size_t relocations = BP_BYTES_HELD(&code->code_relocations);
    for (size_t i = 0; i < code->code_relocations.count; i++)
        relocations += BP_BYTES_HELD(&code->code_relocations.items[i].by_place);
    return Py_BuildValue("{snsnsnsn}", "function states", (Py_ssize_t)per_function, "references",
                         (Py_ssize_t)BP_BYTES_HELD(&code->found.references), "jump tables", (Py_ssize_t)tables,
                         "relocations", (Py_ssize_t)relocations);
}

#define WATCHED(name)                                                                             \
    static PyObject *watched_##name(PyObject *self, PyObject *arguments) {                        \
        return bp_call_watched(bp_watch_of(((Code *)self)->table), code_##name, self, arguments); \
    }

WATCHED(scan)
WATCHED(scan_and_survey)
WATCHED(scan_relocations)
WATCHED(settle)
WATCHED(survey)
WATCHED(place_records)
WATCHED(records_to_blocks)
WATCHED(count_traces)
WATCHED(disown_padding)
WATCHED(entry_costs)
WATCHED(entry_transfers)
WATCHED(record_costs)
WATCHED(attach_probes)
WATCHED(calls)
WATCHED(exits)
WATCHED(graph)
WATCHED(outline)
WATCHED(index_relocations)
WATCHED(block_hashes)
WATCHED(spell_blocks)

bool bp_add_code(PyObject *module) {
    static PyMethodDef methods[] = {
        {"scan", watched_scan, METH_VARARGS, NULL},
        {"scan_and_survey", watched_scan_and_survey, METH_VARARGS, NULL},
        {"not_isolated", code_not_isolated, METH_O, NULL},
        {"scan_relocations", watched_scan_relocations, METH_NOARGS, NULL},
        {"settle", watched_settle, METH_NOARGS, NULL},
        {"survey", watched_survey, METH_VARARGS, NULL},
        {"place_records", watched_place_records, METH_VARARGS, NULL},
        {"records_to_blocks", watched_records_to_blocks, METH_VARARGS, NULL},
        {"count_traces", watched_count_traces, METH_VARARGS, NULL},
        {"disown_padding", watched_disown_padding, METH_VARARGS, NULL},
        {"entry_costs", watched_entry_costs, METH_VARARGS, NULL},
        {"entry_transfers", watched_entry_transfers, METH_VARARGS, NULL},
        {"record_costs", watched_record_costs, METH_VARARGS, NULL},
        {"attach_probes", watched_attach_probes, METH_VARARGS, NULL},
        {"calls", watched_calls, METH_VARARGS, NULL},
        {"neighbours", code_neighbours, METH_O, NULL},
        {"exits", watched_exits, METH_VARARGS, NULL},
        {"graph", watched_graph, METH_VARARGS, NULL},
        {"outline", watched_outline, METH_VARARGS, NULL},
        {"index_relocations", watched_index_relocations, METH_NOARGS, NULL},
        {"block_hashes", watched_block_hashes, METH_VARARGS, NULL},
        {"spell_blocks", watched_spell_blocks, METH_VARARGS, NULL},
        {"bytes_held", code_bytes_held, METH_NOARGS, NULL},
        {0},
    };
    static PyType_Slot slots[] = {{Py_tp_new, code_new}, {Py_tp_dealloc, code_dealloc}, {Py_tp_methods, methods}, {0}};
    static PyType_Spec spec = {"boltprof._native._core.Code", sizeof(Code), 0, Py_TPFLAGS_DEFAULT, slots};
    return (code_type = bp_add_type(module, &spec));
}
