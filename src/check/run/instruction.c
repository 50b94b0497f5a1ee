/* The meaning of LLVM's instructions, other than branches, calls and floating point. */
#include "check/run/machine.h"

bool type_is_float(LLVMTypeRef type)
{
    LLVMTypeKind kind = LLVMGetTypeKind(type);
    return kind == LLVMFloatTypeKind || kind == LLVMDoubleTypeKind || kind == LLVMHalfTypeKind ||
           kind == LLVMBFloatTypeKind || kind == LLVMX86_FP80TypeKind || kind == LLVMFP128TypeKind;
}

/* 0 unless it is a pointer or an integer that terms can hold. */
unsigned type_bits(LLVMTypeRef type)
{
    if (LLVMGetTypeKind(type) == LLVMPointerTypeKind)
        return 64;
    bool fits = LLVMGetTypeKind(type) == LLVMIntegerTypeKind && LLVMGetIntTypeWidth(type) <= 64;
    return fits ? LLVMGetIntTypeWidth(type) : 0;
}

uint64_t type_bytes(const machine *m, LLVMTypeRef type)
{
    return LLVMTypeIsSized(type) ? LLVMABISizeOfType(m->frame->routine->layout, type) : 0;
}

term *unknown_value(machine *m, LLVMTypeRef type, const char *why, const term *from)
{
    (void)m;
    if (LLVMGetTypeKind(type) == LLVMVoidTypeKind)
        return term_const(0);
    return term_opaque(type_bits(type) ? range_of_type(type_bits(type), true) : RANGE_ALL, why,
                       from);
}

static term *settle_choice(const machine *m, term *t)
{
    while (t->op == T_ITE) {
        term *taken = path_settle(m->now.path, t->arg[0]);
        if (!term_is_const(taken))
            break;
        t = t->arg[taken->value ? 1 : 2];
    }
    return t;
}

term *value_of(machine *m, LLVMValueRef value)
{
    if (LLVMIsAConstant(value))
        return constant_value(m, value);
    size_t number = cfg_value_number(m->frame->routine->graph, value);
    term *t = number == SIZE_MAX ? NULL : m->frame->values[number];
    return t ? settle_choice(m, t)
             : unknown_value(m, LLVMTypeOf(value), "an undefined value", NULL);
}

void value_set(machine *m, LLVMValueRef value, term *t)
{
    m->frame->values[cfg_value_number(m->frame->routine->graph, value)] = t;
}

static term *operand(machine *m, LLVMValueRef user, unsigned index)
{
    return value_of(m, LLVMGetOperand(user, index));
}

static term *observed(machine *m, LLVMValueRef user, unsigned index, bool is_signed)
{
    unsigned bits = type_bits(LLVMTypeOf(LLVMGetOperand(user, index)));
    return term_wrap(term_join(pointer_untagged(operand(m, user, index))), bits, is_signed);
}

static term *run_logic(LLVMOpcode op, term *a, term *b, unsigned bits)
{
    if (bits == 1) {
        term *p = term_nonzero(a), *q = term_nonzero(b);
        if (op == LLVMXor)
            return term_ite(p, term_flag(term_not(q)), b);
        return term_flag(op == LLVMAnd ? term_and(p, q) : term_or(p, q));
    }
    /* A pointer to a member function is odd only if that is virtual. */
    if (op == LLVMAnd && a->op == T_ADDRESS && a->object->function && term_is(b, 1))
        return term_const(0);
    wide set;
    if (op == LLVMOr && terms_are_flags(a, b, &set))
        return term_scale(term_flag(term_or(term_nonzero(a), term_nonzero(b))), set);
    term *both = term_bit_and(a, b, bits);
    if (op == LLVMAnd)
        return both;
    if (both->op == T_BIT_AND)
        return term_sub(term_add(both->arg[0], both->arg[1]),
                        term_scale(both, op == LLVMOr ? 1 : 2));
    return term_sub(term_add(a, b), term_scale(both, op == LLVMOr ? 1 : 2));
}

static term *run_division(machine *m, LLVMOpcode op, LLVMValueRef value)
{
    bool is_signed = op == LLVMSDiv || op == LLVMSRem;
    term *a = observed(m, value, 0, is_signed), *b = observed(m, value, 1, is_signed);
    return op == LLVMSDiv || op == LLVMUDiv ? term_div(a, b) : term_rem(a, b);
}

/* Hashes multiply by large constants; only the low bits of the product matter. */
static term *keep_small(term *t, unsigned bits)
{
    return poly_content(t) >= POW2(bits) || poly_count(t) > 1 ? term_unwrap(t, bits) : t;
}

