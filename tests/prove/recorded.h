/* A launch recorded with its kernel: a PTX file that opens with two lines such as
 *     // grid 8 1 1 block 128 1 1 shared 4096
 *     // arguments 0:[4000] 8:1000
 * An argument is its offset, then its value or, in brackets, the size of its buffer. */
#ifndef WARPSAN_TESTS_PROVE_RECORDED_H
#define WARPSAN_TESTS_PROVE_RECORDED_H

#include "base/diag.h"
#include "prove/prove.h"

typedef struct {
    program *program;
    const prover *prover;
    proof_launch launch;
} recorded_launch;

status recorded_launch_read(arena *mem, const char *path, recorded_launch *out, diag *d);

#endif
