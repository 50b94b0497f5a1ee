/* Lowers PTX instructions to micro-operations. Each op_*.c file holds the steps of one family of
 * instructions and the functions that choose among them; this is what they have in common.
 *
 * Nothing here returns an error. A decoder that meets what it cannot run calls decode_reject and
 * carries on, and the instruction becomes one that fails the launch if it is reached. */
#ifndef WARPSAN_CPU_EXEC_DECODE_H
#define WARPSAN_CPU_EXEC_DECODE_H

#include "cpu/exec/lanes.h"
#include "cpu/exec/layout.h"
#include "cpu/exec/program.h"

typedef uint32_t code_label;

/* A variable on the stack: an offset from one of the fixed rows. */
typedef struct {
    unsigned row;
    uint64_t offset;
} stack_home;

typedef struct {
    exec_kernel *kernel;
    routine *routine;
    arena *mem; /* until the routine is decoded */
    layout layout;

    VEC(uop) code;
    VEC(uint32_t) labels; /* their positions in the code */
    VEC(uint64_t) constants;
    intmap constant_slots;
    uint32_t *register_numbers; /* of the first row of each PTX register */
    uint32_t register_count, first_temporary;
    intmap homes; /* of variables by symbol, and of each call's parameters by instruction */

    /* The instruction at hand. */
    const ptx_instr *instr;
    ptx_op op;
    ptx_type type; /* its first; micro-operations start out with it */
    slot guard;
    lane_mask guard_flip;
    uint32_t understood; /* a bit for each modifier */
    const char *rejection;
} decoder;

/* ---- decode.c ---- */

void routine_decode(exec_kernel *kernel, routine *r);

__attribute__((format(printf, 2, 3))) void decode_reject(decoder *dc, const char *format, ...);
void decode_reject_type(decoder *dc);

/* An instruction with a modifier that nobody asked about is rejected. */
bool modifier(decoder *dc, const char *name);

/* Which of the names, which end with NULL, is a modifier; or -1. */
int modifier_among(decoder *dc, const char *const *names);
#define MODIFIER_AMONG(dc, ...) modifier_among(dc, (const char *const[]){__VA_ARGS__, NULL})

/* Accepts scopes, orderings and cache hints, and returns whether the access is one by which threads
 * may communicate. */
bool modifiers_of_memory(decoder *dc);

/* ---- emit.c ---- */

slot constant(decoder *dc, uint64_t value);
slot fixed_row(unsigned row);
slot temporary(decoder *dc, slot_bank bank);

/* Appends a guarded micro-operation. The result is valid until the next one is appended. */
uop *emit(decoder *dc, uop_step *step, const slot from[UOP_INPUTS]);
uop *emitted(decoder *dc); /* the last one */
#define EMIT(dc, step, ...) emit(dc, step, (const slot[UOP_INPUTS]){__VA_ARGS__})

/* Likewise, with a new row or predicate as its result. */
slot emit_value(decoder *dc, slot_bank bank, uop_step *step, ptx_type type, uint32_t mode,
                const slot from[UOP_INPUTS]);
#define COMPUTE_AS(dc, step, type, mode, ...) \
    emit_value(dc, BANK_ROW, step, type, mode, (const slot[UOP_INPUTS]){__VA_ARGS__})
#define COMPUTE(dc, step, ...) COMPUTE_AS(dc, step, (dc)->type, 0, __VA_ARGS__)
#define TEST_AS(dc, step, type, mode, ...) \
    emit_value(dc, BANK_PREDICATE, step, type, mode, (const slot[UOP_INPUTS]){__VA_ARGS__})

/* If `value` is a temporary that was just computed, it is computed into `to` instead, and gone. */
void emit_assign(decoder *dc, slot to, slot value);
slot emit_copy(decoder *dc, slot value);
slot emit_offset(decoder *dc, slot value, uint64_t offset);
slot emit_extend(decoder *dc, slot value, ptx_type type);
slot emit_field(decoder *dc, slot value, unsigned first_bit);
slot emit_pack(decoder *dc, slot low, slot high, unsigned low_bits);
slot emit_select(decoder *dc, slot predicate, slot if_true, slot if_false);

/* Truth tables for emit_logic. */
enum { LOGIC_A = 0xc, LOGIC_B = 0xa, LOGIC_ALL = 0xf };
slot emit_logic(decoder *dc, unsigned table, slot a, slot b);

code_label label_create(decoder *dc);
void label_place(decoder *dc, code_label label);
bool label_is_placed(const decoder *dc, code_label label);

/* Jumps in the lanes where predicate ^ flip is set, whatever the instruction's guard. */
void emit_jump(decoder *dc, code_label target, slot predicate, lane_mask flip);

/* Appends a micro-operation of a kind that has no guard, inside a branch if there is one. */
uop *emit_control(decoder *dc, uop_kind kind, uop_step *step, const slot from[UOP_INPUTS]);
#define EMIT_COLLECTIVE(dc, step, ...) \
    emit_control(dc, UOP_COLLECTIVE, step, (const slot[UOP_INPUTS]){__VA_ARGS__})

/* ---- operand.c ---- */

typedef struct {
    slot base;
    int64_t offset;
    ptx_space space;
} address_operand;

void operands_number_registers(decoder *dc);

/* Rejects the instruction, and yields a harmless operand, if there is no such one. */
const ptx_operand *operand(decoder *dc, unsigned index);
bool has_operand(const decoder *dc, unsigned index);

slot source(decoder *dc, const ptx_operand *o, ptx_type type);
slot target(decoder *dc, const ptx_operand *o, slot_bank bank);
slot input(decoder *dc, unsigned index); /* of the instruction's type */
slot input_as(decoder *dc, unsigned index, ptx_type type);
uint64_t input_literal(decoder *dc, unsigned index);
void set_result(decoder *dc, slot value); /* assigns operand 0 */

/* The two sides of `d|p`. The second is a sink if the operand is no pair. */
const ptx_operand *pair_side(const ptx_operand *o, unsigned side);

/* The elements of a vector, or of a vector register; both halves of a .b128; or a scalar. */
unsigned element_count(const ptx_operand *o);
void sources(decoder *dc, const ptx_operand *o, ptx_type type, slot *out, unsigned count);
void targets(decoder *dc, const ptx_operand *o, slot *out, unsigned count);

address_operand input_address(decoder *dc, unsigned index, ptx_space space);
slot input_generic_address(decoder *dc, unsigned index, ptx_space space); /* offset included */

/* ---- observer.c: without an observer, these do nothing ---- */

void observer_study(decoder *dc);
void emit_probe(decoder *dc);   /* before an instruction's own code */
void emit_watches(decoder *dc); /* after it */

/* ---- Shared between families ---- */

void frame_decode_prologue(decoder *dc);
void frame_decode_return(decoder *dc);
uop *emit_access(decoder *dc, uop_step *step, address_operand at, ptx_type type, unsigned count);
void emit_load(decoder *dc, address_operand at, ptx_type type, slot to);
void emit_store(decoder *dc, address_operand at, ptx_type type, slot value);
void emit_converge(decoder *dc); /* for .sync.aligned: waits for the whole warp */
slot emit_equals(decoder *dc, slot value, ptx_type type, uint64_t literal);

/* From .lt and the like: bit 0 if it holds for less, bit 1 for equal, and bit 2 for greater. */
unsigned modifier_comparison(decoder *dc);

/* ---- The families ---- */

typedef void instr_decoder(decoder *dc);
#define DECODER(name, ...) instr_decoder name;
#include "cpu/exec/decoders.def"

#endif
