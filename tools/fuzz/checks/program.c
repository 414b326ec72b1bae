/* Makes a sound binary around fuzzed code and data, so that mutations reach the decoder and not the ELF checks.
 *
 * An input is a header, its symbols, its relocations, the data, and then the code. seeds.py writes the same layout. */
#include <elf.h>

#include "core/elf/cursor.h"
#include "fuzz.h"

enum { NO_SECTION, TEXT, DATA, SYMBOLS, STRINGS, TEXT_RELOCATIONS, DATA_RELOCATIONS };
enum { HAS_RELOCATIONS = 1, FIXED_ADDRESS = 2, DATA_IS_WRITABLE = 4, DATA_IS_RELATIVE = 8 };

static const char strings[] = "\0f\0$d\0$x";

static const char riscv_attributes[] = "A\x32\0\0\0riscv\0\1\x28\0\0\0\5rv64i2p1_m2p0_a2p1_d2p2_c2p0_v1p0";

static const struct {
    uint8_t name, type, section;
} symbol_kinds[] = {
    {1, STT_FUNC, TEXT},   {1, STT_NOTYPE, TEXT}, {1, STT_OBJECT, TEXT},
    {1, STT_OBJECT, DATA}, {3, STT_NOTYPE, TEXT}, {6, STT_NOTYPE, TEXT},
};

static void add_section(bp_image *image, bp_section header, const void *contents, size_t size) {
    bp_error error;
    image->file = (bp_bytes){contents, size};
    header.size = size;
    REQUIRE(bp_image_add_section(image, header, 0, &error));
}

bp_bytes check_program(bp_bytes input, uint16_t machine, uint32_t relative_relocation) {
    bp_cursor in = bp_cursor_over(input, 0);
    uint8_t flags = bp_read_byte(&in);
    scan_choices choices = {.has_relocations = flags & HAS_RELOCATIONS, .dialect = flags >> 4};
    choices.skipped = bp_read_byte(&in);
    choices.in_family = bp_read_byte(&in);
    uint64_t addresses[DATA + 1] = {0};
    for (int section = TEXT; section <= DATA; section++) addresses[section] = bp_read_unsigned(&in, 4);
    size_t data_size = bp_read_unsigned(&in, 2);
    size_t symbol_count = bp_read_byte(&in) % 16, relocation_count = bp_read_byte(&in) % 16;

    Elf64_Sym symbols[16] = {0};
    for (size_t i = 1; i <= symbol_count; i++) {
        size_t kind = bp_read_byte(&in) % BP_LENGTH(symbol_kinds);
        symbols[i].st_name = symbol_kinds[kind].name;
        symbols[i].st_info = ELF64_ST_INFO(STB_LOCAL, symbol_kinds[kind].type);
        symbols[i].st_shndx = symbol_kinds[kind].section;
        symbols[i].st_value = addresses[symbols[i].st_shndx] + bp_read_unsigned(&in, 2);
        symbols[i].st_size = bp_read_unsigned(&in, 2);
    }
    Elf64_Rela relocations[16];
    for (size_t i = 0; i < relocation_count; i++) {
        uint64_t symbol = bp_read_byte(&in);
        relocations[i].r_info = ELF64_R_INFO(symbol, bp_read_unsigned(&in, 2));
        relocations[i].r_offset = addresses[TEXT] + bp_read_unsigned(&in, 2);
        relocations[i].r_addend = bp_read_signed(&in, 2);
    }
    bp_bytes data = bp_cursor_take(&in, data_size).bytes, text = bp_cursor_take(&in, bp_cursor_left(&in)).bytes;
    if (in.failed) return input;

    BP_VECTOR(Elf64_Rela) table_entries = {0};
    for (size_t at = 0; (flags & DATA_IS_RELATIVE) && at + 4 <= data.size; at += 4)
        REQUIRE(BP_PUSH(&table_entries, (Elf64_Rela){addresses[DATA] + at, ELF64_R_INFO(1, relative_relocation), 0}));

    bp_function_table table = {.image = {.machine = machine, .fixed_address = flags & FIXED_ADDRESS}};
    bp_image *image = &table.image;
    bp_section loaded = {.name = ".text", .type = SHT_PROGBITS, .flags = SHF_ALLOC | SHF_EXECINSTR};
    add_section(image, (bp_section){.name = ""}, NULL, 0);
    loaded.address = addresses[TEXT];
    add_section(image, loaded, text.data, text.size);
    loaded.name = ".rodata", loaded.address = addresses[DATA];
    loaded.flags = SHF_ALLOC | (flags & DATA_IS_WRITABLE ? SHF_WRITE : 0);
    add_section(image, loaded, data.data, data.size);
    add_section(image, (bp_section){.name = ".symtab", .type = SHT_SYMTAB, .link = STRINGS}, symbols,
                (symbol_count + 1) * sizeof *symbols);
    add_section(image, (bp_section){.name = ".strtab", .type = SHT_STRTAB}, strings, sizeof strings);
    add_section(image, (bp_section){.name = ".rela.text", .type = SHT_RELA, .link = SYMBOLS, .info = TEXT}, relocations,
                relocation_count * sizeof *relocations);
    add_section(image, (bp_section){.name = ".rela.rodata", .type = SHT_RELA, .link = SYMBOLS, .info = DATA},
                table_entries.items, table_entries.count * sizeof(Elf64_Rela));
    if (machine == EM_RISCV)
        add_section(image, (bp_section){.name = ".riscv.attributes", .type = SHT_LOPROC + 3}, riscv_attributes,
                    sizeof riscv_attributes);
    image->file = input;
    check_binary(&table, choices);
    BP_FREE(&table_entries);
    return text;
}
