/* What holds for every reader of recordings. */
#include "fuzz.h"

static void check_mappings(const bp_processes *processes) {
    size_t total = 0;
    for (const bp_process *each = processes->all.items;
         processes->all.count && each < processes->all.items + processes->all.count; each++) {
        total += each->mappings.count;
        for (size_t i = 0; i < each->mappings.count; i++) {
            const bp_mapping *mapping = &each->mappings.items[i];
            REQUIRE(mapping->start < mapping->end && (!i || mapping[-1].end <= mapping->start));
            REQUIRE(mapping->file < processes->files.count);
        }
    }
    REQUIRE(total == processes->mapping_count);
}

/* Every sample must be accounted for. */
static void describe_sums(bp_recording *recording, bp_u8_vector *transcript) {
    REQUIRE(bp_settle_batch(recording));
    size_t count = bp_tally_count(&recording->sums);
    uint32_t *order = malloc((2 * count + 1) * sizeof *order);
    REQUIRE(order && bp_tally_sort(&recording->sums, order, order + count) == count);
    uint64_t samples = recording->kernel_count + recording->unmapped_count;
    for (size_t i = 0; i < count; i++) {
        const uint64_t *row = recording->sums.fields.items + BP_ROW_FIELDS * (size_t)order[i];
        REQUIRE(row[BP_ROW_FILE] < recording->processes.files.count);
        if (row[BP_ROW_KIND] == BP_SAMPLE_TOTAL) samples += row[BP_ROW_COUNT];
        else REQUIRE(row[BP_ROW_SOURCE] < BP_KERNEL_START || row[BP_ROW_TARGET] < BP_KERNEL_START);
        record(transcript, row, BP_ROW_FIELDS * sizeof *row);
    }
    REQUIRE(samples == recording->sample_count);
    RECORD(transcript, samples);
    free(order);
}

void check_recording(recording_reader *read, bp_bytes input) {
    bp_u8_vector transcripts[2] = {0};
    for (size_t turn = 0; turn < 2; turn++) {
        bp_recording recording;
        bp_error error;
        REQUIRE(bp_recording_init(&recording, turn ? 2 : 8));
        if (read(&recording, input, turn ? 1 + input.size % 23 : input.size, &error)) {
            describe_sums(&recording, &transcripts[turn]);
        } else {
            REQUIRE(error.cause != bp_out_of_memory);
            RECORD(&transcripts[turn], error);
        }
        check_mappings(&recording.processes);
        bp_recording_deinit(&recording);
    }
    REQUIRE(same_bytes(&transcripts[0], &transcripts[1]));
    BP_FREE(&transcripts[0]);
    BP_FREE(&transcripts[1]);
}

bool read_text(bp_line_reader *read_line, bp_recording *recording, bp_bytes input, size_t piece, bp_error *error) {
    bp_text_reader reader = {0};
    bool read = true;
    while (read && input.size) {
        size_t size = piece < input.size ? piece : input.size;
        while (size < input.size && input.data[size - 1] != '\n') size++;
        uint8_t *copy = copy_exactly(input.data, size);
        read = bp_read_lines(&reader, recording, read_line, (bp_bytes){copy, size}, error);
        free(copy);
        bp_drop(&input, size);
    }
    error->offset = reader.line;
    bp_text_reader_deinit(&reader);
    return read;
}
