/* What the files that patch a kernel share.
 *
 * The twin's code is the original, and then a copy with the tests in it. Each block of the original
 * now branches to its copy, so that return addresses and jump tables stay right. A test that fails
 * leads to a second copy of the few instructions that it covers, in which each access is judged by
 * a routine of routines.cu. So a test only has to ask whether anything may be wrong. */
#ifndef WARPSAN_SASS_PATCH_PATCHER_H
#define WARPSAN_SASS_PATCH_PATCHER_H

#include "image/cubin_write.h"
#include "sass/bank_layout.h"
#include "sass/patch/assembler.h"
#include "sass/patch/patch.h"
#include "sass/references.h"

enum { WORD_BYTES = 4, PAIR_BYTES = 8 };

/* The routines use no others. The hardware takes two more than the code names. */
enum { ROUTINE_REGISTERS = 22, HIDDEN_REGISTERS = 2 };
enum { UNIFORM_REGISTERS = 63, ROUTINE_FIRST_UNIFORM = 4, ROUTINE_UNIFORMS = 12 };

/* ---- usage.c: what the original leaves free ---- */

typedef struct {
    uint8_t *live_predicates; /* before each instruction */
    uint8_t late_predicates;  /* that are written somewhere after a time that varies */
    uint64_t uniforms;        /* a bit for each that it names */
    unsigned routine_uniform; /* the first of the ROUTINE_UNIFORMS that it needs least */
    unsigned spare_uniform;   /* one that it never names; or UNIFORM_REGISTERS */
    unsigned spare_uniform_predicate;
    unsigned barrier;    /* one that it never uses */
    unsigned scoreboard; /* the one that it uses least */
    bool *reads_address; /* by the kernel's addresses */
    bool uses_stack;
    bool trades_registers; /* so that a warp may have only those of a routine */
    bool has_clusters, has_atomics, reads_constants, uses_reserved_shared;
    bool calls_outside; /* a function that returns, and may have changed any register */
} usage;

status usage_find(arena *mem, const sass_code *code, usage *out, diag *d);
bool reads_constants_address(const sass_operand *x, const bank_layout *layout);
bool registers_overlap(sass_register a, sass_register b);
bool writes_register(const sass_instr *instr, sass_register r);
bool names_register(const sass_instr *instr, sass_register r);

/* ---- checks.c: the accesses that need a test ---- */

/* reg * scale + uniform + offset. Either register may be none. */
typedef struct {
    sass_register reg, uniform;
    unsigned scale;
    int32_t offset;
    bool is_handle; /* `uniform` holds one, which stands for its texture_address */
} address;

typedef enum {
    /* Addresses of 64 bits. */
    HELD_ARGUMENT, /* the parameter has its bounds, at `index` */
    HELD_VARIABLE, /* its address is the kernel's, at `index` */
    HELD_SHADOW,   /* shadow `index` follows its root */
    /* Addresses of 32 bits. */
    HELD_SHARED,
    HELD_STACK,
    HELD_BANK, /* `span` of a constant bank */
} holder_kind;

/* What an access is held to. */
typedef struct {
    holder_kind kind;
    uint32_t index;
    cubin_span span; /* of a variable; its offset is how far that address points into it */
    uint32_t info;   /* of its bounds, if the code names it */
} holder;

typedef struct check {
    const site *site;
    const root *root; /* NULL if it is judged by its address */
    uint32_t at, place;
    site_needs needs;
    address address;
    holder holder;
    struct check *next; /* of the same instruction */

    /* Accesses through one register share the test of the first, which covers all their bytes. */
    const struct check *leader;
    int32_t from, to;
    unsigned align_bytes; /* that the register must have; or 1 */
    uint32_t last_at;
} check;

/* ---- shadows.c: bounds that follow a root which is not known before the kernel runs ---- */

typedef enum {
    FROM_NOTHING,
    FROM_HOLDER,
    FROM_POINTER, /* the object that `pointer` lies in is looked up */
    FROM_TABLE,   /* `pointer` is a place among the arguments, which holds one */
} origin_kind;

typedef struct {
    origin_kind kind;
    holder holder;
    address pointer;
} bounds_origin;

typedef struct step {
    uint32_t shadow;
    uint32_t order;                /* steps at one place run by this */
    const sass_operand *condition; /* a predicate; or NULL */
    bounds_origin chosen, otherwise;
    unsigned scoreboards; /* that the pointer may still be on its way under */
    struct step *next;
} step;

/* What is added around one instruction of the original. */
typedef struct {
    check *checks;
    step *before, *after;
    step *taken, *fallen; /* on the edges that leave it; those of an edge happen at once */
    const cubin_reference *reference; /* or NULL */
    bool needs_scoreboard;
    bool is_target;
    bool ends_run;               /* no test before it covers an access after it */
    label start, judged, resume; /* of the first copy; of its checks in the second; after its run */
    label returned; /* of a call: before the steps that follow an outside one, or else the pad */
} addition;

