#include "core/perf/recording.h"

enum { KIND_SHIFT = 4, PROCESS_SHIFT = 8, LONGEST_PROBE = 64, AHEAD = 32 };
enum { FLAGS_OF_NEWEST = BP_AMONG_NEWEST | (BP_AMONG_NEWEST | BP_ENDS_AMONG_NEWEST) << 8 | BP_ENDS_AMONG_NEWEST << 16 };

bool bp_recording_init(bp_recording *recording, unsigned batch_bits) {
    *recording = (bp_recording){
        .sums = {.key_end = BP_ROW_COUNT, .sum_end = BP_ROW_FIELDS, .field_count = BP_ROW_FIELDS, .limit = INT64_MAX},
        .batch = calloc((size_t)1 << batch_bits, sizeof(bp_raw_sum)),
        .batch_bits = batch_bits,
        .batch_number = 1,
    };
    return recording->batch && BP_RESERVE(&recording->filled, (size_t)1 << batch_bits);
}

void bp_recording_deinit(bp_recording *recording) {
    bp_processes_deinit(&recording->processes);
    bp_tally_deinit(&recording->sums);
    BP_FREE(&recording->filled);
    free(recording->batch);
    *recording = (bp_recording){0};
}

static bool add_row(bp_recording *recording, const uint64_t row[BP_ROW_FIELDS]) {
    bp_numbers columns[BP_ROW_FIELDS];
    for (size_t i = 0; i < BP_ROW_FIELDS; i++) columns[i] = (bp_numbers){(const uint8_t *)&row[i], 1, sizeof *row};
    uint32_t position;
    return bp_tally_add(&recording->sums, columns, 1, 1, &position);
}

bool bp_record_place(bp_recording *recording, bp_file_place place, uint64_t count, bool is_exact) {
    recording->sample_count += count;
    if (place.file == BP_NONE) {
        bool is_kernel = place.offset >= BP_KERNEL_START && place.offset != BP_OUTSIDE;
        *(is_kernel ? &recording->kernel_count : &recording->unmapped_count) += count;
        return true;
    }
    uint64_t total[BP_ROW_FIELDS] = {place.file, BP_SAMPLE_TOTAL, [BP_ROW_COUNT] = count};
    uint64_t plain[BP_ROW_FIELDS] = {place.file, BP_PLAIN_SAMPLE, place.offset, [BP_ROW_COUNT] = count};
    return add_row(recording, total) && (!is_exact || add_row(recording, plain));
}

bool bp_record_trace(bp_recording *recording, const bp_file_place places[3], uint64_t flags, uint64_t count,
                     uint64_t mispredicted) {
    for (size_t side = 0; side < 2; side++) {
        uint32_t file = places[side].file;
        if (file == BP_NONE || (side && file == places[0].file)) continue;
        uint64_t row[BP_ROW_FIELDS] = {file, BP_TRACE, [BP_ROW_FLAGS] = flags, count, mispredicted};
        for (size_t i = 0; i < 3; i++)
            row[BP_ROW_SOURCE + i] =
                places[i].file == file || places[i].file == BP_NONE ? places[i].offset : BP_OUTSIDE;
        if (!add_row(recording, row)) return false;
    }
    return true;
}

static bp_file_place place_of(const bp_process *process, uint64_t address) {
    if (address == BP_NO_END) return (bp_file_place){BP_NONE, BP_NO_END};
    uint32_t file = bp_locate(process, &address);
    return (bp_file_place){file, file == BP_NONE ? BP_OUTSIDE : address};
}

static bool translate(bp_recording *recording, const bp_raw_sum *sum) {
    const bp_process *process = &recording->processes.all.items[(sum->tag >> PROCESS_SHIFT) - 1];
    bp_row_kind kind = (uint8_t)sum->tag >> KIND_SHIFT;
    bp_file_place source = place_of(process, sum->source);
    if (kind != BP_TRACE) return bp_record_place(recording, source, sum->count, kind == BP_PLAIN_SAMPLE);
    bp_file_place places[] = {source, place_of(process, sum->target), place_of(process, sum->end)};
    return bp_record_trace(recording, places, sum->tag % (1 << KIND_SHIFT), sum->count, sum->mispredicted);
}

bool bp_settle_batch(bp_recording *recording) {
    for (size_t i = 0; i < recording->filled.count; i++) {
        bp_raw_sum *sum = &recording->batch[recording->filled.items[i]];
        if (!translate(recording, sum)) return false;
        *sum = (bp_raw_sum){0};
    }
    recording->filled.count = 0;
    recording->batch_number++;
    return true;
}

bool bp_record_change(bp_recording *recording, const bp_change *change, bp_error *error) {
    const bp_process *altered = bp_process_altered_by(&recording->processes, change);
    if (altered && altered->last_sampled == recording->batch_number && !bp_settle_batch(recording))
        return bp_no_memory(error);
    return bp_apply_change(&recording->processes, change, error);
}

static inline size_t home_of(uint64_t source, uint64_t target, uint64_t end, uint64_t tag, unsigned bits) {
    uint64_t mixed = source + (target << 21 | target >> 43) + (end << 42 | end >> 22) + (tag << 17);
    return mixed * BP_GOLDEN_RATIO >> (64 - bits);
}

static inline bool holds(const bp_raw_sum *sum, uint64_t source, uint64_t target, uint64_t end, uint64_t tag) {
    return !((sum->source ^ source) | (sum->target ^ target) | (sum->end ^ end) | (sum->tag ^ tag));
}

