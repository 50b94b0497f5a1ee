/* What cuDNN's legacy calls and its graph API share. */
#ifndef WARPSAN_RUNTIME_CUDNN_H
#define WARPSAN_RUNTIME_CUDNN_H

#include <stdint.h>

enum { MAX_RANK = 8 };

/* Of a cudnnDataType_t; 0 if it is not known, or is a vector. */
unsigned cudnn_type_bits(int64_t type);

#endif
