/* mov, and the instructions that convert and classify addresses. */
#include "cpu/exec/access.h"
#include "cpu/exec/decode.h"

enum { MAX_PARTS = 8 };

/* ---- mov ----
 *
 * A value is one row, or two for .b128. A vector operand divides it into equal parts. */

static void gather(decoder *dc, const ptx_operand *from, slot *rows, unsigned row_count)
{
    unsigned count = MIN(MAX(element_count(from), row_count), MAX_PARTS), each = count / row_count;
    unsigned part_bits = ptx_type_bits(dc->type) / count;
    slot parts[MAX_PARTS];
    sources(dc, from, count == 1 ? dc->type : part_bits == 32 ? TY_B32 : TY_B64, parts, count);
    for (unsigned row = 0; row < row_count; row++) {
        rows[row] = parts[row * each];
        for (unsigned i = 1; i < each; i++)
            rows[row] = emit_pack(dc, rows[row], parts[row * each + i], i * part_bits);
    }
}

static void scatter(decoder *dc, const ptx_operand *to, const slot *rows, unsigned row_count)
{
    unsigned count = MIN(MAX(element_count(to), row_count), MAX_PARTS), each = count / row_count;
    unsigned part_bits = ptx_type_bits(dc->type) / count;
    slot parts[MAX_PARTS];
    targets(dc, to, parts, count);
    /* Each row's first part comes last, since assigning it may use the row up. */
    for (unsigned i = each * row_count; i--;)
        emit_assign(dc, parts[i], emit_field(dc, rows[i / each], i % each * part_bits));
}

static void move_vector(decoder *dc, unsigned count)
{
    slot from[MAX_PARTS], to[MAX_PARTS];
    sources(dc, operand(dc, 1), dc->type, from, count);
    targets(dc, operand(dc, 0), to, count);
    for (unsigned i = 0; i < count; i++)
        from[i] = emit_copy(dc, from[i]);
    for (unsigned i = count; i--;)
        emit_assign(dc, to[i], from[i]);
}

void decode_mov(decoder *dc)
{
    if (dc->type == TY_PRED) {
        set_result(dc, input(dc, 1));
    } else if (dc->instr->name->vector > 1) {
        move_vector(dc, MIN(dc->instr->name->vector, MAX_PARTS));
    } else {
        slot rows[2];
        unsigned row_count = dc->type == TY_B128 ? 2 : 1;
        gather(dc, operand(dc, 1), rows, row_count);
        scatter(dc, operand(dc, 0), rows, row_count);
    }
}

/* ---- Address spaces ---- */

VECTOR_STEP(step_to_generic, (a & UINT32_MAX) + b)
TEST_STEP(step_in_window, a - b < c)
TEST_STEP(step_is_constant, program_holds_constant(warp_grid(w)->kernel->program, a))
TEST_STEP(step_is_argument, a - (uintptr_t)warp_grid(w)->arguments < warp_grid(w)->argument_bytes)

void decode_cvta(decoder *dc)
{
    ptx_space space = dc->instr->name->spaces[0];
    const ptx_operand *from = operand(dc, 1);
    /* The address of a device function's parameter is a local one. */
    if (space == SPACE_PARAM && from->kind == OPND_SYMBOL && !dc->routine->function->is_kernel)
        space = SPACE_LOCAL;
    uint64_t window = space_window(space);
    slot address = input(dc, 1);
    if (modifier(dc, "to"))
        set_result(dc, emit_offset(dc, address, -window));
    else
        set_result(dc,
                   window ? COMPUTE(dc, step_to_generic, address, constant(dc, window)) : address);
}

static slot emit_in_window(decoder *dc, slot address, uint64_t start, uint64_t size_bytes)
{
    return TEST_AS(dc, step_in_window, TY_U64, 0, address, constant(dc, start),
                   constant(dc, size_bytes));
}

static slot emit_in_space(decoder *dc, slot address, ptx_space space)
{
    switch (space) {
    case SPACE_SHARED:
    case SPACE_LOCAL:
        return emit_in_window(dc, address, space_window(space), WINDOW_BYTES);
    case SPACE_CLUSTER:
        return emit_in_window(dc, address, SHARED_WINDOW, CLUSTER_WINDOW_BYTES);
    case SPACE_CONST:
        return TEST_AS(dc, step_is_constant, TY_U64, 0, address);
    case SPACE_PARAM:
        return TEST_AS(dc, step_is_argument, TY_U64, 0, address);
    default: {
        slot shared = emit_in_space(dc, address, SPACE_CLUSTER);
        return emit_logic(dc, ~(LOGIC_A | LOGIC_B), shared,
                          emit_in_space(dc, address, SPACE_LOCAL));
    }
    }
}

void decode_isspacep(decoder *dc)
{
    set_result(dc, emit_in_space(dc, input_as(dc, 1, TY_U64), dc->instr->name->spaces[0]));
}

/* The low 32 bits of a generic shared address are the shared address, so these serve for both. */
static uint64_t address_in_rank(const warp *w, uint64_t address, uint32_t rank)
{
    uint64_t window = rank == w->block->rank ? 0 : MIN(rank, CLUSTER_MAX_BLOCKS) + 1;
    return (address >> 32 << 32) + window * WINDOW_BYTES + address % WINDOW_BYTES;
}

static uint64_t rank_of_address(const warp *w, uint32_t address)
{
    return address < WINDOW_BYTES ? w->block->rank : address / WINDOW_BYTES - 1;
}

SCALAR_STEP(step_mapa, address_in_rank(w, a, (uint32_t)b))
SCALAR_STEP(step_getctarank, rank_of_address(w, (uint32_t)a))

void decode_cluster_address(decoder *dc)
{
    if (dc->op == OP_MAPA)
        set_result(dc, COMPUTE(dc, step_mapa, input(dc, 1), input_as(dc, 2, TY_U32)));
    else
        set_result(dc, COMPUTE(dc, step_getctarank, input(dc, 1)));
}
