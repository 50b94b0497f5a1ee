/* The table of pages that kernels may touch. Look-ups take no lock, so nodes are never freed. */
#ifndef WARPSAN_CPU_EXEC_PAGES_H
#define WARPSAN_CPU_EXEC_PAGES_H

#include "cpu/exec/exec.h"

#include <pthread.h>
#include <stdatomic.h>

/* Three levels over 47 bits of address. */
enum { PAGE_LEAF_BITS = 10, PAGE_MIDDLE_BITS = 12, PAGE_ROOT_BITS = 13 };

typedef struct {
    atomic_uint maps[2]; /* all of them, and the writable ones */
} page_entry;

typedef struct {
    page_entry *_Atomic leaves[1 << PAGE_MIDDLE_BITS];
} page_middle;

struct exec_memory {
    pthread_mutex_t growing;
    page_middle *_Atomic middles[1 << PAGE_ROOT_BITS];
};

/* NULL if nothing near the page was ever mapped. */
static inline page_entry *page_find(const exec_memory *memory, uint64_t page)
{
    uint64_t leaf_number = page >> PAGE_LEAF_BITS, root = leaf_number >> PAGE_MIDDLE_BITS;
    page_middle *middle = root < COUNT_OF(memory->middles) ? memory->middles[root] : NULL;
    page_entry *leaf = middle ? middle->leaves[leaf_number % COUNT_OF(middle->leaves)] : NULL;
    return leaf ? &leaf[page % (1 << PAGE_LEAF_BITS)] : NULL;
}

/* Whether every byte from `first` to `last` is mapped. */
static inline bool pages_allow(const exec_memory *memory, uint64_t first, uint64_t last, bool write)
{
    for (uint64_t page = first / EXEC_PAGE_BYTES; page <= last / EXEC_PAGE_BYTES; page++) {
        const page_entry *entry = page_find(memory, page);
        if (!entry || !entry->maps[write])
            return false;
    }
    return first <= last;
}

#endif
