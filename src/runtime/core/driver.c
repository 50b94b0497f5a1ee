/* Finds the real driver, and puts the hooks into what cuGetProcAddress answers. A function without
 * a hook is not exported here, so the program reaches the driver's own through our dependency. */
#include "runtime/core/driver.h"

#include "base/clock.h"
#include "base/map.h"
#include "runtime/core/events.h"
#include "runtime/core/unknown.h"

#include <ctype.h>
#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

extern const hook __start_warpsan_hooks[], __stop_warpsan_hooks[];
extern driver_import __start_warpsan_imports[], __stop_warpsan_imports[];

static pthread_mutex_t lock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
static pthread_cond_t claim_ended = PTHREAD_COND_INITIALIZER;
static intmap replacements; /* from the driver's function to its hook, or to itself if harmless */

static _Thread_local volatile unsigned lock_depth;

/* A launch holds the lock for less than a microsecond, and to sleep and be woken takes several. */
static bool lock_by_spinning(void)
{
    enum { SPIN_NS = 20000 };
    for (uint64_t end = clock_now_ns() + SPIN_NS; clock_now_ns() < end;)
        if (pthread_mutex_trylock(&lock) == 0)
            return true;
    return false;
}

void shim_lock(void)
{
    lock_depth++;
    if (pthread_mutex_trylock(&lock) != 0 && !lock_by_spinning())
        pthread_mutex_lock(&lock);
}

bool shim_lock_within(unsigned patience_ms)
{
    lock_depth++;
    bool is_taken;
    while (!(is_taken = pthread_mutex_trylock(&lock) == 0) && patience_ms--)
        usleep(1000);
    lock_depth -= !is_taken;
    return is_taken;
}

void shim_unlock(void)
{
    pthread_mutex_unlock(&lock);
    lock_depth--;
}

bool shim_lock_is_held(void)
{
    return lock_depth;
}

void shim_claim(bool *is_claimed)
{
    while (*is_claimed)
        pthread_cond_wait(&claim_ended, &lock);
    *is_claimed = true;
}

void shim_unclaim(bool *is_claimed)
{
    *is_claimed = false;
    pthread_cond_broadcast(&claim_ended);
}

static void reset_lock(void)
{
    lock = (pthread_mutex_t)PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
    lock_depth = 0;
}

run_block *shim_run(void)
{
    static run_block own;
    static _Atomic(run_block *) known;
    run_block *run = known;
    if (!run) {
        run = channel_attach();
        known = run = run ? run : &own;
    }
    return run;
}

/* The program may clear its environment before it first uses CUDA. */
__attribute__((constructor)) static void start_shim(void)
{
    shim_run();
    for (driver_import *i = __start_warpsan_imports; i < __stop_warpsan_imports; i++)
        i->function = driver_find(i->name);
    dlerror(); /* the program must not see that this driver lacks some of them */
    pthread_atfork(shim_lock, shim_unlock, reset_lock);
}

static void *find_export(const char *name)
{
    static _Atomic(void *) library;
    if (!library)
        library = dlopen(CHANNEL_DRIVER_LINK, RTLD_LAZY | RTLD_LOCAL);
    return library ? dlsym(library, name) : NULL;
}

static CUresult missing_function(void)
{
    return CUDA_ERROR_NOT_SUPPORTED;
}

void *driver_find(const char *name)
{
    void *function = find_export(name);
    return function ? function : (void *)missing_function;
}

static const char *const harmless[] = {
#include "runtime/core/harmless.def"
};
static const char *const forms[] = {"", "_ptsz", "_ptds"};

static void index_harmless(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(forms); i++) {
        char symbol[128];
        snprintf(symbol, sizeof symbol, "%s%s", name, forms[i]);
        void *real = find_export(symbol);
        if (real)
            intmap_put(&replacements, (uintptr_t)real, real);
    }
}

static void index_functions(void)
{
    for (size_t i = 0; i < COUNT_OF(harmless); i++)
        index_harmless(harmless[i]);
    for (const hook *h = __start_warpsan_hooks; h < __stop_warpsan_hooks; h++) {
        void *real = find_export(h->name);
        if (real)
            intmap_put(&replacements, (uintptr_t)real, h->function);
    }
    dlerror();
}

static bool is_form_of(const char *name, const char *function)
{
    for (size_t i = 0; text_starts_with(name, function) && i < COUNT_OF(forms); i++)
        if (text_is(name + strlen(function), forms[i]))
            return true;
    return false;
}

/* By name, since the caller may hold the loader's lock, and so must not wait for the index. */
static bool is_known_export(const char *name)
{
    for (const hook *h = __start_warpsan_hooks; h < __stop_warpsan_hooks; h++)
        if (text_is(h->name, name))
            return true;
    for (size_t i = 0; i < COUNT_OF(harmless); i++)
        if (is_form_of(name, harmless[i]))
            return true;
    return false;
}

void *driver_wrap_unknown_export(void *handle, const char *name)
{
    if (!text_starts_with(name, "cu") || !isupper((unsigned char)name[strlen("cu")]) ||
        is_known_export(name))
        return NULL;
    void *function = dlsym(handle, name);
    return function && function == find_export(name) ? unknown_function_wrap(name, function) : NULL;
}

/* The driver picks the version and the stream form, and we recognise its choice by the address. */
static CUresult substitute(CUresult result, const char *name, void **function)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, index_functions);
    RAISE(driver_function_wanted);
    if (result != CUDA_SUCCESS || !function || !*function)
        return result;
    void *known = intmap_get(&replacements, (uintptr_t)*function);
    *function = known ? known : unknown_function_wrap(name, *function);
    return result;
}

HOOK(cuGetProcAddress, (const char *name, void **function, int version, cuuint64_t flags))
{
    return substitute(DRIVER(cuGetProcAddress)(name, function, version, flags), name, function);
}

HOOK(cuGetProcAddress_v2, (const char *name, void **function, int version, cuuint64_t flags,
                           CUdriverProcAddressQueryResult *found))
{
    return substitute(DRIVER(cuGetProcAddress_v2)(name, function, version, flags, found), name,
                      function);
}

HOOK(cuInit, (unsigned flags))
{
    static atomic_flag is_counted = ATOMIC_FLAG_INIT;
    CUresult result = DRIVER(cuInit)(flags);
    if (result == CUDA_SUCCESS && !atomic_flag_test_and_set(&is_counted))
        channel_announce();
    RAISE(driver_started);
    return result;
}

CUstreamCaptureMode relax_capture(void)
{
    CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_RELAXED;
    DRIVER(cuThreadExchangeStreamCaptureMode)(&mode);
    return mode;
}

void restore_capture(const CUstreamCaptureMode *mode)
{
    DRIVER(cuThreadExchangeStreamCaptureMode)(&(CUstreamCaptureMode){*mode});
}

const char *driver_error_name(CUresult result)
{
    const char *name = NULL;
    DRIVER(cuGetErrorName)(result, &name);
    return name ? name : "an unknown error";
}
