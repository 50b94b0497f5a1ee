/* Tensor maps that do not fit their buffers, or have outlived them. Making or passing such a map is
 * no error, since a kernel may rewrite it or leave it unused. All of it needs the lock. */
#ifndef WARPSAN_RUNTIME_TENSOR_FAULTS_H
#define WARPSAN_RUNTIME_TENSOR_FAULTS_H

#include "runtime/host/tensor_maps.h"

#include "runtime/objects/objects.h"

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
