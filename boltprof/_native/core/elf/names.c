#include "core/elf/names.h"

#include <stdio.h>

#include "core/sorted.h"

/* A name taken apart. `file.size` is 0 unless it is `stem/FILE/M`. */
typedef struct {
    bp_bytes stem, file;
    uint32_t number;
} name_parts;

void bp_names_deinit(bp_names *names) {
    BP_FREE(&names->made);
    BP_FREE(&names->files);
    BP_FREE(&names->all);
    BP_FREE(&names->unindexed);
    bp_name_table_deinit(&names->index);
}

static uint32_t key_of(uint32_t stem_hash, uint32_t file_hash, uint32_t number) {
    return stem_hash ^ (uint32_t)bp_mix((uint64_t)file_hash << 32 | number);
}

static bool append(bp_u8_vector *out, const char *text) {
    size_t size = strlen(text);
    if (!BP_RESERVE(out, out->count + size + 1)) return false;
    memcpy(out->items + out->count, text, size + 1);
    out->count += size;
    return true;
}

bool bp_names_make_text(bp_names *names, const char *head, const char *tail, uint32_t *text, bp_error *error) {
    uint64_t start = (uint64_t)names->strings.size + names->made.count;
    if (start >= BP_NONE) return bp_fail(error, "the symbols' names take more than 4 GiB", 0);
    *text = (uint32_t)start;
    if (!append(&names->made, head) || !append(&names->made, tail)) return bp_no_memory(error);
    names->made.count++;
    return true;
}

bool bp_names_add_symbol(bp_names *names, bp_name name, uint32_t stem_hash, bool findable, bp_error *error) {
    uint32_t position = (uint32_t)names->all.count;
    if (!BP_PUSH(&names->all, name)) return bp_no_memory(error);
    names->from_symbols++;
    if (findable && !BP_PUSH(&names->unindexed, (bp_name_slot){key_of(stem_hash, 0, name.number), position}))
        return bp_no_memory(error);
    if (!name.file_number) return true;
    uint32_t key = key_of(stem_hash, names->files.items[name.file].hash, name.file_number);
    return BP_PUSH(&names->unindexed, (bp_name_slot){key, position}) || bp_no_memory(error);
}

bool bp_names_index_symbols(bp_names *names, bp_error *error) {
    const bp_name_slot *keys = names->unindexed.items;
    size_t count = names->unindexed.count;
    bool done = bp_name_table_reserve(&names->index, count);
    for (size_t i = 0; done && i < count; i++) {
        if (i + BP_PREFETCH_DISTANCE < count) bp_prefetch_slot(&names->index, keys[i + BP_PREFETCH_DISTANCE].hash);
        done = bp_name_table_add(&names->index, keys[i].hash, keys[i].value);
    }
    BP_FREE(&names->unindexed);
    return done || bp_no_memory(error);
}

bool bp_names_add_made(bp_names *names, uint64_t address, const char *head, const char *tail, bp_error *error) {
    bp_name name = {.address = address, .file = BP_NONE, .own = true};
    if (!bp_names_make_text(names, head, tail, &name.stem, error)) return false;
    return BP_PUSH(&names->all, name) || bp_no_memory(error);
}

static bool text_is(const bp_names *names, uint32_t text, bp_bytes wanted, bp_page_meter *meter) {
    const char *actual = bp_text(names, text);
    bp_meter_touch(meter, actual);
    return strnlen(actual, wanted.size + 1) == wanted.size && memcmp(actual, wanted.data, wanted.size) == 0;
}

static uint32_t key_of_parts(name_parts parts) {
    uint32_t file_hash = parts.file.size ? bp_name_hash(parts.file.data, parts.file.size) : 0;
    return key_of(bp_name_hash(parts.stem.data, parts.stem.size), file_hash, parts.number);
}

static uint32_t *slot_of(const bp_names *names, name_parts parts, bp_page_meter *meter) {
    bp_name_search search = bp_name_table_search(&names->index, key_of_parts(parts));
    for (uint32_t *slot; (slot = bp_name_table_next(&names->index, &search));) {
        const bp_name *name = &names->all.items[*slot];
        if (parts.number != (parts.file.size ? name->file_number : (uint32_t)name->number)) continue;
        if (parts.file.size && !text_is(names, names->files.items[name->file].text, parts.file, meter)) continue;
        if (text_is(names, name->stem, parts.stem, meter)) return slot;
    }
    return NULL;
}

