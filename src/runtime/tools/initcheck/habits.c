/* Sorts a kernel's sites by where their roots may point. */
#include "runtime/tools/initcheck/habits.h"

#include "instrument/initcheck/flow.h"

typedef struct {
    kernel *kernel;
    habits *out;
    arena *scratch;
    const routine *routine;
    bool exposes_shared;
    bool *has_seen; /* by value, in the search for loaded pointers */
    VEC(const ssa_value *) unseen;
} study;

const char *argument_bytes(const parameter_layout *layout, void *const *parameters,
                           uint32_t offset_bytes)
{
    size_t i = 0;
    while (i + 1 < layout->places.count && layout->places.at[i + 1].offset_bytes <= offset_bytes)
        i++;
    return (const char *)parameters[i] + (offset_bytes - layout->places.at[i].offset_bytes);
}

uint64_t pointer_value(kernel *k, void *const *parameters, size_t index)
{
    uint64_t value;
    uint32_t offset_bytes = habits_of(k)->pointer_offsets.at[index];
    memcpy(&value, argument_bytes(&k->layout, parameters, offset_bytes), sizeof value);
    return value;
}

static pointer_set pointer_at(study *s, uint32_t offset_bytes)
{
    size_t index = 0;
    while (index < s->out->pointer_offsets.count &&
           s->out->pointer_offsets.at[index] != offset_bytes)
        index++;
    if (index == s->out->pointer_offsets.count && index < MAX_SPANS)
        VEC_PUSH(s->kernel->mem, s->out->pointer_offsets, offset_bytes);
    return UINT64_C(1) << index;
}

static pointer_set pointers_of(study *s, const root *first)
{
    pointer_set found = 0;
    root_list pending = {0};
    intmap seen = {0};
    VEC_PUSH(s->scratch, pending, first);
    while (pending.count) {
        const root *r = VEC_POP(pending);
        if (r && intmap_get(&seen, r->id))
            continue;
        if (!r || r->kind == ROOT_LOADED)
            found |= OTHER_POINTERS;
        else if (r->kind == ROOT_ARGUMENT)
            found |= pointer_at(s, r->offset_bytes);
        else if (r->kind == ROOT_MERGE)
            root_inputs(s->scratch, &s->routine->roots, r, &pending);
        if (r && r->kind == ROOT_MERGE)
            intmap_put(&seen, r->id, s);
    }
    intmap_free(&seen);
    return found;
}

/* ---- Whether an address may come from memory, and not from the arguments ---- */

static void add_value(study *s, const ssa_value *v)
{
    if (v && !s->has_seen[v->id]) {
        s->has_seen[v->id] = true;
        VEC_PUSH(s->scratch, s->unseen, v);
    }
}

static void add_input(ptx_operand *leaf, ptx_role role, void *data)
{
    study *s = data;
    if (role == USE && leaf->symbol->type != TY_PRED)
        add_value(s, ssa_of(&s->routine->ssa, leaf));
}

static bool may_be_loaded(study *s, const site *at)
{
    if (at->root && at->root->kind == ROOT_LOADED)
        add_value(s, at->root->value);
    else
        add_value(s, ssa_of(&s->routine->ssa, at->address->items));
    while (s->unseen.count) {
        const ssa_value *v = VEC_POP(s->unseen);
        const ptx_instr *instr = v->instr;
        add_value(s, v->previous);
        for (size_t edge = 0; v->inputs && edge < v->block->preds.count; edge++)
            add_value(s, v->inputs[edge]);
        if (instr && (instr->name->traits & OP_PURE))
            ptx_visit_operands(v->instr, add_input, s);
        else if (instr && (ptx_opcode(instr) != OP_LD || instr->name->spaces[0] != SPACE_PARAM ||
                           call_of_result(instr)))
            return true;
    }
    return false;
}

/* ---- Sites ---- */

static void note_write(study *s, const site *at, site_habit own)
{
    habits *h = s->out;
    h->written |= own.pointers;
    if (!site_writes_are_known(at)) {
        h->hides_shared |= own.reaches_shared;
        h->written_unseen |= own.pointers;
    }
    if (own.pointers & OTHER_POINTERS) {
        h->writes_any_argument = true;
        h->writes_anywhere =
            h->writes_anywhere || !at->address || !s->routine->f->is_kernel || may_be_loaded(s, at);
    }
}

static bool is_followed_read(const site *at)
{
    ptx_op op = ptx_opcode(at->instr);
    if (op == OP_CP_ASYNC || op == OP_CP_BULK)
        return at->role == ADDR_READ;
    return at->extent == EXTENT_FIXED &&
           (op == OP_LD || op == OP_LDU || op == OP_ATOM || op == OP_RED);
}

static bool is_unseen_read(const site *at)
{
    bool is_of_barrier = ptx_ops[ptx_opcode(at->instr)].width == WIDTH_BARRIER;
    return at->role == ADDR_READ && !is_of_barrier && at->extent != EXTENT_BOX;
}