static term *run_arithmetic(machine *m, LLVMOpcode op, LLVMValueRef value, unsigned bits)
{
    term *a = operand(m, value, 0), *b = operand(m, value, 1), *result;
    if (op == LLVMAdd)
        result = term_add(a, b);
    else if (op == LLVMSub)
        result = term_sub(a, b);
    else if (op == LLVMMul)
        result = keep_small(term_mul(a, b), bits);
    else if (op == LLVMShl)
        result = keep_small(term_shift_left(a, b, bits), bits);
    else if (op == LLVMLShr || op == LLVMAShr)
        result = term_shift_right(observed(m, value, 0, op == LLVMAShr), b, bits);
    else
        result = run_logic(op, a, b, bits);
    return term_is_const(result) ? term_unwrap(result, bits) : result;
}

/* argv[argc] is null, although it is held as one more text. */
static term *target_is_null(const machine *m, const target *t)
{
    term *argc = m->trace->arguments.count;
    if (argc && t->object == m->argument_text)
        return term_eq(t->offset, term_scale(argc, TEXT_SPACING));
    return t->object ? term_bool(false) : term_eq(t->offset, term_const(0));
}

static term *run_comparison(machine *m, LLVMValueRef value)
{
    LLVMIntPredicate test = LLVMGetICmpPredicate(value);
    bool is_equality = test == LLVMIntEQ || test == LLVMIntNE;
    bool is_signed = test >= LLVMIntSGT;
    if (is_equality)
        is_signed = operand(m, value, 0)->op != T_WRAP || operand(m, value, 0)->value < 0;
    term *a = observed(m, value, 0, is_signed), *b = observed(m, value, 1, is_signed);
    if (is_equality && term_is(b, 0) && a->flags & HAS_POINTER) {
        targets all = pointer_targets(a, m->now.path);
        term *is_null = term_bool(false);
        VEC_EACH (t, all)
            is_null = term_or(is_null, term_and(t->guard, target_is_null(m, t)));
        VEC_FREE(all);
        /* A loop's pointer stands for all that it may become. */
        if (!(a->flags & HAS_OPAQUE))
            return test == LLVMIntEQ ? is_null : term_not(is_null);
    }
    switch (test) {
    case LLVMIntEQ:
        return term_eq(a, b);
    case LLVMIntNE:
        return term_not(term_eq(a, b));
    case LLVMIntUGT:
    case LLVMIntSGT:
        return term_lt(b, a);
    case LLVMIntUGE:
    case LLVMIntSGE:
        return term_ge(a, b);
    case LLVMIntULT:
    case LLVMIntSLT:
        return term_lt(a, b);
    default:
        return term_ge(b, a);
    }
}

/* Steps into a struct or an array by a constant index; yields the distance in bytes. */
static uint64_t step_into(const machine *m, LLVMTypeRef *type, unsigned index)
{
    LLVMTypeRef outer = *type;
    if (LLVMGetTypeKind(outer) == LLVMStructTypeKind) {
        *type = LLVMStructGetTypeAtIndex(outer, index);
        return LLVMOffsetOfElement(m->frame->routine->layout, outer, index);
    }
    *type = LLVMGetElementType(outer);
    return index * type_bytes(m, *type);
}

static term *confine_to_field(machine *m, LLVMValueRef gep, term *pointer)
{
    uint64_t size_bytes = m->launch ? ir_array_field_bytes(m->frame->routine->layout, gep) : 0;
    if (!size_bytes || !m->frame->routine->is_user_code || !(pointer->flags & HAS_POINTER))
        return pointer;
    window *w = ARENA_NEW(m->mem, window);
    *w = (window){OBJECT_FIELD, ir_field_name(m->mem, gep), pointer_untagged(pointer),
                  term_const(size_bytes)};
    return term_add(w->pointer, term_tag(w));
}

static term *run_gep(machine *m, LLVMValueRef gep)
{
    term *pointer = operand(m, gep, 0);
    LLVMTypeRef type = LLVMGetGEPSourceElementType(gep);
    for (unsigned i = 1; i < (unsigned)LLVMGetNumOperands(gep); i++) {
        unsigned bits = type_bits(LLVMTypeOf(LLVMGetOperand(gep, i)));
        term *index = operand(m, gep, i);
        index = bits == 64 || !bits ? term_unwrap(index, 64) : term_wrap(index, bits, true);
        if (i > 1 && LLVMGetTypeKind(type) == LLVMStructTypeKind) {
            pointer = term_plus(pointer, step_into(m, &type, (unsigned)index->value));
            continue;
        }
        type = i > 1 ? LLVMGetElementType(type) : type;
        /* Going back by a constant number of bytes finds the struct around a field. */
        if (type_bytes(m, type) == 1 && term_is_const(index) && index->value < -1)
            pointer = pointer_untagged(pointer);
        pointer = term_add(pointer, term_scale(index, type_bytes(m, type)));
    }
    return confine_to_field(m, gep, pointer);
}

