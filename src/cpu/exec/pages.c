/* Maps and unmaps pages. */
#include "cpu/exec/pages.h"

#include <assert.h>

exec_memory *exec_memory_create(void)
{
    exec_memory *memory = heap_alloc(sizeof *memory);
    pthread_mutex_init(&memory->growing, NULL);
    return memory;
}

void exec_memory_destroy(exec_memory *memory)
{
    if (!memory)
        return;
    for (size_t i = 0; i < COUNT_OF(memory->middles); i++) {
        page_middle *middle = memory->middles[i];
        for (size_t j = 0; middle && j < COUNT_OF(middle->leaves); j++)
            free(middle->leaves[j]);
        free(middle);
    }
    pthread_mutex_destroy(&memory->growing);
    free(memory);
}

/* NULL for a page that no process can have. */
static page_entry *page_create(exec_memory *memory, uint64_t page)
{
    uint64_t leaf_number = page >> PAGE_LEAF_BITS, root = leaf_number >> PAGE_MIDDLE_BITS;
    if (root >= COUNT_OF(memory->middles))
        return NULL;
    pthread_mutex_lock(&memory->growing);
    if (!memory->middles[root])
        memory->middles[root] = heap_alloc(sizeof(page_middle));
    page_middle *middle = memory->middles[root];
    leaf_number %= COUNT_OF(middle->leaves);
    if (!middle->leaves[leaf_number])
        middle->leaves[leaf_number] = heap_alloc(sizeof(page_entry) << PAGE_LEAF_BITS);
    pthread_mutex_unlock(&memory->growing);
    return page_find(memory, page);
}

static void count_maps(exec_memory *memory, uint64_t address, uint64_t size_bytes, bool writable,
                       int change)
{
    if (!size_bytes)
        return;
    uint64_t last = (address + size_bytes - 1) / EXEC_PAGE_BYTES;
    for (uint64_t page = address / EXEC_PAGE_BYTES; page <= last; page++) {
        page_entry *entry = page_find(memory, page);
        if (!entry && !(entry = page_create(memory, page)))
            return;
        assert(change > 0 || entry->maps[writable]);
        entry->maps[false] += (unsigned)change;
        if (writable)
            entry->maps[true] += (unsigned)change;
    }
}

void exec_memory_map(exec_memory *memory, uint64_t address, uint64_t size_bytes, bool writable)
{
    count_maps(memory, address, size_bytes, writable, 1);
}

void exec_memory_unmap(exec_memory *memory, uint64_t address, uint64_t size_bytes, bool writable)
{
    count_maps(memory, address, size_bytes, writable, -1);
}
