#include "core/elf/bat.h"

#include "core/elf/cursor.h"
#include "core/sorted.h"

#define MAX_OFFSET INT32_MAX

typedef struct {
    bp_bat *bat;
    bp_cursor cursor;
    uint64_t address; /* one running sum serves parts and entries. Steps back are stored modulo 2^64 */
    bp_error *error;
} reader;

/* A read past the end gives 0, which may break any rule, so the end is the cause then. */
static bool refuse(reader *self, const char *cause) {
    return bp_fail(self->error, self->cursor.failed ? "its BAT section ends too soon" : cause, self->cursor.position);
}

/* Every item takes a byte or more, which bounds time and memory by the section's size. */
static bool read_count(reader *self, uint32_t *count) {
    uint64_t number = bp_read_uleb128(&self->cursor);
    *count = (uint32_t)number;
    return (!self->cursor.failed && number <= bp_cursor_left(&self->cursor)) ||
           refuse(self, "a count in its BAT section exceeds the section");
}

static bool read_block(reader *self, uint32_t origin, uint64_t offset, uint64_t *index) {
    uint64_t hash = bp_read_unsigned(&self->cursor, 8);
    *index += bp_read_uleb128(&self->cursor);
    if (*index && *index >= self->bat->origins.items[origin].nblocks)
        return refuse(self, "its BAT section names a block that the function does not have");
    return BP_PUSH(&self->bat->blocks, (bp_bat_block){(uint64_t)origin << 32 | offset, hash, *index}) ||
           bp_no_memory(self->error);
}

/* The first entries may be unmoved, but for `skew`. Those store only a bit for their kind. */
static bool read_part(reader *self, uint32_t origin, uint64_t skew) {
    bp_bat *bat = self->bat;
    bp_cursor *cursor = &self->cursor;
    bp_bat_part part = {.address = self->address, .origin = origin, .first_entry = (uint32_t)bat->entries.count};
    uint32_t unmoved;
    if (!read_count(self, &part.entry_count) || !read_count(self, &unmoved)) return false;
    bp_cursor kinds = bp_cursor_take(cursor, ((uint64_t)unmoved + 7) / 8);
    if (cursor->failed || unmoved > part.entry_count)
        return refuse(self, "its BAT section has more unmoved entries than entries");
    uint64_t value = 0, index = 0, previous = 0;
    for (uint32_t i = 0; i < part.entry_count; i++) {
        self->address += bp_read_uleb128(cursor);
        uint64_t offset = self->address - part.address;
        if (i < unmoved) value = (offset + skew) << 1 | (kinds.bytes.data[i / 8] >> i % 8 & 1);
        else value += (uint64_t)bp_read_sleb128(cursor);
        /* A copied branch may get the address of its twin in an earlier part: an offset just under 2^32. */
        if (cursor->failed || offset < previous || offset > UINT32_MAX || value >> 1 > MAX_OFFSET)
            return refuse(self, "an offset in its BAT section lies outside the function");
        previous = offset;
        if (!(value & 1) && !read_block(self, origin, value >> 1, &index)) return false;
        if (!BP_PUSH(&bat->entries, (bp_bat_entry){(uint32_t)offset, value >> 1 & MAX_OFFSET, value & 1}))
            return bp_no_memory(self->error);
    }
    return BP_PUSH(&bat->parts, part) || bp_no_memory(self->error);
}

static bool read_hot_part(reader *self) {
    bp_bat *bat = self->bat;
    bp_bat_origin origin = {.first_part = BP_NONE, .first_side_entry = (uint32_t)bat->side_entries.count};
    origin.address = self->address += bp_read_uleb128(&self->cursor);
    if (bat->origins.count && origin.address <= bat->origins.items[bat->origins.count - 1].address)
        return refuse(self, "the functions in its BAT section are out of order");
    origin.hash = bp_read_unsigned(&self->cursor, 8);
    uint64_t nblocks = bp_read_uleb128(&self->cursor), offset = 0;
    if (nblocks > MAX_OFFSET) return refuse(self, "a function in its BAT section has too many blocks");
    origin.nblocks = (uint32_t)nblocks;
    if (!read_count(self, &origin.side_entry_count)) return false;
    if (!BP_PUSH(&bat->origins, origin)) return bp_no_memory(self->error);
    if (!read_part(self, (uint32_t)bat->origins.count - 1, 0)) return false;
    for (uint32_t i = 0; i < origin.side_entry_count; i++) {
        offset = (uint32_t)(offset + bp_read_uleb128(&self->cursor)); /* these steps back are modulo 2^32 */
        if (self->cursor.failed || offset > MAX_OFFSET)
            return refuse(self, "an entry point in its BAT section lies outside the function");
        if (!BP_PUSH(&bat->side_entries, (uint32_t)offset)) return bp_no_memory(self->error);
    }
    return true;
}

