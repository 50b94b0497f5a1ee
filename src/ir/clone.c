/* Copies a module's symbols and instructions, and points the copies at each other. */
#include "ir/clone.h"

#include <assert.h>

typedef struct {
    ptx_module *module;
    ptx_function *function; /* whose body is being copied */
    intmap symbols;         /* from each original to its copy */
} cloner;

#define CLONE_VEC(c, vec, original)                 \
    do {                                            \
        (vec) = (__typeof__(vec)){0};               \
        VEC_EACH (item, original)                   \
            VEC_PUSH((c)->module->mem, vec, *item); \
    } while (0)

static ptx_symbol *copy_of(cloner *c, const ptx_symbol *symbol)
{
    if (symbol->kind == SYM_FUNCTION)
        symbol = symbol->function->symbol; /* an alias is another symbol for the same function */
    ptx_symbol *copy = intmap_get(&c->symbols, (uintptr_t)symbol);
    if (!copy) {
        copy = arena_copy(c->module->mem, symbol, sizeof *symbol);
        copy->owner = symbol->owner ? c->function : NULL;
        intmap_put(&c->symbols, (uintptr_t)symbol, copy);
    }
    return copy;
}

static ptx_symbols clone_symbols(cloner *c, ptx_symbols originals)
{
    ptx_symbols copies = {0};
    VEC_EACH (original, originals) {
        ptx_symbol *copy = copy_of(c, *original);
        CLONE_VEC(c, copy->relocations, (*original)->relocations);
        VEC_EACH (relocation, copy->relocations)
            relocation->target = copy_of(c, relocation->target);
        VEC_PUSH(c->module->mem, copies, copy);
    }
    return copies;
}

static ptx_operand *clone_operands(cloner *c, const ptx_operand *originals, uint32_t count)
{
    if (!count)
        return NULL;
    ptx_operand *copies = arena_copy(c->module->mem, originals, count * sizeof *originals);
    for (ptx_operand *x = copies; x < copies + count; x++) {
        x->ssa = 0;
        x->symbol = x->symbol ? copy_of(c, x->symbol) : NULL;
        x->items = clone_operands(c, x->items, x->count);
    }
    return copies;
}

static void clone_signature(cloner *c, const ptx_function *f, ptx_function *copy)
{
    *copy = (ptx_function){.symbol = f->symbol,
                           .module = c->module,
                           .is_kernel = f->is_kernel,
                           .is_defined = f->is_defined};
    copy->results = clone_symbols(c, f->results);
    copy->params = clone_symbols(c, f->params);
    CLONE_VEC(c, copy->directives, f->directives);
}

static void clone_instruction(cloner *c, const ptx_instr *instr)
{
    ptx_instr *copy = arena_copy(c->module->mem, instr, sizeof *instr);
    copy->name = ptx_module_mnemonic(c->module, str_of(instr->name->text));
    if (instr->guard.kind)
        copy->guard = *clone_operands(c, &instr->guard, 1);
    copy->operands = clone_operands(c, instr->operands, instr->operand_count);
    ptx_instr_insert(c->function, copy, NULL);

    ptx_symbol *label = instr->operand_count ? copy->operands->symbol : NULL;
    if (!label || label->definition != instr)
        return;
    label->definition = copy;
    const ptx_function *prototype = label->function;
    if (prototype) {
        label->function = ARENA_NEW(c->module->mem, ptx_function);
        clone_signature(c, prototype, label->function);
    }
}

static ptx_function *clone_function(cloner *c, const ptx_function *f)
{
    assert(!f->read_body);
    ptx_function *copy = c->function = ARENA_NEW(c->module->mem, ptx_function);
    clone_signature(c, f, copy);
    copy->symbol = copy_of(c, f->symbol);
    copy->symbol->function = copy;
    copy->registers = clone_symbols(c, f->registers);
    copy->variables = clone_symbols(c, f->variables);
    PTX_EACH_INSTR (instr, f)
        clone_instruction(c, instr);
    return copy;
}

static void declare(ptx_module *m, ptx_symbol *symbol, size_t index)
{
    symbol->index = index;
    strmap_put(m->mem, &m->symbols, str_of(symbol->name), symbol);
}

ptx_module *ptx_clone(arena *mem, const ptx_module *m)
{
    ptx_module *copy = ARENA_NEW(mem, ptx_module);
    *copy = ptx_module_like(mem, m);
    cloner c = {.module = copy};
    CLONE_VEC(&c, copy->files, m->files);
    CLONE_VEC(&c, copy->sections, m->sections);
    copy->variables = clone_symbols(&c, m->variables);
    VEC_EACH (v, copy->variables)
        declare(copy, *v, v - copy->variables.at);
    for (size_t i = 0; i < m->functions.count; i++) {
        ptx_function *f = clone_function(&c, m->functions.at[i]);
        VEC_PUSH(mem, copy->functions, f);
        declare(copy, f->symbol, i);
    }
    intmap_free(&c.symbols);
    return copy;
}
