/* Calls of routines, from code that expects none. All that a routine may change is first saved
 * below the stack pointer: borrowed registers lie there, then results, a return address, the
 * registers, and the uniform registers. The predicates take the stack pointer's place. */
#include "sass/patch/patcher.h"

enum { RETURN_ADDRESS = 20, STACK_ALIGNMENT = 16 };
enum {
    RESULTS_OFFSET = -BORROWED_BYTES - RESULT_WORDS * WORD_BYTES,
    RETURN_OFFSET = RESULTS_OFFSET - PAIR_BYTES,
    REGISTERS_OFFSET = RETURN_OFFSET - ROUTINE_REGISTERS * WORD_BYTES,
};

int32_t result_offset(unsigned word)
{
    return RESULTS_OFFSET + (int32_t)word * WORD_BYTES;
}

static int32_t register_offset(gpr r)
{
    return REGISTERS_OFFSET + (int32_t)r * WORD_BYTES;
}

static int32_t uniform_offset(const patcher *p, unsigned number)
{
    uint64_t up_to_it = p->usage.uniforms << (63 - number);
    return REGISTERS_OFFSET - __builtin_popcountll(up_to_it) * WORD_BYTES;
}

static int32_t saved_bytes(const patcher *p)
{
    return ALIGN_UP(-uniform_offset(p, UNIFORM_REGISTERS), STACK_ALIGNMENT);
}

uint32_t call_stack_bytes(const patcher *p)
{
    return saved_bytes(p) + p->routine_stack_bytes;
}

static void store(patcher *p, gpr from, unsigned size, int32_t offset)
{
    asm_emit(p->a, encode_store_local(from, size, STACK_POINTER, offset));
}

static void load(patcher *p, gpr to, unsigned size, int32_t offset)
{
    asm_emit(p->a, encode_load_local(to, size, STACK_POINTER, offset));
}

static void call(patcher *p, label callee)
{
    label back = asm_new_label(p->a);
    asm_aim(p->a, PT, encode_move(RETURN_ADDRESS, immediate(0)), back);
    asm_emit(p->a, encode_move(RETURN_ADDRESS + 1, immediate(0)));
    asm_aim(p->a, PT, encode_call(), callee);
    asm_place(p->a, back);
}

static void emit_return(patcher *p)
{
    asm_aim(p->a, PT, encode_return(RETURN_ADDRESS), asm_label_at(p->a, 0));
}

void emit_save(patcher *p)
{
    emit_stack_pointer(p);
    asm_drain(p->a);
    store(p, RETURN_ADDRESS, SIZE_64, register_offset(RETURN_ADDRESS));
    call(p, p->save);
}

void emit_restore(patcher *p)
{
    call(p, p->restore);
    load(p, RETURN_ADDRESS, SIZE_64, register_offset(RETURN_ADDRESS));
}

void emit_call(patcher *p, routine_id which)
{
    p->calls[which] = true;
    call(p, p->routines[which]);
}

void emit_saved_value(patcher *p, gpr to, sass_register from, unsigned word)
{
    unsigned number = from.number + word;
    if (!sass_is_real(from) || word >= from.count)
        asm_emit(p->a, encode_move(to, immediate(0)));
    else if (from.file == FILE_UR)
        load(p, to, SIZE_32, uniform_offset(p, number));
    else if (number < ROUTINE_REGISTERS && number != STACK_POINTER)
        load(p, to, SIZE_32, register_offset(number));
    else
        asm_emit(p->a, encode_move(to, in_register(number)));
}

void emit_saved_predicates(patcher *p, gpr through, unsigned mask)
{
    load(p, through, SIZE_32, register_offset(STACK_POINTER));
    asm_emit(p->a, encode_restore_predicates(through, mask));
}

/* Uniform registers pass through several others in turn, so as not to wait for each. */
static gpr passage_for(unsigned uniform)
{
    enum { PASSAGES = 16 };
    return FIRST_ARGUMENT + uniform % PASSAGES;
}

static void emit_saving(patcher *p)
{
    asm_place(p->a, p->save);
    store(p, 0, SIZE_32, register_offset(0));
    for (gpr r = 2; r < RETURN_ADDRESS; r += 2)
        store(p, r, SIZE_64, register_offset(r));
    asm_emit(p->a, encode_save_predicates(0));
    store(p, 0, SIZE_32, register_offset(STACK_POINTER));
    for (uint64_t left = p->usage.uniforms; left; left &= left - 1) {
        unsigned number = __builtin_ctzll(left);
        asm_emit(p->a, encode_move(passage_for(number), in_uniform(number)));
        store(p, passage_for(number), SIZE_32, uniform_offset(p, number));
    }
    emit_return(p);
}

/* Also those that no routine names: while one waits, the warp's other threads may run. */
static void emit_restoring(patcher *p)
{
    asm_place(p->a, p->restore);
    for (uint64_t left = p->usage.uniforms; left; left &= left - 1) {
        unsigned number = __builtin_ctzll(left);
        load(p, passage_for(number), SIZE_32, uniform_offset(p, number));
        asm_emit(p->a, encode_to_uniform(number, passage_for(number)));
    }
    emit_saved_predicates(p, 0, (1 << PREDICATES) - 1);
    asm_pause(p->a, GUARD_CYCLES, 0);
    load(p, 0, SIZE_32, register_offset(0));
    for (gpr r = 2; r < RETURN_ADDRESS; r += 2)
        load(p, r, SIZE_64, register_offset(r));
    emit_return(p);
}

/* The threads that enter together leave together, as the kernel's shuffles and barriers need. */
static void emit_wrapped_routine(patcher *p, routine_id which)
{
    label together = asm_new_label(p->a);
    asm_place(p->a, p->routines[which]);
    store(p, RETURN_ADDRESS, SIZE_64, RETURN_OFFSET);
    asm_emit(p->a, encode_add(STACK_POINTER, STACK_POINTER, immediate(-saved_bytes(p)), PT));
    asm_aim(p->a, PT, encode_gather(p->usage.barrier), together);
    emit_routine(p, which);
    asm_pause(p->a, GUARD_CYCLES, ALL_SCOREBOARDS);
    asm_emit(p->a, encode_converge(p->usage.barrier));
    asm_place(p->a, together);
    asm_emit(p->a, encode_add(STACK_POINTER, STACK_POINTER, immediate(saved_bytes(p)), PT));
    load(p, RETURN_ADDRESS, SIZE_64, RETURN_OFFSET);
    emit_return(p);
}

void emit_call_support(patcher *p)
{
    emit_saving(p);
    emit_restoring(p);
    for (routine_id which = 0; which < ROUTINES; which++)
        if (p->calls[which])
            emit_wrapped_routine(p, which);
}
