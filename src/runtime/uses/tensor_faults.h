/* Tensor maps that do not fit their buffers, or have outlived them. Making or passing such a map is
 * no error, since a kernel may rewrite it or leave it unused. All of it needs the lock. */
#ifndef WARPSAN_RUNTIME_TENSOR_FAULTS_H
#define WARPSAN_RUNTIME_TENSOR_FAULTS_H

#include "runtime/uses/tensor_maps.h"

#include "runtime/memory/objects.h"

bool tensor_overruns_buffer(tensor t);

/* Of a map that does so when it is encoded. It becomes an error if a kernel is launched that copies
 * through it as it is, and a note at exit otherwise. */
void tensor_suspect(tensor t);
void tensor_confirm_misfit(tensor t);

/* What a twin is given for a map: as many bytes as its box has. They start at 0, or beyond all
 * shared memory if its buffer has been freed, so that any copy which really runs fails its check.
 */
bounds tensor_bounds(tensor t);

/* Turns the finding of such a check into the use after free that it stands for. */
void tensor_explain(arena *mem, finding *f);

#endif
