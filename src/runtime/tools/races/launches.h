/* Races between launches, which the host finds alone. All of it needs the lock. */
#ifndef WARPSAN_RUNTIME_TOOLS_RACES_LAUNCHES_H
#define WARPSAN_RUNTIME_TOOLS_RACES_LAUNCHES_H

#include "prove/races/races.h"
#include "prove/races/witness.h"
#include "runtime/code/tool.h"
#include "runtime/host/order_clocks.h"

/* An argument or a variable through which a kernel reaches global memory. */
typedef struct {
    const root *root;
    uint32_t slot; /* of an argument */
    bool is_written;
} gateway;

/* The accesses of a kernel whose addresses the host may be able to tell. */
typedef struct {
    kernel *kernel;
    const routine *routine;
    const site_strength *strengths;
    site_choice sites;
    VEC(uint32_t) gateway_of; /* by the above */
    VEC(gateway) gateways;
} outline;

/* Where a gateway led in one launch. */
typedef struct {
    int64_t pointer;
    byte_span object; /* its addresses; empty if it is not known, or has been freed */
} destination;

typedef struct {
    const outline *outline; /* NULL in a record that is not in use */
    const context *context;
    moment when;
    const host_stack *stack; /* or NULL */
    uint32_t grid[3], block[3], shared_bytes;
    void **parameters;
    destination *destinations;   /* by gateway */
    const struct sketch *sketch; /* see meetings.c; NULL until it is needed */
} queued_launch;

/* streams.c */
const outline *outline_create(kernel *k, const race_facts *facts);
/* Reports the races with earlier launches, for which it gives the lock up. */
void streams_check_launch(const outline *o, const tool_run *run);
void streams_forget_kernel(const kernel *k);

/* meetings.c */
typedef struct {
    const site *site;
    witness witness;
    frames source; /* they outlive the kernel */
} meeting_side;

/* Two accesses of one byte, of which one writes. */
typedef struct {
    meeting_side sides[2];
    int64_t offset_bytes; /* from the first launch's pointer */
} meeting;

/* Through those gateways; or NULL. It lasts until meetings are forgotten. */
const meeting *meetings_find(queued_launch *const launches[2], const uint32_t gateways[2]);
void meetings_earn_credit(const queued_launch *launch);
bool meetings_are_many(void);
void meetings_forget(void); /* and so all sketches */

#endif
