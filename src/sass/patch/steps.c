/* Emits the steps that set shadows. The first homes are registers. The others are slots at the top
 * of the stack, which the kernel's own frames then start below. */
#include "sass/patch/patcher.h"

enum { LIMIT_WORDS = SHADOW_INFO, STACK_ALIGNMENT = 16 };

uint32_t slots_bytes(const patcher *p)
{
    return ALIGN_UP((p->home_count - p->register_homes) * SLOT_BYTES, STACK_ALIGNMENT);
}

static int32_t slot_offset(const patcher *p, uint32_t home)
{
    return -(int32_t)(home - p->register_homes + 1) * SLOT_BYTES;
}

shadow_registers registers_of_home(const patcher *p, uint32_t home)
{
    return (shadow_registers){p->first_added + home * LIMIT_WORDS,
                              p->first_added + p->register_homes * LIMIT_WORDS + home};
}

static gpr word_of(shadow_registers s, unsigned word)
{
    return word == SHADOW_INFO ? s.info : s.limits + word;
}

static shadow_registers take_shadow(patcher *p, hook *h)
{
    gpr first = hook_take(p, h, SHADOW_WORDS);
    return (shadow_registers){first, first + SHADOW_INFO};
}

/* The info is loaded last, so its register can hold the address until then. */
static void emit_slot_load(patcher *p, predicate guard, uint32_t home, shadow_registers to)
{
    asm_emit_if(p->a, guard, encode_move(to.info, stack_top(p)));
    for (unsigned word = 0; word < SHADOW_WORDS; word += 2)
        asm_emit_if(p->a, guard,
                    encode_load_local(word_of(to, word), word == SHADOW_INFO ? SIZE_32 : SIZE_64,
                                      to.info, slot_offset(p, home) + (int32_t)word * WORD_BYTES));
}

static void emit_slot_store(patcher *p, uint32_t home, shadow_registers from, gpr spare)
{
    asm_emit(p->a, encode_move(spare, stack_top(p)));
    for (unsigned word = 0; word < SHADOW_WORDS; word += 2)
        asm_emit(p->a,
                 encode_store_local(word_of(from, word), word == SHADOW_INFO ? SIZE_32 : SIZE_64,
                                    spare, slot_offset(p, home) + (int32_t)word * WORD_BYTES));
}

static shadow_registers read_home(patcher *p, hook *h, uint32_t home)
{
    if (home < p->register_homes)
        return registers_of_home(p, home);
    shadow_registers copy = take_shadow(p, h);
    emit_slot_load(p, PT, home, copy);
    return copy;
}

shadow_registers read_shadow(patcher *p, hook *h, uint32_t shadow)
{
    return read_home(p, h, p->homes[shadow]);
}

/* It needs no predicate for a carry. The info's register is overwritten. */
static void emit_moved_limit(patcher *p, predicate guard, shadow_registers s, unsigned word,
                             int32_t distance)
{
    if (!distance)
        return;
    asm_emit_if(p->a, guard, encode_move(s.info, immediate(distance)));
    asm_emit_if(p->a, guard,
                encode_multiply_wide(s.limits + word, s.info, immediate(1), s.limits + word));
}

static void emit_pair_move(patcher *p, predicate guard, gpr to, source from)
{
    asm_emit_if(p->a, guard, encode_move(to, from));
    asm_emit_if(p->a, guard, encode_move(to + 1, upper_half(from)));
}

static void emit_home_copy(patcher *p, predicate guard, uint32_t home, shadow_registers to)
{
    shadow_registers from = registers_of_home(p, home);
    if (home >= p->register_homes)
        emit_slot_load(p, guard, home, to);
    for (unsigned word = 0; home < p->register_homes && word < SHADOW_WORDS; word++)
        if (from.limits != to.limits)
            asm_emit_if(p->a, guard,
                        encode_move(word_of(to, word), in_register(word_of(from, word))));
}

