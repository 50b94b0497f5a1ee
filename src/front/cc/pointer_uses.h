/* What a kernel does through one pointer variable, but not through others that it is assigned to.
 */
#ifndef WARPSAN_FRONT_CC_POINTER_USES_H
#define WARPSAN_FRONT_CC_POINTER_USES_H

#include "front/cc/marks.h"

typedef struct {
    bool reads, writes;
    bool goes_back;            /* it may be indexed backwards, or is passed on */
    uint64_t bytes_per_thread; /* of an access whose index adds threadIdx.x; or 0 */
} pointer_uses;

pointer_uses pointer_uses_of(const marker *m, LLVMValueRef pointer);

#endif
