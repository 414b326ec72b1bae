/* The records of perf.data, from pieces of any size. The file's header and its features are Python's. */
#pragma once

#include "core/perf/rounds.h"

typedef struct {
    uint64_t sample_type, read_format, branch_type;
    bool has_trailers; /* records other than samples end in their time and id */
    bool was_sampled;
} bp_perf_event;

typedef struct {
    uint64_t id, event;
} bp_event_id;

/* A file has one stream of records, and a second one inside its compressed records. */
typedef struct {
    bp_u8_vector partial; /* the start of a record */
    uint64_t skipped;     /* bytes still to come that are no records */
    uint64_t offset;      /* of the next record */
} bp_record_stream;

typedef struct {
    BP_VECTOR(bp_perf_event) events;
    BP_VECTOR(bp_event_id) ids;
    size_t sorted_ids;
    bool layouts_differ;
    bp_record_stream streams[2];
    bp_rounds rounds;
    uint64_t lost_records, lost_samples;
} bp_record_reader;

void bp_record_reader_deinit(bp_record_reader *reader);

/* From a `perf_event_attr` and its 64-bit ids. */
bool bp_add_event(bp_record_reader *reader, bp_bytes attributes, bp_bytes ids, bp_error *error);

/* Consumes `input`, but stops after a record that is for the caller. That is put in `other`, which is otherwise empty,
 * and is valid until the next call. */
bool bp_read_records(bp_record_reader *reader, bp_recording *recording, bool is_inner, bp_bytes *input, bp_bytes *other,
                     bp_error *error);

bool bp_end_records(bp_record_reader *reader, bp_recording *recording, bp_error *error);
