/* What a test runner calls between tests, so that each finding is laid to the test that caused it.
 */
#include "runtime/context.h"

/* When it returns, the findings of this process's work so far have been sent. */
__attribute__((visibility("default"))) void warpsan_finish_work(void)
{
    contexts_finish_work();
}
