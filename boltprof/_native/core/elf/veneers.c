/* Linkers name their veneers unless told to discard local symbols, so the gaps between functions are searched first,
 * and code is decoded only if they hold any. */
#include "core/elf/veneers.h"

#include "core/arch/architecture.h"
#include "core/sorted.h"

typedef struct {
    uint64_t address;
    bool is_reached;
} candidate;

typedef struct {
    const bp_function_table *table;
    const bp_architecture *architecture;
    bp_page_meter *meter;
    BP_VECTOR(candidate) candidates;
    bp_instruction_vector instructions;
} search;

static bool search_gap(search *self, const bp_section *section, uint64_t start, uint64_t end) {
    size_t size = self->architecture->veneer_size;
    for (uint64_t at = start; at < end && end - at >= size; at++) {
        const uint8_t *bytes = section->contents.data + at;
        if ((section->address + at) % 2) continue;
        bp_meter_touch(self->meter, bytes);
        if (self->architecture->is_veneer(bytes) &&
            !BP_PUSH(&self->candidates, (candidate){.address = section->address + at}))
            return false;
    }
    return true;
}

static bool search_section(search *self, const bp_section *section) {
    const bp_function_table *table = self->table;
    uint64_t covered = 0, size = section->contents.size;
    for (size_t i = BP_LOWER_BOUND(&table->functions, section->address); i < table->functions.count; i++) {
        const bp_function *function = &table->functions.items[i];
        uint64_t start = function->address - section->address;
        if (start >= size) break;
        if (!search_gap(self, section, covered, start)) return false;
        if (covered < start + function->size) covered = start + function->size;
    }
    return search_gap(self, section, covered, size);
}

static bool follow_branches(search *self, const bp_function *function, bp_u64_vector *addresses) {
    bp_bytes body = bp_bytes_at(&self->table->image, function->address);
    if (body.size > function->size) body.size = function->size;
    bp_meter_touch(self->meter, body.data);
    self->instructions.count = 0;
    for (size_t at = 0; at < body.size;) {
        const bp_extent *island = bp_island_from(self->table, function->address + at);
        bp_bytes code = body;
        if (island && island->address <= function->address + at) {
            at = island->address + island->size - function->address;
            continue;
        }
        if (island && island->address - function->address < code.size) code.size = island->address - function->address;
        if (!self->architecture->sweep(code, &at, &self->instructions)) return false;
        if (at < code.size) return true; /* BOLT forgets the branches of a function that it cannot decode */
    }
    for (size_t i = 0; i < self->instructions.count; i++) {
        const bp_instruction *branch = &self->instructions.items[i];
        if (!bp_flows(branch, BP_DIRECT_FLOWS)) continue;
        uint64_t target = function->address + branch->offset + branch->size + (uint64_t)(int64_t)branch->relative;
        size_t after = BP_COUNT_UP_TO(&self->candidates, target);
        candidate *veneer = after ? &self->candidates.items[after - 1] : NULL;
        if (!veneer || veneer->address != target || veneer->is_reached) continue;
        veneer->is_reached = true;
        if (!BP_PUSH(addresses, target)) return false;
    }
    return true;
}

bool bp_find_veneers(const bp_function_table *table, bp_page_meter *meter, bp_u64_vector *addresses) {
    enum { NEVER_DECODED = BP_FUNCTION_PSEUDO | BP_FUNCTION_HOLDS_OBJECT | BP_FUNCTION_OVERLAPS };
    const bp_image *image = &table->image;
    search self = {.table = table, .architecture = bp_architecture_for(image->machine), .meter = meter};
    if (!self.architecture->is_veneer) return true;
    bool done = true;
    uint64_t searched = 0; /* a damaged file's sections may overlap */
    for (size_t i = 0; done && i < image->loaded.count; i++) {
        const bp_section *section = &image->sections.items[image->loaded.items[i]];
        if (!(section->flags & BP_SHF_EXECINSTR) || section->address < searched) continue;
        searched = section->address + section->size;
        done = search_section(&self, section);
    }
    for (size_t i = 0; done && self.candidates.count && i < table->functions.count; i++)
        if (!(table->functions.items[i].flags & NEVER_DECODED))
            done = follow_branches(&self, &table->functions.items[i], addresses);
    BP_FREE(&self.candidates);
    BP_FREE(&self.instructions);
    return done;
}
