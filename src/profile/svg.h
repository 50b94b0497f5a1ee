/* Charts as SVG, to stand inside a page whose style sheet colours them. */
#ifndef WARPSAN_PROFILE_SVG_H
#define WARPSAN_PROFILE_SVG_H

#include "profile/section.h"

void svg_draw(arena *mem, const chart *c, strbuf *out);

#endif
