/* Reports the buffers and the blocks of the device heap that a context never freed. */
#include "runtime/code/twin_records.h"
#include "runtime/collect/collect.h"

void leaks_read_heap(context *c)
{
    device_heap heap;
    if (!settings()->leak_check || !c->heap ||
        context_read(c, &heap, c->heap, offsetof(device_heap, quarantine)))
        return;
    size_t count = (size_t)1 << heap.length_bits;
    heap_entry *entries = heap_alloc(count * sizeof *entries);
    c->heap_leaks.count = 0;
    if (context_read(c, entries, (uintptr_t)heap.entries, count * sizeof *entries) == CUDA_SUCCESS)
        for (const heap_entry *entry = entries; entry < entries + count; entry++)
            if (entry->base && entry->state == BLOCK_LIVE)
                VEC_PUSH(NULL, c->heap_leaks, *entry);
    free(entries);
}

void leaks_report(context *c)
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
