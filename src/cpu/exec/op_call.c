/* Stack frames, calls, returns and alloca.
 *
 * Each call has a block in the caller's frame that holds its results and then its arguments. The
 * .param variables of the call lie in that block, and the callee finds it through ROW_ARGUMENTS, so
 * nothing is copied. */
#include "cpu/exec/access.h"
#include "cpu/exec/builtin.h"
#include "cpu/exec/decode.h"

enum { FRAME_ALIGN = 16 };

static const slot no_inputs[UOP_INPUTS];

/* ---- Laying out a frame ---- */

static const stack_home *home_of(const decoder *dc, const void *key)
{
    return intmap_get(&dc->homes, (uintptr_t)key);
}

static void set_home(decoder *dc, const void *key, unsigned row, uint64_t offset)
{
    stack_home *home = ARENA_NEW(dc->mem, stack_home);
    *home = (stack_home){row, offset};
    intmap_put(&dc->homes, (uintptr_t)key, home);
}

/* Goes by size alone, since a caller and its callee may declare different alignments. */
static uint64_t parameter_place(uint64_t *end, const ptx_symbol *parameter)
{
    uint64_t size_bytes = parameter ? ptx_symbol_size(parameter) : CALL_WORD_BYTES;
    uint64_t offset = ALIGN_UP(*end, size_bytes > CALL_WORD_BYTES ? FRAME_ALIGN : CALL_WORD_BYTES);
    *end = offset + MIN(size_bytes, WINDOW_BYTES);
    return offset;
}

static void place_own_parameters(decoder *dc, const ptx_function *f)
{
    uint64_t end = 0;
    VEC_EACH (result, f->results)
        set_home(dc, *result, ROW_ARGUMENTS, parameter_place(&end, *result));
    for (size_t i = 0; i < f->params.count; i++)
        set_home(dc, f->params.at[i], ROW_ARGUMENTS,
                 f->is_kernel ? ptx_param_offset(f, i) : parameter_place(&end, f->params.at[i]));
}

/* The results of a call and then its arguments, or NULL past the last. */
static const ptx_operand *call_value(const ptx_instr *call, uint32_t index)
{
    const ptx_operand *results = &call->operands[CALL_RESULTS];
    const ptx_operand *arguments = &call->operands[CALL_ARGUMENTS];
    if (index < results->count)
        return &results->items[index];
    return index - results->count < arguments->count ? &arguments->items[index - results->count]
                                                     : NULL;
}

static bool is_parameter_variable(const ptx_symbol *symbol)
{
    return symbol && symbol->kind == SYM_VARIABLE && symbol->space == SPACE_PARAM;
}

static uint64_t call_value_place(uint64_t *end, const ptx_operand *value)
{
    bool is_sized = value->kind == OPND_REG || is_parameter_variable(value->symbol);
    return parameter_place(end, is_sized ? value->symbol : NULL);
}

/* Where the variables of a call are named in the text. Calls far apart can share their space. */
typedef struct {
    uint32_t first, last;
} text_span;

typedef struct {
    decoder *dc;
    intmap spans; /* by variable */
    uint32_t position;
} span_finder;

static void note_parameter(ptx_operand *leaf, ptx_role role, void *context)
{
    (void)role;
    span_finder *finder = context;
    if (!is_parameter_variable(leaf->symbol) || home_of(finder->dc, leaf->symbol))
        return;
    text_span *span = intmap_get(&finder->spans, (uintptr_t)leaf->symbol);
    if (!span) {
        span = ARENA_NEW(finder->dc->mem, text_span);
        span->first = finder->position;
        intmap_put(&finder->spans, (uintptr_t)leaf->symbol, span);
    }
    span->last = finder->position;
}

static text_span call_span(const span_finder *finder, const ptx_instr *call)
{
    text_span all = {finder->position, finder->position};
    const ptx_operand *value;
    for (uint32_t i = 0; (value = call_value(call, i)); i++) {
        const text_span *span = intmap_get(&finder->spans, (uintptr_t)value->symbol);
        if (span)
            all = (text_span){MIN(all.first, span->first), MAX(all.last, span->last)};
    }
    return all;
}

/* Returns the end of the call's block. */
static uint64_t place_call(decoder *dc, const ptx_instr *call, uint64_t start)
{
    uint64_t end = 0;
    const ptx_operand *value;
    set_home(dc, call, ROW_VARIABLES, start);
    for (uint32_t i = 0; (value = call_value(call, i)); i++) {
        uint64_t offset = call_value_place(&end, value);
        if (is_parameter_variable(value->symbol) && !home_of(dc, value->symbol))
            set_home(dc, value->symbol, ROW_VARIABLES, start + offset);
    }
    return start + ALIGN_UP(end, FRAME_ALIGN);
}

