/* Runs the analyses in order. */
#include "analysis/program.h"

#include "analysis/calls.h"
#include "ir/directives.h"

enum { MAX_LOOP_DEPTH = 64, FIRST_STEPS = 1 << 24, STEPS_PER_INSTRUCTION = 128 };

int callee_of(const program *p, const ptx_instr *instr)
{
    if (ptx_opcode(instr) != OP_CALL || instr->operands[CALL_CALLEE].kind != OPND_SYMBOL)
        return -1;
    str name = str_of(instr->operands[CALL_CALLEE].symbol->name);
    return (int)(uintptr_t)strmap_get(&p->routine_numbers, name) - 1;
}

const char *external_callee(const ptx_instr *instr)
{
    if (ptx_opcode(instr) != OP_CALL || instr->operands[CALL_CALLEE].kind != OPND_SYMBOL)
        return NULL;
    const ptx_symbol *callee = instr->operands[CALL_CALLEE].symbol;
    return callee->function->is_defined ? NULL : callee->name;
}

static void note_external(program *p, const char *name)
{
    if (text_is(name, "malloc"))
        p->allocates = true;
    else if (text_is(name, "free"))
        p->frees = true;
    else if (text_starts_with(name, "__cudaCDP"))
        p->runtime_function = name;
    else if (!text_is(name, "vprintf") && !text_is(name, "__assertfail") &&
             !text_is(name, "cudaGraphSetConditional"))
        p->foreign_function = name;
}

static void note_address_taken(const ptx_symbol *symbol)
{
    if (symbol->kind != SYM_FUNCTION)
        return;
    symbol->function->is_address_taken = true;
    symbol->function->is_child = symbol->function->is_kernel;
}

static void note_operand(ptx_operand *leaf, ptx_role role, void *context)
{
    (void)role, (void)context;
    note_address_taken(leaf->symbol);
}

static void note_initialisers(const ptx_symbols *variables)
{
    VEC_EACH (v, *variables)
        VEC_EACH (relocation, (*v)->relocations)
            note_address_taken(relocation->target);
}

/* A kernel's address serves only to launch it. */
static void find_addresses_taken(const ptx_module *m)
{
    note_initialisers(&m->variables);
    VEC_EACH (f, m->functions) {
        note_initialisers(&(*f)->variables);
        PTX_EACH_INSTR (instr, *f)
            if (ptx_opcode(instr) != OP_CALL)
                ptx_visit_operands(instr, note_operand, NULL);
    }
}

/* Returns the limit that the function is past, or NULL. */
static const char *analyse_flow(arena *mem, routine *r, analysis_budget *budget)
{
    static const char tangled[] = "its control flow is too tangled to analyse";
    PTX_EACH_INSTR (instr, r->f)
        *budget += STEPS_PER_INSTRUCTION;
    if (!cfg_build(mem, r->f, budget, &r->cfg))
        return tangled;
    VEC_EACH (l, r->cfg.loops)
        if ((*l)->depth > MAX_LOOP_DEPTH)
            return arena_printf(mem, "its loops are nested more than %d deep", MAX_LOOP_DEPTH);
    return ssa_build(mem, r->f, &r->cfg, budget, &r->ssa) ? NULL : tangled;
}

static void note_features(program *p, const routine *r)
{
    if (!p->unknown_directive)
        p->unknown_directive = ptx_unknown_directive(r->f);
    PTX_EACH_INSTR (instr, r->f) {
        p->has_marks |= mark_of_call(instr, &(mark){0});
        p->rounds_to_words |= rounds_down_to_word(&r->ssa, instr);
        if (external_callee(instr))
            note_external(p, external_callee(instr));
    }
}

program *program_analyse(ptx_module *m, const argument_hints *hints)
{
    program *p = ARENA_NEW(m->mem, program);
    analysis_budget budget = FIRST_STEPS;
    p->module = m;
    find_addresses_taken(m);
    VEC_EACH (f, m->functions) {
        if (!(*f)->is_defined)
            continue;
        routine *r = ARENA_NEW(m->mem, routine);
        r->f = *f;
        const char *excess = analyse_flow(m->mem, r, &budget);
        if (excess) {
            *p = (program){m, .excess = excess};
            break;
        }
        roots_build(m->mem, r->f, &r->ssa, hints, &r->roots);
        sites_find(m->mem, &r->cfg, &r->roots, p->site_count, &r->sites);
        r->is_only_loaded = find_loaded_parameters(m->mem, r->f);
        p->site_count += r->sites.count;
        VEC_PUSH(m->mem, p->routines, r);
        strmap_put(m->mem, &p->routine_numbers, str_of(r->f->symbol->name),
                   (void *)(uintptr_t)p->routines.count);
        note_features(p, r);
    }
    p->stack = stack_use_of(p);
    return p;
}
