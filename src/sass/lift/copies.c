/* The accesses that go on behind a thread's back: copies, and the operands of wgmma. */
#include "analysis/async_sites.h"
#include "sass/lift/accesses.h"

enum { BULK_UNIT_BYTES = 16, BULK_SIZE_BITS = 16, DESCRIPTOR_UNIT_BITS = 4 };

/* ---- Copies ---- */

/* LDGSTS [to], [from], p reads only if p holds. With .ZFILL the low bits of `from` count the bytes
 * at the end that are not read. */
bool lift_copy(lifter *l, const sass_operand *x)
{
    graph *g = l->g;
    const sass_operand *source = memory_operand(l->instr, 1), *last = l->uses[l->use_count - 1];
    unsigned size_bytes = l->instr->access_bytes;
    if (!source || !size_bytes)
        return false;
    place to = place_of(l, x, SPACE_SHARED), from = place_of(l, source, SPACE_GLOBAL);
    node *reads = is_predicate_operand(last) ? read_predicate(l, last) : g->always;
    node *size = make_word(g, size_bytes), *limit = make_not(g, reads);
    if (has_modifier(l, "ZFILL")) {
        node *marked = make_with(g, N_ADD, read_wide(l, source), source->value);
        node *unread = make_with(g, N_AND, make_unary(g, N_LOW, marked), size_bytes - 1);
        from = global_place(l, make_with(g, N_AND, marked, -(uint64_t)size_bytes), 0);
        limit = make_select(g, reads, make(g, N_SUB, size, unread), g->zero, false);
    }
    access model = {"cp.async.ca.shared.global", limit == g->never ? "aav" : "aavv"};
    add_site(l, model, (place[]){to, from, {size}, {limit}}, strlen(model.shape));
    return true;
}

/* The register that holds a shared address of these is followed by that of its barrier. */
static place remote_place(lifter *l, const sass_operand *x, unsigned word)
{
    sass_register reg = sass_is_real(x->uniform) ? x->uniform : x->reg;
    return shared_place(l, read_register(l, reg, word), word ? 0 : x->value, true);
}

bool lift_remote_store(lifter *l, const sass_operand *x)
{
    if (!l->instr->access_bytes || (sass_is_real(x->uniform) && sass_is_real(x->reg)) || x->value)
        return false;
    const char *opcode = ir_name(&l->b, "%s.async.shared::cluster.mbarrier::complete_tx::bytes",
                                 l->instr->op == SASS_STAS ? "st" : "red");
    place to = remote_place(l, x, 0);
    add_site(l, (access){opcode, "a0a", .size_bytes = l->instr->access_bytes},
             PLACES(to, remote_place(l, x, 1)));
    return true;
}

/* UBLKCP.to.from [to], [from], size; the spaces are G or S, and the size counts 16 bytes. */
bool lift_bulk_copy(lifter *l, const sass_operand *x)
{
    const sass_instr *instr = l->instr;
    const sass_operand *source = memory_operand(instr, 1);
    if (!source || l->use_count < 3 || instr->modifier_count < 2 || sass_has(instr, "SP"))
        return false;
    bool to_global = text_is(instr->modifiers[0], "G"),
         from_global = text_is(instr->modifiers[1], "G");
    node *units = make_field(l->g, read_word(l, l->uses[2], 0), 0, BULK_SIZE_BITS, false);
    place size = {make_with(l->g, N_MUL, units, BULK_UNIT_BYTES)};
    place from = place_of(l, source, from_global ? SPACE_GLOBAL : SPACE_SHARED);
    place to = to_global ? place_of(l, x, SPACE_GLOBAL) : remote_place(l, x, 0);
    const char *opcode =
        ir_name(&l->b, "cp%s.async.bulk.%s.%s.%s", instr->op == SASS_UBLKRED ? ".reduce" : "",
                to_global ? "global" : "shared::cluster", from_global ? "global" : "shared",
                to_global ? "bulk_group" : "mbarrier::complete_tx::bytes");
    if (to_global)
        add_site(l, (access){opcode, "aav"}, PLACES(to, from, size));
    else
        add_site(l, (access){opcode, "aava"}, PLACES(to, from, size, remote_place(l, x, 1)));
    return true;
}

/* The first modifier counts the dimensions, and a reduction's last is its operation. */
static bool copies_whole_box(const sass_instr *instr)
{
    return instr->modifier_count == 1 + sass_has(instr, "MULTICAST") + sass_has(instr, "IM2COL") +
                                        (instr->op == SASS_UTMAREDG);
}

/* UTMALDG [box, barrier, coordinates], [map] and UTMASTG [box, coordinates], [map] */
bool lift_tensor_copy(lifter *l, const sass_operand *x)
{
    const sass_operand *descriptor = memory_operand(l->instr, 1);
    if (!descriptor || !copies_whole_box(l->instr))
        return false;
    place map = place_of(l, descriptor, SPACE_GENERIC), box = remote_place(l, x, 0);
    if (l->instr->op == SASS_UTMALDG)
        add_site(
            l,
            (access){"cp.async.bulk.tensor.shared::cluster.global.mbarrier::complete_tx::bytes",
                     "aaa"},
            PLACES(box, map, remote_place(l, x, 1)));
    else
        add_site(l, (access){"cp.async.bulk.tensor.global.shared.bulk_group", "aa"},
                 PLACES(map, box));
    return true;
}

/* ---- Products of matrices ---- */

/* A descriptor counts from the start of all shared memory, and here from the variable's address. */
static place matrix_descriptor(lifter *l, sass_register four, unsigned word)
{
    graph *g = l->g;
    node *start = make_field(g, address_of(l, l->shared, 32), DESCRIPTOR_UNIT_BITS,
                             DESCRIPTOR_FIELD_BITS, false);
    start = make_with(g, N_SUB, start, l->kernel->reserved_shared_bytes / DESCRIPTOR_UNIT_BYTES);
    node *low = read_register(l, four, word);
    node *own = make_pair(g, low, read_register(l, four, word + 1));
    return (place){make(g, N_ADD, own, make_unary(g, N_SIGN_EXTEND, start))};
}

static place is_marked(lifter *l, const sass_operand *x, const char *mark)
{
    return (place){make_word(l->g, x->suffix && strstr(x->suffix, mark))};
}

/* HGMMA.64xNxK d, [a,] gdesc[descriptor of a, descriptor of b], c */
bool lift_group_product(lifter *l, const sass_operand *x)
{
    const sass_instr *instr = l->instr;
    if (x->reg.count != 4 || !instr->modifier_count || sass_has(instr, "SP") ||
        !text_starts_with(instr->modifiers[0], "64x"))
        return false;
    const char *opcode = ir_name(&l->b, "wgmma.mma_async.sync.aligned.m64n%luk16",
                                 strtoul(instr->modifiers[0] + strlen("64x"), NULL, 10));
    place b = matrix_descriptor(l, x->reg, 2), a_turns = is_marked(l, x, "tnspA");
    place b_turns = is_marked(l, x, "tnspB");
    if (x == l->uses[0])
        add_site(l, (access){opcode, "_vv000vv"},
                 PLACES(matrix_descriptor(l, x->reg, 0), b, a_turns, b_turns));
    else
        add_site(l, (access){opcode, "_{v000v"}, PLACES(b, b_turns));
    return true;
}
