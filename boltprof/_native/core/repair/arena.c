#include "core/repair/arena.h"

/* Under the sanitizer each allocation is a chunk, so that it sees an overrun. */
#if defined(__SANITIZE_ADDRESS__) || defined(FUZZING_BUILD_MODE_UNSAFE_FOR_PRODUCTION)
enum { CHUNK_SIZE = 1 };
#else
enum { CHUNK_SIZE = 60 * 1024 };
#endif

struct bp_chunk {
    bp_chunk *older;
    uint64_t bytes[];
};

void *bp_allocate(bp_arena *arena, size_t count, size_t item_size) {
    bp_require(arena, count < UINT32_MAX);
    size_t size = (count * item_size + 7) & ~(size_t)7;
    if (size > arena->room || !arena->next) {
        size_t room = size > CHUNK_SIZE ? size : CHUNK_SIZE;
        bp_chunk *chunk = malloc(sizeof *chunk + room);
        bp_require(arena, chunk != NULL);
        chunk->older = arena->chunks;
        arena->chunks = chunk;
        if (size >= CHUNK_SIZE) return memset(chunk->bytes, 0, size);
        arena->next = (uint8_t *)chunk->bytes, arena->room = room;
    }
    arena->next += size, arena->room -= size;
    return memset(arena->next - size, 0, size);
}

void *bp_regrow(bp_arena *arena, const void *items, size_t *capacity, size_t item_size) {
    void *grown = bp_allocate(arena, 2 * *capacity + 16, item_size);
    if (*capacity) memcpy(grown, items, *capacity * item_size);
    *capacity = 2 * *capacity + 16;
    return grown;
}

bp_chunk *bp_arena_mark(bp_arena *arena) {
    arena->next = NULL, arena->room = 0;
    return arena->chunks;
}

void bp_arena_release(bp_arena *arena, bp_chunk *mark) {
    for (bp_chunk *chunk; (chunk = bp_arena_mark(arena)) != mark; free(chunk)) arena->chunks = chunk->older;
}

void bp_arena_release_between(bp_arena *arena, bp_chunk *earlier, bp_chunk *later) {
    bp_chunk **link = &arena->chunks;
    while (*link != later) link = &(*link)->older;
    for (bp_chunk *chunk; (chunk = *link) != earlier; free(chunk)) *link = chunk->older;
}

static inline void deal_out(uint8_t *sorted, const uint8_t *items, size_t count, size_t item_size, uint32_t *next) {
    for (; count--; items += item_size) memcpy(sorted + next[bp_load(items, 4)]++ * item_size, items, item_size);
}

uint32_t *bp_group(bp_arena *arena, void *items_field, size_t count, size_t item_size, size_t rows) {
    uint32_t *first = BP_NEW(arena, uint32_t, rows + 2);
    uint8_t *items, *sorted = bp_allocate(arena, count, item_size);
    memcpy(&items, items_field, sizeof items);
    for (size_t i = 0; i < count; i++) first[bp_load(items + i * item_size, 4) + 2]++;
    for (size_t row = 0; row < rows; row++) first[row + 2] += first[row + 1];
    if (item_size == 12) deal_out(sorted, items, count, 12, first + 1); /* the commonest size needs no call to copy */
    else deal_out(sorted, items, count, item_size, first + 1);
    memcpy(items_field, &sorted, sizeof sorted);
    return first;
}

static struct bp_numbered *slot_of(const bp_numbering *numbering, uint64_t key) {
    size_t mask = numbering->capacity - 1, at = bp_mix(key) & mask;
    while (numbering->slots[at].number && numbering->slots[at].key != key) at = (at + 1) & mask;
    return &numbering->slots[at];
}

uint32_t bp_number(bp_arena *arena, bp_numbering *numbering, uint64_t key) {
    if (numbering->count >= numbering->capacity / 2) {
        bp_numbering old = *numbering;
        bp_require(arena, old.capacity < 1u << 30);
        numbering->capacity = old.capacity ? 4 * old.capacity : 32;
        numbering->slots = BP_NEW(arena, struct bp_numbered, numbering->capacity);
        for (uint32_t i = 0; i < old.capacity; i++)
            if (old.slots[i].number) *slot_of(numbering, old.slots[i].key) = old.slots[i];
    }
    struct bp_numbered *slot = slot_of(numbering, key);
    if (!slot->number) *slot = (struct bp_numbered){key, ++numbering->count};
    return slot->number - 1;
}

uint32_t bp_number_of(const bp_numbering *numbering, uint64_t key) {
    return numbering->capacity ? slot_of(numbering, key)->number - 1 : BP_NONE;
}
