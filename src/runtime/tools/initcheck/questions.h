/* Questions that work on the device answers, by setting a word or leaving it. All of it needs the
 * lock. */
#ifndef WARPSAN_RUNTIME_INITCHECK_QUESTIONS_H
#define WARPSAN_RUNTIME_INITCHECK_QUESTIONS_H

#include "runtime/core/events.h"

typedef uint64_t question; /* 0 is none */

typedef enum {
    ANSWER_LOST, /* its work never ran, or it was asked too long ago */
    ANSWER_PENDING,
    ANSWER_SET,
    ANSWER_UNSET,
} answer;

/* Gives the word's address. The result is 0 if too many are pending. */
question question_open(context *c, CUdeviceptr *word);

/* Its work has been queued in the stream, which is of the current context. */
void question_close(question q, CUstream stream);

answer question_answer(question q);

/* The oldest answers will soon be lost. */
EVENT(answers_expiring, void);

/* Waits for a pending answer, for a short while and without the lock. */
void question_await(question q);

#endif
