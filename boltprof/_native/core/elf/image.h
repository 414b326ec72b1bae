/* An ELF file's bytes and section headers. Every section's range is checked against the file on creation. */
#ifndef BP_IMAGE_H
#define BP_IMAGE_H

#include "core/base.h"

enum { BP_SHF_WRITE = 1, BP_SHF_ALLOC = 2, BP_SHF_EXECINSTR = 4, BP_SHF_TLS = 0x400 };
enum { BP_SHT_SYMTAB = 2, BP_SHT_RELA = 4, BP_SHT_NOBITS = 8, BP_SHT_DYNSYM = 11, BP_SHT_RELR = 19 };
enum { BP_EM_X86_64 = 62, BP_EM_AARCH64 = 183 };

typedef struct {
    const char *name;
    uint64_t address, size, flags;
    bp_bytes contents; /* empty for SHT_NOBITS */
    uint32_t type, link, info;
} bp_section;

typedef struct {
    bp_bytes file;
    bool mapped;        /* `file` is a read-only file mapping, so its pages can be dropped and read again */
    bool fixed_address; /* ET_EXEC */
    uint16_t machine;
    BP_VECTOR(bp_section) sections; /* by ELF index */
    bp_u32_vector loaded;           /* the sections that occupy addresses, by address */
} bp_image;

/* The loaded section that holds `address`, or NULL. */
const bp_section *bp_section_at(const bp_image *image, uint64_t address);

/* The file's bytes from `address` to the end of its section; empty if there are none. */
bp_bytes bp_bytes_at(const bp_image *image, uint64_t address);

/* Takes the file's pages out of the resident set. Long loops call it every few megabytes. Thread-safe. */
void bp_drop_pages(const bp_image *image);

#endif
