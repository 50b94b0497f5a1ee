/* A tensor that an operator is passed: the inputs that describe it. */
#ifndef WARPSAN_CHECK_STATE_TENSOR_H
#define WARPSAN_CHECK_STATE_TENSOR_H

#include "check/terms/term.h"

enum { TENSOR_RANK_MAX = 8 };

typedef struct tensor {
    const char *name;
    term *rank; /* a constant, except while ranks are being chosen */
    term *sizes[TENSOR_RANK_MAX];
    term *is_contiguous;            /* 1 or 0 */
    term *strides[TENSOR_RANK_MAX]; /* if it is not */
    term *element_type;             /* a c10::ScalarType */
    term *is_given;                 /* 1 or 0, if it is optional; else NULL */

    /* What the operator asks of it, which tells the rank that it expects. */
    unsigned leading, trailing; /* how many dimensions it counts from each end */
    unsigned sizes_asked;       /* a bit for each index, the negative ones above the others */
    bool asks_element_count;
} tensor;

typedef VEC(tensor *) tensors;

#endif
