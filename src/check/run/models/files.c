/* Where input comes from. What a source yields is the user's choice only once: after it is rewound,
 * opened again or seeded alike, it repeats something, and that is opaque. Which path did what to a
 * source is not told apart. */
#include "check/run/models/models.h"

#include <stdio.h>

typedef struct {
    bool was_used, repeats, is_at_end;
} source_state;

static source_state *state_of(machine *m, term *source)
{
    targets all = pointer_targets(source, m->now.path);
    uint64_t key = source->id;
    VEC_EACH (t, all)
        key = t->object ? t->object->address->id : key;
    VEC_FREE(all);
    source_state *s = intmap_get(&m->sources, key);
    if (!s) {
        s = ARENA_NEW(m->mem, source_state);
        intmap_put(&m->sources, key, s);
    }
    return s;
}

const char *source_if_new(machine *m, term *source, const char *name)
{
    source_state *s = state_of(m, source);
    s->was_used = true;
    return s->repeats ? NULL : name;
}

static void start_again(source_state *s)
{
    s->repeats |= s->was_used;
    s->is_at_end = false;
}

/* Whether a file can be opened is the world's choice, but the same each time. */
static term *is_missing(machine *m, term *name_pointer)
{
    const char *name = literal_of(m, name_pointer);
    return term_apply(arena_printf(m->mem, "file %s", name ? name : ""), &name_pointer, !name,
                      SYM_CHOICE, (range){0, 1}, NULL);
}

/* One stream stands for all openings of a file. */
static term *run_fopen(machine *m, const call *c)
{
    term *missing = is_missing(m, c->arg[0]), *stream = intmap_get(&m->files, missing->id);
    if (!stream) {
        stream = handle_create(m);
        stream->newest = missing->newest;
        intmap_put(&m->files, missing->id, stream);
    }
    if (m->reads_errno)
        memory_forget(m, m->error_number->object, "errno");
    const char *mode = literal_of(m, c->arg[1]);
    start_again(state_of(m, stream));
    state_of(m, stream)->was_used |= mode && *mode != 'r';
    return term_ite(term_nonzero(missing), term_const(0), stream);
}

/* The variant is the result if the file is there. Role: w receives facts about it. */
static term *run_look_up(machine *m, const call *c)
{
    if (call_role(c, 'w'))
        call_write_through(m, c, 1);
    return term_ite(term_nonzero(is_missing(m, c->arg[0])), term_const(-1), term_const(c->variant));
}

/* Roles: o an offset, and w from where it counts. */
static term *run_seek(machine *m, const call *c)
{
    source_state *s = state_of(m, c->arg[0]);
    term *offset = call_role(c, 'o'), *whence = call_role(c, 'w');
    bool is_at_edge = !offset || term_is(offset, 0);
    if (is_at_edge && (!whence || term_is(whence, SEEK_SET)))
        start_again(s);
    s->is_at_end = is_at_edge && whence && term_is(whence, SEEK_END);
    return c->variant ? c->arg[0] : term_const(0);
}

/* The variant says whether the result is a std::fpos. */
static term *run_tell(machine *m, const call *c)
{
    static const char about[] = "the size of a file";
    range sizes = {0, POW2(40)};
    term *position = state_of(m, c->arg[0])->is_at_end
                         ? term_apply(about, c->arg, 1, SYM_INPUT, sizes, about)
                         : term_var(SYM_INPUT, sizes, about);
    return c->variant ? term_concat(position, 8, term_const(0)) : position;
}

static term *run_end_of_file(machine *m, const call *c)
{
    (void)m, (void)c;
    return term_flag(term_choice());
}

static term *run_seed(machine *m, const call *c)
{
    source_state *seed = state_of(m, term_apply("seed", c->arg, 1, SYM_OPAQUE, RANGE_ALL, NULL));
    state_of(m, m->random_numbers)->repeats = seed->was_used;
    seed->was_used = true;
    return NULL;
}

const model file_models[] = {
    {"fopen", run_fopen, 2},
    {"fopen64", run_fopen, 2},
    {"open", run_look_up, 1, 3},
    {"access", run_look_up, 1},
    {"stat", run_look_up, .roles = "-w"},
    {"fclose", call_succeed},
    {"ferror", call_succeed},
    {"feof", run_end_of_file},
    {"rewind", run_seek, 1},
    {"fseek", run_seek, .roles = "-ow"},
    {"_ZNSi5seekgElSt12_Ios_Seekdir", run_seek, .variant = true, "-ow"},
    {"_ZNSi5seekgESt4fposI11__mbstate_tE", run_seek, .variant = true, "-o"},
    {"ftell", run_tell, 1},
    {"_ZNSi5tellgEv", run_tell, 1, true},
    {"srand", run_seed, 1},
    {"srandom", run_seed, 1},
    {NULL},
};
