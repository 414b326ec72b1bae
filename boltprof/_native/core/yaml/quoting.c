#include "core/yaml/quoting.h"

#define DIGITS "0123456789"

static bool is_one_of(bp_bytes text, const char *const *words) {
    for (; *words; words++)
        if (strlen(*words) == text.size && memcmp(*words, text.data, text.size) == 0) return true;
    return false;
}

/* Consumes up to `most` bytes that are in `set`, and counts them. */
static size_t skip(bp_bytes *text, const char *set, size_t most) {
    size_t count = 0;
    while (count < most && count < text->size && text->data[count] && strchr(set, text->data[count])) count++;
    text->data += count;
    text->size -= count;
    return count;
}

/* By YAML 1.2's core schema. A sign needs quotes anyway. */
static bool looks_like_number(bp_bytes text) {
    if (text.size > 2 && text.data[0] == '0' && (text.data[1] == 'x' || text.data[1] == 'o')) {
        bp_bytes digits = {text.data + 2, text.size - 2};
        skip(&digits, text.data[1] == 'x' ? DIGITS "abcdefABCDEF" : "01234567", SIZE_MAX);
        return !digits.size;
    }
    size_t digits = skip(&text, DIGITS, SIZE_MAX);
    if (skip(&text, ".", 1)) digits += skip(&text, DIGITS, SIZE_MAX);
    if (digits && skip(&text, "eE", 1)) {
        skip(&text, "+-", 1);
        digits = skip(&text, DIGITS, SIZE_MAX);
    }
    return digits && !text.size;
}

static bool looks_like_other_type(bp_bytes text) {
    static const char *const words[] = {"null",  "Null", "NULL", "true", "True", "TRUE", "false", "False",
                                        "FALSE", ".inf", ".Inf", ".INF", ".nan", ".NaN", ".NAN",  NULL};
    return (text.size <= 5 && is_one_of(text, words)) || looks_like_number(text);
}

/* The quotation mark that the text needs, or 0. */
static uint8_t choose_quote(bp_bytes text) {
    if (!text.size) return '\'';
    bool is_plain = !memchr(" -,", text.data[0], 3) && text.data[text.size - 1] != ' ';
    for (size_t i = 0; i < text.size; i++) {
        uint8_t byte = text.data[i];
        if ((unsigned)(byte | 0x20) - 'a' < 26 || byte - (unsigned)'0' < 10 || byte == '_') continue;
        if (byte >= 0x7F || (byte < ' ' && byte != '\t')) return '"';
        if (!memchr(".-^, ", byte, 5)) is_plain = false;
    }
    return is_plain && !looks_like_other_type(text) ? 0 : '\'';
}

/* The size of the UTF-8 sequence at the start of `text`, or 0 if there is none. */
static size_t decode(bp_bytes text, uint32_t *code) {
    static const uint32_t lowest[] = {0, 0, 0x80, 0x800, 0x10000};
    uint8_t lead = text.data[0];
    size_t size = lead < 0x80 ? 1 : lead < 0xC0 ? 0 : lead < 0xE0 ? 2 : lead < 0xF0 ? 3 : lead < 0xF8 ? 4 : 0;
    if (!size || size > text.size) return 0;
    *code = size == 1 ? lead : lead & 0x7Fu >> size;
    for (size_t i = 1; i < size; i++) {
        if ((text.data[i] & 0xC0) != 0x80) return 0;
        *code = *code << 6 | (text.data[i] & 0x3F);
    }
    return *code < lowest[size] || *code > 0x10FFFF || (*code >= 0xD800 && *code <= 0xDFFF) ? 0 : size;
}

/* Writes the escape that a character needs, if any. */
static uint8_t *escape(uint32_t code, uint8_t *out) {
    static const char letters[] = "0abtnvfre\"\\N_LP";
    static const uint16_t codes[] = {0, 7, 8, 9, 10, 11, 12, 13, 27, '"', '\\', 0x85, 0xA0, 0x2028, 0x2029};
    for (size_t i = 0; i < BP_LENGTH(codes); i++) {
        if (code != codes[i]) continue;
        *out++ = '\\';
        *out++ = (uint8_t)letters[i];
        return out;
    }
    bool is_control = code < ' ' || (code >= 0x7F && code < 0xA0);
    if (!is_control && code != 0xFEFF && (code & 0xFFFE) != 0xFFFE) return out;
    *out++ = '\\';
    *out++ = code <= 0xFF ? 'x' : code <= 0xFFFF ? 'u' : 'U';
    return bp_yaml_put_hex(code, code <= 0xFF ? 2 : code <= 0xFFFF ? 4 : 8, out);
}

/* No escape stands for a byte that is not UTF-8, but llvm-bolt reads it as it is between double quotes. */
static uint8_t *double_quoted(bp_bytes text, uint8_t *out) {
    while (text.size) {
        uint32_t code = 0;
        size_t size = decode(text, &code);
        uint8_t *end = size ? escape(code, out) : out;
        if (!size) size = 1;
        out = end != out ? end : (uint8_t *)memcpy(out, text.data, size) + size;
        text.data += size;
        text.size -= size;
    }
    return out;
}

uint8_t *bp_yaml_quote(bp_bytes text, uint8_t *out) {
    uint8_t quote = choose_quote(text);
    if (!quote) return (uint8_t *)memcpy(out, text.data, text.size) + text.size;
    *out++ = quote;
    if (quote == '"') {
        out = double_quoted(text, out);
    } else {
        for (size_t i = 0; i < text.size; i++)
            if ((*out++ = text.data[i]) == quote) *out++ = quote;
    }
    *out++ = quote;
    return out;
}
