/* The memory that textures and the toolkit's own functions touch on a kernel's behalf. */
#ifndef WARPSAN_ANALYSIS_BUILTIN_SITES_H
#define WARPSAN_ANALYSIS_BUILTIN_SITES_H

#include "analysis/sites.h"

/* Adds the sites of the model's instruction. False if it is neither a call nor a texture's. */
bool builtin_sites_find(arena *mem, const roots *r, site model, site_list *out);

#endif
