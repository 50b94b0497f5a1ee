/* Finds the other parts of warpsan, which lie in ../lib/warpsan from the command. */
#ifndef WARPSAN_CLI_INSTALL_H
#define WARPSAN_CLI_INSTALL_H

#include "base/diag.h"
#include "base/memory.h"

#define INSTALL_SHIM "libwarpsan-shim.so"
#define INSTALL_CPU_FOLDER "cpu"
#define INSTALL_CPU_DRIVER INSTALL_CPU_FOLDER "/libwarpsan-cpu.so"
#define INSTALL_COMPAT_FOLDER "compat" /* holds this command under the name compute-sanitizer */

/* The absolute path of a part, which exists. */
status install_find(arena *mem, const char *part, const char **path, diag *d);

/* The program behind `warpsan cc` or `warpsan check`. If it is absent, or lacks a library that it
 * needs to start, `d` says what to install. */
status install_find_subcommand(arena *mem, const char *name, const char **path, diag *d);

#endif
