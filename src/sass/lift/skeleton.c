/* Lays out the blocks of the IR, with a copy of a subroutine for each call. Their flow graph then
 * gives the later steps dominators and loops. */
#include "sass/lift/accesses.h"

enum { MAX_CALL_DEPTH = 16, MAX_LOOP_DEPTH = 64 };
enum { SPARE_INSTRUCTIONS = 1 << 17, MAX_GROWTH = 4, STEPS_PER_INSTRUCTION = 128 };
enum { MAX_ADDRESS_MAKER = 100 }; /* instructions; a longer subroutine is taken for mathematics */

typedef struct copy {
    const subroutine *of;
    const struct copy *caller;
    unsigned depth;
    piece *pieces;              /* as its blocks */
    VEC(piece *) continuations; /* more than one if it recurses */
} copy;

typedef struct {
    lifter *l;
    subroutine **subroutines; /* by their first block */
    uint32_t *seen;           /* by block: 1 + the first block of the last search that met it */
    VEC(copy *) copies;
    copy **last_copies; /* by the lowest block of a subroutine */
    int64_t instructions_left;
} builder;

static const sass_instr *last_of(const lifter *l, const sass_block *b)
{
    return &l->code->instrs[b->end - 1];
}

static uint32_t block_after(const lifter *l, const sass_block *b)
{
    return b->end < l->code->count ? l->code->block_of[b->end] : SASS_UNREACHED;
}

const cubin_subroutine *called_subroutine(const lifter *l, const sass_instr *instr)
{
    for (unsigned i = 0; instr->op == SASS_CALL && i < instr->operand_count; i++)
        VEC_EACH (s, l->kernel->subroutines)
            if (instr->operands[i].kind == OPERAND_TARGET &&
                instr->operands[i].value == s->code.offset_bytes)
                return s;
    return NULL;
}

static bool only_computes(const sass_instr *instr)
{
    bool is_indexed = instr->op == SASS_LDC && sass_is_real(instr->operands[1].reg);
    return !touches_memory(instr) && !is_indexed && instr->op != SASS_CALL &&
           instr->op != SASS_EXIT;
}

static bool can_skip(const lifter *l, const subroutine *s, const char *name)
{
    uint32_t length = 0;
    VEC_EACH (index, s->blocks) {
        const sass_block *b = &l->code->blocks.at[*index];
        length += b->end - b->first;
        for (uint32_t i = b->first; i < b->end; i++)
            if (!only_computes(&l->code->instrs[i]))
                return false;
    }
    return strstr(name, "__cuda_sm") || length > MAX_ADDRESS_MAKER;
}

static bool names_division(const char *name)
{
    static const char *const endings[] = {"_div_u64", "_div_s64", "_rem_u64", "_rem_s64"};
    const char *ending = strstr(name, "__cuda_sm20");
    for (size_t i = 0; ending && i < COUNT_OF(endings); i++)
        if (text_is(ending + strlen("__cuda_sm20"), endings[i]))
            return true;
    return false;
}

static int compare_indices(const void *a, const void *b)
{
    uint32_t x = *(const uint32_t *)a, y = *(const uint32_t *)b;
    return (x > y) - (x < y);
}

static void reach(builder *b, subroutine *s, uint32_t entry, uint32_t index)
{
    if (index != SASS_UNREACHED && b->seen[index] != entry + 1) {
        b->seen[index] = entry + 1;
        VEC_PUSH(b->l->scratch, s->blocks, index);
    }
}

