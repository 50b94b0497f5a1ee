/* Heap and arena allocation. */
#include "base/memory.h"

#include <stdalign.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Under AddressSanitizer the blocks of an arena lie apart, and what is between them is poisoned. */
#ifndef __has_feature
#define __has_feature(name) 0
#endif
#if defined(__SANITIZE_ADDRESS__) || __has_feature(address_sanitizer)
#include <sanitizer/asan_interface.h>
enum { GAP_BYTES = 16 };
#else
#define ASAN_POISON_MEMORY_REGION(at, size_bytes) ((void)0)
#define ASAN_UNPOISON_MEMORY_REGION(at, size_bytes) ((void)0)
enum { GAP_BYTES = 0 };
#endif

enum { FIRST_CHUNK_BYTES = 16 << 10, LARGEST_CHUNK_BYTES = 4 << 20 };

typedef struct chunk {
    struct chunk *older;
    alignas(max_align_t) char bytes[];
} chunk;

struct arena {
    chunk *newest;
    size_t used_bytes, capacity_bytes;
};

void heap_exhausted(void)
{
    fputs("warpsan: out of host memory\n", stderr);
    abort();
}

static void *require(void *block)
{
    if (!block)
        heap_exhausted();
    return block;
}

void *heap_alloc(size_t size_bytes)
{
    return require(calloc(1, size_bytes ? size_bytes : 1));
}

void *heap_resize(void *block, size_t size_bytes)
{
    return require(realloc(block, size_bytes ? size_bytes : 1));
}

char *heap_strdup(const char *text)
{
    return require(strdup(text));
}

arena *arena_create(void)
{
    return heap_alloc(sizeof(arena));
}

void arena_destroy(arena *mem)
{
    if (!mem)
        return;
    while (mem->newest) {
        chunk *older = mem->newest->older;
        free(mem->newest);
        mem->newest = older;
    }
    free(mem);
}

static void *arena_take(arena *mem, size_t wanted_bytes)
{
    size_t size_bytes = ALIGN_UP(wanted_bytes + GAP_BYTES, alignof(max_align_t));
    if (!mem->newest || size_bytes > mem->capacity_bytes - mem->used_bytes) {
        size_t usual = MIN(MAX(2 * mem->capacity_bytes, FIRST_CHUNK_BYTES), LARGEST_CHUNK_BYTES);
        mem->capacity_bytes = MAX(usual, size_bytes);
        chunk *fresh = require(malloc(sizeof(chunk) + mem->capacity_bytes));
        ASAN_POISON_MEMORY_REGION(fresh->bytes, mem->capacity_bytes);
        fresh->older = mem->newest;
        mem->newest = fresh;
        mem->used_bytes = 0;
    }
    void *block = mem->newest->bytes + mem->used_bytes;
    mem->used_bytes += size_bytes;
    ASAN_UNPOISON_MEMORY_REGION(block, wanted_bytes);
    return block;
}

void *arena_alloc(arena *mem, size_t size_bytes)
{
    return memset(arena_take(mem, size_bytes), 0, size_bytes);
}

void *arena_copy(arena *mem, const void *from, size_t size_bytes)
{
    void *block = arena_take(mem, size_bytes);
    return size_bytes ? memcpy(block, from, size_bytes) : block;
}

char *arena_strndup(arena *mem, const char *text, size_t length)
{
    char *copy = arena_alloc(mem, length + 1);
    return length ? memcpy(copy, text, length) : copy;
}

char *arena_printf(arena *mem, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    size_t size_bytes = (size_t)vsnprintf(NULL, 0, format, args) + 1;
    va_end(args);
    char *text = arena_take(mem, size_bytes);
    va_start(args, format);
    vsnprintf(text, size_bytes, format, args);
    va_end(args);
    return text;
}
