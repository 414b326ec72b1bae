#include "core/source/dwarf_marks.h"

#include "core/sorted.h"

enum { MAX_DEPTH = 1024, MAX_ORIGINS = 16, MAX_ENTERED = 64 };

typedef struct {
    uint64_t function;
    uint64_t declared; /* its file's hash << 32 | its line */
    uint32_t parent, call_line;
    uint32_t frame; /* BP_NONE while no mark needs it */
} instance;

typedef struct {
    uint64_t key, instance;
} keyed;

typedef struct {
    const bp_dwarf_file *file;
    const bp_dwarf_unit *unit;
    bp_dwarf_span function;
    BP_VECTOR(instance) instances; /* in the order of their entries */
    bp_dwarf_spans spans;          /* each owned by an instance */
    BP_VECTOR(keyed) by_entry_address, by_declaration;
    bp_u32_vector open; /* a heap of the spans that have begun, with the latest instance on top */
    bp_rows rows;
} tree;

/* FNV-1a. */
static uint64_t hash_of(const uint8_t *text, size_t start, size_t end) {
    uint64_t hash = 0xcbf29ce484222325;
    for (size_t i = start; i < end; i++) hash = (hash ^ text[i]) * 0x100000001b3;
    return hash;
}

/* Compilers spell template arguments differently. Clang even writes `operator<` for int as `operator<<int>`. */
static uint64_t hash_name(bp_bytes name) {
    size_t end = name.size > 0;
    if (bp_starts_with(name, "operator<")) {
        for (end = strlen("operator<"); end < name.size && name.data[end] == '<';) end++;
        if (end < name.size && name.data[end] != '=' && name.data[end] != ' ') end--;
    }
    while (end < name.size && name.data[end] != '<') end++;
    while (end && name.data[end - 1] == ' ') end--;
    return hash_of(name.data, 0, end);
}

/* Without the folder, which the units of one LTO build spell differently. */
static uint64_t hash_file(const bp_lines *lines, uint64_t file) {
    if (file >= lines->files.count) return 0;
    bp_bytes name = lines->files.items[file].name;
    size_t start = name.size;
    while (start && name.data[start - 1] != '/') start--;
    return hash_of(name.data, start, name.size) << 32;
}

/* A definition comes before its declaration in the chain, and repeats only what differs. */
static bool identify(const tree *self, bp_dwarf_entry entry, instance *out, bp_error *error) {
    const bp_dwarf_file *file = self->file;
    const bp_dwarf_unit *unit = self->unit;
    bp_bytes name = {0};
    bool has_line = false, has_file = false;
    for (int step = 0; step < MAX_ORIGINS; step++) {
        if (entry.name.form) name = bp_dwarf_string(file, unit, entry.name, file->sections.info);
        if (entry.name.form && !name.data) return bp_fail(error, "a function's name is not in the file", unit->start);
        if (entry.decl_line.form && !has_line) has_line = true, out->declared |= (uint32_t)entry.decl_line.number;
        if (entry.decl_file.form && !has_file) {
            const bp_lines *lines = bp_dwarf_lines(file, unit);
            if (!lines) return bp_no_memory(error);
            has_file = true, out->declared |= hash_file(lines, entry.decl_file.number);
        }
        if (!entry.origin.form) return out->function = hash_name(name), true;
        uint64_t offset;
        if (!(unit = bp_dwarf_follow(&file, unit, entry.origin, &offset))) break;
        bp_cursor cursor = bp_dwarf_entries_at(file, unit, offset);
        if (!bp_dwarf_read_entry(file, unit, &cursor, &entry)) break;
    }
    return bp_fail(error, "a function's declaration is not in the file", self->unit->start);
}

static bool add_instance(tree *self, const bp_dwarf_entry *entry, uint32_t parent, uint64_t *budget, bp_error *error) {
    const bp_dwarf_file *file = self->file;
    instance new = {.parent = parent, .call_line = (uint32_t)entry->call_line.number, .frame = BP_NONE};
    uint64_t index = self->instances.count, address;
    if (!identify(self, *entry, &new, error)) return false;
    if (!BP_PUSH(&self->instances, new) || !BP_PUSH(&self->by_declaration, (keyed){new.declared, index}) ||
        (bp_dwarf_address(file, self->unit, entry->entry_pc, &address) &&
         !BP_PUSH(&self->by_entry_address, (keyed){address, index})))
        return bp_no_memory(error);
    return !index || bp_dwarf_add_ranges(file, self->unit, entry, index, &self->spans, budget, error);
}

