/* Reads and writes through pointers, and the obligations that they leave. */
#include "check/run/models/models.h"

const site *site_here(machine *m)
{
    site here = {m->instruction, m->frame->caller, m->frame->routine->is_user_code};
    return arena_copy(m->mem, &here, sizeof here);
}

object *object_create(machine *m, object_kind kind, term *size, const content *initial)
{
    object *o = ARENA_NEW(m->mem, object);
    *o = (object){.id = m->next_dynamic_id++, .kind = kind, .size = size, .initial = initial};
    o->address = term_address(o);
    o->name_depth = m->depth;
    o->allocated = m->frame ? site_here(m) : NULL;
    o->on_host = !m->launch && (kind == OBJECT_STACK || kind == OBJECT_PARAMETER ||
                                kind == OBJECT_HEAP || kind == OBJECT_NONE);
    if (kind == OBJECT_DEVICE || kind == OBJECT_MANAGED || kind == OBJECT_PINNED)
        VEC_PUSH(m->mem, m->device_objects, o);
    /* A merge takes an object that one side lacks to be the other's alone. For a variable that
     * only one side sets, that does no harm. */
    if (kind != OBJECT_STACK)
        m->now.memory = memory_put(m->now.memory, memory_get(m->now.memory, o));
    return o;
}

term *handle_create(machine *m)
{
    object *o = object_create(m, OBJECT_NONE, NULL, content_filled(term_const(0)));
    o->is_handle = true;
    return o->address;
}

/* One way down is enough. All of a pointer into a tree of choices is too much to go through. */
static const char *why_unresolved(term *pointer)
{
    term *t = pointer;
    while (t->flags & HAS_OPAQUE && t->count &&
           !(t->op == T_READ && t->symbol->kind == SYM_OPAQUE)) {
        size_t i = t->count - 1;
        while (i && !(t->arg[i]->flags & HAS_OPAQUE))
            i--;
        t = t->arg[i];
    }
    return t->flags & HAS_OPAQUE ? t->symbol->about : "a pointer that is made from an integer";
}

/* The first thread to run sees what was there; any other may see what a neighbour wrote. */
static term *load_racy(machine *m, term *seen_first, uint64_t size_bytes)
{
    term *is_late = term_choice();
    term *other = term_opaque(range_of_type(8 * size_bytes, true),
                              "memory that other threads write", m->launch->thread_index[0]);
    return term_ite(is_late, other, seen_first);
}

typedef struct {
    machine *m;
    uint64_t size_bytes;
} reader;

static term *load_target(void *context, const target *t)
{
    machine *m = ((reader *)context)->m;
    uint64_t size_bytes = ((reader *)context)->size_bytes;
    if (!t->object)
        return term_opaque(range_of_type(8 * size_bytes, true), why_unresolved(t->offset),
                           t->offset);
    t->object->read_at = m->time;
    term *value = content_load(memory_get(m->now.memory, t->object).content, t->offset, size_bytes);
    return m->launch && t->object->racy ? load_racy(m, value, size_bytes) : value;
}

term *memory_load(machine *m, term *pointer, uint64_t size_bytes)
{
    return pointer_over_targets(pointer, m->now.path, load_target, &(reader){m, size_bytes});
}

term *load_size(machine *m, term *record, size_t offset_bytes)
{
    return term_wrap(memory_load(m, term_plus(record, offset_bytes), sizeof(size_t)), 64, false);
}

term *load_unsigned(machine *m, term *record, size_t offset_bytes)
{
    return term_wrap(memory_load(m, term_plus(record, offset_bytes), sizeof(int)), 32, false);
}

term *memory_peek(machine *m, term *pointer, uint64_t size_bytes)
{
    targets all = pointer_targets(pointer, m->now.path);
    object *o = all.count == 1 ? all.at[0].object : NULL;
    term *value =
        o ? content_load(memory_get(m->at_launch.memory, o).content, all.at[0].offset, size_bytes)
          : term_opaque(range_of_type(8 * size_bytes, true), "the result of an atomic operation",
                        pointer);
    VEC_FREE(all);
    return value;
}

typedef struct {
    term *size;
    term *value;         /* for a store */
    const content *from; /* for the rest */
    term *from_offset;   /* NULL to keep positions */
    term *guard;
} write;

/* Text that libraries are given only to read. */
static bool is_left_alone(const machine *m, const object *o)
{
    return o == m->argument_text || o->is_constant;
}

static bool is_plain_variable(const object *o)
{
    return o->kind != OBJECT_HEAP && o->size && term_is(o->size, sizeof(void *));
}

static void write_through(machine *m, term *pointer, write w)
{
    targets all = pointer_targets(pointer, m->now.path);
    VEC_EACH (t, all) {
        m->stray_write |= !t->object && !term_is_const(t->offset);
        if (!t->object || (!w.value && is_left_alone(m, t->object)))
            continue;
        term *guard = w.guard ? term_and(w.guard, t->guard) : t->guard;
        slot s = memory_get(m->now.memory, t->object);
        const content *after = w.from;
        if (w.value && w.value->op == T_ADDRESS && !is_plain_variable(t->object))
            w.value->object->is_in_collection = true;
        if (w.value)
            after = content_store(s.content, (effect){t->offset, w.size, w.value,
                                                      path_extend(m->now.path, guard, false)});
        else if (w.size)
            after = content_copy(s.content, t->offset, w.size, w.from,
                                 w.from_offset ? w.from_offset : t->offset);
        s.content = term_is(guard, 1) ? after : content_merge(guard, after, s.content);
        m->now.memory = memory_put(m->now.memory, s);
    }
    VEC_FREE(all);
}

void memory_store(machine *m, term *pointer, uint64_t size_bytes, term *value)
{
    write_through(m, pointer, (write){term_const(size_bytes), value});
}

