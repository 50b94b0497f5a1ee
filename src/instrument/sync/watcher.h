/* What the files of synccheck's pass share. */
#ifndef WARPSAN_INSTRUMENT_SYNC_WATCHER_H
#define WARPSAN_INSTRUMENT_SYNC_WATCHER_H

#include "instrument/rewriter.h"
#include "instrument/sync/pass.h"

/* Rewrites one function. */
typedef struct {
    rewriter *w;
    sync_watches watches;
    ir_val *poisons; /* by register: IR_NONE if it never holds a value from an absent lane */
} watcher;

/* poison.c: values that a shuffle reads from absent lanes. */
void declare_poisons(watcher *s);
/* `gone` has the lanes that have exited, if the instruction is a shuffle. */
void follow_poison(watcher *s, ptx_instr *instr, ir_val gone, uint32_t place);

#endif
