/* The few instructions that a patch is made of, as words without a guard and without timing. */
#ifndef WARPSAN_SASS_PATCH_ENCODE_H
#define WARPSAN_SASS_PATCH_ENCODE_H

#include "image/cubin.h"
#include "ir/ops.h"
#include "sass/sass.h"

typedef unsigned gpr;       /* a register's number */
typedef unsigned predicate; /* likewise, with NEGATED or without */
enum { RZ = SASS_NO_REGISTER, STACK_POINTER = 1 };
enum { PREDICATES = 7, PT = PREDICATES, NEGATED = 8, NEVER = PT | NEGATED };

static inline predicate negated(predicate p)
{
    return p ^ NEGATED;
}

/* The second input of an arithmetic instruction. */
typedef struct {
    enum { SOURCE_REGISTER, SOURCE_UNIFORM, SOURCE_IMMEDIATE, SOURCE_CONSTANT } kind;
    uint32_t value; /* a register's number, the bits, or an offset in `bank` */
    unsigned bank;
    bool is_negated; /* in a sum; of an upper half, inverted */
} source;

static inline source in_register(gpr r)
{
    return (source){SOURCE_REGISTER, r};
}

static inline source in_uniform(unsigned number)
{
    return (source){SOURCE_UNIFORM, number};
}

static inline source immediate(int64_t value)
{
    return (source){SOURCE_IMMEDIATE, (uint32_t)value};
}

static inline source in_bank(unsigned bank, uint32_t offset_bytes)
{
    return (source){SOURCE_CONSTANT, offset_bytes, bank};
}

static inline source minus(source s)
{
    s.is_negated = true;
    return s;
}

/* Of a 64-bit value. An immediate is extended by its sign. */
source upper_half(source s);

typedef enum { JOIN_AND, JOIN_OR } join;

/* result = (left `order` right) `how` other. For upper halves, `lower` has compared the lower. */
typedef struct {
    predicate result;
    gpr left;
    ptx_comparison order;
    source right;
    bool is_signed;
    join how;
    predicate other;
    bool is_upper;
    predicate lower;
} comparison;

/* The inputs of a truth table. */
enum { TABLE_A = 0xf0, TABLE_B = 0xcc, TABLE_C = 0xaa };

sass_word encode_nothing(void);
sass_word encode_move(gpr to, source from);
sass_word encode_select(gpr to, predicate condition, gpr chosen, source otherwise);
sass_word encode_add(gpr to, gpr a, source b, predicate carry_out); /* PT drops the carry */
sass_word encode_add_upper(gpr to, gpr a, source b, predicate carry_in);
sass_word encode_multiply_add(gpr to, gpr a, source b, gpr addend);
sass_word encode_multiply_wide(gpr to, gpr a, source b, gpr addend); /* signed; pairs */
sass_word encode_and(gpr to, gpr a, source mask);
sass_word encode_test_bits(predicate result, gpr a, source mask, predicate or_else);
sass_word encode_shift_right(gpr to, gpr lower, source amount, gpr upper); /* the low 32 of 64 */
sass_word encode_compare(comparison c);
sass_word encode_logic(predicate result, predicate a, predicate b, predicate c, uint8_t table);
sass_word encode_from_uniform_predicate(predicate result, predicate uniform);
sass_word encode_save_predicates(gpr to);
sass_word encode_restore_predicates(gpr from, unsigned mask);
sass_word encode_to_uniform(unsigned to, gpr from);
sass_word encode_read_lane(gpr to);

/* `size` is a code: these, or the one that another load has. */
enum { SIZE_32 = 4, SIZE_64 = 5, SIZE_128 = 6 };
unsigned size_of_load(sass_word load);
sass_word encode_load_constant(gpr to, unsigned size, gpr index, source place);
sass_word encode_load_global(gpr to, unsigned size, gpr address, int32_t offset);
sass_word encode_load_local(gpr to, unsigned size, gpr address, int32_t offset);
sass_word encode_store_local(gpr from, unsigned size, gpr address, int32_t offset);

/* One for each queue that finishes its instructions in order. They change nothing. */
enum { CONSTANT_QUEUE, IN_ORDER_QUEUES = 5 };
sass_word encode_queue_marker(unsigned queue);

/* These are aimed later. A warp takes the second together, if any of its threads would. */
sass_word encode_branch(void);
sass_word encode_warp_branch(void); /* from sm_90 on */
sass_word encode_vote_any(predicate result, predicate own);
sass_word encode_call(void);
sass_word encode_return(gpr offset); /* to its target plus that pair */
sass_word encode_gather(unsigned barrier);
sass_word encode_converge(unsigned barrier);

sass_word with_immediate(sass_word word, uint32_t value);
sass_word with_constant_offset(sass_word word, const sass_operand *x, uint32_t offset_bytes);

/* All these are in the dialect of sm_90. This gives another's, but for the next. */
sass_word encode_for(unsigned sm, sass_word word);

/* From sm_100 on only loads read constants. If `word` has one as its input, makes it read `uniform`
 * instead, and returns the load of that. Returns 0 otherwise. */
sass_word split_off_constant(unsigned sm, sass_word *word, unsigned uniform);

#endif