/* A shadow is five words. It holds the last address at which `typical_bytes` fit, not the end. */
enum { SHADOW_LO = 0, SHADOW_LAST = 2, SHADOW_INFO = 4, SHADOW_WORDS = 5, SLOT_BYTES = 24 };

typedef struct {
    gpr limits, info;
} shadow_registers;

/* ---- hooks.c: the registers and predicates of one piece of added code ---- */

enum { MAX_SCRATCH = 14, BORROWED_BYTES = MAX_SCRATCH * WORD_BYTES }; /* below the stack pointer */

typedef struct {
    uint32_t at; /* it precedes this instruction */
    const address *reads;
    sass_register writes;
    const sass_operand *condition;

    predicate predicates[3];
    unsigned predicate_count, borrowed_predicates;
    gpr predicate_store;

    bool takes_just_one;
    gpr scratch[MAX_SCRATCH];
    unsigned scratch_count;
    gpr next_scratch;
} hook;

/* ---- All of it ---- */

typedef enum {
    ROUTINE_CHECK,
    ROUTINE_CHECK_OFFSET,
    ROUTINE_LOOK_UP,
    ROUTINE_NOTE_BOX,
    ROUTINES
} routine_id;

typedef struct {
    hook hook;
    label entry;
} failed_test;

typedef struct {
    hook hook;
    label entry, resume;
    gpr pointer, entry_address;
    shadow_registers to;
    bool is_of_root;
} missed_look_up;

typedef struct {
    label entry;
    uint32_t at; /* the target */
    const step *steps;
} edge_stub;

typedef struct {
    arena *mem;
    const sass_code *code;
    const bank_layout *layout;
    const routine *lifted;
    const patch_options *options;
    patched_kernel *out;
    usage usage;
    addition *additions; /* by instruction */
    bool *is_copied;     /* by block: the IR has it more than once */
    bool has_clusters;
    int32_t typical_bytes;

    VEC(const root *) shadow_roots; /* NULL for one that follows an address */
    uint32_t *homes;                /* by shadow; those that are never live together share one */
    uint32_t home_count;

    /* With no registers to spare, homes lie on the stack and scratch registers are borrowed. */
    uint32_t register_homes;
    bool borrows_registers;
    gpr first_added, first_scratch, register_end;

    assembler *a;
    cubin_edit edit;
    VEC(failed_test) failed_tests;
    VEC(missed_look_up) missed_look_ups;
    VEC(edge_stub) edge_stubs;
    label save, restore, routines[ROUTINES];
    bool calls[ROUTINES];
    uint32_t routine_stack_bytes;
    bool has_constants_address;
} patcher;

static inline uint32_t instr_of(const ptx_instr *lifted)
{
    return lifted->origin - 1;
}

static inline predicate predicate_of(const sass_operand *x)
{
    return (sass_is_real(x->reg) ? x->reg.number : PT) | (x->is_negated ? NEGATED : 0);
}

static inline gpr gpr_of(sass_register r)
{
    return sass_is_real(r) ? r.number : RZ;
}

static inline source stack_top(const patcher *p)
{
    return in_bank(BANK_ARGUMENTS, p->layout->stack_top);
}

static inline source local_window(const patcher *p)
{
    return in_bank(BANK_ARGUMENTS, p->layout->local_window);
}

/* The added parameter, from this offset on. */
static inline source in_parameter(const patcher *p, uint32_t offset_bytes)
{
    const cubin_kernel *k = p->code->kernel;
    return in_bank(BANK_ARGUMENTS,
                   k->arguments_offset + cubin_added_parameter_offset(k) + offset_bytes);
}

#define IN_BOUNDS(p, index, field) \
    in_parameter(p, patch_bounds_offset(index) + offsetof(bounds, field))
#define IN_HEADER(p, field)                                                 \
    in_parameter(p, patch_bounds_offset((p)->out->parameter.bounds_count) + \
                        offsetof(patch_header, field))

static inline const sass_operand *target_of(const sass_instr *instr)
{
    for (unsigned i = 0; i < instr->operand_count; i++)
        if (instr->operands[i].kind == OPERAND_TARGET)
            return &instr->operands[i];
    return NULL;
}

/* checks.c */
void checks_plan(patcher *p);
bool machine_block_of(const patcher *p, const block *b, uint32_t *out);
address address_of_operand(const sass_operand *x);
bool hold_to_fixed_root(patcher *p, const root *r, holder *out); /* if its address has 64 bits */
const sass_operand *copy_condition(const patcher *p, const check *c); /* of LDGSTS; or NULL */
int32_t tested_bytes(const patcher *p, const check *c);

