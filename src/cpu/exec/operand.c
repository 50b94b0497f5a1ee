/* Turns PTX operands into slots: registers, literals, special registers and addresses. */
#include "cpu/exec/access.h"
#include "cpu/exec/decode.h"
#include "cpu/exec/special.h"

static const ptx_operand sink = {.kind = OPND_SINK};

/* ---- Registers ---- */

static unsigned register_rows(const ptx_symbol *r)
{
    return MAX(r->vector, 1) * (r->type == TY_B128 ? 2 : 1);
}

void operands_number_registers(decoder *dc)
{
    const ptx_symbols *registers = &dc->routine->function->registers;
    dc->register_numbers = ARENA_ARRAY(dc->mem, uint32_t, registers->count + 1);
    dc->register_count = FIXED_ROWS;
    for (size_t i = 0; i < registers->count; i++) {
        dc->register_numbers[i] = dc->register_count;
        dc->register_count += register_rows(registers->at[i]);
    }
    dc->first_temporary = dc->register_count;
}

/* The row that a selector such as .y or .g names. Those of video instructions name the first. */
static unsigned selected_row(const ptx_operand *o)
{
    static const char letters[] = "xyzwrgba";
    const char *at = o->name && o->name[0] && !o->name[1] ? strchr(letters, o->name[0]) : NULL;
    return at ? (unsigned)(at - letters) % 4 : 0;
}

static slot register_slot(decoder *dc, const ptx_operand *o, unsigned row, slot_bank bank)
{
    const ptx_symbol *r = o->symbol;
    if ((r->type == TY_PRED) != (bank == BANK_PREDICATE) || row >= register_rows(r)) {
        decode_reject(dc, "register %s has the wrong type", r->name);
        return 0;
    }
    return slot_make(bank, dc->register_numbers[r->index] + row);
}

/* ---- Symbols ---- */

/* A kernel's arguments lie at a new address in each launch. */
VECTOR_STEP(step_argument_address, (uintptr_t)warp_grid(w)->arguments)

static address_operand variable_address(decoder *dc, const ptx_symbol *symbol)
{
    const stack_home *home = intmap_get(&dc->homes, (uintptr_t)symbol);
    if (home && home->row == ROW_ARGUMENTS && dc->routine->function->is_kernel)
        return (address_operand){COMPUTE(dc, step_argument_address, 0), (int64_t)home->offset,
                                 SPACE_PARAM};
    if (home)
        return (address_operand){fixed_row(home->row), (int64_t)home->offset, SPACE_LOCAL};
    uint64_t address = (uintptr_t)intmap_get(&dc->kernel->shared_addresses, (uintptr_t)symbol);
    if (!address)
        address = program_address(dc->kernel->program, symbol);
    if (!address)
        decode_reject(dc, "%s is undefined", symbol->name);
    return (address_operand){0, (int64_t)address, symbol->space};
}

/* ---- Scalars ---- */

const ptx_operand *operand(decoder *dc, unsigned index)
{
    if (has_operand(dc, index))
        return &dc->instr->operands[index];
    decode_reject(dc, "an operand is missing");
    return &sink;
}

bool has_operand(const decoder *dc, unsigned index)
{
    return index < dc->instr->operand_count;
}

static uint64_t literal_bits(const ptx_operand *o, ptx_type type)
{
    uint64_t bits = (uint64_t)o->value;
    if (type == TY_PRED)
        return bits ? UINT64_MAX : 0;
    if (o->kind == OPND_INT && type == TY_F32)
        return f32_bits((float)o->value);
    if (o->kind == OPND_INT && type == TY_F64)
        return f64_bits((double)o->value);
    if (o->kind == OPND_F64 && ptx_type_bits(type) == 32)
        return f32_bits((float)f64_of(bits));
    return o->kind == OPND_F32 && type == TY_F64 ? f64_bits(f32_of(bits)) : bits;
}

static slot plain_source(decoder *dc, const ptx_operand *o, ptx_type type)
{
    switch (o->kind) {
    case OPND_REG:
        return register_slot(dc, o, selected_row(o), type == TY_PRED ? BANK_PREDICATE : BANK_ROW);
    case OPND_INT:
    case OPND_F32:
    case OPND_F64:
        return constant(dc, literal_bits(o, type));
    case OPND_SPECIAL: {
        slot value = emit_special(dc, o->name);
        return type == TY_PRED ? emit_equals(dc, value, TY_U32, 1) : value;
    }
    case OPND_SYMBOL:
        if (type != TY_PRED) {
            address_operand at = variable_address(dc, o->symbol);
            return emit_offset(dc, at.base, (uint64_t)at.offset + (uint64_t)o->value);
        }
        break;
    case OPND_SINK:
        return 0;
    default:
        break;
    }
    decode_reject(dc, "an operand is of the wrong kind");
    return 0;
}

