/* Which extensions a binary has: those that its attributes list, and compressed instructions if its header says so. */
#include "core/arch/riscv/decoder.h"
#include "core/cfg/xxh3.h"
#include "core/elf/cursor.h"

enum { SHT_RISCV_ATTRIBUTES = 0x70000003, TAG_FILE = 1, TAG_ARCH = 5, FLAGS_OFFSET = 48, FLAG_COMPRESSED = 1 };
enum { MOST_BYTES = 1 << 13 }; /* of attributes: a list of all extensions has a third of that */

/* A condition is met if a binary has both extensions of one of its ways. */
typedef struct {
    uint8_t condition, one, other; /* the last two in `extension_names` */
} rv_way;

#include "generated/riscv_extensions.inc"

static bool is_digit(uint8_t byte) { return byte >= '0' && byte <= '9'; }

/* "zve32x1p0" is version 1.0 of zve32x. */
static bp_bytes without_version(bp_bytes item) {
    size_t size = item.size;
    while (size && is_digit(item.data[size - 1])) size--;
    if (size < 2 || item.data[size - 1] != 'p' || !is_digit(item.data[size - 2])) return item;
    for (size--; size && is_digit(item.data[size - 1]);) size--;
    return (bp_bytes){item.data, size};
}

static void turn_on(bool *has, bp_bytes name) {
    for (size_t i = 0; i < BP_LENGTH(extension_names); i++)
        has[i] |= strlen(extension_names[i]) == name.size && !memcmp(extension_names[i], name.data, name.size);
}

static bp_bytes text_of(const char *text) { return (bp_bytes){(const uint8_t *)text, strlen(text)}; }

bp_riscv_isa bp_riscv_isa_named(bp_bytes list, bool has_compressed) {
    bool has[BP_LENGTH(extension_names)] = {0};
    turn_on(has, text_of("i"));
    if (has_compressed) turn_on(has, text_of("zca"));
    for (size_t start = 0, end; start < list.size; start = end + 1) {
        for (end = start; end < list.size && list.data[end] != '_';) end++;
        turn_on(has, without_version((bp_bytes){list.data + start, end - start}));
    }
    bp_riscv_isa isa = {0};
    for (const rv_way *way = ways; way < ways + BP_LENGTH(ways); way++)
        isa.meets[way->condition] |= has[way->one] && has[way->other];
    return isa;
}

static bp_bytes read_text(bp_cursor *in) {
    bp_cursor ahead = *in;
    size_t size = 0;
    while (bp_read_byte(&ahead)) size++;
    bp_bytes text = bp_cursor_take(in, size).bytes;
    bp_read_byte(in);
    return in->failed ? (bp_bytes){0} : text;
}

/* A part's length counts itself, and the `before` bytes of its tag. */
static bp_cursor read_part(bp_cursor *in, size_t before) {
    return bp_cursor_take(in, bp_read_unsigned(in, 4) - 4 - before);
}

/* Each vendor has a part, with one for the whole file in it. There, odd tags have a text and even ones a number. */
bp_bytes bp_riscv_extension_list(bp_bytes attributes) {
    bp_cursor in = bp_cursor_over(attributes, 0);
    if (bp_read_byte(&in) != 'A') return (bp_bytes){0};
    while (!in.failed && bp_cursor_left(&in)) {
        bp_cursor vendor = read_part(&in, 0);
        bp_bytes name = read_text(&vendor);
        if (name.size != 5 || memcmp(name.data, "riscv", 5) || bp_read_byte(&vendor) != TAG_FILE) continue;
        for (bp_cursor file = read_part(&vendor, 1); !file.failed && bp_cursor_left(&file);) {
            uint64_t tag = bp_read_uleb128(&file);
            if (tag == TAG_ARCH) return read_text(&file);
            if (tag % 2) read_text(&file);
            else bp_read_uleb128(&file);
        }
    }
    return (bp_bytes){0};
}

/* Each function is decoded on its own, and reading the list takes longer than that. So a thread keeps its last. */
const bp_riscv_isa *bp_riscv_isa_of(const bp_image *image) {
    static _Thread_local bp_riscv_isa isa;
    static _Thread_local uint64_t known;
    const bp_section *section = bp_section_of_type(image, SHT_RISCV_ATTRIBUTES);
    bp_bytes attributes = section && section->contents.size ? section->contents : text_of("");
    if (attributes.size > MOST_BYTES) attributes.size = MOST_BYTES;
    bool has_compressed = image->file.size > FLAGS_OFFSET && image->file.data[FLAGS_OFFSET] & FLAG_COMPRESSED;
    uint64_t key = bp_xxh3(attributes) << 2 | (uint64_t)has_compressed << 1 | 1;
    if (key != known) isa = bp_riscv_isa_named(bp_riscv_extension_list(attributes), has_compressed), known = key;
    return &isa;
}

const bp_riscv_isa *bp_riscv_usual_isa(void) {
    static _Thread_local bp_riscv_isa isa;
    static _Thread_local bool known;
    if (!known)
        isa = bp_riscv_isa_named(text_of("m_a_d_c_b_v_zifencei_zicond_zimop_zcmop_zcb_zfa_zawrs_zfhmin_zvfhmin_zvbb_"
                                         "zicbom_zicbop_zicboz"),
                                 true);
    known = true;
    return &isa;
}
