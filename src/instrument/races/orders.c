/* Tells the device code of all that orders threads. What a thread passes on is given before the
 * instruction, and what it learns is taken after. */
#include "analysis/async_sites.h"
#include "analysis/calls.h"
#include "instrument/races/detector.h"

#define CALL(d, b, guard, name, ...) emit_detector_call(d, b, guard, name, IR_LIST(__VA_ARGS__))

static const ptx_operand *address_operand(const ptx_instr *instr)
{
    const ptx_operand *x = instr->operands;
    while (x->kind != OPND_ADDRESS)
        x++;
    return x;
}

static race_address emit_own_address(const detector *d, ir_builder *b, const ptx_instr *instr)
{
    return emit_race_address(d, b, address_operand(instr), instr->name->spaces[0]);
}

static ir_val emit_group_object(const detector *d, ir_builder *b, const ptx_instr *instr)
{
    ir_val offset = IR_OP(b, TY_B32, "mad.lo.u32", *barrier_number(instr), ir_imm(8),
                          ir_imm(OBJECT_OF_BARRIER));
    return emit_own_shared(d, b, offset);
}

static copy_queue queue_of(const ptx_instr *instr)
{
    ptx_op op = ptx_opcode(instr);
    return op == OP_CP_BULK_COMMIT || op == OP_CP_BULK_WAIT ? QUEUE_BULK : QUEUE_COPIES;
}

static bool calls_function(const ptx_instr *instr, const char *name)
{
    return external_callee(instr) && text_is(external_callee(instr), name);
}

bool result_is_used(const routine *r, const ptx_instr *instr)
{
    if (ptx_operand_role(instr, 0) != DEF)
        return false;
    const ssa_value *result = ssa_of(&r->ssa, instr->operands);
    return instr->operands->kind != OPND_SINK && (!result || result->use_count);
}

void emit_order_before(const detector *d, ptx_instr *instr)
{
    ir_builder b = builder_before(d->w, instr);
    if (sync_kind_of(instr) == SYNC_COLLECTIVE)
        CALL(d, &b, instr->guard, "pass_warp", ir_imm(UINT32_MAX));
}

static void emit_signal(const detector *d, ir_builder *b, const ptx_instr *instr)
{
    if (!d->plan->releases || ptx_opcode(instr) == OP_LD)
        return;
    race_address at = emit_own_address(d, b, instr);
    bool is_release = ptx_has(instr, "release") || ptx_has(instr, "acq_rel");
    CALL(d, b, ir_and(b, instr->guard, at.is_seen), "signal", at.address, ir_imm(scope_of(instr)),
         ir_imm(is_release));
}

void emit_release(const detector *d, ptx_instr *instr)
{
    ir_builder b = builder_before(d->w, instr);
    ir_val guard = instr->guard;
    switch (sync_kind_of(instr)) {
    case SYNC_BLOCK:
        if (d->plan->has_news)
            emit_detector_call(d, &b, guard, "reach_block", NULL, 0);
        break;
    case SYNC_GROUP:
    case SYNC_GROUP_ARRIVAL:
        CALL(d, &b, guard, "arrive", emit_group_object(d, &b, instr));
        break;
    case SYNC_CLUSTER_ARRIVAL:
        emit_detector_call(d, &b, guard, "reach_cluster", NULL, 0);
        break;
    case SYNC_ARRIVAL:
        CALL(d, &b, guard, "arrive", emit_own_address(d, &b, instr).address);
        break;
    case SYNC_COMPLETION:
        CALL(d, &b, guard, "arrive",
             emit_race_address(d, &b, barrier_operand(instr), instr->name->spaces[0]).address);
        break;
    case SYNC_STRONG:
        emit_signal(d, &b, instr);
        break;
    case SYNC_CALL:
        while (preparation_before(b.before))
            b.before = preparation_before(b.before);
        if (calls_function(instr, "free"))
            CALL(d, &b, guard, "arrive", ir_imm(OBJECT_OF_HEAP));
        break;
    default:
        break;
    }
}

/* A second barrier keeps the fast threads from being heard at the next one before the slow ones
 * have listened at this. A thread that only arrives would not come to it. */
