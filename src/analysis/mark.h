/* Marks: how code from `warpsan cc` tells the sanitizer that an access leaves its exact bounds.
 *
 * The code tests the access itself, and if that fails it calls
 *     uint32_t __warpsan_mark_<object>_<verb>_<name>(int64_t address, uint32_t size_bytes,
 *                                                    int64_t lo, int64_t hi)
 * with generic addresses, and with lo and hi swapped if the object's scope has ended. The program's
 * own definition returns 1, and the access goes ahead. A twin reports it and returns 0. */
#ifndef WARPSAN_ANALYSIS_MARK_H
#define WARPSAN_ANALYSIS_MARK_H

#define MARK_PREFIX "__warpsan_mark_"

/* id, spelling */
#define MARK_OBJECTS(X) X(STACK, "stack") X(FIELD, "field") X(PARTITION, "partition")
#define MARK_VERBS(X) X(READ, "read") X(WRITE, "write") X(ATOMIC, "atomic")

typedef enum {
#define X(id, spelling) MARK_##id,
    MARK_OBJECTS(X)
#undef X
} mark_object;

enum { MARK_ARGUMENTS = 4 };

#endif