static bool read_cold_part(reader *self, uint64_t *origin) {
    self->address += bp_read_uleb128(&self->cursor);
    *origin += bp_read_uleb128(&self->cursor);
    uint64_t skew = bp_read_uleb128(&self->cursor);
    if (*origin >= self->bat->origins.count) return refuse(self, "a cold part in its BAT section has no function");
    if (skew > MAX_OFFSET) return refuse(self, "an offset in its BAT section lies outside the function");
    return read_part(self, (uint32_t)*origin, skew);
}

bool bp_bat_read(bp_bat *bat, bp_bytes contents, bp_error *error) {
    reader self = {bat, bp_cursor_over(contents, 0), 0, error};
    if (contents.size > UINT32_MAX) return refuse(&self, "its BAT section is larger than a note can be");
    uint32_t count;
    if (!read_count(&self, &count)) return false;
    while (count--)
        if (!read_hot_part(&self)) return false;
    if (!read_count(&self, &count)) return false;
    for (uint64_t origin = 0; count--;)
        if (!read_cold_part(&self, &origin)) return false;
    if (self.cursor.failed || bp_cursor_left(&self.cursor))
        return refuse(&self, "its BAT section goes on after the last table");
    if (!BP_SORT_BY_ADDRESS(&bat->parts) || !BP_SORT_BY_ADDRESS(&bat->blocks)) return bp_no_memory(error);
    for (uint32_t i = (uint32_t)bat->parts.count; i--;) {
        bp_bat_part *part = &bat->parts.items[i];
        if (i && part[-1].address == part->address)
            return refuse(&self, "its BAT section has two tables for one address");
        part->next = bat->origins.items[part->origin].first_part;
        bat->origins.items[part->origin].first_part = i;
    }
    return true;
}

void bp_bat_deinit(bp_bat *bat) {
    BP_FREE(&bat->parts), BP_FREE(&bat->entries), BP_FREE(&bat->origins);
    BP_FREE(&bat->blocks), BP_FREE(&bat->side_entries);
}

const bp_bat_part *bp_bat_part_at(const bp_bat *bat, uint64_t address) {
    size_t at = BP_LOWER_BOUND(&bat->parts, address);
    return at < bat->parts.count && bat->parts.items[at].address == address ? &bat->parts.items[at] : NULL;
}

/* How many of the part's entries lie at or before `offset`. */
static uint32_t count_up_to(const bp_bat *bat, const bp_bat_part *part, uint64_t offset) {
    uint32_t low = 0, high = part->entry_count;
    while (low < high) {
        uint32_t middle = low + (high - low) / 2;
        if (bat->entries.items[part->first_entry + middle].offset <= offset) low = middle + 1;
        else high = middle;
    }
    return low;
}

uint64_t bp_bat_translate(const bp_bat *bat, const bp_bat_part *part, uint64_t offset, bool is_source) {
    uint32_t count = count_up_to(bat, part, offset);
    if (!count) return offset;
    bp_bat_entry entry = bat->entries.items[part->first_entry + count - 1];
    return entry.original + (is_source ? 0 : offset - entry.offset);
}

bp_bat_span bp_bat_entered(const bp_bat *bat, const bp_bat_part *part, uint64_t start, uint64_t end) {
    uint32_t first = start < end ? count_up_to(bat, part, start) : 0;
    while (first && bat->entries.items[part->first_entry + first - 1].is_branch) first--;
    return (bp_bat_span){first, first ? count_up_to(bat, part, end) : 0};
}
