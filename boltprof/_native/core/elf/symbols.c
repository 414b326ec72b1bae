#include "core/elf/symbols.h"

#include "core/arch/architecture.h"
#include "core/sorted.h"

enum { SHN_UNDEF = 0, SHN_LORESERVE = 0xff00, SHN_ABS = 0xfff1, SHN_XINDEX = 0xffff };
enum { MOST_SYMBOLS = 999999999 }; /* so that `/N` has at most nine digits */

typedef struct {
    uint32_t name;
    uint8_t info, other;
    uint16_t section;
    uint64_t value, size;
} elf_symbol;

_Static_assert(sizeof(elf_symbol) == BP_SYMBOL_SIZE, "elf_symbol is the file's layout");

/* A symbol whose name is hashed, waiting for its slot to reach the cache. */
typedef struct {
    uint32_t symbol;
    bp_stem stem;
} waiting_name;

typedef struct {
    bp_symbols *symbols;
    bp_names *names;
    bp_page_meter *meter;
    bp_error *error;
    bp_bytes table, wide_sections;
    bp_name_table stem_index;
    waiting_name waiting[BP_PREFETCH_DISTANCE];
    size_t waiting_count;
} reader;

void bp_symbols_deinit(bp_symbols *symbols) {
    BP_FREE(&symbols->markers);
    BP_FREE(&symbols->all);
    BP_FREE(&symbols->stems);
}

static bool damaged(const reader *r, const char *cause, size_t index) {
    return bp_fail(r->error, cause, bp_file_offset(r->meter->image, r->table.data + index * BP_SYMBOL_SIZE));
}

/* Filled in place: a copy of fields that were just written one by one would stall. */
static void read_stem(reader *r, uint32_t text, bp_stem *stem) {
    const char *name = bp_text(r->names, text);
    size_t size = strlen(name);
    if (size > r->names->longest_text) r->names->longest_text = size;
    *stem = (bp_stem){.text = text, .first_global = BP_NONE};
    stem->dotted = memchr(name, '.', size) != NULL;
    stem->names_part = stem->dotted && (strstr(name, ".cold") || strstr(name, ".warm"));
    stem->hash = bp_name_hash(name, size);
}

static bool intern(reader *r, const bp_stem *fresh, uint32_t *stem) {
    bp_name_search search = bp_name_table_search(&r->stem_index, fresh->hash);
    for (const uint32_t *found; (found = bp_name_table_next(&r->stem_index, &search));) {
        bp_stem *known = &r->symbols->stems.items[*found];
        if (known->text != fresh->text) {
            bp_meter_touch(r->meter, bp_text(r->names, known->text));
            if (strcmp(bp_text(r->names, known->text), bp_text(r->names, fresh->text)) != 0) continue;
        }
        known->text = fresh->text; /* the latest copy is the likeliest to be resident */
        known->repeated = true;
        known->names_code |= fresh->names_code;
        *stem = *found;
        return true;
    }
    *stem = (uint32_t)r->symbols->stems.count;
    return (BP_PUSH(&r->symbols->stems, *fresh) && bp_name_table_add(&r->stem_index, fresh->hash, *stem)) ||
           bp_no_memory(r->error);
}

static bool intern_waiting(reader *r) {
    for (size_t i = 0; i < r->waiting_count; i++)
        if (!intern(r, &r->waiting[i].stem, &r->symbols->all.items[r->waiting[i].symbol].stem)) return false;
    r->waiting_count = 0;
    return true;
}

/* Files with one name share their text, so texts can be compared in place of names. */
static bool add_file(reader *r, uint32_t text) {
    bp_hashed_text file = {BP_NONE, 0};
    if (*bp_text(r->names, text)) {
        bp_stem stem;
        read_stem(r, text, &stem);
        file.hash = stem.hash;
        if (!intern(r, &stem, &file.text)) return false;
    }
    return BP_PUSH(&r->names->files, file) || bp_no_memory(r->error);
}

