/* Prepares the scan, and settles what it found. */
#include "core/arch/architecture.h"
#include "core/cfg/jump_tables.h"
#include "core/sorted.h"

static const uint64_t MAX_FILTERED_TEXT = (uint64_t)1 << 31; /* beyond it, calls are merely slower to scan */

static bp_obstacle obstacle_before_decoding(const bp_code *code, uint32_t index, bp_obstacle skipped) {
    const bp_function *function = bp_function_of(code, index);
    if (function->flags & BP_FUNCTION_PSEUDO) return BP_OBSTACLE_PSEUDO;
    if (function->size == 0) return BP_OBSTACLE_EMPTY;
    if (function->flags & BP_FUNCTION_HOLDS_OBJECT) return BP_OBSTACLE_HOLDS_OBJECT;
    if (function->flags & BP_FUNCTION_OVERLAPS) return BP_OBSTACLE_OVERLAPS;
    if (code->families[index] && !code->has_relocations) return BP_OBSTACLE_SPLIT_WITHOUT_RELOCATIONS;
    return skipped;
}

static bool allocate_bits(bp_u8_vector *bits, size_t bytes) {
    bits->items = calloc(bytes + 1, 1);
    bits->count = bits->capacity = bits->items ? bytes + 1 : 0;
    return bits->items != NULL;
}

static void set_bit(bp_u8_vector *bits, uint64_t bit) { bits->items[bit / 8] |= 1 << bit % 8; }

static bool map_text(bp_code *code) {
    size_t count = code->table->functions.count;
    if (count == 0) return true;
    const bp_function *last = bp_function_of(code, (uint32_t)count - 1);
    code->text_start = bp_function_of(code, 0)->address & ~(uint64_t)15;
    code->text_size = last->address + last->max_size - code->text_start;
    uint64_t filtered = code->text_size < MAX_FILTERED_TEXT ? code->text_size : MAX_FILTERED_TEXT;
    if (!allocate_bits(&code->function_starts, filtered / 128) || !allocate_bits(&code->selected_text, filtered / 128))
        return false;
    uint64_t granules = code->function_starts.count * 8, marked = 0;
    for (uint32_t i = 0; i < count; i++) {
        const bp_function *function = bp_function_of(code, i);
        uint64_t offset = function->address - code->text_start, granule = offset / 16;
        if (granule >= granules) break;
        if (offset % 16 == 0) set_bit(&code->function_starts, granule);
        if (code->obstacles[i] != BP_OBSTACLE_NONE) continue;
        if (marked < granule) marked = granule;
        uint64_t end = (offset + function->size + 15) / 16;
        if (end > granules) end = granules;
        while (marked < end) { /* a byte of the map at a time */
            uint64_t bits = end - marked < 8 - marked % 8 ? end - marked : 8 - marked % 8;
            code->selected_text.items[marked / 8] |= ((1u << bits) - 1) << marked % 8;
            marked += bits;
        }
    }
    return true;
}

bool bp_code_init(bp_code *code, const bp_function_table *table, const bp_architecture *architecture,
                  const uint8_t *skipped, const uint32_t *families, bool has_relocations) {
    *code = (bp_code){
        .table = table, .architecture = architecture, .families = families, .has_relocations = has_relocations};
    size_t count = table->functions.count, start_bytes = 0;
    if (!(code->obstacles = malloc(count + 1)) || !BP_RESERVE(&code->first_start_byte, count)) return false;
    bp_will_fill(code->first_start_byte.items, count * sizeof *code->first_start_byte.items);
    for (uint32_t i = 0; i < count; i++) {
        code->obstacles[i] = obstacle_before_decoding(code, i, skipped[i]);
        code->first_start_byte.items[code->first_start_byte.count++] = start_bytes;
        if (code->obstacles[i] == BP_OBSTACLE_NONE) start_bytes += bp_function_of(code, i)->size / 8 + 1;
    }
    return allocate_bits(&code->instruction_starts, start_bytes) && map_text(code);
}

static void free_scan_state(bp_code *code) {
    BP_FREE(&code->function_starts);
    BP_FREE(&code->selected_text);
    BP_FREE(&code->instruction_starts);
    BP_FREE(&code->first_start_byte);
}

void bp_code_deinit(bp_code *code) {
    free(code->obstacles);
    code->obstacles = NULL;
    bp_findings_deinit(&code->found);
    BP_FREE(&code->owned);
    free_scan_state(code);
    bp_relocation_index_deinit(&code->code_relocations);
}

