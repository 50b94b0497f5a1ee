/* What every entry point of the CPU driver shares: the lock, and the record of valid handles.
 *
 * One lock guards all of the driver's state. A thread may take it again, and gives it up only to
 * wait or to run work. Every function declared in this folder expects it to be held. */
#ifndef WARPSAN_CPU_DRIVER_DRIVER_H
#define WARPSAN_CPU_DRIVER_DRIVER_H

#include "base/vec.h"
#include "cpu/api.h"

#include <pthread.h>

/* Takes the lock until the function returns. Fails before cuInit. */
#define ENTER()                                                                \
    __attribute__((cleanup(driver_leave))) CUresult entered_ = driver_enter(); \
    TRY(entered_)

#define REQUIRE_OR(condition, error) \
    do {                             \
        if (!(condition))            \
            return error;            \
    } while (0)

#define REQUIRE(condition) REQUIRE_OR(condition, CUDA_ERROR_INVALID_VALUE)
#define REQUIRE_HANDLE(handle, kind) \
    REQUIRE_OR((handle) && handle_is(handle, kind), CUDA_ERROR_INVALID_HANDLE)
#define ENTER_HANDLE(handle, kind) \
    ENTER();                       \
    REQUIRE_HANDLE(handle, kind)

/* Stores an answer through a pointer that the caller had to supply, and returns. */
#define ANSWER(out, value)   \
    do {                     \
        REQUIRE(out);        \
        *(out) = (value);    \
        return CUDA_SUCCESS; \
    } while (0)

/* Stores an answer that the caller need not ask for. */
#define OFFER(out, value)     \
    do {                      \
        if (out)              \
            *(out) = (value); \
    } while (0)

CUresult driver_enter(void);
void driver_leave(const CUresult *entered);

/* Gives the lock up altogether; pass the result to driver_relock. */
unsigned driver_unlock(void);
void driver_relock(unsigned depth);

/* Gives the lock up until a signal or the deadline, if that is not 0. False after the deadline. */
bool driver_wait(pthread_cond_t *condition, uint64_t deadline_ns);

/* Never 0, and never the same twice. */
uint64_t driver_new_id(void);

typedef enum {
    HANDLE_CONTEXT = 1,
    HANDLE_STREAM,
    HANDLE_EVENT,
    HANDLE_LIBRARY,
    HANDLE_MODULE,
    HANDLE_KERNEL,
    HANDLE_FUNCTION,
    HANDLE_LINK,
    HANDLE_POOL,
    HANDLE_PHYSICAL,
    HANDLE_GRAPH,
    HANDLE_NODE,
    HANDLE_GRAPH_EXEC,
    HANDLE_ARRAY,
    HANDLE_TEXTURE,
    HANDLE_SURFACE,
} handle_kind;

void handle_add(const void *handle, handle_kind kind);
void handle_remove(const void *handle);
bool handle_is(const void *handle, handle_kind kind);

/* A zeroed object that is a valid handle until handle_free. */
__attribute__((returns_nonnull)) void *handle_new(size_t size_bytes, handle_kind kind);
void handle_free(void *handle);

/* Removes an item, if it is there, from a vector of pointers whose order matters. */
#define VEC_DROP(vec, item) ((vec).count = pointers_drop((vec).at, (vec).count, item))
#define VEC_HOLDS(vec, item) (pointers_find((vec).at, (vec).count, item) < (vec).count)
size_t pointers_find(const void *pointers, size_t count, const void *item);
size_t pointers_drop(void *pointers, size_t count, const void *item);

#endif
