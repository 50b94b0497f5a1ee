/* Keeps host code out of device memory, with the processor's protection keys.
 *
 * Each thread has its own rights to the pages that carry a key. Like a GPU, the device obeys none
 * of them: a thread has all rights while it works for the device. Without keys, all of this does
 * nothing. None of it needs the lock. */
#ifndef WARPSAN_CPU_DRIVER_KEYS_H
#define WARPSAN_CPU_DRIVER_KEYS_H

#include <stddef.h>

void keys_start(void);

/* From now on host code gets SIGSEGV from these pages, which must be readable and writable. */
void keys_hide_from_host(void *pages, size_t size_bytes);

/* Whom the calling thread works for. A new thread has the rights of the one that started it. */
void keys_act_as_device(void);
void keys_act_as_host(void);

#endif
