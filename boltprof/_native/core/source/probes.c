#include "core/source/probes.h"

#include "core/elf/cursor.h"
#include "core/sorted.h"

enum { KIND_MASK = 0x0f, SENTINEL = 0x20, HAS_DISCRIMINATOR = 0x40, IS_DELTA = 0x80 };

typedef struct {
    uint64_t guid, probes, children;
    uint32_t call_site;
} node;

typedef struct {
    uint32_t id;
    uint8_t flags;
    uint64_t symbol; /* of a sentinel, which names the symbol when that is not the root's: a clone, or a split part */
} probe;

static uint32_t read_id(bp_cursor *cursor) {
    uint64_t id = bp_read_uleb128(cursor);
    return (uint32_t)(id < BP_NONE ? id : bp_cursor_fail(cursor));
}

static node read_node(bp_cursor *cursor, bool is_root) {
    node read = {.call_site = is_root ? 0 : read_id(cursor)};
    read.guid = bp_read_unsigned(cursor, 8);
    read.probes = read_id(cursor);
    read.children = read_id(cursor);
    return read;
}

/* Moves `*address` to the probe's. A sentinel leaves it. */
static probe read_probe(bp_cursor *cursor, uint64_t *address) {
    probe read = {.id = read_id(cursor)};
    read.flags = bp_read_byte(cursor);
    if (read.flags & IS_DELTA) *address += (uint64_t)bp_read_sleb128(cursor);
    else *(read.flags & SENTINEL ? &read.symbol : address) = bp_read_unsigned(cursor, 8);
    if (read.flags & HAS_DISCRIMINATOR) bp_read_uleb128(cursor);
    if ((read.flags & KIND_MASK) > BP_PROBE_DIRECT_CALL) bp_cursor_fail(cursor);
    return read;
}

/* What indexing needs of a record. */
typedef struct {
    uint64_t symbol, root;
    uint64_t position, probes;
    uint64_t base, lowest, highest;
} outline;

typedef BP_VECTOR(outline) outlines;

/* Older compilers write a whole address, and count on from it through the records that follow. */
typedef struct {
    bool absolute;
    uint64_t last;
} addressing;

static outline read_outline(bp_cursor *cursor, addressing *addresses) {
    if (!addresses->absolute) addresses->last = 0;
    outline read = {.position = cursor->position, .base = addresses->last, .lowest = UINT64_MAX};
    for (uint64_t pending = 1; pending && !cursor->failed; pending--) {
        bool is_root = cursor->position == read.position;
        node each = read_node(cursor, is_root);
        if (is_root) read.symbol = read.root = each.guid;
        pending += each.children;
        for (uint64_t i = 0; i < each.probes && !cursor->failed; i++) {
            probe found = read_probe(cursor, &addresses->last);
            if (found.flags & SENTINEL) {
                read.symbol = found.symbol;
                continue;
            }
            addresses->absolute |= !(found.flags & IS_DELTA);
            read.probes++;
            if (addresses->last < read.lowest) read.lowest = addresses->last;
            if (addresses->last > read.highest) read.highest = addresses->last;
        }
    }
    return read;
}

static int compare_outlines(const void *left, const void *right) {
    const outline *a = left, *b = right;
    if (a->symbol != b->symbol) return a->symbol > b->symbol ? 1 : -1;
    if (a->root != b->root) return a->root > b->root ? 1 : -1;
    return (a->position > b->position) - (a->position < b->position);
}

static bool add_record(bp_probes *probes, const outline *found, uint64_t address, uint64_t base) {
    uint64_t claim = (uint64_t)(found->root == found->symbol) << 32 | found->probes;
    return BP_PUSH(&probes->records, (bp_probe_record){address, found->position, base, claim});
}

/* Static functions may share a name, and so a GUID. Linkers keep their records in the order of their code. Where
 * there are records to spare, as of discarded copies, one that does not fit is passed over. Where there are too few,
 * nothing tells whose they are. */
