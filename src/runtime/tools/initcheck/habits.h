/* What a kernel's code tells of the memory that it reads and writes. All of it needs the lock. */
#ifndef WARPSAN_RUNTIME_INITCHECK_HABITS_H
#define WARPSAN_RUNTIME_INITCHECK_HABITS_H

#include "analysis/repeats.h"
#include "instrument/initcheck/pass.h"
#include "runtime/code/tool.h"

/* A set of the kernel's pointers, which are the arguments that accesses come from. */
typedef uint64_t pointer_set;
#define OTHER_POINTERS (UINT64_C(1) << MAX_SPANS) /* loaded ones, and any that find no place */

typedef struct {
    pointer_set pointers; /* through which it reaches global memory */
    bool reaches_shared;
    bool is_followed_read; /* a taint may come from it, or a use be found at it */
} site_habit;

/* Of some accesses; see accesses_repeat. */
typedef struct {
    uint64_t serial; /* its own in the process; 0 if they may not repeat */
    argument_ranges telling;
} repetition;

typedef struct {
    VEC(uint32_t) pointer_offsets;
    site_habit *sites;
    pointer_set read, written, read_unseen; /* the last by instructions that are not followed */

    /* What a launch that is not followed may write, beside `written`. */
    bool writes_any_argument, writes_anywhere;
    VEC(uint32_t) written_maps; /* the offsets of tensor maps */
    pointer_set written_unseen; /* even if it is followed */

    uint32_t static_shared_bytes;
    bool reads_shared, reads_shared_unseen;
    bool hides_shared; /* it writes there in a way that is not followed */
    repetition shared_accesses;
    repetition *writes[MAX_SPANS]; /* see repetition_of_writes */

    VEC(struct watch_list *) watch_lists; /* of plans.c */
} habits;

habits *habits_of(kernel *k);

/* Of all writes through a pointer. */
const repetition *repetition_of_writes(kernel *k, size_t pointer);

/* The bytes at an offset among a launch's arguments, which lie in one parameter. */
const char *argument_bytes(const parameter_layout *layout, void *const *parameters,
                           uint32_t offset_bytes);
uint64_t pointer_value(kernel *k, void *const *parameters, size_t index);

#define EACH_POINTER(index, set)                                  \
    for (pointer_set left_ = (set) % OTHER_POINTERS, (index) = 0; \
         left_ && ((index) = (unsigned)__builtin_ctzll(left_), true); left_ &= left_ - 1)

#endif
