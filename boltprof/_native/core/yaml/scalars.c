#include "core/yaml/scalars.h"

#define MAX_KEY_SIZE 128

const uint8_t bp_yaml_hex_digits[256] = {
    ['0'] = 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, ['A'] = 11, 12, 13, 14, 15, 16, ['a'] = 11, 12, 13, 14, 15, 16,
};

static bool is_letter(uint8_t byte) { return (unsigned)(byte | 0x20) - 'a' < 26 || byte == '_'; }

static bool is_word_byte(uint8_t byte) { return is_letter(byte) || byte - (unsigned)'0' < 10 || byte == '-'; }

size_t bp_yaml_key_size(const uint8_t *at) {
    if (!is_letter(*at)) return 0;
    size_t size = 1;
    while (is_word_byte(at[size])) size++;
    return size <= MAX_KEY_SIZE && at[size] == ':' && bp_yaml_is_blank(at[size + 1]) ? size : 0;
}

bool bp_yaml_word(bp_yaml_cursor *cursor, const char *const *words, uint64_t *position) {
    size_t size = 0;
    while (is_word_byte(cursor->at[size])) size++;
    for (size_t i = 0; words[i]; i++) {
        if (strlen(words[i]) != size || memcmp(words[i], cursor->at, size) != 0) continue;
        cursor->at += size;
        *position = i;
        return true;
    }
    return false;
}

static bool append(bp_yaml_cursor *cursor, bp_u8_vector *text, const uint8_t *start, const uint8_t *end) {
    return bp_append(text, (bp_bytes){start, (size_t)(end - start)}) || bp_yaml_stop_at(cursor, BP_YAML_NO_MEMORY);
}

static bool append_utf8(bp_yaml_cursor *cursor, bp_u8_vector *text, uint32_t code) {
    static const uint8_t lead[] = {0, 0, 0xC0, 0xE0, 0xF0};
    if (code > 0x10FFFF || (code >= 0xD800 && code <= 0xDFFF)) return false;
    uint8_t bytes[4];
    size_t size = code < 0x80 ? 1 : code < 0x800 ? 2 : code < 0x10000 ? 3 : 4;
    for (size_t i = size - 1; i > 0; i--, code >>= 6) bytes[i] = 0x80 | (code & 0x3F);
    bytes[0] = (uint8_t)(lead[size] | code);
    return append(cursor, text, bytes, bytes + size);
}

/* Reads what follows a backslash. NULL if it is no escape. */
static const uint8_t *escape(const uint8_t *at, uint32_t *code) {
    static const char letters[] = "0abtnvfre \"/\\N_LP";
    static const uint16_t codes[] = {0, 7, 8, 9, 10, 11, 12, 13, 27, ' ', '"', '/', '\\', 0x85, 0xA0, 0x2028, 0x2029};
    const char *letter = memchr(letters, *at, BP_LENGTH(codes));
    if (letter) {
        *code = codes[letter - letters];
        return at + 1;
    }
    size_t digits = *at == 'x' ? 2 : *at == 'u' ? 4 : *at == 'U' ? 8 : 0;
    if (!digits) return NULL;
    for (*code = 0, at++; digits--; at++) {
        if (!bp_yaml_hex_digits[*at]) return NULL;
        *code = *code << 4 | (bp_yaml_hex_digits[*at] - 1u);
    }
    return at;
}

static bool double_quoted(bp_yaml_cursor *cursor, bp_u8_vector *text) {
    for (const uint8_t *at = cursor->at + 1;;) {
        const uint8_t *start = at;
        while (*at >= ' ' && *at != '"' && *at != '\\') at++;
        if (*at < ' ' || !append(cursor, text, start, at)) return false;
        if (*at++ == '"') {
            cursor->at = at;
            return true;
        }
        uint32_t code;
        if (!(at = escape(at, &code)) || !append_utf8(cursor, text, code)) return false;
    }
}

static bool single_quoted(bp_yaml_cursor *cursor, bp_u8_vector *text) {
    for (const uint8_t *at = cursor->at + 1;; at += 2) {
        const uint8_t *start = at;
        while ((*at >= ' ' || *at == '\t') && *at != '\'') at++;
        if (*at != '\'') return false;
        bool doubled = at[1] == '\'';
        if (!append(cursor, text, start, at + doubled)) return false;
        if (!doubled) {
            cursor->at = at + 1;
            return true;
        }
    }
}

/* Stops at the first byte that could mean something else. If that does not end the value, the caller declines. */
static bool plain(bp_yaml_cursor *cursor, bool in_flow, bp_u8_vector *text) {
    const uint8_t *start = cursor->at, *at = start;
    if (*at <= ' ' || strchr("-?:,[]{}#&*!|>'\"%@`", *at)) return false;
    for (; *at >= ' '; at++) {
        if (*at == ':' ? at[1] <= ' ' : *at == '#' && at[-1] == ' ') break;
        if (in_flow && strchr(",[]{}:?", *at)) break;
    }
    while (at[-1] == ' ') at--;
    cursor->at = at;
    return append(cursor, text, start, at);
}

bool bp_yaml_text(bp_yaml_cursor *cursor, bool in_flow, bp_u8_vector *text) {
    if (*cursor->at == '"') return double_quoted(cursor, text);
    return *cursor->at == '\'' ? single_quoted(cursor, text) : plain(cursor, in_flow, text);
}