static bool place_namesakes(bp_probes *probes, const outline *found, size_t count, const bp_probe_symbol *symbols,
                            size_t symbol_count) {
    size_t at = bp_lower_bound(symbols, symbol_count, sizeof *symbols, found->symbol);
    size_t end = bp_count_up_to(symbols, symbol_count, sizeof *symbols, found->symbol);
    for (size_t i = 0; i < count && at < end && count - i >= end - at; i++) {
        if (count - i > end - at && found[i].highest > symbols[at].size) continue;
        if (!add_record(probes, &found[i], symbols[at].address, symbols[at].address)) return false;
        at++;
    }
    return true;
}

static bool place_by_name(bp_probes *probes, outlines *found, const bp_probe_symbol *symbols, size_t count) {
    bp_probe_symbol *by_guid = malloc((count + 1) * sizeof *by_guid);
    if (!by_guid) return false;
    if (count) memcpy(by_guid, symbols, count * sizeof *by_guid);
    bool ok = bp_sort_by_address(by_guid, count, sizeof *by_guid);
    BP_SORT(found, compare_outlines);
    for (size_t start = 0, end = 0; ok && start < found->count; start = end) {
        const outline *first = &found->items[start];
        while (end < found->count && found->items[end].symbol == first->symbol && found->items[end].root == first->root)
            end++;
        ok = place_namesakes(probes, first, end - start, by_guid, count);
    }
    free(by_guid);
    return ok;
}

static bool place_by_address(bp_probes *probes, const outline *found, const bp_probe_symbol *symbols, size_t count) {
    size_t after = count ? bp_count_up_to(&symbols->address, count, sizeof *symbols, found->lowest) : 0;
    if (!after || found->lowest - symbols[after - 1].address >= symbols[after - 1].size) return true;
    return add_record(probes, found, symbols[after - 1].address, found->base);
}

/* Folded functions have a record each, and so has every inlined function in a build without -g. The symbol's own
 * stands for all, or else the fullest. */
static void keep_one_for_each_address(bp_probes *probes) {
    bp_probe_record *records = probes->records.items;
    size_t kept = 0;
    for (size_t i = 0; i < probes->records.count; i++) {
        if (!kept || records[kept - 1].address != records[i].address) records[kept++] = records[i];
        else if (records[i].claim > records[kept - 1].claim) records[kept - 1] = records[i];
    }
    probes->records.count = kept;
}

static bool find(const bp_source *self, uint64_t place, uint32_t size, bp_positions *out) {
    if (!bp_probes_with_kinds((const bp_probes *)self, place, size, out)) return false;
    for (size_t i = 0; i < out->marks.count; i++) out->marks.items[i].column = out->marks.items[i].column != 0;
    return true;
}

bool bp_probes_index(bp_probes *probes, bp_bytes section, const bp_probe_symbol *symbols, size_t count,
                     bp_error *error) {
    probes->source = (bp_source){find, true};
    probes->section = section;
    if (section.size >= BP_NONE) return bp_fail(error, "its pseudo probes take more than 4 GiB", 0);
    bp_cursor cursor = bp_cursor_over(section, 0);
    addressing addresses = {0};
    outlines named = {0};
    bool ok = true;
    while (ok && bp_cursor_left(&cursor)) {
        outline found = read_outline(&cursor, &addresses);
        if (cursor.failed) {
            BP_FREE(&named);
            return bp_fail(error, "a record of its pseudo probes is damaged", found.position);
        }
        if (!found.probes) continue;
        ok = addresses.absolute ? place_by_address(probes, &found, symbols, count) : BP_PUSH(&named, found);
    }
    ok = ok && place_by_name(probes, &named, symbols, count) && BP_SORT_BY_ADDRESS(&probes->records);
    BP_FREE(&named);
    if (!ok) return bp_no_memory(error);
    keep_one_for_each_address(probes);
    return true;
}

void bp_probes_deinit(bp_probes *probes) { BP_FREE(&probes->records); }

/* A frame in the section's order, which is depth-first. */
typedef struct {
    uint64_t depth;
    bp_frame frame;
    uint32_t position, unread_children;
} visit;

typedef BP_VECTOR(visit) visits;

