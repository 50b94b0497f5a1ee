/* What nvcc's -arch, -code and -gencode ask for. */
#ifndef WARPSAN_FRONT_CC_ARCHITECTURES_H
#define WARPSAN_FRONT_CC_ARCHITECTURES_H

#include "front/nvcc_args.h"

/* Names are numbers with their suffix: "90a". */
typedef struct {
    const char *name; /* the source is compiled to PTX for this one */
    words machines;   /* and that PTX is assembled for each of these */
} architecture;

typedef VEC(architecture) architectures;

/* In rising order. `native` holds the numbers of this machine's GPUs, if a target needs them. */
architectures architectures_of(arena *mem, words targets, const char *native);

/* The value of __CUDA_ARCH_LIST__. */
const char *architectures_list(arena *mem, architectures all);

#endif
