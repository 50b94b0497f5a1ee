/* The variables of the IR, and how the machine's addresses in each state space relate to them.
 *
 * A shared or local address is a plain number here, which counts from a base that the prover does
 * not know. An access takes that base off again and adds the variable's address. So every access
 * has its root, however its address was made. */
#include "sass/lift/lifter.h"
#include "sass/lift/terms.h"

enum { SHARED_ALIGNMENT = 128, STACK_ALIGNMENT = 16, VARIABLE_ALIGNMENT = 16 };
enum { RANK_MASK = 63, STACK_WINDOW_BYTES = 1 << 24 };

static ptx_symbol *new_variable(lifter *l, const char *name, ptx_space space, uint64_t size_bytes,
                                unsigned align_bytes)
{
    arena *mem = l->b.f->module->mem;
    ptx_symbol *v = ARENA_NEW(mem, ptx_symbol);
    *v = (ptx_symbol){.kind = SYM_VARIABLE,
                      .name = arena_printf(mem, "%s", name),
                      .space = space,
                      .type = TY_B8,
                      .vector = 1,
                      .align_bytes = align_bytes,
                      .is_array = true,
                      .length = size_bytes};
    return v;
}

static ptx_symbol *declare_in_module(lifter *l, ptx_symbol *v)
{
    ptx_module *m = l->b.f->module;
    v->index = m->variables.count;
    VEC_PUSH(m->mem, m->variables, v);
    strmap_put(m->mem, &m->symbols, str_of(v->name), v);
    return v;
}

/* The greatest power of two, up to `most`, that divides x. */
static unsigned alignment_of(uint64_t x, unsigned most)
{
    return 1U << __builtin_ctzll(x | most);
}

void declare_spaces(lifter *l)
{
    const cubin_kernel *k = l->kernel;
    ptx_function *f = l->b.f;
    if (k->reserved_shared_bytes % SHARED_ALIGNMENT)
        lifter_fail(l, "its shared memory starts at an unusual place");
    l->arguments = new_variable(l, "arguments", SPACE_PARAM, cubin_arguments_bytes(k),
                                alignment_of(k->arguments_offset, VARIABLE_ALIGNMENT));
    l->arguments->owner = f;
    VEC_PUSH(f->module->mem, f->params, l->arguments);
    l->shared = declare_in_module(l, new_variable(l, "shared", SPACE_SHARED, 0, SHARED_ALIGNMENT));
    l->shared->linkage = LINK_EXTERN;
    l->g->rank = make_with(l->g, N_SHL, block_rank(l), RANK_SHIFT);
    l->g->rank->has_rank = true;
    uint32_t frame_bytes = l->has_dynamic_stack ? 0 : k->stack_bytes;
    l->frame = new_variable(l, "stack", SPACE_LOCAL, frame_bytes,
                            alignment_of(frame_bytes, STACK_ALIGNMENT));
    l->frame->is_frame = true;
    l->frame->owner = f;
    VEC_PUSH(f->module->mem, f->variables, l->frame);
}

node *address_of(lifter *l, ptx_symbol *symbol, unsigned bits)
{
    return node_shared(l->g, N_SYMBOL, bits, (uintptr_t)symbol, NULL, NULL, NULL);
}

ptx_symbol *variable_for(lifter *l, const cubin_symbol *symbol)
{
    ptx_symbol *v = intmap_get(&l->variables, (uintptr_t)symbol);
    if (v)
        return v;
    v = new_variable(l, symbol->name, symbol->kind == CUBIN_CONSTANT ? SPACE_CONST : SPACE_GLOBAL,
                     symbol->size_bytes, alignment_of(symbol->offset_bytes, VARIABLE_ALIGNMENT));
    intmap_put(&l->variables, (uintptr_t)symbol, v);
    return declare_in_module(l, v);
}

/* ---- Shared memory ---- */

node *block_rank(lifter *l)
{
    return make_with(l->g, N_AND, special_named(l, "%cluster_ctarank"), RANK_MASK);
}

node *shared_window_high(lifter *l)
{
    return special_named(l, "%shared_window");
}

