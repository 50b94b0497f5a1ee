/* What a kernel does through one pointer variable, but not through others that it is assigned to.
 */
#ifndef WARPSAN_FRONT_CC_POINTER_USES_H
#define WARPSAN_FRONT_CC_POINTER_USES_H

#include "front/cc/marks.h"

typedef struct {
    bool reads, writes;
    bool goes_back;            /* it may be indexed backwards, or is passed on */
    uint64_t bytes_per_thread; /* of an access whose index adds threadIdx.x; or 0 */
    LLVMTypeRef element;       /* of its accesses; NULL if they are all copies */

    LLVMValueRef reach_bytes; /* the end of its furthest access, but for those below */
    bool has_unknown_index;
    bool escapes; /* it is stored, passed on or merged with another pointer */
} pointer_uses;

/* Builds `reach_bytes` at the marker's position. */
pointer_uses pointer_uses_of(marker *m, LLVMValueRef pointer);

#endif
