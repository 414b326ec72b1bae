#include "core/cfg/jump_tables.h"

#include "core/sorted.h"

/* The bytes of 32-bit relocations that follow each other from `address` on. */
static uint64_t relative_data_size(const bp_code *code, uint64_t address) {
    size_t after = code->has_relocations ? BP_LOWER_BOUND(&code->table->relative_data, address + 1) : 0;
    if (after == 0) return 0;
    const bp_extent *run = &code->table->relative_data.items[after - 1];
    uint64_t offset = address - run->address;
    return offset < run->size && offset % 4 == 0 ? run->size - offset : 0;
}

bool bp_is_relative_data(const bp_code *code, uint64_t address) { return relative_data_size(code, address) != 0; }

/* The bytes that a table at this address could cover. */
static bp_bytes room_for(const bp_code *code, const bp_jump_table *table) {
    const bp_image *image = &code->table->image;
    const bp_section *section = bp_section_at(image, table->address);
    if (!section || (section->flags & BP_SHF_EXECINSTR)) return (bp_bytes){0};
    bp_bytes room = bp_bytes_at(image, table->address);
    if (code->has_relocations) { /* each entry needs a static relocation, and a PIE's pointers have none */
        uint64_t relocated = table->relative        ? relative_data_size(code, table->address)
                             : image->fixed_address ? room.size
                                                    : 0;
        if (relocated < room.size) room.size = relocated;
    }
    bp_extent object;
    if (room.size && bp_object_containing(code->table, table->address, &object) && object.address == table->address &&
        object.size && object.size < room.size)
        room.size = object.size;
    return room;
}

typedef enum { FOREIGN, EDGE_OF_BODY, INSIDE } target_kind;

static target_kind classify_target(const bp_code *code, uint32_t owner, uint64_t target, uint32_t *holder) {
    const bp_function *function = bp_function_of(code, owner);
    uint64_t offset = target - function->address;
    if (offset == 0 && bp_releases[code->release].own_start_ends_table) return FOREIGN;
    if (offset == 0 || offset == function->size) return EDGE_OF_BODY;
    *holder = owner;
    if (offset < function->size) return INSIDE;
    if (!code->families[owner]) return FOREIGN;
    *holder = bp_function_containing(code->table, target);
    return *holder != BP_NONE && bp_same_family(code, owner, *holder) ? INSIDE : FOREIGN;
}

/* Entries for the function's start or end alone would also describe an array of function pointers. */
static bool looks_like_table(const bp_code *code, const bp_jump_table *table) {
    bp_bytes room = room_for(code, table);
    unsigned inside = 0, at_edge = 0;
    for (size_t i = 0; i < room.size / bp_table_entry_size(table) && inside + at_edge < 2; i++) {
        uint32_t holder;
        target_kind kind = classify_target(code, table->owner, bp_table_target(table, room, i), &holder);
        if (kind == FOREIGN) break;
        if (kind == INSIDE) inside++;
        else at_edge = 1;
    }
    return inside + at_edge >= 2;
}

bp_table_kind bp_table_kind_at(const bp_code *code, uint32_t function, uint64_t address) {
    bp_jump_table table = {.address = address, .owner = function, .relative = true};
    if (looks_like_table(code, &table)) return BP_RELATIVE_TABLE;
    table.relative = false;
    return looks_like_table(code, &table) ? BP_ABSOLUTE_TABLE : BP_NO_TABLE;
}

uint32_t bp_measure_table(const bp_code *code, const bp_jump_table *table, uint64_t next_table) {
    bp_bytes room = room_for(code, table);
    if (next_table - table->address < room.size) room.size = next_table - table->address;
    uint32_t length = 0;
    for (; length < room.size / bp_table_entry_size(table) && length < BP_NONE; length++) {
        uint32_t holder;
        uint64_t target = bp_table_target(table, room, length);
        target_kind kind = classify_target(code, table->owner, target, &holder);
        if (kind == FOREIGN) break;
        if (kind == INSIDE && code->obstacles[holder] == BP_OBSTACLE_NONE &&
            !bp_starts_instruction(code, holder, target - bp_function_of(code, holder)->address))
            break;
    }
    return length;
}

const bp_jump_table *bp_table_containing(const bp_code *code, uint64_t address) {
    size_t after = BP_LOWER_BOUND(&code->found.tables, address + 1);
    if (after == 0) return NULL;
    const bp_jump_table *table = &code->found.tables.items[after - 1];
    return address == table->address || address - table->address < table->length * bp_table_entry_size(table) ? table
                                                                                                              : NULL;
}

const bp_jump_table *bp_next_table_of(const bp_code *code, uint32_t function, size_t *position) {
    size_t at = *position ? *position : BP_LOWER_BOUND(&code->owned, (uint64_t)function << 32);
    if (at == code->owned.count || code->owned.items[at] >> 32 != function) return NULL;
    *position = at + 1;
    return &code->found.tables.items[(uint32_t)code->owned.items[at]];
}
