/* Turns each instruction that touches memory into an access of the IR. */
#include "sass/lift/accesses.h"

#include "sass/lift/terms.h"

/* The assembler keeps its own data at the start of the reserved shared memory. What lies just
 * before the kernel's is more likely an index of -1. */
enum { ASSEMBLER_SHARED_BYTES = 256 };
enum { MAX_ADDRESS_STEPS = 8 };

static node *add_access(lifter *l, access model, const place *operands, size_t count)
{
    node *n = node_create(l->g, N_ACCESS, 0, 1 + count);
    n->access = arena_copy(l->scratch, &model, sizeof model);
    n->in[0] = l->guard;
    for (size_t i = 0; i < count; i++) {
        n->in[1 + i] = operands[i].base;
        n->access->offsets[1 + i] = operands[i].offset_bytes;
    }
    return n;
}

node *add_site(lifter *l, access model, const place *operands, size_t count)
{
    node *n = add_access(l, model, operands, count);
    VEC_PUSH(l->scratch, l->piece->accesses, n);
    return n;
}

void add_unknown_access(lifter *l)
{
    add_site(l, (access){sass_op_name(l->instr->op), ""}, NULL, 0);
}

/* ---- Addresses ---- */

static node *read_index(lifter *l, const sass_operand *x)
{
    return make_with(l->g, N_MUL, read_register(l, x->reg, 0), MAX(x->scale, 1));
}

static node *read_narrow(lifter *l, const sass_operand *x)
{
    node *index = read_index(l, x);
    return make(l->g, N_ADD, index, read_register(l, x->uniform, 0));
}

static node *read_extended(lifter *l, sass_register reg)
{
    node *low = read_register(l, reg, 0);
    return make_pair(l->g, low, reg.count > 1 ? read_register(l, reg, 1) : l->g->zero);
}

node *read_wide(lifter *l, const sass_operand *x)
{
    node *in_thread = read_extended(l, x->reg);
    return make(l->g, N_ADD, read_extended(l, x->uniform), in_thread);
}

place global_place(lifter *l, node *address, int64_t offset_bytes)
{
    return (place){node_shared(l->g, N_GLOBAL, 64, 0, address, NULL, NULL), offset_bytes};
}

place shared_place(lifter *l, node *address, int64_t offset_bytes, bool may_be_remote)
{
    node *offset = shared_offset(l, address, may_be_remote);
    return (place){make(l->g, N_ADD, address_of(l, l->shared, 32), offset), offset_bytes};
}

static place local_place(lifter *l, node *address, int64_t offset_bytes)
{
    node *offset = frame_offset(l, address);
    return (place){make(l->g, N_ADD, address_of(l, l->frame, 32), offset), offset_bytes};
}

place place_of(lifter *l, const sass_operand *x, ptx_space space)
{
    switch (space) {
    case SPACE_GLOBAL:
        return global_place(l, read_wide(l, x), x->value);
    case SPACE_GENERIC:
        return (place){read_wide(l, x), x->value};
    case SPACE_LOCAL:
        return local_place(l, read_narrow(l, x), x->value);
    default:
        return shared_place(l, read_narrow(l, x), x->value, space == SPACE_CLUSTER);
    }
}

static bool find_constant(lifter *l, node *offset, int64_t more_bytes, int64_t *out)
{
    term_sum parts = {0};
    terms_add(l->g, &parts, offset, 1);
    *out = (int32_t)parts.constant + more_bytes;
    return !parts.count;
}

static bool is_safe_by_itself(lifter *l, const sass_operand *x, ptx_space space)
{
    int64_t at, size_bytes = l->instr->access_bytes, reserved = l->kernel->reserved_shared_bytes;
    if (space == SPACE_LOCAL && l->has_dynamic_stack)
        return is_at_stack_pointer(l->instr);
    if (space == SPACE_LOCAL)
        return find_constant(l, frame_offset(l, read_narrow(l, x)), x->value, &at) && at >= 0 &&
               at + size_bytes <= (int64_t)l->frame->length && at % size_bytes == 0;
    return (space == SPACE_SHARED || space == SPACE_CLUSTER) && reserved &&
           find_constant(l, shared_offset(l, read_narrow(l, x), false), x->value + reserved, &at) &&
           at >= 0 && at + size_bytes <= MIN(reserved, ASSEMBLER_SHARED_BYTES);
}

/* ---- Loads, stores and atomics ---- */

bool loads_signed(const sass_instr *instr)
{
    return sass_has(instr, "S8") || sass_has(instr, "S16");
}

static uint32_t used_bytes_of(const lifter *l)
{
    VEC_EACH (load, l->kernel->wide_loads)
        if (load->offset_bytes == instr_index(l, l->instr) * SASS_INSTR_BYTES)
            return ~load->unused_mask & (((uint64_t)1 << l->instr->access_bytes) - 1);
    return 0;
}

