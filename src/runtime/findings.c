/* Reads the mailbox, and tells what each report means. */
#include "runtime/findings.h"

#include "runtime/address_space.h"
#include "runtime/allocate.h"
#include "runtime/launch.h"
#include "runtime/order.h"
#include "runtime/pointers.h"
#include "runtime/twin_records.h"

#include <pthread.h>
#include <signal.h>
#include <time.h>

enum { WATCH_INTERVAL_NANOSECONDS = 100000000 };

void findings_report_call(finding f, const object *o, const host_stack *stack)
{
    arena *mem = arena_create();
    unsigned argument = f.object.argument;
    f.count = 1;
    f.object = object_describe(mem, o);
    f.object.argument = argument;
    f.host = stack_frames(mem, stack);
    channel_send_finding(&f);
    arena_destroy(mem);
}

static frames frames_of_place(code_place place)
{
    const place_record *record = twin_place_record(place);
    return record ? record->source : (frames){0};
}

/* Adds the user's call to a place that lies in a header's function. */
static frames frames_of_report(arena *mem, const device_report *r)
{
    frames own = frames_of_place(r->place);
    frames caller = frames_of_place((r->place & ~(uint64_t)UINT32_MAX) | (uint32_t)r->origin);
    frames both = {ARENA_ARRAY(mem, frame, own.count + caller.count), own.count + caller.count};
    for (size_t i = 0; i < both.count; i++)
        both.at[i] = i < own.count ? own.at[i] : caller.at[i - own.count];
    return both;
}

static finding_object describe_bounds(arena *mem, const device_report *r)
{
    static const object_kind kinds[] = {[HOME_HOST_RECORDS] = OBJECT_DEVICE,
                                        [HOME_SHARED] = OBJECT_DYNAMIC_SHARED,
                                        [HOME_STACK] = OBJECT_STACK,
                                        [HOME_HEAP] = OBJECT_HEAP};
    bounds b = r->object;
    uint32_t tag = b.info >> BOUNDS_TAG_SHIFT;
    object_home home = bounds_home(b.info);
    finding_object described = {kinds[home], MIN(b.lo, b.hi), MAX(b.lo, b.hi) - MIN(b.lo, b.hi)};
    const named_object *named = (b.info & BOUNDS_NAMED) || home != HOME_HOST_RECORDS
                                    ? twin_named_object(r->place, tag)
                                    : NULL;
    if (named) {
        described.kind = named->kind;
        described.name = named->name;
    } else if (home == HOME_HEAP) {
        described.allocated = frames_of_place(r->allocated);
        described.freed = frames_of_place(r->freed);
    } else if (home == HOME_HOST_RECORDS) {
        const object *o = objects_find(described.base);
        described = o && o->base == described.base ? object_describe(mem, o) : described;
        described.argument = tag;
    } else if (home == HOME_STACK) {
        described = (finding_object){0}; /* its frame is gone, and its size with it */
    }
    return described;
}

/* The device's table holds no freed block of the arena, but we remember them. */
static void explain_missing_object(arena *mem, finding *f)
{
    const object *o = objects_find(f->address);
    if (o && o->state == STATE_RELEASED && is_host_memory(f->address))
        o = NULL;
    f->object = object_describe(mem, o);
    f->kind = !o                       ? KIND_WILD_ACCESS
              : o->state == STATE_LIVE ? KIND_OUT_OF_BOUNDS
                                       : KIND_USE_AFTER_FREE;
    if (!o && is_host_memory(f->address))
        f->detail = "this is plain host memory, which was not allocated or registered through CUDA";
}

static const char *space_name(const place_record *place, object_kind kind)
{
    if (place->space == SPACE_CONST || kind == OBJECT_CONSTANT)
        return "constant";
    if (place->space == SPACE_CLUSTER || kind == OBJECT_SHARED || kind == OBJECT_DYNAMIC_SHARED)
        return "shared";
    if (place->space != SPACE_GENERIC)
        return ptx_space_name(place->space);
    return kind == OBJECT_STACK ? "local" : "global";
}

/* Mappings that touch are one object, and unmapping its end leaves a shorter one. */
static bool runs_into_unmapped(const device_report *r)
{
    const object *there = objects_find(r->address);
    return there && there->kind == OBJECT_MAPPED && there->state != STATE_LIVE &&
           (there->start == (uint64_t)r->object.hi || there->end == (uint64_t)r->object.lo);
}

