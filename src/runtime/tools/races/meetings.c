/* Looks for a byte that two launches certainly both touch. Programs repeat their launches, so all
 * that is found is remembered, by offsets from the launches' pointers. */
#include "runtime/tools/races/launches.h"

/* Work is rationed as that of proofs is, in units of about ten nanoseconds. */
enum { INITIAL_CREDIT = 20000000, CREDIT_PER_LAUNCH = 300, THREADS_PER_CREDIT = 1000 };
enum { MAX_ATTEMPTS = 24, MAX_REMEMBERED = 4096 };

/* What all launches with the same kernel, shape and numbers may touch. */
typedef struct sketch {
    proof_launch launch;
    byte_span *spans; /* by the outline's sites */
    byte_span *hulls; /* by gateway */
} sketch;

static struct {
    arena *mem;
    strmap sketches, meetings;
} memory;

static int64_t credit = INITIAL_CREDIT;

bool meetings_are_many(void)
{
    return memory.sketches.count + memory.meetings.count > MAX_REMEMBERED;
}

void meetings_forget(void)
{
    if (memory.mem)
        arena_destroy(memory.mem);
    memset(&memory, 0, sizeof memory);
}

void meetings_earn_credit(const queued_launch *launch)
{
    double threads = 1;
    for (int axis = 0; axis < 3; axis++)
        threads *= (double)launch->grid[axis] * launch->block[axis];
    credit += CREDIT_PER_LAUNCH + (int64_t)MIN(threads / THREADS_PER_CREDIT, INITIAL_CREDIT);
    credit = MIN(credit, INITIAL_CREDIT);
}

static bool has_credit(void)
{
    static bool has_told;
    if (credit <= 0 && !has_told) {
        has_told = true;
        channel_send_note("racecheck ran out of time for comparing launches on different streams, "
                          "and left some out");
    }
    return credit > 0;
}

static void remember(strmap *map, str key, const void *value)
{
    strmap_put(memory.mem, map, (str){arena_copy(memory.mem, key.at, key.length), key.length},
               (void *)value);
}

/* ---- Sketches ---- */

/* All that a sketch depends on. A pointer counts only for its alignment. */
typedef struct {
    const outline *outline;
    uint32_t block[3], shared_bytes;
    struct {
        int64_t number, align_bytes; /* one of them is 0 */
    } inputs[];
} sketch_key;

static sketch_key *key_of(const queued_launch *launch, size_t *size_bytes)
{
    const outline *o = launch->outline;
    const prover *p = o->kernel->prover;
    sketch_key *key;
    *size_bytes = sizeof *key + (GRID_INPUTS + p->slots.count) * sizeof *key->inputs;
    key = heap_alloc(*size_bytes);
    key->outline = o;
    key->shared_bytes = launch->shared_bytes;
    memcpy(key->block, launch->block, sizeof key->block);
    for (int axis = 0; axis < GRID_INPUTS; axis++)
        key->inputs[axis].number = launch->grid[axis];
    for (size_t slot = 0; slot < p->slots.count; slot++)
        if (!is_tensor_map(&p->slots.at[slot]))
            key->inputs[GRID_INPUTS + slot].number =
                slot_number(o->kernel, launch->parameters, slot);
    for (size_t i = 0; i < o->gateways.count; i++) {
        int64_t pointer = launch->destinations[i].pointer;
        if (o->gateways.at[i].root->kind != ROOT_ARGUMENT)
            continue;
        size_t input = GRID_INPUTS + o->gateways.at[i].slot;
        key->inputs[input].number = 0;
        key->inputs[input].align_bytes = MIN(pointer & -pointer, p->useful_alignment);
    }
    return key;
}

static proof_launch launch_of_key(const sketch_key *key)
{
    size_t count = GRID_INPUTS + key->outline->kernel->prover->slots.count;
    proof_launch launch = {ARENA_ARRAY(memory.mem, proof_input, count),
                           .shared_bytes = key->shared_bytes};
    memcpy(launch.block, key->block, sizeof launch.block);
    for (size_t i = 0; i < count; i++)
        launch.inputs[i] = (proof_input){{key->inputs[i].number, key->inputs[i].number, 1},
                                         .is_pointer = key->inputs[i].align_bytes != 0,
                                         .align_bytes = (uint32_t)key->inputs[i].align_bytes};
    return launch;
}

