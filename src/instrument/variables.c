/* A twin is a module of its own, yet must use the original's variables. It reads their addresses
 * from a constant table that the host fills in. Constant memory is bound to its module, so the
 * program's constants are reached as read-only global memory. */
#include "instrument/rewriter.h"

typedef struct {
    twin_builder *twin;
    ptx_symbol *table;
    intmap slots; /* from a borrowed variable to its position in the table, plus 1 */
    ir_builder b;
    bool names_link;
} binder;

static bool is_in_device_memory(const ptx_symbol *v)
{
    return v->space == SPACE_GLOBAL || v->space == SPACE_CONST;
}

static void sort_variables(binder *bind, ptx_symbols variables)
{
    const instrument_options *options = bind->twin->options;
    twin_layout *layout = bind->twin->layout;
    arena *mem = bind->twin->module->mem;
    VEC_EACH (at, variables) {
        ptx_symbol *v = *at;
        if (!is_in_device_memory(v) || v->type >= TY_TEXREF)
            continue;
        if (options->borrows && options->borrows(v, options->context)) {
            VEC_PUSH(mem, layout->borrowed, v);
            intmap_put(&bind->slots, (uintptr_t)v, (void *)(uintptr_t)layout->borrowed.count);
        } else {
            VEC_PUSH(mem, layout->owned, v);
        }
    }
}

static void defer_borrowed_addresses(binder *bind, ptx_symbol *holder)
{
    size_t kept = 0;
    VEC_EACH (r, holder->relocations) {
        if (intmap_get(&bind->slots, (uintptr_t)r->target))
            VEC_PUSH(bind->twin->module->mem, bind->twin->layout->patches,
                     (twin_patch){holder, *r});
        else
            holder->relocations.at[kept++] = *r;
    }
    holder->relocations.count = kept;
}

static void bind_operand(ptx_operand *leaf, ptx_role role, void *context)
{
    (void)role;
    binder *bind = context;
    uintptr_t slot = (uintptr_t)intmap_get(&bind->slots, (uintptr_t)leaf->symbol);
    bind->names_link |= text_is(leaf->symbol->name, TWIN_LINK_NAME) || leaf->symbol == bind->table;
    if (!slot)
        return;
    ir_val entry = ir_address(&bind->b, ir_symbol(bind->table), (int64_t)(slot - 1) * 8);
    *leaf = ir_add_imm(&bind->b, IR_OP(&bind->b, TY_B64, "ld.const.u64", entry), leaf->value);
}

static void move_to_global_space(ir_builder *b, ptx_instr *instr)
{
    const char *text = instr->name->text, *space = strstr(text, ".const");
    bool is_load = ptx_opcode(instr) == OP_LD;
    if (!space || (!is_load && ptx_opcode(instr) != OP_CVTA))
        return;
    text = ir_name(b, "%.*s.global%s%s", (int)(space - text), text, is_load ? ".nc" : "",
                   space + strlen(".const"));
    instr->name = ptx_module_mnemonic(b->f->module, str_of(text));
}

static void bind_function(binder *bind, ptx_function *f)
{
    VEC_EACH (v, f->variables)
        (*v)->space = is_in_device_memory(*v) ? SPACE_GLOBAL : (*v)->space;
    PTX_EACH_INSTR (instr, f) {
        bind->b = (ir_builder){f, instr};
        bind->names_link = false;
        ptx_visit_operands(instr, bind_operand, bind);
        if (!bind->names_link)
            move_to_global_space(&bind->b, instr);
    }
}

void bind_variables(twin_builder *t, const program *p, ptx_symbols variables)
{
    binder bind = {t};
    sort_variables(&bind, variables);
    bind.table = ir_variable(t->module, SPACE_CONST, TY_U64, MAX(t->layout->borrowed.count, 1));
    bind.table->name = TWIN_VARIABLES_NAME;
    bind.table->linkage = LINK_VISIBLE;
    VEC_PUSH(t->module->mem, t->module->variables, bind.table);
    VEC_EACH (v, t->layout->owned) {
        (*v)->space = SPACE_GLOBAL;
        (*v)->linkage = (*v)->linkage == LINK_EXTERN ? LINK_EXTERN : LINK_VISIBLE;
        defer_borrowed_addresses(&bind, *v);
    }
    VEC_EACH (r, p->routines)
        bind_function(&bind, (*r)->f);
    intmap_free(&bind.slots);
}
