/* The assembler unrolls, merges and moves accesses, so those of the two forms cannot be paired. But
 * it keeps their objects and their roles. So an access is tested if the proof has left any with the
 * same object and role. */
#include "sass/patch/stand_in.h"

static const routine *kernel_of(const program *p)
{
    return p->routines.at[0];
}

static site_needs needs_of(unproved_ptx ptx, const site *s)
{
    return ptx.needs ? ptx.needs[s->id] : NEEDS_ALL;
}

static bool is_atomic(ptx_role role)
{
    return role != ADDR_READ && role != ADDR_WRITE;
}

/* ---- Objects ---- */

static ptx_space space_of_root(const root *r)
{
    if (r && r->kind == ROOT_ARGUMENT)
        return SPACE_GLOBAL;
    return r && r->symbol ? variable_space(r->symbol) : SPACE_GENERIC;
}

/* The roots that a site's root merges, or else just that. */
static root_list objects_of(arena *mem, const program *p, const site *s)
{
    const roots *all = &kernel_of(p)->roots;
    root_list pending = {0}, objects = {0};
    intmap seen = {0};
    VEC_PUSH(mem, pending, s->root);
    while (pending.count) {
        const root *r = VEC_POP(pending);
        if (!r || r->kind != ROOT_MERGE) {
            VEC_PUSH(mem, objects, r);
        } else if (!intmap_get(&seen, (uintptr_t)r)) {
            intmap_put(&seen, (uintptr_t)r, (void *)r);
            root_inputs(mem, all, r, &pending);
        }
    }
    intmap_free(&seen);
    return objects;
}

static bool lie_in(root_list objects, ptx_space space)
{
    VEC_EACH (r, objects)
        if (space_of_root(*r) != space)
            return false;
    return true;
}

/* Machine code has one object for all of shared memory, so the PTX must have just one too. All
 * dynamic arrays are the same. */
static const root *only_shared_variable(const program *p)
{
    const root *found = NULL;
    VEC_EACH (r, kernel_of(p)->roots.all) {
        if (space_of_root(*r) != SPACE_SHARED)
            continue;
        if (found && (found->size_bytes || (*r)->size_bytes))
            return NULL;
        found = *r;
    }
    return found;
}

static bool is_same_object(const root *a, const root *b)
{
    if (space_of_root(a) == SPACE_SHARED || space_of_root(b) == SPACE_SHARED)
        return space_of_root(a) == space_of_root(b);
    if (a->kind != b->kind)
        return false;
    return a->kind == ROOT_ARGUMENT ? a->offset_bytes == b->offset_bytes
                                    : text_is(a->symbol->name, b->symbol->name);
}

/* ---- The PTX ---- */

/* An atomic on less than a word becomes one on the word around it. */
static bool keeps_its_form(const site *s)
{
    ptx_op op = ptx_opcode(s->instr);
    bool is_plain = op == OP_LD || op == OP_ST || op == OP_ATOM || op == OP_RED;
    return is_plain && s->extent == EXTENT_FIXED && s->space != SPACE_CLUSTER && !s->rounding &&
           !(is_atomic(s->role) && s->width_bytes < ROUNDED_BYTES);
}

bool patch_may_stand_in(unproved_ptx ptx)
{
    const program *p = ptx.program;
    if (p->routines.count != 1 || p->has_marks || p->allocates || p->frees || p->runtime_function ||
        p->stack != STACK_STATIC || p->module->is_debug)
        return false;
    bool has_one_shared = only_shared_variable(p);
    VEC_EACH (s, kernel_of(p)->sites) {
        if (!needs_of(ptx, s))
            continue;
        root_list objects = objects_of(p->module->mem, p, s);
        if (!keeps_its_form(s) ||
            !(lie_in(objects, SPACE_GLOBAL) || (has_one_shared && lie_in(objects, SPACE_SHARED))))
            return false;
    }
    return true;
}

/* The unproved accesses with one object and one role. */
typedef struct {
    const root *object;
    ptx_role role;
    site_needs needs;
    bool is_found; /* in the machine code */
} family;

typedef VEC(family) families;

static void join_family(arena *mem, families *all, family member)
{
    VEC_EACH (f, *all) {
        if (f->role == member.role && is_same_object(f->object, member.object)) {
            f->needs |= member.needs;
            return;
        }
    }
    VEC_PUSH(mem, *all, member);
}

static families unproved_families(arena *mem, unproved_ptx ptx)
{
    families all = {0};
    VEC_EACH (s, kernel_of(ptx.program)->sites) {
        root_list objects = needs_of(ptx, s) ? objects_of(mem, ptx.program, s) : (root_list){0};
        VEC_EACH (object, objects)
            join_family(mem, &all, (family){*object, s->role, needs_of(ptx, s)});
    }
    return all;
}

/* ---- The machine code ---- */

/* An atomic may have become a load and a loop. */
static site_needs inherit_needs(families all, const root *object, ptx_role role)
{
    site_needs needs = 0;
    VEC_EACH (f, all) {
        if (!is_same_object(f->object, object))
            continue;
        f->is_found |= f->role == role;
        needs |= f->role == role || is_atomic(f->role) ? f->needs : 0;
    }
    return needs;
}

/* False if its object cannot be told. The proof has left nothing on the stack or in a bank. */
static bool find_needs(arena *mem, families all, const program *lifted, const site *s,
                       site_needs *out)
{
    static ptx_symbol variable = {.space = SPACE_SHARED};
    static const root shared = {.kind = ROOT_VARIABLE, .symbol = &variable};
    if (s->extent == EXTENT_UNKNOWN)
        return false;
    ptx_space space = s->space == SPACE_GENERIC ? space_of_root(s->root) : s->space;
    if (space == SPACE_SHARED || space == SPACE_CLUSTER)
        *out = inherit_needs(all, &shared, s->role);
    if (space != SPACE_GLOBAL && space != SPACE_GENERIC)
        return true;
    root_list objects = objects_of(mem, lifted, s);
    if (!lie_in(objects, SPACE_GLOBAL))
        return false;
    VEC_EACH (object, objects)
        *out |= inherit_needs(all, *object, s->role);
    return true;
}

const stand_in *stand_in_plan(arena *mem, unproved_ptx ptx, const program *lifted)
{
    if (lifted->excess)
        return NULL;
    families all = unproved_families(mem, ptx);
    site_needs *needs = ARENA_ARRAY(mem, site_needs, lifted->site_count + 1);
    stand_in plan = {needs, .shared_unit_bytes = 1};
    VEC_EACH (s, kernel_of(lifted)->sites) {
        if (!find_needs(mem, all, lifted, s, &needs[s->id]))
            return NULL;
        if (needs[s->id] && s->space == SPACE_SHARED && s->role == ADDR_READ)
            plan.shared_unit_bytes = MAX(plan.shared_unit_bytes, s->width_bytes);
    }
    VEC_EACH (f, all) {
        if (!f->is_found)
            return NULL;
        plan.shared = space_of_root(f->object) == SPACE_SHARED ? f->object : plan.shared;
    }
    if (plan.shared && plan.shared->size_bytes % plan.shared_unit_bytes)
        return NULL;
    return arena_copy(mem, &plan, sizeof plan);
}
