/* Orders blocks topologically by strongly connected component, and each component likewise with
 * the edges into its head cut (Bourdoncle's weak topological order). */
#include "cpu/exec/layout.h"

typedef VEC(basic_block *) block_list;

typedef struct {
    arena *mem;
    layout out;
    uint32_t regions;
} planner;

/* The state of Tarjan's algorithm over one region. */
typedef struct {
    basic_block *head;
    uint32_t visits;
    block_list walk, open;
    block_list closed;  /* each component's members, its root last; later components first */
    VEC(size_t) starts; /* of the components in `closed` */
} search;

const ptx_operand *branch_labels(const ptx_instr *instr, uint32_t *count)
{
    *count = 0;
    if (ptx_opcode(instr) == OP_BRA && instr->operand_count == 1) {
        *count = 1;
        return instr->operands;
    }
    if (ptx_opcode(instr) != OP_BRX || instr->operand_count != 2 || !instr->operands[1].symbol)
        return NULL;
    const ptx_instr *table = instr->operands[1].symbol->definition;
    if (!table || ptx_opcode(table) != OP_TARGETS)
        return NULL;
    *count = table->operand_count - 1;
    return table->operands + 1;
}

/* ---- Blocks and edges ---- */

static basic_block *block_open(planner *p, block_list *blocks, const ptx_instr *first)
{
    basic_block *b = ARENA_NEW(p->mem, basic_block);
    *b = (basic_block){.number = p->out.block_count++, .first = first};
    if (blocks->count) {
        VEC_LAST(*blocks)->end = first;
        VEC_LAST(*blocks)->fallthrough = b;
    }
    VEC_PUSH(p->mem, *blocks, b);
    return b;
}

/* The first block has no label, so no edge enters it. */
static block_list split_blocks(planner *p, const ptx_function *f)
{
    block_list blocks = {0};
    block_open(p, &blocks, f->first);
    PTX_EACH_INSTR (instr, f) {
        if (ptx_opcode(instr) == OP_LABEL)
            intmap_put(&p->out.block_of, (uintptr_t)instr->operands[0].symbol,
                       block_open(p, &blocks, instr));
        else if (instr->name->traits & OP_ENDS_BLOCK)
            block_open(p, &blocks, instr->next);
    }
    return blocks;
}

/* Jumps come first among the successors, which tends to keep a block next to its fallthrough. */
static void add_edges(planner *p, basic_block *b)
{
    for (const ptx_instr *instr = b->first; instr != b->end; instr = instr->next) {
        uint32_t count;
        const ptx_operand *labels = branch_labels(instr, &count);
        for (uint32_t i = 0; i < count; i++) {
            basic_block *target = intmap_get(&p->out.block_of, (uintptr_t)labels[i].symbol);
            if (target)
                VEC_PUSH(p->mem, b->successors, target);
        }
        if (instr->name->traits & OP_ENDS_BLOCK && instr->guard.kind == OPND_NONE)
            b->fallthrough = NULL;
    }
    if (b->fallthrough)
        VEC_PUSH(p->mem, b->successors, b->fallthrough);
}

/* ---- Components ---- */

static void visit(planner *p, search *s, basic_block *b)
{
    b->visit = b->lowest_visit = ++s->visits;
    b->next_successor = 0;
    b->on_stack = true;
    VEC_PUSH(p->mem, s->walk, b);
    VEC_PUSH(p->mem, s->open, b);
}

static void close_component(planner *p, search *s, const basic_block *root)
{
    VEC_PUSH(p->mem, s->starts, s->closed.count);
    basic_block *member;
    do {
        member = VEC_POP(s->open);
        member->on_stack = false;
        VEC_PUSH(p->mem, s->closed, member);
    } while (member != root);
}

static void find_components(planner *p, search *s)
{
    visit(p, s, s->head);
    while (s->walk.count) {
        basic_block *b = VEC_LAST(s->walk);
        if (b->next_successor < b->successors.count) {
            basic_block *next = b->successors.at[b->next_successor++];
            if (next == s->head || next->region != s->head->region)
                continue;
            if (!next->visit)
                visit(p, s, next);
            else if (next->on_stack)
                b->lowest_visit = MIN(b->lowest_visit, next->visit);
            continue;
        }
        s->walk.count--;
        if (b->lowest_visit == b->visit)
            close_component(p, s, b);
        else
            VEC_LAST(s->walk)->lowest_visit = MIN(VEC_LAST(s->walk)->lowest_visit, b->lowest_visit);
    }
}

static bool jumps_to_itself(const basic_block *b)
{
    VEC_EACH (next, b->successors)
        if (*next == b)
            return true;
    return false;
}

/* Orders the blocks that share the head's region. */
static void order_region(planner *p, basic_block *head)
{
    search s = {.head = head};
    find_components(p, &s);
    for (size_t end = s.closed.count; s.starts.count;) {
        size_t start = VEC_POP(s.starts);
        basic_block *root = s.closed.at[end - 1];
        bool is_loop = root != head && (end - start > 1 || jumps_to_itself(root));
        if (is_loop) {
            p->regions++;
            for (size_t i = start; i < end; i++) {
                s.closed.at[i]->region = p->regions;
                s.closed.at[i]->visit = 0;
            }
            order_region(p, root);
        }
        VEC_PUSH(p->mem, p->out.order, (layout_entry){root, is_loop});
        end = start;
    }
}

layout layout_function(arena *mem, const ptx_function *f)
{
    planner p = {.mem = mem};
    block_list blocks = split_blocks(&p, f);
    VEC_EACH (b, blocks)
        add_edges(&p, *b);
    order_region(&p, blocks.at[0]);
    return p.out;
}
