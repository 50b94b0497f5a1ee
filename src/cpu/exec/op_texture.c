/* tex, tld4, suld and sust, on texture and surface objects. In each step, from[0] is the handle,
 * from[1] the layer and from[2..4] the coordinates. */
#include "cpu/exec/decode.h"
#include "cpu/exec/texture.h"

enum { FIRST_COORDINATE = 2, MAX_COORDINATES = 4 };

typedef enum { OUTSIDE_TRAPS, OUTSIDE_CLAMPS, OUTSIDE_IS_ZERO } surface_rule;

typedef struct {
    unsigned dimensions;
    bool is_layered, is_cube;
    bool by_index;     /* tex: the coordinates are integers */
    int gathered;      /* tld4: the channel; else -1 */
    surface_rule rule; /* suld and sust */
    unsigned size_bytes;
} texture_form;

static uint32_t lane_input(const warp *w, const uop *u, unsigned index, unsigned lane)
{
    return (uint32_t)row_at(w, u->from[index])[lane];
}

/* Reads the descriptor again only if the lane names another. */
static void sampler_move(sampler *s, unsigned lane)
{
    uint64_t handle = row_at(s->warp, s->uop->from[0])[lane];
    s->lane = lane;
    if (!handle || s->texture.handle != handle)
        sampler_open(s, handle);
}

/* ---- Textures ---- */

static texel look_up(const sampler *s, const texture_form *form)
{
    texture_place place = {form->dimensions, .layer = lane_input(s->warp, s->uop, 1, s->lane)};
    int64_t index[3] = {0, 0, place.layer};
    for (unsigned axis = 0; axis < form->dimensions; axis++) {
        uint32_t bits = lane_input(s->warp, s->uop, FIRST_COORDINATE + axis, s->lane);
        place.at[axis] = f32_of(bits);
        index[axis] = (int32_t)bits;
    }
    if (form->by_index)
        return sampler_fetch(s, index);
    if (form->is_cube)
        place = cube_place(&s->texture, place.at, place.layer);
    else if (form->dimensions == 1 && !form->is_layered)
        place.dimensions = 2; /* a GPU samples at y = 0, which shows in a blend with the border */
    return form->gathered < 0 ? sampler_sample(s, place)
                              : sampler_gather(s, place, (unsigned)form->gathered);
}

static void step_tex(warp *w, const uop *u, lane_mask lanes)
{
    sampler s = {w, u};
    EACH_LANE (lane, lanes) {
        sampler_move(&s, lane);
        texel found = look_up(&s, u->data);
        for (unsigned i = 0; i < TEXEL_CHANNELS; i++)
            row_at(w, u->to[i])[lane] = found.channels[i];
    }
}

/* ---- Surfaces ---- */

/* The address of the access, which counts bytes along a row; or 0 if it is to be dropped. */
static uint64_t surface_address(const sampler *s, const texture_form *form)
{
    const exec_texture *t = &s->texture;
    int64_t size_bytes = form->size_bytes, row_bytes = (int64_t)t->size[0] * sampler_texel_bytes(s);
    int64_t at[3] = {0, 0, lane_input(s->warp, s->uop, 1, s->lane)};
    for (unsigned axis = 0; axis < form->dimensions; axis++)
        at[axis] = (int32_t)lane_input(s->warp, s->uop, FIRST_COORDINATE + axis, s->lane);
    const int64_t last[3] = {(row_bytes / size_bytes - 1) * size_bytes, t->size[1] - 1,
                             t->size[2] - 1};
    for (unsigned axis = 0; axis < 3; axis++) {
        if (at[axis] >= 0 && at[axis] <= last[axis])
            continue;
        if (form->rule == OUTSIDE_TRAPS)
            warp_fault(s->warp, s->uop, s->lane, EXEC_ILLEGAL_ADDRESS, "outside the surface");
        if (form->rule == OUTSIDE_IS_ZERO || last[axis] < 0)
            return 0;
        at[axis] = int_clamp(at[axis], 0, last[axis]);
    }
    return sampler_address(s, (uint64_t)at[0], (uint32_t)at[1], (uint32_t)at[2]);
}

