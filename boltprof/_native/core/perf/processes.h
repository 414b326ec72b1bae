/* The files that a recording names, and where each live process has them mapped. */
#pragma once

#include "core/tables/id_map.h"
#include "core/tables/name_table.h"

#define BP_KERNEL_START (UINT64_C(1) << 63)
#define BP_MAX_BUILD_ID 20

/* What tells apart the files of one path. It has no padding, so it is compared as bytes. */
typedef struct {
    uint64_t device, inode, generation;
    uint8_t build_id[BP_MAX_BUILD_ID];
    uint16_t build_id_size;
    uint16_t as_linked; /* its addresses are no file offsets */
} bp_file_identity;

typedef struct {
    bp_file_identity identity;
    size_t path_start, path_size;
    uint32_t arrival; /* its rank by the time of its first mapping */
} bp_mapped_file;

typedef struct {
    uint64_t start, end, offset;
    uint32_t file; /* BP_NONE for memory that is no file's */
} bp_mapping;

typedef struct {
    BP_VECTOR(bp_mapping) mappings; /* sorted and disjoint */
    uint32_t pid, threads;
    uint64_t last_sampled; /* the number of the batch that last had a sample of it */
    bool in_use;
} bp_process;

typedef struct {
    BP_VECTOR(bp_mapped_file) files;
    bp_u8_vector paths;
    bp_name_table file_index;
    uint32_t arrivals;
    BP_VECTOR(bp_process) all;
    bp_id_map by_pid;
    bp_u32_vector unused;
    uint32_t exited[1024]; /* the latest, which are kept since samples can follow an exit */
    size_t exit_count, mapping_count;
} bp_processes;

void bp_processes_deinit(bp_processes *processes);

static inline bp_bytes bp_path_of(const bp_processes *processes, uint32_t file) {
    const bp_mapped_file *found = &processes->files.items[file];
    return (bp_bytes){found->path_size ? processes->paths.items + found->path_start : (const uint8_t *)"",
                      found->path_size};
}

/* Gives BP_NONE for the kernel's names of other memory, such as `//anon`. False when memory runs out. */
bool bp_intern_file(bp_processes *processes, bp_bytes path, const bp_file_identity *identity, uint32_t *file);

/* NULL if the pid is unknown. */
bp_process *bp_find_process(const bp_processes *processes, uint32_t pid);

/* Replaces `*address` by its offset in the file that is returned, unless that is BP_NONE. */
uint32_t bp_locate(const bp_process *process, uint64_t *address);

typedef enum { BP_MAPPED, BP_FORKED, BP_THREAD_STARTED, BP_EXECUTED, BP_THREAD_ENDED } bp_change_kind;

typedef struct {
    bp_change_kind kind;
    uint32_t pid, parent;
    bp_mapping mapping;
} bp_change;

/* The process whose mappings the change would alter or drop, or NULL. */
bp_process *bp_process_altered_by(const bp_processes *processes, const bp_change *change);

bool bp_apply_change(bp_processes *processes, const bp_change *change, bp_error *error);
