/* Constants, and the objects of global variables and functions. */
#include "check/run/machine.h"

#include "report/diagnose/demangle.h"

enum { TABLE_ENTRIES_MAX = 64, SCANNED_ENTRIES_MAX = 1 << 16 };

typedef struct {
    machine *m;
    LLVMValueRef value;
    LLVMTargetDataRef layout;
} initialiser;

static term *unknown_constant(term *offset, uint64_t size_bytes)
{
    return term_opaque(range_of_type(8 * size_bytes, true), "an entry of a large table", offset);
}

static term *read_at(const initialiser *in, LLVMValueRef value, uint64_t offset,
                     uint64_t size_bytes)
{
    LLVMTypeRef type = LLVMTypeOf(value);
    LLVMTypeKind kind = LLVMGetTypeKind(type);
    uint64_t whole_bytes = LLVMABISizeOfType(in->layout, type);
    if (offset >= whole_bytes)
        return term_opaque(range_of_type(8 * size_bytes, true), "padding", NULL);
    if (offset + size_bytes > whole_bytes) {
        term *low = read_at(in, value, offset, whole_bytes - offset);
        uint64_t low_bytes = whole_bytes - offset;
        return term_concat(low, low_bytes, read_at(in, value, whole_bytes, size_bytes - low_bytes));
    }
    if (LLVMIsNull(value) || (kind != LLVMStructTypeKind && kind != LLVMArrayTypeKind))
        return term_extract(constant_value(in->m, value), offset, size_bytes);
    unsigned index;
    uint64_t start, end = whole_bytes;
    if (kind == LLVMStructTypeKind) {
        index = LLVMElementAtOffset(in->layout, type, offset);
        start = LLVMOffsetOfElement(in->layout, type, index);
        if (index + 1 < LLVMCountStructElementTypes(type))
            end = LLVMOffsetOfElement(in->layout, type, index + 1);
    } else {
        uint64_t element_bytes = LLVMABISizeOfType(in->layout, LLVMGetElementType(type));
        index = (unsigned)(offset / element_bytes);
        start = index * element_bytes;
        end = start + element_bytes;
    }
    uint64_t here = MIN(size_bytes, end - offset);
    term *low = read_at(in, LLVMGetAggregateElement(value, index), offset - start, here);
    return here == size_bytes ? low
                              : term_concat(low, here, read_at(in, value, end, size_bytes - here));
}

/* A small table is read exactly; of a larger one only the range of its entries is kept. */
static term *read_initialiser(void *context, term *offset, uint64_t size_bytes)
{
    const initialiser *in = context;
    if (term_is_const(offset))
        return read_at(in, in->value, (uint64_t)offset->value, size_bytes);
    wide stride = poly_content(offset);
    wide first = term_floor_mod(offset, stride)->value;
    wide count =
        ((wide)LLVMABISizeOfType(in->layout, LLVMTypeOf(in->value)) - first + stride - 1) / stride;
    if (count < 1 || count > SCANNED_ENTRIES_MAX)
        return unknown_constant(offset, size_bytes);
    term *table = read_at(in, in->value, (uint64_t)first, size_bytes);
    range values = table->range;
    for (wide i = 1; i < count; i++) {
        term *entry = read_at(in, in->value, (uint64_t)(first + i * stride), size_bytes);
        values = range_join(values, entry->range);
        if (count <= TABLE_ENTRIES_MAX)
            table = term_ite(term_ge(offset, term_const(first + i * stride)), entry, table);
    }
    return count <= TABLE_ENTRIES_MAX ? table
                                      : term_opaque(values, "an entry of a large table", offset);
}

static const content *initial_content(machine *m, LLVMValueRef global, LLVMTargetDataRef layout)
{
    LLVMValueRef value = LLVMGetInitializer(global);
    if (!value || LLVMIsUndef(value))
        return value ? content_uninitialised() : content_opaque("a variable of another library");
    if (LLVMIsNull(value))
        return content_filled(term_const(0));
    initialiser in = {m, value, layout};
    return content_computed(read_initialiser, arena_copy(m->mem, &in, sizeof in));
}

static object_kind variable_kind(LLVMValueRef global)
{
    unsigned space = LLVMGetPointerAddressSpace(LLVMTypeOf(global));
    if (space == IR_SPACE_SHARED)
        return OBJECT_SHARED;
    return space == IR_SPACE_CONSTANT ? OBJECT_CONSTANT : OBJECT_GLOBAL;
}

