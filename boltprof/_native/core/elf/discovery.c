/* Builds the function table. Functions are made from symbols, then PLT stubs, then leftover FDEs, and a function's
 * fid is its place in that order. Their ends are settled when every start is known. Nameless veneers come last. */
#include <inttypes.h>
#include <stdio.h>

#include "core/arch/architecture.h"
#include "core/sorted.h"
#include "core/elf/frames.h"
#include "core/elf/functions.h"
#include "core/elf/plt.h"
#include "core/elf/relocations.h"
#include "core/elf/symbols.h"
#include "core/elf/veneers.h"

typedef struct {
    bp_function_table *table;
    bp_error *error;
    bp_symbols symbols;
    bp_frames frames;
    size_t next_frame;         /* the first that does not start below the symbol being visited */
    bp_name_table file_counts; /* (stem, FILE text) to the latest name that has both */
    uint32_t anonymous;
    bp_u8_vector spelling;
    bp_page_meter meter;
} builder;

static uint32_t smaller(uint64_t a, uint64_t b) {
    uint64_t least = a < b ? a : b;
    return least < UINT32_MAX ? (uint32_t)least : UINT32_MAX;
}

static bool holds(const bp_function *function, uint64_t address) {
    return address - function->address < function->size;
}

static bool add_function(builder *b, uint64_t address, uint64_t size, uint32_t flags) {
    uint32_t fid = (uint32_t)b->table->functions.count + 1;
    bp_function function = {.address = address, .size = smaller(size, UINT32_MAX), .fid = fid, .flags = flags};
    return BP_PUSH(&b->table->functions, function) || bp_no_memory(b->error);
}

/* Among the first `sorted` functions. */
static bp_function *function_before(const builder *b, size_t sorted, uint64_t address) {
    size_t after = bp_count_up_to(b->table->functions.items, sorted, sizeof(bp_function), address);
    return after ? &b->table->functions.items[after - 1] : NULL;
}

static bp_function *function_at(const builder *b, size_t sorted, uint64_t address) {
    bp_function *function = function_before(b, sorted, address);
    return function && function->address == address ? function : NULL;
}

/* Whether `symbol` marks a place in `function` rather than ending it. Assembly labels are untyped locals. */
static bool is_label_of(const builder *b, const bp_symbol *symbol, const bp_function *function) {
    bool label =
        (symbol->size == 0 && holds(function, symbol->address)) || (symbol->type == BP_STT_NOTYPE && !symbol->global);
    const bp_image *image = &b->table->image;
    return label && bp_section_at(image, symbol->address) == bp_section_at(image, function->address);
}

/* Symbols */

/* M in `stem/FILE/M`, for the name that is added next. */
static bool count_in_file(builder *b, bp_name *name) {
    const bp_names *names = &b->table->names;
    uint32_t file = names->files.items[name->file].text, position = (uint32_t)names->all.count;
    uint32_t hash = (uint32_t)bp_mix((uint64_t)name->stem << 32 | file);
    bp_name_search search = bp_name_table_search(&b->file_counts, hash);
    for (uint32_t *latest; (latest = bp_name_table_next(&b->file_counts, &search));) {
        const bp_name *other = &names->all.items[*latest];
        if (other->stem != name->stem || names->files.items[other->file].text != file) continue;
        name->file_number = other->file_number + 1;
        *latest = position;
        return true;
    }
    return bp_name_table_add(&b->file_counts, hash, position) || bp_no_memory(b->error);
}

static bool name_anonymous(builder *b, const bp_symbol *symbol, bool own) {
    char text[32];
    size_t size = (size_t)snprintf(text, sizeof text, "ANONYMOUS.%" PRIu32, b->anonymous++);
    bp_name name = {.address = symbol->address, .file = BP_NONE, .own = own};
    return bp_names_make_text(&b->table->names, text, "", &name.stem, b->error) &&
           bp_names_add_symbol(&b->table->names, name, bp_name_hash(text, size), true, b->error);
}

