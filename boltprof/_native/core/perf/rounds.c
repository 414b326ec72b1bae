#include "core/perf/rounds.h"

#include "core/sorted.h"

/* In words. `perf inject` writes in the order of time and marks no rounds, so little of such a file is held. */
enum { LONGEST_ORDERLY_ROUND = (2 << 20) / 8, LONGEST_ROUND = (512 << 20) / 8 };

void bp_rounds_deinit(bp_rounds *rounds) {
    BP_FREE(&rounds->waiting);
    BP_FREE(&rounds->words[0]);
    BP_FREE(&rounds->words[1]);
}

static bool pass_on(bp_rounds *rounds, bp_recording *recording, bp_waiting item, bp_error *error) {
    uint64_t *words = rounds->words[item.round].items + item.at;
    if (item.time > rounds->released) rounds->released = item.time;
    if (!item.is_sample) {
        bp_change change;
        memcpy(&change, words, sizeof change);
        return bp_record_change(recording, &change, error);
    }
    bp_sample sample;
    memcpy(&sample, words, sizeof sample);
    return bp_record_sample(recording, &sample, (bp_branch *)(words + sizeof sample / 8)) || bp_no_memory(error);
}

static bool turn(bp_rounds *rounds, bp_recording *recording, bp_error *error) {
    if (rounds->is_unsorted && !BP_SORT_BY_ADDRESS(&rounds->waiting)) return bp_no_memory(error);
    rounds->is_unsorted = false;
    size_t count = BP_COUNT_UP_TO(&rounds->waiting, rounds->due);
    bp_waiting *items = rounds->waiting.items;
    for (size_t i = 0; i < count; i++)
        if (!pass_on(rounds, recording, items[i], error)) return false;
    rounds->waiting.count -= count;
    if (count) memmove(items, items + count, rounds->waiting.count * sizeof *items);
    rounds->due = rounds->latest;
    rounds->current ^= 1;
    rounds->words[rounds->current].count = 0;
    return true;
}

bool bp_end_round(bp_rounds *rounds, bp_recording *recording, bp_error *error) {
    rounds->is_marked = true;
    return turn(rounds, recording, error);
}

bool bp_end_rounds(bp_rounds *rounds, bp_recording *recording, bp_error *error) {
    rounds->due = UINT64_MAX;
    return turn(rounds, recording, error);
}

/* Room for `size` bytes, or NULL after an error. */
static uint8_t *enqueue(bp_rounds *rounds, bp_recording *recording, uint64_t time, bool is_sample, size_t size,
                        bp_error *error) {
    bool is_orderly = !rounds->ever_unsorted && !rounds->is_marked;
    if (rounds->words[rounds->current].count > (is_orderly ? LONGEST_ORDERLY_ROUND : LONGEST_ROUND)) {
        rounds->was_cut = true;
        if (!turn(rounds, recording, error)) return NULL;
    }
    if (time < rounds->latest) {
        rounds->is_unsorted = true;
        rounds->ever_unsorted |= time > 0; /* 0 is the time of what perf makes up itself */
        rounds->late_count += rounds->was_cut && !is_sample && time && time < rounds->released;
    } else {
        rounds->latest = time;
    }
    bp_u64_vector *words = &rounds->words[rounds->current];
    bp_waiting item = {time, (uint32_t)words->count, rounds->current, is_sample};
    if (!BP_RESERVE(words, words->count + size / 8) || !BP_PUSH(&rounds->waiting, item))
        return bp_no_memory(error), NULL;
    words->count += size / 8;
    return (uint8_t *)(words->items + item.at);
}

_Static_assert(sizeof(bp_change) % 8 == 0 && sizeof(bp_sample) % 8 == 0, "they are held in whole words");

bool bp_queue_change(bp_rounds *rounds, bp_recording *recording, uint64_t time, const bp_change *change,
                     bp_error *error) {
    uint8_t *room = enqueue(rounds, recording, time, false, sizeof *change, error);
    return room && memcpy(room, change, sizeof *change);
}

bool bp_queue_sample(bp_rounds *rounds, bp_recording *recording, uint64_t time, const bp_sample *sample,
                     const uint8_t *branches, bp_error *error) {
    size_t size = sample->branch_count * sizeof(bp_branch);
    uint8_t *room = enqueue(rounds, recording, time, true, sizeof *sample + size, error);
    if (!room) return false;
    memcpy(room, sample, sizeof *sample);
    memcpy(room + sizeof *sample, branches, size);
    return true;
}
