/* How the CPU device says that it cannot run something, as opposed to the program being wrong. */
#ifndef WARPSAN_CPU_FAILURE_H
#define WARPSAN_CPU_FAILURE_H

/* Prints one line to standard error. */
__attribute__((format(printf, 1, 2))) void device_say(const char *format, ...);

/* Prints one line, unless it was printed before, and makes a run under warpsan fail. */
__attribute__((format(printf, 1, 2))) void device_fail(const char *format, ...);

void device_lacks(const char *function);

#endif
