#include "core/counts/callgrind.h"

enum { LONGEST_LINE = 256 }; /* two positions of 30 bytes, two counts of 39, and some words */

static const bp_dwarf_place nowhere = {BP_NONE, BP_NONE, 0};

typedef struct {
    uint8_t *at;
    bp_u64_vector *gaps;
    uint8_t position[32]; /* of the last cost, as it was spelled */
    size_t position_size;
    bp_dwarf_place current;
    bool has_current;
} speller;

static inline void put(speller *self, const char *word) {
    memcpy(self->at, word, strlen(word));
    self->at += strlen(word);
}

static inline void put_number(speller *self, bp_count number, unsigned base) {
    uint8_t digits[40], *first = digits + sizeof digits;
    for (; number > UINT64_MAX; number /= base) *--first = (uint8_t)"0123456789abcdef"[number % base];
    uint64_t rest = (uint64_t)number;
    do *--first = (uint8_t)"0123456789abcdef"[rest % base];
    while (rest /= base);
    while (first < digits + sizeof digits) *self->at++ = *first++;
}

static void put_count(speller *self, const char *before, bp_count count) {
    put(self, before);
    put_number(self, count, 10);
}

static void put_position(speller *self, uint64_t address, bp_dwarf_place place) {
    put(self, "0x");
    put_number(self, address, 16);
    put_count(self, " ", place.line);
}

static void repeat_position(speller *self) {
    memcpy(self->at, self->position, self->position_size);
    self->at += self->position_size;
}

static void put_gap(speller *self, uint8_t kind, uint64_t first, uint64_t second, uint64_t third) {
    const uint64_t gap[] = {kind, first, second, third};
    memcpy(self->gaps->items + self->gaps->count, gap, sizeof gap);
    self->gaps->count += BP_LENGTH(gap);
    put(self, "%b");
}

static void put_file(speller *self, uint8_t kind, bp_dwarf_place place) {
    if (!self->has_current || place.unit != self->current.unit || place.file != self->current.file)
        put_gap(self, kind, place.unit, place.file, 0);
}

static void put_line(speller *self, uint8_t kind, uint64_t address, const uint64_t *numbers, bp_dwarf_place place) {
    bp_count first = (bp_count)numbers[1] << 64 | numbers[0], second = (bp_count)numbers[3] << 64 | numbers[2];
    if (kind == BP_LINE_COST) {
        put_file(self, kind, place);
        self->current = place, self->has_current = true;
        const uint8_t *start = self->at;
        put_position(self, address, place);
        memcpy(self->position, start, self->position_size = (size_t)(self->at - start));
        put_count(self, " ", first);
        if (second) put_count(self, " ", second);
        put(self, "\n");
    } else if (kind == BP_LINE_JUMP || kind == BP_LINE_BRANCH) {
        put_file(self, BP_LINE_JUMP, place);
        put_count(self, kind == BP_LINE_JUMP ? "jump=" : "jcnd=", first);
        if (kind == BP_LINE_BRANCH) put_count(self, "/", second);
        put(self, " ");
        put_position(self, address, place);
        put(self, "\n");
        repeat_position(self);
        put(self, "\n");
    } else if (kind == BP_LINE_CALL) {
        put_gap(self, kind, numbers[2], numbers[0], numbers[1]);
        repeat_position(self);
        put(self, " %b\n");
    } else {
        put_gap(self, kind, numbers[0], 0, 0);
        self->has_current = false;
    }
}

bool bp_spell_costs(const bp_cost_lines *lines, bp_u8_vector *text, bp_u64_vector *gaps) {
    speller self = {.gaps = gaps};
    for (size_t i = 0; i < lines->count; i++) {
        if (!BP_RESERVE(text, text->count + LONGEST_LINE) || !BP_RESERVE(gaps, gaps->count + 4)) return false;
        self.at = text->items + text->count;
        put_line(&self, lines->kinds[i], lines->addresses[i], lines->numbers + BP_LINE_NUMBERS * i,
                 lines->places ? lines->places[i] : nowhere);
        text->count = (size_t)(self.at - text->items);
    }
    return true;
}