static bool is_empty(byte_span span)
{
    return span.start >= span.end;
}

static byte_span hull_of(byte_span one, byte_span other)
{
    if (is_empty(one) || is_empty(other))
        return is_empty(one) ? other : one;
    return (byte_span){MIN(one.start, other.start), MAX(one.end, other.end)};
}

static witness_request request_for(const outline *o, const sketch *s)
{
    return (witness_request){o->kernel->prover, &s->launch, &credit};
}

static const sketch *draw_sketch(const sketch_key *key)
{
    const outline *o = key->outline;
    sketch *s = ARENA_NEW(arena_of(&memory.mem), sketch);
    *s = (sketch){launch_of_key(key), ARENA_ARRAY(memory.mem, byte_span, o->sites.count),
                  ARENA_ARRAY(memory.mem, byte_span, o->gateways.count)};
    witness_find_spans(request_for(o, s), &o->sites, s->spans);
    for (size_t i = 0; i < o->sites.count; i++)
        s->hulls[o->gateway_of.at[i]] = hull_of(s->hulls[o->gateway_of.at[i]], s->spans[i]);
    return s;
}

static bool find_sketch(queued_launch *launch)
{
    if (launch->sketch)
        return true;
    str bytes;
    sketch_key *key = key_of(launch, &bytes.length);
    bytes.at = (const char *)key;
    launch->sketch = strmap_get(&memory.sketches, bytes);
    if (!launch->sketch && has_credit())
        remember(&memory.sketches, bytes, launch->sketch = draw_sketch(key));
    free(key);
    return launch->sketch;
}

/* ---- Two writes of the same value ---- */

/* The bytes of the constant or the argument that a store begins with; or none. */
static str fixed_value(const queued_launch *launch, const site *s)
{
    const kernel *k = launch->outline->kernel;
    const ssa *values = &launch->outline->routine->ssa;
    if (ptx_opcode(s->instr) != OP_ST)
        return (str){0};
    const ptx_operand *x = &s->instr->operands[1];
    x = x->kind == OPND_VECTOR ? x->items : x;
    size_t size_bytes = MIN(ptx_type_bits(s->instr->name->types[0]) / 8, sizeof x->value);
    const ssa_value *v = x->kind == OPND_REG ? ssa_skip_moves(ssa_of(values, x)) : NULL;
    uint32_t at;
    if (v && ssa_definition(v) && argument_offset(values, v->instr, v->lane, &at))
        return (str){(const char *)launch->parameters[0] + at,
                     MIN(size_bytes, k->layout.size_bytes - at)};
    if (v && ssa_definition(v) && ptx_opcode(v->instr) == OP_MOV)
        x = &v->instr->operands[1];
    bool is_constant = x->kind == OPND_INT || x->kind == OPND_F32 || x->kind == OPND_F64;
    return is_constant ? (str){(const char *)&x->value, size_bytes} : (str){0};
}

static bool have_same_arguments(const queued_launch *one, const queued_launch *other)
{
    size_t size_bytes = one->outline->kernel->layout.size_bytes;
    return one->outline == other->outline &&
           (!size_bytes || memcmp(one->parameters[0], other->parameters[0], size_bytes) == 0);
}

static bool write_same_value(queued_launch *const launches[2], const meeting *m)
{
    const site *first = m->sides[0].site, *second = m->sides[1].site;
    if (first->role != ADDR_WRITE || second->role != ADDR_WRITE)
        return false;
    str one = fixed_value(launches[0], first), other = fixed_value(launches[1], second);
    if (one.length && other.length)
        return memcmp(one.at, other.at, MIN(one.length, other.length)) == 0;
    return have_same_arguments(launches[0], launches[1]);
}

/* ---- Meetings ---- */

/* It is the key to its answer, so it has no padding. */
typedef struct {
    const sketch *sketches[2];
    uint32_t gateways[2];
    int64_t distance_bytes; /* from the first launch's pointer to the second's */
} question;

/* In offsets from the first pointer. */
static byte_span overlap_of(const question *q, byte_span first, byte_span second)
{
    if (is_empty(second))
        return second;
    return (byte_span){MAX(first.start, second.start + q->distance_bytes),
                       MIN(first.end, second.end + q->distance_bytes)};
}