void memory_fill(machine *m, term *to, term *size, const content *with)
{
    write_through(m, to, (write){size, .from = with});
}

void memory_copy(machine *m, term *to, term *from, term *size)
{
    targets all = pointer_targets(from, m->now.path);
    const memory *before = m->now.memory;
    VEC_EACH (t, all) {
        const content *source;
        if (!t->object)
            source = content_opaque(why_unresolved(t->offset));
        else if (m->launch && t->object->racy)
            source = content_opaque("memory that other threads write");
        else
            source = memory_get(before, t->object).content;
        if (t->object)
            t->object->read_at = m->time;
        write_through(m, to, (write){size, NULL, source, t->offset, t->guard});
    }
    VEC_FREE(all);
}

void memory_release(machine *m, object *o, term *guard)
{
    slot s = memory_get(m->now.memory, o);
    if (term_is_const(s.freed) && s.freed->value)
        return;
    VEC_PUSH(m->mem, m->trace->frees, site_here(m));
    s.freed = term_ite(guard, term_const(m->trace->frees.count), s.freed);
    m->now.memory = memory_put(m->now.memory, s);
}

void memory_maybe_release(machine *m, object *o, const char *why)
{
    term *was_freed = term_nonzero(memory_get(m->now.memory, o).freed);
    memory_release(
        m, o, term_and(term_not(was_freed), term_nonzero(term_opaque((range){0, 1}, why, NULL))));
}

void memory_forget(machine *m, object *o, const char *why)
{
    memory_fill(m, o->address, NULL, content_opaque(why));
}

static obligation obligation_here(machine *m, access_kind access, const char *function)
{
    return (obligation){site_here(m), m->launch, function, access, m->now.path, m->time};
}

void require_unknown(machine *m, const char *why)
{
    if (m->probing)
        return;
    obligation o = obligation_here(m, ACCESS_NONE, NULL);
    o.unknown = why;
    o.target.guard = term_bool(true);
    VEC_PUSH(NULL, m->trace->obligations, o);
}

void give_up(machine *m, const char *why)
{
    require_unknown(m, why);
    m->why_lost = why;
    memory_store(m, m->is_lost, 1, term_const(1));
}

/* The compiler's own copies of scalars and structs are not the user's accesses. */
static bool is_bookkeeping(const obligation *o)
{
    const object *held = o->target.object;
    if (!held || (held->kind != OBJECT_STACK && held->kind != OBJECT_PARAMETER) || !o->launch)
        return false;
    term *end = term_add(o->target.offset, o->size);
    return !o->target.window && term_is(o->freed, 0) && term_is_const(end) &&
           o->target.offset->range.lo >= 0 && term_is(term_ge(held->size, end), 1);
}

/* An index added to a null pointer, rather than an address that came from somewhere unknown. */
static bool is_near_null(term *address)
{
    for (size_t i = 0; i < poly_count(address); i++) {
        addend part = poly_at(address, i);
        if (part.coef == 1 && part.monomial->range.hi > UINT32_MAX)
            return false;
    }
    return wide_abs(poly_constant(address)) <= UINT32_MAX;
}

static void leave_unknown(machine *m, obligation o, term *condition, const char *why)
{
    o.unknown = why;
    o.target.guard = term_and(o.target.guard, condition);
    if (!term_is(o.target.guard, 0))
        VEC_PUSH(NULL, m->trace->obligations, o);
}

static void require_target(machine *m, obligation o, target t)
{
    o.target = t;
    if (t.object)
        o.freed = memory_get(m->now.memory, t.object).freed;
    if (t.window) {
        t.window->used = true;
        if (LLVMIsALoadInst(m->instruction))
            t.window->type = LLVMTypeOf(m->instruction);
        t.window->written |= o.access != ACCESS_READ;
    }
    if (!t.object && !is_near_null(t.offset))
        o.unknown = why_unresolved(t.offset);
    else if (t.object && !t.object->size)
        o.unknown = "a buffer whose size the program does not show";
    if (!o.unknown && o.access != ACCESS_FREE && is_bookkeeping(&o))
        return;
    if (m->why_lost) {
        term *is_lost = term_nonzero(memory_load(m, m->is_lost, 1));
        leave_unknown(m, o, is_lost, m->why_lost);
        o.target.guard = term_and(o.target.guard, term_not(is_lost));
    }
    if (!o.unknown && t.object && t.object->on_host && m->launch) {
        leave_unknown(m, o, term_not(is_registered(m, &t, o.size)),
                      "ordinary host memory, which only some devices can reach");
        /* Beyond the object it is an error all the same, if the object is registered at all. */
        if (!t.object->registration)
            return;
    }
    VEC_PUSH(NULL, m->trace->obligations, o);
}

void require_access(machine *m, access_kind access, term *pointer, term *size, const char *function)
{
    if (m->probing)
        return;
    obligation o = obligation_here(m, access, function);
    o.size = size;
    targets all = pointer_targets(pointer, m->now.path);
    VEC_EACH (t, all)
        require_target(m, o, *t);
    VEC_FREE(all);
}

void memory_free(machine *m, term *pointer, const char *function, unsigned kinds)
{
    targets all = pointer_targets(pointer, m->now.path);
    VEC_EACH (t, all) {
        obligation o = obligation_here(m, ACCESS_FREE, function);
        o.size = term_const(0);
        o.wrong_family = t->object && !(kinds & 1u << t->object->kind);
        if (function && !m->probing && (t->object || !term_is(t->offset, 0)))
            require_target(m, o, *t);
        if (t->object && !o.wrong_family)
            memory_release(m, t->object, term_and(t->guard, term_eq(t->offset, o.size)));
    }
    VEC_FREE(all);
}
