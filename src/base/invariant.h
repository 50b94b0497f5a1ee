/* Invariants that cost too much to test in a user's run. Test builds, which have ASan, test them.
 */
#ifndef WARPSAN_BASE_INVARIANT_H
#define WARPSAN_BASE_INVARIANT_H

#include <assert.h>

#ifdef __SANITIZE_ADDRESS__
#define TESTS_INVARIANTS 1
#else
#define TESTS_INVARIANTS 0
#endif

#define ASSERT_INVARIANT(holds) assert(!TESTS_INVARIANTS || (holds))

#endif