static const char *variable_name(machine *m, LLVMValueRef global)
{
    const char *name = demangle(m->mem, ir_name(global));
    const char *last = text_starts_with(name, "__const.") || !strchr(name, ':')
                           ? strrchr(name, '.')
                           : strrchr(name, ':');
    return last ? last + 1 : name;
}

static const char *literal_text(LLVMValueRef global)
{
    LLVMValueRef value = LLVMGetInitializer(global);
    return value && LLVMIsNull(value) ? "" : ir_string(global);
}

static void describe_variable(machine *m, LLVMValueRef global, object *o)
{
    LLVMTargetDataRef layout = LLVMGetModuleDataLayout(LLVMGetGlobalParent(global));
    LLVMTypeRef type = LLVMGlobalGetValueType(global);
    o->kind = variable_kind(global);
    o->name = variable_name(m, global);
    o->is_constant = LLVMIsGlobalConstant(global) && o->kind != OBJECT_CONSTANT;
    o->text = o->is_constant ? literal_text(global) : NULL;
    o->initial = initial_content(m, global, layout);
    if (!LLVMIsDeclaration(global))
        o->size = term_const(LLVMABISizeOfType(layout, type));
    if (!o->on_host && !LLVMIsGlobalConstant(global))
        VEC_PUSH(m->mem, m->device_objects, o);
    if (LLVMIsThreadLocal(global))
        VEC_PUSH(m->mem, m->thread_locals, o);
}

/* Each file declares a library's variable anew; the first declaration stands for all. */
static LLVMValueRef first_declaration(const machine *m, const char *name)
{
    VEC_EACH (module, m->program->modules[SIDE_HOST]) {
        LLVMValueRef variable = LLVMGetNamedGlobal(*module, name);
        if (variable && LLVMIsDeclaration(variable))
            return variable;
    }
    return NULL;
}

term *library_variable(machine *m, const char *name)
{
    LLVMValueRef variable = first_declaration(m, name);
    return variable ? global_object(m, variable)->address : NULL;
}

object *global_object(machine *m, LLVMValueRef global)
{
    if (m->launch && ir_is_dynamic_shared(global))
        return m->launch->dynamic_shared;
    object *o = intmap_get(&m->globals, (uintptr_t)global);
    if (o)
        return o;
    LLVMValueRef linked = program_resolve(m->program, global);
    LLVMValueRef twin = program_device_twin(m->program, linked);
    if (twin && LLVMIsAGlobalVariable(twin))
        linked = twin;
    else if (LLVMIsAGlobalVariable(linked) && LLVMIsDeclaration(linked) &&
             program_side(linked) == SIDE_HOST)
        linked = first_declaration(m, ir_name(linked));
    if (linked != global) {
        o = global_object(m, linked);
    } else {
        o = ARENA_NEW(m->mem, object);
        *o = (object){.id = m->next_static_id++,
                      .on_host = program_side(global) == SIDE_HOST,
                      .initial = content_uninitialised(),
                      .address = term_address(o)};
        /* It has been there from the start, however late it was first mentioned. */
        o->address->newest = 0;
        o->function = LLVMIsAFunction(global);
        if (LLVMIsAGlobalVariable(global))
            describe_variable(m, global, o);
    }
    intmap_put(&m->globals, (uintptr_t)global, o);
    return o;
}

term *constant_value(machine *m, LLVMValueRef constant)
{
    LLVMTypeRef type = LLVMTypeOf(constant);
    if (LLVMIsAConstantInt(constant) && type_bits(type))
        return term_unwrap(term_const(LLVMConstIntGetSExtValue(constant)), type_bits(type));
    if (LLVMIsAGlobalValue(constant))
        return global_object(m, constant)->address;
    if (LLVMIsNull(constant))
        return term_const(0);
    if (LLVMIsAConstantFP(constant)) {
        LLVMBool loses;
        return float_constant(LLVMConstRealGetDouble(constant, &loses), type);
    }
    if (LLVMIsAConstantExpr(constant))
        return run_operator(m, LLVMGetConstOpcode(constant), constant);
    if (LLVMIsAConstantStruct(constant)) {
        initialiser in = {m, constant, m->frame->routine->layout};
        return read_at(&in, constant, 0, type_bytes(m, type));
    }
    return unknown_value(m, type, "an uninitialised variable", NULL);
}
