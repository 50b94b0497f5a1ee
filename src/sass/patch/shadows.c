/* Plans the steps that keep a shadow at the bounds of its root: after the load of a pointer, before
 * a choice between two, and on the edges to a phi. sass/lift/lift.h says how to find these places.
 */
#include "sass/patch/patcher.h"

enum { MAX_MERGED_ROOTS = 64 };

static const sass_instr *machine_instr(const patcher *p, const ssa_value *v)
{
    uint32_t at = instr_of(v->instr);
    bool is_single = at < p->code->count && !p->is_copied[p->code->block_of[at]];
    return is_single ? &p->code->instrs[at] : NULL;
}

/* ---- Which roots can be followed ---- */

static bool is_load(const ssa_value *v)
{
    return v->instr && (ptx_opcode(v->instr) == OP_LD || ptx_opcode(v->instr) == OP_ATOM);
}

/* The pair that a load leaves the value in; or none. */
static sass_register loaded_pair(const patcher *p, const ssa_value *v)
{
    const sass_instr *instr = is_load(v) ? machine_instr(p, v) : NULL;
    for (unsigned i = 0; instr && instr->access_bytes && i < instr->operand_count; i++) {
        sass_register r = instr->operands[i].reg;
        if (instr->operands[i].is_def && (r.file == FILE_R || r.file == FILE_UR) &&
            sass_is_real(r) && r.count >= 2 * (v->lane + 1))
            return (sass_register){r.file, r.number + 2 * v->lane, 2};
    }
    return (sass_register){0};
}

static const sass_operand *condition_of(const sass_instr *instr)
{
    const sass_operand *x =
        sass_is_guarded(instr) ? &instr->guard : &instr->operands[instr->operand_count - 1];
    return x->reg.file == FILE_P || x->reg.file == FILE_UP ? x : NULL;
}

static bool has_plain_edges(const patcher *p, const block *b)
{
    uint32_t machine;
    if (!machine_block_of(p, b, &machine) || p->is_copied[machine])
        return false;
    VEC_EACH (from, b->preds) {
        if (!machine_block_of(p, *from, &machine) || p->is_copied[machine])
            return false;
        sass_op last = p->code->instrs[p->code->blocks.at[machine].end - 1].op;
        if (last == SASS_BRX || last == SASS_BRXU || last == SASS_RET)
            return false;
    }
    return true;
}

static bool is_constant(const ssa_value *v)
{
    const ptx_instr *instr = ssa_definition(v = ssa_skip_moves(v));
    return !v || v->kind == VALUE_ENTRY ||
           (instr && ptx_opcode(instr) == OP_MOV && instr->operands[1].kind == OPND_INT);
}

/* An input without a root has no bounds, and every access through it would fail its test. That is
 * fine for a null pointer. */
static bool is_never_followed(const patcher *p, const ssa_value *merge, size_t input)
{
    if (merge->kind == VALUE_PHI)
        return is_constant(merge->inputs[input]);
    if (!merge->previous)
        return is_constant(ssa_of(&p->lifted->ssa, &merge->instr->operands[1 + input]));
    return input == 1
               ? is_constant(merge->previous)
               : ptx_opcode(merge->instr) == OP_MOV && merge->instr->operands[1].kind == OPND_INT;
}

static bool can_follow_alone(patcher *p, const root *r)
{
    const ssa_value *v = r->value;
    if (root_is_fixed(r))
        return hold_to_fixed_root(p, r, &(holder){0});
    if (r->kind == ROOT_LOADED)
        return sass_is_real(loaded_pair(p, v));
    if (r->kind != ROOT_MERGE)
        return false;
    if (v->kind == VALUE_PHI)
        return has_plain_edges(p, v->block);
    return machine_instr(p, v) && condition_of(machine_instr(p, v));
}

static bool can_follow(patcher *p, const root *first)
{
    const root *seen[MAX_MERGED_ROOTS] = {first};
    for (size_t i = 0, count = 1; i < count; i++) {
        if (!can_follow_alone(p, seen[i]) || p->shadow_roots.count + count > MAX_SHADOWS / 2)
            return false;
        root_list inputs = {0};
        root_inputs(p->mem, &p->lifted->roots, seen[i], &inputs);
        for (size_t input = 0; input < inputs.count; input++) {
            const root *r = inputs.at[input];
            size_t at = 0;
            while (at < count && seen[at] != r)
                at++;
            if (r ? at == MAX_MERGED_ROOTS : !is_never_followed(p, seen[i]->value, input))
                return false;
            if (r && at == count)
                seen[count++] = r;
        }
    }
    return true;
}

/* ---- Steps ---- */

static uint32_t plan_shadow(patcher *p, const root *r);

static void insert_step(patcher *p, step **list, step s)
{
    while (*list && (*list)->order <= s.order)
        list = &(*list)->next;
    s.next = *list;
    *list = arena_copy(p->mem, &s, sizeof s);
}

static bounds_origin origin_of_root(patcher *p, const root *r)
{
    bounds_origin from = {r ? FROM_HOLDER : FROM_NOTHING};
    if (r && !hold_to_fixed_root(p, r, &from.holder))
        from.holder = (holder){HELD_SHADOW, plan_shadow(p, r)};
    return from;
}

static bool can_wait_past(const sass_instr *instr, const sass_instr *load, sass_register pair)
{
    bool steers = instr->op == SASS_BRA || instr->op == SASS_BRX || instr->op == SASS_BRXU ||
                  instr->op == SASS_CALL || instr->op == SASS_RET || instr->op == SASS_EXIT ||
                  instr->op == SASS_WARPSYNC || instr->op == SASS_LEPC;
    return !steers && !names_register(instr, pair) && !writes_register(instr, load->guard.reg);
}

