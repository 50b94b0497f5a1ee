/* Stands in for the shim. It reports a finding, with the true host stack, at each launch through
 * the shared CUDA runtime and at the first call of any runtime into the driver. */
#include "channel/channel.h"

#include <dlfcn.h>
#include <execinfo.h>
#include <link.h>
#include <stdlib.h>

#define EXPORT __attribute__((visibility("default")))

enum { DEPTH = 48 };

static void send_with_stack(finding f)
{
    char program[PATH_MAX];
    void *returns[DEPTH];
    frame stack[DEPTH] = {{0}};
    f.host = (frames){stack, backtrace(returns, DEPTH)};
    for (size_t i = 0; i < f.host.count; i++) {
        Dl_info info;
        struct link_map *map;
        if (!dladdr1(returns[i], &info, (void **)&map, RTLD_DL_LINKMAP))
            continue;
        stack[i].module = *map->l_name ? map->l_name : realpath("/proc/self/exe", program);
        stack[i].offset = (uintptr_t)returns[i] - map->l_addr;
    }
    channel_send_finding(&f);
}

EXPORT int cuGetProcAddress_v2(void)
{
    channel_attach()->counters.processes++;
    send_with_stack((finding){KIND_INVALID_FREE, .access = ACCESS_FREE, .api = "cuMemFree"});
    _Exit(0);
}

EXPORT int __cudaPushCallConfiguration(void)
{
    return 0;
}

EXPORT int __cudaPopCallConfiguration(void)
{
    return 0;
}

EXPORT int __cudaGetKernel(void)
{
    return 0;
}

EXPORT int cudaLaunchKernel(void)
{
    send_with_stack((finding){KIND_WILD_ACCESS, .access = ACCESS_READ, .kernel = getenv("KERNEL")});
    return 0;
}

/* CUDA 13's name for the same. */
EXPORT int __cudaLaunchKernel(void) __attribute__((alias("cudaLaunchKernel")));

/* Tells the test what a checked process is told. */
__attribute__((constructor)) static void send_settings(void)
{
    if (!getenv("SEND_SETTINGS"))
        return;
    const run_settings *s = &channel_attach()->settings;
    channel_send_note("%d %d %d %d %d %u %s", s->proofs, s->leak_check, s->host_pointers_are_errors,
                      s->driver_allocator, s->list_kernels, s->disabled, s->cache_folder);
}
