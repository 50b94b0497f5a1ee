/* A function's blocks in execution order, and its loops. Exceptions' edges are left out. */
#ifndef WARPSAN_CHECK_RUN_CFG_H
#define WARPSAN_CHECK_RUN_CFG_H

#include "base/map.h"
#include "base/vec.h"

#include <llvm-c/Core.h>

typedef struct block block;

typedef struct loop {
    block *header;
    struct loop *parent;
    bool has_inner;
} loop;

struct block {
    LLVMBasicBlockRef ir;
    size_t order; /* reverse post-order */
    loop *loop;   /* the innermost */
    size_t phi_count;
    VEC(block *) predecessors;
};

typedef struct {
    VEC(block *) blocks; /* by order */
    intmap by_ir;
    intmap value_numbers; /* from an argument or instruction to its number, plus one */
    size_t value_count;
    bool is_irreducible;
} cfg;

cfg *cfg_build(arena *mem, LLVMValueRef function);
block *cfg_block(const cfg *graph, LLVMBasicBlockRef ir);
size_t cfg_value_number(const cfg *graph, LLVMValueRef value);

/* A NULL loop stands for the whole function. */
bool loop_contains(const loop *l, const block *b);

#endif
