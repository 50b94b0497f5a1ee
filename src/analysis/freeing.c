/* Which functions may come to call the device's `free`. */
#include "analysis/program.h"

static bool has_shape_of_call(const ptx_function *f, const ptx_instr *call)
{
    return f->params.count == call->operands[CALL_ARGUMENTS].count &&
           f->results.count == call->operands[CALL_RESULTS].count;
}

/* A call through a pointer reaches a deleting destructor only if it has that shape. */
static bool may_call(const program *p, const ptx_instr *call, size_t callee)
{
    const ptx_function *f = p->routines.at[callee]->f;
    if (call->operands[CALL_CALLEE].kind == OPND_SYMBOL)
        return callee_of(p, call) == (int)callee;
    return f->is_address_taken && has_shape_of_call(f, call);
}

typedef struct {
    size_t caller;
    const ptx_instr *instr;
} call_site;

bool *find_freeing_routines(arena *mem, const program *p)
{
    bool *frees = ARENA_ARRAY(mem, bool, p->routines.count);
    VEC(call_site) calls = {0};
    VEC(size_t) pending = {0};
    for (size_t i = 0; p->frees && i < p->routines.count; i++) {
        PTX_EACH_INSTR (instr, p->routines.at[i]->f) {
            const char *external = external_callee(instr);
            frees[i] |= external && text_is(external, "free");
            if (ptx_opcode(instr) == OP_CALL && !external)
                VEC_PUSH(mem, calls, (call_site){i, instr});
        }
        if (frees[i])
            VEC_PUSH(mem, pending, i);
    }
    while (pending.count) {
        size_t callee = VEC_POP(pending);
        VEC_EACH (call, calls) {
            if (frees[call->caller] || !may_call(p, call->instr, callee))
                continue;
            frees[call->caller] = true;
            VEC_PUSH(mem, pending, call->caller);
        }
    }
    return frees;
}