static bool is_code(const bp_section *section) {
    return section && (section->flags & BP_SHF_EXECINSTR) && section->contents.size;
}

static bool is_hot_marker(const char *name) { return !strcmp(name, "__hot_start") || !strcmp(name, "__hot_end"); }

static bool is_reserved_space_marker(const char *name) {
    return !strcmp(name, "__bolt_reserved_start") || !strcmp(name, "__bolt_reserved_end");
}

static bool is_mapping_symbol(const bp_image *image, const elf_symbol *raw, const char *name) {
    if (name[0] != '$' || (raw->info & 15) != BP_STT_NOTYPE || raw->size) return false;
    const bp_architecture *architecture = bp_architecture_for(image->machine);
    return architecture->is_mapping_symbol && architecture->is_mapping_symbol(name);
}

/* `section` is NULL for an absolute symbol. */
static bool add_symbol(reader *r, const elf_symbol *raw, const bp_section *section) {
    uint32_t text = raw->name;
    uint8_t type = raw->info & 15;
    if (type == BP_STT_SECTION && section && !*bp_text(r->names, text) &&
        !bp_names_make_text(r->names, section->name, "", &text, r->error))
        return false;
    const char *name = bp_text(r->names, text);
    bool may_be_marker = name[0] == '_' && name[1] == '_';
    if (may_be_marker && is_hot_marker(name)) return true;

    bool inside = section && raw->value - section->address < section->size;
    if (is_mapping_symbol(r->meter->image, raw, name))
        return !inside || !is_code(section) || BP_PUSH(&r->symbols->markers, (bp_marker){raw->value, name[1] == 'd'}) ||
               bp_no_memory(r->error);
    bool global = raw->info >> 4 != 0;
    if (!BP_PUSH(&r->symbols->all, (bp_symbol){.stem = BP_NONE})) return bp_no_memory(r->error);
    bp_symbol *symbol = &r->symbols->all.items[r->symbols->all.count - 1];
    symbol->address = raw->value;
    symbol->size = raw->size < UINT32_MAX ? (uint32_t)raw->size : UINT32_MAX;
    symbol->file = global || !r->names->files.count ? BP_NONE : (uint32_t)r->names->files.count - 1;
    symbol->type = type;
    symbol->global = global;
    symbol->in_code = inside && is_code(section) && !(may_be_marker && is_reserved_space_marker(name));
    symbol->private_label = bp_is_private_label(name);
    if (!*name) return true;

    bool prefixed = name[0] == 'P' && name[1] == 'G' && bp_is_private_label(name + 2);
    waiting_name *waiting = &r->waiting[r->waiting_count++];
    waiting->symbol = (uint32_t)r->symbols->all.count - 1;
    read_stem(r, prefixed ? text + 2 : text, &waiting->stem);
    waiting->stem.names_code = is_code(inside ? section : bp_section_at(r->meter->image, raw->value));
    bp_prefetch_slot(&r->stem_index, waiting->stem.hash);
    return r->waiting_count < BP_LENGTH(r->waiting) || intern_waiting(r);
}

static bool read_symbol(reader *r, size_t index) {
    const bp_image *image = r->meter->image;
    elf_symbol raw;
    bp_meter_touch(r->meter, r->table.data + index * sizeof raw);
    memcpy(&raw, r->table.data + index * sizeof raw, sizeof raw);
    if (raw.section == SHN_UNDEF) return true;
    if (raw.name >= r->names->strings.size) return damaged(r, "a symbol's name lies outside the string table", index);
    bp_meter_touch(r->meter, bp_text(r->names, raw.name));
    if ((raw.info & 15) == BP_STT_FILE) return add_file(r, raw.name);
    if (raw.value == 0) return true;
    if (raw.section == SHN_ABS) return add_symbol(r, &raw, NULL);

    uint64_t number = raw.section;
    if (number == SHN_XINDEX)
        number = index < r->wide_sections.size / 4 ? bp_load(r->wide_sections.data + 4 * index, 4) : UINT64_MAX;
    else if (number >= SHN_LORESERVE) return true;
    if (number >= image->sections.count) return damaged(r, "a symbol lies in a section that does not exist", index);
    const bp_section *section = &image->sections.items[number];
    if (!(section->flags & BP_SHF_ALLOC) || raw.value < section->address) return true;
    return !bp_within(raw.value - section->address, raw.size, section->size) || add_symbol(r, &raw, section);
}

