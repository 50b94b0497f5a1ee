/* PTX ISA: "Abstracting the ABI". */
#include "analysis/calls.h"

ptx_symbol *parameter_accessed(const ptx_instr *instr, ptx_op op)
{
    if (!instr || ptx_opcode(instr) != op || instr->name->spaces[0] != SPACE_PARAM)
        return NULL;
    const ptx_operand *address = &instr->operands[op == OP_LD ? 1 : 0];
    bool is_named = address->kind == OPND_ADDRESS && address->items[0].kind == OPND_SYMBOL;
    return is_named ? address->items[0].symbol : NULL;
}

static void note_named(ptx_operand *leaf, ptx_role role, void *named)
{
    (void)role;
    if (leaf->kind == OPND_SYMBOL && leaf->symbol->space == SPACE_PARAM)
        intmap_put(named, (uintptr_t)leaf->symbol, leaf);
}

bool *find_loaded_parameters(arena *mem, const ptx_function *f)
{
    intmap named = {0};
    PTX_EACH_INSTR (instr, f)
        if (!parameter_accessed(instr, OP_LD))
            ptx_visit_operands(instr, note_named, &named);
    bool *is_only_loaded = ARENA_ARRAY(mem, bool, f->params.count + 1);
    for (size_t i = 0; i < f->params.count; i++)
        is_only_loaded[i] = !intmap_get(&named, (uintptr_t)f->params.at[i]);
    intmap_free(&named);
    return is_only_loaded;
}

ptx_instr *preparation_before(const ptx_instr *instr)
{
    ptx_instr *before = instr->prev;
    if (!before || ptx_opcode(before) == OP_CALL || (before->name->traits & OP_ENDS_BLOCK))
        return NULL;
    /* A debug build has labels that only mark places. */
    bool is_join = ptx_opcode(before) == OP_LABEL &&
                   !text_starts_with(before->operands->symbol->name, "$L__tmp");
    return is_join ? NULL : before;
}

ptx_symbol *variable_of_call(const ptx_instr *call, int index)
{
    const ptx_operand *list =
        &call->operands[index == RESULT_INDEX ? CALL_RESULTS : CALL_ARGUMENTS];
    uint32_t at = index == RESULT_INDEX ? 0 : (uint32_t)index;
    return at < list->count && list->items[at].kind == OPND_SYMBOL ? list->items[at].symbol : NULL;
}

ptx_instr *call_of_result(const ptx_instr *load)
{
    const ptx_symbol *variable = parameter_accessed(load, OP_LD);
    while (variable && preparation_before(load))
        load = load->prev;
    ptx_instr *call = variable ? load->prev : NULL;
    return call && ptx_opcode(call) == OP_CALL && variable_of_call(call, RESULT_INDEX) == variable
               ? call
               : NULL;
}

static unsigned lane_bytes(const ptx_instr *store)
{
    return ptx_type_bits(store->name->types[0]) / 8;
}

bool store_overlaps(const ptx_instr *store, int64_t start_bytes, byte_range bytes)
{
    return start_bytes < bytes.offset_bytes + bytes.size_bytes &&
           bytes.offset_bytes < start_bytes + (int64_t)lane_bytes(store) * store->name->vector;
}

ptx_operand *stored_operand(const ptx_instr *store, int64_t start_bytes, byte_range bytes)
{
    ptx_operand *source = &store->operands[1];
    int64_t distance = bytes.offset_bytes - start_bytes;
    if (store->guard.kind || lane_bytes(store) != bytes.size_bytes || distance < 0 ||
        distance % bytes.size_bytes)
        return NULL;
    uint64_t lane = (uint64_t)distance / bytes.size_bytes;
    if (store->name->vector == 1)
        return lane ? NULL : source;
    return lane < source->count ? &source->items[lane] : NULL;
}

ptx_operand *passed_operand(const ptx_instr *call, int index, byte_range bytes)
{
    const ptx_symbol *variable = variable_of_call(call, index);
    for (const ptx_instr *at = call; variable && (at = preparation_before(at));)
        if (parameter_accessed(at, OP_ST) == variable &&
            store_overlaps(at, at->operands->value, bytes))
            return stored_operand(at, at->operands->value, bytes);
    return NULL;
}