static bool name_symbol(builder *b, const bp_symbol *symbol, bool own) {
    if (symbol->stem == BP_NONE) return name_anonymous(b, symbol, own);
    bp_names *names = &b->table->names;
    bp_stem *stem = &b->symbols.stems.items[symbol->stem];
    bp_name name = {.address = symbol->address, .stem = stem->text, .file = symbol->file, .own = own};
    bool findable = !symbol->global || stem->first_global == BP_NONE;
    if (!symbol->global) name.number = ++stem->locals_seen & INT32_MAX;
    else if (findable) stem->first_global = (uint32_t)(symbol - b->symbols.all.items);
    else if (!BP_PUSH(&b->table->repeated_globals, stem->text)) return bp_no_memory(b->error);
    if (!stem->names_code) return true;

    if (symbol->type == BP_STT_FUNC && name.file != BP_NONE && names->files.items[name.file].text != BP_NONE) {
        name.file_number = 1;
        if (stem->repeated && !count_in_file(b, &name)) return false;
    }
    return bp_names_add_symbol(names, name, stem->hash, findable, b->error);
}

static bool add_object(builder *b, uint64_t address, uint32_t size) {
    bp_function_table *table = b->table;
    if (table->functions.count && table->functions.items[table->functions.count - 1].address == address) return true;
    uint32_t outer = table->objects.count ? (uint32_t)table->objects.count - 1 : BP_NONE;
    if (outer != BP_NONE && table->objects.items[outer].address == address) {
        if (size > table->objects.items[outer].size) table->objects.items[outer].size = size;
        return true;
    }
    while (outer != BP_NONE && address - table->objects.items[outer].address >= table->objects.items[outer].size)
        outer = table->objects.items[outer].outer;
    return BP_PUSH(&table->objects, (bp_object){address, size, outer}) || bp_no_memory(b->error);
}

/* Makes a function at the symbol, or gives the one that is there another name. */
static bool start_function(builder *b, const bp_symbol *symbol, const bp_function *previous) {
    uint64_t size = symbol->size;
    uint32_t flags = 0;
    while (b->next_frame < b->frames.count && b->frames.items[b->next_frame].address < symbol->address) b->next_frame++;
    /* BOLT misses an overlap with the very last FDE. */
    if (b->next_frame < b->frames.count) {
        const bp_frame *frame = &b->frames.items[b->next_frame];
        if (frame->address == symbol->address) size = frame->size > size ? frame->size : size;
        else if (b->next_frame && symbol->address - frame[-1].address < frame[-1].size) flags = BP_FUNCTION_OVERLAPS;
    }
    if ((!previous || previous->address != symbol->address) && !add_function(b, symbol->address, 0, flags))
        return false;
    bp_function *function = &b->table->functions.items[b->table->functions.count - 1];
    if (size > function->size) function->size = smaller(size, UINT32_MAX);
    const bp_stem *stem = symbol->stem == BP_NONE ? NULL : &b->symbols.stems.items[symbol->stem];
    if (stem && stem->dotted) function->flags |= BP_FUNCTION_DOTTED_NAME;
    if (stem && stem->names_part) function->flags |= BP_FUNCTION_PART_NAME;
    return name_symbol(b, symbol, true);
}

static bool repeats_a_global(const builder *b, const bp_symbol *symbol) {
    if (!symbol->global || symbol->stem == BP_NONE) return false;
    uint32_t first = b->symbols.stems.items[symbol->stem].first_global;
    return first != BP_NONE && b->symbols.all.items[first].address == symbol->address &&
           b->symbols.all.items[first].size == symbol->size;
}

static bool visit_symbol(builder *b, bp_symbol *symbol) {
    bp_function_table *table = b->table;
    if (symbol->type == BP_STT_SECTION && bp_is_plt(&table->image, bp_section_at(&table->image, symbol->address)))
        return true;
    if (repeats_a_global(b, symbol)) return true;

    const bp_function *previous = table->functions.count ? &table->functions.items[table->functions.count - 1] : NULL;
    bool starts = symbol->in_code && bp_bytes_at(&table->image, symbol->address).size;
    if (starts && previous && holds(previous, symbol->address)) {
        starts = symbol->type == BP_STT_FUNC && symbol->address == previous->address;
        symbol->sized_entry = symbol->type == BP_STT_FUNC && !starts && !is_label_of(b, symbol, previous);
    } else if (starts && previous && previous->size == 0) {
        starts = !is_label_of(b, symbol, previous);
    }
    if (starts) return start_function(b, symbol, previous);
    if (symbol->sized_entry && !BP_PUSH(&table->symbol_entries, symbol->address)) return bp_no_memory(b->error);
    return name_symbol(b, symbol, false) && add_object(b, symbol->address, symbol->sized_entry ? 0 : symbol->size);
}

