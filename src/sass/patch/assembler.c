/* Each word of ours is decoded again, which tells the registers that it has to wait for. */
#include "sass/patch/assembler.h"

#include <assert.h>

enum { UNPLACED = UINT32_MAX };
enum { LEAST_STALL = 2, BRANCH_STALL = 5, MOST_STALL = 15 };
enum { LONGEST_WITHOUT_YIELD = 11, LONGEST_FIXED_CYCLES = 45 };
enum { CODE_ALIGNMENT = 128, PREFETCHED_BYTES = 128 };

label asm_label_at(assembler *a, uint32_t offset_bytes)
{
    VEC_PUSH(a->mem, a->labels, offset_bytes);
    return a->labels.count - 1;
}

label asm_new_label(assembler *a)
{
    return asm_label_at(a, UNPLACED);
}

static sass_word with_stall(sass_word word, unsigned cycles)
{
    word = sass_put(word, SASS_STALL, cycles);
    return cycles > LONGEST_WITHOUT_YIELD ? sass_put(word, SASS_NO_YIELD, 0) : word;
}

static sass_word with_plain_timing(sass_word word, predicate guard, unsigned stall)
{
    word = sass_put(word, SASS_GUARD, guard);
    word = sass_put(word, SASS_WRITE_SCOREBOARD, SASS_NO_SCOREBOARD);
    word = sass_put(word, SASS_READ_SCOREBOARD, SASS_NO_SCOREBOARD);
    return with_stall(sass_put(word, SASS_NO_YIELD, 1), stall);
}

static void append(assembler *a, sass_word word)
{
    word = sass_put(word, SASS_WAIT_MASK, sass_get(word, SASS_WAIT_MASK) | a->next_waits);
    if (a->next_waits >> a->scoreboard & 1) {
        a->wait_count++;
        a->has_pending = false;
    }
    a->next_waits = 0;
    a->follows_label = false;
    a->cycle += (int64_t)sass_get(word, SASS_STALL);
    VEC_PUSH(a->mem, a->words, word);
}

static void append_nothing(assembler *a)
{
    append(a, with_plain_timing(encode_nothing(), PT, 1));
}

/* An instruction that stalls longer cannot count on the cache of operands either. */
static void stall_until(assembler *a, int64_t cycle)
{
    while (a->cycle < cycle) {
        if (a->follows_label || sass_get(VEC_LAST(a->words), SASS_STALL) == MOST_STALL)
            append_nothing(a);
        sass_word *last = &VEC_LAST(a->words);
        int64_t stall = (int64_t)sass_get(*last, SASS_STALL);
        int64_t added = MIN(cycle - a->cycle, MOST_STALL - stall);
        *last = with_stall(sass_put(*last, SASS_REUSE, 0), stall + added);
        a->cycle += added;
    }
}

void asm_pause(assembler *a, unsigned cycles, unsigned scoreboards)
{
    stall_until(a, a->cycle + cycles);
    a->next_waits |= scoreboards;
}

static void settle(assembler *a)
{
    stall_until(a, a->settled);
    a->next_waits |= (unsigned)a->has_pending << a->scoreboard;
}

void asm_place(assembler *a, label l)
{
    settle(a);
    if (a->next_waits)
        append_nothing(a);
    a->labels.at[l] = asm_offset(a);
    a->follows_label = true;
}

static bool runs_on_integer_unit(sass_op op)
{
    return op == SASS_IADD3 || op == SASS_ISETP || op == SASS_LOP3 || op == SASS_PLOP3 ||
           op == SASS_SEL || op == SASS_MOV || op == SASS_SHF;
}

static bool takes_variable_time(const assembler *a, const sass_instr *instr)
{
    return instr->access_bytes || (instr->op == SASS_R2UR && a->sm < 90) || instr->op == SASS_S2R ||
           instr->op == SASS_MUFU || instr->op == SASS_F2F || instr->op == SASS_SHFL;
}

static bool steers(sass_op op)
{
    return op == SASS_BRA || op == SASS_CALL || op == SASS_RET || op == SASS_BSSY ||
           op == SASS_BSYNC;
}

typedef struct {
    assembler *a;
    const sass_instr *instr;
    int64_t earliest;
} issue;

static unsigned cycles_to_read(const issue *i, sass_register r, const register_timing *t)
{
    bool is_guard = r.file == FILE_P && r.number == i->instr->guard.reg.number;
    if (!is_guard && i->a->sm < 100 && t->by_integer_unit && runs_on_integer_unit(i->instr->op))
        return SAME_UNIT_CYCLES;
    return r.file == FILE_R ? REGISTER_CYCLES : GUARD_CYCLES;
}

