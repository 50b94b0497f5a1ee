/* Works out what a finding means to the user. The printers only word the result. */
#ifndef WARPSAN_REPORT_DIAGNOSE_DIAGNOSIS_H
#define WARPSAN_REPORT_DIAGNOSE_DIAGNOSIS_H

#include "report/diagnose/symbols.h"
#include "report/diagnose/torch_operator.h"
#include "report/diagnose/witness.h"

/* Where an access lies, relative to its object. */
typedef enum {
    PLACE_UNKNOWN, /* there is no object, or the access is not located */
    PLACE_BEFORE,
    PLACE_INSIDE,
    PLACE_ACROSS_END,
    PLACE_AFTER,
} placement;

typedef struct {
    /* With names demangled, and only the user's frames in each stack. Device code that is all in
     * the toolkit's headers keeps its innermost frame. */
    finding finding;
    const char *symbol, *function_symbol; /* the mangled names of kernel and device function */
    const char *call;                     /* the function that the user called, for a host call */
    /* With foreign frames too, for suppressions. The site is the access, call or allocation. */
    frames whole_site, whole_host;

    frames whole_other; /* likewise, of the finding's other place */

    const frame *user_frame;    /* the line to blame; NULL if there is none */
    const frame *library_frame; /* see user_library_frame; a rule may name it instead */
    bool is_shared;             /* the ledger has seen other kernels or callers reach this line */
    bool is_located;            /* one access is known by its address; not so for stream order */
    bool has_thread;
    placement place;
    uint64_t distance_bytes; /* from the start of the object, or past its end */
    uint64_t leaked_bytes;   /* by all of `finding.count`; the ledger keeps both */
    bool lacks_device_lines, lacks_host_lines;
    torch_operator torch; /* that launched the kernel or made the call */
    witness *witness;     /* NULL for what a run has seen */
} diagnosis;

/* Borrows from `f`, and allocates in the arena of `names`. */
diagnosis diagnose(symbols *names, const finding *f);

/* The same for a finding whose host frames are already named, and are the user's. */
diagnosis diagnose_named(arena *mem, const finding *f);

/* The finding as seen from its other place, which must be known. */
diagnosis diagnosis_mirrored(const diagnosis *d);

const char *finding_kind_name(finding_kind kind);
/* NULL for ACCESS_NONE. */
const char *access_kind_name(access_kind access);
const char *object_kind_name(object_kind kind);
const char *object_kind_noun(object_kind kind); /* for sentences */

/* The reverse. For a name that is NULL or unknown, the last two yield their NONE. */
bool finding_kind_named(const char *name, finding_kind *out);
access_kind access_kind_named(const char *name);
object_kind object_kind_named(const char *name);

#endif
