/* Moves matrices between memory and registers: wmma.load, wmma.store, ldmatrix, stmatrix and
 * movmatrix. */
#include "cpu/exec/access.h"
#include "cpu/exec/fragment.h"

/* ---- wmma.load and wmma.store ---- */

/* A fragment in memory, in units of `type`. */
typedef struct {
    fragment fragment;
    bool along_lines; /* the elements of a line are next to each other */
    unsigned unit;    /* elements in a unit; less than a byte is moved a register at a time */
    ptx_type type;
} stored_fragment;

/* The address of unit `mode` of each lane, from the matrix's address and its stride in elements. */
VECTORISED static void step_unit_address(warp *w, const uop *u, lane_mask lanes)
{
    const stored_fragment s = *(const stored_fragment *)u->data;
    const fragment_place origin = fragment_origin(&s.fragment, u->mode * s.unit);
    const uint64_t *start = row_at(w, u->from[0]), bits = int_formats[s.fragment.type].bits;
    const uint64_t stride = (uint32_t)row_at(w, u->from[1])[first_lane(lanes)];
    const uint64_t line_stride = s.along_lines ? stride : 1;
    const uint64_t depth_stride = s.along_lines ? 1 : stride;
    uint64_t *out = result_row(w, u->to[0], lanes);
    FOR_ALL_LANES (lane)
        out[lane] = start[lane] +
                    fragment_index(&s.fragment, origin, lane, line_stride, depth_stride) * bits / 8;
    result_commit(w, u->to[0], lanes);
}

static const stored_fragment *plan_storage(decoder *dc)
{
    stored_fragment *s = ARENA_NEW(dc->kernel->mem, stored_fragment);
    int role = MODIFIER_AMONG(dc, "a", "b", "c", "d");
    matrix_shape shape;
    if (role < 0 || !modifier_shape(dc, &shape) ||
        !fragment_of(dc, shape, (matrix_role)MIN(role, MATRIX_C), dc->type, &s->fragment))
        return NULL;
    unsigned bits = ptx_type_bits(dc->type);
    s->along_lines = (MODIFIER_AMONG(dc, "row", "col") == 0) == s->fragment.lines_are_rows;
    s->unit = s->along_lines ? s->fragment.per_register : 1;
    bits *= s->unit;
    s->type = bits == 64 ? TY_B64 : bits == 32 ? TY_B32 : bits == 16 ? TY_B16 : TY_B8;
    return bits >= 8 ? s : NULL;
}

static address_operand emit_unit_address(decoder *dc, const stored_fragment *s, slot start,
                                         slot stride, unsigned index)
{
    slot address = COMPUTE_AS(dc, step_unit_address, TY_B64, index, start, stride);
    emitted(dc)->data = s;
    return (address_operand){address, 0, SPACE_GENERIC};
}

static void load_fragment(decoder *dc, const stored_fragment *s, slot start, slot stride)
{
    const fragment *f = &s->fragment;
    unsigned count = MIN(element_count(operand(dc, 0)), FRAGMENT_MAX_REGISTERS);
    unsigned distinct = f->elements / f->per_register, units = f->per_register / s->unit;
    slot to[FRAGMENT_MAX_REGISTERS];
    targets(dc, operand(dc, 0), to, count);
    for (unsigned r = 0; r < MIN(count, distinct); r++) {
        slot parts[4] = {0};
        for (unsigned i = 0; i < units; i++) {
            parts[i] = temporary(dc, BANK_ROW);
            emit_load(dc, emit_unit_address(dc, s, start, stride, r * units + i), s->type,
                      parts[i]);
        }
        emit_assign(dc, to[r], units > 1 ? emit_fragment_register(dc, f, parts) : parts[0]);
    }
    for (unsigned r = distinct; r < count; r++)
        emit_assign(dc, to[r], to[r - distinct]);
}

static void store_fragment(decoder *dc, const stored_fragment *s, slot start, slot stride)
{
    const fragment *f = &s->fragment;
    slot from[FRAGMENT_MAX_REGISTERS];
    sources(dc, operand(dc, 1), f->type, from, f->elements / f->per_register);
    for (unsigned i = 0; i < f->elements / s->unit; i++) {
        address_operand at = emit_unit_address(dc, s, start, stride, i);
        emit_store(dc, at, s->type, emit_fragment_element(dc, f, from, i * s->unit));
    }
}

