/* Trials: launches whose outcome holds for all others like them. If the addresses of some accesses
 * depend on nothing but a launch's shape and numbers, then
 *
 *   - one launch that loads no unwritten byte of shared memory shows that the others do not;
 *   - one that fills a fresh buffer shows that the others fill theirs.
 *
 * All of it needs the lock. */
#ifndef WARPSAN_RUNTIME_INITCHECK_TRIALS_H
#define WARPSAN_RUNTIME_INITCHECK_TRIALS_H

#include "runtime/tools/initcheck/habits.h"
#include "runtime/tools/initcheck/questions.h"

typedef uint64_t trial_key; /* 0 if there can be no trial */

trial_key trial_of_shared(const tool_launch *launch);
trial_key trial_of_filling(const tool_launch *launch, size_t pointer);

/* It may give the lock up, to wait for the trial. */
bool trial_has_passed(trial_key key);

bool trial_is_wanted(trial_key key);
bool trial_is_settled(trial_key key); /* or there can be none */

/* It passes if the question's word stays unset. */
void trial_begin(trial_key key, question q);

#endif
