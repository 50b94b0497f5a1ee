/* Launches the probes, and judges their answers when the host next looks for news. */
#include "runtime/libraries/probes.h"

#include "base/map.h"
#include "runtime/code/compile.h"
#include "runtime/objects/events.h"

#include <inttypes.h>
#include <limits.h>
#include <sys/mman.h>

enum { THREADS = 256, MAX_BLOCKS = 1024, REGISTERS = 32, ANSWER_WORDS = 1 << 18 };
enum { MAX_INDEX_SITES = 4096 }; /* since the host looks at each after every wait */

/* No pointer or position has this value. */
#define UNANSWERED UINT64_MAX

#define EACH_POSITION                                                       \
    "  .reg .pred %done, %is_wide, %is_out;\n"                              \
    "  .reg .u32 %block, %blocks, %thread;\n"                               \
    "  .reg .u64 %at, %step, %count, %from, %to, %place, %value, %limit;\n" \
    "  ld.param.u64 %from, [from];\n"                                       \
    "  ld.param.u64 %count, [count];\n"                                     \
    "  ld.param.u64 %to, [to];\n"                                           \
    "  mov.u32 %block, %ctaid.x;\n"                                         \
    "  mov.u32 %blocks, %nctaid.x;\n"                                       \
    "  mov.u32 %thread, %tid.x;\n"                                          \
    "  cvt.u64.u32 %at, %thread;\n"                                         \
    "  mad.wide.u32 %at, %block, 256, %at;\n"                               \
    "  mul.wide.u32 %step, %blocks, 256;\n"                                 \
    "NEXT:\n"                                                               \
    "  setp.ge.u64 %done, %at, %count;\n"                                   \
    "  @%done ret;\n"
#define NEXT_POSITION "  add.u64 %at, %at, %step;\n  bra NEXT;\n"

/* The first copies pointers. The second answers with some bad index's position and value, and else
 * not at all. */
static const char kernels[] =
    ".version 6.3\n.target sm_75\n.address_size 64\n"
    ".visible .entry warpsan_pointers(.param .u64 from, .param .u64 count, .param .u64 to)\n"
    "{\n" EACH_POSITION "  mad.lo.u64 %place, %at, 8, %from;\n"
    "  ld.global.u64 %value, [%place];\n"
    "  min.u64 %value, %value, 0xfffffffffffffffe;\n"
    "  mad.lo.u64 %place, %at, 8, %to;\n"
    "  st.volatile.global.u64 [%place], %value;\n" NEXT_POSITION "}\n"
    ".visible .entry warpsan_indices(.param .u64 from, .param .u64 count, .param .u64 to,\n"
    "    .param .u64 width, .param .u64 lowest, .param .u64 highest)\n"
    "{\n" EACH_POSITION "  ld.param.u64 %limit, [width];\n"
    "  mad.lo.u64 %place, %at, %limit, %from;\n"
    "  setp.eq.u64 %is_wide, %limit, 8;\n"
    "  @%is_wide ld.global.s64 %value, [%place];\n"
    "  @!%is_wide ld.global.s32 %value, [%place];\n"
    "  ld.param.u64 %limit, [lowest];\n"
    "  setp.lt.s64 %is_out, %value, %limit;\n"
    "  ld.param.u64 %limit, [highest];\n"
    "  setp.gt.or.s64 %is_out, %value, %limit, %is_out;\n"
    "  @%is_out st.volatile.global.v2.u64 [%to], {%at, %value};\n"
    "  @%is_out ret;\n" NEXT_POSITION "}\n";

_Static_assert(THREADS == 256, "as in the PTX");

typedef struct {
    const char *api;
    const host_stack *stack;
    described_range each; /* of indices, only the description; it is on the heap */
    uint64_t *answer, word_count;
    uint64_t time; /* see `changes` */
    bool is_of_indices;
    int64_t lowest, highest;
} probe;

/* Of one context. A lasting probe may answer again and again: it is in a graph, or serves all the
 * calls at one place. Those take their words from the end, and the others from the start. */
typedef struct {
    bool works;
    CUfunction pointers, indices;
    uint64_t *words;
    CUdeviceptr words_on_device;
    uint64_t first_free, end_free;
    VEC(probe) passing, lasting;
    intmap index_sites; /* 1 + the probe's number */
} prober;

static intmap probers; /* by context */

/* ---- Answers come late, when buffers may have come and gone ---- */

static struct {
    uint64_t time;
    size_t watchers;    /* probes of pointers */
    intmap made, freed; /* the times, by base */
} changes;

static void note_change(intmap *times, const object *o)
{
    if (changes.watchers && !o->is_region)
        intmap_put(times, o->base, host_pointer(++changes.time));
}

ON(object_made, const object *o)
{
    note_change(&changes.made, o);
}

ON(object_freed, const object *o)
{
    note_change(&changes.freed, o);
}

