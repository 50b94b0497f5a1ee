/* The nodes that point into a region share one watch, which outlives the region. */
#include "runtime/pools/graph_inputs.h"

#include "runtime/core/tool_choice.h"
#include "runtime/objects/events.h"

typedef struct region_watch {
    region *live; /* or NULL */
    region dead;  /* its base is 0 unless the region was freed */
    size_t users;
} region_watch;

typedef struct {
    uint64_t pointer, below_bytes;
    region_watch *watch;
} graph_input;

struct graph_inputs {
    VEC(graph_input) all;
};

static bool is_of_checking_framework(const frame *f)
{
    static const char *const names[] = {"/cudagraph_trees.py", "xla_cuda", "xla_extension",
                                        "libtensorflow", "libggml"};
    const char *path = f->module ? f->module : f->file;
    for (size_t i = 0; path && i < COUNT_OF(names); i++)
        if (strstr(path, names[i]))
            return true;
    return false;
}

bool graph_maker_checks_addresses(const host_stack *stack)
{
    arena *mem = arena_create();
    frames calls = stack_frames(mem, stack);
    bool checks = false;
    for (size_t i = 0; i < calls.count; i++)
        checks |= is_of_checking_framework(&calls.at[i]);
    arena_destroy(mem);
    return checks;
}

void graph_inputs_add(graph_inputs **inputs, uint64_t word)
{
    region *r = region_at(word);
    if (!r || r->object.state != STATE_LIVE || !object_holds(&r->object, word, 1) ||
        graphs_own_memory_at(word))
        return;
    r->watch = r->watch ? r->watch : heap_alloc(sizeof *r->watch);
    r->watch->live = r;
    r->watch->users++;
    *inputs = *inputs ? *inputs : heap_alloc(sizeof **inputs);
    VEC_PUSH(NULL, (*inputs)->all,
             (graph_input){word, region_of_pointer(word, false).below_bytes, r->watch});
}

static void release(region_watch *watch)
{
    if (--watch->users)
        return;
    if (watch->live)
        watch->live->watch = NULL;
    free(watch);
}

void graph_inputs_clear(graph_inputs **inputs)
{
    if (!*inputs)
        return;
    VEC_EACH (input, (*inputs)->all)
        release(input->watch);
    VEC_FREE((*inputs)->all);
    free(*inputs);
    *inputs = NULL;
}

ON(region_ended, object *o)
{
    region *r = (region *)o;
    region_watch *watch = r->watch;
    if (!watch)
        return;
    watch->live = NULL;
    r->watch = NULL;
    if (o->state != STATE_LIVE)
        watch->dead = (region){*o};
    objects_outdate_decisions();
}

pointed_region graph_input_if_dead(const graph_inputs *inputs, uint64_t pointer)
{
    for (size_t i = 0; inputs && i < inputs->all.count; i++) {
        const graph_input *input = &inputs->all.at[i];
        region *dead = &input->watch->dead;
        if (input->pointer == pointer && dead->object.base)
            return (pointed_region){&dead->object, region_show(dead), input->below_bytes};
    }
    return (pointed_region){0};
}

void graph_input_report(const graph_inputs *inputs, const char *api, host_access range,
                        const host_stack *stack)
{
    const object *dead = graph_input_if_dead(inputs, range.address).object;
    finding f = {KIND_USE_AFTER_FREE, .access = range.access,
                 .address = range.address + range.offset_bytes, .size_bytes = range.size_bytes,
                 .api = api};
    if (dead && f.size_bytes && object_holds(dead, f.address, f.size_bytes) &&
        active_tools()->checks_on_host)
        findings_report_call(f, dead, stack);
}
