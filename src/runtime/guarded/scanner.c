/* The kernels that fill and scan canaries, and the host memory that they answer in. */
#include "runtime/guarded/scanner.h"

#include "runtime/code/compile.h"

#include <sys/mman.h>

enum { THREADS = 128, REGISTERS = 32 };

/* A block takes one stretch. Each byte of the pattern depends on its address, so that a copy from
 * one gap to another shows. It lies in 0x81 to 0x90, so that floats of any width are nearly zero:
 * adding to one changes it, and a library that reads past its buffer meets no NaN. */
static const char kernels[] =
    ".version 6.3\n.target sm_75\n.address_size 64\n"
    ".visible .entry warpsan_scan(.param .u64 results, .param .align 8 .b8 stretches[960])\n"
    "{\n"
    "  .shared .align 4 .u32 first;\n"
    "  .shared .align 4 .u32 end;\n"
    "  .reg .pred %follows, %done, %intact;\n"
    "  .reg .u32 %block, %at, %size, %want, %got, %first, %end;\n"
    "  .reg .u64 %entry, %start, %address, %wide;\n"
    "  mov.u32 %block, %ctaid.x;\n"
    "  mov.u32 %at, %tid.x;\n"
    "  mov.u64 %entry, stretches;\n"
    "  mad.wide.u32 %entry, %block, 16, %entry;\n"
    "  ld.param.u64 %start, [%entry];\n"
    "  ld.param.u32 %size, [%entry+8];\n"
    "  setp.ne.u32 %follows, %at, 0;\n"
    "  @!%follows st.shared.u32 [first], 0xffffffff;\n"
    "  @!%follows st.shared.u32 [end], 0;\n"
    "  mov.u32 %first, 0xffffffff;\n"
    "  mov.u32 %end, 0;\n"
    "  bar.sync 0;\n"
    "NEXT:\n"
    "  setp.ge.u32 %done, %at, %size;\n"
    "  @%done bra ANSWER;\n"
    "  cvt.u64.u32 %wide, %at;\n"
    "  add.u64 %address, %start, %wide;\n"
    "  mul.lo.u64 %wide, %address, 0x9e3779b97f4a7c15;\n"
    "  mul.lo.u64 %wide, %wide, %address;\n"
    "  shr.u64 %wide, %wide, 60;\n"
    "  cvt.u32.u64 %want, %wide;\n"
    "  add.u32 %want, %want, 0x81;\n"
    "  ld.volatile.global.u8 %got, [%address];\n"
    "  setp.eq.u32 %intact, %got, %want;\n"
    "  @!%intact st.volatile.global.u8 [%address], %want;\n"
    "  @!%intact min.u32 %first, %first, %at;\n"
    "  @!%intact add.u32 %end, %at, 1;\n"
    "  add.u32 %at, %at, 128;\n"
    "  bra NEXT;\n"
    "ANSWER:\n"
    "  red.shared.min.u32 [first], %first;\n"
    "  red.shared.max.u32 [end], %end;\n"
    "  membar.gl;\n"
    "  bar.sync 0;\n"
    "  @%follows ret;\n"
    "  ld.shared.u32 %first, [first];\n"
    "  ld.shared.u32 %end, [end];\n"
    "  mov.b64 %wide, {%first, %end};\n"
    "  ld.param.u64 %address, [results];\n"
    "  mad.wide.u32 %address, %block, 8, %address;\n"
    "  membar.sys;\n"
    "  st.volatile.global.u64 [%address], %wide;\n"
    "  ret;\n"
    "}\n"
    ".visible .entry warpsan_trap()\n{\n  trap;\n}\n";

_Static_assert(sizeof(stretch[SCANNER_STRETCHES]) == 960 && THREADS == 128, "as in the PTX");

/* A damage, which is never all zero. */
typedef uint64_t slot_results[SCANNER_STRETCHES];

struct scanner {
    bool works;
    CUfunction scan, trap;
    CUstream stream;
    slot_results *results;
    CUdeviceptr results_on_device;
};

static status load(const context *c, scanner *s, diag *d)
{
    CUmodule module;
    compile_job job = {.device = c->device,
                       .sm = c->sm,
                       .text = {kernels, sizeof kernels - 1},
                       .optimise = true,
                       .max_registers = REGISTERS};
    arena *mem = arena_create();
    status st = compile_load(job, compile_to_code(mem, job), &module, d);
    arena_destroy(mem);
    if (st != ST_OK)
        return ST_SYSTEM;
    CUresult result = DRIVER(cuModuleGetFunction)(&s->scan, module, "warpsan_scan");
    if (result == CUDA_SUCCESS)
        result = DRIVER(cuModuleGetFunction)(&s->trap, module, "warpsan_trap");
    if (result == CUDA_SUCCESS)
        result = context_create_stream(c, &s->stream);
    if (result == CUDA_SUCCESS)
        result = context_map_pages(SCANNER_SLOTS * sizeof *s->results, (void **)&s->results,
                                   &s->results_on_device);
    return result ? DIAG(d, ST_SYSTEM, "%s", driver_error_name(result)) : ST_OK;
}

scanner *scanner_of(context *c)
{
    if (!c->scanner && !c->is_broken) {
        c->scanner = heap_alloc(sizeof *c->scanner);
        VISITING(c);
        diag d;
        c->scanner->works = load(c, c->scanner, &d) == ST_OK;
        if (!c->scanner->works)
            channel_send_note(
                "buffers have no canaries, for want of the kernel that fills them: %s", d.message);
    }
    return c->scanner && c->scanner->works ? c->scanner : NULL;
}

void scanner_destroy(context *c)
{
    if (c->scanner && c->scanner->results)
        munmap(c->scanner->results, SCANNER_SLOTS * sizeof *c->scanner->results);
    free(c->scanner);
    c->scanner = NULL;
}

CUstream scanner_stream(const scanner *s)
{
    return s->stream;
}

CUresult scanner_launch(scanner *s, CUstream stream, unsigned slot,
                        const stretch stretches[SCANNER_STRETCHES], unsigned count)
{
    CUdeviceptr results = s->results_on_device + slot * sizeof *s->results;
    void *parameters[] = {&results, (void *)stretches};
    return DRIVER(cuLaunchKernel)(s->scan, count, 1, 1, THREADS, 1, 1, 0, stream, parameters, NULL);
}

void scanner_clear(scanner *s, unsigned slot, unsigned count)
{
    for (unsigned i = 0; i < count; i++)
        __atomic_store_n(&s->results[slot][i], 0, __ATOMIC_RELAXED);
}

bool scanner_read(const scanner *s, unsigned slot, unsigned index, damage *out)
{
    uint64_t result = __atomic_load_n(&s->results[slot][index], __ATOMIC_ACQUIRE);
    *out = (damage){(uint32_t)result, (uint32_t)(result >> 32)};
    return result;
}

CUresult scanner_break_context(scanner *s)
{
    CUresult result = DRIVER(cuLaunchKernel)(s->trap, 1, 1, 1, 1, 1, 1, 0, s->stream, NULL, NULL);
    return result ? result : DRIVER(cuStreamSynchronize)(s->stream);
}
