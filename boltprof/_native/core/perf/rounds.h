/* Puts samples and changes into the order of time.
 *
 * perf empties one CPU's buffer after another, and marks the end of each such round. What it writes in one round is no
 * older than all that it wrote two rounds before, so only two rounds are held. */
#pragma once

#include "core/perf/recording.h"

typedef struct {
    uint64_t time;
    uint32_t at; /* in its round's words */
    uint8_t round;
    bool is_sample;
} bp_waiting;

typedef struct {
    BP_VECTOR(bp_waiting) waiting;
    bp_u64_vector words[2];
    uint8_t current;
    uint64_t latest, due, released; /* times: of all, of the rounds before this, and of what has been passed on */
    bool is_unsorted, ever_unsorted, is_marked, was_cut;
    uint64_t late_count; /* of what came after its turn, because a round had to be cut */
} bp_rounds;

void bp_rounds_deinit(bp_rounds *rounds);

bool bp_queue_change(bp_rounds *rounds, bp_recording *recording, uint64_t time, const bp_change *change,
                     bp_error *error);
/* `branches` need not be aligned. */
bool bp_queue_sample(bp_rounds *rounds, bp_recording *recording, uint64_t time, const bp_sample *sample,
                     const uint8_t *branches, bp_error *error);

bool bp_end_round(bp_rounds *rounds, bp_recording *recording, bp_error *error);
bool bp_end_rounds(bp_rounds *rounds, bp_recording *recording, bp_error *error);
