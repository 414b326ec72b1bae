#include "core/perf/processes.h"

#include "core/sorted.h"

enum { HUGE_PAGE = 2 << 20, MAX_OWN_MAPPINGS = 1 << 16, MAX_MAPPINGS = 1 << 22 };
static const char too_many[] = "the live processes have more than 4,194,304 mappings of code, or one has over 65,536";

void bp_processes_deinit(bp_processes *processes) {
    for (size_t i = 0; i < processes->all.count; i++) BP_FREE(&processes->all.items[i].mappings);
    BP_FREE(&processes->all);
    BP_FREE(&processes->files);
    BP_FREE(&processes->paths);
    BP_FREE(&processes->unused);
    bp_name_table_deinit(&processes->file_index);
    bp_id_map_deinit(&processes->by_pid);
}

bool bp_intern_file(bp_processes *processes, bp_bytes path, const bp_file_identity *identity, uint32_t *file) {
    static const char *const no_files[] = {"[", "//anon", "/anon_hugepage", "/dev/zero", "/SYSV"};
    *file = BP_NONE;
    for (size_t i = 0; i < BP_LENGTH(no_files); i++)
        if (bp_starts_with(path, no_files[i])) return true;
    uint32_t hash = bp_name_hash(path.data, path.size) ^ bp_name_hash(identity, sizeof *identity);
    bp_name_search search = bp_name_table_search(&processes->file_index, hash);
    for (uint32_t *known; (known = bp_name_table_next(&processes->file_index, &search));)
        if (!memcmp(&processes->files.items[*known].identity, identity, sizeof *identity) &&
            bp_same_bytes(bp_path_of(processes, *known), path))
            return *file = *known, true;
    *file = (uint32_t)processes->files.count;
    bp_mapped_file added = {*identity, processes->paths.count, path.size, 0};
    return bp_append(&processes->paths, path) && BP_PUSH(&processes->files, added) &&
           bp_name_table_add(&processes->file_index, hash, *file);
}

bp_process *bp_find_process(const bp_processes *processes, uint32_t pid) {
    uint32_t index = bp_id_map_get(&processes->by_pid, pid);
    bp_process *found = index == BP_NONE ? NULL : &processes->all.items[index];
    return found && found->in_use && found->pid == pid ? found : NULL;
}

uint32_t bp_locate(const bp_process *process, uint64_t *address) {
    size_t after = BP_COUNT_UP_TO(&process->mappings, *address);
    const bp_mapping *mapping = after ? &process->mappings.items[after - 1] : NULL;
    if (!mapping || *address >= mapping->end) return BP_NONE;
    *address = *address - mapping->start + mapping->offset;
    return mapping->file;
}

static bp_process *find_or_add(bp_processes *processes, uint32_t pid) {
    bp_process *found = bp_find_process(processes, pid);
    if (found) return found;
    if (!processes->unused.count &&
        !(BP_PUSH(&processes->all, (bp_process){0}) && BP_PUSH(&processes->unused, (uint32_t)processes->all.count - 1)))
        return NULL;
    uint32_t index = processes->unused.items[--processes->unused.count];
    processes->all.items[index] = (bp_process){.pid = pid, .threads = 1, .in_use = true};
    return bp_id_map_put(&processes->by_pid, pid, index) ? &processes->all.items[index] : NULL;
}

static void unmap_all(bp_processes *processes, bp_process *process) {
    processes->mapping_count -= process->mappings.count;
    BP_FREE(&process->mappings);
}

static bool resize(bp_processes *processes, bp_process *process, size_t count, bp_error *error) {
    size_t total = processes->mapping_count - process->mappings.count + count;
    if (count > MAX_OWN_MAPPINGS || total > MAX_MAPPINGS) return bp_fail(error, too_many, 0);
    if (!BP_RESERVE(&process->mappings, count)) return bp_no_memory(error);
    processes->mapping_count = total;
    process->mappings.count = count;
    return true;
}

