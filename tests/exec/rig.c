/* The host's side of a launch, for tests. */
#include "exec/rig.h"

#include "base/file.h"
#include "ptx/parse.h"

enum { HEAP_BYTES = 1 << 20 };

void *rig_buffer(rig *r, size_t size_bytes)
{
    /* The page after it stays unmapped. */
    size_t mapped_bytes = ALIGN_UP(MAX(size_bytes, 1), EXEC_PAGE_BYTES);
    void *buffer = aligned_alloc(EXEC_PAGE_BYTES, mapped_bytes + EXEC_PAGE_BYTES);
    assert_non_null(buffer);
    VEC_PUSH(r->mem, r->buffers, buffer);
    exec_memory_map(r->launch.memory, (uintptr_t)buffer, mapped_bytes, true);
    return buffer ? memset(buffer, 0, mapped_bytes) : NULL;
}

static void *place(const ptx_symbol *variable, uint64_t size_bytes, unsigned align_bytes, void *r)
{
    (void)variable, (void)align_bytes;
    return rig_buffer(r, size_bytes);
}

static void print(str text, bool is_assert, void *context)
{
    (void)is_assert;
    strbuf_add(&((rig *)context)->printed, text);
}

static rig *load(arena *mem, str ptx)
{
    rig *r = ARENA_NEW(mem, rig);
    r->mem = mem;
    r->launch = (exec_launch){.grid = {1, 1, 1},
                              .block = {1, 1, 1},
                              .memory = exec_memory_create(),
                              .multiprocessors = 4,
                              .print = print,
                              .context = r};
    r->launch.heap = exec_heap_create(rig_buffer(r, HEAP_BYTES), HEAP_BYTES);
    strbuf_puts(&r->printed, "");
    if (ptx_parse_lazily(mem, ptx, &r->module, &r->why) != ST_OK ||
        exec_program_load(r->module, place, r, &r->program, &r->why) != ST_OK)
        fail_msg("%s", r->why.message);
    return r;
}

rig *rig_create(str ptx)
{
    arena *mem = arena_create();
    return load(mem, (str){arena_strndup(mem, ptx.at, ptx.length), ptx.length});
}

rig *rig_create_from_file(const char *path)
{
    arena *mem = arena_create();
    str ptx = {0};
    diag d;
    if (file_read(mem, path, &ptx, &d) != ST_OK)
        fail_msg("%s", d.message);
    return load(mem, ptx);
}

void rig_destroy(rig *r)
{
    exec_program_destroy(r->program);
    exec_heap_destroy(r->launch.heap);
    exec_memory_destroy(r->launch.memory);
    VEC_EACH (buffer, r->buffers)
        free(*buffer);
    strbuf_free(&r->printed);
    arena_destroy(r->mem);
}

exec_result rig_run(rig *r, const char *kernel, uint32_t blocks, uint32_t threads,
                    const void *arguments)
{
    exec_kernel *found = exec_program_kernel(r->program, kernel);
    assert_non_null(found);
    r->launch.grid[0] = blocks;
    r->launch.block[0] = threads;
    r->launch.arguments = arguments;
    return exec_run(found, &r->launch, &r->why);
}

void rig_expect_ok(rig *r, const char *kernel, uint32_t blocks, uint32_t threads,
                   const void *arguments)
{
    if (rig_run(r, kernel, blocks, threads, arguments) != EXEC_OK)
        fail_msg("%s\n%.400s", r->why.message, r->printed.at);
}
