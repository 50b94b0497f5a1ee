/* Values that depend on nothing but the thread's place in its block. A block has few threads, so
 * such a value can be listed for each, which is exact however its bits were swizzled. */
#ifndef WARPSAN_PROVE_ALGEBRA_THREADS_H
#define WARPSAN_PROVE_ALGEBRA_THREADS_H

#include "prove/algebra/nonlinear.h"
#include "prove/algebra/solve.h"

enum { MAX_BLOCK_THREADS = 1024, WARP_THREADS = 32 };

/* Has a value for each thread. It lives in the algebra's scratch space until the next is made. */
typedef const int64_t *thread_table;

/* The range of x, with the terms that can be listed taken together. */
interval threads_range(algebra *a, const form *x);

/* The same, over just those threads for which the facts can hold. */
interval threads_range_given(algebra *a, const fact_list *facts, const form *x);

/* x & y; or NULL. What cannot be listed of one may still lie above all bits of the other. */
thread_table threads_and(algebra *a, const form *x, const form *y);

/* The value of the one case that can hold, less `shared`; or NULL. */
thread_table threads_choose(algebra *a, const form_case *cases, size_t count, const form *shared);

interval table_range(const algebra *a, thread_table table);

/* Declares that `unit` times the atom has the table's values, and narrows its range. */
void threads_define(algebra *a, atom_id id, thread_table table, wide unit);

/* x in one atom, which no linear fact ties to others; or x itself if it cannot be listed. */
const form *threads_collapse(algebra *a, const form *x);

/* Whether x is known to be the same in all threads of each warp. */
bool threads_agree(algebra *a, const form *x);

#endif
