/* Finds in a launch's native frames which of PyTorch's operators it was for. */
#ifndef WARPSAN_REPORT_DIAGNOSE_TORCH_OPERATOR_H
#define WARPSAN_REPORT_DIAGNOSE_TORCH_OPERATOR_H

#include "base/memory.h"
#include "channel/finding.h"

/* Either may be NULL. */
typedef struct {
    const char *name;          /* the innermost: "aten::mul" */
    const char *backward_node; /* "MulBackward0" */
} torch_operator;

/* The frames are resolved, and their functions still mangled. */
torch_operator torch_operator_of(arena *mem, frames stack);

#endif