/* sizes.c. `size` must hold the size_register, if there is one. A matrix's descriptor is in `start`
 * and `size`, which become its address and size; `spare` is then a pair. */
bool has_varying_size(const check *c);
sass_register size_register(const patcher *p, const check *c);
void emit_varying_size(patcher *p, const check *c, gpr start, gpr size, gpr spare);

/* groups.c */
void checks_group(patcher *p);
uint64_t weight_of(const check *c); /* a guess at how often it runs */

/* shadows.c. These plan the steps too. The first fails for a root that cannot be followed. */
bool shadow_for_root(patcher *p, const root *r, uint32_t *shadow);
uint32_t shadow_for_address(patcher *p, const check *c);

/* homes.c */
enum { MAX_SHADOWS = 512 };
void homes_assign(patcher *p);

/* hooks.c. Registers and predicates must be taken before the hook's first branch. */
hook hook_open(patcher *p, uint32_t at, const address *reads, const sass_operand *condition);
gpr hook_take(patcher *p, hook *h, unsigned count);
void hook_want_predicates(patcher *p, hook *h, unsigned least, unsigned most);
void hook_close(patcher *p, const hook *h);
void emit_stack_pointer(patcher *p); /* before any use of it */
unsigned predicates_named_by(const sass_instr *instr);
/* The address with `added` for its offset. The result is scratch, unless it is x->reg itself. */
gpr emit_sum(patcher *p, hook *h, const address *x, int32_t added, bool is_wide);
void emit_add_wide(patcher *p, gpr to, gpr from, source added, predicate carry);
void emit_handle_to_address(patcher *p, gpr pair, predicate carry); /* from its lower register */
predicate emit_condition(patcher *p, const sass_operand *x, predicate spare); /* x may be NULL */

/* steps.c */
void emit_entry(patcher *p);
void emit_steps(patcher *p, uint32_t at, const step *steps);
bool edge_moves_anything(const patcher *p, const step *steps);
void emit_edge_steps(patcher *p, uint32_t at, const step *steps);
shadow_registers read_shadow(patcher *p, hook *h, uint32_t shadow);
shadow_registers registers_of_home(const patcher *p, uint32_t home);
uint32_t slots_bytes(const patcher *p);
/* Its upper limit is `limit_bytes` below the end, or for a shadow, as that has it. */
void emit_bounds(patcher *p, predicate guard, const holder *of, shadow_registers to,
                 int32_t limit_bytes);

/* look_up.c. It needs two predicates. */
void emit_pointer_look_up(patcher *p, hook *h, predicate guard, const address *x,
                          shadow_registers to, bool is_of_root);
void emit_missed_look_up(patcher *p, const missed_look_up *m);

/* tests.c */
void emit_test(patcher *p, const check *c);
/* Sets the hook's first predicate. */
void emit_outside(patcher *p, const hook *h, gpr pair, shadow_registers of, predicate guard);
source own_shared_bits(const patcher *p);

/* slow_path.c */
void emit_judged(patcher *p, uint32_t at);

/* calls.c. From the first of these to the last, the registers of a routine are ours. */
enum { FIRST_ARGUMENT = 4, RESULT_WORDS = 4 };
void emit_save(patcher *p);
void emit_saved_value(patcher *p, gpr to, sass_register from, unsigned word);
void emit_saved_predicates(patcher *p, gpr through, unsigned mask);
void emit_call(patcher *p, routine_id which);
void emit_restore(patcher *p);
int32_t result_offset(unsigned word); /* on the stack, where it outlives emit_restore */
void emit_call_support(patcher *p);
uint32_t call_stack_bytes(const patcher *p);

/* routines.c. The routine ends by going on to what is emitted next. */
bool has_routines_for(unsigned sm);
void emit_routine(patcher *p, routine_id which);

/* constants.c */
bool reads_constant_variable(const patcher *p, const sass_instr *instr);
sass_word with_original_constants(const patcher *p, const sass_instr *instr, sass_word word);
void emit_constant_read(patcher *p, uint32_t at, const predicate *guard);

/* addresses.c. The first gives a variable's address, from the bank or else by way of `spare`, a
 * pair. The second is for the instruction that was emitted last, and the third follows them all. */
source emit_variable_address(patcher *p, predicate guard, const holder *of, gpr spare);
void relocate_last(patcher *p, uint32_t index, uint32_t type);
void list_addresses(patcher *p);

/* copy.c. The first emits an instruction of the original, under `guard` unless that is NULL. */
void emit_original(patcher *p, uint32_t at, const predicate *guard);
void emit_code(patcher *p);

#endif
