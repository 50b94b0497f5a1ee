/* Hands a file descriptor to another process on this machine that presents a ticket for it. */
#ifndef WARPSAN_RUNTIME_FD_PASSING_H
#define WARPSAN_RUNTIME_FD_PASSING_H

#include <stdbool.h>
#include <stdint.h>

/* Anyone can list the doors, so it is the key that is secret. */
typedef struct {
    uint64_t door, key[2];
} ticket;

/* A descriptor of device memory, and where a buffer lies in that. */
typedef struct {
    int fd;
    uint64_t memory_bytes, offset_bytes, size_bytes;
} parcel;

/* Runs in a thread of ours, which closes the descriptor. */
typedef bool parcel_source(const ticket *t, parcel *out);

/* The first call opens the door and sets the source. Calls must not overlap. False with errno. */
bool fd_passing_issue(parcel_source *source, ticket *out);
bool fd_passing_is_ours(const ticket *t);
void fd_passing_remove_file(void); /* at exit */

/* False with errno, which is ENOENT if the other process does not know the ticket. */
bool fd_passing_fetch(const ticket *t, parcel *out);

#endif
