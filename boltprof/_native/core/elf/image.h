/* An ELF file's bytes and section headers. Every section's range is checked against the file on creation. */
#pragma once

#include "core/base.h"

enum { BP_SHF_WRITE = 1, BP_SHF_ALLOC = 2, BP_SHF_EXECINSTR = 4, BP_SHF_TLS = 0x400 };
enum { BP_SHT_SYMTAB = 2, BP_SHT_RELA = 4, BP_SHT_DYNAMIC = 6, BP_SHT_NOBITS = 8 };
enum { BP_SHT_SYMTAB_SHNDX = 18, BP_SHT_RELR = 19 };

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

/* Fill in the first four fields, add every section in order, then index them. `add` copies `header` and its name,
 * and finds the contents at `offset`. */
bool bp_image_add_section(bp_image *image, bp_section header, uint64_t offset, bp_error *error);
bool bp_image_index_sections(bp_image *image, bp_error *error);
void bp_image_deinit(bp_image *image);

/* The first section of that name or type, or NULL. */
const bp_section *bp_section_named(const bp_image *image, const char *name);
const bp_section *bp_section_of_type(const bp_image *image, uint32_t type);

/* The string table that `section` links to. It is known to end in a NUL. */
bool bp_linked_strings(const bp_image *image, const bp_section *section, bp_bytes *strings, bp_error *error);

static inline uint64_t bp_file_offset(const bp_image *image, const uint8_t *place) {
    return place ? (uint64_t)(place - image->file.data) : 0;
}

/* The loaded section that holds `address`, or NULL. */
const bp_section *bp_section_at(const bp_image *image, uint64_t address);

/* The file's bytes from `address` to the end of its section; empty if there are none. */
bp_bytes bp_bytes_at(const bp_image *image, uint64_t address);

/* Takes the file's pages out of the resident set. Long loops call it every few megabytes. Thread-safe. */
void bp_drop_pages(const bp_image *image);

/* Bounds the resident pages of a reader that jumps about. Linux maps 64 KiB around each fault, so the meter counts
 * windows of that size, and drops the pages at 12 MiB. Start one as `{.image = image}`; it serves one thread. */
enum { BP_WINDOW_BITS = 16, BP_WINDOW_LIMIT = 192 };

typedef struct {
    const bp_image *image;
    uint32_t windows;
    bool seen[4096];
} bp_page_meter;

void bp_meter_drop_pages(bp_page_meter *meter);

static inline void bp_meter_touch(bp_page_meter *meter, const void *place) {
    bool *seen = &meter->seen[((uintptr_t)place >> BP_WINDOW_BITS) % BP_LENGTH(meter->seen)];
    if (*seen) return;
    if (meter->windows == BP_WINDOW_LIMIT) bp_meter_drop_pages(meter);
    meter->windows++;
    *seen = true;
}