typedef struct {
    question question;
    const outline *outlines[2];
    unsigned attempts_left;
} search;

static bool try_byte(search *s, int64_t offset_bytes, meeting *m)
{
    if (!s->attempts_left || !has_credit())
        return false;
    s->attempts_left--;
    m->offset_bytes = offset_bytes;
    for (int side = 0; side < 2; side++)
        if (!witness_find(request_for(s->outlines[side], s->question.sketches[side]),
                          m->sides[side].site, offset_bytes - side * s->question.distance_bytes,
                          &m->sides[side].witness))
            return false;
    return true;
}

static bool can_conflict(const search *s, const site *first, const site *second,
                         const ptx_role roles[2])
{
    bool are_strong = s->outlines[0]->strengths[first->id] == STRENGTH_STRONG &&
                      s->outlines[1]->strengths[second->id] == STRENGTH_STRONG;
    return !are_strong && (first->role == ADDR_READ) == (roles[0] == ADDR_READ) &&
           (second->role == ADDR_READ) == (roles[1] == ADDR_READ);
}

static const meeting *keep_meeting(const search *s, meeting m)
{
    for (int side = 0; side < 2; side++)
        m.sides[side].source = lasting_source_frames(s->outlines[side]->kernel->program->module,
                                                     m.sides[side].site->instr->loc);
    return arena_copy(memory.mem, &m, sizeof m);
}

/* Each end of an overlap is an end of one span, so one of the two sites is likely to touch it. */
static const meeting *search_sites(search *s, const ptx_role roles[2])
{
    const question *q = &s->question;
    const outline *one = s->outlines[0], *other = s->outlines[1];
    for (size_t i = 0; i < one->sites.count && s->attempts_left; i++) {
        for (size_t j = 0; one->gateway_of.at[i] == q->gateways[0] && j < other->sites.count; j++) {
            meeting m = {{{one->sites.at[i]}, {other->sites.at[j]}}};
            byte_span both = overlap_of(q, q->sketches[0]->spans[i], q->sketches[1]->spans[j]);
            if (other->gateway_of.at[j] == q->gateways[1] && !is_empty(both) &&
                can_conflict(s, m.sides[0].site, m.sides[1].site, roles) &&
                (try_byte(s, both.start, &m) || try_byte(s, both.end - 1, &m)))
                return keep_meeting(s, m);
        }
        credit -= (int64_t)other->sites.count;
    }
    return NULL;
}

/* Two writes come last, as they alone may turn out to be harmless. */
static const meeting *search_launches(const question *q, queued_launch *const launches[2])
{
    static const ptx_role roles[][2] = {
        {ADDR_WRITE, ADDR_READ}, {ADDR_READ, ADDR_WRITE}, {ADDR_WRITE, ADDR_WRITE}};
    const meeting *m = NULL;
    for (size_t i = 0; i < COUNT_OF(roles) && !m; i++) {
        search s = {*q, {launches[0]->outline, launches[1]->outline}, MAX_ATTEMPTS};
        m = search_sites(&s, roles[i]);
    }
    return m;
}

const meeting *meetings_find(queued_launch *const launches[2], const uint32_t gateways[2])
{
    static const meeting none;
    if (!find_sketch(launches[0]) || !find_sketch(launches[1]))
        return NULL;
    question q = {{launches[0]->sketch, launches[1]->sketch},
                  {gateways[0], gateways[1]},
                  launches[1]->destinations[gateways[1]].pointer -
                      launches[0]->destinations[gateways[0]].pointer};
    if (is_empty(
            overlap_of(&q, q.sketches[0]->hulls[gateways[0]], q.sketches[1]->hulls[gateways[1]])))
        return NULL;
    str key = {(const char *)&q, sizeof q};
    const meeting *m = strmap_get(&memory.meetings, key);
    if (!m && has_credit()) {
        m = search_launches(&q, launches);
        remember(&memory.meetings, key, m ? m : &none);
    }
    if (!m || m == &none)
        return NULL;
    return !settings()->races_of_same_value && write_same_value(launches, m) ? NULL : m;
}
