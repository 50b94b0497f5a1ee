/* The pass of initcheck: keeps shadows of memory and taints of registers, and reports their uses.
 */
#ifndef WARPSAN_INSTRUMENT_INITCHECK_PASS_H
#define WARPSAN_INSTRUMENT_INITCHECK_PASS_H

#include "instrument/initcheck/abi.h"
#include "instrument/instrument.h"

/* Where a site finds its shadow. From WATCH_SPAN on, in that span of the launch's data. */
enum { WATCH_NOTHING, WATCH_SHARED, WATCH_ANY, WATCH_SPAN, MAX_SPANS = 32 };
typedef uint8_t site_watch;

/* Where a site may lie, as far as the code tells. */
enum { REACHES_GLOBAL = 1, REACHES_SHARED = 2 };
unsigned site_reach(const site *s);

/* Whether it may write anything but a barrier that was set up before; and whether the pass knows
 * which bytes. */
bool site_writes(const site *s);
bool site_writes_are_known(const site *s);

/* The watch that serves the site whatever the arguments are. */
site_watch site_watch_anywhere(const site *s);

/* What a twin does beside watching sites. */
enum {
    KEEPS_SHARED_SHADOW = 1,
    SPOILS_GLOBAL = 2, /* a copy of unwritten bytes stays unwritten there */
};

/* `watches` has an entry for each site, and then one of those bits. If it is NULL, all sites in
 * global memory are watched. The pass lives in the arena of the program's module. */
twin_pass *initcheck_pass(const program *p, const site_watch *watches);

/* An upper bound; and what a twin needs for the shadow of that much. See grown_shared_bytes. */
uint32_t static_shared_bytes(const program *p);
uint32_t spare_shared_bytes(uint32_t static_bytes);

/* Prints a module with the kernels of bitmaps.cuh. */
#define COPY_BITS_KERNEL "warpsan_copy_bits"
#define FIND_BITS_KERNEL "warpsan_find_bits"
status initcheck_print_kernels(arena *mem, unsigned newest_version, strbuf *text, diag *d);

#endif
