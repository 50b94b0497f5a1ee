/* Shadows come from a stream-ordered pool, so that neither making nor freeing one waits. */
#include "runtime/tools/initcheck/store.h"

#include "instrument/initcheck/pass.h"
#include "runtime/code/tool.h"
#include "runtime/objects/events.h"

enum { THREADS = 256, MAX_BLOCKS = 1024, REGISTERS = 64 };

/* To free shadows takes an event, so small ones go together. */
enum { RETIRED_TOGETHER = 16, RETIRED_ALONE_BYTES = 1 << 20 };

enum { KEPT_BYTES = 256 << 20 }; /* by the pool, when they are free */

static VEC(store *) stores;
static unsigned launches_under_way; /* which may have been given shadows that are retired by now */

static store *store_of(const context *c)
{
    VEC_EACH (s, stores)
        if ((*s)->context == c)
            return *s;
    return NULL;
}

store *store_if_open(const context *c)
{
    store *s = store_of(c);
    return s && s->is_open ? s : NULL;
}

void stores_visit(void (*visit)(store *s, CUstream stream), CUstream stream)
{
    VEC_EACH (s, stores)
        if ((*s)->is_open)
            visit(*s, stream);
}

static status load_kernels(store *s, diag *d)
{
    const context *c = s->context;
    CUmodule loaded;
    strbuf text = {0};
    arena *mem = arena_create();
    status st = initcheck_print_kernels(mem, compile_newest_version(), &text, d);
    compile_job job = {.device = c->device,
                       .sm = c->sm,
                       .text = {text.at, text.length},
                       .optimise = true,
                       .max_registers = REGISTERS};
    if (st == ST_OK)
        st = compile_load(job, compile_to_code(mem, job), &loaded, d);
    arena_destroy(mem);
    strbuf_free(&text);
    if (st == ST_OK && (DRIVER(cuModuleGetFunction)(&s->copy_bits, loaded, COPY_BITS_KERNEL) ||
                        DRIVER(cuModuleGetFunction)(&s->find_bits, loaded, FIND_BITS_KERNEL)))
        return DIAG(d, ST_NOT_FOUND, "its kernels did not load");
    return st;
}

static status create_parts(store *s, diag *d)
{
    VISITING(s->context);
    CUmemPoolProps on_device = {CU_MEM_ALLOCATION_TYPE_PINNED,
                                .location = {CU_MEM_LOCATION_TYPE_DEVICE, s->context->device}};
    CUresult result = context_create_stream(s->context, &s->stream);
    if (result == CUDA_SUCCESS)
        result = DRIVER(cuEventCreate)(&s->prepared, CU_EVENT_DISABLE_TIMING);
    if (result == CUDA_SUCCESS)
        result = DRIVER(cuMemPoolCreate)(&s->pool, &on_device);
    if (result == CUDA_SUCCESS)
        result = DRIVER(cuMemPoolSetAttribute)(s->pool, CU_MEMPOOL_ATTR_RELEASE_THRESHOLD,
                                               &(uint64_t){KEPT_BYTES});
    return result ? DIAG(d, ST_SYSTEM, "%s", driver_error_name(result)) : load_kernels(s, d);
}

store *store_open(context *c)
{
    if (store_if_open(c) || c->is_broken || twin_load_would_hang(c) || c->has_ended)
        return store_if_open(c);
    store *s = store_of(c);
    diag d;
    if (s)
        return store_if_open(c);
    VEC_PUSH(NULL, stores, s = heap_alloc(sizeof *s));
    s->context = c;
    if (!(s->is_open = create_parts(s, &d) == ST_OK))
        channel_send_note("initcheck can keep no shadow memory: %s", d.message);
    return store_if_open(c);
}

ON(context_ended, context *c)
{
    store *s = store_of(c);
    if (!s)
        return;
    VEC_EACH (at, stores)
        if (*at == s)
            *at = VEC_LAST(stores);
    stores.count--;
    if (s->pool)
        DRIVER(cuMemPoolDestroy)(s->pool);
    VEC_FREE(s->retired);
    VEC_FREE(s->leaving);
    free(s);
}

/* ---- Memory ---- */

static void free_all(store *s, shadow_list *list)
{
    while (list->count)
        DRIVER(cuMemFreeAsync)(VEC_POP(*list).address, s->stream);
}

