/* Works out whom to blame for a changed canary. */
#include "runtime/guarded/canary.h"

#include "runtime/guarded/recent.h"
#include "runtime/memory/carve.h"
#include "runtime/objects/address_space.h"

canary no_canary;

static bool is_same_site(const suspect *a, const suspect *b)
{
    return a->kernel == b->kernel && a->argument == b->argument &&
           (a->stack == b->stack || !a->stack || !b->stack);
}

void canary_add_suspect(canary *k, const suspect *s)
{
    unsigned at = 0;
    while (at < k->suspect_count && !is_same_site(&k->suspects[at], s))
        at++;
    bool is_known = at < k->suspect_count;
    const host_stack *stack = s->stack || !is_known ? s->stack : k->suspects[at].stack;
    uint64_t first_launch = is_known ? k->suspects[at].first_launch : s->launch;
    k->suspect_count += !is_known && k->suspect_count < MAX_SUSPECTS;
    for (at = MIN(at, MAX_SUSPECTS - 1); at; at--)
        k->suspects[at] = k->suspects[at - 1];
    k->suspects[0] = (suspect){s->kernel, stack, s->argument, s->launch, first_launch};
}

void canary_acquit(canary *k, uint64_t launch)
{
    k->intact_after = MAX(k->intact_after, launch);
    while (k->suspect_count && k->suspects[k->suspect_count - 1].launch <= launch)
        k->suspect_count--;
}

/* The canary of the buffer that starts where this one ends; or NULL. */
static canary *follower_of(const canary *k)
{
    uint64_t end = k->base + k->size_bytes + k->length_bytes;
    const object *next = end == k->footprint_end ? carve_neighbour_at(k->base, end) : NULL;
    return next && (next->base - end) % GRANULE_BYTES == 0 ? canary_of(next) : NULL;
}

static const char *explain(const canary *k, bool runs_on)
{
    if (!k->suspect_count)
        return "a canary was overwritten, though no guarded kernel was given this buffer since it "
               "was last intact: one may have loaded its address, or run on from another";
    if (k->suspect_count > 1 && !settings()->blocking_launches)
        return "a canary was overwritten by one of the guarded kernels that were given this "
               "buffer; "
               "--force-blocking-launches will tell which";
    return runs_on ? "this guarded kernel overwrote a canary to its end, and may have written more"
                   : "this guarded kernel overwrote a canary";
}

/* A kernel that was launched after the scan seldom runs before it. */
static suspect likeliest_of(const canary *k, uint64_t latest)
{
    for (unsigned i = 0; i < k->suspect_count; i++)
        if (k->suspects[i].first_launch <= latest)
            return k->suspects[i];
    return k->suspects[0];
}

static void send(const context *c, const canary *k, stretch written, bool runs_on, uint64_t latest)
{
    arena *mem = arena_create();
    kernel_names names = {0};
    for (unsigned i = 0; i < k->suspect_count; i++)
        kernel_names_add(&names, k->suspects[i].kernel);
    suspect likeliest =
        k->suspect_count ? likeliest_of(k, latest) : recent_since(c, k->intact_after, &names);
    finding f = {
        .kind = KIND_OUT_OF_BOUNDS,
        .is_inferred = true,
        .detail = explain(k, runs_on),
        .access = ACCESS_WRITE,
        .space = "global",
        .address = written.address,
        .size_bytes = written.size_bytes,
        .count = 1,
        .object = {k->kind, k->base, k->size_bytes, .argument = likeliest.argument,
                   .allocated = stack_frames(mem, k->allocated)},
        .kernel = likeliest.kernel,
        .host = stack_frames(mem, likeliest.stack),
    };
    kernel_names_suspect(&names, &f);
    channel_send_finding(&f);
    arena_destroy(mem);
}

/* A written byte may happen to equal the pattern, so the ends of the damage are not exact. */
enum { SLACK_BYTES = 4 };

void canary_report(const context *c, canary *k, damage found, uint64_t latest)
{
    bool touches_start = found.first < SLACK_BYTES;
    bool touches_end = k->length_bytes - found.end < SLACK_BYTES;
    canary *next = touches_end ? follower_of(k) : NULL;
    canary *blamed = next && !touches_start && next->suspect_count ? next : k;
    if (next && blamed == k)
        next->was_overrun = true;
    /* Each buffer sees the canary at its own addresses. */
    uint64_t start = blamed == k ? k->base + k->size_bytes : blamed->base - k->length_bytes;
    if (!(k->was_overrun && touches_start))
        send(c, blamed, (stretch){start + found.first, found.end - found.first},
             touches_start && touches_end, latest);
}
