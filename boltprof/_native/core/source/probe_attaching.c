#include "core/source/probe_attaching.h"

#include "core/sorted.h"

/* The block probes that one frame has in a block. */
typedef struct {
    const uint64_t *probes; /* `frame << 32 | id`, ascending */
    size_t count;
} run;

typedef struct {
    uint64_t offset; /* in the block */
    const bp_mark *mark;
    bool has_record;
} call_probe;

typedef struct {
    const bp_attach_request *request;
    bp_attached *out;
    bp_cfg cfg;
    bp_positions positions;
    bp_u64_vector block_probes;
    BP_VECTOR(call_probe) call_probes;
    BP_VECTOR(run) runs;
} attacher;

static size_t first_mark_from(const bp_positions *positions, uint32_t offset) {
    size_t low = 0, high = positions->marks.count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (positions->marks.items[middle].offset < offset) low = middle + 1;
        else high = middle;
    }
    return low;
}

/* A record anywhere else would make llvm-bolt call the entry stale. */
static bool is_call_site(const bp_cfg *cfg, const bp_block *block, uint32_t offset) {
    uint32_t at = bp_instruction_at(&cfg->body, block->first_instruction, block[1].first_instruction, offset);
    return at != BP_NONE && bp_flows(&cfg->body.instructions.items[at], BP_CALL_SITE_FLOWS);
}

static bool collect_probes(attacher *a, const bp_block *block) {
    size_t end = first_mark_from(&a->positions, block[1].offset);
    for (size_t at = first_mark_from(&a->positions, block->offset); at < end; at++) {
        const bp_mark *mark = &a->positions.marks.items[at];
        if (mark->column == BP_PROBE_BLOCK) {
            if (!BP_PUSH(&a->block_probes, (uint64_t)mark->frame << 32 | mark->line)) return false;
        } else if (is_call_site(&a->cfg, block, mark->offset)) {
            call_probe call = {mark->offset - block->offset, mark, false};
            size_t count = a->call_probes.count;
            if (count && a->call_probes.items[count - 1].offset == call.offset) a->call_probes.count--;
            if (!BP_PUSH(&a->call_probes, call)) return false;
        }
    }
    return true;
}

static int compare_ids(const run *a, const run *b) {
    for (size_t i = 0; i < a->count && i < b->count; i++)
        if ((uint32_t)a->probes[i] != (uint32_t)b->probes[i])
            return (uint32_t)a->probes[i] > (uint32_t)b->probes[i] ? 1 : -1;
    return (a->count > b->count) - (a->count < b->count);
}

static int compare_runs(const void *left, const void *right) {
    const run *a = left, *b = right;
    int order = compare_ids(a, b);
    return order ? order : bp_compare_keys(a->probes, b->probes);
}

/* One item for frames with the same ids. The lists `blk: [1]` and `ids: [0]` go without saying. */
static bool write_item(bp_attached *out, const run *runs, size_t count) {
    bool has_blocks = runs->count > 1 || (uint32_t)runs->probes[0] != 1;
    bool has_nodes = count > 1 || runs->probes[0] >> 32;
    for (size_t i = 0; has_blocks && i < runs->count; i++)
        if (!BP_PUSH(&out->probe_blocks, (uint32_t)runs->probes[i])) return false;
    for (size_t i = 0; has_nodes && i < count; i++)
        if (!BP_PUSH(&out->probe_nodes, (uint32_t)(runs[i].probes[0] >> 32))) return false;
    return BP_PUSH(&out->probe_keys, (uint8_t)(has_blocks | has_nodes << 1)) &&
           BP_PUSH(&out->probe_first_block, (uint32_t)out->probe_blocks.count) &&
           BP_PUSH(&out->probe_first_node, (uint32_t)out->probe_nodes.count);
}

static bool write_items(attacher *a) {
    BP_SORT(&a->block_probes, bp_compare_keys);
    a->runs.count = 0;
    for (size_t i = 0; i < a->block_probes.count; i++) {
        const uint64_t *probe = &a->block_probes.items[i];
        if (i && probe[-1] >> 32 == *probe >> 32) a->runs.items[a->runs.count - 1].count++;
        else if (!BP_PUSH(&a->runs, (run){probe, 1})) return false;
    }
    BP_SORT(&a->runs, compare_runs);
    for (size_t start = 0, end = 0; start < a->runs.count; start = end) {
        while (end < a->runs.count && !compare_ids(&a->runs.items[start], &a->runs.items[end])) end++;
        if (!write_item(a->out, &a->runs.items[start], end - start)) return false;
    }
    return BP_PUSH(&a->out->block_first_probe, (uint32_t)a->out->probe_keys.count);
}

static bool write_call(bp_attached *out, uint32_t offset, const bp_mark *mark) {
    return BP_PUSH(&out->call_offset, offset) && BP_PUSH(&out->call_probe, mark->line) &&
           BP_PUSH(&out->call_probe_node, mark->frame) &&
           BP_PUSH(&out->call_probe_indirect, mark->column == BP_PROBE_INDIRECT_CALL);
}

