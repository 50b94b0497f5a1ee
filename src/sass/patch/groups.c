/* Lets accesses share a test. In
 *     LDG R4, [R2.64];  LDG R5, [R2.64+0x4];  LDG R6, [R2.64+0x8]
 * the first is tested for twelve bytes, and the others not at all. */
#include "sass/patch/patcher.h"

enum { MAX_OPEN_GROUPS = 16, MAX_GROUP_INSTRUCTIONS = 256, WIDTHS = 6 };

typedef struct {
    check *leaders[MAX_OPEN_GROUPS];
    unsigned count;
    check *aligned_by[RZ + 1]; /* the test that vouches for a register; or NULL */
    uint8_t alignment[RZ + 1];
} open_groups;

static bool is_same_register(sass_register a, sass_register b)
{
    return sass_is_real(a) ? a.file == b.file && a.number == b.number && a.count == b.count
                           : !sass_is_real(b);
}

static unsigned wanted_alignment(const patcher *p, const check *c)
{
    bool tells_size = sass_has(&p->code->instrs[c->at], "ZFILL") && c->site->role == ADDR_READ;
    return (c->needs & NEEDS_ALIGNMENT) && !tells_size ? c->site->align_bytes : 1;
}

static bool can_share(const patcher *p, const check *c)
{
    return !has_varying_size(c) && !copy_condition(p, c) &&
           c->address.offset % (int32_t)wanted_alignment(p, c) == 0;
}

static bool has_same_holder(const check *a, const check *b)
{
    bool is_found_later = a->holder.kind == HELD_SHADOW && !a->root;
    return a->holder.kind == b->holder.kind && a->holder.info == b->holder.info &&
           (is_found_later ? !b->root : a->root == b->root);
}

static bool can_join(const patcher *p, const check *leader, const check *c)
{
    return is_same_register(leader->address.reg, c->address.reg) &&
           is_same_register(leader->address.uniform, c->address.uniform) &&
           leader->address.scale == c->address.scale &&
           leader->address.is_handle == c->address.is_handle && has_same_holder(leader, c) &&
           c->at - leader->at < MAX_GROUP_INSTRUCTIONS &&
           p->code->instrs[leader->at].guard.reg.file == p->code->instrs[c->at].guard.reg.file &&
           predicate_of(&p->code->instrs[leader->at].guard) ==
               predicate_of(&p->code->instrs[c->at].guard);
}

static void lead_or_join(patcher *p, open_groups *open, check *c)
{
    c->leader = c;
    c->from = c->address.offset;
    c->to = c->from + tested_bytes(p, c);
    c->align_bytes = wanted_alignment(p, c);
    c->last_at = c->at;
    for (unsigned i = 0; can_share(p, c) && i < open->count; i++) {
        check *leader = open->leaders[i];
        if (!can_join(p, leader, c))
            continue;
        leader->from = MIN(leader->from, c->from);
        leader->to = MAX(leader->to, c->to);
        leader->align_bytes = MAX(leader->align_bytes, c->align_bytes);
        leader->needs |= c->needs;
        leader->last_at = MAX(leader->last_at, c->at);
        c->leader = leader;
        c->holder = leader->holder;
        return;
    }
    if (c->holder.kind == HELD_SHADOW && !c->root)
        c->holder.index = shadow_for_address(p, c);
    if (can_share(p, c) && open->count < MAX_OPEN_GROUPS)
        open->leaders[open->count++] = c;
}

/* In
 *     LDG R4, [R2.64];  IMAD.WIDE R6, R0, 0x4, R2;  LDG R5, [R6.64]
 * the second address is as well aligned as the first, whose failure must then cover them both. */
