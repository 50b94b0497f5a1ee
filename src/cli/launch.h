/* Starts the program, passes signals on to it, and waits for it and its descendants. */
#ifndef WARPSAN_CLI_LAUNCH_H
#define WARPSAN_CLI_LAUNCH_H

#include "base/diag.h"

#include <signal.h>
#include <stdbool.h>

typedef struct {
    pid_t pid;          /* the program's; 0 once it has ended */
    int wait_status;    /* then, how */
    bool interrupted;   /* a signal came when there was no program left to take it */
    bool was_signalled; /* any came; whoever sent it may kill us next */
    sigset_t watched;
} launch;

/* Searches PATH, as a shell does. From here on this process takes signals only in launch_wait. */
status launch_start(char **command, launch *out, diag *d);

/* Returns after `limit_ms`, or sooner if something happens. False once no process is left. */
bool launch_wait(launch *l, unsigned limit_ms);

/* Ends this process in the way that the program ended, if that was by a signal. Else yields the
 * program's exit status. */
int launch_end_alike(const launch *l);

#endif
