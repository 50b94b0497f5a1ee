/* Blanks: the buffers and the blocks of pools that may have unwritten bytes, once all work that has
 * been queued so far has run. All other memory is wholly written. All of it needs the lock.
 *
 * The host lists a blank's unwritten ranges for as long as only copies and memsets touch it. It
 * gets a shadow when a twin needs one, and loses it when a scan finds no bit set. */
#ifndef WARPSAN_RUNTIME_INITCHECK_BLANKS_H
#define WARPSAN_RUNTIME_INITCHECK_BLANKS_H

#include "runtime/objects/objects.h"
#include "runtime/tools/initcheck/questions.h"
#include "runtime/tools/initcheck/store.h"

typedef struct {
    uint64_t start, end;
} gap;

typedef struct {
    uint64_t base, size_bytes;
    const object *object;
    context *context; /* NULL until it is known */

    VEC(gap) gaps;        /* in rising order, while it has no shadow */
    shadow_memory shadow; /* or zeros */
    uint32_t serial;      /* of that; see abi.h */

    /* A scan that finds a bit set doubles the number of uses before the next. */
    question scan;
    bool has_changed; /* since the last scan */
    uint32_t uses, uses_per_scan;
} blank;

bool blanks_exist(void);
blank *blank_at(uint64_t address);                      /* or NULL */
blank *blank_overlapping(uint64_t start, uint64_t end); /* the lowest; or NULL */

/* The first changes whenever a blank comes or goes, and the second only when one comes. */
uint64_t blanks_generation(void);
uint64_t blanks_births(void);

/* The blank at an address, which is about to get unwritten bytes. It is made if the memory there is
 * wholly written. NULL if that is not followed. */
blank *blank_to_spoil(uint64_t address);

/* Gives it a shadow in that store, if it has none. If that fails it is forgiven, and the result is
 * false. */
bool blank_get_shadow(blank *b, store *s, CUstream stream);

/* Where the bit of an address lies in its shadow. */
static inline uint64_t blank_bit(const blank *b, uint64_t address)
{
    return address - b->base / SHADOW_WORD_BITS * SHADOW_WORD_BITS;
}

/* These count it as wholly written from this point of the stream on, which may be NULL. */
void blank_forgive(blank *b, CUstream stream);
void blanks_forgive_all(CUstream stream);

/* For one that has no shadow. It ends with its last gap. */
void blank_fill_gaps(blank *b, gap written);

/* Work that uses its shadow has been queued. A scan may follow it. */
void blank_note_use(blank *b, CUstream stream);

/* Nothing has written to it, and no twin has been given it. */
bool blank_is_fresh(const blank *b);

/* Ends it if its scan has found it written, and returns whether it is still there. */
bool blank_heed_scan(blank *b);

/* Until this is answered, a kernel may be running that could write to memory which is made later.
 */
void blanks_suspend(question until);

/* What a report says of the blank that had a shadow; of no kind if that was too long ago. */
finding_object blank_describe(arena *mem, uint32_t serial);

/* tables.c */
shadow_span blank_span(const blank *b);

/* Gives every blank a shadow, and sets the address of their table. False if some got none. */
bool table_prepare(store *s, bool with_heap, uint64_t *address);
bool heap_has_shadow(const context *c);
void heaps_forgive(CUstream stream);

#endif
