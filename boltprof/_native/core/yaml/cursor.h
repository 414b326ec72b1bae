/* A position in YAML text, and the spaces, comments and line breaks between tokens.
 *
 * The text ends in a line feed. No token contains one, so a loop over a token needs no other bound, and only the step
 * to the next line looks for the end. A function that returns false declines the text, unless it has set `stop`. */
#pragma once

#include "core/yaml/scanner.h"

#define BP_YAML_END_INDENT (-1) /* the end of the file closes every collection */

typedef struct {
    const uint8_t *at, *end, *line_start;
    ptrdiff_t indent; /* of the current line */
    uint64_t line;
    bool is_last; /* no more text follows `end` */
    bp_yaml_stop stop;
} bp_yaml_cursor;

static inline bool bp_yaml_stop_at(bp_yaml_cursor *cursor, bp_yaml_stop stop) {
    cursor->stop = stop;
    return false;
}

static inline bool bp_yaml_is_blank(uint8_t byte) { return byte == ' ' || byte == '\n' || byte == '\r'; }

/* A third of BOLT's layout is runs of spaces, so they go eight at a time. */
static inline const uint8_t *bp_yaml_after_spaces(const uint8_t *at, const uint8_t *end) {
    for (; end - at >= 8; at += 8) {
        uint64_t others = bp_load(at, 8) ^ 0x2020202020202020u;
        if (others) return at + __builtin_ctzll(others) / 8;
    }
    while (*at == ' ') at++;
    return at;
}

static inline void bp_yaml_skip_spaces(bp_yaml_cursor *cursor) {
    cursor->at = bp_yaml_after_spaces(cursor->at, cursor->end);
}

/* Whether only a comment or a line break follows. The cursor is past any spaces. */
static inline bool bp_yaml_at_line_end(const bp_yaml_cursor *cursor) {
    const uint8_t *at = cursor->at;
    return *at == '\n' || *at == '\r' || (*at == '#' && (at == cursor->line_start || at[-1] == ' '));
}

/* Moves to the first token of the line that starts at `start`. */
static inline bool bp_yaml_enter_line(bp_yaml_cursor *cursor, const uint8_t *start) {
    cursor->at = cursor->line_start = start;
    if (start == cursor->end) {
        cursor->indent = BP_YAML_END_INDENT;
        return cursor->is_last || bp_yaml_stop_at(cursor, BP_YAML_NEEDS_MORE);
    }
    bp_yaml_skip_spaces(cursor);
    cursor->indent = cursor->at - start;
    return *cursor->at != '\t';
}

/* Expects the line to be over, and moves to the next one with a token. */
static inline bool bp_yaml_next_line(bp_yaml_cursor *cursor) {
    if (*cursor->at != '\n') {
        bp_yaml_skip_spaces(cursor);
        if (!bp_yaml_at_line_end(cursor)) return false;
    }
    do {
        const uint8_t *at = cursor->at;
        if (*at != '\n') {
            while (*at >= ' ' || *at == '\t') at++;
            if (*at == '\r') at++;
            if (*at != '\n') return false;
        }
        cursor->line++;
        if (!bp_yaml_enter_line(cursor, at + 1)) return false;
    } while (cursor->indent != BP_YAML_END_INDENT && bp_yaml_at_line_end(cursor));
    return true;
}

/* Moves to the next token inside brackets. An unindented line could be a document marker, so it is declined. */
static inline __attribute__((always_inline)) bool bp_yaml_skip_in_flow(bp_yaml_cursor *cursor) {
    while (*cursor->at == ' ') cursor->at++;
    return *cursor->at > '#' || !bp_yaml_at_line_end(cursor) || (bp_yaml_next_line(cursor) && cursor->indent > 0);
}

static inline bool bp_yaml_at_item(const bp_yaml_cursor *cursor, ptrdiff_t indent) {
    return cursor->indent == indent && cursor->at[0] == '-' && bp_yaml_is_blank(cursor->at[1]);
}