static bool map(bp_processes *processes, bp_process *process, bp_mapping added, bp_error *error) {
    if (added.start >= added.end || added.end > BP_KERNEL_START) return true;
    /* BOLT's -hugify and its like put a copy of the code over the file's own, in huge pages. */
    if (added.file == BP_NONE && (added.start | added.end) % HUGE_PAGE == 0) return true;
    if (!bp_within(added.offset, added.end - added.start, BP_KERNEL_START)) added.file = BP_NONE;

    size_t first = BP_COUNT_UP_TO(&process->mappings, added.start), old_count = process->mappings.count;
    size_t after = BP_LOWER_BOUND(&process->mappings, added.end), count = 0;
    const bp_mapping *old = process->mappings.items;
    if (first && old[first - 1].end > added.start) first--;
    bp_mapping pieces[3];
    if (first < after && old[first].start < added.start) {
        pieces[count] = old[first];
        pieces[count++].end = added.start;
    }
    if (added.file != BP_NONE) {
        pieces[count++] = added;
        bp_mapped_file *file = &processes->files.items[added.file];
        if (!file->arrival) file->arrival = ++processes->arrivals;
    }
    if (first < after && old[after - 1].end > added.end) {
        bp_mapping last = old[after - 1];
        pieces[count++] = (bp_mapping){added.end, last.end, last.offset + (added.end - last.start), last.file};
    }
    if (!count && first == after) return true;
    if (!resize(processes, process, old_count - (after - first) + count, error)) return false;
    bp_mapping *place = process->mappings.items + first;
    memmove(place + count, process->mappings.items + after, (old_count - after) * sizeof *place);
    memcpy(place, pieces, count * sizeof *place);
    return true;
}

/* The process that exited longest ago and is still kept, if one more exit would drop it. */
static bp_process *next_to_drop(const bp_processes *processes) {
    if (processes->exit_count < BP_LENGTH(processes->exited)) return NULL;
    bp_process *oldest =
        bp_find_process(processes, processes->exited[processes->exit_count % BP_LENGTH(processes->exited)]);
    return oldest && !oldest->threads ? oldest : NULL;
}

static bool end_thread(bp_processes *processes, bp_process *process) {
    if (!process || !process->threads || --process->threads) return true;
    bp_process *oldest = next_to_drop(processes);
    processes->exited[processes->exit_count++ % BP_LENGTH(processes->exited)] = process->pid;
    if (!oldest || oldest == process) return true;
    unmap_all(processes, oldest);
    oldest->in_use = false;
    return BP_PUSH(&processes->unused, (uint32_t)(oldest - processes->all.items));
}

bp_process *bp_process_altered_by(const bp_processes *processes, const bp_change *change) {
    if (change->kind == BP_THREAD_STARTED) return NULL;
    return change->kind == BP_THREAD_ENDED ? next_to_drop(processes) : bp_find_process(processes, change->pid);
}

bool bp_apply_change(bp_processes *processes, const bp_change *change, bp_error *error) {
    if (change->kind == BP_THREAD_ENDED)
        return end_thread(processes, bp_find_process(processes, change->pid)) || bp_no_memory(error);
    bp_process *process = find_or_add(processes, change->pid);
    if (!process) return bp_no_memory(error);
    if (change->kind == BP_MAPPED) return map(processes, process, change->mapping, error);
    if (change->kind == BP_THREAD_STARTED) return process->threads++, true;
    unmap_all(processes, process);
    process->threads = 1;
    const bp_process *parent = change->kind == BP_FORKED ? bp_find_process(processes, change->parent) : NULL;
    if (!parent || !parent->mappings.count) return true;
    if (!resize(processes, process, parent->mappings.count, error)) return false;
    memcpy(process->mappings.items, parent->mappings.items, parent->mappings.count * sizeof(bp_mapping));
    return true;
}
