/* `Code.place_records`: fdata's records against CFGs. */
#include "binding/binding.h"
#include "core/fdata/placing.h"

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
    COLUMNS
};

static const size_t item_sizes[COLUMNS] = {4, 4, 4, 4, 4, 4, 4, 4, [KINDS] = 1, 8, 8};

static bool read_request(const bp_code *code, const Py_buffer *views, bp_placing_request *request) {
    size_t length[COLUMNS];
    for (size_t i = 0; i < COLUMNS; i++) length[i] = (size_t)views[i].len / item_sizes[i];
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
    if (!bp_borrow_columns(columns, item_sizes, COLUMNS, views)) return NULL;
    bp_placing_request request = {.records = {.samples = samples, .bolted = bolted},
                                  .keep_placements = keep_placements};
    PyObject *result = run(code, views, &request);
    bp_release_columns(views, COLUMNS);
    return result;
}
