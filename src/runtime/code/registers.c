/* A multiprocessor's registers lie in four banks, and each warp takes a multiple of 8 for each of
 * its threads from one bank. */
#include "runtime/code/registers.h"

enum {
    BANKS = 4,
    BANK_REGISTERS = 16384,
    WARP_THREADS = 32,
    REGISTER_STEP = 8,
    MAX_BLOCK_THREADS = 1024,
    LOOK_UP_REGISTERS = 40,
};

static unsigned registers_for_blocks(unsigned blocks, unsigned threads)
{
    unsigned warps = blocks * ((threads + WARP_THREADS - 1) / WARP_THREADS);
    unsigned warps_per_bank = MAX((warps + BANKS - 1) / BANKS, 1);
    return MIN(BANK_REGISTERS / WARP_THREADS / warps_per_bank / REGISTER_STEP * REGISTER_STEP,
               MAX_REGISTERS);
}

unsigned registers_for_one_block(block_shape shape)
{
    return registers_for_blocks(1, shape.threads);
}

unsigned registers_for_launch(CUfunction original, block_shape shape)
{
    if (!shape.is_cooperative && is_disabled(TECHNIQUE_REGISTER_LIMIT))
        return registers_for_one_block(shape);
    int blocks = 1, threads = (int)shape.threads;
    CUresult result = DRIVER(cuOccupancyMaxActiveBlocksPerMultiprocessor)(
        &blocks, original, threads, shape.shared_bytes);
    return registers_for_blocks(result == CUDA_SUCCESS ? MAX(blocks, 1) : 1, shape.threads);
}

unsigned registers_with_look_ups(unsigned limit, block_shape shape)
{
    bool can_spare = !shape.is_cooperative && 2 * shape.threads <= MAX_BLOCK_THREADS;
    return can_spare ? MAX(limit, LOOK_UP_REGISTERS) : limit;
}

unsigned registers_for_any_block(const module *m, const char *kernel_name)
{
    CUfunction original = NULL;
    CUkernel handle;
    int threads = MAX_BLOCK_THREADS;
    if (!m->is_library)
        DRIVER(cuModuleGetFunction)(&original, m->handle, kernel_name);
    else if (DRIVER(cuLibraryGetKernel)(&handle, m->handle, kernel_name) == CUDA_SUCCESS)
        DRIVER(cuKernelGetFunction)(&original, handle);
    if (original)
        DRIVER(cuFuncGetAttribute)(&threads, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK, original);
    return registers_for_blocks(1, threads);
}

occupancy occupancy_of(CUfunction function, const uint32_t shape[3], uint32_t shared_bytes)
{
    int registers = 0, blocks = 0, threads = (int)(shape[0] * shape[1] * shape[2]);
    DRIVER(cuFuncGetAttribute)(&registers, CU_FUNC_ATTRIBUTE_NUM_REGS, function);
    DRIVER(cuOccupancyMaxActiveBlocksPerMultiprocessor)(&blocks, function, threads, shared_bytes);
    return (occupancy){registers, blocks * ((threads + WARP_THREADS - 1) / WARP_THREADS)};
}
