/* Runs one thread of a lifted kernel, to see where its accesses land. It follows merged roots as a
 * patch would, and gives up when an address or a branch depends on an unknown value. */
#ifndef WARPSAN_TESTS_LIFT_INTERPRETER_H
#define WARPSAN_TESTS_LIFT_INTERPRETER_H

#include "lift/lifted.h"

typedef struct {
    const site *site;
    const root *root; /* a fixed one; or NULL */
    uint64_t address;
    int64_t offset_bytes; /* from the root */
    uint32_t size_bytes;
} landing;

typedef struct {
    const routine *routine;
    const described_launch *launch;
    uint32_t static_shared_bytes;
    uint32_t block_index[3], thread_index[3];

    /* Is told of each access. For a load it may fill `bytes`, and then returns true. */
    bool (*touch)(void *context, const landing *at, uint8_t *bytes);
    void *context;
} thread_run;

bool thread_interpret(const thread_run *run);

#endif
