/* Gives inputs and buffers the names that the user's variables have. */
#include "check/run/machine.h"

#include <llvm-c/DebugInfo.h>

void name_value(term *value, const char *name)
{
    if (!name || !(value->flags & (HAS_INPUT | HAS_POINTER)))
        return;
    if (value->op == T_WRAP) {
        name_value(value->arg[0], name);
    } else if (value->op == T_ITE && !value->name) {
        value->name = name;
        name_value(value->arg[1], name);
        name_value(value->arg[2], name);
    } else if (value->op == T_ADDRESS && !value->object->name) {
        value->object->name = name;
    } else if ((value->op == T_VAR || value->op == T_READ) && !value->name) {
        value->name = name;
    }
}

const char *name_of_destination(machine *m, LLVMValueRef pointer)
{
    if (LLVMIsAGetElementPtrInst(pointer)) {
        const char *field = ir_field_name(m->mem, pointer);
        const char *whole = name_of_destination(m, LLVMGetOperand(pointer, 0));
        if (field && whole)
            return arena_printf(m->mem, "%s.%s", whole, field);
        return field ? field : whole;
    }
    term *address = value_of(m, pointer);
    return address->op == T_ADDRESS ? address->object->name : NULL;
}

void name_stored_value(machine *m, term *value, LLVMValueRef pointer)
{
    const char *name = name_of_destination(m, pointer);
    object *o = value->op == T_ADDRESS ? value->object : NULL;
    if (name && o && o->kind != OBJECT_STACK && o->allocated && m->depth < o->name_depth) {
        o->name = name;
        o->name_depth = m->depth;
    }
    name_value(value, name);
}

/* A helper's own name for a value, such as `p` or `value`, gives way to its caller's. */
static void forget_name(term *value)
{
    if (value->op == T_ADDRESS && value->object->kind != OBJECT_STACK &&
        value->object->kind != OBJECT_GLOBAL)
        value->object->name = NULL;
    value->name = NULL;
    for (size_t i = value->op == T_ITE;
         (value->op == T_ITE || value->op == T_WRAP) && i < value->count; i++)
        if (value->arg[i]->name || value->arg[i]->op != T_ITE)
            forget_name(value->arg[i]);
}

void name_from_debug_records(machine *m, LLVMValueRef instruction)
{
    if (!m->frame->routine->is_user_code || m->probing > 1)
        return;
    for (LLVMDbgRecordRef record = LLVMGetFirstDbgRecord(instruction); record;
         record = LLVMGetNextDbgRecord(record)) {
        LLVMValueRef value = ir_record_value(record);
        if (!value || !LLVMIsAInstruction(value) || (m->launch && !LLVMIsAAllocaInst(value)))
            continue;
        term *t = value_of(m, value);
        if (!(t->flags & (HAS_INPUT | HAS_POINTER)))
            continue;
        LLVMValueRef callee = ir_is_call(value) ? LLVMIsAFunction(LLVMGetCalledValue(value)) : NULL;
        if (callee && routine_of(m, program_resolve(m->program, callee))->is_user_code)
            forget_name(t);
        name_value(t, ir_record_variable(m->mem, record));
    }
}
