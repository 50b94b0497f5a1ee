/* Heap and arena allocation. Neither returns NULL: exhausting host memory ends the process. */
#ifndef WARPSAN_BASE_MEMORY_H
#define WARPSAN_BASE_MEMORY_H

#include <stddef.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))
#define ALIGN_UP(n, unit) (((n) + (unit)-1) / (unit) * (unit))

_Noreturn void heap_exhausted(void);

/* Zeroed heap memory, released with free(). */
__attribute__((returns_nonnull)) void *heap_alloc(size_t size_bytes);
__attribute__((returns_nonnull)) void *heap_resize(void *block, size_t size_bytes);
__attribute__((returns_nonnull)) char *heap_strdup(const char *text);

/* A region whose blocks are all released together. One thread uses an arena at a time. */
typedef struct arena arena;

__attribute__((returns_nonnull)) arena *arena_create(void);
void arena_destroy(arena *mem);

/* Zeroed and aligned for any type. */
__attribute__((returns_nonnull)) void *arena_alloc(arena *mem, size_t size_bytes);
__attribute__((returns_nonnull)) void *arena_copy(arena *mem, const void *from, size_t size_bytes);
__attribute__((returns_nonnull)) char *arena_strndup(arena *mem, const char *text, size_t length);
__attribute__((returns_nonnull, format(printf, 2, 3))) char *arena_printf(arena *mem,
                                                                          const char *format, ...);

#define ARENA_NEW(mem, type) ((type *)arena_alloc(mem, sizeof(type)))
#define ARENA_ARRAY(mem, type, count) ((type *)arena_alloc(mem, sizeof(type) * (count)))

#endif
