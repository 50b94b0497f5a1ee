/* Finds the machine's address and the holder of each site that needs a test. */
#include "analysis/async_sites.h"
#include "sass/lift/lift.h"
#include "sass/patch/patcher.h"

address address_of_operand(const sass_operand *x)
{
    address a = {x->reg, x->uniform, MAX(x->scale, 1), (int32_t)x->value};
    if (a.reg.file == FILE_UR) {
        a.uniform = a.reg;
        a.reg = (sass_register){0};
    }
    return a;
}

static const sass_operand *nth_address(const sass_instr *instr, unsigned n)
{
    for (const sass_operand *x = instr->operands; x < instr->operands + instr->operand_count; x++)
        if ((x->kind == OPERAND_MEMORY || x->kind == OPERAND_CONSTANT) && !n--)
            return x;
    return NULL;
}

/* One operand names the descriptors of both matrices. */
static bool find_descriptor(const sass_instr *instr, const site *s, address *out)
{
    bool is_second = s->address->items == &s->instr->operands[2];
    for (const sass_operand *x = instr->operands; x < instr->operands + instr->operand_count; x++)
        if (x->kind == OPERAND_OTHER && x->reg.file == FILE_UR)
            *out = (address){.uniform = {FILE_UR, x->reg.number + 2 * is_second, 1}, .scale = 1};
    return sass_is_real(out->uniform);
}

static bool find_handle(const sass_instr *instr, const site *s, address *out)
{
    *out = (address){.uniform = sass_handle_register(instr),
                     .scale = 1,
                     .offset = is_surface_access(s->instr) ? SURFACE_OFFSET : 0,
                     .is_handle = true};
    return sass_is_real(out->uniform);
}

/* A copy names where it writes, and then where it reads. But a tensor copy always starts with its
 * shared side. A barrier's address is in the register after that of the data. */
static bool find_address(const sass_instr *instr, const site *s, address *out)
{
    if (s->extent == EXTENT_MATRIX)
        return find_descriptor(instr, s, out);
    if (s->extent == EXTENT_HANDLE)
        return find_handle(instr, s, out);
    bool is_barrier = s->address == barrier_operand(s->instr);
    bool is_source = s->role == ADDR_READ && s->extent != EXTENT_BOX && nth_address(instr, 1);
    const sass_operand *x = nth_address(instr, is_source);
    if (!x)
        return false;
    *out = address_of_operand(x);
    if (is_barrier)
        (sass_is_real(out->reg) ? &out->reg : &out->uniform)->number++;
    return true;
}

const sass_operand *copy_condition(const patcher *p, const check *c)
{
    const sass_instr *instr = &p->code->instrs[c->at];
    const sass_operand *last = &instr->operands[instr->operand_count - 1];
    bool has_one = last->kind == OPERAND_REGISTER && last->reg.file == FILE_P;
    return instr->op == SASS_LDGSTS && c->site->role == ADDR_READ && has_one ? last : NULL;
}

/* The assembler joins neighbouring loads from the chip, also those that the thread may not reach,
 * as at the end of an unrolled loop. So all that is sure to be used is the start of such a load. */
int32_t tested_bytes(const patcher *p, const check *c)
{
    sass_op op = p->code->instrs[c->at].op;
    bool may_be_joined =
        op == SASS_LDS || op == SASS_LDL || op == SASS_LDC || op == SASS_ULDC || op == SASS_LDCU;
    return may_be_joined ? 1 : (int32_t)c->site->width_bytes;
}

static uint32_t bounds_of_argument(patcher *p, uint32_t offset_bytes)
{
    twin_kernel *k = p->out->layout.kernels.at;
    for (size_t i = 0; i < k->argument_offsets.count; i++)
        if (k->argument_offsets.at[i] == offset_bytes)
            return i;
    VEC_PUSH(p->mem, k->argument_offsets, offset_bytes);
    return k->argument_offsets.count - 1;
}

