/* A whole ELF file: its symbol, unwind, PLT and relocation tables, and then all its code.
 *
 * Python unpacks the headers, so this reads them only as far as the core needs. The padding of `e_ident` makes the
 * choices that would come from a profile. */
#include <elf.h>

#include "fuzz.h"

enum { MOST_SECTIONS = 64 }; /* each is copied */

static Elf64_Shdr section_header(bp_bytes file, const Elf64_Ehdr *elf, size_t index) {
    Elf64_Shdr header;
    memcpy(&header, file.data + elf->e_shoff + index * sizeof header, sizeof header);
    return header;
}

static bool has_section_headers(bp_bytes file, Elf64_Ehdr *elf) {
    if (file.size < sizeof *elf) return false;
    memcpy(elf, file.data, sizeof *elf);
    return elf->e_shnum <= MOST_SECTIONS && elf->e_shstrndx < elf->e_shnum &&
           bp_within(elf->e_shoff, elf->e_shnum * sizeof(Elf64_Shdr), file.size);
}

static bool add_sections(bp_image *image, const Elf64_Ehdr *elf) {
    bp_bytes file = image->file;
    uint64_t names = section_header(file, elf, elf->e_shstrndx).sh_offset;
    for (size_t i = 0; i < elf->e_shnum; i++) {
        Elf64_Shdr header = section_header(file, elf, i);
        uint64_t name = names + header.sh_name;
        bool has_name = name < file.size && memchr(file.data + name, 0, file.size - name);
        bp_section section = {
            .name = has_name ? (const char *)file.data + name : "",
            .address = header.sh_addr,
            .size = header.sh_size,
            .flags = header.sh_flags,
            .type = header.sh_type,
            .link = header.sh_link,
            .info = header.sh_info,
        };
        bp_error error;
        if (!bp_image_add_section(image, section, header.sh_offset, &error)) return false;
    }
    return true;
}

void check_input(const uint8_t *data, size_t size) {
    Elf64_Ehdr elf;
    if (!has_section_headers((bp_bytes){data, size}, &elf)) return;
    bp_function_table table = {
        .image = {.file = {data, size}, .fixed_address = elf.e_type == ET_EXEC, .machine = elf.e_machine}};
    if (add_sections(&table.image, &elf)) {
        bool has_relocations = bp_section_named(&table.image, ".rela.text");
        const uint8_t *padding = &elf.e_ident[EI_PAD];
        check_binary(&table, (scan_choices){has_relocations, padding[0], padding[1], padding[2]});
    } else {
        bp_function_table_deinit(&table);
    }
}

size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t max_size);

/* Mutates one part in place, because inserting or deleting a byte would move everything after it. */
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max_size, unsigned seed) {
    Elf64_Ehdr elf;
    if (!has_section_headers((bp_bytes){data, size}, &elf)) return LLVMFuzzerMutate(data, size, max_size);
    Elf64_Shdr part = section_header((bp_bytes){data, size}, &elf, seed / 8 % elf.e_shnum);
    if (seed % 8 == 0) {
        part.sh_offset = elf.e_shoff, part.sh_size = elf.e_shnum * sizeof part;
    } else if (seed % 8 < 3) {
        for (size_t i = 0; i < elf.e_shnum && part.sh_type != SHT_SYMTAB; i++)
            part = section_header((bp_bytes){data, size}, &elf, i);
    }
    if (!part.sh_size || !bp_within(part.sh_offset, part.sh_size, size))
        part.sh_offset = 0, part.sh_size = offsetof(Elf64_Ehdr, e_version);
    LLVMFuzzerMutate(data + part.sh_offset, part.sh_size, part.sh_size);
    return size;
}