/* The kernel itself has no name here. Code that it enters by a jump may return to it. */
static const subroutine *subroutine_at(builder *b, uint32_t entry, const char *name)
{
    const lifter *l = b->l;
    if (b->subroutines[entry])
        return b->subroutines[entry];
    subroutine *s = b->subroutines[entry] = ARENA_NEW(l->scratch, subroutine);
    reach(b, s, entry, entry);
    for (size_t i = 0; i < s->blocks.count; i++) {
        const sass_block *at = &l->code->blocks.at[s->blocks.at[i]];
        const sass_instr *last = last_of(l, at);
        if (called_subroutine(l, last) || (last->op == SASS_RET && name && sass_is_guarded(last)))
            reach(b, s, entry, block_after(l, at));
        else if (last->op != SASS_RET || !name)
            VEC_EACH (next, at->successors)
                reach(b, s, entry, *next);
    }
    b->instructions_left -= (int64_t)s->blocks.count;
    qsort(s->blocks.at, s->blocks.count, sizeof(uint32_t), compare_indices);
    s->is_skipped = name && can_skip(l, s, name);
    s->is_division = s->is_skipped && s->blocks.count == 1 && names_division(name);
    return s;
}

static piece *piece_in(const copy *c, uint32_t index)
{
    const uint32_t *found =
        bsearch(&index, c->of->blocks.at, c->of->blocks.count, sizeof index, compare_indices);
    return found ? &c->pieces[found - c->of->blocks.at] : NULL;
}

static copy *add_copy(builder *b, const subroutine *s, const copy *caller)
{
    lifter *l = b->l;
    copy *c = ARENA_NEW(l->scratch, copy);
    *c = (copy){s, caller, caller ? caller->depth + 1 : 0,
                ARENA_ARRAY(l->scratch, piece, s->blocks.count)};
    for (size_t i = 0; i < s->blocks.count; i++) {
        piece *p = &c->pieces[i];
        p->source = &l->code->blocks.at[s->blocks.at[i]];
        p->label = ir_label(&l->b);
        b->instructions_left -= p->source->end - p->source->first;
        VEC_PUSH(l->scratch, l->pieces, p);
    }
    b->last_copies[s->blocks.at[0]] = c;
    if (c->depth > MAX_CALL_DEPTH || b->instructions_left < -SPARE_INSTRUCTIONS)
        lifter_fail(l, "it has too many calls to follow");
    VEC_PUSH(l->scratch, b->copies, c);
    return c;
}

/* A recursive call goes back to the copy that is running. Calls also share a copy when there
 * are too many, though it then seems to return to each of them. */
static copy *copy_for_call(builder *b, const subroutine *s, copy *caller)
{
    for (const copy *c = caller; c; c = c->caller) {
        if (c->of == s) {
            b->l->recurses = true;
            return (copy *)c;
        }
    }
    copy *last = b->last_copies[s->blocks.at[0]];
    return b->instructions_left < 0 && last && last->of == s ? last : add_copy(b, s, caller);
}

static void connect_call(builder *b, copy *c, piece *p, const cubin_subroutine *callee)
{
    lifter *l = b->l;
    uint32_t entry = l->code->block_of[callee->code.offset_bytes / SASS_INSTR_BYTES];
    const subroutine *s = subroutine_at(b, entry, callee->name);
    piece *next = piece_in(c, block_after(l, p->source));
    p->falls_through = next && (s->is_skipped || sass_is_guarded(last_of(l, p->source)));
    if (s->is_skipped) {
        p->skipped = s;
        return;
    }
    copy *called = copy_for_call(b, s, c);
    VEC_PUSH(l->scratch, p->targets, piece_in(called, entry));
    if (next)
        VEC_PUSH(l->scratch, called->continuations, next);
}

static void connect(builder *b, copy *c, piece *p)
{
    lifter *l = b->l;
    const cubin_subroutine *callee = called_subroutine(l, last_of(l, p->source));
    if (callee) {
        connect_call(b, c, p, callee);
    } else if (last_of(l, p->source)->op != SASS_RET || !c->caller) {
        VEC_EACH (next, p->source->successors) {
            if (*next == block_after(l, p->source))
                p->falls_through = true;
            else
                VEC_PUSH(l->scratch, p->targets, piece_in(c, *next));
        }
    }
}