static bool read_instances(tree *self, bp_error *error) {
    const bp_dwarf_file *file = self->file;
    bp_cursor cursor = bp_dwarf_entries_at(file, self->unit, self->function.owner);
    uint64_t budget = bp_dwarf_range_budget(file);
    uint32_t within[MAX_DEPTH]; /* the instance at each depth, or BP_NONE inside a nested function */
    size_t depth = 0;
    do {
        bp_dwarf_entry entry;
        if (!bp_dwarf_read_entry(file, self->unit, &cursor, &entry) || (!depth && !entry.tag))
            return bp_fail(error, "an entry is damaged", self->function.owner);
        uint32_t current = depth && entry.tag != BP_TAG_SUBPROGRAM ? within[depth - 1] : BP_NONE;
        if (!depth || (entry.tag == BP_TAG_INLINED_SUBROUTINE && current != BP_NONE)) {
            if (!add_instance(self, &entry, current, &budget, error)) return false;
            current = (uint32_t)self->instances.count - 1;
        }
        if (!entry.tag) depth--;
        else if (entry.has_children && depth == MAX_DEPTH)
            return bp_fail(error, "a function's entries nest too deeply", self->function.owner);
        else if (entry.has_children) within[depth++] = current;
    } while (depth);
    bp_dwarf_count_read(file, cursor.position - self->function.owner);
    return (BP_SORT_BY_ADDRESS(&self->spans) && BP_SORT_BY_ADDRESS(&self->by_entry_address) &&
            BP_SORT_BY_ADDRESS(&self->by_declaration) && BP_RESERVE(&self->open, self->spans.count)) ||
           bp_no_memory(error);
}

static const bp_dwarf_span *open_span(const tree *self, size_t at) { return &self->spans.items[self->open.items[at]]; }

static void begin_span(tree *self, size_t span) {
    uint32_t *heap = self->open.items;
    size_t at = self->open.count++;
    for (; at && open_span(self, (at - 1) / 2)->owner < self->spans.items[span].owner; at = (at - 1) / 2)
        heap[at] = heap[(at - 1) / 2];
    heap[at] = (uint32_t)span;
}

static void end_top_span(tree *self) {
    uint32_t *heap = self->open.items;
    size_t last = --self->open.count, at = 0;
    for (size_t child; (child = 2 * at + 1) < last; at = child) {
        child += child + 1 < last && open_span(self, child + 1)->owner > open_span(self, child)->owner;
        if (open_span(self, child)->owner <= open_span(self, last)->owner) break;
        heap[at] = heap[child];
    }
    heap[at] = heap[last];
}

static uint32_t enclosing(const tree *self, uint32_t at, uint64_t declared) {
    while (at != BP_NONE && self->instances.items[at].declared != declared) at = self->instances.items[at].parent;
    return at;
}

/* The instance of a row that has no instruction, or BP_NONE. Its function is the last one declared before it in its
 * file. Of that function's instances it is the only one, or one that begins, goes on or ends at the row's address. */
static uint32_t instance_of_view(const tree *self, const bp_lines *lines, bp_row row, uint32_t current,
                                 uint32_t previous) {
    uint64_t place = hash_file(lines, row.file) | row.line;
    size_t count = BP_COUNT_UP_TO(&self->by_declaration, place);
    if (!count || !row.line) return BP_NONE;
    const keyed *last = &self->by_declaration.items[count - 1];
    if (last->key >> 32 != place >> 32) return BP_NONE;
    if (count == 1 || last[-1].key != last->key) return (uint32_t)last->instance;

    uint32_t found = enclosing(self, current, last->key), ended = enclosing(self, previous, last->key);
    if (found != BP_NONE && ended != BP_NONE && found != ended) return BP_NONE;
    if (found == BP_NONE) found = ended;
    const keyed *entered = self->by_entry_address.items;
    size_t first = BP_LOWER_BOUND(&self->by_entry_address, row.address);
    for (size_t i = first; i < self->by_entry_address.count && entered[i].key == row.address; i++) {
        if (i - first == MAX_ENTERED) return BP_NONE;
        if (self->instances.items[entered[i].instance].declared != last->key) continue;
        if (found != BP_NONE && found != entered[i].instance) return BP_NONE;
        found = (uint32_t)entered[i].instance;
    }
    return found;
}