void emit_bounds(patcher *p, predicate guard, const holder *of, shadow_registers to,
                 int32_t limit_bytes)
{
    if (of->kind == HELD_SHADOW) {
        emit_home_copy(p, guard, p->homes[of->index], to);
    } else if (of->kind == HELD_ARGUMENT) {
        emit_pair_move(p, guard, to.limits + SHADOW_LO, IN_BOUNDS(p, of->index, lo));
        emit_pair_move(p, guard, to.limits + SHADOW_LAST, IN_BOUNDS(p, of->index, hi));
        emit_moved_limit(p, guard, to, SHADOW_LAST, -limit_bytes);
        asm_emit_if(p->a, guard, encode_move(to.info, IN_BOUNDS(p, of->index, info)));
    } else {
        int32_t start = -(int32_t)of->span.offset_bytes;
        source variable = emit_variable_address(p, guard, of, to.limits + SHADOW_LAST);
        emit_pair_move(p, guard, to.limits + SHADOW_LO, variable);
        if (variable.kind == SOURCE_CONSTANT)
            emit_pair_move(p, guard, to.limits + SHADOW_LAST, variable);
        emit_moved_limit(p, guard, to, SHADOW_LO, start);
        emit_moved_limit(p, guard, to, SHADOW_LAST,
                         start + (int32_t)of->span.size_bytes - limit_bytes);
        asm_emit_if(p->a, guard, encode_move(to.info, immediate(of->info)));
    }
}

static void emit_no_bounds(patcher *p, predicate guard, shadow_registers to)
{
    emit_pair_move(p, guard, to.limits + SHADOW_LO, immediate(0));
    emit_pair_move(p, guard, to.limits + SHADOW_LAST, immediate(-p->typical_bytes));
    asm_emit_if(p->a, guard, encode_move(to.info, immediate(0)));
}

/* A place outside the table, or between its words, gets the empty bounds that end it. */
static void emit_table_read(patcher *p, hook *h, predicate guard, const address *place,
                            shadow_registers to)
{
    const patch_parameter *parameter = &p->out->parameter;
    uint32_t first = parameter->bounds_count - 1 - parameter->table.size_bytes / PAIR_BYTES;
    uint32_t start = p->code->kernel->arguments_offset + parameter->table.offset_bytes;
    gpr index = emit_sum(p, h, place, place->offset - (int32_t)start, false);
    gpr at = hook_take(p, h, 1);
    predicate is_inside = h->predicates[0];
    asm_emit(p->a, encode_compare((comparison){.result = is_inside,
                                               .left = index,
                                               .order = CMP_LT,
                                               .right = immediate(parameter->table.size_bytes),
                                               .other = PT}));
    asm_emit(p->a, encode_select(at, is_inside, index, immediate(parameter->table.size_bytes)));
    asm_emit(p->a, encode_and(at, at, immediate(-PAIR_BYTES)));
    asm_emit(p->a, encode_multiply_add(at, at, immediate(sizeof(bounds) / PAIR_BYTES), RZ));
    asm_emit_if(
        p->a, guard,
        encode_load_constant(to.limits + SHADOW_LAST, SIZE_64, at, IN_BOUNDS(p, first, hi)));
    asm_emit_if(p->a, guard,
                encode_load_constant(to.limits + SHADOW_LO, SIZE_64, at, IN_BOUNDS(p, first, lo)));
    emit_moved_limit(p, guard, to, SHADOW_LAST, -p->typical_bytes);
    asm_emit_if(p->a, guard, encode_load_constant(to.info, SIZE_32, at, IN_BOUNDS(p, first, info)));
}

static void emit_plain_origin(patcher *p, predicate guard, const bounds_origin *from,
                              shadow_registers to)
{
    if (from->kind == FROM_HOLDER)
        emit_bounds(p, guard, &from->holder, to, p->typical_bytes);
    else
        emit_no_bounds(p, guard, to);
}

/* Threads that look nothing up keep what they had, which saves them a look-up later. */
static void emit_step(patcher *p, uint32_t at, const step *s)
{
    bool reads = s->chosen.kind >= FROM_POINTER;
    bool is_uniform = s->condition && s->condition->reg.file == FILE_UP;
    uint32_t home = p->homes[s->shadow];
    hook h = hook_open(p, at, reads ? &s->chosen.pointer : NULL, s->condition);
    asm_pause(p->a, s->condition ? GUARD_CYCLES : 0, s->scoreboards);
    unsigned predicates = (s->chosen.kind == FROM_POINTER ? 2 : reads) + is_uniform;
    hook_want_predicates(p, &h, predicates, predicates);
    predicate guard =
        emit_condition(p, s->condition, is_uniform ? h.predicates[predicates - 1] : PT);
    gpr spare = home < p->register_homes ? RZ : hook_take(p, &h, 1);
    shadow_registers to = read_home(p, &h, home);
    if (s->condition && p->shadow_roots.at[s->shadow])
        emit_plain_origin(p, negated(guard), &s->otherwise, to);
    if (s->chosen.kind == FROM_POINTER)
        emit_pointer_look_up(p, &h, guard, &s->chosen.pointer, to, p->shadow_roots.at[s->shadow]);
    else if (s->chosen.kind == FROM_TABLE)
        emit_table_read(p, &h, guard, &s->chosen.pointer, to);
    else
        emit_plain_origin(p, guard, &s->chosen, to);
    if (spare != RZ)
        emit_slot_store(p, home, to, spare);
    hook_close(p, &h);
}

