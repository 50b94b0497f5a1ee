/* The launch-time proof: which accesses of a kernel are safe for given arguments. */
#ifndef WARPSAN_PROVE_PROVE_H
#define WARPSAN_PROVE_PROVE_H

#include "analysis/program.h"

/* An integer that the kernel reads from its arguments; or a tensor map, which stands for the bytes
 * in its box. */
typedef struct {
    uint32_t offset_bytes, width_bytes;
    bool may_point; /* it has eight bytes, and might be a root */
} argument_slot;

struct evaluator;

typedef struct {
    const program *program;
    /* Proves something else than bounds, from the kernel's evaluator into its result; or NULL. */
    void (*judge)(struct evaluator *e);
    VEC(argument_slot) slots;
    bool has_children; /* kernels that the device launches, with shapes of their own */
    bool has_static_shared;
    bool has_matrices; /* operands of wgmma */
    bool knows_all_calls;
    uint32_t useful_alignment; /* more in an argument helps no proof, and would split verdicts */
} prover;

prover *prover_create(const program *p);

/* The numbers lo, lo + stride, and so on up to hi. */
typedef struct {
    int64_t lo, hi, stride;
} number_set;

/* The bytes on either side of a pointer. */
typedef struct {
    int64_t before, after;
} reach;

typedef struct {
    number_set numbers; /* sign-extended */
    bool is_pointer;    /* into a live object, or to its end */
    bool is_exact;      /* the proof may use the pointer's value, and holds for no other */
    uint32_t align_bytes;
    reach room;
    int64_t number_drift; /* what each step adds; `numbers` is then one number */
    reach room_drift;
} proof_input;

enum { GRID_INPUTS = 3 };

/* One launch, or many: those whose inputs lie in the sets, after any count of steps up to `steps`.
 * Steps tie together inputs that change together, such as a growing offset and a shrinking grid. */
typedef struct {
    proof_input *inputs; /* the grid's dimensions, then the prover's slots */
    uint32_t block[3];
    uint32_t shared_bytes;
    int64_t shared_drift, steps;
    int64_t work_limit; /* or 0, for the usual one */
} proof_launch;

typedef enum {
    DOUBT_NONE,
    DOUBT_DATA,
    DOUBT_RANGE,
    DOUBT_ALIGNMENT,
    DOUBT_NO_OBJECT,
    DOUBT_LOADED_POINTER,
    DOUBT_NO_ROOT,
    DOUBT_INSTRUCTION,
    DOUBT_EFFORT,
    DOUBT_DEPTH,
    DOUBT_RACE,
} doubt;

const char *doubt_text(doubt why);

typedef struct {
    bool was_read;
    bool was_too_small; /* with more room, more might be proved */
    reach reached;      /* by the accesses that were proved, less the room's drift */
} input_use;

typedef struct {
    site_needs *needs; /* by site */
    uint8_t *doubts;   /* by site */
    uint32_t unproved_count;
    input_use *uses; /* by input */
    /* The arguments from which it may load a pointer at an offset that it computes. */
    uint32_t picked_start, picked_end;
    int64_t steps; /* it holds for this many of the launch's steps */
    int64_t work;  /* in rough units of ten nanoseconds */
} proof;

/* With no launch, proves what holds for every launch. */
void prove(const prover *p, const proof_launch *launch, proof *out);
void proof_free(proof *result);

#endif
