/* Proves what it can of a program's meetings. */
#include "analysis/memory_model.h"
#include "instrument/sync/watcher.h"

enum { LANES = 32, BARRIERS = 16 };

typedef struct {
    bool meets[2]; /* by scope */
    bool has_shuffles, has_own_masks;
    uint32_t numbers; /* of the barriers, as a set */
} survey;

static void survey_instruction(survey *s, const routine *r, const ptx_instr *instr)
{
    const ptx_operand *mask = member_mask(instr);
    s->meets[MEETING_OF_BLOCK] |= is_meeting(instr, MEETING_OF_BLOCK);
    s->meets[MEETING_OF_WARP] |= mask != NULL;
    s->has_shuffles |= mask && ptx_opcode(instr) == OP_SHFL;
    if (mask) {
        const ptx_instr *move = ssa_definition(ssa_skip_moves(ssa_of(&r->ssa, mask)));
        mask = move && ptx_opcode(move) == OP_MOV ? &move->operands[1] : mask;
        s->has_own_masks |= mask->kind != OPND_INT || (uint32_t)mask->value != UINT32_MAX;
    }
    if (is_numbered_barrier(instr)) {
        const ptx_operand *number = barrier_number(instr);
        s->numbers |= number->kind == OPND_INT ? 1U << (uint64_t)number->value % BARRIERS : ~0U;
    }
}

static bool agrees(const program *p, agreement_terms terms)
{
    VEC_EACH (r, p->routines)
        if ((*r)->f->is_kernel && ((*r)->cfg.is_irreducible || !meetings_agree(*r, terms)))
            return false;
    return !callees_meet(p, terms.scope);
}

static bool lanes_agree(const program *p, const survey *s, uint32_t block_width)
{
    agreement_terms terms = {.scope = MEETING_OF_WARP,
                             .allowed = s->has_shuffles ? PARTING_NONE : PARTING_BY_RETURN,
                             .has_whole_rows = block_width % LANES == 0};
    return !s->has_own_masks && (terms.has_whole_rows || !s->has_shuffles) && agrees(p, terms);
}

sync_watches sync_watches_needed(const program *p, uint32_t block_width)
{
    survey s = {0};
    VEC_EACH (r, p->routines)
        VEC_EACH (b, (*r)->cfg.blocks)
            BLOCK_EACH_INSTR (instr, *b)
                survey_instruction(&s, *r, instr);
    sync_watches needed = __builtin_popcount(s.numbers) > 1 ? WATCHES_HANGS : 0;
    bool proves = block_width != SYNC_WITHOUT_PROOF;
    if (s.meets[MEETING_OF_WARP] && !(proves && lanes_agree(p, &s, block_width)))
        needed |= WATCHES_LANES;
    if (s.meets[MEETING_OF_BLOCK] &&
        !(proves && agrees(p, (agreement_terms){MEETING_OF_BLOCK, PARTING_BY_RETURN})))
        needed |= WATCHES_BARRIERS;
    return needed;
}
