/* The conditions under which a point of the program is reached. Paths share their beginnings. */
#ifndef WARPSAN_CHECK_STATE_PATH_H
#define WARPSAN_CHECK_STATE_PATH_H

#include "check/terms/term.h"

/* NULL is the path with no condition. An error check is a condition on nothing but the failure of
 * CUDA calls, which holds if none fails. A program adds one for each call, and they seldom bear on
 * an access, so there is a way round them. */
typedef struct path {
    const struct path *parent;
    const struct path *earlier; /* the nearest ancestor that is no error check */
    term *condition;
    unsigned depth;
    uint32_t first_failure; /* of an error check, the id of its oldest symbol; otherwise 0 */
    bool tested;            /* the user's host code branched on it */
} path;

const path *path_extend(const path *p, term *condition, bool tested);
/* A step of its own, even if the condition always holds. */
const path *path_mark(const path *p, term *condition);
const path *path_common(const path *a, const path *b);
unsigned path_depth(const path *p);

/* `p`, or its nearest ancestor that is no error check. */
const path *path_skip_error_checks(const path *p);
/* Appends the error checks that may mention `failure`. `out` grows on the heap. */
void path_error_checks_of(const path *p, const term *failure, terms *out);

/* What `p` adds to `ancestor`. */
term *path_since(const path *p, const path *ancestor);

/* The condition, or a constant if the path plainly settles it. */
term *path_settle(const path *p, term *condition);

#endif
