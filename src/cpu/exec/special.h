/* Special registers, such as %tid.x. */
#ifndef WARPSAN_CPU_EXEC_SPECIAL_H
#define WARPSAN_CPU_EXEC_SPECIAL_H

#include "cpu/exec/decode.h"

slot emit_special(decoder *dc, const char *name);

/* Behind %clock and %globaltimer, so the device's clock rate is 1 GHz. */

#endif