bool bp_code_collect(bp_code *code, const bp_findings *findings) {
    for (size_t i = 0; i < findings->references.count; i++)
        if (!BP_PUSH(&code->found.references, findings->references.items[i])) return false;
    for (size_t i = 0; i < findings->tables.count; i++)
        if (!BP_PUSH(&code->found.tables, findings->tables.items[i])) return false;
    return true;
}

void bp_findings_deinit(bp_findings *findings) {
    BP_FREE(&findings->references);
    BP_FREE(&findings->tables);
}

/* Both orders are total, so that the result does not depend on which thread finished first. */
static int compare_references(const void *left, const void *right) {
    const bp_reference *a = left, *b = right;
    if (a->target != b->target) return bp_compare_keys(a, b);
    return a->kind != b->kind ? (int)a->kind - (int)b->kind : (a->source > b->source) - (a->source < b->source);
}

static int compare_tables(const void *left, const void *right) {
    const bp_jump_table *a = left, *b = right;
    if (a->address != b->address) return bp_compare_keys(a, b);
    return a->owner != b->owner ? (a->owner > b->owner) - (a->owner < b->owner) : b->relative - a->relative;
}

static void obstruct(bp_code *code, uint64_t function, bp_obstacle obstacle) {
    if (code->obstacles[function] == BP_OBSTACLE_NONE) code->obstacles[function] = obstacle;
}

/* Targets that another fragment can reach through the table become entry points. */
static bool expose_targets(bp_code *code, bp_jump_table *table, bool shared) {
    const bp_function *owner = bp_function_of(code, table->owner);
    bp_bytes entries = bp_bytes_at(&code->table->image, table->address);
    table->spans_fragments = shared;
    for (size_t i = 0; i < table->length; i++) {
        uint64_t target = bp_table_target(table, entries, i), offset = target - owner->address;
        if (offset == owner->size || (offset < owner->size && !shared)) continue;
        table->spans_fragments = true;
        if (!BP_PUSH(&code->found.references, (bp_reference){.target = target, .kind = BP_REFERENCE_ENTRY}))
            return false;
    }
    return true;
}

static bool settle_tables(bp_code *code) {
    BP_SORT(&code->found.tables, compare_tables);
    bp_jump_table *tables = code->found.tables.items;
    size_t count = 0;
    for (size_t i = 0; i < code->found.tables.count; i++)
        if (!count || tables[i].address != tables[count - 1].address || tables[i].owner != tables[count - 1].owner)
            tables[count++] = tables[i];
    code->found.tables.count = count;

    for (size_t first = 0, end; first < count; first = end) {
        for (end = first + 1; end < count && tables[end].address == tables[first].address;) end++;
        uint32_t length = bp_measure_table(code, &tables[first], end < count ? tables[end].address : UINT64_MAX);
        for (size_t i = first; i < end; i++) {
            tables[i].relative = tables[first].relative;
            tables[i].length = length;
            if (!BP_PUSH(&code->owned, (uint64_t)tables[i].owner << 32 | i)) return false;
            if (code->families[tables[i].owner] && !expose_targets(code, &tables[i], end - first > 1)) return false;
        }
    }
    BP_SORT(&code->owned, bp_compare_keys);
    BP_SHRINK(&code->found.tables);
    return true;
}

/* Whether the reference is still of use: it points into the middle of a function that keeps its CFG. */
static bool settle_reference(bp_code *code, const bp_reference *reference) {
    uint32_t index = bp_function_before(code->table, reference->target);
    if (index == BP_NONE) return false;
    const bp_function *function = bp_function_of(code, index);
    uint64_t offset = reference->target - function->address;
    uint8_t *obstacle = &code->obstacles[index];
    if (bp_in_island(code->table, reference->target)) return false;
    if (offset >= function->size) {
        /* BOLT takes padding that code refers to for an unmarked object, and does not check it. */
        if (reference->kind == BP_REFERENCE_BRANCH && offset < function->max_size &&
            *obstacle == BP_OBSTACLE_BAD_PADDING)
            *obstacle = BP_OBSTACLE_NONE;
        return (reference->kind == BP_REFERENCE_POINTER || reference->kind == BP_REFERENCE_OWN_ADDRESS) &&
               offset == function->size && offset < function->max_size;
    }
    if (reference->kind == BP_REFERENCE_UNSUPPORTED) obstruct(code, index, BP_OBSTACLE_UNSUPPORTED_BRANCH);
    if (offset == 0 || (*obstacle != BP_OBSTACLE_NONE && *obstacle != BP_OBSTACLE_BAD_PADDING)) return false;
    if (!bp_starts_instruction(code, index, offset)) {
        *obstacle = BP_OBSTACLE_BAD_TARGET;
        if (reference->kind == BP_REFERENCE_BRANCH) obstruct(code, reference->source, BP_OBSTACLE_BAD_TARGET);
    } else if (bp_makes_entry(reference) && !code->has_relocations && !code->aggregates) {
        *obstacle = BP_OBSTACLE_ENTRIES_WITHOUT_RELOCATIONS;
    }
    return true;
}

