/* Asks the driver for a function's registers and occupancy. */
#include "runtime/code/occupancy.h"

enum { WARP_THREADS = 32 };

occupancy occupancy_of(CUfunction function, const uint32_t shape[3], uint32_t shared_bytes)
{
    int registers = 0, blocks = 0, threads = (int)(shape[0] * shape[1] * shape[2]);
    DRIVER(cuFuncGetAttribute)(&registers, CU_FUNC_ATTRIBUTE_NUM_REGS, function);
    DRIVER(cuOccupancyMaxActiveBlocksPerMultiprocessor)(&blocks, function, threads, shared_bytes);
    return (occupancy){registers, blocks * ((threads + WARP_THREADS - 1) / WARP_THREADS)};
}