/* Waiting until the pointer is first used keeps the loads in between in flight together. */
static void plan_load(patcher *p, const ssa_value *v, step s)
{
    uint32_t at = instr_of(v->instr), end = p->code->blocks.at[p->code->block_of[at]].end;
    const sass_instr *load = &p->code->instrs[at];
    const sass_operand *from = &load->operands[1];
    s.order = at;
    s.condition = sass_is_guarded(load) ? &load->guard : NULL;
    if (from->kind == OPERAND_CONSTANT && from->bank == BANK_ARGUMENTS) {
        s.chosen = (bounds_origin){FROM_TABLE, .pointer = address_of_operand(from)};
        s.chosen.pointer.offset += (int32_t)(v->lane * PAIR_BYTES);
        s.scoreboards = sass_get(load->word, SASS_WAIT_MASK);
        p->out->parameter.table = p->options->picked;
        insert_step(p, &p->additions[at].before, s);
        return;
    }
    sass_register pair = loaded_pair(p, v);
    s.chosen = (bounds_origin){FROM_POINTER, .pointer = {.scale = 1}};
    *(pair.file == FILE_R ? &s.chosen.pointer.reg : &s.chosen.pointer.uniform) = pair;
    unsigned scoreboard = sass_get(load->word, SASS_WRITE_SCOREBOARD);
    p->additions[at].needs_scoreboard = scoreboard == SASS_NO_SCOREBOARD && pair.file == FILE_R;
    s.scoreboards = 1U << (scoreboard == SASS_NO_SCOREBOARD ? p->usage.scoreboard : scoreboard);
    p->out->layout.looks_up_ranges = p->out->layout.loads_pointers = true;
    unsigned guard =
        load->guard.reg.file == FILE_P ? 1U << predicate_of(&load->guard) % NEGATED : 0;
    do
        p->usage.live_predicates[++at] |= guard;
    while (at < end && can_wait_past(&p->code->instrs[at], load, pair));
    insert_step(p, at < end ? &p->additions[at].before : &p->additions[at - 1].after, s);
}

static void plan_edge(patcher *p, const block *from, const block *to, step s)
{
    uint32_t machine, target = instr_of(to->first);
    machine_block_of(p, from, &machine);
    uint32_t last = p->code->blocks.at[machine].end - 1;
    const sass_operand *aim = target_of(&p->code->instrs[last]);
    if (aim && aim->value == (int64_t)target * SASS_INSTR_BYTES)
        insert_step(p, &p->additions[last].taken, s);
    if (last + 1 == target)
        insert_step(p, &p->additions[last].fallen, s);
}

static void plan_merge(patcher *p, const root *r, step s)
{
    const ssa_value *v = r->value;
    root_list inputs = {0};
    root_inputs(p->mem, &p->lifted->roots, r, &inputs);
    for (size_t i = 0; v->kind == VALUE_PHI && i < inputs.count; i++) {
        s.chosen = origin_of_root(p, inputs.at[i]);
        plan_edge(p, v->block->preds.at[i], v->block, s);
    }
    if (v->kind == VALUE_PHI)
        return;
    s.otherwise = origin_of_root(p, inputs.at[1]);
    if (inputs.at[0] && inputs.at[0]->kind == ROOT_LOADED && inputs.at[0]->value == v) {
        plan_load(p, v, s);
        return;
    }
    s.chosen = origin_of_root(p, inputs.at[0]);
    s.order = instr_of(v->instr);
    s.condition = condition_of(machine_instr(p, v));
    s.scoreboards = sass_get(machine_instr(p, v)->word, SASS_WAIT_MASK);
    insert_step(p, &p->additions[s.order].before, s);
}

static size_t find_shadow(const patcher *p, const root *r)
{
    size_t shadow = 0;
    while (shadow < p->shadow_roots.count && p->shadow_roots.at[shadow] != r)
        shadow++;
    return shadow;
}

static uint32_t plan_shadow(patcher *p, const root *r)
{
    step s = {.shadow = find_shadow(p, r)};
    if (s.shadow < p->shadow_roots.count)
        return s.shadow;
    VEC_PUSH(p->mem, p->shadow_roots, r);
    if (r->kind == ROOT_LOADED)
        plan_load(p, r->value, s);
    else
        plan_merge(p, r, s);
    return s.shadow;
}

bool shadow_for_root(patcher *p, const root *r, uint32_t *shadow)
{
    if (find_shadow(p, r) == p->shadow_roots.count && !can_follow(p, r))
        return false;
    *shadow = plan_shadow(p, r);
    return true;
}

/* When there are no more, the last serves again. Its bounds are then not always the right ones, but
 * those of some object: a test fails needlessly, and the routine judges by the address. */
uint32_t shadow_for_address(patcher *p, const check *c)
{
    const sass_instr *instr = &p->code->instrs[c->at];
    if (p->shadow_roots.count < MAX_SHADOWS)
        VEC_PUSH(p->mem, p->shadow_roots, NULL);
    step s = {.shadow = p->shadow_roots.count - 1,
              .order = c->at,
              .condition = sass_is_guarded(instr) ? &instr->guard : NULL,
              .chosen = {FROM_POINTER, .pointer = c->address},
              .scoreboards = sass_get(instr->word, SASS_WAIT_MASK)};
    insert_step(p, &p->additions[c->at].before, s);
    p->out->layout.looks_up_ranges = true;
    p->out->layout.looks_up_textures |= c->address.is_handle;
    p->out->layout.has_rootless_accesses |= !c->address.is_handle;
    return s.shadow;
}