static void emit_group_departure(const detector *d, ptx_instr *instr)
{
    ir_builder before = builder_before(d->w, instr), b = builder_after(d->w, instr);
    const ptx_operand *number = barrier_number(instr);
    CALL(d, &b, instr->guard, "depart", emit_group_object(d, &before, instr));
    if (!d->plan->has_group_arrivals && number == instr->operands)
        ir_copy(&b, instr);
}

static void emit_wait(const detector *d, ptx_instr *instr)
{
    ir_builder before = builder_before(d->w, instr), b = builder_after(d->w, instr);
    const ptx_operand *result = instr->operands;
    ir_val address = emit_own_address(d, &before, instr).address;
    ir_val has_passed = result->kind == OPND_PAIR ? result->items[0] : *result;
    ir_val runs = ir_and(&before, instr->guard, instr->guard); /* the wait may write its guard */
    CALL(d, &b, ir_and(&b, runs, has_passed), "depart", address);
}

static void emit_copy_wait(const detector *d, ir_builder *b, const ptx_instr *instr)
{
    bool is_for_all = ptx_opcode(instr) == OP_CP_ASYNC_WAIT_ALL;
    if (is_for_all)
        CALL(d, b, instr->guard, "commit", ir_imm(QUEUE_COPIES));
    CALL(d, b, instr->guard, "wait", ir_imm(queue_of(instr)),
         is_for_all ? ir_imm(0) : instr->operands[0]);
}

/* CUDA's own examples read a flag with an atomic or a volatile load, and go on with no fence. So
 * only a load that says `relaxed` is taken at its word, and only if no fence could follow it. */
static bool acquires(const detector *d, const ptx_instr *instr)
{
    return d->plan->releases && (d->plan->has_fences || !ptx_has(instr, "relaxed"));
}

static void emit_observation(const detector *d, ptx_instr *instr)
{
    if (!result_is_used(d->w->routine, instr) && !ptx_has(instr, "acquire"))
        return;
    ir_builder before = builder_before(d->w, instr), b = builder_after(d->w, instr);
    race_address at = emit_own_address(d, &before, instr);
    CALL(d, &b, ir_and(&b, instr->guard, at.is_seen), "observe", at.address,
         ir_imm(acquires(d, instr)));
}

/* A call's result must be read before another call is made. */
static ir_builder builder_after_result(const detector *d, const ptx_instr *call)
{
    ptx_instr *next = d->w->follows[call->index];
    return builder_after(d->w, call_of_result(next) == call ? next : call);
}

void emit_order_after(const detector *d, ptx_instr *instr)
{
    ir_builder b = builder_after(d->w, instr);
    ir_val guard = instr->guard;
    switch (sync_kind_of(instr)) {
    case SYNC_BLOCK:
        CALL(d, &b, guard, "pass_block", ir_imm(d->plan->has_news));
        break;
    case SYNC_GROUP:
        emit_group_departure(d, instr);
        break;
    case SYNC_WARP:
        CALL(d, &b, guard, "pass_warp", instr->operands[0]);
        break;
    case SYNC_COLLECTIVE:
        CALL(d, &b, guard, "pass_warp", ir_imm(UINT32_MAX));
        break;
    case SYNC_CLUSTER_WAIT:
        emit_detector_call(d, &b, guard, "pass_cluster", NULL, 0);
        break;
    case SYNC_WAIT:
        emit_wait(d, instr);
        break;
    case SYNC_COMMIT:
        CALL(d, &b, guard, "commit", ir_imm(queue_of(instr)));
        break;
    case SYNC_COPY_WAIT:
        emit_copy_wait(d, &b, instr);
        break;
    case SYNC_FENCE:
        CALL(d, &b, guard, "fence", ir_imm(scope_of(instr)));
        break;
    case SYNC_STRONG:
        emit_observation(d, instr);
        break;
    case SYNC_CALL:
        b = builder_after_result(d, instr);
        if (calls_function(instr, "malloc"))
            CALL(d, &b, guard, "depart", ir_imm(OBJECT_OF_HEAP));
        break;
    default:
        break;
    }
}
