/* Stands in for the C library's allocator: records its blocks, and keeps CUDA's buffers from it.
 *
 * Each call goes on to the function that the program would have reached without us. If that is not
 * glibc's, nothing else happens: another allocator may serve blocks from pinned memory, and its
 * `delete` does not pass through `free`. */
#include "base/export.h"
#include "runtime/host/heap_blocks.h"
#include "runtime/host/host_misuse.h"

#include <dlfcn.h>
#include <errno.h>
#include <malloc.h>
#include <stdlib.h>

/* A sanitizer allocates while it starts, when code that was built with it cannot run yet. */
#if !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)

#define CALLER __builtin_return_address(0)
#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)

#define NEXT_FUNCTIONS(X) \
    X(malloc)             \
    X(calloc)             \
    X(realloc)            \
    X(free)               \
    X(aligned_alloc)      \
    X(memalign)           \
    X(posix_memalign)     \
    X(malloc_usable_size)

static struct {
#define X(name) __typeof__ (&(name))(name);
    NEXT_FUNCTIONS(X)
#undef X
} next;

/* The first call comes before there is a second thread, since starting one allocates. */
static enum { UNKNOWN, BEING_FOUND, GLIBC, FOREIGN } allocator;

static bool share_module(const void *a, const void *b)
{
    Dl_info first, second;
    return dladdr(a, &first) && dladdr(b, &second) && first.dli_fbase == second.dli_fbase;
}

/* The record holds only if every block comes and goes through here. */
static bool stands_before_glibc(const char *name, const void *next_function)
{
    return share_module(dlsym(RTLD_DEFAULT, name), &next) &&
           share_module(next_function, dlsym(RTLD_NEXT, "gnu_get_libc_version"));
}

static __attribute__((cold, noinline)) void find_allocator(void)
{
    allocator = BEING_FOUND;
    bool is_glibc = true;
#define X(name)                                               \
    next.name = (__typeof__(&(name)))dlsym(RTLD_NEXT, #name); \
    is_glibc &= stands_before_glibc(#name, (const void *)next.name);
    NEXT_FUNCTIONS(X)
#undef X
    allocator = is_glibc ? GLIBC : FOREIGN;
    if (!is_glibc)
        heap_floor_bytes = SIZE_MAX;
}

/* False for a call that dlsym itself makes, which can do without memory. */
static bool has_allocator(void)
{
    if (allocator == UNKNOWN)
        find_allocator();
    return allocator != BEING_FOUND;
}

static void *recorded(void *block, size_t size_bytes, const void *caller)
{
    if (block)
        heap_block_record(block, size_bytes, caller);
    return block;
}

/* What is not recorded ends in a jump, so that a sanitizer or a profiler sees its own caller. */
#define ALLOCATE(name, size_bytes, caller, ...) \
    if (!has_allocator())                       \
        return NULL;                            \
    if (!heap_size_is_recorded(size_bytes))     \
        return next.name(__VA_ARGS__);          \
    return recorded(next.name(__VA_ARGS__), size_bytes, caller)

static __attribute__((noinline)) void *malloc_with_care(size_t size_bytes, const void *caller)
{
    ALLOCATE(malloc, size_bytes, caller, size_bytes);
}

/* This and `free` need no frame on their usual way. Until the allocator is known, the floor is 0.
 */
EXPORT void *malloc(size_t size)
{
    if (UNLIKELY(heap_size_is_recorded(size)))
        return malloc_with_care(size, CALLER);
    return next.malloc(size);
}

EXPORT void *calloc(size_t nmemb, size_t size)
{
    ALLOCATE(calloc, nmemb * size, CALLER, nmemb, size);
}

EXPORT void *aligned_alloc(size_t alignment, size_t size)
{
    ALLOCATE(aligned_alloc, size, CALLER, alignment, size);
}

EXPORT void *memalign(size_t alignment, size_t size)
{
    ALLOCATE(memalign, size, CALLER, alignment, size);
}

EXPORT int posix_memalign(void **memptr, size_t alignment, size_t size)
{
    if (!has_allocator())
        return ENOMEM;
    if (!heap_size_is_recorded(size))
        return next.posix_memalign(memptr, alignment, size);
    int error = next.posix_memalign(memptr, alignment, size);
    if (!error)
        recorded(*memptr, size, CALLER);
    return error;
}

/* Whether releasing the block takes more than glibc's own work. A CUDA buffer has no header. */
static inline __attribute__((always_inline)) bool needs_attention(const void *block)
{
    return block && (UNLIKELY(granule_is_marked((uintptr_t)block)) ||
                     UNLIKELY(heap_size_is_recorded(chunk_bytes_of(block))));
}

/* Returns whether glibc may have it. */
static bool give_up(const char *function, const void *block)
{
    if (allocator != GLIBC || !needs_attention(block))
        return true;
    int program_errno = errno;
    bool is_refused =
        granule_is_marked((uintptr_t)block) && host_free_is_refused(function, (uintptr_t)block);
    errno = program_errno;
    if (!is_refused)
        heap_block_forget(block);
    return !is_refused;
}

static __attribute__((noinline)) void free_with_care(void *block)
{
    if (has_allocator() && give_up("free", block))
        next.free(block);
}

EXPORT void free(void *ptr)
{
    if (UNLIKELY(allocator != GLIBC) ? allocator != FOREIGN : needs_attention(ptr))
        free_with_care(ptr);
    else
        next.free(ptr);
}

EXPORT void *realloc(void *ptr, size_t size)
{
    if (!give_up("realloc", ptr))
        return NULL;
    ALLOCATE(realloc, size, CALLER, ptr, size);
}

/* A program that asks may use all that it is told of. */
EXPORT size_t malloc_usable_size(void *ptr)
{
    if (!has_allocator())
        return 0;
    if (allocator == GLIBC && ptr)
        heap_block_forget(ptr);
    return next.malloc_usable_size(ptr);
}

#endif
