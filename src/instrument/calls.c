/* What functions learn from their callers, and calls to the device's malloc and free.
 *
 * Every device function gains parameters: the call_origin, the innermost stack_frame, where the
 * stack is counted what is left of it, and a word for each pass that hands one down. A kernel that
 * the device may launch gains none, and looks its arguments up. */
#include "instrument/rewriter.h"

typedef struct {
    ir_val *value;
    ptx_type type;
} hidden_parameter;

enum { MAX_HIDDEN = 3 + TOOL_COUNT };

static size_t list_hidden(rewriter *w, hidden_parameter list[MAX_HIDDEN])
{
    size_t count = 0;
    list[count++] = (hidden_parameter){&w->origin, TY_B64};
    list[count++] = (hidden_parameter){&w->frame, TY_B64};
    if (w->twin->counts_stack)
        list[count++] = (hidden_parameter){&w->stack_left, TY_B32};
    for (tool_id id = 0; id < TOOL_COUNT; id++)
        if (w->twin->handing_down >> id & 1)
            list[count++] = (hidden_parameter){&w->handed[id], TY_B64};
    return count;
}

static ptx_symbol *add_parameter(rewriter *w, ptx_function *f, ptx_type type, uint64_t length)
{
    ptx_symbol *param = ir_variable(w->twin->module, SPACE_PARAM, type, length);
    param->owner = f;
    VEC_PUSH(w->mem, f->params, param);
    return param;
}

static ir_val read_parameter(ir_builder *b, ptx_symbol *param)
{
    ptx_type type = param->type == TY_B32 ? TY_B32 : TY_B64;
    return IR_OP(b, type, ir_name(b, "ld.param.u%u", ptx_type_bits(type)),
                 ir_address(b, ir_symbol(param), 0));
}

ir_val read_launch_data(rewriter *w, ir_builder *b, tool_id tool, size_t offset_bytes,
                        ptx_type type)
{
    size_t at = w->twin->layout->data.offset_bytes[tool] + offset_bytes;
    return IR_OP(b, type, ir_name(b, "ld.param.%s", ptx_type_name(type)),
                 ir_address(b, ir_symbol(w->extra_parameter), (int64_t)at));
}

void emit_hidden_parameters(rewriter *w)
{
    ptx_function *f = w->routine->f;
    ir_builder b = builder_before(w, w->start);
    w->frame = w->caller_frame = ir_imm(0);
    for (tool_id id = 0; f->is_kernel && id < TOOL_COUNT; id++)
        if (w->twin->handing_down >> id & 1)
            w->handed[id] = IR_OP(&b, TY_B64, "mov.b64", ir_imm(0));
    if (f->is_child) {
        w->origin = IR_OP(&b, TY_B64, "mov.b64", ir_imm(0));
    } else if (f->is_kernel) {
        w->extra_parameter = add_parameter(w, f, TY_B8, sizeof(call_origin));
        w->extra_parameter->align_bytes = sizeof(call_origin);
        w->origin = read_parameter(&b, w->extra_parameter);
    } else {
        hidden_parameter hidden[MAX_HIDDEN];
        for (size_t i = 0, count = list_hidden(w, hidden); i < count; i++)
            *hidden[i].value = read_parameter(&b, add_parameter(w, f, hidden[i].type, 0));
        w->caller_frame = w->frame;
    }
}

static void append_arguments(ir_builder *b, ptx_instr *call, const ir_val *added, size_t count)
{
    ptx_operand *list = &call->operands[CALL_ARGUMENTS];
    ir_val *all = ARENA_ARRAY(b->f->module->mem, ir_val, list->count + count);
    for (size_t i = 0; i < list->count + count; i++)
        all[i] = i < list->count ? list->items[i] : added[i - list->count];
    list->items = all;
    list->count += count;
}

/* A fault inside a header's function is reported at the user's call, so that is passed down. */
static void pass_hidden_arguments(rewriter *w, ptx_instr *call)
{
    ir_builder b = builder_before(w, call);
    ir_val origin = w->origin;
    if (ptx_loc_of_user(w->twin->module, call->loc)) {
        origin = IR_OP(&b, TY_B64, "and.b64", origin, ir_imm(~(int64_t)UINT32_MAX));
        origin = IR_OP(&b, TY_B64, "or.b64", origin, ir_imm(add_place(w, call, NULL)));
    }
    hidden_parameter hidden[MAX_HIDDEN];
    ir_val added[MAX_HIDDEN];
    size_t count = list_hidden(w, hidden);
    hidden[0].value = &origin;
    for (size_t i = 0; i < count; i++)
        added[i] = ir_argument(&b, hidden[i].type, *hidden[i].value);
    append_arguments(&b, call, added, count);
}

static void redirect_to_runtime(rewriter *w, ptx_instr *call, const char *name)
{
    ir_builder b = builder_before(w, call);
    const ptx_function *callee = runtime_function(w, name);
    uint32_t place = add_place(w, call, NULL);
    ir_val added[] = {ir_imm(place), emit_origin(w, &b, place), w->frame};
    size_t own = call->operands[CALL_ARGUMENTS].count, count = callee->params.count - own;
    for (size_t i = 0; i < count && i < COUNT_OF(added); i++)
        added[i] = ir_argument(&b, callee->params.at[own + i]->type, added[i]);
    append_arguments(&b, call, added, MIN(count, COUNT_OF(added)));
    call->operands[CALL_CALLEE] = ir_symbol(callee->symbol);
}

static bool redirect_mark(rewriter *w, ptx_instr *call)
{
    mark found;
    if (!mark_of_call(call, &found))
        return false;
    redirect_to_runtime(w, call, "__warpsan_report_mark");
    VEC_LAST(w->twin->layout->places).mark = arena_copy(w->mem, &found, sizeof found);
    return true;
}

void rewrite_calls(rewriter *w)
{
    hidden_parameter hidden[MAX_HIDDEN];
    size_t hidden_count = list_hidden(w, hidden);
    for (ptx_instr *instr = w->start; instr; instr = instr->next) {
        const char *external = external_callee(instr);
        if (!instr->origin || redirect_mark(w, instr))
            continue;
        if (ptx_opcode(instr) == OP_PROTOTYPE)
            for (size_t i = 0; i < hidden_count; i++)
                add_parameter(w, instr->operands[0].symbol->function, hidden[i].type, 0);
        else if (ptx_opcode(instr) == OP_CALL && !external)
            pass_hidden_arguments(w, instr);
        else if (external && text_is(external, "malloc"))
            redirect_to_runtime(w, instr, "__warpsan_malloc");
        else if (external && text_is(external, "free"))
            redirect_to_runtime(w, instr, "__warpsan_free");
    }
}
