#include "core/perf/records.h"

#include "core/sorted.h"

enum { MMAP = 1, LOST, COMM, EXIT, FORK = 7, SAMPLE = 9, MMAP2, LOST_SAMPLES = 13 };
enum { ATTRIBUTES = 64, TRACING_DATA = 66, BUILD_ID, ROUND_END, TRACE_INFO = 70, TRACE_DATA };
enum { EVENT_UPDATE = 78, FEATURE = 80, COMPRESSED, COMPRESSED2 = 83, TYPE_LIMIT = 256 };

/* The bits of `sample_type`, `read_format`, `branch_sample_type` and a record's `misc`. */
enum { IP = 1, TID = 2, TIME = 4, ADDRESS = 8, READ = 16, CHAIN = 32, ID = 64, CPU = 128, PERIOD = 256 };
enum { STREAM = 512, RAW = 1024, STACK = 2048, IDENTIFIER = 1 << 16 };
enum { READ_TIMES = 3, READ_ID = 4, READ_GROUP = 8, READ_LOST = 16 };
enum { ANY_BRANCH = 8, SOME_BRANCHES = 0x3470, CALL_STACK = 1 << 11, HAS_INDEX = 1 << 17 };
enum { MODE = 7, KERNEL = 1, GUEST_KERNEL = 4, GUEST_USER = 5 };
enum { IS_DATA = 1 << 13, IS_EXEC = 1 << 13, IS_MADE_UP = 1 << 13, HAS_BUILD_ID = 1 << 14 };

enum { HEADER_SIZE = 8, OLDEST_ATTRIBUTES_SIZE = 64, MAX_EVENTS = 4096, MAX_IDS = 1 << 22 };
static const char too_short[] = "a record is too short for its fields";

void bp_record_reader_deinit(bp_record_reader *reader) {
    BP_FREE(&reader->events);
    BP_FREE(&reader->ids);
    for (size_t i = 0; i < BP_LENGTH(reader->streams); i++) BP_FREE(&reader->streams[i].partial);
    bp_rounds_deinit(&reader->rounds);
}

bool bp_add_event(bp_record_reader *reader, bp_bytes attributes, bp_bytes ids, bp_error *error) {
    if (attributes.size < OLDEST_ATTRIBUTES_SIZE) return bp_fail(error, "an event's description is too short", 0);
    if (reader->events.count == MAX_EVENTS || reader->ids.count + ids.size / 8 > MAX_IDS)
        return bp_fail(error, "there are more than 4,096 events, or 4,194,304 ids of events", 0);
    bp_perf_event event = {
        .sample_type = bp_load(attributes.data + 24, 8),
        .read_format = bp_load(attributes.data + 32, 8),
        .branch_type = attributes.size >= 80 ? bp_load(attributes.data + 72, 8) : 0,
        .has_trailers = bp_load(attributes.data + 40, 8) >> 18 & 1,
    };
    for (size_t at = 0; at + 8 <= ids.size; at += 8)
        if (!BP_PUSH(&reader->ids, (bp_event_id){bp_load(ids.data + at, 8), reader->events.count}))
            return bp_no_memory(error);
    if (!BP_PUSH(&reader->events, event)) return bp_no_memory(error);
    const bp_perf_event *first = reader->events.items;
    reader->layouts_differ |= event.sample_type != first->sample_type || event.branch_type != first->branch_type ||
                              (event.sample_type & READ && event.read_format != first->read_format);
    return true;
}

/* Reads past the end give 0, and leave their mark. */
typedef struct {
    bp_bytes rest;
    bool overran;
} cursor;

static inline void skip(cursor *in, uint64_t count, size_t width) {
    if (count > UINT16_MAX || count * width > in->rest.size) in->overran = true, in->rest.size = 0;
    else in->rest.data += count * width, in->rest.size -= count * width;
}

static inline uint64_t take(cursor *in, size_t width) {
    uint64_t value = in->rest.size >= width ? bp_load(in->rest.data, width) : 0;
    skip(in, 1, width);
    return value;
}

static inline size_t count_bits(uint64_t bits) {
    size_t count = 0;
    for (; bits; bits &= bits - 1) count++;
    return count;
}

/* All events keep their id in the same place, so the first one tells where. NULL after an error. */
static bp_perf_event *event_of(bp_record_reader *reader, bp_bytes body, bool is_sample, bp_error *error) {
    if (!reader->events.count) return bp_fail(error, "a record comes before the description of any event", 0), NULL;
    bp_perf_event *first = reader->events.items;
    uint64_t fields = first->sample_type;
    if (reader->events.count == 1 || (!is_sample && !first->has_trailers)) return first;
    if (fields & (ID | IDENTIFIER)) {
        uint64_t between = fields & IDENTIFIER ? 0 : is_sample ? IP | TID | TIME | ADDRESS : STREAM | CPU;
        size_t distance = 8 * count_bits(fields & between);
        if (body.size < distance + 8) return bp_fail(error, too_short, 0), NULL;
        uint64_t id = bp_load(body.data + (is_sample ? distance : body.size - distance - 8), 8);
        if (reader->sorted_ids < reader->ids.count && !BP_MERGE_BY_ADDRESS(&reader->ids, reader->sorted_ids))
            return bp_no_memory(error), NULL;
        reader->sorted_ids = reader->ids.count;
        size_t at = BP_LOWER_BOUND(&reader->ids, id);
        if (at < reader->ids.count && reader->ids.items[at].id == id) return first + reader->ids.items[at].event;
    }
    if (is_sample && reader->layouts_differ) return bp_fail(error, "a sample is of no known event", 0), NULL;
    return first;
}