/* The key's slot, which is filled if it is new. NULL when memory runs out. */
static bp_raw_sum *slot_of(bp_recording *recording, uint64_t source, uint64_t target, uint64_t end, uint64_t tag) {
    size_t mask = ((size_t)1 << recording->batch_bits) - 1;
    size_t home = home_of(source, target, end, tag, recording->batch_bits), at = home, probes = 0;
    for (; recording->batch[at].tag && probes < LONGEST_PROBE; at = (at + 1) & mask, probes++)
        if (holds(&recording->batch[at], source, target, end, tag)) return &recording->batch[at];
    if (probes == LONGEST_PROBE || recording->filled.count > mask / 2) {
        if (!bp_settle_batch(recording)) return NULL;
        at = home;
    }
    recording->filled.items[recording->filled.count++] = (uint32_t)at;
    recording->batch[at] = (bp_raw_sum){source, target, end, tag, 0, 0};
    recording->processes.all.items[(tag >> PROCESS_SHIFT) - 1].last_sampled = recording->batch_number;
    return &recording->batch[at];
}

static uint64_t tag_of(const bp_recording *recording, const bp_process *process, bp_row_kind kind) {
    return (uint64_t)(process - recording->processes.all.items + 1) << PROCESS_SHIFT | kind << KIND_SHIFT;
}

static size_t without_kernel(bp_branch *branches, size_t count) {
    uint64_t all_bits = 0;
    for (size_t i = 0; i < count; i++) all_bits |= branches[i].source | branches[i].target;
    if (all_bits < BP_KERNEL_START) return count;
    size_t kept = 0;
    for (size_t i = 0; i < count; i++)
        if ((branches[i].source | branches[i].target) < BP_KERNEL_START) branches[kept++] = branches[i];
    return kept;
}

/* For a key that is not at home. If it is hotter than the key there, they swap, which keeps both findable. */
static bp_raw_sum *displaced_slot(bp_recording *recording, bp_raw_sum *home, const bp_branch *branch, uint64_t end,
                                  uint64_t tag) {
    bp_raw_sum *sum = slot_of(recording, branch->source, branch->target, end, tag);
    if (!sum || sum->count <= 2 * home->count) return sum;
    bp_raw_sum colder = *home;
    *home = *sum, *sum = colder;
    return home;
}

/* The hot loop, for up to AHEAD branches. `flags` has a byte for each of the first, the lowest first. */
static bool add_branches(bp_recording *recording, const bp_branch *branches, size_t count, uint64_t first_end,
                         uint64_t tag, uint64_t flags) {
    bp_raw_sum *batch = recording->batch, *homes[AHEAD];
    unsigned bits = recording->batch_bits;
    uint64_t end = first_end, rest = flags;
    for (size_t i = 0; i < count; end = branches[i++].source, rest >>= 8) {
        homes[i] = &batch[home_of(branches[i].source, branches[i].target, end, tag | (uint8_t)rest, bits)];
        __builtin_prefetch(homes[i], 1);
        __builtin_prefetch(&homes[i]->mispredicted, 1);
    }
    end = first_end;
    for (size_t i = 0; i < count; end = branches[i++].source, flags >>= 8) {
        bp_raw_sum *sum = homes[i];
        if (__builtin_expect(!holds(sum, branches[i].source, branches[i].target, end, tag | (uint8_t)flags), 0) &&
            !(sum = displaced_slot(recording, sum, &branches[i], end, tag | (uint8_t)flags)))
            return false;
        sum->count++, sum->mispredicted += branches[i].flags & BP_MISPREDICTED;
    }
    return true;
}

static bool add_stack(bp_recording *recording, const bp_process *process, const bp_sample *sample,
                      bp_branch *branches) {
    recording->has_stacks |= sample->branch_count > 0;
    if (!process) return true;
    size_t count = without_kernel(branches, sample->branch_count), step = sample->has_gaps ? 1 : AHEAD;
    recording->saw_stack_of_32 |= count == 32;
    uint64_t tag = tag_of(recording, process, BP_TRACE), flags = recording->saw_stack_of_32 ? FLAGS_OF_NEWEST : 0;
    for (size_t at = 0; at < count; at += step, flags = sample->has_gaps ? flags >> 8 : 0) {
        uint64_t end = at && !sample->has_gaps ? branches[at - 1].source : BP_NO_END;
        if (!add_branches(recording, branches + at, count - at < step ? count - at : step, end, tag, flags))
            return false;
    }
    return true;
}

bool bp_record_stack(bp_recording *recording, const bp_sample *sample, bp_branch *branches) {
    return add_stack(recording, bp_find_process(&recording->processes, sample->pid), sample, branches);
}

bool bp_record_sample(bp_recording *recording, const bp_sample *sample, bp_branch *branches) {
    const bp_process *process = bp_find_process(&recording->processes, sample->pid);
    bool has_place = sample->has_address || sample->branch_count;
    uint64_t address = sample->has_address ? sample->address : has_place ? branches[0].target : 0;
    if (address >= BP_KERNEL_START) {
        recording->sample_count++, recording->kernel_count++;
    } else if (!process || !has_place) {
        recording->sample_count++, recording->unmapped_count++, recording->stranger_count += has_place;
    } else {
        uint64_t tag = tag_of(recording, process, sample->has_address ? BP_PLAIN_SAMPLE : BP_SAMPLE_TOTAL);
        bp_raw_sum *sum = slot_of(recording, address, 0, 0, tag);
        if (!sum) return false;
        sum->count++;
    }
    return add_stack(recording, process, sample, branches);
}
