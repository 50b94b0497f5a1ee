/* What the lifter's steps share. They run in this order:
 *
 *   skeleton.c   the blocks of the IR, with their labels and branches
 *   slots.c      the registers and the spilled words that hold values
 *   spaces.c     the variables
 *   walk.c       what each slot holds, block by block; sums.c, bits.c, moves.c, predicates.c,
 *                banks.c, accesses.c and copies.c say what the instructions mean
 *   schedule.c   which nodes are needed, and where; wide.c rebuilds those of 64 bits on its demand
 *   emit.c       their instructions */
#ifndef WARPSAN_SASS_LIFT_LIFTER_H
#define WARPSAN_SASS_LIFT_LIFTER_H

#include "ir/build.h"
#include "sass/bank_layout.h"
#include "sass/lift/graph.h"
#include "sass/lift/lift.h"

enum { WORD_BYTES = 4, RANK_SHIFT = 24, MAX_ACCESS_OPERANDS = 8 };

typedef struct {
    unsigned slot;
    node *value;
} slot_value;

typedef struct {
    node *phi;
    uint32_t edge;
} phi_edge;

/* A machine block, in one copy of its subroutine. */
typedef struct piece {
    const sass_block *source;
    ir_val label;
    VEC(struct piece *) targets;
    bool falls_through;
    ptx_instr *branch;
    const struct subroutine *skipped; /* one that it calls, and that is not copied; or NULL */
    bool never_ends;                  /* it traps */

    block *flow;               /* NULL if it cannot be reached */
    node **values;             /* at its end, by slot */
    node *condition;           /* of its branch, if that has a guard */
    VEC(slot_value) open_phis; /* those that wait for a way back */
    node_list accesses, scheduled;
    VEC(phi_edge) leaving;
} piece;

typedef struct subroutine {
    VEC(uint32_t) blocks; /* in order, without those of its callees */
    bool is_skipped;      /* it only computes, so a call just makes its results unknown */
    bool is_division;     /* of 64 bits, in one block; a call takes it in as if it stood there */
} subroutine;

typedef struct access {
    const char *opcode; /* for a load or a store, without its type */
    /* A letter for each operand: a for an address and v for a value, which take the next input; r
     * for the result; { for a vector of no matter; _ and 0 for themselves. */
    const char *shape;
    int64_t offsets[MAX_ACCESS_OPERANDS]; /* of addresses, by input */
    unsigned size_bytes;                  /* from which it takes its type; or 0 */
    bool is_signed, has_wide_lanes;
    uint32_t used_mask; /* of bytes, if not all are used */
    ptx_operand *result;
} access;

typedef struct {
    const sass_code *code;
    const cubin_kernel *kernel;
    const bank_layout *layout;
    arena *scratch;
    graph *g;
    ir_builder b;
    diag *d;
    status status;

    VEC(piece *) pieces;
    cfg cfg;
    piece **piece_of; /* by block of the cfg */
    bool recurses;

    /* A slot is a register, or a word of the stack that serves as one. They count from 1. */
    uint16_t register_slots[FILE_COUNT][SASS_NO_REGISTER];
    uint16_t *stack_slots; /* by word */
    bool *is_spill;        /* by instruction */
    VEC(uint8_t) slot_bits;
    node *spill_base;
    bool has_dynamic_stack;

    ptx_symbol *arguments, *shared, *frame;
    const cubin_symbol *constant_bank;
    intmap variables; /* by cubin_symbol */

    /* The instruction that is being lifted. */
    piece *piece;
    const sass_instr *instr;
    const sass_operand *defs[SASS_MAX_OPERANDS], *uses[SASS_MAX_OPERANDS];
    unsigned def_count, use_count;
    node *guard;
    node *last_vote; /* while the same threads are sure to take part; or NULL */
    VEC(slot_value) results;
} lifter;

/* The first failure is kept, and the steps go on harmlessly until they are asked. */
void lifter_fail(lifter *l, const char *reason);

static inline piece *piece_of(const lifter *l, const block *b)
{
    return l->piece_of[b->index];
}

