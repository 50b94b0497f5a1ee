/* A twin runs on a larger stack than the original, which would hide an overflow. So it counts what
 * the original's frames would have taken. */
#include "instrument/bounds/checker.h"

static ir_val emit_limit(rewriter *w, ir_builder *b)
{
    ir_val state = read_link(w, b, offsetof(twin_link, state));
    return IR_OP(b, TY_B32, "ld.global.u32",
                 ir_address(b, state, offsetof(device_state, stack_limit_bytes)));
}

/* `instr` gives the place of the report. */
static void emit_take(rewriter *w, ir_builder *b, ir_val from, ir_val bytes, const ptx_instr *instr)
{
    IR_EMIT(b, "sub.s32", w->stack_left, from, bytes);
    ir_val overflows = IR_OP(b, TY_PRED, "setp.lt.s32", w->stack_left, ir_imm(0)), resume;
    ir_builder cold = leave_line(w, b, overflows, &resume);
    uint32_t place = add_place(w, instr, NULL);
    ir_val used = IR_OP(&cold, TY_B32, "sub.s32", emit_limit(w, &cold), w->stack_left);
    ir_val origin = emit_origin(w, &cold, place);
    ir_call(&cold, runtime_function(w, "__warpsan_overflow"), NULL, 0,
            IR_LIST(used, ir_imm(place), origin));
    ir_branch(&cold, IR_NONE, resume);
}

static bool restores_stack(const ptx_function *f)
{
    PTX_EACH_INSTR (instr, f)
        if (ptx_opcode(instr) == OP_STACKRESTORE)
            return true;
    return false;
}

/* Where blocks are given back, only the latest counts. */
static void count_allocas(rewriter *w, ir_builder *start)
{
    ir_val from = w->stack_left;
    if (restores_stack(w->routine->f))
        from = IR_OP(start, TY_B32, "mov.b32", from);
    for (ptx_instr *instr = w->start; instr != w->end; instr = instr->next) {
        if (ptx_opcode(instr) != OP_ALLOCA || instr->guard.kind)
            continue;
        ir_builder b = builder_before(w, instr);
        ir_val bytes =
            IR_OP(&b, TY_B64, "min.u64", ir_resize(&b, instr->operands[1], 64), ir_imm(1 << 30));
        emit_take(w, &b, from, ir_resize(&b, bytes, 32), instr);
    }
}

/* A function's own frame is blamed on the call, which the origin names. The driver makes room for a
 * kernel's, and the limit of one that the device launches is not known. */
void emit_stack_tests(rewriter *w)
{
    if (!w->twin->counts_stack)
        return;
    const ptx_function *f = w->routine->f;
    ir_builder b = builder_before(w, w->start);
    ir_val frame = ir_imm(w->twin->options->frame_bytes(f, w->twin->options->context));
    if (f->is_kernel)
        w->stack_left = IR_OP(&b, TY_B32, "sub.s32",
                              f->is_child ? ir_imm(INT32_MAX) : emit_limit(w, &b), frame);
    else if (frame.value)
        emit_take(w, &b, w->stack_left, frame, &(ptx_instr){0});
    count_allocas(w, &b);
}
