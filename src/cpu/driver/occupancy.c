/* Occupancy, as threads and shared memory limit it. */
#include "cpu/driver/module.h"

enum { MULTIPROCESSOR_SHARED_BYTES = MAX_SHARED_BYTES + RESERVED_SHARED_BYTES };

static size_t max_dynamic_shared_bytes(CUfunction function)
{
    return function_attribute(function, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES);
}

int function_occupancy(CUfunction function, unsigned block_threads, size_t dynamic_shared_bytes)
{
    if (!block_threads || block_threads > function->needs.max_threads ||
        dynamic_shared_bytes > max_dynamic_shared_bytes(function))
        return 0;
    size_t by_threads = THREADS_PER_MULTIPROCESSOR / (ALIGN_UP(block_threads, WARP_THREADS));
    size_t by_shared = MULTIPROCESSOR_SHARED_BYTES / (function->needs.static_shared_bytes +
                                                      dynamic_shared_bytes + RESERVED_SHARED_BYTES);
    return MIN(MIN(by_threads, by_shared), BLOCKS_PER_MULTIPROCESSOR);
}

CUresult cuOccupancyMaxActiveBlocksPerMultiprocessor(int *blocks, CUfunction function,
                                                     int block_threads, size_t shared_bytes)
{
    ENTER_CONTEXT(ctx);
    TRY(function_get(function, ctx, &function));
    REQUIRE(block_threads > 0);
    ANSWER(blocks, function_occupancy(function, block_threads, shared_bytes));
}

CUresult cuOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(int *blocks, CUfunction function,
                                                              int block_threads,
                                                              size_t shared_bytes, unsigned flags)
{
    REQUIRE(flags <= CU_OCCUPANCY_DISABLE_CACHING_OVERRIDE);
    return cuOccupancyMaxActiveBlocksPerMultiprocessor(blocks, function, block_threads,
                                                       shared_bytes);
}

CUresult cuOccupancyMaxPotentialBlockSize(int *grid_blocks, int *block_threads, CUfunction function,
                                          CUoccupancyB2DSize shared_bytes_for, size_t shared_bytes,
                                          int limit)
{
    ENTER_CONTEXT(ctx);
    TRY(function_get(function, ctx, &function));
    REQUIRE(grid_blocks && block_threads && limit >= 0);
    int most = MIN(limit ? limit : MAX_BLOCK_THREADS, (int)function->needs.max_threads);
    int best_blocks = 0, best_threads = 0;
    for (int threads = most; threads > 0; threads = (threads - 1) / WARP_THREADS * WARP_THREADS) {
        size_t bytes = shared_bytes_for ? shared_bytes_for(threads) : shared_bytes;
        int blocks = function_occupancy(function, threads, bytes);
        if (blocks * threads > best_blocks * best_threads) {
            best_blocks = blocks;
            best_threads = threads;
        }
    }
    *grid_blocks = best_blocks * MULTIPROCESSORS;
    ANSWER(block_threads, best_threads);
}

CUresult cuOccupancyMaxPotentialBlockSizeWithFlags(int *grid_blocks, int *block_threads,
                                                   CUfunction function,
                                                   CUoccupancyB2DSize shared_bytes_for,
                                                   size_t shared_bytes, int limit, unsigned flags)
{
    REQUIRE(flags <= CU_OCCUPANCY_DISABLE_CACHING_OVERRIDE);
    return cuOccupancyMaxPotentialBlockSize(grid_blocks, block_threads, function, shared_bytes_for,
                                            shared_bytes, limit);
}

CUresult cuOccupancyAvailableDynamicSMemPerBlock(size_t *shared_bytes, CUfunction function,
                                                 int blocks, int block_threads)
{
    ENTER_CONTEXT(ctx);
    TRY(function_get(function, ctx, &function));
    REQUIRE(blocks > 0 && block_threads > 0);
    REQUIRE(blocks <= function_occupancy(function, block_threads, 0));
    size_t room_bytes = MULTIPROCESSOR_SHARED_BYTES / blocks - RESERVED_SHARED_BYTES -
                        function->needs.static_shared_bytes;
    ANSWER(shared_bytes, MIN(room_bytes, max_dynamic_shared_bytes(function)));
}

CUresult cuOccupancyMaxPotentialClusterSize(int *blocks, CUfunction function,
                                            const CUlaunchConfig *config)
{
    ENTER_CONTEXT(ctx);
    TRY(function_get(function, ctx, &function));
    REQUIRE(config);
    bool large = function_attribute(function, CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED);
    ANSWER(blocks, large ? MAX_CLUSTER_BLOCKS : PORTABLE_CLUSTER_BLOCKS);
}

/* A cluster takes one slot on each of several multiprocessors; we promise room for one. */
CUresult cuOccupancyMaxActiveClusters(int *clusters, CUfunction function,
                                      const CUlaunchConfig *config)
{
    int blocks;
    REQUIRE(config);
    TRY(cuOccupancyMaxActiveBlocksPerMultiprocessor(
        &blocks, function, config->blockDimX * config->blockDimY * config->blockDimZ,
        config->sharedMemBytes));
    ANSWER(clusters, blocks > 0);
}