slot source(decoder *dc, const ptx_operand *o, ptx_type type)
{
    if (o->kind == OPND_VECTOR && o->count == 1)
        o = o->items;
    slot value = plain_source(dc, o, type);
    if (o->negated && type != TY_PRED)
        decode_reject(dc, "the CPU device lacks negated operands on this instruction");
    return o->negated ? emit_logic(dc, ~LOGIC_A, value, 0) : value;
}

slot target(decoder *dc, const ptx_operand *o, slot_bank bank)
{
    if (o->kind == OPND_VECTOR && o->count == 1)
        o = o->items;
    if (o->kind == OPND_REG)
        return register_slot(dc, o, selected_row(o), bank);
    if (o->kind != OPND_SINK)
        decode_reject(dc, "a result is no register");
    return temporary(dc, bank);
}

slot input(decoder *dc, unsigned index)
{
    return input_as(dc, index, dc->type);
}

slot input_as(decoder *dc, unsigned index, ptx_type type)
{
    return source(dc, operand(dc, index), type);
}

uint64_t input_literal(decoder *dc, unsigned index)
{
    const ptx_operand *o = operand(dc, index);
    if (o->kind != OPND_INT)
        decode_reject(dc, "an operand is no integer literal");
    return (uint64_t)o->value;
}

void set_result(decoder *dc, slot value)
{
    slot_bank bank = slot_bank_of(value);
    if (bank == BANK_CONSTANT)
        bank = dc->type == TY_PRED ? BANK_PREDICATE : BANK_ROW;
    emit_assign(dc, target(dc, operand(dc, 0), bank), value);
}

const ptx_operand *pair_side(const ptx_operand *o, unsigned side)
{
    return o->kind == OPND_PAIR ? &o->items[side] : side ? &sink : o;
}

/* ---- Vectors ---- */

static bool is_wide_register(const ptx_operand *o)
{
    return o->kind == OPND_REG && !o->name && register_rows(o->symbol) > 1;
}

unsigned element_count(const ptx_operand *o)
{
    return o->kind == OPND_VECTOR ? o->count : is_wide_register(o) ? register_rows(o->symbol) : 1;
}

static void elements(decoder *dc, const ptx_operand *o, ptx_type type, slot *out, unsigned count)
{
    bool fits = o->kind == OPND_SINK || element_count(o) == count;
    if (!fits)
        decode_reject(dc, "a vector has the wrong length");
    for (unsigned i = 0; i < count; i++) {
        const ptx_operand *element = !fits ? &sink : o->kind == OPND_VECTOR ? &o->items[i] : o;
        if (is_wide_register(element))
            out[i] = register_slot(dc, element, i, BANK_ROW);
        else
            out[i] = type == TY_NONE ? target(dc, element, BANK_ROW) : source(dc, element, type);
    }
}

void sources(decoder *dc, const ptx_operand *o, ptx_type type, slot *out, unsigned count)
{
    elements(dc, o, type == TY_NONE || type == TY_PRED ? TY_B64 : type, out, count);
}

void targets(decoder *dc, const ptx_operand *o, slot *out, unsigned count)
{
    elements(dc, o, TY_NONE, out, count);
}

/* ---- Addresses ---- */

address_operand input_address(decoder *dc, unsigned index, ptx_space space)
{
    const ptx_operand *o = operand(dc, index);
    if (o->kind != OPND_ADDRESS || o->count != 1) {
        decode_reject(dc, "an operand is no address");
        return (address_operand){0};
    }
    const ptx_operand *base = o->items;
    address_operand at = {.space = space};
    if (base->kind == OPND_SYMBOL) {
        at = variable_address(dc, base->symbol);
        at.offset += base->value;
    } else {
        at.base = source(dc, base, TY_U64);
        /* A device function's parameters are on the stack. */
        if (space == SPACE_PARAM && !dc->routine->function->is_kernel)
            at.space = SPACE_LOCAL;
        if (base->kind == OPND_REG && !space_window(at.space))
            at.base =
                emit_extend(dc, at.base, ptx_type_bits(base->symbol->type) < 64 ? TY_U32 : TY_U64);
    }
    at.offset = (int64_t)((uint64_t)at.offset + (uint64_t)o->value);
    return at;
}

slot input_generic_address(decoder *dc, unsigned index, ptx_space space)
{
    address_operand at = input_address(dc, index, space);
    slot address = emit_offset(dc, at.base, (uint64_t)at.offset);
    uint64_t window = space_window(at.space);
    return window ? emit_offset(dc, emit_extend(dc, address, TY_U32), window) : address;
}
