/* A ring of unchecked launches, and the report of a device fault that is made from it. */
#include "runtime/guarded/recent.h"

enum { RING_LAUNCHES = 128 };

typedef struct launch_ring {
    recent_launch launches[RING_LAUNCHES]; /* by their numbers, which start at 1 */
    uint64_t ended_through;
} launch_ring;

static recent_launch *launch_numbered(const context *c, uint64_t number)
{
    return &c->recent->launches[number % RING_LAUNCHES];
}

/* The launch before the oldest one that the ring still holds, or `launch` if that is later. */
static uint64_t horizon(const context *c, uint64_t launch)
{
    return MAX(launch, c->unchecked_launches - MIN(c->unchecked_launches, RING_LAUNCHES));
}

recent_launch *recent_add(context *c, const char *kernel, const host_stack *stack, CUstream stream)
{
    if (!c->recent)
        c->recent = heap_alloc(sizeof *c->recent);
    recent_launch *l = launch_numbered(c, ++c->unchecked_launches);
    l->kernel = kernel;
    l->stack = stack;
    l->stream = stream;
    l->has_ended = l->has_freed_buffer = false;
    l->pointer_count = 0;
    return l;
}

void recent_withdraw(context *c, uint64_t launch)
{
    if (launch > horizon(c, 0))
        launch_numbered(c, launch)->has_ended = true;
}

void recent_note_done(context *c, CUstream stream)
{
    if (!c->recent)
        return;
    bool have_all_ended = true;
    uint64_t oldest = horizon(c, c->recent->ended_through);
    for (uint64_t n = c->unchecked_launches; stream && n > oldest; n--) {
        recent_launch *l = launch_numbered(c, n);
        l->has_ended |= l->stream == stream;
        have_all_ended &= l->has_ended;
    }
    if (have_all_ended)
        c->recent->ended_through = c->unchecked_launches;
}

void kernel_names_add(kernel_names *names, const char *kernel)
{
    for (size_t i = 0; i < names->count; i++)
        if (names->at[i] == kernel)
            return;
    if (kernel && names->count < MAX_NAMED_KERNELS)
        names->at[names->count++] = kernel;
}

void kernel_names_suspect(kernel_names *names, finding *f)
{
    f->suspects = names->at;
    for (size_t i = 0; i < names->count; i++)
        if (names->at[i] != f->kernel)
            names->at[f->suspect_count++] = names->at[i];
}

suspect recent_since(const context *c, uint64_t launch, kernel_names *names)
{
    for (uint64_t n = c->unchecked_launches; n > horizon(c, launch); n--)
        kernel_names_add(names, launch_numbered(c, n)->kernel);
    if (!c->recent)
        return (suspect){0};
    const recent_launch *latest = launch_numbered(c, c->unchecked_launches);
    return (suspect){latest->kernel, latest->stack};
}

static void describe_launch(arena *mem, const recent_launch *l, finding *f)
{
    f->kernel = l->kernel;
    f->host = stack_frames(mem, l->stack);
    f->buffers = ARENA_ARRAY(mem, finding_object, RECENT_POINTERS);
    for (unsigned i = 0; i < l->pointer_count; i++) {
        const object *o = objects_find(l->pointers[i]);
        if (!o)
            continue;
        f->buffers[f->buffer_count] = object_describe(mem, o);
        f->buffers[f->buffer_count++].argument = l->arguments[i];
    }
}

/* The likeliest is one that was given a freed buffer, and else the latest. */
void recent_report_fault(const context *c, CUresult error)
{
    arena *mem = arena_create();
    kernel_names names = {0};
    const recent_launch *likeliest = NULL;
    uint64_t ended = c->recent ? c->recent->ended_through : 0,
             open_count = horizon(c, ended) - ended;
    for (uint64_t n = c->unchecked_launches; n > horizon(c, ended); n--) {
        const recent_launch *l = launch_numbered(c, n);
        if (l->has_ended)
            continue;
        open_count++;
        kernel_names_add(&names, l->kernel);
        if (!likeliest || (l->has_freed_buffer && !likeliest->has_freed_buffer))
            likeliest = l;
    }
    finding f = {KIND_DEVICE_FAULT, .detail = driver_error_name(error), .count = 1};
    if (likeliest)
        describe_launch(mem, likeliest, &f);
    kernel_names_suspect(&names, &f);
    if (open_count > 1)
        f.detail = arena_printf(
            mem, "%s, in one of %llu unchecked launches%s", f.detail,
            (unsigned long long)open_count,
            settings()->blocking_launches ? "" : "; --force-blocking-launches will tell which");
    channel_send_finding(&f);
    arena_destroy(mem);
}
