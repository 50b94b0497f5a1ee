/* What the files that check a whole loop share. */
#ifndef WARPSAN_INSTRUMENT_BOUNDS_LOOP_TEST_H
#define WARPSAN_INSTRUMENT_BOUNDS_LOOP_TEST_H

#include "instrument/bounds/checker.h"

enum { MAX_LOOP_RANGES = 16 };

/* first + k * stride in iteration k, modulo the width. */
typedef struct {
    ir_val first, stride;
} progression;

typedef struct {
    const ssa_value *base;
    tested_range bytes;
    uint32_t align_bytes; /* 1 if that is proved */
    int64_t aligned_offset;
} loop_range;

/* A pointer that each iteration loads from further along. */
typedef struct {
    const root *root;
    ptx_instr *placeholder; /* of its look-up */
    VEC(check *) checks;
    uint32_t align_bytes;
    bool is_written; /* through */
} pointer_table;

typedef struct {
    checker *k;
    const ssa *ssa;
    const loop *loop;
    ptx_instr *label, *exit_branch, *back_branch; /* the last two may be the same */
    const ptx_instr *comparison;

    ir_builder b;
    ir_val last_iteration; /* 64 bits, and below 2^31 unless `suspect` is true */
    ir_val suspect;
    loop_range ranges[MAX_LOOP_RANGES];
    pointer_table tables[MAX_LOOP_RANGES];
    unsigned range_count, table_count;
} loop_test;

static inline bool is_plain_load(const ptx_instr *instr)
{
    return ptx_opcode(instr) == OP_LD && !(instr->name->traits & OP_ORDERS);
}

static inline bool only_computes(const ptx_instr *instr)
{
    return (instr->name->traits & OP_PURE) || ptx_opcode(instr) == OP_PRAGMA ||
           is_plain_load(instr);
}

/* progressions.c. These emit at t->b. */
bool progresses(const loop_test *t, const ptx_operand *x, bool may_widen);
progression emit_progression(loop_test *t, const ptx_operand *x, unsigned bits);
progression widen_progression(loop_test *t, progression narrow, bool is_signed);
ir_val emit_step(loop_test *t, const ssa_value *phi);
ir_val emit_folded(loop_test *t, const char *op, unsigned bits, ir_val x, ir_val y);
ir_val emit_short_stride(loop_test *t, ir_val stride); /* so that no product with it wraps */
void suspect_if(loop_test *t, const char *comparison, ir_val x, ir_val y);

/* tables.c */
void find_tables(loop_test *t);
/* Leaves for `checked` if t->suspect holds, and gives that a new value. */
void emit_table_tests(loop_test *t, ir_val checked);

/* speculation.c */
bool can_speculate(const loop_test *t);
/* `checked` is the start of the loop's checked copy. */
void speculate(loop_test *t, ir_val checked);

#endif
