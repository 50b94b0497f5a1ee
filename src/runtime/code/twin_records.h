/* What reports need to know of a twin. It outlives the twin. All of it needs the lock. */
#ifndef WARPSAN_RUNTIME_TWIN_RECORDS_H
#define WARPSAN_RUNTIME_TWIN_RECORDS_H

#include "channel/finding.h"
#include "instrument/device/abi.h"
#include "instrument/instrument.h"
#include "runtime/code/kernel.h"

typedef struct {
    object_kind kind;
    const char *name;
} named_object;

typedef struct {
    tool_id tool;
    const launch_plan *plan; /* of an added tool, that the twin was built for; or NULL */
    const char *function;
    bool is_in_kernel;
    frames source;
    access_kind access;
    ptx_space space;
    uint32_t width_bytes;       /* 0 if it varies */
    uint32_t site, instruction; /* the latter as a finding has it */
    bool is_of_handle;
    named_object marked; /* what a mark guards; else of no kind */
} place_record;

/* Returns the twin's number. `k` is NULL for a joint twin. */
uint32_t twin_records_add(const ptx_module *m, const twin_layout *layout, const kernel *k,
                          const added_plans *added);

/* Both give NULL for a number that no twin has. */
const place_record *twin_place_record(code_place place);
const named_object *twin_named_object(code_place place, uint32_t number);
frames frames_of_place(code_place place); /* they last as long as the process */
bool twin_is_joint(code_place place);

#endif
