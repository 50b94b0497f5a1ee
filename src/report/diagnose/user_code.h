/* Tells the user's frames from those of the toolchain, the CUDA runtime and warpsan. */
#ifndef WARPSAN_REPORT_DIAGNOSE_USER_CODE_H
#define WARPSAN_REPORT_DIAGNOSE_USER_CODE_H

#include "base/memory.h"
#include "channel/finding.h"

/* The user's frames in a resolved host stack, as far as main, with plain names and short paths.
 * `kernel` is the kernel that the stack launches, or NULL. */
frames user_host_frames(arena *mem, frames stack, const char *kernel);

/* The same for the inlined calls around a device instruction. */
frames user_device_frames(arena *mem, frames source);

/* The innermost line of a library such as Kokkos, if the site passes through one after the user's
 * code; or NULL. */
const frame *user_library_frame(arena *mem, frames site);

/* The CUDA runtime's function that a resolved stack went through, such as "cudaMemcpy"; or NULL. */
const char *user_runtime_call(arena *mem, frames stack);

#endif
