/* Memory for one function's draft, given back all at once. When it runs out, control jumps to `failure`, so the steps
 * of a draft need no checks of their own. */
#pragma once

#include <setjmp.h>

#include "core/tables/probing.h"

typedef struct bp_chunk bp_chunk;

typedef struct {
    bp_chunk *chunks;
    uint8_t *next;
    size_t room;
    jmp_buf failure;
} bp_arena;

/* Zeroed. */
void *bp_allocate(bp_arena *arena, size_t count, size_t item_size);
void *bp_regrow(bp_arena *arena, const void *items, size_t *capacity, size_t item_size);

/* Gives back what was allocated since `mark` was copied from `arena->chunks`. NULL gives back everything. */
void bp_arena_release(bp_arena *arena, bp_chunk *mark);

/* Starts a new chunk, and returns the mark that gives back all from here on. */
bp_chunk *bp_arena_mark(bp_arena *arena);

/* Gives back what was allocated between two marks, and keeps what came later. */
void bp_arena_release_between(bp_arena *arena, bp_chunk *earlier, bp_chunk *later);

static inline void bp_require(bp_arena *arena, bool had_memory) {
    if (!had_memory) longjmp(arena->failure, 1);
}

#define BP_NEW(arena, type, count) ((type *)bp_allocate(arena, count, sizeof(type)))

static inline void *bp_copy(bp_arena *arena, const void *items, size_t count, size_t item_size) {
    return count ? memcpy(bp_allocate(arena, count, item_size), items, count * item_size) : bp_allocate(arena, 0, 1);
}

#define BP_COPY(arena, items, count) ((items) = bp_copy(arena, items, count, sizeof *(items)))

/* Appends to a BP_VECTOR that lives in the arena. The item must not refer to the vector's count. */
#define BP_ADD(arena, vector, ...)                                                                                    \
    (((vector)->count == (vector)->capacity                                                                           \
          ? (void)((vector)->items = bp_regrow(arena, (vector)->items, &(vector)->capacity, sizeof *(vector)->items)) \
          : (void)0),                                                                                                 \
     (void)((vector)->items[(vector)->count++] = (__VA_ARGS__)))

#define BP_EACH(type, name, vector) \
    for (type *name = (vector)->items, *name##_end = name ? name + (vector)->count : NULL; name != name##_end; name++)

/* The items of one row of a vector that `first` divides into rows. */
#define BP_EACH_IN(type, name, vector, first, row)                                                        \
    for (type *name = (vector)->items + (first)[row], *name##_end = (vector)->items + (first)[(row) + 1]; \
         name < name##_end; name++)

/* A stable sort of items that begin with their row's 32-bit number. It returns where each row starts. */
uint32_t *bp_group(bp_arena *arena, void *items_field, size_t count, size_t item_size, size_t rows);
#define BP_GROUP(arena, vector, rows)      \
    ((vector)->capacity = (vector)->count, \
     bp_group(arena, &(vector)->items, (vector)->count, sizeof *(vector)->items, rows))

/* Numbers distinct keys from 0, in the order in which they come. All zeros is an empty one. */
typedef struct {
    struct bp_numbered {
        uint64_t key;
        uint32_t number; /* plus 1 */
    } *slots;
    uint32_t count, capacity;
} bp_numbering;

uint32_t bp_number(bp_arena *arena, bp_numbering *numbering, uint64_t key);

/* BP_NONE for a key that has none. */
uint32_t bp_number_of(const bp_numbering *numbering, uint64_t key);

static inline bool bp_has(const bp_numbering *numbering, uint64_t key) {
    return bp_number_of(numbering, key) != BP_NONE;
}

static inline uint64_t bp_combine(uint64_t first, uint64_t second) { return bp_mix(bp_mix(first + 1) ^ second); }
