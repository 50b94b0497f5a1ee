/* Checks the allocator's records against each other, for stress tests. It needs the lock. */
#ifndef WARPSAN_RUNTIME_SELF_CHECK_H
#define WARPSAN_RUNTIME_SELF_CHECK_H

/* Follows each allocation. With WARPSAN_SELF_CHECK=N it checks after every Nth, and aborts if the
 * records disagree. */
void self_check_if_due(void);

#endif
