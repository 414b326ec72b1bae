#include "core/samples/rewritten.h"

const bp_bat_part *bp_rewritten_part(const bp_bat *bat, const bp_function_table *table, uint32_t function) {
    return bat && function != BP_NONE ? bp_bat_part_at(bat, table->functions.items[function].address) : NULL;
}

static uint32_t hot_function(const bp_bat *bat, const bp_bat_part *part, const bp_function_table *table) {
    return bp_code_place_of(table, bat->origins.items[part->origin].address).function;
}

bp_code_place bp_original_place(const bp_bat *bat, const bp_function_table *table, uint64_t address, bool is_source) {
    bp_code_place place = bp_code_place_of(table, address);
    const bp_bat_part *part = bp_rewritten_part(bat, table, place.function);
    if (!part) return place;
    uint32_t function = hot_function(bat, part, table);
    return (bp_code_place){function, function == BP_NONE ? 0 : bp_bat_translate(bat, part, place.offset, is_source)};
}

size_t bp_drop_newest_branches(bp_run *runs, size_t count) {
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        if (runs[i].flags & BP_RUN_ENDS_AMONG_NEWEST) runs[i].end = BP_ADDRESS_NO_END;
        if (!(runs[i].flags & BP_RUN_AMONG_NEWEST)) runs[kept++] = runs[i];
    }
    return kept;
}

/* `steps` has, for each entry and one more, how the runs that reach it differ from those that reach the one before. */
static bool count_steps(const bp_bat *bat, const bp_bat_part *part, uint32_t function, const bp_walked_block *steps,
                        bp_counted *counted) {
    bp_walked_block open = {0};
    bp_code_place left = {function, 0};
    for (uint32_t i = 0; i < part->entry_count; i++) {
        bp_bat_entry entry = bat->entries.items[part->first_entry + i];
        open.count += steps[i].count, open.runs += steps[i].runs;
        if (entry.is_branch) continue;
        bp_code_place entered = {function, entry.original};
        uint64_t count = open.count > UINT64_MAX ? UINT64_MAX : (uint64_t)open.count;
        if (open.runs && !bp_count_record(counted, left, entered, count, 0)) return false;
        left = entered;
    }
    return true;
}

bool bp_count_rewritten_traces(const bp_bat *bat, const bp_bat_part *part, const bp_function_table *table,
                               uint32_t function, const bp_run *runs, size_t count, bp_counted *counted) {
    bp_walked_block *steps = calloc((size_t)part->entry_count + 1, sizeof *steps);
    if (!steps) return false;
    uint32_t hot = hot_function(bat, part, table);
    for (const bp_run *run = runs; run < runs + count; run++) {
        if (run->end == BP_ADDRESS_NO_END) continue;
        bp_code_place end = bp_code_place_of(table, run->end);
        bp_fate fate = end.function == BP_NONE || hot == BP_NONE            ? BP_FATE_TRACE_OUT_OF_RANGE
                       : end.function != function || run->end < run->target ? BP_FATE_TRACE_MISMATCHING
                                                                            : BP_FATE_TRACE_COUNTED;
        bp_note_fate(counted, fate, run->count);
        if (fate != BP_FATE_TRACE_COUNTED) continue;
        /* After a return, the run starts within the call, which may end the block before. */
        uint64_t start = run->target - part->address - (run->flags & BP_RUN_FROM_RETURN ? 1 : 0);
        bp_bat_span span = bp_bat_entered(bat, part, start, end.offset);
        steps[span.first].count += run->count, steps[span.first].runs++;
        steps[span.end].count -= run->count, steps[span.end].runs--;
    }
    bool done = count_steps(bat, part, hot, steps, counted);
    free(steps);
    return done;
}
