#include "core/elf/plt.h"

#include "core/sorted.h"
#include "core/elf/symbols.h"
#include "core/arch/architecture.h"

enum { RELA_SIZE = 24, RESIDENT_SIZE = RELA_SIZE << 15 };

static const bp_plt_kind *kind_of(const bp_image *image, const bp_section *section) {
    if (!section || !section->contents.size) return NULL;
    for (const bp_plt_kind *kind = bp_architecture_for(image->machine)->plt_kinds; kind && kind->name; kind++)
        if (strcmp(kind->name, section->name) == 0) return kind;
    return NULL;
}

bool bp_is_plt(const bp_image *image, const bp_section *section) { return kind_of(image, section) != NULL; }

static bool dynamic_name(const bp_image *image, const bp_section *relocations, const uint8_t *relocation,
                         const char **name, bp_error *error) {
    uint64_t index = bp_load(relocation + 12, 4);
    uint32_t link = relocations->link;
    const bp_section *table = link < image->sections.count ? &image->sections.items[link] : NULL;
    if (!table || index >= table->contents.size / BP_SYMBOL_SIZE)
        return bp_fail(error, "a dynamic relocation has no symbol", bp_file_offset(image, relocation));
    bp_bytes strings;
    if (!bp_linked_strings(image, table, &strings, error)) return false;
    const uint8_t *symbol = table->contents.data + index * BP_SYMBOL_SIZE;
    if (bp_load(symbol, 4) >= strings.size)
        return bp_fail(error, "a symbol's name lies outside the string table", bp_file_offset(image, symbol));
    *name = (const char *)strings.data + bp_load(symbol, 4);
    return true;
}

typedef struct {
    uint64_t address;
    bp_stub *stub;
} got_slot;

typedef BP_VECTOR(got_slot) got_slots;

/* `slots` is sorted, and is not empty. */
static bool bind_slots(bp_page_meter *meter, const bp_section *relocations, const got_slots *slots, bp_error *error) {
    uint32_t irelative = bp_architecture_for(meter->image->machine)->resolver_relocation;
    for (size_t at = 0; at + RELA_SIZE <= relocations->contents.size; at += RELA_SIZE) {
        const uint8_t *relocation = relocations->contents.data + at;
        if (at % RESIDENT_SIZE == 0) bp_meter_drop_pages(meter); /* opening a binary holds the most just now */
        bp_meter_touch(meter, relocation);
        uint64_t slot = bp_load(relocation, 8);
        if (slot < slots->items[0].address || slot > slots->items[slots->count - 1].address) continue;
        for (size_t after = BP_COUNT_UP_TO(slots, slot); after && slots->items[after - 1].address == slot; after--) {
            bp_stub *stub = slots->items[after - 1].stub;
            if (stub->symbol || stub->resolver) break;
            if (bp_load(relocation + 12, 4)) {
                if (!dynamic_name(meter->image, relocations, relocation, &stub->symbol, error)) return false;
            } else if (bp_load(relocation + 8, 4) == irelative) stub->resolver = bp_load(relocation + 16, 8);
        }
    }
    return true;
}

bool bp_read_stubs(bp_page_meter *meter, bp_stubs *stubs, bp_error *error) {
    const bp_image *image = meter->image;
    const bp_architecture *architecture = bp_architecture_for(image->machine);
    for (size_t i = 0; i < image->loaded.count; i++) {
        const bp_section *section = &image->sections.items[image->loaded.items[i]];
        const bp_plt_kind *kind = kind_of(image, section);
        if (kind && !architecture->find_stubs(section, kind->stub_size, stubs)) return bp_no_memory(error);
    }
    if (!stubs->count) return true;

    got_slots slots = {0};
    bool done = true;
    for (size_t i = 0; done && i < stubs->count; i++)
        done = BP_PUSH(&slots, (got_slot){stubs->items[i].slot, &stubs->items[i]});
    done = (done && BP_SORT_BY_ADDRESS(&slots)) || bp_no_memory(error);

    /* In a static executable BOLT reads .rela.dyn alone, so the stubs that GNU ld makes there get no names. */
    bool dynamic = bp_section_of_type(image, BP_SHT_DYNAMIC) != NULL;
    for (size_t i = 0; done && i < image->loaded.count; i++) {
        const bp_section *section = &image->sections.items[image->loaded.items[i]];
        if (section->type != BP_SHT_RELA || (!dynamic && strcmp(section->name, ".rela.dyn") != 0)) continue;
        done = bind_slots(meter, section, &slots, error);
    }
    BP_FREE(&slots);
    return done;
}