static void study_site(study *s, const site *at)
{
    habits *h = s->out;
    unsigned spaces = site_reach(at);
    site_habit *own = &h->sites[at->id];
    own->pointers = spaces & REACHES_GLOBAL ? pointers_of(s, at->root) : 0;
    own->reaches_shared = spaces == REACHES_SHARED ||
                          ((spaces & REACHES_SHARED) && (s->exposes_shared || !at->address));
    own->is_followed_read = is_followed_read(at);
    if (site_writes(at))
        note_write(s, at, *own);
    if (own->is_followed_read) {
        h->read |= own->pointers;
        h->reads_shared |= own->reaches_shared;
    } else if (is_unseen_read(at)) {
        h->read_unseen |= own->pointers;
        h->reads_shared_unseen |= own->reaches_shared;
    }
    if (at->extent == EXTENT_BOX && at->role == ADDR_READ)
        VEC_PUSH(s->kernel->mem, h->written_maps, at->map_offset_bytes);
}

/* The driver writes to the part that it reserves, and the shadow adds to the total. */
static bool sees_all_shared(const ptx_function *f)
{
    PTX_EACH_INSTR (instr, f) {
        const ptx_operand *x = instr->operand_count > 1 ? &instr->operands[1] : NULL;
        if (x && x->kind == OPND_SPECIAL && x->special == SPECIAL_OTHER && strstr(x->name, "smem"))
            return true;
    }
    return false;
}

/* ---- Repetitions ---- */

typedef enum { SITE_IS_OTHER, SITE_IS_CHOSEN, SITE_MAY_VARY } site_choice;
typedef site_choice site_chooser(const site *at, site_habit own, pointer_set pointer);

static site_choice choose_shared(const site *at, site_habit own,
                                 __attribute__((unused)) pointer_set pointer)
{
    if (!own.reaches_shared)
        return SITE_IS_OTHER;
    return site_watch_anywhere(at) == WATCH_SHARED ? SITE_IS_CHOSEN : SITE_MAY_VARY;
}

static site_choice choose_writes(const site *at, site_habit own, pointer_set pointer)
{
    if (!site_writes(at) || !(own.pointers & (pointer | OTHER_POINTERS)))
        return SITE_IS_OTHER;
    return site_writes_are_known(at) ? SITE_IS_CHOSEN : SITE_MAY_VARY;
}

static repetition find_repetition(kernel *k, site_chooser *choose, pointer_set pointer)
{
    static uint64_t last_serial;
    const program *p = k->program;
    const habits *h = k->tool_data[TOOL_INITCHECK];
    arena *scratch = arena_create();
    bool *is_chosen = ARENA_ARRAY(scratch, bool, p->site_count);
    bool may_vary = k->machine || k->uses_function_pointers || k->prover->has_children;
    const routine *entry = NULL;
    VEC_EACH (r, p->routines) {
        entry = (*r)->f->is_kernel ? *r : entry;
        VEC_EACH (at, (*r)->sites) {
            site_choice choice = choose(at, h->sites[at->id], pointer);
            is_chosen[at->id] = choice != SITE_IS_OTHER;
            may_vary |= choice == SITE_MAY_VARY || (is_chosen[at->id] && !(*r)->f->is_kernel);
        }
    }
    argument_ranges telling = {0};
    repetition found = {0};
    if (!may_vary && accesses_repeat(scratch, entry, is_chosen, &telling))
        found.serial = ++last_serial;
    VEC_EACH (range, telling)
        VEC_PUSH(k->mem, found.telling, *range);
    arena_destroy(scratch);
    return found;
}

const repetition *repetition_of_writes(kernel *k, size_t pointer)
{
    repetition **known = &habits_of(k)->writes[pointer];
    if (!*known) {
        *known = ARENA_NEW(k->mem, repetition);
        **known = find_repetition(k, choose_writes, UINT64_C(1) << pointer);
    }
    return *known;
}

/* ---- Kernels ---- */

static void study_kernel(study *s)
{
    const kernel *k = s->kernel;
    habits *h = s->out;
    h->sites = ARENA_ARRAY(k->mem, site_habit, k->program->site_count);
    VEC_EACH (r, k->program->routines) {
        s->exposes_shared |= exposes_space(*r, SPACE_SHARED);
        h->hides_shared |= sees_all_shared((*r)->f);
    }
    VEC_EACH (r, k->program->routines) {
        s->routine = *r;
        s->has_seen = ARENA_ARRAY(s->scratch, bool, (*r)->ssa.values.count);
        s->unseen.count = 0;
        VEC_EACH (at, (*r)->sites)
            study_site(s, at);
    }
    if (k->program->runtime_function) {
        h->writes_anywhere = true;
        h->written_unseen |= OTHER_POINTERS;
    }
    h->writes_anywhere |= k->program->allocates;
    h->static_shared_bytes = static_shared_bytes(k->program);
    if (h->reads_shared)
        h->shared_accesses = find_repetition(s->kernel, choose_shared, 0);
}

habits *habits_of(kernel *k)
{
    if (!k->tool_data[TOOL_INITCHECK]) {
        study s = {k, k->tool_data[TOOL_INITCHECK] = ARENA_NEW(k->mem, habits), arena_create()};
        study_kernel(&s);
        arena_destroy(s.scratch);
    }
    return k->tool_data[TOOL_INITCHECK];
}