void emit_steps(patcher *p, uint32_t at, const step *steps)
{
    for (const step *s = steps; s; s = s->next)
        emit_step(p, at, s);
}

/* ---- Steps that happen at once ---- */

enum { NOT_FROM_HOME = UINT32_MAX, FROM_KEPT = UINT32_MAX - 1 };

typedef struct {
    const step *step;
    uint32_t to, from;
} home_move;

static bool is_still_read(const home_move *moves, size_t count, uint32_t home)
{
    for (size_t i = 0; i < count; i++)
        if (moves[i].from == home)
            return true;
    return false;
}

static size_t list_moves(const patcher *p, const step *steps, home_move **out)
{
    VEC(home_move) moves = {0};
    for (const step *s = steps; s; s = s->next) {
        bool is_copy = s->chosen.kind == FROM_HOLDER && s->chosen.holder.kind == HELD_SHADOW;
        home_move m = {s, p->homes[s->shadow],
                       is_copy ? p->homes[s->chosen.holder.index] : NOT_FROM_HOME};
        if (m.to != m.from)
            VEC_PUSH(p->mem, moves, m);
    }
    *out = moves.at;
    return moves.count;
}

bool edge_moves_anything(const patcher *p, const step *steps)
{
    home_move *moves;
    return list_moves(p, steps, &moves);
}

typedef struct {
    hook hook;
    shadow_registers kept, passing; /* scratch, or zeros until they are needed */
    gpr spare;
} edge_scratch;

static void emit_move(patcher *p, edge_scratch *e, home_move m)
{
    bool is_slot = m.to >= p->register_homes;
    if (is_slot && !e->passing.info) {
        e->passing = take_shadow(p, &e->hook);
        e->spare = hook_take(p, &e->hook, 1);
    }
    shadow_registers to = is_slot ? e->passing : registers_of_home(p, m.to);
    for (unsigned word = 0; m.from == FROM_KEPT && word < SHADOW_WORDS; word++)
        asm_emit(p->a, encode_move(word_of(to, word), in_register(word_of(e->kept, word))));
    if (m.from != FROM_KEPT)
        emit_plain_origin(p, PT, &m.step->chosen, to);
    if (is_slot)
        emit_slot_store(p, m.to, to, e->spare);
}

/* If every home is still to be read, as when two pointers swap, one of them is kept aside. */
void emit_edge_steps(patcher *p, uint32_t at, const step *steps)
{
    home_move *moves;
    edge_scratch e = {hook_open(p, at, NULL, NULL)};
    for (size_t count = list_moves(p, steps, &moves); count;) {
        size_t next = 0;
        while (next < count && is_still_read(moves, count, moves[next].to))
            next++;
        if (next == count) {
            e.kept = e.kept.info ? e.kept : take_shadow(p, &e.hook);
            emit_home_copy(p, PT, moves[next = 0].to, e.kept);
            for (size_t i = 0; i < count; i++)
                moves[i].from = moves[i].from == moves[0].to ? FROM_KEPT : moves[i].from;
        }
        emit_move(p, &e, moves[next]);
        moves[next] = moves[--count];
    }
    hook_close(p, &e.hook);
}

/* A look-up first tries what its home holds, so that must be some object's bounds, or none. */
void emit_entry(patcher *p)
{
    asm_emit(p->a, encode_move(STACK_POINTER, stack_top(p)));
    for (uint32_t home = 0; home < p->register_homes; home++)
        emit_no_bounds(p, PT, registers_of_home(p, home));
    if (!slots_bytes(p))
        return;
    enum { FREE_AT_ENTRY = 4 };
    shadow_registers none = {FREE_AT_ENTRY, FREE_AT_ENTRY + SHADOW_INFO};
    emit_no_bounds(p, PT, none);
    for (uint32_t home = p->register_homes; home < p->home_count; home++)
        emit_slot_store(p, home, none, none.info + 1);
    asm_emit(p->a,
             encode_add(STACK_POINTER, STACK_POINTER, immediate(-(int32_t)slots_bytes(p)), PT));
}