static inline uint32_t instr_index(const lifter *l, const sass_instr *instr)
{
    return instr - l->code->instrs;
}

void build_skeleton(lifter *l);
void walk_blocks(lifter *l);
void schedule_nodes(lifter *l);
void emit_nodes(lifter *l);

/* The subroutine that an instruction calls in the kernel's own code; or NULL. */
const cubin_subroutine *called_subroutine(const lifter *l, const sass_instr *instr);

/* slots.c */
void assign_slots(lifter *l);
bool is_at_stack_pointer(const sass_instr *instr);
/* The slot for a word that a spill reads or writes; or 0. */
unsigned spill_slot(const lifter *l, const sass_instr *instr, unsigned word);
typedef void slot_visitor(lifter *l, unsigned slot, void *context);
void visit_written_slots(lifter *l, const piece *p, const sass_instr *instr, slot_visitor *visit,
                         void *context);
const sass_operand *memory_operand(const sass_instr *instr, unsigned nth); /* or NULL */

/* operands.c: reads give what holds if the instruction runs. */
node *read_slot(lifter *l, unsigned slot);
node *read_register(lifter *l, sass_register reg, unsigned word);
node *read_word(lifter *l, const sass_operand *x, unsigned word); /* without its negation */
node *read_plain(lifter *l, unsigned use, unsigned word);         /* likewise */
unsigned count_numbers(const lifter *l); /* the uses before the first predicate */
node *read_number(lifter *l, unsigned use);
node *read_predicate(lifter *l, const sass_operand *x);
void write_slot(lifter *l, unsigned slot, node *value);
void write_register(lifter *l, sass_register reg, unsigned word, node *value);
void write_result(lifter *l, unsigned word, node *value); /* to the first that is no predicate */

static inline bool has_modifier(const lifter *l, const char *modifier)
{
    return sass_has(l->instr, modifier);
}

static inline bool is_negated(const lifter *l, unsigned use)
{
    return use < l->use_count && l->uses[use]->is_negated;
}

static inline bool is_predicate_file(sass_file file)
{
    return file == FILE_P || file == FILE_UP;
}

static inline bool is_predicate_operand(const sass_operand *x)
{
    return x->kind == OPERAND_REGISTER && is_predicate_file(x->reg.file);
}

/* Each leaves unknown what it does not write. A uniform instruction means the same as its twin. */
typedef void meaning(lifter *l);
extern meaning *const sum_meanings[SASS_OP_COUNT], *const bit_meanings[SASS_OP_COUNT];
extern meaning *const move_meanings[SASS_OP_COUNT], *const predicate_meanings[SASS_OP_COUNT];
void lift_constant_load(lifter *l);
node *branch_condition(lifter *l);

/* predicates.c: whether x is 0. It sees through predicates that were saved in its bits. */
node *is_zero(graph *g, node *x);

/* banks.c */
node *read_bank(lifter *l, unsigned bank, uint32_t offset_bytes, unsigned size_bytes);
void load_fixed(lifter *l, unsigned bank, uint32_t offset_bytes); /* into the results */
node *read_special(lifter *l, const char *name);
node *special_named(lifter *l, const char *name); /* in PTX; one name has one address */
bool is_in_one_parameter(const lifter *l, argument_place at);
node *argument_at_place(lifter *l, argument_place at);

/* spaces.c */
void declare_spaces(lifter *l);
node *address_of(lifter *l, ptx_symbol *symbol, unsigned bits);
ptx_symbol *variable_for(lifter *l, const cubin_symbol *symbol);
node *block_rank(lifter *l);
node *shared_window_high(lifter *l);
node *stack_top(lifter *l);
node *window_of(lifter *l, ptx_space space); /* the generic address of the machine's address 0 */
/* How far a machine's address lies into the variable. */
node *shared_offset(lifter *l, node *address, bool may_be_remote);
node *frame_offset(lifter *l, node *address);
node *constant_address(lifter *l, node *index, int64_t offset_bytes); /* or NULL */

/* wide.c: sets what an N_PAIR is the same as. */
void resolve_pair(lifter *l, node *pair);

#endif
