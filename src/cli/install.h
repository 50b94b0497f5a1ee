/* Finds the other parts of warpsan, which lie in ../lib/warpsan from the command. */
#ifndef WARPSAN_CLI_INSTALL_H
#define WARPSAN_CLI_INSTALL_H

#include "base/diag.h"
#include "base/memory.h"

#define INSTALL_SHIM "libwarpsan-shim.so"
#define INSTALL_CPU_FOLDER "cpu"
#define INSTALL_CPU_DRIVER INSTALL_CPU_FOLDER "/libwarpsan-cpu.so"

/* The absolute path of a part, which exists. */
status install_find(arena *mem, const char *part, const char **path, diag *d);

#endif
