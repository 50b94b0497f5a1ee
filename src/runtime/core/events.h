/* Events: how a folder tells those above it, which it may not call, that something has happened.
 * The linker collects each event's listeners into a fixed list, so they hear even of calls that
 * come before any constructor. They run in no set order, and with the lock unless stated. */
#ifndef WARPSAN_RUNTIME_EVENTS_H
#define WARPSAN_RUNTIME_EVENTS_H

#include "runtime/core/context.h"

#define EVENT(name, ...)                       \
    typedef void name##_listener(__VA_ARGS__); \
    extern name##_listener *const __start_warpsan_on_##name[], *const __stop_warpsan_on_##name[]

/* Defines a listener: ON(context_ended, context *c) { ... } */
#define ON(event, ...)                                                                          \
    static event##_listener on_##event;                                                         \
    __attribute__((                                                                             \
        used, section("warpsan_on_" #event))) static event##_listener *const listener_##event = \
        on_##event;                                                                             \
    static void on_##event(__VA_ARGS__)

#define RAISE(event, ...)                                                 \
    for (event##_listener *const *listener_ = __start_warpsan_on_##event; \
         listener_ < __stop_warpsan_on_##event; listener_++)              \
    (*listener_)(__VA_ARGS__)

/* The program, or one of its libraries, has called cuInit. Without the lock. */
EVENT(driver_started, void);

EVENT(context_made, void);
EVENT(context_ended, context *c); /* its record is emptied afterwards */

/* Code of ours may write to the host's memory from now on. */
EVENT(reports_expected, void);

/* The program has waited for a stream of the current context, or for an unknown part of its work if
 * that is NULL, or has got an error. It gets the result that is left. Without the lock. */
EVENT(host_waited, CUresult *result, CUstream stream);
/* We have waited for all of the context, which is current. */
EVENT(context_drained, context *c, CUresult *result);

/* The program, or a library that is starting, asks for one. Without the lock. */
EVENT(driver_function_wanted, void);

/* The program has asked the driver for something that may bear on any later launch. */
EVENT(understanding_lost, void);

#endif
