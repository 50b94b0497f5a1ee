/* A finding as data: built in the checked program, completed and printed by the warpsan process. */
#ifndef WARPSAN_CHANNEL_FINDING_H
#define WARPSAN_CHANNEL_FINDING_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* id, name in reports */
#define FINDING_KINDS(X)                        \
    X(OUT_OF_BOUNDS, "out-of-bounds")           \
    X(USE_AFTER_FREE, "use-after-free")         \
    X(USE_AFTER_SCOPE, "use-after-scope")       \
    X(USE_BEFORE_ALLOC, "use-before-alloc")     \
    X(INVALID_FREE, "invalid-free")             \
    X(DOUBLE_FREE, "double-free")               \
    X(MISALIGNED, "misaligned")                 \
    X(WILD_ACCESS, "wild-access")               \
    X(STACK_OVERFLOW, "stack-overflow")         \
    X(LEAK, "leak")                             \
    X(API_ERROR, "api-error")                   \
    X(DEVICE_FAULT, "device-fault")             \
    X(UNSOUND_PROOF, "unsound-proof")           \
    X(UNINITIALISED_READ, "uninitialised-read") \
    X(DATA_RACE, "data-race")                   \
    X(BARRIER_MISUSE, "barrier-misuse")

typedef enum {
#define X(id, name) KIND_##id,
    FINDING_KINDS(X)
#undef X
} finding_kind;

#define X(id, name) +1 /* NOLINT(bugprone-macro-parentheses) */
enum { FINDING_KIND_COUNT = FINDING_KINDS(X) };
#undef X

/* id, name in JSON, noun in text. Those up to MAPPED are what the host allocates. */
#define OBJECT_KINDS(X)                                                \
    X(NONE, "none", "")                                                \
    X(DEVICE, "device", "buffer")                                      \
    X(MANAGED, "managed", "managed buffer")                            \
    X(PINNED, "pinned", "pinned host buffer")                          \
    X(TENSOR, "tensor", "tensor")                                      \
    X(POOLED, "pooled", "pool block")                                  \
    X(REGISTERED, "registered", "registered host range")               \
    X(MAPPED, "mapped", "mapped range")                                \
    X(GLOBAL, "global", "__device__ variable")                         \
    X(CONSTANT, "constant", "__constant__ variable")                   \
    X(SHARED, "shared", "__shared__ variable")                         \
    X(DYNAMIC_SHARED, "dynamic-shared", "dynamic shared memory block") \
    X(STACK, "stack", "stack object")                                  \
    X(PARAMETER, "parameter", "by-value argument")                     \
    X(HEAP, "heap", "device heap block")                               \
    X(FIELD, "field", "field")                                         \
    X(PARTITION, "partition", "shared memory partition")               \
    X(TEXTURE, "texture", "texture object")                            \
    X(SURFACE, "surface", "surface object")                            \
    X(HOST, "host", "block of host memory")

typedef enum {
#define X(id, name, noun) OBJECT_##id,
    OBJECT_KINDS(X)
#undef X
} object_kind;

typedef enum { ACCESS_NONE, ACCESS_READ, ACCESS_WRITE, ACCESS_ATOMIC, ACCESS_FREE } access_kind;

/* The checked program fills in module and offset of a host frame, or file and line of a device
 * frame. The warpsan process works out the rest. A Python frame has function, file and line but no
 * module, and follows the native frames of its stack. */
typedef struct {
    const char *module; /* the path of an executable or shared library */
    uint64_t offset;    /* a return address, less the module's load bias */
    const char *function, *file;
    uint32_t line;
} frame;

typedef struct {
    frame *at; /* innermost first */
    size_t count;
} frames;

typedef struct {
    object_kind kind;
    uint64_t base, size_bytes;
    const char *name;  /* of a variable, possibly mangled; or NULL */
    unsigned argument; /* the kernel argument that pointed to it, from 1; or 0 */
    frames allocated, freed;
} finding_object;

/* What a call returned. */
typedef struct {
    uint32_t code;
    const char *name, *meaning; /* "CUDA_ERROR_OUT_OF_MEMORY", "out of memory" */
    const char *runtime_name;   /* "cudaErrorMemoryAllocation"; or NULL */
} call_error;

/* A second place that a finding is about: the other access of a race, the load of an uninitialised
 * value, or the barrier that other threads are at. */
typedef struct {
    bool is_known, has_thread;
    access_kind access;
    uint64_t size_bytes;
    frames source;
    uint32_t site; /* as in a finding */
    uint32_t thread[3], block[3];
    const char *kernel; /* this and the next: if it is in another launch; else empty */
    frames host;
} other_place;

typedef struct {
    finding_kind kind;
    bool doubtful;      /* a note, not an error: the access went ahead, in another live object */
    const char *detail; /* one more sentence for the reader, in lower case; or NULL */
    const char *remedy; /* likewise: what would mend it, such as what would order a race */

    access_kind access;
    const char *space; /* "global", "shared", "local", "constant", "param", "texture", "surface" or
                          "host" */
    uint64_t address, size_bytes;
    uint64_t count; /* how often it happened: at least 1 */
    finding_object object;

    /* In a kernel. */
    const char *kernel;   /* mangled; NULL for a host call or a leak */
    const char *function; /* the device function, mangled, if it is not the kernel itself */
    frames source;        /* through inlining; empty without line information */
    uint32_t site;        /* tells accesses of one kernel apart when there are no lines */
    uint32_t
        instruction; /* 1 + the byte offset of the machine instruction in its kernel; 0 for PTX */
    uint32_t thread[3], block[3];
    other_place other;

    const char *api;  /* of a host call: "cuMemcpyHtoD", without a version suffix */
    frames host;      /* the host call, or the launch */
    call_error error; /* of an api-error */

    /* On the guarded route. */
    bool is_inferred; /* from a canary or a launch's arguments, so there is no thread or line */
    const char *const *suspects; /* other kernels that may have done it: mangled, latest first */
    size_t suspect_count;
    finding_object *buffers; /* that a kernel which the device stopped was given */
    size_t buffer_count;
} finding;

#endif
