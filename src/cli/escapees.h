/* Looks among the program's descendants for processes that the shim did not follow.
 *
 * The shim puts the run's variables back wherever the C library starts a program. That leaves those
 * started by a bare system call with another environment, and those that change their user. */
#ifndef WARPSAN_CLI_ESCAPEES_H
#define WARPSAN_CLI_ESCAPEES_H

#include "report/report.h"

#include <sys/types.h>

typedef VEC(pid_t) escapees; /* on the heap */

/* Adds each new one to `found`, and a note on it to the report. */
void escapees_look(escapees *found, const char *run_folder, report *rep);

#endif
