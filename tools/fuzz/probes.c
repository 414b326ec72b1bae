/* The sections of pseudo probes. Whatever is accepted must give trees and marks that keep the promises of a source. */
#include "core/source/probes.h"
#include "fuzz.h"

static void check_function(const bp_probes *probes, bp_probe_symbol symbol, bp_positions *found) {
    REQUIRE(probes->source.find(&probes->source, symbol.address, (uint32_t)symbol.size, found));
    for (size_t i = 0; i < found->frames.count; i++) {
        const bp_frame *frame = &found->frames.items[i];
        REQUIRE(i ? frame->parent < i : frame->parent == BP_NONE);
        REQUIRE(i < 2 || frame[-1].parent <= frame->parent); /* a profile's tree can only say so */
    }
    for (size_t i = 0; i < found->marks.count; i++) {
        const bp_mark *mark = &found->marks.items[i];
        REQUIRE(mark->offset < symbol.size && mark->frame < found->frames.count);
        REQUIRE(mark->line != BP_NONE && mark->column <= 1);
        REQUIRE(!i || mark[-1].offset <= mark->offset);
    }
}

void check_input(const uint8_t *data, size_t size) {
    uint8_t *copy = copy_exactly(data, size);
    bp_bytes section = {copy, size};
    /* Two functions share a name, and others bear those of the first record and of its sentinel, if it has one. */
    uint64_t first = size >= 8 ? bp_load(data, 8) : 0, sentinel = size >= 20 ? bp_load(data + 12, 8) : 0;
    bp_probe_symbol symbols[] = {{0, 0, 64}, {1, 64, 1}, {1, 128, 200}, {first, 512, 200}, {sentinel, 1024, 9}};
    bp_probes probes = {0};
    bp_positions found = {0};
    bp_error error;
    if (bp_probes_index(&probes, section, symbols, BP_LENGTH(symbols), &error)) {
        size_t known = 0;
        for (size_t i = 0; i < BP_LENGTH(symbols); i++) {
            check_function(&probes, symbols[i], &found);
            known += found.frames.count > 0;
        }
        REQUIRE(known == probes.records.count);
    } else {
        REQUIRE(error.cause != bp_out_of_memory && error.offset < size);
    }

    bp_u64_vector guids = {0}, checksums = {0};
    REQUIRE(bp_probe_descriptors(section, &guids, &checksums, &error) || error.offset < size);
    REQUIRE(guids.count == checksums.count && guids.count <= size / 17);

    BP_FREE(&guids), BP_FREE(&checksums), BP_FREE(&found.frames), BP_FREE(&found.marks);
    bp_probes_deinit(&probes);
    free(copy);
}