static void step_surface_address(warp *w, const uop *u, lane_mask lanes)
{
    sampler s = {w, u};
    EACH_LANE (lane, lanes) {
        sampler_move(&s, lane);
        row_at(w, u->to[0])[lane] = surface_address(&s, u->data);
    }
}

/* ---- Decoding ---- */

static texture_form *plan_form(decoder *dc)
{
    static const texture_form geometries[] = {
        {1}, {2}, {3}, {1, true}, {2, true}, {3, false, true}, {3, true, true}};
    texture_form *form = ARENA_NEW(dc->kernel->mem, texture_form);
    int found = MODIFIER_AMONG(dc, "1d", "2d", "3d", "a1d", "a2d", "cube", "acube");
    if (found < 0)
        decode_reject_type(dc);
    *form = geometries[MAX(found, 0)];
    return form;
}

/* The operand is [handle, {coordinates}], where a layer comes first. */
static uop *emit_located(decoder *dc, uop_step *step, unsigned index, const texture_form *form)
{
    const ptx_operand *o = operand(dc, index);
    slot from[UOP_INPUTS] = {0}, given[MAX_COORDINATES] = {0};
    if (o->kind == OPND_ADDRESS && o->count == 2 && o->items[0].kind == OPND_REG) {
        from[0] = source(dc, &o->items[0], TY_U64);
        sources(dc, &o->items[1], TY_B32, given, MIN(element_count(&o->items[1]), MAX_COORDINATES));
    } else {
        decode_reject(dc, "the CPU device has texture objects only");
    }
    memcpy(from + FIRST_COORDINATE - form->is_layered, given,
           (form->dimensions + form->is_layered) * sizeof *given);
    uop *u = emit(dc, step, from);
    u->data = form;
    return u;
}

/* There are no mipmaps, so a level of detail or a gradient changes nothing. */
void decode_texture(decoder *dc)
{

    texture_form *form = plan_form(dc);
    int found = MODIFIER_AMONG(dc, "base", "level", "grad");
    unsigned level_operands = found < 0 ? 0 : (unsigned)found;
    form->by_index = dc->instr->name->types[1] == TY_S32;
    form->gathered = dc->op == OP_TLD4 ? MODIFIER_AMONG(dc, "r", "g", "b", "a") : -1;
    if (ptx_type_bits(dc->type) != 32 || has_operand(dc, 2 + level_operands))
        decode_reject_type(dc);
    slot to[TEXEL_CHANNELS];
    const ptx_operand *results = operand(dc, 0);
    targets(dc, pair_side(results, 0), to, TEXEL_CHANNELS);
    memcpy(emit_located(dc, step_tex, 1, form)->to, to, sizeof to);
    if (results->kind == OPND_PAIR) /* every texel is resident */
        emit_assign(dc, target(dc, pair_side(results, 1), BANK_PREDICATE),
                    constant(dc, UINT64_MAX));
}

/* The access itself is a plain one, in the lanes that have an address. */
void decode_surface(decoder *dc)
{
    texture_form *form = plan_form(dc);
    bool loads = dc->op == OP_SULD;
    unsigned count = MIN(dc->instr->name->vector, UOP_RESULTS), bits = ptx_type_bits(dc->type);
    int rule = MODIFIER_AMONG(dc, "trap", "clamp", "zero");
    form->rule = (surface_rule)MAX(rule, 0);
    form->size_bytes = count * bits / 8;
    modifiers_of_memory(dc);
    if (!modifier(dc, "b") || bits < 8 || bits > 64) {
        decode_reject_type(dc);
        return;
    }
    slot values[UOP_RESULTS];
    if (loads)
        targets(dc, operand(dc, 0), values, count);
    else
        sources(dc, operand(dc, 1), dc->type, values, count);
    address_operand at = {temporary(dc, BANK_ROW), 0, SPACE_GLOBAL};
    emit_located(dc, step_surface_address, loads, form)->to[0] = at.base;
    for (unsigned i = 0; loads && i < count; i++)
        emit_assign(dc, values[i], 0);

    code_label skip = label_create(dc);
    emit_jump(dc, skip, emit_equals(dc, at.base, TY_U64, 0), 0);
    for (unsigned i = 0; i < count; i++, at.offset += bits / 8)
        (loads ? emit_load : emit_store)(dc, at, dc->type, values[i]);
    label_place(dc, skip);
}