void decode_wmma_access(decoder *dc)
{
    const stored_fragment *s = plan_storage(dc);
    if (!s) {
        decode_reject_type(dc);
        return;
    }
    bool loads = dc->op == OP_WMMA_LOAD;
    emit_converge(dc);
    /* These are copied, since a load may overwrite them. */
    slot start = emit_copy(dc, input_generic_address(dc, loads, dc->instr->name->spaces[0]));
    slot stride = has_operand(dc, 2)
                      ? emit_copy(dc, input_as(dc, 2, TY_U32))
                      : constant(dc, s->along_lines ? s->fragment.depth : s->fragment.lines);
    (loads ? load_fragment : store_fragment)(dc, s, start, stride);
}

/* ---- Tiles of 8 x 8 halves, one to a register ---- */

typedef struct {
    _Alignas(16) uint16_t at[TILE_LINES][TILE_LINES];
} tile;

static uint16_t *tile_element(tile *t, unsigned lane, unsigned half, bool transposed)
{
    unsigned line = lane / LINE_LANES, depth = lane % LINE_LANES * 2 + half;
    return transposed ? &t->at[depth][line] : &t->at[line][depth];
}

static void tile_from_row(tile *t, const uint64_t *row, bool transposed)
{
    for (unsigned lane = 0; lane < WARP_LANES; lane++)
        for (unsigned half = 0; half < 2; half++)
            *tile_element(t, lane, half, transposed) = (uint16_t)(row[lane] >> 16 * half);
}

static void tile_to_row(tile *t, uint64_t *row, lane_mask lanes, bool transposed)
{
    EACH_LANE (lane, lanes)
        row[lane] = *tile_element(t, lane, 0, transposed) |
                    (uint64_t)*tile_element(t, lane, 1, transposed) << 16;
}

/* Each of the first 8 * count lanes names one line. Returns those lanes. */
static lane_mask locate_lines(warp *w, const uop *u, lane_mask lanes, access_kind kind,
                              uint64_t host[WARP_LANES])
{
    access_form form = {(ptx_space)u->space, sizeof(uint16_t[TILE_LINES]), _Alignof(tile), kind};
    lanes &= (lane_mask)((UINT64_C(1) << u->count * TILE_LINES) - 1);
    if (lanes)
        access_lanes(w, u, lanes, row_at(w, u->from[0]), u->immediate, form, host);
    return lanes;
}

static void step_ldmatrix(warp *w, const uop *u, lane_mask lanes)
{
    uint64_t host[WARP_LANES];
    tile tiles[UOP_RESULTS] = {0};
    EACH_LANE (lane, locate_lines(w, u, lanes, ACCESS_READ, host))
        memcpy(tiles[lane / TILE_LINES].at[lane % TILE_LINES], host_pointer(host[lane]),
               sizeof tiles->at[0]);
    for (unsigned i = 0; i < u->count; i++)
        tile_to_row(&tiles[i], row_at(w, u->to[i]), lanes, u->mode);
}

static void step_stmatrix(warp *w, const uop *u, lane_mask lanes)
{
    uint64_t host[WARP_LANES];
    tile tiles[UOP_RESULTS];
    for (unsigned i = 0; i < u->count; i++)
        tile_from_row(&tiles[i], row_at(w, u->from[1 + i]), u->mode);
    EACH_LANE (lane, locate_lines(w, u, lanes, ACCESS_WRITE, host))
        memcpy(host_pointer(host[lane]), tiles[lane / TILE_LINES].at[lane % TILE_LINES],
               sizeof tiles->at[0]);
}

static void step_movmatrix(warp *w, const uop *u, lane_mask lanes)
{
    tile t;
    tile_from_row(&t, row_at(w, u->from[0]), false);
    tile_to_row(&t, row_at(w, u->to[0]), lanes, true);
}

void decode_tiles(decoder *dc)
{
    bool transposed = modifier(dc, "trans"), loads = dc->op == OP_LDMATRIX;
    if (!modifier(dc, "m8n8") || dc->type != TY_B16)
        decode_reject_type(dc);
    emit_converge(dc);
    if (dc->op == OP_MOVMATRIX) {
        set_result(dc, COMPUTE(dc, step_movmatrix, input(dc, 1)));
        return;
    }
    int order = MODIFIER_AMONG(dc, "x1", "x2", "x4");
    unsigned count = 1U << MAX(order, 0);
    slot registers[UOP_RESULTS] = {0};
    if (loads)
        targets(dc, operand(dc, 0), registers, count);
    else
        sources(dc, operand(dc, 1), TY_B32, registers, count);
    address_operand at = input_address(dc, loads, dc->instr->name->spaces[0]);
    uop *u = emit_access(dc, loads ? step_ldmatrix : step_stmatrix, at, TY_B16, count);
    u->mode = transposed;
    memcpy(loads ? u->to : u->from + 1, registers, sizeof registers);
}
