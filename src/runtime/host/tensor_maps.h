/* Tensor maps are opaque, so what each one describes is remembered when it is encoded. All of it
 * needs the lock. */
#ifndef WARPSAN_RUNTIME_TENSOR_MAPS_H
#define WARPSAN_RUNTIME_TENSOR_MAPS_H

#include "runtime/code/kernel.h"
#include "runtime/objects/objects.h"

typedef struct {
    uint64_t address, size_bytes;  /* in global memory */
    tensor_axis axes[TENSOR_AXES]; /* of a tiled map; else zeros */
    uint32_t box_bytes;            /* that one copy moves; 0 if that is not known */

    /* The call that encoded it, if its extent did not fit its buffer then; else NULL. */
    const char *misfit_api;
    const host_stack *misfit_stack;
} tensor;

/* All zero for a map that we did not see made, or have forgotten. It need not be aligned. */
tensor tensor_of_map(const void *map);

/* What a launch has in a slot; of a tensor map, the address that it describes. */
int64_t slot_value(const kernel *k, void *const *parameters, size_t index);

/* tensor_faults.c. Maps that do not fit their buffers, or have outlived them. Making or passing
 * such a map is no error, since a kernel may rewrite it or leave it unused. */
bool tensor_overruns_buffer(tensor t);

/* Of a map that does so when it is encoded. It becomes an error if a copy through it reaches the
 * excess, and a note at exit if no copy was seen at all. */
void tensor_suspect(tensor t);

/* Before a launch that is given such a map. Returns its number among the mailbox's misfits, from 1;
 * or 0 if its copies cannot be followed. */
uint32_t tensor_watch(context *c, tensor t);
/* Reports those that a copy has overrun. */
void tensor_collect(context *c);

/* What a twin is given for a map: as many bytes as its box has. They start at 0, or beyond all
 * shared memory if its buffer has been freed, so that any copy which really runs fails its check.
 */
bounds tensor_bounds(tensor t);

/* Turns the finding of such a check into the use after free that it stands for. */
void tensor_explain(arena *mem, finding *f);

#endif
