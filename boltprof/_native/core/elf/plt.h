/* The stubs of the procedure linkage tables, and what their slots are bound to. */
#pragma once

#include "core/elf/image.h"

typedef struct {
    uint64_t address;
    uint64_t slot;      /* the GOT entry that it jumps through */
    const char *symbol; /* the dynamic symbol that the slot is bound to, or NULL */
    uint64_t resolver;  /* or else the address of the IFUNC resolver that fills the slot, or 0 */
} bp_stub;

typedef BP_VECTOR(bp_stub) bp_stubs;

bool bp_is_plt(const bp_image *image, const bp_section *section);

/* Every stub, by address. The caller frees `stubs`, after a failure too. */
bool bp_read_stubs(bp_page_meter *meter, bp_stubs *stubs, bp_error *error);