/* The info of bounds that the code names. */
static uint32_t name_object(patcher *p, const root *r, ptx_space space, object_home home)
{
    twin_layout *layout = &p->out->layout;
    size_t i = 0;
    while (i < layout->objects.count &&
           (layout->objects.at[i].root != r || layout->objects.at[i].space != space))
        i++;
    if (i == layout->objects.count)
        VEC_PUSH(p->mem, layout->objects, (twin_object){r, space});
    return BOUNDS_FIRM | BOUNDS_NAMED | home << BOUNDS_HOME_SHIFT | (i + 1) << BOUNDS_TAG_SHIFT;
}

static ptx_space space_of_root(const root *r)
{
    return r && r->symbol ? variable_space(r->symbol) : SPACE_GENERIC;
}

bool hold_to_fixed_root(patcher *p, const root *r, holder *out)
{
    ptx_space space = space_of_root(r);
    if (r->kind == ROOT_ARGUMENT) {
        *out = (holder){HELD_ARGUMENT, bounds_of_argument(p, r->offset_bytes)};
        return true;
    }
    const cubin_addresses *all = &p->code->kernel->addresses;
    for (size_t i = 0; (space == SPACE_GLOBAL || space == SPACE_CONST) && i < all->count; i++) {
        const cubin_address *entry = &all->at[i];
        if (!p->usage.reads_address[i] || !text_is(entry->symbol->name, r->symbol->name))
            continue;
        *out = (holder){.kind = HELD_VARIABLE,
                        .index = i,
                        .span = {entry->addend, entry->symbol->size_bytes},
                        .info = name_object(p, r, space, HOME_HOST_RECORDS)};
        return entry->symbol->size_bytes <= INT32_MAX;
    }
    return false;
}

static bool hold_to_bank(patcher *p, const root *r, holder *out)
{
    const cubin_kernel *k = p->code->kernel;
    ptx_space space = space_of_root(r);
    *out = (holder){HELD_BANK, .info = name_object(p, r, space, HOME_HOST_RECORDS)};
    if (space == SPACE_PARAM)
        out->span = (cubin_span){k->arguments_offset, cubin_arguments_bytes(k)};
    else if (space == SPACE_CONST && text_is(r->symbol->name, SASS_CONSTANT_BANK))
        out->span.size_bytes = r->size_bytes;
    VEC_EACH (v, k->file->variables)
        if (space == SPACE_CONST && (*v)->kind == CUBIN_CONSTANT &&
            text_is((*v)->name, r->symbol->name))
            out->span = (cubin_span){(*v)->offset_bytes, (*v)->size_bytes};
    return out->span.size_bytes;
}

/* The lower half of a generic address in shared memory is its address in that space. */
static bool find_holder(patcher *p, check *c)
{
    ptx_space space = c->site->space;
    if (space == SPACE_CONST || space == SPACE_PARAM)
        return hold_to_bank(p, c->root, &c->holder);
    if (space == SPACE_GENERIC)
        space = space_of_root(c->root);
    if (space == SPACE_SHARED || space == SPACE_CLUSTER) {
        const root *named = p->options->stand_in ? p->options->stand_in->shared : NULL;
        c->holder = (holder){HELD_SHARED, .info = name_object(p, named, SPACE_SHARED, HOME_SHARED)};
    } else if (space == SPACE_LOCAL) {
        c->holder = (holder){HELD_STACK, .info = name_object(p, NULL, SPACE_LOCAL, HOME_STACK)};
    } else if (!c->root || !hold_to_fixed_root(p, c->root, &c->holder)) {
        c->holder = (holder){HELD_SHADOW};
        if (!c->root || !shadow_for_root(p, c->root, &c->holder.index))
            c->root = NULL;
    }
    return true;
}

/* PTX cannot hold an address in these spaces to anything without a root, but machine code can. */
bool patch_can_test(const site *s)
{
    bool is_on_chip = s->space == SPACE_LOCAL || s->space == SPACE_CLUSTER;
    return s->extent != EXTENT_UNKNOWN || (is_on_chip && s->address && s->width_bytes);
}

