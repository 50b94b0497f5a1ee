/* Random kernels whose threads share memory, and the races that a run of one really has. */
#ifndef WARPSAN_TESTS_RACES_RACY_KERNEL_H
#define WARPSAN_TESTS_RACES_RACY_KERNEL_H

#include "cpu/exec/observer.h"
#include "soundness/kernel.h"

/* The access numbered n stands at the source line n, from 1. No index reaches ELEMENTS. */
enum { MAX_LINES = 16, ELEMENTS = 2048, ELEMENT_BYTES = 16, MAX_THREADS = 128, MAX_BLOCKS = 3 };

typedef struct {
    uint64_t buffers[2], indices, results;
    uint32_t count, unused;
} racy_arguments;

/* A module with the kernel `k`, for blocks of that shape. */
str racy_kernel_generate(arena *mem, dice *d, const uint32_t shape[2]);

/* truth.c. It owes nothing to the code under test. */
typedef struct {
    uint16_t with[MAX_LINES]; /* by line, a bit for each line that it races with */
} race_table;

extern const exec_observer truth_observer;
race_table truth_of_last_launch(void);

#endif