static void skip_counters(cursor *in, uint64_t format) {
    uint64_t counters = format & READ_GROUP ? take(in, 8) : 1;
    skip(in, count_bits(format & READ_TIMES), 8);
    skip(in, counters, 8 + 8 * count_bits(format & (READ_ID | READ_LOST)));
}

static bool read_sample(bp_record_reader *reader, bp_recording *recording, unsigned misc, bp_bytes body,
                        bp_error *error) {
    bp_perf_event *event = event_of(reader, body, true, error);
    if (!event) return false;
    event->was_sampled = true;
    uint64_t fields = event->sample_type;
    cursor in = {body, false};
    bp_sample sample = {.has_address = fields & IP, .pid = BP_NONE};
    if (fields & IDENTIFIER) skip(&in, 1, 8);
    if (fields & IP) sample.address = take(&in, 8);
    if (fields & TID) sample.pid = (uint32_t)take(&in, 8);
    uint64_t time = fields & TIME ? take(&in, 8) : reader->rounds.latest;
    skip(&in, count_bits(fields & (ADDRESS | ID | STREAM | CPU | PERIOD)), 8);
    if (fields & READ) skip_counters(&in, event->read_format);
    if (fields & CHAIN) skip(&in, take(&in, 8), 8);
    if (fields & RAW) skip(&in, take(&in, 4), 1);
    uint64_t count = fields & STACK ? take(&in, 8) : 0;
    if (fields & STACK && event->branch_type & HAS_INDEX) skip(&in, 1, 8);
    const uint8_t *branches = in.rest.data;
    skip(&in, count, sizeof(bp_branch));
    if (in.overran) return bp_fail(error, too_short, 0);
    /* With `--call-graph lbr` the stack holds the open calls, which are no history. */
    sample.branch_count = event->branch_type & CALL_STACK ? 0 : (uint32_t)count;
    sample.has_gaps = event->branch_type & SOME_BRANCHES && !(event->branch_type & ANY_BRANCH);
    if ((misc & MODE) == GUEST_KERNEL || (misc & MODE) == GUEST_USER) sample.pid = BP_NONE;
    return bp_queue_sample(&reader->rounds, recording, time, &sample, branches, error);
}

/* Takes the trailer off a record that is no sample. Without a time, it keeps its place in the file. */
static bool take_time(bp_record_reader *reader, bp_bytes *body, uint64_t *time, bp_error *error) {
    const bp_perf_event *event = event_of(reader, *body, false, error);
    if (!event) return false;
    uint64_t fields = event->has_trailers ? event->sample_type : 0;
    size_t size = 8 * count_bits(fields & (TID | TIME | ID | STREAM | CPU | IDENTIFIER));
    if (size > body->size) return bp_fail(error, too_short, 0);
    body->size -= size;
    *time = fields & TIME ? bp_load(body->data + body->size + (fields & TID ? 8 : 0), 8) : reader->rounds.latest;
    return true;
}

static bool read_mapping(bp_recording *recording, uint32_t type, unsigned misc, cursor *in, bp_mapping *mapping,
                         bp_error *error) {
    mapping->start = take(in, 8);
    mapping->end = mapping->start + take(in, 8);
    mapping->offset = take(in, 8);
    bp_file_identity identity = {0};
    const uint8_t *fields = in->rest.data;
    if (type == MMAP2) skip(in, 4, 8);
    if (in->overran) return bp_fail(error, too_short, 0);
    if (type == MMAP2 && misc & HAS_BUILD_ID) {
        if (fields[0] > BP_MAX_BUILD_ID) return bp_fail(error, "a build id is longer than its field", 0);
        identity.build_id_size = fields[0];
        memcpy(identity.build_id, fields + 4, fields[0]);
    } else if (type == MMAP2) {
        identity.device = bp_load(fields, 8);
        identity.inode = bp_load(fields + 8, 8);
        identity.generation = bp_load(fields + 16, 8);
    }
    bp_bytes path = {in->rest.data, strnlen((const char *)in->rest.data, in->rest.size)};
    return bp_intern_file(&recording->processes, path, &identity, &mapping->file) || bp_no_memory(error);
}

