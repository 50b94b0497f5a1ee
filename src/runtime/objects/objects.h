/* The record of every buffer and variable, live or lately freed. All of it needs the lock. */
#ifndef WARPSAN_RUNTIME_OBJECTS_H
#define WARPSAN_RUNTIME_OBJECTS_H

#include "runtime/core/context.h"
#include "runtime/core/stacks.h"
#include "runtime/objects/footprints.h"

typedef enum {
    STATE_LIVE,
    STATE_FREED,    /* nothing else can be at its address */
    STATE_RELEASED, /* freed, and the system may have reused the address without our knowledge */
} object_state;

/* A peer's buffer is another process's, which CUDA IPC has opened. */
typedef enum { FROM_PROGRAM, FROM_ARENA, FROM_DRIVER, FROM_POOL, FROM_PEER } object_source;

typedef struct object {
    uint64_t base, size_bytes;
    uint64_t start, end; /* of its footprint, which includes its gaps and overlaps no other */
    object_kind kind;
    object_state state;
    object_source source;
    context *context; /* NULL if no context's end frees it */
    const char *name;
    const host_stack *allocated, *freed;

    void *storage;               /* the source's own */
    struct ordering *order;      /* its uses, where their order is followed */
    struct canary *canary;       /* in its gap; or NULL */
    uint64_t born;               /* range_table_uses() when it was made */
    uint64_t stream_id;          /* of a stream-ordered allocation; or a region's own stream */
    bool has_synchronous_copies; /* the program has set CU_POINTER_ATTRIBUTE_SYNC_MEMOPS */
    bool is_exposed;             /* see buffer_exposed */
    bool was_passed_freed;       /* to a guarded kernel, which has been reported */
    bool ended_with_context;     /* and the driver has not yet offered its address again */
    bool is_region;              /* see regions.h */
    bool is_listed;              /* in the range tables */
    bool is_watched;             /* see objects_watch */
    bool is_held;                /* freed, but its source still needs this record */
    struct object *older, *newer;
} object;

static inline bool object_lies_in_footprint(const object *o)
{
    return o->start <= o->base && o->base + o->size_bytes <= o->end;
}

/* Its memory is mapped by us, whether it is ours or a peer's. */
static inline bool object_is_in_arena(const object *o)
{
    return o->source == FROM_ARENA || o->source == FROM_PEER;
}

/* Copies the model, and forgets whatever lay in its footprint. */
object *objects_add(const object *model);

/* Records a free. The range tables are told apart from this, when earlier work has ended. */
void objects_mark_freed(object *o, object_state state, const host_stack *stack);
void objects_forget(object *o);

/* The range has found a use that we keep no record of. */
void objects_forget_dead(uint64_t start, uint64_t end);

/* The object whose footprint holds the address; or NULL. */
object *objects_find(uint64_t address);
object *objects_find_overlap(uint64_t start, uint64_t end);

/* Whether there have been more frees than are remembered. */
bool objects_have_lost_frees(void);

/* A snapshot, for the caller to free. */
typedef VEC(object *) object_list;
object_list objects_all(void);

/* Changes whenever an object is added, freed or forgotten. */
uint64_t objects_generation(void);
void objects_outdate_decisions(void);

/* What a thread decides between the start and the stop holds until an object that it found changes.
 * If it found none somewhere, or asked about them all, any change ends it. */
typedef struct {
    uint64_t generation, watched_generation;
    bool is_broad;
} objects_watch;

void objects_watch_start(objects_watch *w);
void objects_watch_stop(void);
bool objects_watch_is_current(const objects_watch *w);

/* The same, of any index whose records begin with an object. */
object_list footprints_list(const footprint_index *index);

static inline bool object_holds(const object *o, uint64_t address, uint64_t size_bytes)
{
    return address >= o->base && size_bytes <= o->size_bytes &&
           address - o->base <= o->size_bytes - size_bytes;
}

static inline range_entry range_entry_of(const object *o)
{
    int64_t lo = (int64_t)o->base, hi = (int64_t)(o->base + o->size_bytes);
    return o->state == STATE_LIVE ? (range_entry){lo, hi} : (range_entry){hi, lo};
}

finding_object object_describe(arena *mem, const object *o);

/* Sends a finding that the host has made at a call. `o` and `stack` may be NULL. */
void findings_report_call(finding f, const object *o, const host_stack *stack);

#endif