/* A warp that has traded its registers would have to wait for each product before it could borrow
 * some for the next one's test. */
static bool is_checkable(const patcher *p, const sass_instr *instr, const site *s)
{
    if (s->extent == EXTENT_OPERAND)
        return instr->op == SASS_UBLKCP || instr->op == SASS_UBLKRED || instr->op == SASS_LDGSTS;
    if (s->extent == EXTENT_MATRIX)
        return !p->usage.trades_registers;
    return patch_can_test(s) && s->extent != EXTENT_STRING && s->extent != EXTENT_TILE;
}

/* As the saves and spills of a function that recurses. */
static bool is_in_own_frame(const check *c)
{
    return c->site->space == SPACE_LOCAL && c->address.reg.number == STACK_POINTER &&
           !sass_is_real(c->address.uniform) && c->address.offset >= 0 && !c->site->root;
}

static bool is_same_access(const check *a, const check *b)
{
    return a->site->role == b->site->role && a->site->space == b->site->space &&
           a->address.reg.number == b->address.reg.number &&
           a->address.uniform.number == b->address.uniform.number;
}

/* The copies of a subroutine have one instruction between them. */
static void add_check(patcher *p, check c)
{
    check **link = &p->additions[c.at].checks;
    while (*link && !is_same_access(*link, &c))
        link = &(*link)->next;
    if (*link) {
        (*link)->needs |= c.needs;
        (*link)->root = (*link)->root == c.root ? c.root : NULL;
    } else {
        *link = arena_copy(p->mem, &c, sizeof c);
    }
}

static void gather_checks(patcher *p)
{
    const site_needs *needs = p->options->needs;
    VEC_EACH (s, p->lifted->sites) {
        check c = {s, s->root, instr_of(s->instr), .needs = needs ? needs[s->id] : NEEDS_ALL};
        bool is_told = c.at < p->code->count && is_checkable(p, &p->code->instrs[c.at], s) &&
                       find_address(&p->code->instrs[c.at], s, &c.address);
        if (is_told)
            add_check(p, c);
        else if (c.needs)
            p->out->unchecked = s->instr->name->text;
    }
}

static bool complete_check(patcher *p, check *c)
{
    if (!c->needs || is_in_own_frame(c))
        return false;
    if (!find_holder(p, c)) {
        p->out->unchecked = c->site->instr->name->text;
        return false;
    }
    if (c->holder.kind >= HELD_SHARED)
        c->address.reg.count = c->address.uniform.count = 1;
    if (c->site->extent == EXTENT_BOX)
        c->holder.index = bounds_of_argument(p, c->site->map_offset_bytes);
    twin_layout *layout = &p->out->layout;
    VEC_PUSH(p->mem, layout->places, (twin_place){p->lifted->f, c->site->instr->loc, c->site});
    c->place = layout->places.count;
    return true;
}

static void find_copied_blocks(patcher *p)
{
    bool *is_seen = ARENA_ARRAY(p->mem, bool, p->code->blocks.count);
    p->is_copied = ARENA_ARRAY(p->mem, bool, p->code->blocks.count);
    VEC_EACH (b, p->lifted->cfg.blocks) {
        uint32_t machine;
        if (machine_block_of(p, *b, &machine)) {
            p->is_copied[machine] |= is_seen[machine];
            is_seen[machine] = true;
        }
    }
}

bool machine_block_of(const patcher *p, const block *b, uint32_t *out)
{
    if (!b->first || ptx_opcode(b->first) != OP_LABEL || instr_of(b->first) >= p->code->count)
        return false;
    *out = p->code->block_of[instr_of(b->first)];
    return *out != SASS_UNREACHED && p->code->blocks.at[*out].first == instr_of(b->first);
}

void checks_plan(patcher *p)
{
    find_copied_blocks(p);
    gather_checks(p);
    for (uint32_t at = 0; at < p->code->count; at++) {
        for (check **link = &p->additions[at].checks; *link;) {
            if (complete_check(p, *link))
                link = &(*link)->next;
            else
                *link = (*link)->next;
        }
    }
}