static bool read_tree(bp_cursor *cursor, uint64_t last, uint64_t address, uint32_t size, visits *tree,
                      bp_positions *out) {
    uint32_t parent = BP_NONE;
    do {
        node each = read_node(cursor, parent == BP_NONE);
        uint32_t frame = (uint32_t)tree->count;
        uint64_t depth = parent == BP_NONE ? 0 : tree->items[parent].depth + 1;
        if (!BP_PUSH(tree, (visit){depth, {each.guid, parent, each.call_site}, frame, (uint32_t)each.children}))
            return false;
        for (uint64_t i = 0; i < each.probes && !cursor->failed; i++) {
            probe found = read_probe(cursor, &last);
            if (found.flags & SENTINEL || last - address >= size) continue;
            if (!BP_PUSH(&out->marks, (bp_mark){(uint32_t)(last - address), frame, found.id, found.flags & KIND_MASK}))
                return false;
        }
        parent = frame;
        while (parent != BP_NONE && !tree->items[parent].unread_children) parent = tree->items[parent].frame.parent;
        if (parent != BP_NONE) tree->items[parent].unread_children--;
    } while (parent != BP_NONE && !cursor->failed);
    return true;
}

static int compare_visits(const void *left, const void *right) {
    const visit *a = left, *b = right;
    if (a->depth != b->depth) return a->depth > b->depth ? 1 : -1;
    return (a->position > b->position) - (a->position < b->position);
}

static int compare_marks(const void *left, const void *right) {
    const bp_mark *a = left, *b = right;
    if (a->offset != b->offset) return a->offset > b->offset ? 1 : -1;
    if (a->frame != b->frame) return a->frame > b->frame ? 1 : -1;
    if (a->line != b->line) return a->line > b->line ? 1 : -1;
    return (a->column > b->column) - (a->column < b->column);
}

static bool list_breadth_first(visits *tree, bp_positions *out) {
    uint32_t *rank = malloc(tree->count * sizeof *rank);
    bool ok = rank && BP_RESERVE(&out->frames, tree->count);
    if (ok) {
        BP_SORT(tree, compare_visits);
        for (uint32_t i = 0; i < tree->count; i++) {
            bp_frame frame = tree->items[i].frame;
            rank[tree->items[i].position] = i;
            if (i) frame.parent = rank[frame.parent];
            out->frames.items[out->frames.count++] = frame;
        }
        for (size_t i = 0; i < out->marks.count; i++) out->marks.items[i].frame = rank[out->marks.items[i].frame];
        BP_SORT(&out->marks, compare_marks);
    }
    free(rank);
    return ok;
}

bool bp_probes_with_kinds(const bp_probes *probes, uint64_t address, uint32_t size, bp_positions *out) {
    out->frames.count = out->marks.count = 0;
    size_t at = BP_LOWER_BOUND(&probes->records, address);
    if (at == probes->records.count || probes->records.items[at].address != address) return true;
    const bp_probe_record *record = &probes->records.items[at];
    bp_cursor cursor = {.bytes = probes->section, .position = record->position};
    visits tree = {0};
    bool ok = read_tree(&cursor, record->base, address, size, &tree, out);
    if (ok && !cursor.failed) ok = list_breadth_first(&tree, out);
    if (!ok || cursor.failed) out->frames.count = out->marks.count = 0;
    BP_FREE(&tree);
    return ok;
}

bool bp_probe_descriptors(bp_bytes section, bp_u64_vector *guids, bp_u64_vector *checksums, bp_error *error) {
    for (bp_cursor cursor = bp_cursor_over(section, 0); bp_cursor_left(&cursor);) {
        size_t start = cursor.position;
        uint64_t guid = bp_read_unsigned(&cursor, 8);
        uint64_t checksum = bp_read_unsigned(&cursor, 8);
        if (!bp_cursor_skip(&cursor, bp_read_uleb128(&cursor)))
            return bp_fail(error, "a descriptor of its pseudo probes is damaged", start);
        if (!BP_PUSH(guids, guid) || !BP_PUSH(checksums, checksum)) return bp_no_memory(error);
    }
    return true;
}