bool bp_names_finish(bp_names *names, bp_page_meter *meter, bp_error *error) {
    size_t first = names->from_symbols, count = names->all.count;
    if (count > first && !bp_sort_by_address(names->all.items + first, count - first, sizeof(bp_name)))
        return bp_no_memory(error);
    for (size_t i = first; i < count; i++) {
        /* A stub that has a symbol of its own lists `target@PLT` among its names, but BOLT cannot look that up. */
        if (bp_first_symbol_name(names, names->all.items[i].address)) continue;
        const char *stem = bp_text(names, names->all.items[i].stem);
        name_parts parts = {.stem = {(const uint8_t *)stem, strlen(stem)}};
        /* Stubs for two aliases of one function get the same name, and it leads to the last. */
        uint32_t *taken = slot_of(names, parts, meter);
        if (taken) *taken = (uint32_t)i;
        else if (!bp_name_table_add(&names->index, key_of_parts(parts), (uint32_t)i)) return bp_no_memory(error);
    }
    BP_SHRINK(&names->all);
    BP_SHRINK(&names->made);
    BP_SHRINK(&names->files);
    return true;
}

/* Cuts `/N` off the end and gives N. 0 unless N is written as BOLT writes it: positive, with no leading zero. */
static uint32_t take_number(bp_bytes *name) {
    size_t start = name->size;
    while (start && name->data[start - 1] >= '0' && name->data[start - 1] <= '9') start--;
    size_t digits = name->size - start;
    if (!start || name->data[start - 1] != '/' || digits == 0 || digits > 9 || name->data[start] == '0') return 0;
    uint32_t number = 0;
    for (size_t at = start; at < name->size; at++) number = number * 10 + (uint32_t)(name->data[at] - '0');
    name->size = start - 1;
    return number;
}

const bp_name *bp_names_find(const bp_names *names, bp_bytes name, bp_page_meter *meter) {
    if (!name.size || (name.size >= 2 && bp_is_private_label((const char *)name.data))) return NULL;
    if (bp_starts_with(name, "PG.L")) name = (bp_bytes){name.data + 2, name.size - 2};

    const uint32_t *slot = slot_of(names, (name_parts){.stem = name}, meter);
    uint32_t number = slot ? 0 : take_number(&name);
    if (number) slot = slot_of(names, (name_parts){.stem = name, .number = number}, meter);
    if (number && name.size <= 2 * names->longest_text + 1)
        /* Both a stem and a file may hold slashes, so any slash may be the one between them. */
        for (size_t at = 1; !slot && at + 1 < name.size; at++) {
            if (name.data[at] != '/') continue;
            name_parts parts = {{name.data, at}, {name.data + at + 1, name.size - at - 1}, number};
            slot = slot_of(names, parts, meter);
        }
    return slot ? &names->all.items[*slot] : NULL;
}

const bp_name *bp_next_own_name(const bp_names *names, bp_own_names *walk) {
    for (;;) {
        while (walk->at < walk->end) {
            const bp_name *name = &names->all.items[walk->at++];
            if (name->own) return name;
        }
        if (walk->runs_begun == 2 || !names->all.count) return NULL;
        bool second = walk->runs_begun++;
        size_t first = second ? names->from_symbols : 0, end = second ? names->all.count : names->from_symbols;
        const bp_name *run = names->all.items + first;
        walk->at = first + (walk->address ? bp_count_up_to(run, end - first, sizeof *run, walk->address - 1) : 0);
        walk->end = walk->at;
        while (walk->end < end && names->all.items[walk->end].address == walk->address) walk->end++;
    }
}

const bp_name *bp_first_symbol_name(const bp_names *names, uint64_t address) {
    const bp_name *run = names->all.items;
    size_t count = names->from_symbols;
    size_t at = address ? bp_count_up_to(run, count, sizeof *run, address - 1) : 0;
    for (; at < count && run[at].address == address; at++)
        if (run[at].own) return &run[at];
    return NULL;
}

bool bp_spell_name(const bp_names *names, const bp_name *name, bool with_file, bp_page_meter *meter,
                   bp_u8_vector *out) {
    const char *stem = bp_text(names, name->stem);
    bp_meter_touch(meter, stem);
    out->count = 0;
    if (!append(out, bp_is_private_label(stem) ? "PG" : "") || !append(out, stem)) return false;
    if (with_file) {
        const char *file = bp_text(names, names->files.items[name->file].text);
        bp_meter_touch(meter, file);
        if (!append(out, "/") || !append(out, file)) return false;
    }
    if (!name->number) return true;
    char suffix[16];
    snprintf(suffix, sizeof suffix, "/%u", with_file ? (unsigned)name->file_number : (unsigned)name->number);
    return append(out, suffix);
}