ON(object_forgotten, object *o)
{
    if (o->is_region)
        return;
    intmap_remove(&changes.made, o->base);
    intmap_remove(&changes.freed, o->base);
}

static bool is_later(const intmap *times, const object *o, const probe *p)
{
    return (uintptr_t)intmap_get(times, o->base) > p->time;
}

static void drop(probe *p)
{
    free((char *)p->each.description);
    if (!p->is_of_indices && !--changes.watchers) {
        intmap_free(&changes.made);
        intmap_free(&changes.freed);
    }
}

/* Whether it was at fault when the call was made. A pointer to nothing that we know of may be to a
 * buffer that has since been forgotten, so of those only a null one counts. */
static bool was_faulty(const probe *p, host_access range)
{
    object *o;
    finding_kind kind;
    if (!range.address)
        return true;
    if (!host_access_is_faulty(range, &o, &kind) || !o || is_later(&changes.made, o, p))
        return false;
    if (is_later(&changes.freed, o, p))
        return !object_holds(o, range.address + range.offset_bytes, range.size_bytes);
    return o->state != STATE_RELEASED;
}

static void judge_pointers(const probe *p)
{
    for (uint64_t i = 0; i < p->word_count; i++) {
        described_range member = p->each;
        member.range.address = p->answer[i];
        member.range.is_held_to_regions = false; /* a pool has reused its blocks by now */
        if (!was_faulty(p, member.range))
            continue;
        arena *mem = arena_create();
        member.description = arena_printf(mem, "member %" PRIu64 " of %s", i, member.description);
        range_report(p->api, &member, p->stack);
        arena_destroy(mem);
        return;
    }
}

static void report_index(const probe *p)
{
    arena *mem = arena_create();
    uint64_t position = p->answer[0], width_bytes = p->each.element_bits / CHAR_BIT;
    finding f = {KIND_OUT_OF_BOUNDS, .access = ACCESS_READ,
                 .address = p->each.range.address + position * width_bytes,
                 .size_bytes = width_bytes, .api = p->api};
    f.detail =
        arena_printf(mem,
                     "%s holds the index %" PRId64 " at position %" PRIu64
                     "; the call takes only %" PRId64 " to %" PRId64,
                     p->each.description, (int64_t)p->answer[1], position, p->lowest, p->highest);
    findings_report_call(f, objects_find(f.address), p->stack);
    arena_destroy(mem);
}

static void await_answer(probe *p)
{
    memset(p->answer, UCHAR_MAX, p->word_count * sizeof *p->answer);
}

/* Yields whether there was one. */
static bool take_answer(probe *p)
{
    for (uint64_t i = 0; i < (p->is_of_indices ? 1 : p->word_count); i++)
        if (__atomic_load_n(&p->answer[i], __ATOMIC_ACQUIRE) == UNANSWERED)
            return false;
    if (p->is_of_indices)
        report_index(p);
    else
        judge_pointers(p);
    await_answer(p);
    return true;
}

static void collect(prober *b)
{
    size_t kept = 0;
    VEC_EACH (p, b->lasting)
        take_answer(p);
    VEC_EACH (p, b->passing) {
        if (take_answer(p))
            drop(p);
        else
            b->passing.at[kept++] = *p;
    }
    b->passing.count = kept;
    if (!kept)
        b->first_free = 0;
}

void probes_collect(context *c)
{
    prober *b = intmap_get(&probers, (uintptr_t)c);
    if (b)
        collect(b);
}

ON(context_ended, context *c)
{
    prober *b = intmap_remove(&probers, (uintptr_t)c);
    if (!b)
        return;
    VEC_EACH (p, b->passing)
        drop(p);
    VEC_EACH (p, b->lasting)
        drop(p);
    if (b->words)
        munmap(b->words, ANSWER_WORDS * sizeof *b->words);
    VEC_FREE(b->passing);
    VEC_FREE(b->lasting);
    intmap_free(&b->index_sites);
    free(b);
}

/* ---- Launching ---- */

static bool load(const context *c, prober *b)
{
    CUmodule module;
    diag d;
    compile_job job = {.device = c->device,
                       .sm = c->sm,
                       .text = {kernels, sizeof kernels - 1},
                       .optimise = true,
                       .max_registers = REGISTERS};
    VISITING(c);
    arena *mem = arena_create();
    status st = compile_load(job, compile_to_code(mem, job), &module, &d);
    arena_destroy(mem);
    return st == ST_OK &&
           DRIVER(cuModuleGetFunction)(&b->pointers, module, "warpsan_pointers") == CUDA_SUCCESS &&
           DRIVER(cuModuleGetFunction)(&b->indices, module, "warpsan_indices") == CUDA_SUCCESS &&
           context_map_pages(ANSWER_WORDS * sizeof *b->words, (void **)&b->words,
                             &b->words_on_device) == CUDA_SUCCESS;
}

