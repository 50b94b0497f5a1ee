/* What the host finds by itself: calls that are at fault, and leaks. */
#include "runtime/objects/findings.h"

#include "runtime/collect/device_reports.h"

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

void findings_report_use(finding_kind kind, const object *o, const ordered_use *use,
                         const char *detail)
{
    findings_report_call((finding){.kind = kind,
                                   .doubtful = use->is_doubtful,
                                   .detail = detail,
                                   .access = use->access,
                                   .address = o ? o->base : 0,
                                   .object.argument = use->argument,
                                   .kernel = use->kernel,
                                   .source = use->source,
                                   .api = use->api},
                         o, use->stack);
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
        if (o->context == c && o->state == STATE_LIVE && o->source != FROM_PROGRAM &&
            o->source != FROM_PEER)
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
