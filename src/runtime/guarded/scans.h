/* The launches of the scanner that are under way in a context. All of it needs the lock. */
#ifndef WARPSAN_RUNTIME_SCANS_H
#define WARPSAN_RUNTIME_SCANS_H

#include "runtime/guarded/canary.h"

/* Canaries to fill, or to scan, in one stream. Set the first three fields, and zero the rest. */
typedef struct {
    context *context;
    CUstream stream;  /* NULL for the scanner's own */
    uint64_t follows; /* the unchecked launches up to this one have ended; 0 if that is not known */

    unsigned long long stream_id;
    struct scan *scans;
} scan_order;

typedef enum {
    SCAN_ADDED,
    SCAN_BUSY, /* work on it is queued in another stream */
    SCAN_FULL, /* no more can be under way */
} scan_answer;

/* Fills the canary if it is new, and else scans it. */
scan_answer scans_add(scan_order *order, canary *k);

/* A launch in the program's stream can block, so this gives the lock up meanwhile. */
void scans_submit(scan_order *order);

/* Whether later work in that stream follows the scan. */
bool scan_is_in(const struct scan *s, unsigned long long stream_id);

/* Unique, unlike a handle, which can be used again or name each thread's own. 0 on an error. */
unsigned long long stream_id_of(CUstream stream);

/* Reads the scans that have ended, and reports. It makes no driver call. */
void scans_collect(context *c);

/* Gives the scans in an order's stream a moment to end, and reads them if they do. */
void scans_await_briefly(const scan_order *order);

/* The context will run no more work. */
void scans_abandon(context *c);
void scans_destroy(context *c);

#endif
