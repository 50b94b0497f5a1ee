/* What the files of racecheck's host side share. All of it needs the lock. */
#ifndef WARPSAN_RUNTIME_TOOLS_RACECHECK_H
#define WARPSAN_RUNTIME_TOOLS_RACECHECK_H

#include "instrument/races/pass.h"
#include "prove/races/races.h"
#include "runtime/tools/inputs.h"

/* aliases.c. A kernel's verdicts, apart for each way in which its pointers share objects. */
typedef struct alias_memory alias_memory;
alias_memory *aliases_create(const kernel *k, const race_facts *facts);
void aliases_destroy(alias_memory *memory);
verdict_memory *aliases_find_verdicts(alias_memory *memory, const launch_inputs *inputs);

/* shadow.c */
/* What the sites of a plan touch. */
typedef struct {
    bool *is_touched, *is_written; /* by the kernel's pointer_slots */
    uint64_t static_shared_bytes;
    bool touches_shared, writes_elsewhere;
    uint8_t granule_shifts[2];
} shadow_use;

shadow_use shadow_use_of(const kernel *k, const site_needs *needs);

/* What a launch needs of the pool. */
typedef struct {
    race_launch data;
    uint64_t pages;
} shadow_order;

shadow_order shadow_order_for(const shadow_use *use, const tool_launch *launch,
                              const argument *arguments);
/* Sees that the context has a pool, as large as the order asks if that fits. */
bool shadow_reserve(context *c, const shadow_order *order);
/* Completes the data, for one launch. */
void shadow_hand_out(context *c, race_launch *data);

/* explain.c */
finding_object races_describe_object(arena *mem, uint64_t address); /* in global memory */
bool races_explain(const tool_report *report, finding *f);

#endif