/* The driver loads code only once the context is idle, and its work may be waiting for the caller.
 * So a busy context gets its prober at a later call. This may give the lock up. */
static prober *prober_of(context *c)
{
    enum { PATIENCE_MS = 20 };
    if (!c || c->is_broken)
        return NULL;
    if (!intmap_get(&probers, (uintptr_t)c)) {
        shim_unlock();
        bool is_busy = context_stays_busy(c, PATIENCE_MS);
        shim_lock();
        if (is_busy || c->has_ended)
            return NULL;
    }
    prober *b = intmap_get(&probers, (uintptr_t)c);
    if (!b) {
        b = heap_alloc(sizeof *b);
        b->end_free = ANSWER_WORDS;
        b->works = load(c, b);
        intmap_put(&probers, (uintptr_t)c, b);
        RAISE(reports_expected);
    }
    return b->works ? b : NULL;
}

bool is_probe_kernel(const context *c, const void *handle)
{
    const prober *b = intmap_get(&probers, (uintptr_t)c);
    return b && b->works && (handle == b->pointers || handle == b->indices);
}

/* NULL if there is no room. Words are taken in pairs, which one store can write. */
static probe *add_probe(prober *b, probe p, bool is_lasting)
{
    uint64_t taken = p.word_count + p.word_count % 2;
    if (taken > b->end_free - b->first_free)
        collect(b);
    if (taken > b->end_free - b->first_free)
        return NULL;
    p.each.description = heap_strdup(p.each.description);
    p.time = changes.time;
    changes.watchers += !p.is_of_indices;
    if (is_lasting) {
        b->end_free -= taken;
        p.answer = b->words + b->end_free;
        await_answer(&p);
        VEC_PUSH(NULL, b->lasting, p);
        return &b->lasting.at[b->lasting.count - 1];
    }
    p.answer = b->words + b->first_free;
    b->first_free += taken;
    await_answer(&p);
    VEC_PUSH(NULL, b->passing, p);
    return &b->passing.at[b->passing.count - 1];
}

/* Calls that agree in all that a report says share a probe. */
static probe *index_probe(prober *b, probe model)
{
    const char *text = model.each.description;
    uint64_t parts[] = {(uintptr_t)model.stack,   (uintptr_t)model.api,
                        model.each.range.address, hash_bytes(text, strlen(text)),
                        (uint64_t)model.lowest,   (uint64_t)model.highest};
    uint64_t site = hash_bytes(parts, sizeof parts);
    uintptr_t number = (uintptr_t)intmap_get(&b->index_sites, site);
    if (number)
        return &b->lasting.at[number - 1];
    probe *p = b->lasting.count < MAX_INDEX_SITES ? add_probe(b, model, true) : NULL;
    if (p)
        intmap_put(&b->index_sites, site, host_pointer(b->lasting.count));
    return p;
}

static bool launch(library_call *call, probe model, uint64_t from, uint64_t count)
{
    uint64_t width_bytes = model.is_of_indices ? model.each.element_bits / CHAR_BIT : sizeof from;
    CUstream stream = call_stream(call);
    model.api = call->binding->door->name;
    model.stack = call_stack(call);
    IN_CONTEXT_OF(stream);
    shim_lock();
    HELD context *c = context_hold(context_current());
    prober *b = from % width_bytes ? NULL : prober_of(c);
    const probe *p = NULL;
    if (b)
        p = model.is_of_indices ? index_probe(b, model) : add_probe(b, model, call->is_captured);
    CUdeviceptr to = p ? b->words_on_device + (size_t)(p->answer - b->words) * sizeof to : 0;
    CUfunction kernel = !p ? NULL : model.is_of_indices ? b->indices : b->pointers;
    shim_unlock();
    void *parameters[] = {&from, &count, &to, &width_bytes, &model.lowest, &model.highest};
    unsigned blocks = (unsigned)MIN((count + THREADS - 1) / THREADS, MAX_BLOCKS);
    return kernel && DRIVER(cuLaunchKernel)(kernel, blocks, 1, 1, THREADS, 1, 1, 0, stream,
                                            parameters, NULL) == CUDA_SUCCESS;
}

void probe_pointers(library_call *call, uint64_t array, uint64_t count, const described_range *each)
{
    call->is_incomplete |= !launch(call, (probe){.each = *each, .word_count = count}, array, count);
}

void probe_indices(library_call *call, const operand *indices, int64_t lowest, int64_t highest)
{
    probe model = {
        .each = {.range = {.address = indices->address},
                 .element_bits = indices->element_bits,
                 .description = arena_printf(arena_of(&call->mem), "operand %s", indices->name)},
        .word_count = 2,
        .is_of_indices = true,
        .lowest = lowest,
        .highest = highest};
    call->is_incomplete |= !launch(call, model, indices->address, indices->elements.count);
}
