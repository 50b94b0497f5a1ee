/* The places where a warp's lanes are, and the collectives at which they meet. */
#ifndef WARPSAN_CPU_EXEC_PATHS_H
#define WARPSAN_CPU_EXEC_PATHS_H

#include "cpu/exec/machine.h"

/* Does nothing if the path has no lanes. It joins any other that is at the same place. */
void paths_add(warp *w, path p);

/* Removes the ready path that is furthest behind. False if none is ready. */
bool paths_take_next(warp *w, path *next);

/* The first place where a path running in this frame would catch up with another. */
const uop *paths_horizon(const warp *w, const frame *f);

/* Makes the paths that yielded ready again. False if there were none. */
bool paths_end_yields(warp *w);

/* Runs the collective at the path's pc if the path holds all its partners. Otherwise leaves the
 * path waiting there and returns false. */
bool collective_arrive(warp *w, const path *p);

/* Completes the collectives whose lanes have all arrived or exited. */
void collectives_settle(warp *w);

/* For when every lane waits, but at collectives that do not match. The ISA leaves that undefined
 * and GPUs often go on, so this runs the earliest of them with the lanes that it has. */
void collectives_force(warp *w);

#endif