static bool read_change(bp_record_reader *reader, bp_recording *recording, uint32_t type, unsigned misc, bp_bytes body,
                        bp_error *error) {
    bool is_mapping = type == MMAP || type == MMAP2;
    unsigned mode = misc & MODE;
    if (is_mapping && (misc & IS_DATA || mode == KERNEL || mode == GUEST_KERNEL || mode == GUEST_USER)) return true;
    if (type == COMM && !(misc & IS_EXEC)) return true;
    uint64_t time;
    if (!take_time(reader, &body, &time, error)) return false;
    cursor in = {body, false};
    bp_change change = {.pid = (uint32_t)take(&in, 4)};
    change.parent = (uint32_t)take(&in, 4);
    if (in.overran) return bp_fail(error, too_short, 0);
    if (is_mapping) {
        change.kind = BP_MAPPED;
        if (!read_mapping(recording, type, misc, &in, &change.mapping, error)) return false;
    } else if (type == FORK) {
        if (change.pid != change.parent && misc & IS_MADE_UP)
            return true; /* it ran already, and has its own mappings */
        change.kind = change.pid == change.parent ? BP_THREAD_STARTED : BP_FORKED;
    } else {
        change.kind = type == COMM ? BP_EXECUTED : BP_THREAD_ENDED;
    }
    return change.pid == BP_NONE || bp_queue_change(&reader->rounds, recording, time, &change, error);
}

static bool read_record(bp_record_reader *reader, bp_recording *recording, bp_record_stream *stream, bp_bytes record,
                        bp_bytes *other, bp_error *error) {
    uint32_t type = (uint32_t)bp_load(record.data, 4);
    unsigned misc = (unsigned)bp_load(record.data + 4, 2);
    bp_bytes body = {record.data + HEADER_SIZE, record.size - HEADER_SIZE};
    cursor in = {body, false};
    switch (type) {
    case SAMPLE: return read_sample(reader, recording, misc, body, error);
    case MMAP:
    case MMAP2:
    case COMM:
    case FORK:
    case EXIT: return read_change(reader, recording, type, misc, body, error);
    case ROUND_END: return bp_end_round(&reader->rounds, recording, error);
    case LOST: skip(&in, 1, 8), reader->lost_records += take(&in, 8); break;
    case LOST_SAMPLES: reader->lost_samples += take(&in, 8); break;
    case TRACING_DATA: stream->skipped = take(&in, 4); break;
    case ATTRIBUTES: {
        skip(&in, 1, 4);
        size_t size = take(&in, 4);
        if (in.overran || size > body.size) return bp_fail(error, too_short, 0);
        *other = record;
        return bp_add_event(reader, (bp_bytes){body.data, size}, (bp_bytes){body.data + size, body.size - size}, error);
    }
    case BUILD_ID:
    case TRACE_INFO:
    case TRACE_DATA:
    case EVENT_UPDATE:
    case FEATURE:
    case COMPRESSED:
    case COMPRESSED2: *other = record; break;
    default:
        if (!type || type >= TYPE_LIMIT) return bp_fail(error, "a record is of no known type", 0);
    }
    return !in.overran || bp_fail(error, too_short, 0);
}

static bp_bytes split_off(bp_bytes *input, uint64_t wanted) {
    bp_bytes start = {input->data, wanted < input->size ? wanted : input->size};
    input->data += start.size, input->size -= start.size;
    return start;
}

static size_t size_of(const uint8_t *header) { return bp_load(header + 6, 2); }

/* Leaves `record` empty if the input ends first. */
static bool next_record(bp_record_stream *stream, bp_bytes *input, bp_bytes *record, bp_error *error) {
    bp_u8_vector *partial = &stream->partial;
    if (!partial->count && input->size >= HEADER_SIZE && size_of(input->data) >= HEADER_SIZE &&
        size_of(input->data) <= input->size)
        return *record = split_off(input, size_of(input->data)), true;
    if (partial->count < HEADER_SIZE && !bp_append(partial, split_off(input, HEADER_SIZE - partial->count)))
        return bp_no_memory(error);
    if (partial->count < HEADER_SIZE) return true;
    size_t size = size_of(partial->items);
    if (size < HEADER_SIZE) return bp_fail(error, "a record is shorter than its header", 0);
    if (!bp_append(partial, split_off(input, size - partial->count))) return bp_no_memory(error);
    if (partial->count == size) *record = (bp_bytes){partial->items, size}, partial->count = 0;
    return true;
}

bool bp_read_records(bp_record_reader *reader, bp_recording *recording, bool is_inner, bp_bytes *input, bp_bytes *other,
                     bp_error *error) {
    bp_record_stream *stream = &reader->streams[is_inner];
    *other = (bp_bytes){0};
    while (input->size && !other->size) {
        bp_bytes record = {0};
        if (stream->skipped) {
            record = split_off(input, stream->skipped);
            stream->skipped -= record.size;
        } else if (!next_record(stream, input, &record, error) ||
                   (record.size && !read_record(reader, recording, stream, record, other, error))) {
            error->offset = stream->offset;
            return false;
        }
        stream->offset += record.size;
    }
    return true;
}

bool bp_end_records(bp_record_reader *reader, bp_recording *recording, bp_error *error) {
    /* Newer perf repeats at the end, as lost samples, what the kernel has reported as lost records. */
    recording->lost_count = reader->lost_records > reader->lost_samples ? reader->lost_records : reader->lost_samples;
    return bp_end_rounds(&reader->rounds, recording, error);
}
