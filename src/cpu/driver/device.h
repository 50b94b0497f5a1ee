/* What the CPU device claims to be. Its limits are those of a Hopper GPU. */
#ifndef WARPSAN_CPU_DRIVER_DEVICE_H
#define WARPSAN_CPU_DRIVER_DEVICE_H

#include "cpu/driver/driver.h"

enum {
    MAX_DEVICES = 8,
    /* Few, so that a grid sized to fill the device stays cheap. */
    MULTIPROCESSORS = 4,
    WARP_THREADS = 32,
    MAX_BLOCK_THREADS = 1024,
    MAX_BLOCK_DEPTH = 64,
    MAX_GRID_WIDTH = INT32_MAX,
    MAX_GRID_HEIGHT = 65535,
    MAX_CLUSTER_BLOCKS = 16,
    PORTABLE_CLUSTER_BLOCKS = 8,
    THREADS_PER_MULTIPROCESSOR = 2048,
    BLOCKS_PER_MULTIPROCESSOR = 32,
    DEFAULT_SHARED_BYTES = 48 * 1024,
    MAX_SHARED_BYTES = 227 * 1024,
    RESERVED_SHARED_BYTES = 1024,
    PITCH_ALIGNMENT_BYTES = 512,
    TEXTURE_PITCH_UNIT_BYTES = 32,
    MAX_TEXTURE_WIDTH = 1 << 17,
    MAX_TEXTURE_HEIGHT = 1 << 16,
    MAX_TEXTURE_DEPTH = 1 << 14,
    MAX_LINEAR_TEXTURE_WIDTH = 1 << 28,
    HIGHEST_STREAM_PRIORITY = -5,
};

typedef struct {
    int count;
    unsigned sm; /* 90 for compute capability 9.0 */
    bool launches_block;
    bool explains_faults;
    uint64_t memory_bytes;
} device_settings;

/* Constant once cuInit has succeeded. */
extern device_settings devices;

/* Reads the environment. */
CUresult devices_configure(void);

#define REQUIRE_DEVICE(device) \
    REQUIRE_OR((device) >= 0 && (device) < devices.count, CUDA_ERROR_INVALID_DEVICE)
#define ENTER_DEVICE(device) \
    ENTER();                 \
    REQUIRE_DEVICE(device)

#endif
