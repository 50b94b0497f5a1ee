/* Segregated free lists with coalescing. Records lie on the host's heap, out of kernels' reach. */
#include "cpu/exec/heap.h"

#include <pthread.h>

enum { GRANULE_BYTES = 16, BINS = 64 };

typedef struct chunk {
    uint64_t address, size_bytes;
    bool is_free;
    struct chunk *below, *above; /* neighbours in memory */
    struct chunk *next, **link;  /* in its bin, while it is free */
} chunk;

struct exec_heap {
    pthread_mutex_t lock;
    uint64_t size_bytes;
    chunk *lowest;
    chunk *bins[BINS]; /* by the highest bit of the size */
    intmap live;       /* by address */
};

static unsigned bin_of(uint64_t size_bytes)
{
    return 63 - (unsigned)__builtin_clzll(size_bytes | 1);
}

static void bin_add(exec_heap *heap, chunk *c)
{
    c->is_free = true;
    c->link = &heap->bins[bin_of(c->size_bytes)];
    c->next = *c->link;
    if (c->next)
        c->next->link = &c->next;
    *c->link = c;
}

static void bin_remove(chunk *c)
{
    c->is_free = false;
    *c->link = c->next;
    if (c->next)
        c->next->link = c->link;
}

/* Shortens the chunk and returns the rest of it. */
static chunk *split(chunk *c, uint64_t size_bytes)
{
    chunk *rest = heap_alloc(sizeof *rest);
    *rest = (chunk){c->address + size_bytes, c->size_bytes - size_bytes, false, c, c->above};
    if (c->above)
        c->above->below = rest;
    c->above = rest;
    c->size_bytes = size_bytes;
    return rest;
}

static void absorb_above(chunk *c)
{
    chunk *gone = c->above;
    c->size_bytes += gone->size_bytes;
    c->above = gone->above;
    if (c->above)
        c->above->below = c;
    free(gone);
}

exec_heap *exec_heap_create(void *base, uint64_t size_bytes)
{
    exec_heap *heap = heap_alloc(sizeof *heap);
    pthread_mutex_init(&heap->lock, NULL);
    heap->size_bytes = size_bytes;
    heap->lowest = heap_alloc(sizeof(chunk));
    *heap->lowest = (chunk){(uintptr_t)base, size_bytes};
    bin_add(heap, heap->lowest);
    return heap;
}

void exec_heap_destroy(exec_heap *heap)
{
    if (!heap)
        return;
    while (heap->lowest->above)
        absorb_above(heap->lowest);
    free(heap->lowest);
    intmap_free(&heap->live);
    pthread_mutex_destroy(&heap->lock);
    free(heap);
}

static uint64_t padding(const chunk *c, uint64_t align_bytes)
{
    return -c->address & (align_bytes - 1);
}

static chunk *find_fit(const exec_heap *heap, uint64_t size_bytes, uint64_t align_bytes)
{
    for (unsigned bin = bin_of(size_bytes); bin < BINS; bin++)
        for (chunk *c = heap->bins[bin]; c; c = c->next)
            if (c->size_bytes >= size_bytes + padding(c, align_bytes))
                return c;
    return NULL;
}

static uint64_t carve(exec_heap *heap, chunk *c, uint64_t size_bytes, uint64_t align_bytes)
{
    bin_remove(c);
    if (padding(c, align_bytes)) {
        chunk *aligned = split(c, padding(c, align_bytes));
        bin_add(heap, c);
        c = aligned;
    }
    if (c->size_bytes > size_bytes)
        bin_add(heap, split(c, size_bytes));
    intmap_put(&heap->live, c->address, c);
    return c->address;
}

uint64_t exec_heap_take(exec_heap *heap, uint64_t size_bytes, uint64_t align_bytes)
{
    if (size_bytes > heap->size_bytes || (align_bytes & (align_bytes - 1)))
        return 0;
    size_bytes = ALIGN_UP(MAX(size_bytes, 1), GRANULE_BYTES);
    align_bytes = MAX(align_bytes, GRANULE_BYTES);
    pthread_mutex_lock(&heap->lock);
    chunk *c = find_fit(heap, size_bytes, align_bytes);
    uint64_t address = c ? carve(heap, c, size_bytes, align_bytes) : 0;
    pthread_mutex_unlock(&heap->lock);
    return address;
}

static void release(exec_heap *heap, chunk *c)
{
    if (c->above && c->above->is_free) {
        bin_remove(c->above);
        absorb_above(c);
    }
    if (c->below && c->below->is_free) {
        c = c->below;
        bin_remove(c);
        absorb_above(c);
    }
    bin_add(heap, c);
}

bool exec_heap_give(exec_heap *heap, uint64_t address)
{
    pthread_mutex_lock(&heap->lock);
    chunk *c = intmap_remove(&heap->live, address);
    bool was_live = c != NULL;
    if (was_live)
        release(heap, c);
    pthread_mutex_unlock(&heap->lock);
    return was_live;
}
