/* The table in which a twin looks shadows up, and the shadow of the device's heap. A table never
 * changes, since earlier launches may still be reading it. */
#include "runtime/tools/initcheck/blanks.h"

shadow_span blank_span(const blank *b)
{
    return (shadow_span){b->base, b->size_bytes, b->shadow.address,
                         (uint64_t)b->serial << SOURCE_NUMBER_SHIFT};
}

bool heap_has_shadow(const context *c)
{
    const store *s = store_if_open(c);
    return s && s->heap.address;
}

static void forgive_heap(store *s, CUstream stream)
{
    if (s->heap.address)
        store_clear(s, stream, s->heap);
}

void heaps_forgive(CUstream stream)
{
    stores_visit(forgive_heap, stream);
}

/* The driver's heap is a little larger than its limit. */
static void make_heap_shadow(store *s)
{
    enum { LEAST_BYTES = 1 << 23, SPARE_SHARE = 8 };
    size_t limit_bytes = 0, covered_bytes = LEAST_BYTES;
    VISITING(s->context);
    DRIVER(cuCtxGetLimit)(&limit_bytes, CU_LIMIT_MALLOC_HEAP_SIZE);
    while (covered_bytes < limit_bytes + limit_bytes / SPARE_SHARE)
        covered_bytes *= 2;
    s->heap = store_allocate(s, covered_bytes / 8, 0);
    s->table_generation = 0;
}

static bool list_shadows(store *s, strbuf *spans)
{
    bool has_all = true;
    uint64_t from = 0;
    for (blank *b; (b = blank_overlapping(from, UINT64_MAX));) {
        from = b->base + b->size_bytes;
        if (!blank_heed_scan(b))
            continue;
        if (!blank_get_shadow(b, s, NULL)) {
            has_all = false;
            continue;
        }
        shadow_span span = blank_span(b);
        strbuf_add(spans, (str){(const char *)&span, sizeof span});
    }
    return has_all;
}

static bool send_table(store *s)
{
    shadow_table head = {s->heap.address, s->heap.size_bytes * 8};
    strbuf bytes = {0};
    strbuf_add(&bytes, (str){(const char *)&head, sizeof head});
    bool has_all = list_shadows(s, &bytes);
    head.count = (bytes.length - sizeof head) / sizeof(shadow_span);
    memcpy(bytes.at, &head, sizeof head);
    store_retire(s, &s->table);
    s->table = store_allocate(s, bytes.length, 0);
    VISITING(s->context);
    if (s->table.address % TABLE_ALIGNMENT ||
        (s->table.address &&
         DRIVER(cuMemcpyHtoDAsync_v2)(s->table.address, bytes.at, bytes.length, s->stream)))
        store_retire(s, &s->table);
    s->table_generation = blanks_generation();
    strbuf_free(&bytes);
    return has_all;
}

bool table_prepare(store *s, bool with_heap, uint64_t *address)
{
    if (with_heap && !s->heap.address)
        make_heap_shadow(s);
    bool has_all =
        (s->table.address && s->table_generation == blanks_generation()) || send_table(s);
    *address = s->table.address;
    return has_all && *address && (!with_heap || s->heap.address);
}
