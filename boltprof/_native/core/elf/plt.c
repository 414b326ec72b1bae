#include "core/elf/plt.h"

#include "core/sorted.h"
#include "core/elf/symbols.h"
#include "core/isa/aarch64_words.h"

enum { RELA_SIZE = 24 };

typedef struct {
    const char *name;
    size_t stub_size;
} plt_kind;

/* What differs between processors. */
typedef struct {
    uint16_t machine;
    uint32_t irelative; /* the relocation that calls an IFUNC resolver */
    plt_kind kinds[4];
    bool (*find_stubs)(const bp_section *section, size_t stub_size, bp_stubs *stubs);
} plt_target;

static const char ENDBR64[] = "\xf3\x0f\x1e\xfa";

static bool starts_with(bp_bytes code, const char *opcode) {
    return code.size >= strlen(opcode) && memcmp(code.data, opcode, strlen(opcode)) == 0;
}

/* The slot of the stub's `jmp *slot(%rip)`, or 0. Linkers put only a few instructions before that jump. */
static uint64_t x86_slot(bp_bytes stub, uint64_t address) {
    static const struct {
        const char *opcode;
        size_t length;
    } preludes[] = {
        {ENDBR64, 4},
        {"\x41\xbb", 6}, /* mov $index, %r11d */
        {"\xf2", 1},     /* the jump's bnd prefix */
        {"\x3e", 1},     /* the jump's notrack prefix */
    };
    for (size_t i = 0; i < BP_LENGTH(preludes); i++) {
        size_t length = preludes[i].length;
        if (stub.size < length || !starts_with(stub, preludes[i].opcode)) continue;
        stub = (bp_bytes){stub.data + length, stub.size - length};
        address += length;
    }
    if (stub.size < 6 || !starts_with(stub, "\xff\x25")) return 0;
    return address + 6 + (uint64_t)(int32_t)bp_load(stub.data + 2, 4);
}

static bool x86_find_stubs(const bp_section *section, size_t stub_size, bp_stubs *stubs) {
    bp_bytes code = section->contents;
    if (starts_with(code, ENDBR64)) stub_size = 16;
    for (size_t at = 0; at + stub_size <= code.size; at += stub_size) {
        bp_stub stub = {.address = section->address + at};
        stub.slot = x86_slot((bp_bytes){code.data + at, stub_size}, stub.address);
        if (stub.slot && !BP_PUSH(stubs, stub)) return false;
    }
    return true;
}

/* Stubs vary in size. Each ends in `br`, after `adrp x16, page` and `ldr x17, [x16, offset]`; nops lie between. */
static bool aarch64_find_stubs(const bp_section *section, size_t word_size, bp_stubs *stubs) {
    bp_stub stub = {.address = section->address};
    uint64_t page = 0;
    for (size_t at = 0; at + word_size <= section->contents.size; at += word_size) {
        uint32_t word = (uint32_t)bp_load(section->contents.data + at, word_size);
        uint64_t address = section->address + at;
        if (word == BP_A64_NOP_WORD && stub.address == address) stub.address += word_size;
        else if (bp_a64_is_adrp(word)) page = bp_a64_page(word, address);
        else if ((word & 0xffc00000) == 0xf9400000) stub.slot = page + (word >> 10 & 0xfff) * 8;
        else if ((word & 0xfffffc1f) == 0xd61f0000) {
            if (stub.slot && !BP_PUSH(stubs, stub)) return false;
            stub = (bp_stub){.address = address + word_size};
        }
    }
    return true;
}

static const plt_target targets[] = {
    {BP_EM_X86_64, 37, {{".plt", 16}, {".plt.got", 8}, {".plt.sec", 8}, {".iplt", 16}}, x86_find_stubs},
    {BP_EM_AARCH64, 1032, {{".plt", 4}, {".plt.got", 4}, {".iplt", 4}}, aarch64_find_stubs},
};

static const plt_target *target_of(const bp_image *image) {
    for (size_t i = 0; i < BP_LENGTH(targets); i++)
        if (targets[i].machine == image->machine) return &targets[i];
    return NULL;
}

static const plt_kind *kind_of(const plt_target *target, const bp_section *section) {
    for (size_t i = 0; target && section && section->contents.size && i < BP_LENGTH(target->kinds); i++)
        if (target->kinds[i].name && strcmp(target->kinds[i].name, section->name) == 0) return &target->kinds[i];
    return NULL;
}

bool bp_is_plt(const bp_image *image, const bp_section *section) { return kind_of(target_of(image), section) != NULL; }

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
    uint32_t irelative = target_of(meter->image)->irelative;
    for (size_t at = 0; at + RELA_SIZE <= relocations->contents.size; at += RELA_SIZE) {
        const uint8_t *relocation = relocations->contents.data + at;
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
    const plt_target *target = target_of(image);
    for (size_t i = 0; i < image->loaded.count; i++) {
        const bp_section *section = &image->sections.items[image->loaded.items[i]];
        const plt_kind *kind = kind_of(target, section);
        if (kind && !target->find_stubs(section, kind->stub_size, stubs)) return bp_no_memory(error);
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
