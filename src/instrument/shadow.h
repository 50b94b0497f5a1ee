/* Shadows: registers in which a pass keeps what it knows of a root, such as its bounds. The pass
 * writes them where a root gets a value of its own, and these carry them through merges. */
#ifndef WARPSAN_INSTRUMENT_SHADOW_H
#define WARPSAN_INSTRUMENT_SHADOW_H

#include "instrument/rewriter.h"

typedef struct {
    ir_val parts[3]; /* those that a pass has no use for are IR_NONE */
} shadow;

typedef struct {
    rewriter *w;
    /* That of a merge is in registers. Any other may be computed at `b`. `r` may be NULL. */
    shadow (*of_root)(void *context, ir_builder *b, const root *r);
    void *context;
    VEC(struct shadow_phi) phis; /* that have been merged */
} shadows;

/* Makes the shadow of a merge follow the input that is chosen. */
void shadow_merge(shadows *s, const root *merge);

/* Writes the edges into the phis. Code that follows an instruction must be in place by now. */
void shadow_feed_phis(const shadows *s);

#endif
