/* Copies a function of routines.cu into the kernel. It loses its convergence barriers, which only
 * make it faster, and takes the uniform registers that the kernel needs least. */
#include "sass/patch/patcher.h"

/* Machine code also runs on the later architectures of its generation. */
#define GENERATIONS(X) X(75) X(80) X(90) X(100) X(120)

#define X(sm)                                                                            \
    __asm__(".section .rodata\n"                                                         \
            ".balign 16\n"                                                               \
            "routines_" #sm ": .incbin \"" ROUTINES_FOLDER "/routines-" #sm ".cubin\"\n" \
            "routines_" #sm "_end:\n"                                                    \
            ".previous");                                                                \
    extern const char routines_##sm[] __attribute__((visibility("hidden"))),             \
        routines_##sm##_end[] __attribute__((visibility("hidden")));
GENERATIONS(X)
#undef X

static str routines_for(unsigned sm)
{
#define X(first)                 \
    if (sm / 10 == (first) / 10) \
        return (str){routines_##first, routines_##first##_end - routines_##first};
    GENERATIONS(X)
#undef X
    return (str){0};
}

bool has_routines_for(unsigned sm)
{
    return routines_for(sm).length && bank_layout_of(sm);
}

static const char *const routine_names[ROUTINES] = {[ROUTINE_CHECK] = "__warpsan_check",
                                                    [ROUTINE_CHECK_OFFSET] =
                                                        "__warpsan_check_offset",
                                                    [ROUTINE_LOOK_UP] = "__warpsan_look_up",
                                                    [ROUTINE_NOTE_BOX] = "__warpsan_note_box"};

static const char unfit[] = "warpsan was built with a compiler whose code it cannot copy";

typedef struct {
    patcher *p;
    sass_word word;
} renaming;

static void rename_register(sass_register r, bool is_def, void *context)
{
    renaming *n = context;
    (void)is_def;
    unsigned index = r.number - ROUTINE_FIRST_UNIFORM;
    if (r.file == FILE_UR && index < ROUTINE_UNIFORMS)
        n->word = sass_put(n->word, r.field, n->p->usage.routine_uniform + index);
    else if (r.file == FILE_UP && !r.number && n->p->usage.spare_uniform_predicate < PREDICATES)
        n->word = sass_put(n->word, r.field, n->p->usage.spare_uniform_predicate);
    else if (r.file == FILE_UR || r.file == FILE_UP || r.file == FILE_B ||
             (r.file == FILE_R && r.number + r.count > ROUTINE_REGISTERS))
        n->p->a->problem = unfit;
}

/* Keeps the timing and the guard. */
static sass_word replaced(sass_word word, sass_word by)
{
    const sass_field kept[] = {
        SASS_GUARD,    SASS_STALL, SASS_NO_YIELD, SASS_READ_SCOREBOARD, SASS_WRITE_SCOREBOARD,
        SASS_WAIT_MASK};
    for (size_t i = 0; i < COUNT_OF(kept); i++)
        by = sass_put(by, kept[i], sass_get(word, kept[i]));
    return by;
}

static bool serves_convergence(sass_op op)
{
    return op == SASS_BSSY || op == SASS_BSYNC || op == SASS_BREAK || op == SASS_BMOV ||
           op == SASS_YIELD;
}

static sass_word without_effect(sass_word word)
{
    word = sass_put(word, SASS_READ_SCOREBOARD, SASS_NO_SCOREBOARD);
    return replaced(sass_put(word, SASS_WRITE_SCOREBOARD, SASS_NO_SCOREBOARD), encode_nothing());
}

static sass_word linked(patcher *p, sass_word word, const sass_operand *x,
                        const cubin_address *reference)
{
    const char *name = reference->symbol->name;
    source place = in_parameter(p, 0);
    if (text_is(name, TWIN_LINK_NAME))
        place = IN_HEADER(p, link);
    else if (text_is(name, "__warpsan_block"))
        place = IN_HEADER(p, block);
    else if (!text_is(name, "__warpsan_origin"))
        p->a->problem = unfit;
    word = with_constant_offset(word, x, place.value + reference->addend);
    return sass_put(word, SASS_BANK, place.bank);
}

static void note_frame(patcher *p, const sass_instr *instr)
{
    const sass_operand *x = instr->operands;
    if ((instr->op == SASS_IADD3 || instr->op == SASS_VIADD) && x[0].reg.number == STACK_POINTER &&
        (int32_t)x[2].value < 0)
        p->routine_stack_bytes = MAX(p->routine_stack_bytes, -(uint32_t)x[2].value);
}

static void copy_instruction(patcher *p, const cubin_function *f, uint32_t offset, label end)
{
    sass_instr instr;
    renaming n = {p};
    memcpy(&n.word, f->code.at + offset, sizeof n.word);
    if (!sass_decode(p->code->sm, n.word, offset, &instr) || instr.op == SASS_CALL ||
        instr.op == SASS_BRX) {
        p->a->problem = unfit;
    } else if (instr.op == SASS_RET) {
        asm_copy_aimed(p->a, replaced(n.word, encode_branch()), end);
    } else if (serves_convergence(instr.op)) {
        asm_copy(p->a, without_effect(n.word));
    } else {
        note_frame(p, &instr);
        VEC_EACH (reference, f->references)
            for (unsigned i = 0; reference->offset_bytes == offset && i < instr.operand_count; i++)
                if (instr.operands[i].kind == OPERAND_CONSTANT)
                    n.word = linked(p, n.word, &instr.operands[i], reference);
        if (instr.op == SASS_EXIT)
            VEC_PUSH(p->mem, p->edit.added_exits, asm_offset(p->a));
        sass_visit_registers(&instr, rename_register, &n);
        asm_copy(p->a, n.word);
    }
}

/* Its instructions keep their distances, and so its branches their targets. */
void emit_routine(patcher *p, routine_id which)
{
    cubin file;
    cubin_function f;
    diag ignored;
    label end = asm_new_label(p->a);
    str bytes = routines_for(p->code->sm);
    if (cubin_open(p->mem, bytes, &file, &ignored) != ST_OK ||
        cubin_find_function(p->mem, &file, routine_names[which], &f, &ignored) != ST_OK) {
        p->a->problem = unfit;
        return;
    }
    asm_place(p->a, asm_new_label(p->a));
    for (uint32_t offset = 0; offset < f.code.length; offset += SASS_INSTR_BYTES)
        copy_instruction(p, &f, offset, end);
    asm_place(p->a, end);
}
