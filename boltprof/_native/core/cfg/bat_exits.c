#include "core/cfg/bat_exits.h"

#include "core/arch/architecture.h"

enum { LONGEST_INSTRUCTION = 16 };

typedef struct {
    const bp_bat *bat;
    const bp_function_table *table;
    uint32_t origin;
    bp_instruction_vector decoded;
} finder;

static bool is_own(const finder *self, uint64_t address) {
    uint32_t function = bp_function_containing(self->table, address);
    if (function == BP_NONE) return false;
    const bp_bat_part *part = bp_bat_part_at(self->bat, self->table->functions.items[function].address);
    return part && part->origin == self->origin;
}

/* `decoded` starts at `address`. BP_FLOW_PLAIN stands for all that stays in the function, or returns. */
static bp_flow exit_flow(const finder *self, uint64_t address, bool starts_block) {
    size_t at = 0;
    while (at < self->decoded.count && self->decoded.items[at].flow == BP_FLOW_PREFIX) at++;
    if (at == self->decoded.count) return BP_FLOW_PLAIN;
    const bp_instruction *found = &self->decoded.items[at];
    uint64_t target = address + found->offset + found->size + (uint64_t)(int64_t)found->relative;
    switch (found->flow) {
    case BP_FLOW_CALL:
    case BP_FLOW_INDIRECT_CALL:
    case BP_FLOW_INDIRECT_JUMP: return found->flow;
    case BP_FLOW_JUMP: return is_own(self, target) ? BP_FLOW_PLAIN : BP_FLOW_TAIL_CALL;
    /* BOLT makes these of jumps to a tail call. One that starts a block has no entry to say where that call was. */
    case BP_FLOW_CONDITIONAL_JUMP:
        return starts_block || is_own(self, target) ? BP_FLOW_PLAIN : BP_FLOW_CONDITIONAL_TAIL_CALL;
    default: return BP_FLOW_PLAIN;
    }
}

static bool add_exits(finder *self, const bp_bat_part *part, bp_u32_vector *exits) {
    const bp_architecture *architecture = bp_architecture_for(self->table->image.machine);
    uint32_t block = 0;
    for (uint32_t i = 0; architecture->decode && i < part->entry_count; i++) {
        const bp_bat_entry *entry = &self->bat->entries.items[part->first_entry + i];
        uint64_t address = part->address + entry->offset;
        if (!entry->is_branch) block = entry->original;
        /* Of entries that share an address, translation gives the last. Deleted blocks lie past the end. */
        if ((i + 1 < part->entry_count && entry[1].offset == entry->offset) || !is_own(self, address)) continue;
        bp_bytes bytes = bp_bytes_at(&self->table->image, address);
        if (bytes.size > LONGEST_INSTRUCTION) bytes.size = LONGEST_INSTRUCTION;
        size_t position = self->decoded.count = 0;
        if (!architecture->sweep(bytes, &position, &self->decoded)) return false;
        bp_flow flow = exit_flow(self, address, !entry->is_branch);
        if (flow != BP_FLOW_PLAIN &&
            !(BP_PUSH(exits, (uint32_t)entry->original) && BP_PUSH(exits, block) && BP_PUSH(exits, flow)))
            return false;
    }
    return true;
}

bool bp_bat_exits(const bp_bat *bat, uint32_t origin, const bp_function_table *table, bp_u32_vector *exits) {
    finder self = {.bat = bat, .table = table, .origin = origin};
    bool done = true;
    for (uint32_t at = bat->origins.items[origin].first_part; done && at != BP_NONE; at = bat->parts.items[at].next)
        done = add_exits(&self, &bat->parts.items[at], exits);
    BP_FREE(&self.decoded);
    return done;
}
