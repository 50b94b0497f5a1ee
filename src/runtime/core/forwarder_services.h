/* What the shim does for the forwarder.
 *
 * The shim exports only the functions that it hooks. To see every call, or to lead a process past
 * the shim, the command puts a second library before it: the forwarder, which exports them all. A
 * run that needs neither does not load it. */
#ifndef WARPSAN_RUNTIME_FORWARDER_SERVICES_H
#define WARPSAN_RUNTIME_FORWARDER_SERVICES_H

#include <stdbool.h>
#include <stdint.h>

#define FORWARDER_SERVICES "warpsan_forwarder_services"

typedef struct {
    const char *name; /* as exported */
    int result;
    bool was_looked_up; /* through cuGetProcAddress, as the CUDA runtime does */
    uint64_t mark;      /* from before the call */
} failed_call;

typedef struct {
    bool (*process_is_target)(void);
    uint64_t (*mark)(void);
    void (*report)(const failed_call *call);
} forwarder_services;

#endif
