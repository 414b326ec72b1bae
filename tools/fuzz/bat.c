/* The contents of a BAT note. Whatever is accepted must keep the promises of the tables, and be safe to walk. */
#include "core/elf/bat.h"
#include "fuzz.h"

static void check_part(const bp_bat *bat, const bp_bat_part *part) {
    REQUIRE(bp_bat_part_at(bat, part->address) == part && part->origin < bat->origins.count);
    REQUIRE(bp_within(part->first_entry, part->entry_count, bat->entries.count));
    for (uint32_t i = 0; i < part->entry_count; i++) {
        const bp_bat_entry *entry = &bat->entries.items[part->first_entry + i];
        REQUIRE(!i || entry[-1].offset <= entry->offset);
        if (i + 1 < part->entry_count && entry[1].offset == entry->offset) continue;
        REQUIRE(bp_bat_translate(bat, part, entry->offset, i % 2) == entry->original);
        bp_bat_span span = bp_bat_entered(bat, part, entry->offset, UINT64_MAX);
        REQUIRE(entry->is_branch ? span.first <= i : span.first == i + 1);
        REQUIRE(span.end == (span.first ? part->entry_count : 0));
    }
}

void check_input(const uint8_t *data, size_t size) {
    uint8_t *copy = copy_exactly(data, size);
    bp_bat bat = {0};
    bp_error error;
    bool read = bp_bat_read(&bat, (bp_bytes){copy, size}, &error);
    free(copy);
    REQUIRE(read || (error.cause != bp_out_of_memory && error.offset <= size));
    REQUIRE(bat.entries.count + bat.parts.count + bat.side_entries.count <= size + 1);
    for (size_t i = 0; read && i < bat.parts.count; i++) check_part(&bat, &bat.parts.items[i]);
    for (size_t i = 0; read && i < bat.origins.count; i++) {
        const bp_bat_origin *origin = &bat.origins.items[i];
        REQUIRE(bp_bat_part_at(&bat, origin->address)->origin == i);
        for (uint32_t at = origin->first_part; at != BP_NONE; at = bat.parts.items[at].next)
            REQUIRE(bat.parts.items[at].origin == i && bat.parts.items[at].next > at);
        REQUIRE(bp_within(origin->first_side_entry, origin->side_entry_count, bat.side_entries.count));
    }
    for (size_t i = 0; read && i < bat.blocks.count; i++) {
        const bp_bat_block *block = &bat.blocks.items[i];
        REQUIRE(block->key >> 32 < bat.origins.count && (!i || block[-1].key <= block->key));
        REQUIRE(!block->index || block->index < bat.origins.items[block->key >> 32].nblocks);
    }
    bp_bat_deinit(&bat);
}
