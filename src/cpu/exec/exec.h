/* Runs PTX on the host's cores. Device addresses are host addresses.
 *
 * Like a GPU, the executor stops a launch only for an access that is misaligned or that leaves the
 * mapped pages, the block's shared memory or the thread's stack. Any thread may call any of these
 * functions, and several launches may run at once. */
#ifndef WARPSAN_CPU_EXEC_EXEC_H
#define WARPSAN_CPU_EXEC_EXEC_H

#include "base/diag.h"
#include "ir/ir.h"

/* ---- The pages that kernels may touch ---- */

typedef struct exec_memory exec_memory;

enum { EXEC_PAGE_BYTES = 4096 };

exec_memory *exec_memory_create(void);
void exec_memory_destroy(exec_memory *memory);

/* Both cover every page that the range touches. Pages are counted, so ranges may overlap, and each
 * unmap undoes one map with the same `writable`. The host must keep an unmapped page accessible
 * until the launches that were running at the time have ended. */
void exec_memory_map(exec_memory *memory, uint64_t address, uint64_t size_bytes, bool writable);
void exec_memory_unmap(exec_memory *memory, uint64_t address, uint64_t size_bytes, bool writable);

/* ---- The heap behind malloc and free in kernels ---- */

typedef struct exec_heap exec_heap;

/* Hands out the caller's memory, which the caller maps. The heap's records lie elsewhere. */
exec_heap *exec_heap_create(void *base, uint64_t size_bytes);
void exec_heap_destroy(exec_heap *heap);

/* ---- Textures and surfaces ---- */

typedef enum {
    EXEC_EDGE_WRAP,
    EXEC_EDGE_CLAMP,
    EXEC_EDGE_MIRROR,
    EXEC_EDGE_BORDER
} exec_texture_edge;

enum {
    EXEC_TEXTURE_SCALES_COORDINATES = 1, /* they run from 0 to 1 */
    EXEC_TEXTURE_SCALES_VALUES = 2,      /* integers are read as floats of at most 1 */
    EXEC_TEXTURE_BLENDS = 4,             /* linear filtering */
};

/* The handle of a texture or surface object is the address of one of these, in mapped memory. */
typedef struct {
    uint64_t handle; /* its own address */
    uint64_t address, row_bytes;
    uint32_t size[3]; /* in texels, at least 1; layers and a cube's faces count as depth */
    ptx_type type;    /* of a channel: an integer of up to 32 bits, f16 or f32 */
    uint32_t channels;
    uint32_t flags;
    exec_texture_edge edges[3];
    uint32_t border[4]; /* as a kernel gets it */
} exec_texture;

/* ---- Programs ---- */

typedef struct exec_program exec_program;
typedef struct exec_kernel exec_kernel;

/* Returns zeroed and mapped memory for a .global or .const variable, or NULL if there is none. */
typedef void *exec_place_variable(const ptx_symbol *variable, uint64_t size_bytes,
                                  unsigned align_bytes, void *context);

/* Places and initialises the module's variables. Bodies are parsed and decoded when first needed,
 * so the module must outlive the program, and nothing else may use its arena meanwhile. */
status exec_program_load(ptx_module *module, exec_place_variable *place, void *context,
                         exec_program **out, diag *d);
void exec_program_destroy(exec_program *program);

/* The address of a .global or .const variable, or NULL. `symbol` may be NULL. */
void *exec_program_variable(exec_program *program, const char *name, const ptx_symbol **symbol);

/* NULL if the module defines no such kernel. The program owns the result. */
exec_kernel *exec_program_kernel(exec_program *program, const char *name);

typedef struct {
    uint32_t static_shared_bytes; /* its own and its callees' */
    uint32_t local_bytes;         /* the variables of its deepest chain of calls */
    uint32_t const_bytes;
    uint32_t param_bytes;
    uint32_t max_threads;         /* from .maxntid or .reqntid; else 1024 */
    uint32_t required_block[3];   /* from .reqntid; else zeros */
    uint32_t required_cluster[3]; /* from .reqnctapercluster; else zeros */
    bool uses_heap;               /* it can reach malloc or free */
} exec_attributes;

/* Fails if the body of the kernel, or of a function that it calls, does not parse. */
status exec_kernel_attributes(exec_kernel *kernel, exec_attributes *out, diag *d);

/* ---- Launches ---- */

/* Receives the whole text of one printf or one failed assert, one call at a time. */
typedef void exec_printer(str text, bool is_assert, void *context);

/* The caller has checked the dimensions and sizes against its device's limits. */
typedef struct {
    uint32_t grid[3], block[3];
    uint32_t cluster[3]; /* zeros for none */
    uint32_t dynamic_shared_bytes;
    const void *arguments; /* laid out by ptx_param_offset */
    bool cooperative;      /* all blocks run at once, and may synchronise the grid */

    exec_memory *memory;
    exec_heap *heap;          /* without one, malloc returns NULL */
    uint32_t stack_bytes;     /* cudaLimitStackSize: the allowance for recursion and alloca */
    uint32_t multiprocessors; /* %nsmid; 0 counts as 1 */
    uint32_t max_workers;     /* host threads; 0 for one on each core */
    uint64_t submitted_ns;    /* for an observer: when the program asked for it (CLOCK_MONOTONIC) */

    exec_printer *print; /* NULL writes printf to stdout and asserts to stderr */
    void *context;       /* for it */
} exec_launch;

typedef enum {
    EXEC_OK,
    EXEC_ILLEGAL_ADDRESS,    /* CUDA_ERROR_ILLEGAL_ADDRESS; a stack overflow too */
    EXEC_MISALIGNED_ADDRESS, /* CUDA_ERROR_MISALIGNED_ADDRESS */
    EXEC_INVALID_SPACE,      /* CUDA_ERROR_INVALID_ADDRESS_SPACE: an atomic on local memory */
    EXEC_INVALID_PC,         /* CUDA_ERROR_INVALID_PC: a call to what is no function */
    EXEC_TRAP,               /* CUDA_ERROR_LAUNCH_FAILED: trap, or a bad free */
    EXEC_ASSERT,             /* CUDA_ERROR_ASSERT */
    EXEC_DEADLOCK,           /* threads wait at barriers that can never open; a GPU would hang */
    EXEC_OUT_OF_RESOURCES,   /* the host refused memory for the blocks */
    EXEC_UNSUPPORTED,        /* an instruction or function that we lack, or PTX that is invalid */
} exec_result;

/* Returns when the grid has ended. Unless that is EXEC_OK, `d` names the kernel, the PTX line, the
 * instruction and the thread. */
exec_result exec_run(exec_kernel *kernel, const exec_launch *launch, diag *d);

#endif
