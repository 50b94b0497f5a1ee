/* Remembers proofs, so that most launches need none of their own. */
#ifndef WARPSAN_PROVE_VERDICTS_VERDICTS_H
#define WARPSAN_PROVE_VERDICTS_VERDICTS_H

#include "prove/prove.h"

typedef VEC(uint32_t) input_list;

/* A proof, and the launches that it holds for. */
typedef struct {
    proof proof;
    proof_launch launches;
    input_list read;
    uint32_t clock; /* the input that tells how many steps a launch lies from the first */
    void *plan;     /* the caller's; NULL in a new verdict */
} verdict;

typedef struct verdict_memory verdict_memory;

verdict_memory *verdicts_create(const prover *p);
void verdicts_destroy(verdict_memory *memory);

/* Each input of `launch` is one number, and no pointer is exact. The result lasts until the next
 * call. Proving is rationed by the size of the launches, so a kernel whose arguments defeat every
 * remembered proof may get a weaker verdict than a proof of its own would give. With no
 * launch, the verdict is the one that holds for all. */
verdict *verdicts_find(verdict_memory *memory, const proof_launch *launch);

/* The two halves of that. A kernel may have hundreds of inputs, and the first half looks only at
 * the grid and at those that tell its verdicts apart; it gives NULL if none holds. */
verdict *verdicts_recall(verdict_memory *memory, const proof_launch *launch);
verdict *verdicts_prove(verdict_memory *memory, const proof_launch *launch);
const input_list *verdicts_telling_inputs(const verdict_memory *memory);

void verdicts_forget(verdict_memory *memory);

#endif