static void wait_for(sass_register r, bool is_def, void *context)
{
    issue *i = context;
    assembler *a = i->a;
    for (unsigned n = r.number; n < r.number + r.count; n++) {
        const register_timing *t = &a->timing[r.file][n];
        uint32_t now = a->wait_count + 1;
        if (t->being_written == now || (is_def && t->being_read == now))
            a->next_waits |= 1U << a->scoreboard;
        bool is_overtaken = is_def && !t->by_integer_unit;
        if (t->written && (!is_def || is_overtaken))
            i->earliest = MAX(i->earliest, t->written + cycles_to_read(i, r, t));
    }
}

static void note_issued(sass_register r, bool is_def, void *context)
{
    issue *i = context;
    assembler *a = i->a;
    for (unsigned n = r.number; n < r.number + r.count; n++) {
        register_timing *t = &a->timing[r.file][n];
        if (takes_variable_time(a, i->instr)) {
            *(is_def ? &t->being_written : &t->being_read) = a->wait_count + 1;
        } else if (is_def) {
            *t = (register_timing){i->earliest, runs_on_integer_unit(i->instr->op)};
            a->settled =
                MAX(a->settled, t->written + (r.file == FILE_R ? REGISTER_CYCLES : GUARD_CYCLES));
        }
    }
}

static sass_word with_scoreboard(const assembler *a, const sass_instr *instr)
{
    bool is_store = instr->op == SASS_STL;
    return sass_put(instr->word, is_store ? SASS_READ_SCOREBOARD : SASS_WRITE_SCOREBOARD,
                    a->scoreboard);
}

void asm_emit_if(assembler *a, predicate guard, sass_word word)
{
    sass_word load = split_off_constant(a->sm, &word, a->spare_uniform);
    if (load)
        asm_emit(a, load);
    sass_instr instr;
    word = encode_for(a->sm, word);
    if (!sass_decode(a->sm, with_plain_timing(word, guard, LEAST_STALL), asm_offset(a), &instr)) {
        a->problem = "a test needs an instruction that this architecture does not have";
        return;
    }
    issue i = {a, &instr, a->cycle};
    sass_visit_registers(&instr, wait_for, &i);
    unsigned waits = a->next_waits;
    if (!a->follows_label)
        VEC_LAST(a->words) = sass_put(VEC_LAST(a->words), SASS_REUSE, 0);
    if (steers(instr.op)) {
        settle(a);
        instr.word = with_stall(instr.word, BRANCH_STALL);
    }
    stall_until(a, i.earliest);
    i.earliest = a->cycle;
    a->next_waits |= waits;
    append(a, takes_variable_time(a, &instr) ? with_scoreboard(a, &instr) : instr.word);
    a->has_pending |= takes_variable_time(a, &instr);
    a->follows_label = steers(instr.op);
    sass_visit_registers(&instr, note_issued, &i);
}

static void aim_last(assembler *a, label target)
{
    VEC_PUSH(a->mem, a->fixups, (fixup){a->words.count - 1, target});
}

void asm_aim(assembler *a, predicate guard, sass_word word, label target)
{
    asm_emit_if(a, guard, word);
    aim_last(a, target);
}

void asm_branch_if_any(assembler *a, predicate condition, predicate spare, label target)
{
    if (a->sm >= 90) {
        asm_aim(a, condition, encode_warp_branch(), target);
        return;
    }
    asm_emit(a, encode_vote_any(spare, condition));
    asm_aim(a, spare, encode_branch(), target);
}

void asm_copy(assembler *a, sass_word word)
{
    settle(a);
    append(a, word);
}

void asm_copy_aimed(assembler *a, sass_word word, label target)
{
    asm_copy(a, word);
    aim_last(a, target);
}

/* The assembler gives no scoreboard to an instruction if a later one in its queue has one. */
void asm_drain(assembler *a)
{
    asm_pause(a, LONGEST_FIXED_CYCLES, 0);
    for (unsigned queue = 0; queue < IN_ORDER_QUEUES; queue++)
        asm_emit(a, encode_queue_marker(queue));
    asm_pause(a, 0, ALL_SCOREBOARDS);
}

static void apply(assembler *a, fixup f)
{
    sass_word *word = &a->words.at[f.index];
    uint32_t offset = f.index * SASS_INSTR_BYTES, target = a->labels.at[f.target];
    sass_instr instr;
    assert(target != UNPLACED);
    if (!sass_decode(a->sm, *word, offset, &instr))
        a->problem = "a branch could not be moved";
    else if (instr.op == SASS_MOV)
        *word = with_immediate(*word, target);
    else
        *word = sass_aim(a->sm, &instr, offset, target);
}

str asm_finish(assembler *a)
{
    label end = asm_new_label(a);
    asm_place(a, end);
    asm_aim(a, PT, encode_branch(), end);
    uint32_t size_bytes = ALIGN_UP(asm_offset(a), CODE_ALIGNMENT) + PREFETCHED_BYTES;
    while (asm_offset(a) < size_bytes)
        append_nothing(a);
    for (size_t i = 0; i < a->fixups.count && !a->problem; i++)
        apply(a, a->fixups.at[i]);
    return (str){(const char *)a->words.at, size_bytes};
}