/* An aggregate is held as its bytes. */
static term *run_aggregate(machine *m, LLVMOpcode op, LLVMValueRef value)
{
    LLVMTypeRef type = LLVMTypeOf(LLVMGetOperand(value, 0));
    uint64_t whole_bytes = type_bytes(m, type), offset = 0;
    for (unsigned i = 0; i < LLVMGetNumIndices(value); i++)
        offset += step_into(m, &type, LLVMGetIndices(value)[i]);
    term *whole = operand(m, value, 0);
    uint64_t end = offset + type_bytes(m, type);
    if (op == LLVMExtractValue) {
        term *part = term_extract(whole, offset, end - offset);
        return type_bits(type) == 1 ? term_wrap(part, 1, false) : part;
    }
    term *result = operand(m, value, 1);
    if (end < whole_bytes)
        result = term_concat(result, end - offset, term_extract(whole, end, whole_bytes - end));
    return offset ? term_concat(term_extract(whole, 0, offset), offset, result) : result;
}

static term *run_cast(machine *m, LLVMOpcode op, LLVMValueRef value, unsigned bits)
{
    term *from = operand(m, value, 0);
    if (op == LLVMZExt || op == LLVMSExt)
        return observed(m, value, 0, op == LLVMSExt);
    if (op == LLVMTrunc && bits == 1)
        return term_wrap(from, 1, false);
    if (op == LLVMTrunc)
        return from->op == T_CONCAT ? term_extract(from, 0, (bits + 7) / 8)
                                    : term_unwrap(from, bits);
    return pointer_untagged(from);
}

term *run_operator(machine *m, LLVMOpcode op, LLVMValueRef value)
{
    LLVMTypeRef type = LLVMTypeOf(value);
    if (op == LLVMBitCast || op == LLVMAddrSpaceCast || op == LLVMFreeze)
        return operand(m, value, 0);
    if (op == LLVMExtractValue || op == LLVMInsertValue)
        return run_aggregate(m, op, value);
    if (op == LLVMSelect && type_bits(LLVMTypeOf(LLVMGetOperand(value, 0)))) {
        term *condition = term_nonzero(operand(m, value, 0)), *when_true = operand(m, value, 1);
        return term_ite(condition, when_true, operand(m, value, 2));
    }
    if (!LLVMGetNumOperands(value))
        return unknown_value(m, type, "an instruction that is not modelled", NULL);
    LLVMTypeRef source = LLVMTypeOf(LLVMGetOperand(value, 0));
    if (type_is_float(type) || type_is_float(source))
        return float_operator(m, op, value);
    if (!type_bits(type) || !type_bits(source))
        return unknown_value(m, type, "a vector or a very wide integer", operand(m, value, 0));
    switch (op) {
    case LLVMAdd:
    case LLVMSub:
    case LLVMMul:
    case LLVMShl:
    case LLVMLShr:
    case LLVMAShr:
    case LLVMAnd:
    case LLVMOr:
    case LLVMXor:
        return run_arithmetic(m, op, value, type_bits(type));
    case LLVMSDiv:
    case LLVMUDiv:
    case LLVMSRem:
    case LLVMURem:
        return run_division(m, op, value);
    case LLVMICmp:
        return term_flag(run_comparison(m, value));
    case LLVMGetElementPtr:
        return run_gep(m, value);
    case LLVMZExt:
    case LLVMSExt:
    case LLVMTrunc:
    case LLVMPtrToInt:
    case LLVMIntToPtr:
        return run_cast(m, op, value, type_bits(type));
    default:
        return unknown_value(m, type, "an instruction that is not modelled", operand(m, value, 0));
    }
}

static term *run_alloca(machine *m, LLVMValueRef alloca)
{
    term *size =
        term_scale(observed(m, alloca, 0, false), type_bytes(m, LLVMGetAllocatedType(alloca)));
    object *o = object_create(m, OBJECT_STACK, size, content_uninitialised());
    if (m->launch)
        VEC_PUSH(NULL, m->frame->locals, o);
    return o->address;
}

static uint64_t stored_bytes(const machine *m, LLVMTypeRef type)
{
    return LLVMStoreSizeOfType(m->frame->routine->layout, type);
}

/* A mere choice among variables, as std::max makes, is not. */
static bool is_indexed(const machine *m, term *pointer)
{
    if (!(pointer->flags & (HAS_FREE | HAS_OPAQUE)))
        return false;
    targets all = pointer_targets(pointer, m->now.path);
    bool found = false;
    VEC_EACH (t, all)
        found |= !term_is_const(t->offset);
    VEC_FREE(all);
    return found;
}

