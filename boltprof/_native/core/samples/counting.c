#include "core/arch/architecture.h"
#include "core/samples/addresses.h"
#include "core/samples/rewritten.h"
#include "core/samples/walking.h"
#include "core/sorted.h"

void bp_counted_deinit(bp_counted *counted) {
    BP_FREE(&counted->owner);
    BP_FREE(&counted->arriving);
    BP_FREE(&counted->source);
    BP_FREE(&counted->target);
    BP_FREE(&counted->source_offset);
    BP_FREE(&counted->target_offset);
    BP_FREE(&counted->count);
    BP_FREE(&counted->mispredicted);
    BP_FREE(&counted->kinds);
}

void bp_link_offsets(const bp_loaded_range *ranges, size_t range_count, uint64_t *offsets, size_t count) {
    for (size_t i = 0; i < count; i++) {
        if (offsets[i] >= BP_ADDRESS_NO_BRANCH) continue;
        size_t after = bp_count_up_to(ranges, range_count, sizeof *ranges, offsets[i]);
        const bp_loaded_range *range = after ? &ranges[after - 1] : NULL;
        bool is_loaded = range && offsets[i] - range->offset < range->size;
        offsets[i] = is_loaded ? offsets[i] - range->offset + range->address : BP_ADDRESS_OUTSIDE;
    }
}

bp_code_place bp_code_place_of(const bp_function_table *table, uint64_t address) {
    uint32_t index = address < BP_ADDRESS_NO_BRANCH ? bp_function_before(table, address) : BP_NONE;
    if (index != BP_NONE) {
        const bp_function *function = &table->functions.items[index];
        if (address - function->address < function->max_size)
            return (bp_code_place){index, address - function->address};
    }
    return (bp_code_place){BP_NONE, 0};
}

bool bp_count_record(bp_counted *counted, bp_code_place source, bp_code_place target, uint64_t count,
                     uint64_t mispredicted) {
    uint32_t from = source.function + 1, to = target.function + 1; /* BP_NONE wraps to 0 */
    return BP_PUSH(&counted->owner, from ? from : to) && BP_PUSH(&counted->arriving, !from) &&
           BP_PUSH(&counted->source, from) && BP_PUSH(&counted->source_offset, source.offset) &&
           BP_PUSH(&counted->target, to) && BP_PUSH(&counted->target_offset, target.offset) &&
           BP_PUSH(&counted->kinds, (from ? 1 : 0) + (to ? 16 : 0)) && BP_PUSH(&counted->count, count) &&
           BP_PUSH(&counted->mispredicted, mispredicted);
}

bool bp_count_samples(const bp_function_table *table, const bp_bat *bat, const uint64_t *addresses,
                      const uint64_t *counts, size_t count, bp_counted *counted) {
    for (size_t i = 0; i < count; i++) {
        bp_code_place place = bp_original_place(bat, table, addresses[i], false);
        bp_note_fate(counted, place.function == BP_NONE ? BP_FATE_NO_FUNCTION : BP_FATE_COUNTED, counts[i]);
        if (place.function != BP_NONE && !bp_count_record(counted, place, (bp_code_place){BP_NONE, 0}, counts[i], 0))
            return false;
    }
    return true;
}

static bool count_branch(const bp_code *code, const bp_bat *bat, const bp_run *run, bp_counted *counted) {
    if (run->source == BP_ADDRESS_NO_BRANCH) return true;
    bp_code_place source = bp_original_place(bat, code->table, run->source, true);
    bp_code_place target = bp_original_place(bat, code->table, run->target, false);
    bp_fate fate = source.function == BP_NONE && target.function == BP_NONE ? BP_FATE_NO_FUNCTION
                   : run->flags & BP_RUN_FROM_RETURN                        ? BP_FATE_RETURN
                                                                            : BP_FATE_COUNTED;
    bp_note_fate(counted, fate, run->count);
    return fate != BP_FATE_COUNTED || bp_count_record(counted, source, target, run->count, run->mispredicted);
}

/* The traces of runs that all start in `function`, which may be BP_NONE. */
static bool count_traces(const bp_code *code, uint32_t function, const bp_run *runs, size_t count, bp_walker *walker,
                         bp_counted *counted) {
    bool begun = false;
    for (const bp_run *run = runs; run < runs + count; run++) {
        if (run->end == BP_ADDRESS_NO_END) continue;
        uint32_t last = bp_code_place_of(code->table, run->end).function;
        bp_fate fate = BP_FATE_TRACE_MISMATCHING;
        if (function == BP_NONE || last == BP_NONE) {
            fate = BP_FATE_TRACE_OUT_OF_RANGE;
        } else if (last == function) {
            if (!begun && !(begun = bp_begin_walks(walker, code, function))) return false;
            fate = bp_walk(walker, run);
        }
        bp_note_fate(counted, fate, run->count);
    }
    return !begun || bp_end_walks(walker, counted);
}

bool bp_count_runs(const bp_code *code, const bp_bat *bat, bp_run *runs, size_t count, bp_counted *counted) {
    if (bat && code->architecture->may_repeat_newest_branch) count = bp_drop_newest_branches(runs, count);
    bool done = bp_sort_by_address(runs, count, sizeof *runs) && bp_mark_returns(code, runs, count);
    for (size_t i = 0; done && i < count; i++) done = count_branch(code, bat, &runs[i], counted);
    bp_walker walker = {0};
    for (size_t first = 0, end; done && first < count; first = end) {
        uint32_t function = bp_code_place_of(code->table, runs[first].target).function;
        for (end = first + 1; end < count && bp_code_place_of(code->table, runs[end].target).function == function;)
            end++;
        const bp_bat_part *part = bp_rewritten_part(bat, code->table, function);
        done = part ? bp_count_rewritten_traces(bat, part, code->table, function, runs + first, end - first, counted)
                    : count_traces(code, function, runs + first, end - first, &walker, counted);
    }
    bp_walker_deinit(&walker);
    bp_drop_pages(&code->table->image);
    return done;
}
