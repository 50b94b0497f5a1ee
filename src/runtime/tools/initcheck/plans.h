/* Which sites a launch must have watched. All of it needs the lock. */
#ifndef WARPSAN_RUNTIME_INITCHECK_PLANS_H
#define WARPSAN_RUNTIME_INITCHECK_PLANS_H

#include "runtime/tools/initcheck/habits.h"

/* Where a launch may meet unwritten bytes. */
typedef struct {
    pointer_set blank; /* with OTHER_POINTERS, if there are any at all */
    pointer_set vague; /* of those, the ones whose blank only an address can tell */
    bool has_shared;
    bool may_spoil; /* see SPOILS_GLOBAL */
    bool is_partial;
} exposure;

/* The plan's needs are the watches that initcheck_pass takes. */
typedef struct watch_list {
    exposure asked;
    launch_plan *plan;   /* NULL if the kernel cannot be followed */
    pointer_set spans;   /* that its twin takes */
    pointer_set spoiled; /* through which it may store unwritten bytes */
    bool spoils_shared;  /* with such bytes from elsewhere */
    bool needs_table;
} watch_list;

const watch_list *watch_list_for(kernel *k, exposure asked);

/* shared.c. Why the launch's shared memory can have no shadow; or NULL. */
const char *shared_shadow_obstacle(const tool_launch *launch);

#endif
