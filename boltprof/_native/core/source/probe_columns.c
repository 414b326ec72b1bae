#include "core/source/probe_columns.h"

const size_t bp_probe_item_sizes[] = {4, 4, 4, 4, 4, 8, 4, 4, 4, 4, 1, 4, 8, 4, 4, 8, 4};

enum { HAS_BLOCKS = 1, HAS_MASK = 4, HAS_CALLS = 16 | 32 };

/* An item stands for the product of two lists, so a small file could ask for any number of marks. */
enum { MAX_MARKS = 1 << 22 };

typedef struct {
    const bp_profile_probes *profile;
    bp_positions *out;
    bool no_memory;
} reader;

typedef struct {
    uint64_t start, end;
} span;

static size_t length(const reader *r, bp_probe_column column) {
    return r->profile->columns[column].size / bp_probe_item_sizes[column];
}

static uint64_t value(const reader *r, bp_probe_column column, uint64_t row) {
    size_t size = bp_probe_item_sizes[column];
    return row < length(r, column) ? bp_load(r->profile->columns[column].data + row * size, size) : 0;
}

/* The rows of `children` that a row owns, as far as they exist. */
static span rows(const reader *r, bp_probe_column first, uint64_t row, bp_probe_column children) {
    uint64_t start = value(r, first, row), end = value(r, first, row + 1);
    if (end > length(r, children)) end = length(r, children);
    return (span){start, end < start ? start : end};
}

/* These are false when the data is damaged, or memory runs out. */
static bool read_frames(reader *r, uint64_t entry) {
    span nodes = rows(r, BP_PROBES_ENTRY_FIRST_NODE, entry, BP_PROBES_NODE_GUID_INDEX);
    uint64_t guid = 0, parent = 0;
    for (uint64_t row = nodes.start; row < nodes.end; row++) {
        uint64_t position = row - nodes.start, given = value(r, BP_PROBES_NODE_GUID_INDEX, row);
        if (given != BP_NONE) guid = given;
        parent += value(r, BP_PROBES_NODE_PARENT_DELTA, row);
        if (guid >= length(r, BP_PROBES_GUIDS) || (position && parent >= position)) return false;
        bp_frame frame = {value(r, BP_PROBES_GUIDS, guid), position ? (uint32_t)parent : BP_NONE,
                          position ? (uint32_t)value(r, BP_PROBES_NODE_CALL_SITE, row) : 0};
        if ((r->no_memory = !BP_PUSH(&r->out->frames, frame))) return false;
    }
    return nodes.start < nodes.end;
}

static bool add_mark(reader *r, uint32_t block, uint64_t frame, uint64_t id, uint32_t column) {
    if (frame >= r->out->frames.count || id >= BP_NONE || r->out->marks.count == MAX_MARKS) return false;
    r->no_memory = !BP_PUSH(&r->out->marks, (bp_mark){block, (uint32_t)frame, (uint32_t)id, column});
    return !r->no_memory;
}

static bool add_in_each_node(reader *r, uint32_t block, uint64_t item, uint64_t id) {
    span nodes = rows(r, BP_PROBES_FIRST_NODE, item, BP_PROBES_NODES);
    if (nodes.start == nodes.end) return add_mark(r, block, value(r, BP_PROBES_NODE, item), id, 0);
    for (uint64_t row = nodes.start; row < nodes.end; row++)
        if (!add_mark(r, block, value(r, BP_PROBES_NODES, row), id, 0)) return false;
    return true;
}

/* The lists `call` and `icall` do not say which of a block's calls they mean, and so give no marks. */
static bool read_item(reader *r, uint32_t block, uint64_t item) {
    if (!(value(r, BP_PROBES_KEYS, item) & (HAS_BLOCKS | HAS_MASK | HAS_CALLS)))
        return add_in_each_node(r, block, item, 1);
    for (uint64_t mask = value(r, BP_PROBES_BLOCK_MASK, item), id = 1; mask; mask >>= 1, id++)
        if (mask & 1 && !add_in_each_node(r, block, item, id)) return false;
    span ids = rows(r, BP_PROBES_FIRST_BLOCK, item, BP_PROBES_BLOCKS);
    for (uint64_t row = ids.start; row < ids.end; row++)
        if (!add_in_each_node(r, block, item, value(r, BP_PROBES_BLOCKS, row))) return false;
    return true;
}

static bool read_block(reader *r, uint32_t block, uint64_t row) {
    span items = rows(r, BP_PROBES_BLOCK_FIRST_PROBE, row, BP_PROBES_KEYS);
    for (uint64_t item = items.start; item < items.end; item++)
        if (!read_item(r, block, item)) return false;
    span calls = rows(r, BP_PROBES_BLOCK_FIRST_CALL, row, BP_PROBES_CALL_PROBE);
    for (uint64_t call = calls.start; call < calls.end; call++) {
        uint64_t id = value(r, BP_PROBES_CALL_PROBE, call);
        if (id && !add_mark(r, block, value(r, BP_PROBES_CALL_NODE, call), id, (uint32_t)(1 + call - calls.start)))
            return false;
    }
    return true;
}

static bool find(const bp_source *self, uint64_t entry, uint32_t size, bp_positions *out) {
    (void)size;
    reader r = {(const bp_profile_probes *)self, out, false};
    out->frames.count = out->marks.count = 0;
    bool whole = entry < BP_NONE && read_frames(&r, entry);
    span blocks = rows(&r, BP_PROBES_ENTRY_FIRST_BLOCK, entry, BP_PROBES_BLOCK_FIRST_CALL);
    for (uint64_t row = blocks.start; whole && row < blocks.end; row++)
        whole = read_block(&r, (uint32_t)(row - blocks.start), row);
    if (!whole) out->frames.count = out->marks.count = 0;
    return !r.no_memory;
}

bp_profile_probes bp_profile_probes_new(void) { return (bp_profile_probes){.source = {find, true}}; }