static void inherit_alignment(const patcher *p, open_groups *open, check *c)
{
    gpr r = gpr_of(c->address.reg);
    if (c->leader != c || c->align_bytes == 1 || r == RZ || sass_is_real(c->address.uniform) ||
        !can_share(p, c) || c->address.scale != 1)
        return;
    check *tested = open->aligned_by[r];
    if (tested && open->alignment[r] >= c->align_bytes) {
        c->align_bytes = 1;
        tested->last_at = MAX(tested->last_at, c->at);
    } else if (!sass_is_guarded(&p->code->instrs[c->at])) {
        open->aligned_by[r] = c;
        open->alignment[r] = c->align_bytes;
    }
}

static void forget_alignment(sass_register r, bool is_def, void *open)
{
    for (unsigned i = 0; is_def && r.file == FILE_R && i < r.count; i++)
        ((open_groups *)open)->aligned_by[r.number + i] = NULL;
}

static void follow_alignment(open_groups *open, const sass_instr *instr)
{
    const sass_operand *x = instr->operands;
    bool steps = instr->op == SASS_IMAD && sass_has(instr, "WIDE") && !sass_has(instr, "X") &&
                 !sass_is_guarded(instr) && instr->operand_count == 4 && sass_is_real(x[0].reg) &&
                 x[2].kind == OPERAND_IMMEDIATE && x[3].kind == OPERAND_REGISTER &&
                 x[3].reg.file == FILE_R && sass_is_real(x[3].reg);
    check *tested = steps ? open->aligned_by[x[3].reg.number] : NULL;
    uint64_t both = tested ? open->alignment[x[3].reg.number] | (uint64_t)x[2].value : 0;
    sass_visit_registers(instr, forget_alignment, open);
    if (instr->op == SASS_CALL || instr->op == SASS_LEPC)
        memset(open->aligned_by, 0, sizeof open->aligned_by);
    if (tested) {
        open->aligned_by[x[0].reg.number] = tested;
        open->alignment[x[0].reg.number] = both & -both;
    }
}

static bool ends_group(const patcher *p, const sass_instr *instr, const check *leader)
{
    const sass_register stack_pointer = {FILE_R, STACK_POINTER, 1};
    return writes_register(instr, leader->address.reg) ||
           writes_register(instr, leader->address.uniform) ||
           writes_register(instr, p->code->instrs[leader->at].guard.reg) ||
           writes_register(instr, stack_pointer) || instr->op == SASS_CALL ||
           instr->op == SASS_LEPC;
}

static void group_block(patcher *p, const sass_block *b)
{
    open_groups open = {0};
    for (uint32_t at = b->first; at < b->end; at++) {
        for (check *c = p->additions[at].checks; c; c = c->next) {
            lead_or_join(p, &open, c);
            inherit_alignment(p, &open, c);
        }
        follow_alignment(&open, &p->code->instrs[at]);
        for (unsigned i = open.count; i--;)
            if (ends_group(p, &p->code->instrs[at], open.leaders[i]))
                open.leaders[i] = open.leaders[--open.count];
    }
}

/* A test of this many bytes compares the address itself with a shadow, and adds nothing to it. */
static int32_t find_typical_bytes(const patcher *p)
{
    uint64_t weights[WIDTHS] = {0};
    unsigned best = __builtin_ctz(WORD_BYTES);
    for (uint32_t at = 0; at < p->code->count; at++) {
        for (const check *c = p->additions[at].checks; c; c = c->next) {
            unsigned width = c->to - c->from, power = __builtin_ctz(width | 1 << WIDTHS);
            if (c->leader != c || c->holder.kind != HELD_SHADOW || width != 1U << power ||
                power == WIDTHS)
                continue;
            weights[power] += weight_of(c);
            best = weights[power] > weights[best] ? power : best;
        }
    }
    return 1 << best;
}

uint64_t weight_of(const check *c)
{
    const loop *l = c->site->block->loop;
    return UINT64_C(1) << 3 * MIN(l ? l->depth : 0, 8);
}

void checks_group(patcher *p)
{
    VEC_EACH (b, p->code->blocks)
        group_block(p, b);
    p->typical_bytes = find_typical_bytes(p);
}
