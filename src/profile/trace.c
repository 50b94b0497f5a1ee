/* Keeps one file for each kernel: its counts, and then its name. */
#include "profile/trace.h"

#include "base/file.h"
#include "base/map.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/uio.h>
#include <unistd.h>

#define FILE_PREFIX "trace-"

#define NAME(id, name, ...) name,
#define PHRASE(id, name, phrase) phrase,
const char *const trace_space_names[] = {TRACE_SPACES(NAME)};
const char *const trace_root_names[] = {TRACE_ROOTS(NAME)};
const char *const trace_root_phrases[] = {TRACE_ROOTS(PHRASE)};
const char *const trace_mode_names[] = {TRACE_MODES(NAME)};
const char *const trace_structure_names[] = {TRACE_STRUCTURES(NAME)};

static void add_accesses(access_counts *total, const access_counts *more)
{
    total->reads += more->reads;
    total->writes += more->writes;
    total->atomics += more->atomics;
    total->bytes += more->bytes;
}

void miss_counts_add(miss_counts *total, const miss_counts *more)
{
    total->misses += more->misses;
    for (int i = 0; i < TRACE_STRUCTURE_COUNT; i++)
        total->loads[i] += more->loads[i];
}

void trace_counts_add(trace_counts *total, const trace_counts *more)
{
    total->launches += more->launches;
    total->instructions += more->instructions;
    total->hinted_instructions += more->hinted_instructions;
    for (int i = 0; i < TRACE_SPACE_COUNT; i++)
        add_accesses(&total->spaces[i], &more->spaces[i]);
    for (int i = 0; i < TRACE_ROOT_COUNT; i++)
        total->roots[i] += more->roots[i];
    for (int mode = 0; mode < TRACE_MODE_COUNT; mode++)
        for (int entries = 0; entries <= TRACE_MAX_ENTRIES; entries++)
            miss_counts_add(&total->lookaside[mode][entries], &more->lookaside[mode][entries]);
    total->live = MAX(total->live, more->live);
    total->touched = MAX(total->touched, more->touched);
    total->working_set = MAX(total->working_set, more->working_set);
}

static bool update_file(int fd, const char *kernel, const trace_counts *counts)
{
    trace_counts total = {0};
    if (TEMP_FAILURE_RETRY(flock(fd, LOCK_EX)) != 0 || pread(fd, &total, sizeof total, 0) < 0)
        return false;
    trace_counts_add(&total, counts);
    struct iovec parts[] = {{&total, sizeof total}, {(char *)kernel, strlen(kernel)}};
    bool is_whole = pwritev(fd, parts, 2, 0) == (ssize_t)(sizeof total + strlen(kernel));
    flock(fd, LOCK_UN); /* closing would not do, if the program has forked meanwhile */
    return is_whole;
}

bool trace_store(const char *folder, const char *kernel, const trace_counts *counts)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/" FILE_PREFIX "%016" PRIx64, folder,
             hash_bytes(kernel, strlen(kernel)));
    int fd = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    if (fd < 0)
        return false;
    bool is_stored = update_file(fd, kernel, counts);
    close(fd);
    return is_stored;
}

static int compare_busier(const void *a, const void *b)
{
    const kernel_trace *x = a, *y = b;
    if (x->counts.instructions != y->counts.instructions)
        return x->counts.instructions > y->counts.instructions ? -1 : 1;
    return strcmp(x->name, y->name);
}

static void load_file(arena *mem, const char *path, kernel_traces *kernels)
{
    str contents;
    if (file_read(mem, path, &contents, &(diag){""}) != ST_OK ||
        contents.length <= sizeof(trace_counts))
        return;
    kernel_trace k = {contents.at + sizeof k.counts};
    memcpy(&k.counts, contents.at, sizeof k.counts);
    VEC_PUSH(mem, *kernels, k);
}

kernel_traces trace_load(arena *mem, const char *folder)
{
    kernel_traces kernels = {0};
    DIR *listing = opendir(folder);
    if (!listing)
        return kernels;
    for (const struct dirent *entry; (entry = readdir(listing));)
        if (text_starts_with(entry->d_name, FILE_PREFIX))
            load_file(mem, arena_printf(mem, "%s/%s", folder, entry->d_name), &kernels);
    closedir(listing);
    if (kernels.count)
        qsort(kernels.at, kernels.count, sizeof *kernels.at, compare_busier);
    return kernels;
}
