/* One line for each block, phi or site. */
#include "analysis/describe.h"

#include "analysis/induction.h"

#include <inttypes.h>

/* The entry block is 0. */
static unsigned line_of(const block *b)
{
    return b->first ? b->first->origin : 0;
}

void describe_flow(const routine *r, strbuf *out)
{
    VEC_EACH (at, r->cfg.blocks) {
        const block *b = *at;
        if (!b->first)
            continue;
        strbuf_printf(out, "%u: dominated by %u", line_of(b), line_of(b->dominator));
        VEC_EACH (succ, b->succs) {
            ptx_operand when = edge_predicate(b, *succ);
            strbuf_printf(out, ", to %u", line_of(*succ));
            if (when.kind)
                strbuf_printf(out, " if %s%s", when.negated ? "!" : "", when.symbol->name);
        }
        for (const loop *l = b->loop; l; l = l->parent)
            strbuf_printf(out, ", in loop %u", line_of(l->header));
        strbuf_puts(out, "\n");
    }
    if (r->cfg.is_irreducible)
        strbuf_puts(out, "irreducible\n");
}

static void describe_value(const ssa_value *v, strbuf *out)
{
    if (v->kind == VALUE_ENTRY)
        strbuf_printf(out, "%s on entry", v->reg->name);
    else
        strbuf_printf(out, "%s at %u", v->reg->name,
                      v->instr ? v->instr->origin : line_of(v->block));
}

void describe_phis(const routine *r, strbuf *out)
{
    for (size_t id = 1; id < r->ssa.values.count; id++) {
        const ssa_value *v = r->ssa.values.at[id];
        if (v->kind != VALUE_PHI || !v->use_count)
            continue;
        describe_value(v, out);
        for (size_t i = 0; i < v->block->preds.count; i++) {
            strbuf_puts(out, i ? " or " : " is ");
            describe_value(v->inputs[i], out);
        }
        induction_step step;
        bool steps = block_is_header(v->block) && induction_find(&r->ssa, v, &step);
        for (unsigned i = 0; steps && i < step.count; i++)
            strbuf_printf(out, ", steps at %u", step.terms[i].instr->origin);
        strbuf_puts(out, "\n");
    }
}

static void describe_root(const root *r, strbuf *out)
{
    static const char *const origins[] = {[ROOT_ALLOCA] = "the alloca ",
                                          [ROOT_LOADED] = "the loaded ",
                                          [ROOT_MERGE] = "the merge ",
                                          [ROOT_PEER] = "the peer "};
    if (!r) {
        strbuf_puts(out, "no root");
    } else if (r->kind == ROOT_ARGUMENT) {
        strbuf_printf(out, "the arguments+%" PRIu64, r->offset_bytes);
    } else if (root_is_fixed(r)) {
        strbuf_printf(out, "%s+%" PRIu64 " of size %" PRIu64, r->symbol->name, r->offset_bytes,
                      r->size_bytes);
    } else {
        strbuf_puts(out, origins[r->kind]);
        describe_value(r->value, out);
    }
}

void describe_sites(const routine *r, strbuf *out)
{
    static const char *const roles[] = {
        [ADDR_READ] = "reads", [ADDR_WRITE] = "writes", [ADDR_UPDATE] = "updates"};
    static const char *const extents[] = {[EXTENT_FIXED] = "",
                                          [EXTENT_OPERAND] = " or as an operand says",
                                          [EXTENT_ROWS] = " in each lane",
                                          [EXTENT_TILE] = " in each row"};
    VEC_EACH (s, r->sites) {
        if (s->extent == EXTENT_UNKNOWN) {
            strbuf_printf(out, "%u: cannot be checked\n", s->instr->origin);
            continue;
        }
        strbuf_printf(out, "%u: %s %u bytes%s", s->instr->origin, roles[s->role], s->width_bytes,
                      extents[s->extent]);
        if (s->extent == EXTENT_ROWS || s->extent == EXTENT_TILE)
            strbuf_printf(out, " of %u", s->rows);
        strbuf_puts(out, ", from ");
        describe_root(s->root, out);
        strbuf_puts(out, "\n");
    }
}
