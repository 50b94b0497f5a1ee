/* Start-up, the driver's lock, and the record of valid handles. */
#include "cpu/driver/driver.h"

#include "base/map.h"
#include "cpu/driver/device.h"
#include "cpu/driver/keys.h"

#include "base/clock.h"

#include <string.h>
#include <time.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static _Thread_local unsigned lock_depth;
static _Atomic CUresult state = CUDA_ERROR_NOT_INITIALIZED;
static intmap handles;

/* A child has none of the threads that run work, so, as with a GPU, it cannot use the driver. */
static void disable_in_child(void)
{
    state = CUDA_ERROR_NOT_INITIALIZED;
}

static void initialise(void)
{
    pthread_atfork(NULL, NULL, disable_in_child);
    keys_start();
    state = devices_configure();
}

CUresult cuInit(unsigned flags)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    REQUIRE(!flags);
    pthread_once(&once, initialise);
    return state;
}

CUresult cuDriverGetVersion(int *version)
{
    ANSWER(version, CUDA_VERSION);
}

CUresult driver_enter(void)
{
    CUresult result = state;
    if (!result && !lock_depth++)
        driver_relock(1);
    return result;
}

void driver_leave(const CUresult *entered)
{
    if (!*entered && !--lock_depth)
        driver_unlock();
}

unsigned driver_unlock(void)
{
    unsigned depth = lock_depth;
    lock_depth = 0;
    pthread_mutex_unlock(&lock);
    keys_act_as_host();
    return depth;
}

void driver_relock(unsigned depth)
{
    pthread_mutex_lock(&lock);
    lock_depth = depth;
    keys_act_as_device();
}

bool driver_wait(pthread_cond_t *condition, uint64_t deadline_ns)
{
    if (!deadline_ns)
        return pthread_cond_wait(condition, &lock) == 0;
    struct timespec deadline = {deadline_ns / NS_PER_SECOND, deadline_ns % NS_PER_SECOND};
    return pthread_cond_clockwait(condition, &lock, CLOCK_MONOTONIC, &deadline) == 0;
}

uint64_t driver_new_id(void)
{
    static uint64_t last;
    return ++last;
}

void handle_add(const void *handle, handle_kind kind)
{
    intmap_put(&handles, address_of(handle), pointer_at(kind));
}

void handle_remove(const void *handle)
{
    intmap_remove(&handles, address_of(handle));
}

bool handle_is(const void *handle, handle_kind kind)
{
    return intmap_get(&handles, address_of(handle)) == pointer_at(kind);
}

void *handle_new(size_t size_bytes, handle_kind kind)
{
    void *handle = heap_alloc(size_bytes);
    handle_add(handle, kind);
    return handle;
}

void handle_free(void *handle)
{
    handle_remove(handle);
    free(handle);
}

size_t pointers_find(const void *pointers, size_t count, const void *item)
{
    size_t i = 0;
    while (i < count && memcmp((const char *)pointers + i * sizeof item, &item, sizeof item) != 0)
        i++;
    return i;
}

size_t pointers_drop(void *pointers, size_t count, const void *item)
{
    size_t i = pointers_find(pointers, count, item);
    if (i == count)
        return count;
    char *slot = (char *)pointers + i * sizeof item;
    memmove(slot, slot + sizeof item, (count - i - 1) * sizeof item);
    return count - 1;
}