static uint32_t line_within(const instance *function, uint32_t line) {
    return line ? line - (uint32_t)function->declared : BP_NONE;
}

/* Until `number_frames`, a mark's frame is an instance. */
static bool add_mark(tree *self, bp_positions *out, uint64_t address, uint32_t at, uint32_t line) {
    instance *all = self->instances.items;
    for (uint32_t up = at; up != BP_NONE && all[up].frame == BP_NONE; up = all[up].parent) all[up].frame = 0;
    return BP_PUSH(&out->marks,
                   (bp_mark){(uint32_t)(address - self->function.start), at, line_within(&all[at], line), 0});
}

static bool add_marks(tree *self, const bp_lines *lines, bp_positions *out) {
    const bp_row *rows = self->rows.items;
    size_t next_row = 0, next_span = 0;
    uint32_t previous = BP_NONE;
    for (uint64_t address = self->function.start, next; address < self->function.end; address = next) {
        while (next_span < self->spans.count && self->spans.items[next_span].start <= address)
            begin_span(self, next_span++);
        while (self->open.count && open_span(self, 0)->end <= address) end_top_span(self);
        uint32_t current = self->open.count ? (uint32_t)open_span(self, 0)->owner : 0;

        size_t first_row = next_row;
        while (next_row < self->rows.count && rows[next_row].address <= address) next_row++;
        for (size_t i = first_row; i + 1 < next_row; i++) {
            uint32_t at = instance_of_view(self, lines, rows[i], current, previous);
            if (at != BP_NONE && !add_mark(self, out, address, at, rows[i].line)) return false;
        }
        bool changes = next_row > first_row || current != previous;
        if (changes && !add_mark(self, out, address, current, rows[next_row - 1].line)) return false;

        previous = current;
        next = next_row < self->rows.count ? rows[next_row].address : self->function.end;
        if (next_span < self->spans.count && self->spans.items[next_span].start < next)
            next = self->spans.items[next_span].start;
        if (self->open.count && open_span(self, 0)->end < next) next = open_span(self, 0)->end;
    }
    return true;
}

static bool number_frames(tree *self, bp_positions *out) {
    instance *all = self->instances.items;
    for (size_t i = 0; i < self->instances.count; i++) {
        if (all[i].frame == BP_NONE) continue;
        bp_frame frame = {all[i].function, BP_NONE, BP_NONE};
        if (i) frame.parent = all[all[i].parent].frame;
        if (i) frame.call_line = line_within(&all[all[i].parent], all[i].call_line);
        all[i].frame = (uint32_t)out->frames.count;
        if (!BP_PUSH(&out->frames, frame)) return false;
    }
    for (size_t i = 0; i < out->marks.count; i++) out->marks.items[i].frame = all[out->marks.items[i].frame].frame;
    return true;
}

bool bp_dwarf_mark(const bp_dwarf_file *file, const bp_dwarf_unit *unit, bp_dwarf_span function, bp_positions *out,
                   bp_error *error) {
    const bp_lines *lines = bp_dwarf_lines(file, unit);
    if (!lines) return bp_no_memory(error);
    if (!lines->stretches.count) return true;
    tree self = {.file = file, .unit = unit, .function = function};
    bool is_done =
        read_instances(&self, error) && ((bp_lines_between(lines, function.start, function.end, &self.rows) &&
                                          add_marks(&self, lines, out) && number_frames(&self, out)) ||
                                         bp_no_memory(error));
    BP_FREE(&self.instances), BP_FREE(&self.spans), BP_FREE(&self.by_entry_address), BP_FREE(&self.by_declaration);
    BP_FREE(&self.open), BP_FREE(&self.rows);
    return is_done;
}
