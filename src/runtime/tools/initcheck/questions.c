/* A ring of words in the host's memory, each with an event that tells when it is final. */
#include "runtime/tools/initcheck/questions.h"

#include <sched.h>
#include <sys/mman.h>
#include <time.h>

enum { RING_LENGTH = 1024 };

/* The work may be waiting for the program. Each wait in vain halves the next. */
static int64_t patience_ns = 250000000;

typedef struct {
    context *context;
    uint32_t *words;
    CUdeviceptr words_on_device;
    CUevent events[RING_LENGTH];
} ring;

typedef struct {
    question asked;
    ring *ring;
    bool is_closed;
    answer known; /* ANSWER_PENDING until it is */
} slot;

static VEC(ring *) rings;
static slot slots[RING_LENGTH];
static question latest;

static ring *ring_of(context *c)
{
    VEC_EACH (r, rings)
        if ((*r)->context == c)
            return *r;
    ring *r = heap_alloc(sizeof *r);
    VISITING(c);
    if (context_map_pages(RING_LENGTH * sizeof *r->words, (void **)&r->words, &r->words_on_device))
        r->words_on_device = 0;
    r->context = c;
    VEC_PUSH(NULL, rings, r);
    return r;
}

static slot *slot_of(question q)
{
    slot *s = &slots[q % RING_LENGTH];
    return q && s->asked == q && s->ring ? s : NULL;
}

answer question_answer(question q)
{
    slot *s = slot_of(q);
    if (!s || !s->is_closed)
        return ANSWER_LOST;
    if (s->known != ANSWER_PENDING)
        return s->known;
    CAPTURE_RELAXED;
    CUresult result = DRIVER(cuEventQuery)(s->ring->events[q % RING_LENGTH]);
    if (result == CUDA_SUCCESS)
        s->known = __atomic_load_n(&s->ring->words[q % RING_LENGTH], __ATOMIC_ACQUIRE)
                       ? ANSWER_SET
                       : ANSWER_UNSET;
    else if (result != CUDA_ERROR_NOT_READY)
        s->known = ANSWER_LOST;
    return s->known;
}

question question_open(context *c, CUdeviceptr *word)
{
    ring *r = ring_of(c);
    size_t index = (latest + 1) % RING_LENGTH;
    if (!r->words_on_device || question_answer(slots[index].asked) == ANSWER_PENDING)
        return 0;
    if (index % (RING_LENGTH / 4) == 0)
        RAISE(answers_expiring);
    slots[index] = (slot){++latest, r, .known = ANSWER_PENDING};
    __atomic_store_n(&r->words[index], 0, __ATOMIC_RELEASE);
    *word = r->words_on_device + index * sizeof *r->words;
    return latest;
}

void question_close(question q, CUstream stream)
{
    slot *s = slot_of(q);
    if (!s || s->is_closed)
        return;
    CAPTURE_RELAXED;
    CUevent *event = &s->ring->events[q % RING_LENGTH];
    s->is_closed = context_current() == s->ring->context &&
                   (*event || !DRIVER(cuEventCreate)(event, CU_EVENT_DISABLE_TIMING)) &&
                   !DRIVER(cuEventRecord)(*event, stream);
}

static int64_t now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * INT64_C(1000000000) + now.tv_nsec;
}

void question_await(question q)
{
    int64_t deadline_ns = now_ns() + patience_ns;
    while (question_answer(q) == ANSWER_PENDING) {
        if (now_ns() >= deadline_ns) {
            patience_ns /= 2;
            return;
        }
        shim_unlock();
        sched_yield();
        shim_lock();
    }
}

ON(context_ended, context *c)
{
    for (size_t i = 0; i < rings.count; i++) {
        ring *r = rings.at[i];
        if (r->context != c)
            continue;
        for (slot *s = slots; s < slots + RING_LENGTH; s++)
            s->ring = s->ring == r ? NULL : s->ring;
        if (r->words)
            munmap(r->words, RING_LENGTH * sizeof *r->words);
        free(r);
        rings.at[i] = VEC_LAST(rings);
        rings.count--;
    }
}