static bool add_symbol_functions(builder *b) {
    bp_function_table *table = b->table;
    size_t in_code = 0, count = b->symbols.all.count;
    for (size_t i = 0; i < count; i++) in_code += b->symbols.all.items[i].in_code;
    size_t roomy = in_code + in_code / 16; /* with stubs and namesakes, so that growing rarely has to copy */
    if (!BP_RESERVE(&table->functions, roomy) || !BP_RESERVE(&table->names.all, roomy) ||
        !BP_RESERVE(&table->objects, count - in_code) || !BP_RESERVE(&table->names.unindexed, 2 * roomy))
        return bp_no_memory(b->error);
    bp_will_fill(table->names.all.items, in_code * sizeof *table->names.all.items);
    for (size_t i = 0; i < count; i++)
        if (!visit_symbol(b, &b->symbols.all.items[i])) return false;
    BP_FREE(&b->symbols.stems);
    bp_name_table_deinit(&b->file_counts);
    return bp_names_index_symbols(&table->names, b->error);
}

/* Data in code runs from a `$d` to the next `$x`, function symbol or section end. */
static bool add_islands(builder *b) {
    const bp_marker *markers = b->symbols.markers.items;
    const bp_symbol *symbols = b->symbols.all.items;
    uint64_t end = 0;
    for (size_t m = 0, code = 0, s = 0; m < b->symbols.markers.count; m++) {
        uint64_t start = markers[m].address;
        if (!markers[m].starts_data || start < end || (m && markers[m - 1].address == start)) continue;
        end = start + bp_bytes_at(&b->table->image, start).size;
        while (code < b->symbols.markers.count && (markers[code].starts_data || markers[code].address <= start)) code++;
        if (code < b->symbols.markers.count && markers[code].address < end) end = markers[code].address;
        for (; s < b->symbols.all.count && symbols[s].address < end; s++)
            if (symbols[s].address >= start && symbols[s].type == BP_STT_FUNC) end = symbols[s].address;
        if (end > start && !BP_PUSH(&b->table->islands, (bp_extent){start, end - start})) return bp_no_memory(b->error);
    }
    return true;
}

/* PLT stubs */

/* A stub is named after its target's primary name when the binary defines the target, and else after the dynamic
 * symbol. `*name` is NULL for a stub that leads nowhere. */
static bool name_of_target(builder *b, const bp_stub *stub, const char **name) {
    const bp_names *names = &b->table->names;
    uint64_t target = stub->resolver;
    if ((*name = stub->symbol)) {
        bp_meter_touch(&b->meter, stub->symbol);
        bp_bytes symbol = {(const uint8_t *)stub->symbol, strlen(stub->symbol)};
        const bp_name *defined = bp_names_find(names, symbol, &b->meter);
        target = defined ? defined->address : 0;
    }
    const bp_name *primary = bp_first_symbol_name(names, target);
    if (!primary) return true;
    if (!bp_spell_name(names, primary, false, &b->meter, &b->spelling)) return bp_no_memory(b->error);
    *name = (const char *)b->spelling.items;
    return true;
}

static bool add_plt_section(builder *b, const bp_section *section, const bp_stubs *stubs, size_t sorted) {
    bp_names *names = &b->table->names;
    const uint32_t flags = BP_FUNCTION_PLT | BP_FUNCTION_PSEUDO;
    bp_function *head = function_at(b, sorted, section->address);
    bool has_head = head != NULL;
    if (head) head->flags |= BP_FUNCTION_PSEUDO;

    size_t end = BP_COUNT_UP_TO(stubs, section->address + section->size - 1);
    for (size_t i = section->address ? BP_COUNT_UP_TO(stubs, section->address - 1) : 0; i < end; i++) {
        const bp_stub *stub = &stubs->items[i];
        const char *target;
        if (!name_of_target(b, stub, &target)) return false;
        if (!target) continue;
        bp_function *named = function_at(b, sorted, stub->address);
        if (named) named->flags |= flags;
        else if (!add_function(b, stub->address, 0, flags)) return false;
        if (!bp_names_add_made(names, stub->address, target, "@PLT", b->error)) return false;
        has_head |= stub->address == section->address;
    }
    return has_head || (add_function(b, section->address, 0, BP_FUNCTION_PSEUDO) &&
                        bp_names_add_made(names, section->address, "__BOLT_PSEUDO_", section->name, b->error));
}

