/* Texture and surface objects. Each is recorded as an object of one byte, at its texture_address,
 * which lives until it or its memory is destroyed. All of it needs the lock. */
#ifndef WARPSAN_RUNTIME_TEXTURES_H
#define WARPSAN_RUNTIME_TEXTURES_H

#include "runtime/objects/objects.h"

uint64_t textures_base(context *c);

/* Brings the record of one up to date, and returns its address. */
uint64_t texture_review(context *c, uint64_t handle, bool is_surface);

/* Before a launch that looks handles up on the device. False if the table cannot be told of all
 * that have ended, since earlier launches may still read it. */
bool textures_prepare_table(context *c);
void textures_note_idle(context *c);

/* Rewords a finding at such an address. */
void textures_explain(finding *f);

void textures_end_with(context *c);

#endif
