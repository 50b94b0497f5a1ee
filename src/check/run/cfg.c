/* Orders blocks and finds natural loops; LLVM's C API offers neither. */
#include "check/run/cfg.h"

#include "front/ir.h"

block *cfg_block(const cfg *graph, LLVMBasicBlockRef ir)
{
    return intmap_get(&graph->by_ir, (uintptr_t)ir);
}

size_t cfg_value_number(const cfg *graph, LLVMValueRef value)
{
    return (uintptr_t)intmap_get(&graph->value_numbers, (uintptr_t)value) - 1;
}

bool loop_contains(const loop *l, const block *b)
{
    const loop *around = b->loop;
    while (around && around != l)
        around = around->parent;
    return around == l;
}

static void number_value(cfg *graph, LLVMValueRef value)
{
    intmap_put(&graph->value_numbers, (uintptr_t)value, (void *)(uintptr_t)++graph->value_count);
}

static block *visit(arena *mem, cfg *graph, LLVMBasicBlockRef ir)
{
    block *b = cfg_block(graph, ir);
    if (b)
        return b;
    b = ARENA_NEW(mem, block);
    b->ir = ir;
    intmap_put(&graph->by_ir, (uintptr_t)ir, b);
    LLVMValueRef last = LLVMGetBasicBlockTerminator(ir);
    /* Backwards, so that the order follows the source. */
    for (unsigned i = LLVMIsAInvokeInst(last) ? 1 : LLVMGetNumSuccessors(last); i--;) {
        block *next = visit(mem, graph, LLVMGetSuccessor(last, i));
        VEC_PUSH(mem, next->predecessors, b);
    }
    VEC_PUSH(mem, graph->blocks, b);
    return b;
}

/* Adds `b` and all that leads to it, as far as the header. */
static void grow_loop(cfg *graph, loop *l, block *b)
{
    if (b->order < l->header->order) {
        graph->is_irreducible = true;
        return;
    }
    if (loop_contains(l, b))
        return;
    if (b->loop) {
        loop *outermost = b->loop;
        while (outermost->parent)
            outermost = outermost->parent;
        outermost->parent = l;
        l->has_inner = true;
        b = outermost->header;
    } else {
        b->loop = l;
    }
    VEC_EACH (from, b->predecessors)
        grow_loop(graph, l, *from);
}

static void find_loops(arena *mem, cfg *graph)
{
    for (size_t i = graph->blocks.count; i--;) {
        block *header = graph->blocks.at[i];
        VEC_EACH (from, header->predecessors) {
            if ((*from)->order < header->order)
                continue;
            if (!header->loop) {
                header->loop = ARENA_NEW(mem, loop);
                header->loop->header = header;
            }
            grow_loop(graph, header->loop, *from);
        }
    }
}

cfg *cfg_build(arena *mem, LLVMValueRef function)
{
    cfg *graph = ARENA_NEW(mem, cfg);
    visit(mem, graph, LLVMGetEntryBasicBlock(function));
    block **blocks = graph->blocks.at;
    for (size_t i = 0, j = graph->blocks.count - 1; i < j; i++, j--) {
        block *swapped = blocks[i];
        blocks[i] = blocks[j];
        blocks[j] = swapped;
    }
    for (unsigned i = 0; i < LLVMCountParams(function); i++)
        number_value(graph, LLVMGetParam(function, i));
    for (size_t i = 0; i < graph->blocks.count; i++) {
        blocks[i]->order = i;
        IR_EACH_INSTRUCTION (instruction, blocks[i]->ir) {
            blocks[i]->phi_count += LLVMIsAPHINode(instruction) != NULL;
            number_value(graph, instruction);
        }
    }
    find_loops(mem, graph);
    return graph;
}