static bool add_plt_functions(builder *b) {
    const bp_image *image = &b->table->image;
    size_t sorted = b->table->functions.count;
    bp_stubs stubs = {0};
    bool done = bp_read_stubs(&b->meter, &stubs, b->error);
    for (size_t i = 0; done && i < image->loaded.count; i++) {
        const bp_section *section = &image->sections.items[image->loaded.items[i]];
        if (bp_is_plt(image, section)) done = add_plt_section(b, section, &stubs, sorted);
    }
    BP_FREE(&stubs);
    return done && (BP_MERGE_BY_ADDRESS(&b->table->functions, sorted) || bp_no_memory(b->error));
}

/* FDEs */

static bool add_frame_functions(builder *b) {
    bp_function_table *table = b->table;
    size_t sorted = table->functions.count, after = 0;
    for (size_t i = 0; i < b->frames.count; i++) {
        const bp_frame *frame = &b->frames.items[i];
        while (after < sorted && table->functions.items[after].address <= frame->address) after++;
        bp_function *before = after ? &table->functions.items[after - 1] : NULL;
        if (table->functions.count > sorted) {
            bp_function *latest = &table->functions.items[table->functions.count - 1];
            if (!before || latest->address > before->address) before = latest;
        }
        if (before && before->address == frame->address) before->lsda = frame->lsda;
        else if ((!before || !holds(before, frame->address)) && bp_bytes_at(&table->image, frame->address).size) {
            char address[24];
            snprintf(address, sizeof address, "%" PRIx64, frame->address);
            if (!add_function(b, frame->address, frame->size, 0) ||
                !bp_names_add_made(&table->names, frame->address, "__BOLT_FDE_FUNCat", address, b->error))
                return false;
            table->functions.items[table->functions.count - 1].lsda = frame->lsda;
        }
    }
    return BP_MERGE_BY_ADDRESS(&table->functions, sorted) || bp_no_memory(b->error);
}

/* Ends */

/* A function may run up to the next function, the end of its section, or the first symbol that is not its label. */
static bool settle_ends(builder *b) {
    bp_function_table *table = b->table;
    const bp_symbol *symbols = b->symbols.all.items;
    size_t at = 0, sized_entries = table->symbol_entries.count;
    for (size_t i = 0; i < table->functions.count; i++) {
        bp_function *function = &table->functions.items[i];
        uint32_t in_file = smaller(bp_bytes_at(&table->image, function->address).size, UINT32_MAX), room = in_file;
        if (i + 1 < table->functions.count) room = smaller(room, function[1].address - function->address);
        uint32_t obstacle = BP_FUNCTION_OVERLAPS;
        for (; at < b->symbols.all.count && symbols[at].address < function->address + room; at++) {
            const bp_symbol *symbol = &symbols[at];
            if (symbol->address <= function->address || symbol->sized_entry) continue;
            if (!is_label_of(b, symbol, function)) {
                room = (uint32_t)(symbol->address - function->address);
                obstacle = BP_FUNCTION_HOLDS_OBJECT;
            } else if (!symbol->private_label && !BP_PUSH(&table->symbol_entries, symbol->address))
                return bp_no_memory(b->error);
        }
        if (room < function->size) {
            function->flags |= obstacle;
            room = function->size = smaller(function->size, in_file);
        } else if (!function->size && !(function->flags & BP_FUNCTION_OVERLAPS)) function->size = room;
        function->max_size = room;
    }

    bp_u64_vector *entries = &table->symbol_entries;
    if (!BP_MERGE_BY_ADDRESS(entries, sized_entries)) return bp_no_memory(b->error);
    size_t kept = 0;
    for (size_t i = 0; i < entries->count; i++)
        if (!kept || entries->items[kept - 1] != entries->items[i]) entries->items[kept++] = entries->items[i];
    entries->count = kept;
    return true;
}

