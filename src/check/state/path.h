/* The conditions under which a point of the program is reached. Paths share their beginnings. */
#ifndef WARPSAN_CHECK_STATE_PATH_H
#define WARPSAN_CHECK_STATE_PATH_H

#include "check/terms/term.h"

/* NULL is the path with no condition. */
typedef struct path {
    const struct path *parent;
    term *condition;
    unsigned depth;
    bool tested; /* the user's host code branched on it */
} path;

const path *path_extend(const path *p, term *condition, bool tested);
const path *path_common(const path *a, const path *b);
unsigned path_depth(const path *p);

/* What `p` adds to `ancestor`. */
term *path_since(const path *p, const path *ancestor);

/* The condition, or a constant if the path plainly settles it. */
term *path_settle(const path *p, term *condition);

#endif
