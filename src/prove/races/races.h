/* The proof for racecheck: which accesses of a launch no two of its threads can conflict in. It
 * takes each access to stay in the object that its pointer came from. */
#ifndef WARPSAN_PROVE_RACES_RACES_H
#define WARPSAN_PROVE_RACES_RACES_H

#include "analysis/memory_model.h"
#include "prove/prove.h"

/* How the pointer in a slot lies to the others. It is compared as bytes. */
typedef struct {
    int64_t distance_bytes; /* from the pointer in `first` */
    uint32_t first;         /* the first slot that points into the same memory */
    bool is_pointer, is_distance_known;
    bool is_in_variable;
    bool unused;
} slot_alias;

/* What all of a kernel's proofs start from. It lives in the module's arena. */
typedef struct race_facts race_facts;
const race_facts *race_facts_find(const program *p);
const routine *race_routine(const race_facts *facts); /* the kernel itself */
const site_strength *race_strengths(const race_facts *facts);

/* A prover whose proofs hold for launches with these aliases, by slot. Where a site `needs`
 * anything, it may race. */
prover *race_prover_create(arena *mem, const prover *bounds, const race_facts *facts,
                           const slot_alias *aliases);

#endif