/* The top byte of an address that may be in another block is left out. */
node *shared_offset(lifter *l, node *address, bool may_be_remote)
{
    graph *g = l->g;
    if (address->has_rank)
        address = make(g, N_SUB, address, g->rank);
    else if (may_be_remote)
        address = make_field(g, address, 0, RANK_SHIFT, false);
    return make_with(g, N_SUB, address, l->kernel->reserved_shared_bytes);
}

/* ---- The stack ---- */

static node *frame_start(lifter *l)
{
    uint32_t mask = (STACK_WINDOW_BYTES - 1) & -l->frame->align_bytes;
    return make_with(l->g, N_AND, special_named(l, "%frame_start"), mask);
}

node *stack_top(lifter *l)
{
    return make_with(l->g, N_ADD, frame_start(l), l->frame->length);
}

node *frame_offset(lifter *l, node *address)
{
    return make(l->g, N_SUB, address, frame_start(l));
}

/* ---- Generic addresses ---- */

static node *generic_address(lifter *l, ptx_symbol *variable)
{
    return node_shared(l->g, N_GENERIC, 64, variable->space, address_of(l, variable, 64), NULL,
                       NULL);
}

node *window_of(lifter *l, ptx_space space)
{
    graph *g = l->g;
    if (space == SPACE_PARAM)
        return generic_address(l, l->arguments);
    if (space == SPACE_SHARED)
        return make_with(g, N_SUB, generic_address(l, l->shared), l->kernel->reserved_shared_bytes);
    node *start = make_unary(g, N_ZERO_EXTEND, frame_start(l));
    return make(g, N_SUB, generic_address(l, l->frame), start);
}

/* ---- Constant variables ---- */

static const cubin_symbol *constant_around(const lifter *l, uint32_t offset_bytes)
{
    VEC_EACH (v, l->kernel->file->variables)
        if ((*v)->kind == CUBIN_CONSTANT && offset_bytes - (*v)->offset_bytes < (*v)->size_bytes)
            return *v;
    return NULL;
}

static const cubin_symbol *whole_bank(lifter *l)
{
    if (l->constant_bank)
        return l->constant_bank;
    cubin_symbol *bank = ARENA_NEW(l->scratch, cubin_symbol);
    *bank = (cubin_symbol){.name = SASS_CONSTANT_BANK, .kind = CUBIN_CONSTANT};
    unsigned count = 0;
    VEC_EACH (v, l->kernel->file->variables) {
        if ((*v)->kind == CUBIN_CONSTANT) {
            bank->size_bytes = MAX(bank->size_bytes, (*v)->offset_bytes + (*v)->size_bytes);
            l->constant_bank = count++ ? bank : *v;
        }
    }
    return l->constant_bank;
}

/* The code does not name the variable. It is taken to be the one that starts at the constant part
 * of the offset, if the rest only adds. But `table[c - 'a']` has its constant part in the variable
 * before, and `table[size - i]` in the one after, so such accesses are held to the whole bank. */
static const cubin_symbol *constant_indexed(lifter *l, node *offset)
{
    term_sum parts = {0};
    terms_add(l->g, &parts, offset, 1);
    const cubin_symbol *v = constant_around(l, parts.constant);
    if (!parts.count)
        return v && v->offset_bytes + v->size_bytes >= parts.constant + l->instr->access_bytes
                   ? v
                   : NULL;
    for (unsigned i = 0; i < parts.count; i++)
        if ((int32_t)parts.terms[i].factor < 0 || parts.terms[i].x->op == N_PHI)
            return whole_bank(l);
    bool is_array = v && v->size_bytes > l->instr->access_bytes;
    return is_array && v->offset_bytes == parts.constant ? v : whole_bank(l);
}

node *constant_address(lifter *l, node *index, int64_t offset_bytes)
{
    node *offset = make_with(l->g, N_ADD, index, offset_bytes);
    const cubin_symbol *v = constant_indexed(l, offset);
    if (!v)
        return NULL;
    offset = make_with(l->g, N_SUB, offset, v->offset_bytes);
    return make(l->g, N_ADD, address_of(l, variable_for(l, v), 32), offset);
}