static term *run_load(machine *m, LLVMValueRef load)
{
    LLVMTypeRef type = LLVMTypeOf(load);
    term *pointer = operand(m, load, 0);
    uint64_t size_bytes = stored_bytes(m, type);
    if (m->launch)
        require_access(m, ACCESS_READ, pointer, term_const(size_bytes), NULL);
    /* Arrays of floating-point data are the bulk of memory, and are not worth following. */
    if (type_is_float(type) && is_indexed(m, pointer))
        return unknown_value(m, type, "floating-point data", m->launch ? pointer : NULL);
    term *value = settle_choice(m, memory_load(m, pointer, size_bytes));
    return type_bits(type) == 1 ? term_wrap(value, 1, false) : value;
}

static void run_store(machine *m, LLVMValueRef store)
{
    term *value = operand(m, store, 0), *pointer = operand(m, store, 1);
    uint64_t size_bytes = stored_bytes(m, LLVMTypeOf(LLVMGetOperand(store, 0)));
    if (m->launch)
        require_access(m, ACCESS_WRITE, pointer, term_const(size_bytes), NULL);
    else if (value->flags & (HAS_INPUT | HAS_POINTER) && m->frame->routine->is_user_code)
        name_stored_value(m, value, LLVMGetOperand(store, 1));
    memory_store(m, pointer, size_bytes, value);
}

static const char atomic_result[] = "the result of an atomic operation";

static term *updated_value(machine *m, LLVMValueRef atomic, term *old, unsigned bits)
{
    term *given = operand(m, atomic, 1);
    switch (LLVMGetAtomicRMWBinOp(atomic)) {
    case LLVMAtomicRMWBinOpXchg:
        return given;
    case LLVMAtomicRMWBinOpAdd:
        return term_add(old, given);
    case LLVMAtomicRMWBinOpSub:
        return term_sub(old, given);
    case LLVMAtomicRMWBinOpAnd:
        return run_logic(LLVMAnd, old, given, bits);
    case LLVMAtomicRMWBinOpOr:
        return run_logic(LLVMOr, old, given, bits);
    case LLVMAtomicRMWBinOpXor:
        return run_logic(LLVMXor, old, given, bits);
    default:
        return term_opaque(range_of_type(bits, true), atomic_result, old);
    }
}

/* The host's threads take turns, so an atomic operation is a load and a store. */
static term *run_host_atomic(machine *m, LLVMValueRef atomic, unsigned bits)
{
    term *pointer = operand(m, atomic, 0),
         *old = settle_choice(m, memory_load(m, pointer, bits / 8));
    if (LLVMIsAAtomicRMWInst(atomic)) {
        memory_store(m, pointer, bits / 8, updated_value(m, atomic, old, bits));
        return old;
    }
    term *found = term_eq(term_wrap(term_join(old), bits, true), observed(m, atomic, 1, true));
    memory_store(m, pointer, bits / 8, term_ite(found, operand(m, atomic, 2), old));
    return term_node(T_CONCAT, bits / 8, old, term_flag(found), NULL);
}

static term *run_atomic(machine *m, LLVMValueRef atomic)
{
    LLVMTypeRef type = LLVMTypeOf(LLVMGetOperand(atomic, 1));
    if (!m->launch && type_bits(type))
        return run_host_atomic(m, atomic, type_bits(type));
    term *pointer = operand(m, atomic, 0), *size = term_const(stored_bytes(m, type));
    if (m->launch)
        require_access(m, ACCESS_ATOMIC, pointer, size, NULL);
    term *result = unknown_value(m, LLVMTypeOf(atomic), atomic_result,
                                 m->launch ? m->launch->thread_index[0] : NULL);
    /* The first thread to get there receives what was there. */
    if (m->launch && type_bits(LLVMTypeOf(atomic)))
        result = term_ite(term_choice(), result, memory_peek(m, pointer, (uint64_t)size->value));
    memory_fill(m, pointer, size, content_opaque(atomic_result));
    return result;
}

term *run_instruction(machine *m, LLVMValueRef instruction)
{
    LLVMOpcode op = LLVMGetInstructionOpcode(instruction);
    switch (op) {
    case LLVMAlloca:
        return run_alloca(m, instruction);
    case LLVMLoad:
        return run_load(m, instruction);
    case LLVMStore:
        run_store(m, instruction);
        return NULL;
    case LLVMAtomicRMW:
    case LLVMAtomicCmpXchg:
        return run_atomic(m, instruction);
    case LLVMCall:
    case LLVMInvoke:
        return run_call(m, instruction);
    default:
        return run_operator(m, op, instruction);
    }
}