/* A load of 32 bytes names two runs of registers. */
static void write_lanes(lifter *l, node *load)
{
    unsigned runs = 0, lane = 0;
    for (unsigned i = 0; i < l->def_count; i++)
        runs += !is_predicate_operand(l->defs[i]);
    for (; runs == 1 && lane * WORD_BYTES < l->instr->access_bytes; lane++)
        write_result(l, lane, node_shared(l->g, N_LOADED, 32, lane, load, NULL, NULL));
}

static void add_typed(lifter *l, const char *opcode, const char *shape, place at, bool is_site)
{
    if (!is_site && l->instr->access_bytes == WORD_BYTES)
        return; /* it can give neither a root nor a range */
    access model = {opcode, shape, .size_bytes = l->instr->access_bytes,
                    .is_signed = loads_signed(l->instr), .used_mask = used_bytes_of(l)};
    node *n = is_site ? add_site(l, model, &at, 1) : add_access(l, model, &at, 1);
    if (shape[0] == 'r')
        write_lanes(l, n);
}

void add_load(lifter *l, const char *opcode, node *address, bool is_site)
{
    add_typed(l, opcode, "ra", (place){address}, is_site);
}

/* Slots stand for the words at one value of the stack pointer. */
static bool lift_spill(lifter *l, const sass_operand *x)
{
    if (!spill_slot(l, l->instr, 0) || l->instr->access_bytes < WORD_BYTES || x->value % WORD_BYTES)
        return false;
    node *base = read_index(l, x);
    l->spill_base = l->spill_base ? l->spill_base : base;
    for (unsigned word = 0; base == l->spill_base && spill_slot(l, l->instr, word); word++) {
        unsigned slot = spill_slot(l, l->instr, word);
        if (l->instr->op == SASS_LDL)
            write_result(l, word, read_slot(l, slot));
        else if (l->use_count > 1)
            write_slot(l, slot, read_word(l, l->uses[1], word));
    }
    return base == l->spill_base;
}

/* Whether it is the generic address of a fixed place in the arguments. Only a pair whose low word
 * says so is resolved this early, since another might need a phi that is not complete. */
static bool find_in_arguments(lifter *l, const sass_operand *x, int64_t *offset_bytes)
{
    term_sum low = {0};
    terms_add(l->g, &low, read_narrow(l, x), 1);
    if (low.count != 1 || low.terms[0].x->op != N_LOW)
        return false;
    node *address = node_current(read_wide(l, x));
    uint32_t origin = l->g->origin;
    *offset_bytes = x->value;
    for (unsigned step = 0; step < MAX_ADDRESS_STEPS; step++) {
        if (address->op == N_PAIR && address->in[0]->op != N_PHI &&
            address->in[0]->op != N_SELECT) {
            resolve_pair(l, address);
        } else if (node_has_constant(address, N_ADD)) {
            *offset_bytes = (int64_t)((uint64_t)*offset_bytes + address->in[1]->value);
            address = address->in[0];
        }
        address = node_current(address);
    }
    l->g->origin = origin;
    return address == window_of(l, SPACE_PARAM);
}

/* A function that is not inlined gets a __grid_constant__ parameter by its address. */
static bool lift_argument_read(lifter *l, const sass_operand *x)
{
    int64_t at, size_bytes = l->instr->access_bytes;
    if (l->instr->op != SASS_LD || size_bytes > 4 * WORD_BYTES || !find_in_arguments(l, x, &at) ||
        at < 0 || at > (int64_t)l->arguments->length - size_bytes ||
        (l->kernel->arguments_offset + at) % size_bytes)
        return false;
    load_fixed(l, BANK_ARGUMENTS, l->kernel->arguments_offset + at);
    return true;
}

static const struct plain_access {
    const char *opcode, *shape;
    ptx_space space;
} plain_accesses[SASS_OP_COUNT] = {
    [SASS_LD] = {"ld", "ra", SPACE_GENERIC},
    [SASS_ST] = {"st", "a0", SPACE_GENERIC},
    [SASS_ATOM] = {"atom.add", "ra0", SPACE_GENERIC},
    [SASS_RED] = {"red.add", "a0", SPACE_GENERIC},
    [SASS_LDG] = {"ld.global", "ra", SPACE_GLOBAL},
    [SASS_STG] = {"st.global", "a0", SPACE_GLOBAL},
    [SASS_ATOMG] = {"atom.global.add", "ra0", SPACE_GLOBAL},
    [SASS_REDG] = {"red.global.add", "a0", SPACE_GLOBAL},
    [SASS_LDS] = {"ld.shared", "ra", SPACE_SHARED},
    [SASS_STS] = {"st.shared", "a0", SPACE_SHARED},
    [SASS_ATOMS] = {"atom.shared.add", "ra0", SPACE_SHARED},
    [SASS_LDL] = {"ld.local", "ra", SPACE_LOCAL},
    [SASS_STL] = {"st.local", "a0", SPACE_LOCAL},
};

