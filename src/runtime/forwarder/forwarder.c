/* Finds what lies behind the forwarder, and puts the forwarder into what cuGetProcAddress answers.
 */
#include "runtime/forwarder/forwarder.h"

#include "base/map.h"
#include "channel/channel.h"
#include "runtime/core/forwarder_services.h"

#include <dlfcn.h>
#include <pthread.h>

static const forwarder_services *services; /* NULL in a process that is not checked */
static intmap entry_by_next;
static void *shim, *driver;
static __typeof__(&cuGetProcAddress) next_lookup;
static __typeof__(&cuGetProcAddress_v2) next_lookup_v2;

static CUresult missing_function(void)
{
    return CUDA_ERROR_NOT_SUPPORTED;
}

static void *find_next(const char *name)
{
    void *function = dlsym(services ? shim : driver, name);
    return function ? function : (void *)missing_function;
}

static void find_all(void)
{
    shim = dlopen(CHANNEL_SHIM_LINK, RTLD_LAZY | RTLD_NOLOAD);
    driver = dlopen(CHANNEL_DRIVER_LINK, RTLD_LAZY | RTLD_NOLOAD);
    const forwarder_services *offered = dlsym(shim, FORWARDER_SERVICES);
    services = offered && offered->process_is_target() ? offered : NULL;
    for (forwarder_entry *entry = forwarder_entries; entry->name; entry++) {
        void *next = find_next(entry->name);
        intmap_put(&entry_by_next, (uintptr_t)next, entry);
        entry->next = next;
    }
    next_lookup = find_next("cuGetProcAddress");
    next_lookup_v2 = find_next("cuGetProcAddress_v2");
    dlerror(); /* the program must not see that this driver lacks some of them */
}

/* At the first call, not at load: a process that forks before it may or may not be a target. */
static void start(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, find_all);
}

uint64_t forwarder_enter(void)
{
    start();
    return services ? services->mark() : 0;
}

CUresult forwarder_leave(const forwarder_entry *entry, uint64_t mark, CUresult result)
{
    if (result != CUDA_SUCCESS && services)
        services->report(&(failed_call){entry->name, result, entry->was_looked_up, mark});
    return result;
}

static CUresult substitute(CUresult result, void **function)
{
    forwarder_entry *entry = result == CUDA_SUCCESS && function
                                 ? intmap_get(&entry_by_next, (uintptr_t)*function)
                                 : NULL;
    if (entry) {
        entry->was_looked_up = true;
        *function = entry->own;
    }
    return result;
}

CUresult cuGetProcAddress(const char *name, void **function, int version, cuuint64_t flags)
{
    start();
    return substitute(next_lookup(name, function, version, flags), function);
}

CUresult cuGetProcAddress_v2(const char *name, void **function, int version, cuuint64_t flags,
                             CUdriverProcAddressQueryResult *found)
{
    start();
    return substitute(next_lookup_v2(name, function, version, flags, found), function);
}
