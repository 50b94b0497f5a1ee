/* The allocator behind malloc and free in kernels. */
#ifndef WARPSAN_CPU_EXEC_HEAP_H
#define WARPSAN_CPU_EXEC_HEAP_H

#include "cpu/exec/exec.h"

/* Returns 0 if there is no room, or if the alignment is no power of two. */
uint64_t exec_heap_take(exec_heap *heap, uint64_t size_bytes, uint64_t align_bytes);

/* False if no live block starts at the address. */
bool exec_heap_give(exec_heap *heap, uint64_t address);

#endif