static bool is_worth_an_event(const store *s)
{
    size_t size_bytes = 0;
    VEC_EACH (memory, s->retired)
        if ((size_bytes += memory->size_bytes + RETIRED_ALONE_BYTES / RETIRED_TOGETHER) >=
            RETIRED_ALONE_BYTES)
            return true;
    return false;
}

static void reclaim(store *s, __attribute__((unused)) CUstream stream)
{
    if (!s->left && !is_worth_an_event(s))
        return;
    VISITING(s->context);
    if (s->left && DRIVER(cuEventQuery)(s->left) == CUDA_SUCCESS) {
        free_all(s, &s->leaving);
        DRIVER(cuEventDestroy_v2)(s->left);
        s->left = NULL;
    }
    if (s->left || launches_under_way || !is_worth_an_event(s) ||
        !(s->left = context_record_event(s->context)))
        return;
    shadow_list emptied = s->leaving;
    s->leaving = s->retired;
    s->retired = emptied;
}

ON(launch_begun, void)
{
    launches_under_way++;
}

ON(launch_queued, __attribute__((unused)) CUstream stream, __attribute__((unused)) bool has_started)
{
    launches_under_way--;
    stores_visit(reclaim, NULL);
}

ON(host_waited, __attribute__((unused)) CUresult *result, __attribute__((unused)) CUstream stream)
{
    if (!tool_is_chosen(TOOL_INITCHECK))
        return;
    LOCKED;
    stores_visit(reclaim, NULL);
}

void store_give_back(store *s)
{
    VISITING(s->context);
    if (!launches_under_way) {
        free_all(s, &s->leaving);
        free_all(s, &s->retired);
    }
    DRIVER(cuStreamSynchronize)(s->stream);
    DRIVER(cuMemPoolTrimTo)(s->pool, 0);
}

shadow_memory store_allocate(store *s, size_t size_bytes, uint8_t fill)
{
    VISITING(s->context);
    shadow_memory made = {0, size_bytes};
    s->has_new_work = true;
    if (DRIVER(cuMemAllocFromPoolAsync)(&made.address, size_bytes, s->pool, s->stream)) {
        channel_send_note(
            "there is no room for the shadows of some buffers, which count as written");
        return (shadow_memory){0};
    }
    if (DRIVER(cuMemsetD8Async)(made.address, fill, size_bytes, s->stream))
        store_retire(s, &made);
    return made;
}

void store_retire(store *s, shadow_memory *memory)
{
    if (s && memory->address)
        VEC_PUSH(NULL, s->retired, *memory);
    *memory = (shadow_memory){0};
}

/* ---- Work ---- */

CUstream store_stream_for(store *s, CUstream wanted)
{
    if (!wanted || context_current() != s->context) {
        s->has_new_work = true;
        return s->stream;
    }
    CAPTURE_RELAXED;
    if (s->has_new_work)
        s->is_preparing = DRIVER(cuEventRecord)(s->prepared, s->stream) == CUDA_SUCCESS;
    else if (s->is_preparing)
        s->is_preparing = DRIVER(cuEventQuery)(s->prepared) == CUDA_ERROR_NOT_READY;
    s->has_new_work = false;
    if (s->is_preparing)
        DRIVER(cuStreamWaitEvent)(wanted, s->prepared, 0);
    return wanted;
}

static bool launch(const store *s, CUfunction f, CUstream stream, uint64_t words, void **parameters)
{
    VISITING(s->context);
    unsigned blocks = MIN(words / THREADS + 1, s->context->is_cpu_device ? 1U : MAX_BLOCKS);
    return !DRIVER(cuLaunchKernel)(f, blocks, 1, 1, THREADS, 1, 1, 0, stream, parameters, NULL);
}

bool store_copy_bits(store *s, CUstream stream, bit_box to, bit_box from, box_extent extent)
{
    uint64_t words = (extent.width / SHADOW_WORD_BITS + 1) * extent.height * extent.depth;
    return launch(s, s->copy_bits, stream, words, (void *[]){&to, &from, &extent});
}

bool store_find_bits(store *s, CUstream stream, shadow_memory words, CUdeviceptr found)
{
    uint64_t count = words.size_bytes / sizeof(uint32_t);
    return launch(s, s->find_bits, stream, count, (void *[]){&words.address, &count, &found});
}

void store_clear(store *s, CUstream stream, shadow_memory words)
{
    stream = store_stream_for(s, stream);
    VISITING(s->context);
    DRIVER(cuMemsetD8Async)(words.address, 0, words.size_bytes, stream);
}
