/* Reads the reports that twins leave in the mailbox, and counts their repeats. */
#include "runtime/collect/collect.h"

#include "runtime/code/twin_records.h"
#include "runtime/guarded/scans.h"
#include "runtime/host/tensor_maps.h"
#include "runtime/launch/launch.h"
#include "runtime/libraries/probes.h"
#include "runtime/objects/address_space.h"
#include "runtime/objects/pointers.h"

/* The access went ahead. If the device survived it, the address was at least mapped. Returns
 * whether it is a finding. */
static bool judge_unknown_memory(context *c, const device_report *r)
{
    uint64_t base, size_bytes;
    const object *o = known_object_at(r->address);
    if ((o && o->state == STATE_LIVE) || (!o && driver_range_at(r->address, &base, &size_bytes)) ||
        (!o && (is_host_memory(r->address) ? allows_host_memory(c) : !c->has_faulted))) {
        channel_send_note("a kernel followed a pointer to memory whose bounds are not known");
        return false;
    }
    c->has_device_error |= device_report_send(r, 1);
    return true;
}

/* A stale table of ranges let it go ahead, or the object was not listed. */
static bool judge_unchecked(context *c, device_report r)
{
    const place_record *place = twin_place_record(r.place);
    if (place && place->tool != TOOL_MEMCHECK)
        return device_report_send(&r, 1); /* the tool says what it could not check */
    if (c->has_faulted && address_space_holds(r.address)) {
        r.kind = FAULT_UNKNOWN_MEMORY;
        return judge_unknown_memory(c, &r);
    }
    channel_send_note("some accesses through pointers of unknown origin were not checked");
    return false;
}

/* The device counts launches for such a report. `told` is 0 at first, and then 1 more than those
 * that were counted here. Returns whether the report may explain a fault. */
static bool read_unchecked(context *c, const device_report *r, uint64_t launches, uint64_t *told)
{
    const launch_record *launch = launch_record_of(r->origin);
    run_counters *counters = &shim_run()->counters;
    bool is_finding = false;
    if (!*told) {
        is_finding =
            r->kind == FAULT_UNCHECKED ? judge_unchecked(c, *r) : judge_unknown_memory(c, r);
        *told = 1;
    }
    for (; *told <= launches; ++*told)
        if (!launch || !launch->plan->is_partial)
            counters->partial += counters->partial < counters->checked;
    return is_finding;
}

/* Without counts, a new report stands for one occurrence. Returns whether one may explain a fault.
 */
static bool read_reports(context *c, const uint64_t *counts, bool may_call_driver)
{
    bool explains_fault = false;
    tensor_collect(c);
    for (size_t i = 0; i < MAX_REPORTS; i++) {
        uint32_t kind = __atomic_load_n(&c->mail->reports[i].kind, __ATOMIC_ACQUIRE);
        if (!kind || kind > FAULT_UNCHECKED)
            continue;
        if (!c->reported_counts)
            c->reported_counts = heap_alloc(MAX_REPORTS * sizeof *c->reported_counts);
        device_report r = c->mail->reports[i];
        uint64_t *reported = &c->reported_counts[i], total = MAX(counts ? counts[i] : 0, 1);
        if (kind >= FAULT_UNKNOWN_MEMORY && may_call_driver)
            explains_fault |= read_unchecked(c, &r, counts ? counts[i] : 1, reported);
        if (total <= *reported || kind >= FAULT_UNKNOWN_MEMORY)
            continue;
        c->has_device_error |= device_report_send(&r, total - *reported);
        *reported = total;
    }
    return explains_fault;
}

static bool take_news(mailbox *mail)
{
    if (__atomic_load_n(&mail->lost_reports, __ATOMIC_RELAXED) == 1) {
        mail->lost_reports = 2;
        channel_send_note("nearly %d places were at fault, and there was no room for more",
                          MAX_REPORTS);
        channel_count_lost_findings();
    }
    if (__atomic_load_n(&mail->ended_threads, __ATOMIC_RELAXED) == 1) {
        mail->ended_threads = 2;
        channel_send_note("threads that kept faulting were ended early");
    }
    return __atomic_load_n(&mail->has_news, __ATOMIC_RELAXED) &&
           __atomic_exchange_n(&mail->has_news, 0, __ATOMIC_ACQ_REL);
}

void collect_news(context *c)
{
    if (c->mail && take_news(c->mail)) {
        read_reports(c, NULL, false);
        c->has_unread_counts = true;
    }
    probes_collect(c);
    scans_collect(c);
}

bool collect_reports(context *c, bool is_new_fault)
{
    static uint64_t counts[MAX_REPORTS]; /* under the lock; too large for a small stack */
    if (!c->mail)
        return false;
    c->has_unread_counts |= take_news(c->mail);
    bool may_have_repeats = c->reported_counts && c->has_unread_work;
    if (!c->has_unread_counts && !may_have_repeats && !is_new_fault)
        return false;
    CAPTURE_RELAXED;
    CUresult read =
        context_read(c, counts, c->state + offsetof(device_state, report_counts), sizeof counts);
    c->has_unread_counts = false;
    return read_reports(c, read == CUDA_SUCCESS ? counts : NULL, true);
}