static bool write_calls(attacher *a, uint32_t row) {
    static const bp_mark no_probe;
    const bp_profile_shape *profile = &a->request->profile;
    uint32_t end = profile->block_first_call[row + 1];
    for (uint32_t call = profile->block_first_call[row]; call < end; call++) {
        uint32_t offset = profile->call_offset[call];
        size_t at = BP_LOWER_BOUND(&a->call_probes, offset);
        bool found = at < a->call_probes.count && a->call_probes.items[at].offset == offset;
        if (found) a->call_probes.items[at].has_record = true;
        if (!write_call(a->out, offset, found ? a->call_probes.items[at].mark : &no_probe)) return false;
    }
    for (size_t i = 0; i < a->call_probes.count; i++) {
        const call_probe *call = &a->call_probes.items[i];
        if (call->has_record) continue;
        if (!write_call(a->out, (uint32_t)call->offset, call->mark) || !BP_PUSH(&a->out->added_calls, end))
            return false;
    }
    return BP_PUSH(&a->out->block_first_call, (uint32_t)a->out->call_offset.count);
}

static bool write_tree(attacher *a) {
    uint32_t previous = 0;
    for (size_t i = 0; i < a->positions.frames.count; i++) {
        bp_frame frame = a->positions.frames.items[i];
        uint32_t parent = i ? frame.parent : 0;
        if (!BP_PUSH(&a->out->node_guids, frame.function) || !BP_PUSH(&a->out->node_parent_delta, parent - previous) ||
            !BP_PUSH(&a->out->node_call_site, frame.call_line))
            return false;
        previous = parent;
    }
    return BP_PUSH(&a->out->entry_first_node, (uint32_t)a->out->node_guids.count);
}

static bool write_entry(attacher *a, size_t entry) {
    const bp_attach_request *request = a->request;
    const bp_function_table *table = request->code->table;
    uint32_t function = request->functions[entry];
    a->positions.frames.count = a->positions.marks.count = 0;
    if (function < table->functions.count) {
        const bp_function *found = &table->functions.items[function];
        if (!bp_probes_with_kinds(request->probes, found->address, found->size, &a->positions)) return false;
    }
    /* llvm-bolt gives a profile of samples the trees alone. */
    bool has_marks = a->positions.marks.count && !request->profile.samples_only;
    if (has_marks &&
        !(bp_build_cfg(&a->cfg, request->code, function) && bp_order_blocks(&a->cfg, request->depth_first)))
        return false;
    const uint32_t *rows = &request->profile.entry_first_block[entry];
    for (uint32_t row = rows[0]; row < rows[1]; row++) {
        uint32_t id = request->profile.block_id[row];
        a->block_probes.count = a->call_probes.count = 0;
        if (has_marks && id < a->cfg.order.count && !collect_probes(a, &a->cfg.blocks.items[a->cfg.order.items[id]]))
            return false;
        if (!write_items(a) || !write_calls(a, row)) return false;
    }
    return write_tree(a);
}

bool bp_attach_probes(const bp_attach_request *request, bp_attached *out) {
    enum { ENTRIES_BETWEEN_DROPS = 256 };
    attacher a = {.request = request, .out = out};
    bool ok = BP_PUSH(&out->entry_first_node, 0) && BP_PUSH(&out->block_first_probe, 0) &&
              BP_PUSH(&out->probe_first_block, 0) && BP_PUSH(&out->probe_first_node, 0) &&
              BP_PUSH(&out->block_first_call, 0);
    for (size_t entry = 0; ok && entry < request->profile.entry_count; entry++) {
        ok = write_entry(&a, entry);
        if ((entry + 1) % ENTRIES_BETWEEN_DROPS == 0) bp_drop_pages(&request->code->table->image);
    }
    bp_cfg_deinit(&a.cfg);
    BP_FREE(&a.positions.frames), BP_FREE(&a.positions.marks);
    BP_FREE(&a.block_probes), BP_FREE(&a.call_probes), BP_FREE(&a.runs);
    return ok;
}

void bp_attached_deinit(bp_attached *a) {
    BP_FREE(&a->entry_first_node), BP_FREE(&a->node_parent_delta), BP_FREE(&a->node_call_site);
    BP_FREE(&a->block_first_probe), BP_FREE(&a->probe_first_block), BP_FREE(&a->probe_first_node);
    BP_FREE(&a->probe_nodes), BP_FREE(&a->probe_keys), BP_FREE(&a->probe_blocks);
    BP_FREE(&a->block_first_call), BP_FREE(&a->call_offset), BP_FREE(&a->call_probe), BP_FREE(&a->call_probe_node);
    BP_FREE(&a->call_probe_indirect), BP_FREE(&a->node_guids), BP_FREE(&a->added_calls);
}