static void connect_returns(lifter *l, const copy *c)
{
    for (piece *p = c->pieces; c->caller && p < c->pieces + c->of->blocks.count; p++) {
        const sass_instr *last = last_of(l, p->source);
        if (last->op != SASS_RET)
            continue;
        p->falls_through = sass_is_guarded(last) && piece_in(c, block_after(l, p->source));
        VEC_EACH (next, c->continuations)
            VEC_PUSH(l->scratch, p->targets, *next);
    }
}

/* Which way it takes is not known. */
static ptx_instr *emit_jump(lifter *l, const piece *p)
{
    VEC(ir_val) labels = {0};
    VEC_PUSH(l->scratch, labels, ir_label(&l->b));
    VEC_EACH (target, p->targets)
        VEC_PUSH(l->scratch, labels, (*target)->label);
    if (p->falls_through)
        VEC_PUSH(l->scratch, labels, p[1].label);
    ptx_instr *table = ir_emit(&l->b, IR_NONE, ptx_ops[OP_TARGETS].name, labels.at, labels.count);
    labels.at[0].symbol->definition = table;
    table->origin = p->source->end;
    return IR_EMIT(&l->b, "brx.idx", ptx_special_named("%unknown"), labels.at[0]);
}

/* A guard gets its value when the block is emitted. */
static ptx_instr *emit_branch(lifter *l, const piece *p)
{
    bool exits = last_of(l, p->source)->op == SASS_EXIT;
    if (p->targets.count > 1)
        return emit_jump(l, p);
    if (!p->targets.count && !exits && p->falls_through)
        return IR_EMIT(&l->b, "bra", p[1].label);
    ir_val guard = p->falls_through ? ir_register(&l->b, TY_PRED) : IR_NONE;
    if (p->targets.count)
        return IR_EMIT_IF(&l->b, guard, "bra", p->targets.at[0]->label);
    return ir_emit(&l->b, guard, exits ? "exit" : "trap", NULL, 0);
}

static void build_flow(lifter *l)
{
    analysis_budget budget = STEPS_PER_INSTRUCTION * (SPARE_INSTRUCTIONS + (int64_t)l->code->count);
    if (!cfg_build(l->scratch, l->b.f, &budget, &l->cfg)) {
        lifter_fail(l, "its control flow is too tangled to analyse");
        return;
    }
    l->piece_of = ARENA_ARRAY(l->scratch, piece *, l->cfg.blocks.count);
    VEC_EACH (p, l->pieces)
        if (((*p)->flow = l->cfg.block_of[(*p)->branch->index]))
            l->piece_of[(*p)->flow->index] = *p;
    VEC_EACH (inner, l->cfg.loops)
        if ((*inner)->depth > MAX_LOOP_DEPTH)
            lifter_fail(l, "its loops are nested too deep");
    if (l->pieces.at[0]->flow->preds.count > 1)
        lifter_fail(l, "it jumps back to its first instruction");
}

void build_skeleton(lifter *l)
{
    builder b = {.l = l,
                 .subroutines = ARENA_ARRAY(l->scratch, subroutine *, l->code->blocks.count),
                 .last_copies = ARENA_ARRAY(l->scratch, copy *, l->code->blocks.count),
                 .seen = ARENA_ARRAY(l->scratch, uint32_t, l->code->blocks.count),
                 .instructions_left = SPARE_INSTRUCTIONS + MAX_GROWTH * (int64_t)l->code->count};
    add_copy(&b, subroutine_at(&b, 0, NULL), NULL);
    for (size_t i = 0; i < b.copies.count; i++)
        for (size_t at = 0; at < b.copies.at[i]->of->blocks.count && l->status == ST_OK; at++)
            connect(&b, b.copies.at[i], &b.copies.at[i]->pieces[at]);
    if (l->status != ST_OK)
        return;
    VEC_EACH (c, b.copies)
        connect_returns(l, *c);
    VEC_EACH (p, l->pieces) {
        ir_place(&l->b, (*p)->label);
        (*p)->label.symbol->definition->origin = (*p)->source->first + 1;
        (*p)->branch = emit_branch(l, *p);
        (*p)->branch->origin = (*p)->source->end;
    }
    build_flow(l);
}
