/* Runs the driver's functions, one thread at a time. */
#include "cpu/exec/builtin.h"

#include "cpu/exec/access.h"
#include "cpu/exec/heap.h"

#include <stdio.h>

/* The function's result is word 0, if it has one. */
static uint64_t *word(caller c, unsigned index)
{
    uint64_t address = row_at(c.warp, c.uop->from[0])[c.lane] + (uint64_t)index * CALL_WORD_BYTES;
    access_form form = {SPACE_LOCAL, CALL_WORD_BYTES, CALL_WORD_BYTES, ACCESS_WRITE};
    return access_lane(c.warp, c.uop, c.lane, address, form);
}

static void print_text(warp *w, bool is_assert)
{
    grid *g = warp_grid(w);
    strbuf *text = &w->worker->text;
    if (!text->length)
        return;
    pthread_mutex_lock(&g->hook);
    if (g->launch->print)
        g->launch->print((str){text->at, text->length}, is_assert, g->launch->context);
    else
        (void)fwrite(text->at, 1, text->length, is_assert ? stderr : stdout);
    pthread_mutex_unlock(&g->hook);
    text->length = 0;
}

/* int vprintf(const char *format, void *arguments) */
static void step_vprintf(warp *w, const uop *u, lane_mask lanes)
{
    EACH_LANE (lane, lanes) {
        caller c = {w, u, lane};
        uint64_t format = *word(c, 1);
        int used = format ? format_printf(c, format, *word(c, 2), &w->worker->text) : -1;
        *word(c, 0) = (uint64_t)used;
        print_text(w, false);
    }
}

/* void __assertfail(const char *test, const char *file, unsigned line, const char *function, ...)
 */
static void step_assertfail(warp *w, const uop *u, lane_mask lanes)
{
    strbuf *text = &w->worker->text;
    const uint32_t *id = w->block->id;
    EACH_LANE (lane, lanes) {
        caller c = {w, u, lane};
        uint32_t thread[3];
        warp_thread_id(w, lane, thread);
        format_string(c, *word(c, 1), SIZE_MAX, text);
        strbuf_printf(text, ":%u: ", (unsigned)*word(c, 2));
        format_string(c, *word(c, 3), SIZE_MAX, text);
        strbuf_printf(text, ": block: [%u,%u,%u], thread: [%u,%u,%u] Assertion `", id[0], id[1],
                      id[2], thread[0], thread[1], thread[2]);
        format_string(c, *word(c, 0), SIZE_MAX, text);
        strbuf_puts(text, "` failed.\n");
        print_text(w, true);
    }
    warp_fault(w, u, first_lane(lanes), EXEC_ASSERT, "an assertion failed");
}

static void allocate(warp *w, const uop *u, lane_mask lanes, bool takes_alignment)
{
    exec_heap *heap = warp_grid(w)->launch->heap;
    EACH_LANE (lane, lanes) {
        caller c = {w, u, lane};
        uint64_t size_bytes = *word(c, 1), align_bytes = takes_alignment ? *word(c, 2) : 0;
        *word(c, 0) = heap ? exec_heap_take(heap, size_bytes, align_bytes) : 0;
    }
}

static void step_malloc(warp *w, const uop *u, lane_mask lanes)
{
    allocate(w, u, lanes, false);
}

static void step_aligned_malloc(warp *w, const uop *u, lane_mask lanes)
{
    allocate(w, u, lanes, true);
}

static void step_free(warp *w, const uop *u, lane_mask lanes)
{
    exec_heap *heap = warp_grid(w)->launch->heap;
    EACH_LANE (lane, lanes) {
        uint64_t address = *word((caller){w, u, lane}, 0);
        if (address && !(heap && exec_heap_give(heap, address)))
            warp_fault(w, u, lane, EXEC_TRAP, "0x%llx is no live block of the heap",
                       (unsigned long long)address);
    }
}

typedef struct {
    const char *name;
    uop_step *step;
    bool uses_heap;
} builtin;

static const builtin *find_builtin(const ptx_function *f)
{
    static const builtin builtins[] = {
        {"vprintf", step_vprintf},     {"__assertfail", step_assertfail},
        {"malloc", step_malloc, true}, {"__nv_aligned_device_malloc", step_aligned_malloc, true},
        {"free", step_free, true},
    };
    for (size_t i = 0; !f->is_defined && i < COUNT_OF(builtins); i++)
        if (text_is(builtins[i].name, f->symbol->name))
            return &builtins[i];
    return NULL;
}

uop_step *builtin_step(const ptx_function *f)
{
    const builtin *found = find_builtin(f);
    return found ? found->step : NULL;
}

bool builtin_uses_heap(const ptx_function *f)
{
    const builtin *found = find_builtin(f);
    return found && found->uses_heap;
}