/* A call's block starts at `bottom`, unless an earlier call's variables are still in use. */
static uint64_t place_calls(decoder *dc, const ptx_function *f, uint64_t bottom)
{
    span_finder finder = {.dc = dc};
    PTX_EACH_INSTR (instr, f) {
        finder.position++;
        if (ptx_opcode(instr) != OP_DECLARE)
            ptx_visit_operands(instr, note_parameter, &finder);
    }
    uint64_t top = bottom;
    uint32_t busy_until = 0;
    finder.position = 0;
    PTX_EACH_INSTR (instr, f) {
        finder.position++;
        if (ptx_opcode(instr) != OP_CALL)
            continue;
        text_span span = call_span(&finder, instr);
        uint64_t end = place_call(dc, instr, span.first > busy_until ? bottom : top);
        top = MAX(top, end);
        busy_until = MAX(busy_until, span.last);
    }
    intmap_free(&finder.spans);
    return top;
}

/* Returns their size, and raises *align to what they need. */
static uint64_t place_variables(decoder *dc, const ptx_symbols *variables, uint64_t end,
                                uint64_t *align)
{
    VEC_EACH (variable, *variables) {
        if ((*variable)->space != SPACE_LOCAL)
            continue;
        uint64_t own_align = ptx_symbol_alignment(*variable);
        *align = MAX(*align, own_align);
        end = ALIGN_UP(end, own_align);
        set_home(dc, *variable, ROW_VARIABLES, end);
        end += MIN(ptx_symbol_size(*variable), WINDOW_BYTES);
    }
    return end;
}

/* ---- The stack ---- */

/* Lowers the stack pointer from[0] by from[1] bytes, and aligns it to `immediate`. */
static void step_allocate(warp *w, const uop *u, lane_mask lanes)
{
    const uint64_t *stack = row_at(w, u->from[0]), *sizes = row_at(w, u->from[1]);
    uint64_t *out = row_at(w, u->to[0]), bottom = WINDOW_BYTES - warp_grid(w)->stack_bytes;
    EACH_LANE (lane, lanes) {
        uint64_t top = (uint32_t)stack[lane], start = (top - sizes[lane]) & -(uint64_t)u->immediate;
        if (sizes[lane] > top || start < bottom)
            warp_fault(w, u, lane, EXEC_ILLEGAL_ADDRESS, "stack overflow");
        out[lane] = start;
    }
}

static void emit_allocate(decoder *dc, slot size, uint64_t align, slot to)
{
    uop *u = EMIT(dc, step_allocate, fixed_row(ROW_STACK), size);
    u->immediate = (int64_t)MAX(align, FRAME_ALIGN);
    u->to[0] = fixed_row(ROW_STACK);
    emit_assign(dc, to, fixed_row(ROW_STACK));
}

void decode_stack(decoder *dc)
{
    if (dc->op == OP_STACKSAVE) {
        set_result(dc, fixed_row(ROW_STACK));
    } else if (dc->op == OP_STACKRESTORE) {
        emit_assign(dc, fixed_row(ROW_STACK), emit_extend(dc, input(dc, 0), TY_U32));
    } else {
        slot size = emit_extend(dc, input(dc, 1), dc->type);
        uint64_t align = has_operand(dc, 2) ? input_literal(dc, 2) : FRAME_ALIGN;
        emit_allocate(dc, size, align, target(dc, operand(dc, 0), BANK_ROW));
    }
}

/* ---- Values that are passed in registers ---- */

static address_operand stack_address(unsigned row, uint64_t offset)
{
    return (address_operand){fixed_row(row), (int64_t)offset, SPACE_LOCAL};
}

static void load_register(decoder *dc, const ptx_operand *r, address_operand at)
{
    if (r->symbol->type != TY_PRED) {
        emit_load(dc, at, TY_B64, target(dc, r, BANK_ROW));
        return;
    }
    slot word = temporary(dc, BANK_ROW);
    emit_load(dc, at, TY_B64, word);
    emit_assign(dc, target(dc, r, BANK_PREDICATE), emit_equals(dc, word, TY_B64, 1));
}

static void store_value(decoder *dc, const ptx_operand *value, ptx_type type, address_operand at)
{
    slot word = source(dc, value, type);
    if (element_count(value) > 1)
        decode_reject(dc, "the CPU device cannot pass a vector register");
    emit_store(dc, at, TY_B64, type == TY_PRED ? emit_select(dc, word, constant(dc, 1), 0) : word);
}

static void move_own_registers(decoder *dc, const ptx_symbols *list, bool store)
{
    VEC_EACH (symbol, *list) {
        if ((*symbol)->kind != SYM_REGISTER)
            continue;
        ptx_operand r = {.kind = OPND_REG, .symbol = *symbol};
        address_operand at = stack_address(ROW_ARGUMENTS, home_of(dc, *symbol)->offset);
        if (store)
            store_value(dc, &r, (*symbol)->type, at);
        else
            load_register(dc, &r, at);
    }
}

