/* Tells warpsan about the blocks of your own memory pool, so that each has its own bounds and
 * lifetime. For C and C++ host code; there is no library to link.
 *
 *     void *p = next_free_block(size);
 *     warpsan_pool_allocated(p, size);
 *     ...
 *     warpsan_pool_freed(p);
 *
 * Without warpsan a call tests one static variable. With WARPSAN_DISABLE defined, or on a system
 * other than Linux, it compiles to nothing. Any thread may call. */
#ifndef WARPSAN_H
#define WARPSAN_H

#include <stddef.h>

/* Not for direct use: what the functions below ask of warpsan. */
enum { WARPSAN_POOL_ALLOCATED = 1, WARPSAN_POOL_RESIZED, WARPSAN_POOL_FREED, WARPSAN_POOL_RESET };
typedef void (*warpsan_pool_listener)(int event, const void *pointer, size_t size_bytes);

#if defined(__linux__) && !defined(WARPSAN_DISABLE)
#include <dlfcn.h>
#include <string.h>

static inline warpsan_pool_listener warpsan_find_listener(void)
{
    static char not_asked;
    static void *known = &not_asked;
    void *found = __atomic_load_n(&known, __ATOMIC_RELAXED);
    warpsan_pool_listener listener;
    if (found == &not_asked) {
        found = dlsym(NULL, "warpsan_pool_event"); /* NULL is RTLD_DEFAULT */
        if (!found)
            dlerror();
        __atomic_store_n(&known, found, __ATOMIC_RELAXED);
    }
    memcpy(&listener, &found, sizeof listener);
    return listener;
}
#else
static inline warpsan_pool_listener warpsan_find_listener(void)
{
    return NULL;
}
#endif

static inline void warpsan_tell_listener(int event, const void *pointer, size_t size_bytes)
{
    warpsan_pool_listener listener = warpsan_find_listener();
    if (listener)
        listener(event, pointer, size_bytes);
}

/* Whether the program runs under warpsan. A pool may then leave a gap between its blocks. */
static inline int warpsan_is_running(void)
{
    return warpsan_find_listener() != NULL;
}

/* The pool hands out a block. Give the size that was asked for, not the rounded one. */
static inline void warpsan_pool_allocated(const void *pointer, size_t size_bytes)
{
    warpsan_tell_listener(WARPSAN_POOL_ALLOCATED, pointer, size_bytes);
}

/* A block grows or shrinks in place. */
static inline void warpsan_pool_resized(const void *pointer, size_t size_bytes)
{
    warpsan_tell_listener(WARPSAN_POOL_RESIZED, pointer, size_bytes);
}

/* The pool takes a block back. Work that was queued before may still use it. */
static inline void warpsan_pool_freed(const void *pointer)
{
    warpsan_tell_listener(WARPSAN_POOL_FREED, pointer, 0);
}

/* The pool takes back every block in a range. */
static inline void warpsan_pool_reset(const void *start, size_t size_bytes)
{
    warpsan_tell_listener(WARPSAN_POOL_RESET, start, size_bytes);
}

#endif