/* BOLT gives up a scan at a short branch to a function that it means to move. It goes through the functions by
 * address, so it has found the faults of an earlier one, and not yet those of a later one. */
static bool ends_scan(const bp_code *code, const bp_reference *branch) {
    uint32_t index = bp_function_before(code->table, branch->target);
    if (index == BP_NONE) return false;
    uint64_t offset = branch->target - bp_function_of(code, index)->address;
    if (offset >= bp_function_of(code, index)->size) return false;
    bool is_later = index > branch->source;
    switch (code->obstacles[index]) {
    case BP_OBSTACLE_NONE:
    case BP_OBSTACLE_BAD_TARGET:
    case BP_OBSTACLE_BAD_PADDING: return is_later || bp_starts_instruction(code, index, offset);
    case BP_OBSTACLE_UNDECODABLE:
    case BP_OBSTACLE_REENCODED:
    case BP_OBSTACLE_UNSUPPORTED_BRANCH: return is_later;
    default: return false;
    }
}

/* The function, so far without an obstacle, that has `address` inside one of its instructions. */
static uint32_t function_cut_at(const bp_code *code, uint64_t address) {
    uint32_t index = bp_function_before(code->table, address);
    if (index == BP_NONE || code->obstacles[index] != BP_OBSTACLE_NONE) return BP_NONE;
    uint64_t offset = address - bp_function_of(code, index)->address;
    bool in_code = offset < bp_function_of(code, index)->size && !bp_in_island(code->table, address);
    return offset && in_code && !bp_starts_instruction(code, index, offset) ? index : BP_NONE;
}

/* Needs the references as they were collected: those of one function together, and in the order of its code. */
static void settle_scans(bp_code *code) {
    size_t kept = 0;
    uint64_t ended = BP_NONE;
    for (size_t i = 0; i < code->found.references.count; i++) {
        bp_reference reference = code->found.references.items[i];
        if (reference.kind == BP_REFERENCE_SCANNED || reference.kind == BP_REFERENCE_SCANNED_SHORT) {
            if (reference.source == ended) continue;
            if (reference.kind == BP_REFERENCE_SCANNED_SHORT && ends_scan(code, &reference)) ended = reference.source;
            uint32_t cut = function_cut_at(code, reference.target);
            if (cut < reference.source) code->obstacles[cut] = BP_OBSTACLE_BAD_TARGET;
            reference = (bp_reference){.target = reference.target, .kind = BP_REFERENCE_ENTRY};
        }
        code->found.references.items[kept++] = reference;
    }
    code->found.references.count = kept;
}

static int compare_sources(const void *left, const void *right) {
    const bp_reference *a = left, *b = right;
    return a->source != b->source ? (a->source > b->source) - (a->source < b->source) : bp_compare_keys(a, b);
}

/* A branch into an instruction costs its own function only if the target is not lost yet, so BOLT's order matters:
 * by source, and before any other reference but a scan's to an earlier function. */
static bool settle_bad_branches(bp_code *code) {
    BP_VECTOR(bp_reference) bad = {0};
    bool listed = true;
    for (size_t i = 0; listed && i < code->found.references.count; i++) {
        const bp_reference *branch = &code->found.references.items[i];
        if (branch->kind == BP_REFERENCE_BRANCH && function_cut_at(code, branch->target) != BP_NONE)
            listed = BP_PUSH(&bad, *branch);
    }
    BP_SORT(&bad, compare_sources);
    for (size_t i = 0; i < bad.count; i++) settle_reference(code, &bad.items[i]);
    BP_FREE(&bad);
    return listed;
}

bool bp_code_settle(bp_code *code) {
    settle_scans(code);
    const bp_u64_vector *symbols = &code->table->symbol_entries;
    for (size_t i = 0; i < symbols->count; i++)
        if (!BP_PUSH(&code->found.references, (bp_reference){.target = symbols->items[i], .kind = BP_REFERENCE_ENTRY}))
            return false;
    if (!settle_tables(code) || !settle_bad_branches(code)) return false;

    BP_SORT(&code->found.references, compare_references);
    size_t kept = 0;
    for (size_t i = 0; i < code->found.references.count; i++)
        if (settle_reference(code, &code->found.references.items[i]))
            code->found.references.items[kept++] = code->found.references.items[i];
    code->found.references.count = kept;
    BP_SHRINK(&code->found.references);
    free_scan_state(code);
    bp_drop_pages(&code->table->image);
    return true;
}