static bool lift_plain(lifter *l, const struct plain_access *row, const sass_operand *x)
{
    unsigned size_bytes = l->instr->access_bytes;
    if (!size_bytes || size_bytes & (size_bytes - 1))
        return false;
    if (lift_argument_read(l, x))
        return true;
    bool is_site = !is_safe_by_itself(l, x, row->space);
    if (!lift_spill(l, x) || is_site)
        add_typed(l, row->opcode, row->shape, place_of(l, x, row->space), is_site);
    return true;
}

/* ---- Matrices and barriers ---- */

static bool lift_matrix(lifter *l, const sass_operand *x)
{
    bool is_load = l->instr->op == SASS_LDSM;
    int count = has_modifier(l, "4") ? 4 : has_modifier(l, "2") ? 2 : 1;
    if (!has_modifier(l, "M88") && !has_modifier(l, "MT88"))
        return false;
    const char *opcode =
        ir_name(&l->b, "%smatrix.sync.aligned.m8n8.x%d.shared.b16", is_load ? "ld" : "st", count);
    add_site(l, (access){opcode, is_load ? "_a" : "a0"}, PLACES(place_of(l, x, SPACE_SHARED)));
    return true;
}

static bool lift_barrier(lifter *l, const sass_operand *x)
{
    access model = {"mbarrier.expect_tx.shared::cluster.b64", "a0"};
    ptx_space space = has_modifier(l, "RED") ? SPACE_CLUSTER : SPACE_SHARED;
    if (has_modifier(l, "PHASECHK") || has_modifier(l, "LD"))
        model = (access){"mbarrier.test_wait.shared.b64", "_a0"};
    else if (has_modifier(l, "EXCH") || has_modifier(l, "CCTL"))
        model = (access){"mbarrier.init.shared.b64", "a0"};
    else if (space == SPACE_SHARED)
        model.opcode = "mbarrier.expect_tx.shared.b64";
    if (!is_safe_by_itself(l, x, space))
        add_site(l, model, PLACES(place_of(l, x, space)));
    return true;
}

/* ---- All instructions ---- */

/* A prefetch of a bad address is no fault. */
static bool lift_harmless(lifter *l, const sass_operand *x)
{
    (void)x;
    return !has_modifier(l, "RML2") && !has_modifier(l, "DML2");
}

/* These return false for a form that they do not know. */
static bool (*const special_accesses[SASS_OP_COUNT])(lifter *, const sass_operand *) = {
    [SASS_LDSM] = lift_matrix,         [SASS_STSM] = lift_matrix,
    [SASS_SYNCS] = lift_barrier,       [SASS_ARRIVES] = lift_barrier,
    [SASS_LDGSTS] = lift_copy,         [SASS_STAS] = lift_remote_store,
    [SASS_REDAS] = lift_remote_store,  [SASS_UBLKCP] = lift_bulk_copy,
    [SASS_UBLKRED] = lift_bulk_copy,   [SASS_UTMALDG] = lift_tensor_copy,
    [SASS_UTMASTG] = lift_tensor_copy, [SASS_UTMAREDG] = lift_tensor_copy,
    [SASS_CCTL] = lift_harmless,       [SASS_CCTLL] = lift_harmless,
    [SASS_CCTLT] = lift_harmless,      [SASS_QSPC] = lift_harmless,
    [SASS_UBLKPF] = lift_harmless,     [SASS_UTMAPF] = lift_harmless,
    [SASS_UTMACCTL] = lift_harmless,
};

static const sass_operand *operand_named(const sass_instr *instr, const char *name)
{
    for (const sass_operand *x = instr->operands; x < instr->operands + instr->operand_count; x++)
        if (x->kind == OPERAND_OTHER && x->name && text_is(x->name, name))
            return x;
    return NULL;
}

bool touches_memory(const sass_instr *instr)
{
    return memory_operand(instr, 0) || operand_named(instr, "gdesc") ||
           operand_named(instr, "tmem") || uses_texture(instr);
}

void lift_access(lifter *l)
{
    sass_op op = l->instr->op;
    const sass_operand *x = memory_operand(l->instr, 0);
    bool is_known = !touches_memory(l->instr);
    if (uses_texture(l->instr))
        is_known = lift_texture(l);
    else if (x && plain_accesses[op].opcode)
        is_known = lift_plain(l, &plain_accesses[op], x);
    else if (x && special_accesses[op])
        is_known = special_accesses[op](l, x);
    else if (!is_known && !operand_named(l->instr, "tmem") &&
             (x = operand_named(l->instr, "gdesc")))
        is_known = lift_group_product(l, x);
    if (!is_known)
        add_unknown_access(l);
}
