/* Child processes and the private folder, neither of which outlives us, even if a signal ends us.
 */
#ifndef WARPSAN_FRONT_PROCESS_H
#define WARPSAN_FRONT_PROCESS_H

#include "front/nvcc_args.h"

#include <sys/types.h>

typedef struct {
    pid_t pid;
    const char *name;
} process;

/* With a `log`, the command's output goes to that file. `folder` may be NULL too. */
status process_start(words command, const char *folder, const char *log, process *out, diag *d);
/* Runs `work` in a copy of this process, so that a crash ends only that. It gives the status. */
status process_fork(int (*work)(void *), void *context, const char *log, process *out, diag *d);
/* Yields the exit status, or 128 plus the signal. */
int process_wait(process p);

/* There is one folder at a time. */
status scratch_create(arena *mem, const char **path, diag *d);
void scratch_remove(void);

#endif