static void classify(arena *mem, const device_report *r, finding *f)
{
    static const finding_kind kinds[] = {
        [FAULT_OUT_OF_BOUNDS] = KIND_OUT_OF_BOUNDS, [FAULT_DEAD_OBJECT] = KIND_USE_AFTER_FREE,
        [FAULT_MISALIGNED] = KIND_MISALIGNED,       [FAULT_NO_OBJECT] = KIND_WILD_ACCESS,
        [FAULT_INVALID_FREE] = KIND_INVALID_FREE,   [FAULT_DOUBLE_FREE] = KIND_DOUBLE_FREE,
        [FAULT_DOUBTFUL] = KIND_OUT_OF_BOUNDS,      [FAULT_UNKNOWN_MEMORY] = KIND_WILD_ACCESS};
    f->kind = kinds[r->kind];
    f->doubtful = r->kind == FAULT_DOUBTFUL;
    if (f->kind == KIND_WILD_ACCESS || (r->kind == FAULT_OUT_OF_BOUNDS && runs_into_unmapped(r)))
        explain_missing_object(mem, f);
    else if (r->object.lo)
        f->object = describe_bounds(mem, r);
    if (r->kind == FAULT_DEAD_OBJECT && bounds_home(r->object.info) == HOME_STACK) {
        f->kind = KIND_USE_AFTER_SCOPE;
        f->space = "local";
        f->detail = "the function whose stack held this address has returned";
    }
}

static void classify_mark(const device_report *r, named_object marked, finding *f)
{
    static const char *const spaces[] = {
        [HOME_HOST_RECORDS] = "global", [HOME_SHARED] = "shared", [HOME_STACK] = "local"};
    bounds b = r->object;
    f->kind = r->kind == FAULT_DEAD_OBJECT ? KIND_USE_AFTER_SCOPE : KIND_OUT_OF_BOUNDS;
    f->space = spaces[bounds_home(b.info)];
    f->object = (finding_object){marked.kind, MIN(b.lo, b.hi), MAX(b.lo, b.hi) - MIN(b.lo, b.hi),
                                 marked.name};
}

static bool contradicts_proof(const device_report *r, const place_record *place,
                              const launch_record *launch)
{
    if (settings()->proofs != PROOFS_VERIFY || !launch || place->access == ACCESS_FREE ||
        place->marked.kind ||
        twin_is_joint(r->place))
        return false;
    return !(launch->plan->needs[place->site] &
             (r->kind == FAULT_MISALIGNED ? NEEDS_ALIGNMENT : NEEDS_BOUNDS));
}

static void send_report(const device_report *r, uint64_t count)
{
    const place_record *place = twin_place_record(r->place);
    const launch_record *launch = launch_record_of(r->origin);
    if (!place)
        return;
    arena *mem = arena_create();
    finding f = {.access = place->access,
                 .address = r->address,
                 .size_bytes = r->size_bytes,
                 .count = count,
                 .kernel = launch ? launch->kernel : "?",
                 .function = place->function,
                 .source = frames_of_report(mem, r),
                 .site = (uint32_t)r->place,
                 .host = stack_frames(mem, launch ? launch->stack : NULL)};
    memcpy(f.thread, r->thread, sizeof f.thread);
    memcpy(f.block, r->block, sizeof f.block);
    if (place->marked.kind)
        classify_mark(r, place->marked, &f);
    else
        classify(mem, r, &f);
    f.space = f.space ? f.space : space_name(place, f.object.kind);
    if (contradicts_proof(r, place, launch)) {
        f.kind = KIND_UNSOUND_PROOF;
        f.doubtful = false;
        f.detail = "this access was proved safe, which is a bug in warpsan";
    }
    channel_send_finding(&f);
    arena_destroy(mem);
}

/* The access went ahead. If the device survived it, the address was at least mapped. */
static bool judge_unknown_memory(const context *c, const device_report *r)
{
    uint64_t base, size_bytes;
    const object *o = known_object_at(r->address);
    if ((o && o->state == STATE_LIVE) || (!o && driver_range_at(r->address, &base, &size_bytes)) ||
        (!o && (is_host_memory(r->address) ? allows_host_memory(c) : !c->has_faulted))) {
        channel_send_note("a kernel followed a pointer to memory whose bounds are not known");
        return false;
    }
    send_report(r, 1);
    return true;
}

/* Without counts, a new report stands for one occurrence. Returns whether one may explain a fault.
 */
static bool read_reports(context *c, const uint64_t *counts, bool may_call_driver)
{
    bool explains_fault = false;
    for (size_t i = 0; i < MAX_REPORTS; i++) {
        uint32_t kind = __atomic_load_n(&c->mail->reports[i].kind, __ATOMIC_ACQUIRE);
        if (!kind || kind > FAULT_UNKNOWN_MEMORY)
            continue;
        if (!c->reported_counts)
            c->reported_counts = heap_alloc(MAX_REPORTS * sizeof *c->reported_counts);
        device_report r = c->mail->reports[i];
        uint64_t *reported = &c->reported_counts[i], total = MAX(counts ? counts[i] : 0, 1);
        if (total <= *reported || (kind == FAULT_UNKNOWN_MEMORY && !may_call_driver))
            continue;
        if (kind == FAULT_UNKNOWN_MEMORY)
            explains_fault |= judge_unknown_memory(c, &r);
        else
            send_report(&r, total - *reported);
        *reported = total;
    }
    return explains_fault;
}