static void prefetch_name(const reader *r, size_t index) {
    if (index >= r->table.size / BP_SYMBOL_SIZE) return;
    uint64_t name = bp_load(r->table.data + index * BP_SYMBOL_SIZE, 4);
    if (name < r->names->strings.size) __builtin_prefetch(r->names->strings.data + name);
}

enum { RANKS = 3 };

static int rank_of(const bp_symbol *symbol) {
    return symbol->type == BP_STT_FUNC ? 0 : symbol->type == BP_STT_SECTION ? 2 : 1;
}

/* At one address functions come first and sections last. Other ties keep table order. */
static bool order_ties(bp_symbol *symbols, size_t count) {
    for (size_t start = 0, end; start < count; start = end) {
        bool ordered = true;
        for (end = start + 1; end < count && symbols[end].address == symbols[start].address; end++)
            ordered &= rank_of(&symbols[end - 1]) <= rank_of(&symbols[end]);
        if (ordered) continue;
        size_t tied = end - start, at = start;
        bp_symbol *copy = malloc(tied * sizeof *copy);
        if (!copy) return false;
        memcpy(copy, symbols + start, tied * sizeof *copy);
        for (int rank = 0; rank < RANKS; rank++)
            for (size_t i = 0; i < tied; i++)
                if (rank_of(&copy[i]) == rank) symbols[at++] = copy[i];
        free(copy);
    }
    return true;
}

bool bp_symbols_read(bp_symbols *symbols, bp_names *names, bp_page_meter *meter, bp_error *error) {
    const bp_section *table = bp_section_of_type(meter->image, BP_SHT_SYMTAB);
    if (!table || !table->contents.size) return true;
    const bp_section *wide = bp_section_of_type(meter->image, BP_SHT_SYMTAB_SHNDX);
    reader r = {.symbols = symbols, .names = names, .meter = meter, .error = error, .table = table->contents};
    if (wide) r.wide_sections = wide->contents;
    size_t count = r.table.size / BP_SYMBOL_SIZE;
    if (r.table.size % BP_SYMBOL_SIZE) return damaged(&r, "the symbol table ends inside a symbol", count);
    if (!bp_linked_strings(meter->image, table, &names->strings, error)) return false;
    if (count > MOST_SYMBOLS || names->strings.size >= BP_NONE) return damaged(&r, "the symbol table is too large", 0);

    bool done = (BP_RESERVE(&symbols->all, count) && BP_RESERVE(&symbols->stems, count) &&
                 bp_name_table_reserve(&r.stem_index, count)) ||
                bp_no_memory(error);
    for (size_t i = 0; done && i < count; i++) {
        prefetch_name(&r, i + BP_PREFETCH_DISTANCE);
        done = read_symbol(&r, i);
    }
    done = done && intern_waiting(&r);
    bp_name_table_deinit(&r.stem_index);
    bp_meter_drop_pages(meter);
    if (!done) return false;

    /* Until here a file's text was its stem's index, because a stem's text moves from copy to copy. */
    for (size_t i = 0; i < names->files.count; i++) {
        uint32_t *text = &names->files.items[i].text;
        if (*text != BP_NONE) *text = symbols->stems.items[*text].text;
    }
    return (BP_SORT_BY_ADDRESS(&symbols->markers) && BP_SORT_BY_ADDRESS(&symbols->all) &&
            order_ties(symbols->all.items, symbols->all.count)) ||
           bp_no_memory(error);
}
