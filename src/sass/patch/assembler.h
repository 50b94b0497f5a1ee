/* Lays out instructions, and times those of ours. The hardware does not wait for a result unless an
 * instruction's stall count or a scoreboard tells it to. */
#ifndef WARPSAN_SASS_PATCH_ASSEMBLER_H
#define WARPSAN_SASS_PATCH_ASSEMBLER_H

#include "sass/patch/encode.h"

typedef uint32_t label;

/* Cycles from an instruction's issue until its result can be read. */
enum {
    SAME_UNIT_CYCLES = 4, /* by the integer unit, if that made it */
    REGISTER_CYCLES = 7,
    GUARD_CYCLES = 13, /* of a predicate that is a guard; and of any uniform register */
};

enum { ALL_SCOREBOARDS = (1 << SASS_SCOREBOARDS) - 1 };

typedef struct {
    int64_t written; /* the cycle */
    bool by_integer_unit;
    uint32_t being_written, being_read; /* the `wait_count` at which that began, plus 1 */
} register_timing;

typedef struct {
    uint32_t index;
    label target;
} fixup;

typedef struct {
    arena *mem;
    unsigned sm;
    unsigned spare_uniform;
    unsigned scoreboard; /* that our loads and stores count on */
    VEC(sass_word) words;
    VEC(uint32_t) labels; /* the offset of each */
    VEC(fixup) fixups;
    const char *problem;

    int64_t cycle, settled; /* at which the next one issues; and by which all of ours are done */
    uint32_t wait_count;
    bool has_pending;   /* on the scoreboard */
    bool follows_label; /* or a branch: the instruction before is not to be stalled */
    unsigned next_waits;
    register_timing timing[FILE_COUNT][SASS_NO_REGISTER + 1];
} assembler;

static inline uint32_t asm_offset(const assembler *a)
{
    return a->words.count * SASS_INSTR_BYTES;
}

label asm_new_label(assembler *a);
label asm_label_at(assembler *a, uint32_t offset_bytes);
void asm_place(assembler *a, label l);

void asm_emit_if(assembler *a, predicate guard, sass_word word);

static inline void asm_emit(assembler *a, sass_word word)
{
    asm_emit_if(a, PT, word);
}

/* Emits an instruction with a target; or a move, whose immediate becomes the label's offset. */
void asm_aim(assembler *a, predicate guard, sass_word word, label target);

/* The whole warp branches if `condition` holds in any of its threads. `spare` may be overwritten.
 */
void asm_branch_if_any(assembler *a, predicate condition, predicate spare, label target);

/* Emits an instruction that brings its own timing, once all of ours are done. */
void asm_copy(assembler *a, sass_word word);
void asm_copy_aimed(assembler *a, sass_word word, label target);

/* The next instruction issues no sooner than this, and after those scoreboards are clear. */
void asm_pause(assembler *a, unsigned cycles, unsigned scoreboards);

/* Waits until no earlier instruction, ours or not, has a register still to read or write. */
void asm_drain(assembler *a);

/* Aims all branches, and pads the code as the driver expects. */
str asm_finish(assembler *a);

#endif
