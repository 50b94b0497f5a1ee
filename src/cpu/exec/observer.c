/* Loads an observer, and weaves the events that it asks for into decoded code. */
#include "cpu/exec/decode.h"

#include <dlfcn.h>

_Static_assert((int)EXEC_LANES == (int)WARP_LANES, "events have a value for each lane");

/* ---- Choosing one ---- */

/* The library stays loaded. */
status observer_from_environment(const exec_observer **out, diag *d)
{
    const char *file = getenv(EXEC_OBSERVER_VARIABLE);
    *out = NULL;
    if (!file || !*file)
        return ST_OK;
    void *library = dlopen(file, RTLD_NOW | RTLD_LOCAL);
    *out = library ? dlsym(library, EXEC_OBSERVER_SYMBOL) : NULL;
    return *out ? ST_OK : DIAG(d, ST_SYSTEM, "%s: %s", EXEC_OBSERVER_VARIABLE, dlerror());
}

void exec_program_observe(exec_program *program, const exec_observer *observer)
{
    program->observer = observer;
}

/* ---- Events ---- */

exec_place observer_place(const warp *w, const uop *u)
{
    const routine *r = w->frame->routine;
    const block *b = w->block;
    return (exec_place){.instr = u->instr,
                        .note = r->study ? r->study->probes[u->instr->index].note : NULL,
                        .frame = (uint8_t *)(w->frame + 1) + r->register_bytes,
                        .block = b->cluster->number * warp_grid(w)->cluster_blocks + b->rank,
                        .warp = w->index};
}

/* It has no guard of its own. The instruction's is from[0], flipped by `mode`. */
static void step_probe(warp *w, const uop *u, lane_mask lanes)
{
    const grid *g = warp_grid(w);
    lane_mask active = lanes & (*predicate_at(w, u->from[0]) ^ u->mode);
    g->observer->step(g->observation, &(exec_step){observer_place(w, u), lanes, active});
}

static void step_watch(warp *w, const uop *u, lane_mask lanes)
{
    const grid *g = warp_grid(w);
    exec_value event = {observer_place(w, u), lanes, row_at(w, u->from[0]),
                        *predicate_at(w, u->from[1])};
    event.place.note = u->data;
    g->observer->value(g->observation, &event);
}

/* ---- Decoding ---- */

void observer_study(decoder *dc)
{
    const exec_observer *observer = dc->kernel->program->observer;
    routine *r = dc->routine;
    r->study = observer ? observer->study(dc->kernel->mem, r->function) : NULL;
    r->observer_bytes = r->study ? r->study->frame_bytes : 0;
}

static const exec_probe *probe_of(const decoder *dc)
{
    static const exec_probe none;
    return dc->routine->study ? &dc->routine->study->probes[dc->instr->index] : &none;
}

void emit_probe(decoder *dc)
{
    if (!probe_of(dc)->note)
        return;
    uop *u = EMIT(dc, step_probe, dc->guard);
    u->mode = dc->guard_flip;
    u->guard = 0;
    u->guard_flip = ALL_LANES;
}

void emit_watches(decoder *dc)
{
    VEC_EACH (watch, probe_of(dc)->watches) {
        const ptx_operand *o = watch->operand;
        bool is_predicate = o && o->kind == OPND_REG && o->symbol->type == TY_PRED;
        slot row = o && !is_predicate ? source(dc, o, TY_U64) : 0;
        slot predicate = is_predicate ? source(dc, o, TY_PRED) : 0;
        EMIT(dc, step_watch, row, predicate)->data = watch->note;
    }
}
