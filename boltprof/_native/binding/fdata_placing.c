/* `Code.place_records` and `Code.records_to_blocks`: fdata's records against CFGs. */
#include "binding/fdata_placing.h"

#include "core/counts/to_blocks.h"

enum {
    FUNCTIONS,
    FIRST_PART,
    PARTS,
    LEAVING,
    FIRST_LEAVING,
    ARRIVING,
    FIRST_ARRIVING,
    TARGET,
    KINDS,
    SOURCE_OFFSET,
    TARGET_OFFSET,
    COLUMNS,
    COUNTS = COLUMNS,
    MISPREDICTED
};

const size_t bp_claim_item_sizes[BP_COUNTED_COLUMNS] = {4, 4, 4, 4, 4, 4, 4, 4, [KINDS] = 1, 8, 8, 8, 8};

static bool read_request(const bp_code *code, const Py_buffer *views, bp_placing_request *request) {
    size_t length[COLUMNS];
    for (size_t i = 0; i < COLUMNS; i++) length[i] = (size_t)views[i].len / bp_claim_item_sizes[i];
    bp_fdata_view *records = &request->records;
    size_t targets = records->samples ? 0 : length[KINDS];
    if (length[FIRST_PART] != length[FUNCTIONS] + 1 || length[FIRST_LEAVING] == 0 ||
        length[FIRST_ARRIVING] != length[FIRST_LEAVING] || length[SOURCE_OFFSET] != length[KINDS] ||
        length[TARGET] != targets || length[TARGET_OFFSET] != targets)
        return false;
    *records = (bp_fdata_view){
        .entry_count = length[FIRST_LEAVING] - 1,
        .row_count = length[KINDS],
        .leaving_count = length[LEAVING],
        .arriving_count = length[ARRIVING],
        .leaving = views[LEAVING].buf,
        .first_leaving = views[FIRST_LEAVING].buf,
        .arriving = views[ARRIVING].buf,
        .first_arriving = views[FIRST_ARRIVING].buf,
        .target = views[TARGET].buf,
        .kinds = views[KINDS].buf,
        .source_offset = views[SOURCE_OFFSET].buf,
        .target_offset = views[TARGET_OFFSET].buf,
        .samples = records->samples,
        .bolted = records->bolted,
    };
    request->functions = views[FUNCTIONS].buf;
    request->first_part = views[FIRST_PART].buf;
    request->parts = views[PARTS].buf;
    request->count = length[FUNCTIONS];
    size_t part_count = length[PARTS] / 2;
    for (size_t i = 0; i < request->count; i++)
        if (request->functions[i] >= code->table->functions.count ||
            request->first_part[i] > request->first_part[i + 1] || request->first_part[i + 1] > part_count)
            return false;
    for (size_t i = 0; i < part_count; i++)
        if (!bp_fdata_entry_is_sound(records, request->parts[i].entry)) return false;
    return true;
}

static PyObject *run(const bp_code *code, const Py_buffer *views, bp_placing_request *request) {
    bp_placing placing = {0};
    bool sound, done;
    Py_BEGIN_ALLOW_THREADS
    sound = read_request(code, views, request);
    done = sound && bp_place_records(code, request, &placing);
    Py_END_ALLOW_THREADS
    if (done) return Py_BuildValue("NN", BP_TAKE_COLUMN(&placing.rows, "I"), BP_TAKE_COLUMN(&placing.placements, "I"));
    BP_FREE(&placing.rows);
    BP_FREE(&placing.placements);
    return sound ? PyErr_NoMemory() : PyErr_Format(PyExc_ValueError, "the columns disagree with each other");
}

PyObject *bp_place_records_in(const bp_code *code, PyObject *arguments) {
    PyObject *columns;
    int samples, bolted, keep_placements;
    if (!PyArg_ParseTuple(arguments, "O!ppp", &PyTuple_Type, &columns, &samples, &bolted, &keep_placements))
        return NULL;
    Py_buffer views[COLUMNS];
    if (!bp_borrow_columns(columns, bp_claim_item_sizes, COLUMNS, views)) return NULL;
    bp_placing_request request = {.records = {.samples = samples, .bolted = bolted},
                                  .keep_placements = keep_placements};
    PyObject *result = run(code, views, &request);
    bp_release_columns(views, COLUMNS);
    return result;
}

bool bp_read_counted_claims(const bp_code *code, const Py_buffer *views, bp_placing_request *request,
                            bp_record_counts *counts) {
    *counts = (bp_record_counts){views[COUNTS].buf, views[MISPREDICTED].len ? views[MISPREDICTED].buf : NULL, NULL};
    return read_request(code, views, request) && views[COUNTS].len == 8 * views[KINDS].len &&
           (!counts->mispredicted || views[MISPREDICTED].len == views[COUNTS].len);
}

/* Takes over `column`. An error clears the dictionary. */
static void put_column(PyObject **columns, const char *name, PyObject *column) {
    if (*columns && (!column || PyDict_SetItemString(*columns, name, column) < 0)) Py_CLEAR(*columns);
    Py_XDECREF(column);
}

static PyObject *convert(const bp_code *code, const Py_buffer *views, bp_placing_request *request, bp_sample_unit unit,
                         const Py_buffer *placed) {
    bp_converted out = {0};
    bp_record_counts counts;
    bool sound, done;
    Py_BEGIN_ALLOW_THREADS
    sound = bp_read_counted_claims(code, views, request, &counts) && placed->len == views[KINDS].len;
    done = sound && bp_records_to_blocks(code, request, counts, unit, placed->buf, &out);
    Py_END_ALLOW_THREADS
    PyObject *columns = PyDict_New();
#define PUT_NARROW(name) put_column(&columns, #name, BP_TAKE_COLUMN(&out.name, "I"));
#define PUT_WIDE(name) put_column(&columns, #name, BP_TAKE_COLUMN(&out.name, "Q"));
    BP_NARROW_COLUMNS(PUT_NARROW)
    BP_WIDE_COLUMNS(PUT_WIDE)
    if (done) return Py_BuildValue("Nn", columns, (Py_ssize_t)out.capped);
    Py_XDECREF(columns);
    return sound ? PyErr_NoMemory() : PyErr_Format(PyExc_ValueError, "the columns disagree with each other");
}

PyObject *bp_records_to_blocks_in(const bp_code *code, PyObject *arguments) {
    PyObject *columns, *result = NULL;
    int samples, bolted, unit;
    Py_buffer views[BP_COUNTED_COLUMNS], placed;
    if (!PyArg_ParseTuple(arguments, "O!ppiw*", &PyTuple_Type, &columns, &samples, &bolted, &unit, &placed))
        return NULL;
    if (bp_borrow_columns(columns, bp_claim_item_sizes, BP_COUNTED_COLUMNS, views)) {
        bp_placing_request request = {.records = {.samples = samples, .bolted = bolted}};
        result = convert(code, views, &request, (bp_sample_unit)unit, &placed);
        bp_release_columns(views, BP_COUNTED_COLUMNS);
    }
    PyBuffer_Release(&placed);
    return result;
}
