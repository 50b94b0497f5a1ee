/* The two sides of the shim: calls to the real driver, and the hooks that stand in for it. */
#ifndef WARPSAN_RUNTIME_DRIVER_H
#define WARPSAN_RUNTIME_DRIVER_H

/* Makes cuda.h declare every version and per-thread form of a function under its exported name. */
#define __CUDA_API_VERSION_INTERNAL
#include <cuda.h>

#include "channel/channel.h"
#include "runtime/core/newer_driver.h"

#include <assert.h>
#include <stdbool.h>

/* A function that this driver lacks answers CUDA_ERROR_NOT_SUPPORTED. */
void *driver_find(const char *name);

/* What the program's dlsym should answer, if it asks for a function of the driver's that we do not
 * know; or NULL. */
void *driver_wrap_unknown_export(void *handle, const char *name);

typedef struct {
    const char *name;
    _Atomic(void *) function;
} driver_import;

/* The driver's own function: DRIVER(cuMemFree_v2)(address). The linker collects the imports, and
 * they are all found at the start: dlsym takes the loader's lock, whose holder may want ours. */
#define DRIVER(name)                                                                              \
    __extension__({                                                                               \
        __attribute__((used, section("warpsan_imports"))) static driver_import import_ = {#name}; \
        void *found_ = import_.function;                                                          \
        if (!found_)                                                                              \
            import_.function = found_ = driver_find(#name);                                       \
        (__typeof__(&(name)))found_;                                                              \
    })

typedef struct {
    const char *name;
    void *function;
} hook;

/* Defines a hook, which is exported and also handed out by cuGetProcAddress. The linker collects
 * the entries into a table. */
#define HOOK(name, parameters)                                                             \
    static CUresult hook_##name parameters;                                                \
    __attribute__((visibility("default"), alias("hook_" #name))) CUresult name parameters; \
    __attribute__((used, section("warpsan_hooks"))) static const hook entry_##name = {     \
        #name, (void *)hook_##name};                                                       \
    static CUresult hook_##name parameters

#define UNWRAP(...) __VA_ARGS__

/* Hooks a function and its per-thread-stream form with one body, which sees the driver's function
 * as `real`, and `per_thread`. */
#define STREAM_HOOK(name, suffix, parameters, ...)                                               \
    static CUresult on_##name(__typeof__(&(name)) real, bool per_thread, UNWRAP parameters);     \
    HOOK(name, parameters)                                                                       \
    {                                                                                            \
        return on_##name(DRIVER(name), false, __VA_ARGS__);                                      \
    }                                                                                            \
    HOOK(name##suffix, parameters)                                                               \
    {                                                                                            \
        return on_##name(DRIVER(name##suffix), true, __VA_ARGS__);                               \
    }                                                                                            \
    static CUresult on_##name(__typeof__(&(name)) real, __attribute__((unused)) bool per_thread, \
                              UNWRAP parameters)

/* A handle that means the same to both forms of a function. */
static inline CUstream explicit_stream(CUstream stream, bool per_thread)
{
    return stream ? stream : per_thread ? CU_STREAM_PER_THREAD : CU_STREAM_LEGACY;
}

/* The run's settings and counters. Outside a run they belong to this process alone. */
run_block *shim_run(void);

static inline const run_settings *settings(void)
{
    return &shim_run()->settings;
}

static inline bool is_disabled(technique t)
{
    return settings()->disabled >> t & 1;
}

/* One lock guards all of the shim's state. It may be taken again by its holder, and is not held
 * while waiting for the program's work. */
void shim_lock(void);
void shim_unlock(void);
bool shim_lock_within(unsigned patience_ms); /* false if it has not got it */
bool shim_lock_is_held(void);                /* by this thread; or about to be */

/* Holds the lock until the end of the block. */
#define LOCKED __attribute__((cleanup(shim_end_locked))) bool is_locked_ = (shim_lock(), true)

static inline void shim_end_locked(__attribute__((unused)) const bool *is_locked)
{
    shim_unlock();
}

/* Hooks a function of which we only take note, under the lock and before the driver has it. */
#define NOTING_HOOK(name, parameters, arguments, note) \
    HOOK(name, parameters)                             \
    {                                                  \
        shim_lock();                                   \
        note;                                          \
        shim_unlock();                                 \
        return DRIVER(name)(UNWRAP arguments);         \
    }

/* Only where our tests run: a program's signal handler may call CUDA while its thread holds it. */
#ifdef WARPSAN_ASSERTS_LOCK
#define assert_lock(is_held) assert(shim_lock_is_held() == (is_held))
#else
#define assert_lock(is_held) ((void)0)
#endif

/* A claim keeps other threads from what one does while it has given the lock up. Both need the
 * lock, and the first gives it up until the claim is free. */
void shim_claim(bool *is_claimed);
void shim_unclaim(bool *is_claimed);

/* Our own allocations and copies must not disturb a graph that the program is capturing. This
 * allows them until the end of the block. */
CUstreamCaptureMode relax_capture(void);
void restore_capture(const CUstreamCaptureMode *mode);
#define CAPTURE_RELAXED \
    __attribute__((cleanup(restore_capture))) CUstreamCaptureMode mode_ = relax_capture()

const char *driver_error_name(CUresult result);

#endif