static bool take_news(mailbox *mail)
{
    if (__atomic_load_n(&mail->lost_reports, __ATOMIC_RELAXED) == 1) {
        mail->lost_reports = 2;
        channel_send_note("more than %d places were at fault, and the rest are not shown",
                          MAX_REPORTS);
    }
    if (__atomic_load_n(&mail->ended_threads, __ATOMIC_RELAXED) == 1) {
        mail->ended_threads = 2;
        channel_send_note("threads that kept faulting were ended early");
    }
    return __atomic_load_n(&mail->has_news, __ATOMIC_RELAXED) &&
           __atomic_exchange_n(&mail->has_news, 0, __ATOMIC_ACQ_REL);
}

void findings_collect_news(context *c)
{
    if (c->mail && take_news(c->mail)) {
        read_reports(c, NULL, false);
        c->has_unread_counts = true;
    }
}

static bool is_memory_fault(CUresult result)
{
    return result == CUDA_ERROR_ILLEGAL_ADDRESS || result == CUDA_ERROR_MISALIGNED_ADDRESS ||
           result == CUDA_ERROR_INVALID_ADDRESS_SPACE || result == CUDA_ERROR_HARDWARE_STACK_ERROR;
}

void findings_collect(context *c, CUresult result)
{
    bool is_new_fault = is_memory_fault(result) && !c->has_faulted, is_explained = false;
    c->has_faulted |= is_new_fault;
    c->has_unread_counts |= c->mail && take_news(c->mail);
    if (c->mail &&
        (c->has_unread_counts || (c->reported_counts && c->has_unread_work) || is_new_fault)) {
        uint64_t counts[MAX_REPORTS];
        CUstreamCaptureMode mode = relax_capture();
        CUresult read = context_read(c, counts, c->state + offsetof(device_state, report_counts),
                                     sizeof counts);
        restore_capture(mode);
        is_explained = read_reports(c, read == CUDA_SUCCESS ? counts : NULL, true);
        c->has_unread_counts = false;
    }
    if (is_new_fault && !is_explained)
        channel_send_finding(&(finding){KIND_DEVICE_FAULT, .detail = driver_error_name(result),
                                        .count = 1, .kernel = c->last_unchecked_kernel});
}

void findings_after_wait(CUresult result, CUstream stream)
{
    shim_lock();
    context *c = context_current();
    if (c)
        findings_collect(c, result);
    if (stream && result == CUDA_SUCCESS)
        order_note_stream_done(stream);
    retire_async_frees(false);
    shim_unlock();
}

static void *watch(void *unused)
{
    while (nanosleep(&(struct timespec){0, WATCH_INTERVAL_NANOSECONDS}, NULL) == 0) {
        shim_lock();
        VEC_EACH (c, *all_contexts())
            findings_collect_news(*c);
        shim_unlock();
    }
    return unused;
}

/* The thread must not receive signals that are meant for the program. */
void findings_watch(void)
{
    static bool is_started;
    if (is_started)
        return;
    sigset_t all, before;
    pthread_t thread;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    is_started = pthread_create(&thread, NULL, watch, NULL) == 0 && pthread_detach(thread) == 0;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

void findings_note_heap_leaks(context *c)
{
    device_heap heap;
    if (!settings()->leak_check || !c->heap ||
        context_read(c, &heap, c->heap, offsetof(device_heap, quarantine)))
        return;
    size_t count = (size_t)1 << heap.length_bits;
    heap_entry *entries = heap_alloc(count * sizeof *entries);
    c->heap_leaks.count = 0;
    if (context_read(c, entries, c->heap + sizeof heap, count * sizeof *entries) == CUDA_SUCCESS)
        for (const heap_entry *entry = entries; entry < entries + count; entry++)
            if (entry->base && entry->state == BLOCK_LIVE)
                VEC_PUSH(NULL, c->heap_leaks, *entry);
    free(entries);
}

void findings_report_leaks(context *c)
{
    if (!settings()->leak_check)
        return;
    object_list all = objects_all();
    VEC_EACH (at, all) {
        const object *o = *at;
        if (o->context == c && o->state == STATE_LIVE && o->source != FROM_PROGRAM)
            findings_report_call(
                (finding){KIND_LEAK, .address = o->base, .size_bytes = o->size_bytes}, o, NULL);
    }
    VEC_FREE(all);
    while (c->heap_leaks.count) {
        heap_entry entry = VEC_POP(c->heap_leaks);
        finding_object leaked = {OBJECT_HEAP, entry.base, entry.size_bytes,
                                 .allocated = frames_of_place(entry.allocated)};
        channel_send_finding(&(finding){KIND_LEAK, .address = entry.base,
                                        .size_bytes = entry.size_bytes, .count = 1,
                                        .object = leaked});
    }
}
