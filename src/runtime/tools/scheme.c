/* A paper's scheme as a tool. No proof is tried: every launch takes the kernel's one twin, and is
 * partial where the scheme is blind by design. */
#include "runtime/code/tool.h"
#include "runtime/objects/range_table.h"
#include "runtime/tools/scheme_memory.h"

#include <stdio.h>

enum { HEAP_FACTOR = 8, MAX_ADDED_HEAP_BYTES = 1 << 30, ALARM_REGISTERS = 24 };

static launch_plan *plan_launch(tool_launch *launch)
{
    context *c = launch->context;
    const char *name = active_scheme()->name;
    if (!scheme_buffers.serves(c)) {
        channel_send_note("some kernels ran unchecked: the scheme %s needs its own addresses, on "
                          "the first device that the program uses",
                          name);
        return NULL;
    }
    CUresult result = c->is_broken ? CUDA_SUCCESS : scheme_memory_publish(c);
    if (result != CUDA_SUCCESS) {
        channel_send_note("some kernels ran unchecked: the metadata of the scheme %s could not be "
                          "written (%s)",
                          name, driver_error_name(result));
        return NULL;
    }
    return kernel_unproved_plan(launch->kernel);
}

/* Slots take more of the device heap than the program has planned for. */
static void enlarge_heap(context *c, const program *p)
{
    static unsigned long long enlarged_in; /* a context's id, plus 1 */
    size_t size_bytes;
    if (!p->allocates || !scheme_of(active_scheme())->checks.tags_heap || enlarged_in > c->id)
        return;
    enlarged_in = c->id + 1;
    if (DRIVER(cuCtxGetLimit)(&size_bytes, CU_LIMIT_MALLOC_HEAP_SIZE) == CUDA_SUCCESS)
        DRIVER(cuCtxSetLimit)
    (CU_LIMIT_MALLOC_HEAP_SIZE,
     size_bytes + MIN((HEAP_FACTOR - 1) * size_bytes, MAX_ADDED_HEAP_BYTES));
}

static status make_pass(twin_draft *b, const launch_plan *plan, twin_pass **out, diag *d)
{
    (void)plan, (void)d;
    enlarge_heap(b->context, b->program);
    *out = scheme_pass(active_scheme(), b->program, &b->twin->coverage);
    /* A kernel is charged the registers of its largest callee, here an alarm that never runs. */
    if (b->program->routines.count == 1)
        b->job.max_registers = MIN(b->job.max_registers, ALARM_REGISTERS);
    return ST_OK;
}

static uint64_t argument_at_offset(const kernel *k, void *const *parameters, uint32_t offset_bytes)
{
    const parameter_place *places = k->layout.places.at;
    size_t index = 0;
    while (index + 1 < k->layout.places.count && places[index + 1].offset_bytes <= offset_bytes)
        index++;
    uint64_t value;
    memcpy(&value, (char *)parameters[index] + offset_bytes - places[index].offset_bytes,
           sizeof value);
    return value;
}

static bool is_foreign(uint64_t pointer)
{
    const scheme_layout *layout = &scheme_of(active_scheme())->layout;
    bool is_tagged = pointer >> 57;
    return pointer >> 32 && !is_tagged &&
           (pointer < layout->first_address || pointer >= layout->end_address);
}

static bool has_foreign_argument(const kernel *k, void *const *parameters)
{
    for (size_t i = 0; i < k->prover->slots.count; i++)
        if (k->slots[i].may_be_root &&
            is_foreign(argument_at_offset(k, parameters, k->prover->slots.at[i].offset_bytes)))
            return true;
    return false;
}

static void note_missed_spaces(unsigned spaces)
{
    static const char *const what[] = {
        [SPACE_GENERIC] = "through pointers to the device heap, the stack or shared memory",
        [SPACE_GLOBAL] = "to __device__ variables, or by tensor copies",
        [SPACE_SHARED] = "to shared memory",
        [SPACE_LOCAL] = "to the stack",
        [SPACE_CONST] = "to constant memory",
        [SPACE_PARAM] = "to by-value arguments"};
    for (size_t space = 0; space < COUNT_OF(what); space++)
        if (spaces >> space & 1)
            channel_send_note("the scheme %s does not check some accesses %s",
                              active_scheme()->name, what[space]);
}

static void pass_arguments(tool_launch *launch, const twin *t, const twin_entry *entry, void *data)
{
    bounds *passed = data;
    kernel *k = launch->kernel;
    void *const *parameters = launch->parameters;
    for (size_t i = 0; i < entry->argument_count; i++) {
        uint64_t pointer = argument_at_offset(k, parameters, entry->argument_offsets[i]);
        const object *o = objects_find(pointer);
        if (o && o->source == FROM_ARENA && o->base == pointer && o->state != STATE_LIVE)
            passed[i].info = SCHEME_ARGUMENT_FREED;
    }
    if (!k->coverage)
        note_missed_spaces(t->coverage.missed_spaces);
    k->coverage = &t->coverage;
    bool is_partial = has_foreign_argument(k, parameters);
    static bool has_noted;
    if (is_partial && !has_noted)
        channel_send_note("a kernel was given memory that the scheme %s did not lay out, and "
                          "does not check",
                          active_scheme()->name);
    has_noted |= is_partial;
    launch->is_partial |= is_partial || t->coverage.missed_spaces;
}

static void note_false_alarm(const device_report *r, const place_record *place)
{
    const frame *outer = place->source.count ? &place->source.at[place->source.count - 1] : NULL;
    char line[PATH_MAX] = "";
    if (outer)
        snprintf(line, sizeof line, "%s:%u", basename(outer->file), outer->line);
    const char *why = r->object.info & SCHEME_ALARM_UNSURE
                          ? "or so it seems, since a pointer was stored or passed outside its slot"
                          : "for an access that is valid";
    channel_send_note("the scheme %s raised a false alarm in %s, %s; the access went ahead",
                      active_scheme()->name, outer ? line : place->function, why);
}

static bool explain(const tool_report *report, finding *f)
{
    (void)f;
    const device_report *r = report->sent;
    if (r->kind == FAULT_FALSE_ALARM)
        note_false_alarm(r, report->place);
    return r->kind != FAULT_FALSE_ALARM;
}

/* The papers check kernels only, and none holds them to the original's occupancy. */
ON(tools_wanted, tool_set *set)
{
    static const tool_operations operations = {.plan = plan_launch,
                                               .make_pass = make_pass,
                                               .pass_arguments = pass_arguments,
                                               .explain = explain,
                                               .has_unnamed_objects = true};
    if (active_scheme())
        *set = (tool_set){.operations = {&operations}, .layout = &scheme_buffers, .traps = true};
}
