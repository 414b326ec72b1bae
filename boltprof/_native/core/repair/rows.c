#include "core/repair/rows.h"

#include "core/repair/arena.h"

static bool rises_within(const bp_u32_vector *first, size_t children) {
    for (size_t row = 1; row < first->count; row++)
        if (first->items[row - 1] > first->items[row]) return false;
    return first->items[first->count - 1] <= children;
}

bool bp_rows_are_sound(const bp_rows *rows) {
#define CHECK(name, bits, like, shape)                                                   \
    if (rows->name.count != rows->like.count + (BP_COLUMN_##shape == BP_COLUMN_FIRST) && \
        (rows->name.count || BP_COLUMN_##shape != BP_COLUMN_OPTIONAL))                   \
        return false;
    BP_ROW_COLUMNS(CHECK)
    return rises_within(&rows->entry_first_block, rows->block_id.count) &&
           rises_within(&rows->block_first_edge, rows->edge_target.count) &&
           rises_within(&rows->block_first_call, rows->call_offset.count);
}

void bp_rows_deinit(bp_rows *rows) {
#define FREE(name, ...) BP_FREE(&rows->name);
    BP_ROW_COLUMNS(FREE)
}

static bool start_children(bp_u32_vector *first, size_t child) {
    return child < UINT32_MAX && BP_PUSH(first, (uint32_t)child);
}

bool bp_add_entry(bp_rows *rows, uint32_t nblocks, uint64_t exec) {
    return BP_PUSH(&rows->entry_nblocks, nblocks) && BP_PUSH(&rows->entry_exec, exec) &&
           start_children(&rows->entry_first_block, rows->block_id.count);
}

static bool start_edges_and_calls(bp_rows *rows) {
    return start_children(&rows->block_first_edge, rows->edge_target.count) &&
           start_children(&rows->block_first_call, rows->call_offset.count);
}

bool bp_add_block(bp_rows *rows, uint32_t bid, uint32_t insns, uint64_t hash, uint64_t exec, uint64_t events) {
    return BP_PUSH(&rows->block_id, bid) && BP_PUSH(&rows->block_insns, insns) && BP_PUSH(&rows->block_hash, hash) &&
           BP_PUSH(&rows->block_exec, exec) && BP_PUSH(&rows->block_events, events) && start_edges_and_calls(rows);
}

bool bp_add_edge(bp_rows *rows, uint32_t target, uint64_t count, uint64_t missed) {
    return BP_PUSH(&rows->edge_target, target) && BP_PUSH(&rows->edge_count, count) &&
           BP_PUSH(&rows->edge_mispredicted, missed);
}

bool bp_add_call(bp_rows *rows, bp_call_row call) {
    return BP_PUSH(&rows->call_offset, call.offset) && BP_PUSH(&rows->call_fid, call.fid) &&
           BP_PUSH(&rows->call_entry, call.entry) && BP_PUSH(&rows->call_count, call.count) &&
           BP_PUSH(&rows->call_mispredicted, call.missed);
}

bool bp_end_rows(bp_rows *rows) {
    return start_children(&rows->entry_first_block, rows->block_id.count) && start_edges_and_calls(rows);
}

static bool copy_blocks(bp_rows *out, const bp_rows *in, uint32_t entry) {
    for (uint32_t row = in->entry_first_block.items[entry]; row < in->entry_first_block.items[entry + 1]; row++) {
        if (!bp_add_block(out, in->block_id.items[row], in->block_insns.items[row], BP_VALUE(in->block_hash, row),
                          BP_VALUE(in->block_exec, row), BP_VALUE(in->block_events, row)))
            return false;
        for (uint32_t e = in->block_first_edge.items[row]; e < in->block_first_edge.items[row + 1]; e++)
            if (!bp_add_edge(out, in->edge_target.items[e], in->edge_count.items[e],
                             BP_VALUE(in->edge_mispredicted, e)))
                return false;
        for (uint32_t call = in->block_first_call.items[row]; call < in->block_first_call.items[row + 1]; call++)
            if (!bp_add_call(out, bp_call_at(in, call))) return false;
    }
    return true;
}

static void accumulate(bp_rows *out, uint64_t *sum, uint64_t count, double scale) {
    if (__builtin_add_overflow(*sum, scale == 1 ? count : bp_rounded(out, (double)count * scale), sum))
        *sum = UINT64_MAX, out->capped++;
}

/* A block, an edge or a call of the sum. Sorting puts them in the order in which they are written. */
typedef struct {
    uint32_t bid, kind, offset, arrival;
    uint32_t target, entry; /* a block's `target` is its length */
    uint64_t hash, count, missed;
} item;

enum { BLOCK, EDGE, CALL };

typedef struct {
    bp_arena arena;
    bp_numbering keys;
    BP_VECTOR(item) items;
} summing;

static int compare_items(const void *left, const void *right) {
    const uint32_t *a = left, *b = right;
    for (size_t field = 0; field < 4; field++)
        if (a[field] != b[field]) return a[field] < b[field] ? -1 : 1;
    return 0;
}

static item *add_item(bp_rows *out, summing *sum, item key, uint64_t count, uint64_t missed, double scale) {
    uint64_t place = bp_combine((uint64_t)key.bid << 32 | key.offset, (uint64_t)key.target << 32 | key.entry);
    key.arrival = bp_number(&sum->arena, &sum->keys, place + key.kind);
    if (key.arrival == sum->items.count) BP_ADD(&sum->arena, &sum->items, key);
    item *found = &sum->items.items[key.arrival];
    accumulate(out, &found->count, count, scale);
    accumulate(out, &found->missed, missed, scale);
    return found;
}

static void add_term(bp_rows *out, summing *sum, const bp_rows *in, bp_term term) {
    for (uint32_t row = in->entry_first_block.items[term.entry]; row < in->entry_first_block.items[term.entry + 1];
         row++) {
        uint32_t bid = in->block_id.items[row];
        item *block = add_item(out, sum, (item){.bid = bid}, BP_VALUE(in->block_exec, row),
                               BP_VALUE(in->block_events, row), term.scale);
        block->target = in->block_insns.items[row], block->hash = BP_VALUE(in->block_hash, row);
        for (uint32_t e = in->block_first_edge.items[row]; e < in->block_first_edge.items[row + 1]; e++)
            add_item(out, sum, (item){.bid = bid, .kind = EDGE, .target = in->edge_target.items[e]},
                     in->edge_count.items[e], BP_VALUE(in->edge_mispredicted, e), term.scale);
        for (uint32_t c = in->block_first_call.items[row]; c < in->block_first_call.items[row + 1]; c++) {
            bp_call_row call = bp_call_at(in, c);
            add_item(out, sum,
                     (item){.bid = bid, .kind = CALL, .offset = call.offset, .target = call.fid, .entry = call.entry},
                     call.count, call.missed, term.scale);
        }
    }
}

static bool sum_blocks(bp_rows *out, summing *sum, const bp_rows *batches, const bp_term *terms, size_t count) {
    if (setjmp(sum->arena.failure)) return false;
    for (size_t i = 0; i < count; i++)
        if (terms[i].scale > 0) add_term(out, sum, &batches[terms[i].batch], terms[i]);
    if (sum->items.count) qsort(sum->items.items, sum->items.count, sizeof(item), compare_items);
    BP_EACH(item, each, &sum->items) {
        bp_call_row call = {each->offset, each->target, each->entry, each->count, each->missed};
        bp_require(&sum->arena, each->kind == BLOCK
                                    ? bp_add_block(out, each->bid, each->target, each->hash, each->count, each->missed)
                                : each->kind == EDGE ? bp_add_edge(out, each->target, each->count, each->missed)
                                                     : !each->count || bp_add_call(out, call));
    }
    return true;
}

bool bp_add_sum(bp_rows *out, const bp_rows *batches, const bp_term *terms, size_t count) {
    uint64_t exec = 0;
    for (size_t i = 0; i < count; i++)
        accumulate(out, &exec, batches[terms[i].batch].entry_exec.items[terms[i].entry], terms[i].scale);
    if (!bp_add_entry(out, count ? batches[terms->batch].entry_nblocks.items[terms->entry] : 0, exec)) return false;
    if (count == 1 && terms->scale == 1) return copy_blocks(out, &batches[terms->batch], terms->entry);
    summing sum = {0};
    bool done = sum_blocks(out, &sum, batches, terms, count);
    bp_arena_release(&sum.arena, NULL);
    return done;
}
