/* What kernels print. As on a GPU, it appears when the program next waits for the device. These
 * functions do not need the driver's lock. */
#ifndef WARPSAN_CPU_DRIVER_OUTPUT_H
#define WARPSAN_CPU_DRIVER_OUTPUT_H

#include "cpu/exec/exec.h"

exec_printer output_collect;
void output_flush(void);

#endif
