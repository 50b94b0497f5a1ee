/* Remembers proofs, so that most launches need none of their own. */
#ifndef WARPSAN_PROVE_VERDICTS_VERDICTS_H
#define WARPSAN_PROVE_VERDICTS_VERDICTS_H

#include "prove/prove.h"

/* A proof, and the launches that it holds for. */
typedef struct {
    proof proof;
    proof_launch launches;
    void *plan; /* the caller's; NULL in a new verdict */
} verdict;

typedef struct verdict_memory verdict_memory;

verdict_memory *verdicts_create(const prover *p);
void verdicts_destroy(verdict_memory *memory);

/* Each input of `launch` is one number, and no pointer is exact. The result lasts until the next
 * call. Proving is rationed by the size of the launches, so a kernel whose arguments defeat every
 * remembered proof may get a weaker verdict than a proof of its own would give. With no
 * launch, the verdict is the one that holds for all. */
verdict *verdicts_find(verdict_memory *memory, const proof_launch *launch);

void verdicts_forget(verdict_memory *memory);

#endif
