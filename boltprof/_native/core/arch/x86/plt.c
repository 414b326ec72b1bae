/* The stubs of x86-64's procedure linkage tables. */
#include "core/arch/x86/rules.h"

static const char ENDBR64[] = "\xf3\x0f\x1e\xfa";

/* The slot of the stub's `jmp *slot(%rip)`, or 0. Linkers put only a few instructions before that jump. */
static uint64_t slot_of(bp_bytes stub, uint64_t address) {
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
        if (stub.size < length || !bp_starts_with(stub, preludes[i].opcode)) continue;
        stub = (bp_bytes){stub.data + length, stub.size - length};
        address += length;
    }
    if (stub.size < 6 || !bp_starts_with(stub, "\xff\x25")) return 0;
    return address + 6 + (uint64_t)(int32_t)bp_load(stub.data + 2, 4);
}

bool bp_x86_find_stubs(const bp_section *section, size_t stub_size, bp_stubs *stubs) {
    bp_bytes code = section->contents;
    if (bp_starts_with(code, ENDBR64)) stub_size = 16;
    for (size_t at = 0; at + stub_size <= code.size; at += stub_size) {
        bp_stub stub = {.address = section->address + at};
        stub.slot = slot_of((bp_bytes){code.data + at, stub_size}, stub.address);
        if (stub.slot && !BP_PUSH(stubs, stub)) return false;
    }
    return true;
}