/* ---- Entering and leaving ---- */

void frame_decode_prologue(decoder *dc)
{
    const ptx_function *f = dc->routine->function;
    uint64_t align = FRAME_ALIGN;
    place_own_parameters(dc, f);
    uint64_t variable_bytes = place_variables(dc, &f->variables, 0, &align);
    uint64_t size_bytes = place_calls(dc, f, ALIGN_UP(variable_bytes, FRAME_ALIGN));
    dc->routine->variable_bytes = (uint32_t)MIN(variable_bytes, WINDOW_BYTES);
    dc->routine->stack_bytes = (uint32_t)MIN(size_bytes + align - FRAME_ALIGN, WINDOW_BYTES);

    if (f->is_kernel)
        emit_assign(dc, fixed_row(ROW_STACK), constant(dc, STACK_TOP));
    if (size_bytes)
        emit_allocate(dc, constant(dc, size_bytes), align, fixed_row(ROW_VARIABLES));
    move_own_registers(dc, &f->params, false);
}

static void emit_exit(decoder *dc)
{
    EMIT(dc, NULL, 0)->kind = UOP_EXIT;
}

void frame_decode_return(decoder *dc)
{
    if (dc->routine->function->is_kernel) {
        emit_exit(dc);
        return;
    }
    move_own_registers(dc, &dc->routine->function->results, true);
    emit_control(dc, UOP_RETURN, NULL, no_inputs);
}

static void step_trap(warp *w, const uop *u, lane_mask lanes)
{
    warp_fault(w, u, first_lane(lanes), EXEC_TRAP, "the thread trapped");
}

void decode_leave(decoder *dc)
{
    modifier(dc, "uni");
    if (dc->op == OP_RET)
        frame_decode_return(dc);
    else if (dc->op == OP_EXIT)
        emit_exit(dc);
    else
        EMIT(dc, step_trap, 0);
}

/* ---- Calls ---- */

/* For a variable that lives elsewhere, because it serves several calls. */
static void copy_variable(decoder *dc, const ptx_symbol *variable, address_operand in_block,
                          bool is_result)
{
    const stack_home *home = home_of(dc, variable);
    address_operand own = stack_address(home->row, home->offset);
    if (own.base == in_block.base && own.offset == in_block.offset)
        return;
    if (home->row == ROW_ARGUMENTS && dc->routine->function->is_kernel)
        decode_reject(dc, "a kernel's parameter cannot be passed on directly");
    for (uint64_t done = 0; done < ptx_symbol_size(variable) && done < WINDOW_BYTES;
         done += CALL_WORD_BYTES) {
        slot word = temporary(dc, BANK_ROW);
        emit_load(dc, is_result ? in_block : own, TY_B64, word);
        emit_store(dc, is_result ? own : in_block, TY_B64, word);
        own.offset += CALL_WORD_BYTES;
        in_block.offset += CALL_WORD_BYTES;
    }
}

/* The type of a literal argument is known only from the callee. */
static ptx_type argument_type(const ptx_instr *call, const ptx_operand *value, uint32_t index)
{
    if (value->kind == OPND_REG)
        return value->symbol->type;
    unsigned named = call->operand_count > CALL_PROTOTYPE ? CALL_PROTOTYPE : CALL_CALLEE;
    const ptx_symbol *callee = call->operands[named].symbol;
    const ptx_function *f = callee ? callee->function : NULL;
    return f && index < f->params.count ? f->params.at[index]->type : TY_B64;
}

static void move_call_values(decoder *dc, uint64_t start, bool results)
{
    uint32_t result_count = dc->instr->operands[CALL_RESULTS].count;
    uint64_t end = 0;
    const ptx_operand *value;
    for (uint32_t i = 0; (value = call_value(dc->instr, i)); i++) {
        address_operand at = stack_address(ROW_VARIABLES, start + call_value_place(&end, value));
        if (results != (i < result_count))
            continue;
        if (is_parameter_variable(value->symbol))
            copy_variable(dc, value->symbol, at, results);
        else if (!results)
            store_value(dc, value, argument_type(dc->instr, value, i - result_count), at);
        else if (value->kind == OPND_REG)
            load_register(dc, value, at);
    }
}

void decode_call(decoder *dc)
{
    modifier(dc, "uni");
    uint64_t start = home_of(dc, dc->instr)->offset;
    move_call_values(dc, start, false);
    slot callee = input_as(dc, CALL_CALLEE, TY_U64);
    slot arguments = emit_offset(dc, fixed_row(ROW_VARIABLES), start);
    emit_control(dc, UOP_CALL, NULL, (const slot[UOP_INPUTS]){callee, arguments});
    move_call_values(dc, start, true);
}