static bool add_veneer_functions(builder *b) {
    bp_function_table *table = b->table;
    size_t sorted = table->functions.count, size = bp_architecture_for(table->image.machine)->veneer_size;
    bp_u64_vector veneers = {0};
    bool done = bp_find_veneers(table, &b->meter, &veneers) || bp_no_memory(b->error);
    for (size_t i = 0; done && i < veneers.count; i++) {
        uint64_t address = veneers.items[i];
        if (bp_bytes_at(&table->image, address).size < size || function_at(b, sorted, address)) continue;
        char digits[24];
        snprintf(digits, sizeof digits, "%" PRIx64, address);
        done = add_function(b, address, size, BP_FUNCTION_VENEER) &&
               bp_names_add_made(&table->names, address, "FUNCat0x", digits, b->error);
        if (done) table->functions.items[table->functions.count - 1].max_size = (uint32_t)size;
    }
    BP_FREE(&veneers);
    return done && (BP_MERGE_BY_ADDRESS(&table->functions, sorted) || bp_no_memory(b->error));
}

static bool find_relative_data(bp_function_table *table) {
    const bp_image *image = &table->image;
    const bp_architecture *architecture = bp_architecture_for(image->machine);
    if (!architecture->classify_relocation) return true;
    bp_extent *run = NULL;
    uint32_t type = 0; /* types come in long runs, so the last one's class is kept */
    bp_relocation_class class = architecture->classify_relocation(type);
    for (size_t s = 0; s < image->sections.count; s++) {
        const bp_section *listing = &image->sections.items[s], *section = bp_relocated_section(image, listing);
        if (!section || (section->flags & BP_SHF_EXECINSTR)) continue;
        for (size_t i = 0; i < bp_relocation_count(listing); i++) {
            bp_relocation relocation = bp_next_relocation(image, listing, i);
            if (relocation.type != type) class = architecture->classify_relocation(type = relocation.type);
            if (class != BP_RELATIVE32_RELOCATION) continue;
            if (!run || run->address + run->size != relocation.place) {
                if (!BP_PUSH(&table->relative_data, (bp_extent){relocation.place, 0})) return false;
                run = &table->relative_data.items[table->relative_data.count - 1];
            }
            run->size += 4;
        }
    }
    BP_SORT(&table->relative_data, bp_compare_keys);
    size_t kept = 0;
    for (size_t i = 0; i < table->relative_data.count; i++) { /* relocations out of order leave runs that touch */
        bp_extent *runs = table->relative_data.items;
        if (kept && runs[kept - 1].address + runs[kept - 1].size == runs[i].address)
            runs[kept - 1].size += runs[i].size;
        else runs[kept++] = runs[i];
    }
    table->relative_data.count = kept;
    BP_SHRINK(&table->relative_data);
    return true;
}

bool bp_function_table_build(bp_function_table *table, bp_error *error) {
    builder b = {.table = table, .error = error, .meter = {.image = &table->image}};
    bool done =
        bp_symbols_read(&b.symbols, &table->names, &b.meter, error) && bp_read_frames(&b.meter, &b.frames, error);
    bp_meter_drop_pages(&b.meter);
    done = done && add_islands(&b) && add_symbol_functions(&b) && add_plt_functions(&b) && add_frame_functions(&b) &&
           settle_ends(&b) && add_veneer_functions(&b) && bp_names_finish(&table->names, &b.meter, error);

    bp_symbols_deinit(&b.symbols);
    bp_name_table_deinit(&b.file_counts);
    BP_FREE(&b.frames);
    BP_FREE(&b.spelling);
    BP_SHRINK(&table->functions);
    BP_SHRINK(&table->symbol_entries);
    BP_SHRINK(&table->objects);
    BP_SHRINK(&table->islands);
    bp_drop_pages(&table->image);
    done = done && (find_relative_data(table) || bp_no_memory(error));
    bp_drop_pages(&table->image);
    return done;
}
