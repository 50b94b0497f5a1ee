/* The target that decodes machine code. Its input is bare code. */
#include "sass/flow.h"
#include "targets.h"

#include <assert.h>

static void check_register(sass_register reg, bool is_def, void *unused)
{
    (void)is_def, (void)unused;
    assert(reg.count && reg.number + reg.count <= SASS_NO_REGISTER);
}

static void decode(unsigned sm, sass_word word)
{
    sass_instr instr;
    if (!sass_decode(sm, word, 0, &instr))
        return;
    strbuf text = {0};
    sass_print(&instr, &text);
    strbuf_free(&text);
    sass_visit_registers(&instr, check_register, NULL);
    unsigned count = instr.operand_count;
    if (count && instr.operands[count - 1].kind == OPERAND_TARGET) {
        bool is_known = sass_decode(sm, sass_aim(sm, &instr, 0x100, 0x40), 0x100, &instr);
        assert(is_known && instr.operands[count - 1].value == 0x40);
    }
}

/* The second half of the code is a subroutine, and each indirect branch may go to either half. */
static cubin_kernel make_kernel(arena *mem, const cubin *file, str code)
{
    uint32_t middle = code.length / SASS_INSTR_BYTES / 2 * SASS_INSTR_BYTES;
    cubin_kernel kernel = {.file = file, .code = code};
    VEC_PUSH(mem, kernel.subroutines, ((cubin_subroutine){.code = {middle, middle}}));
    cubin_jump jump = {0};
    VEC_PUSH(mem, jump.targets, 0);
    VEC_PUSH(mem, jump.targets, middle);
    for (; jump.offset_bytes < code.length; jump.offset_bytes += SASS_INSTR_BYTES)
        VEC_PUSH(mem, kernel.jumps, jump);
    return kernel;
}

static void check_blocks(const sass_code *code)
{
    VEC_EACH (block, code->blocks) {
        assert(block->first < block->end);
        for (uint32_t i = block->first; i < block->end; i++)
            assert(&code->blocks.at[code->block_of[i]] == block && code->instrs[i].op);
        VEC_EACH (next, block->successors)
            assert(*next < code->blocks.count);
    }
}

void fuzz_sass(arena *mem, str input)
{
    static const unsigned architectures[] = {75, 80, 89, 90, 100, 120};
    input.length -= input.length % SASS_INSTR_BYTES;
    for (size_t i = 0; i < COUNT_OF(architectures); i++) {
        cubin file = {.sm = architectures[i]};
        for (size_t at = 0; at < input.length; at += SASS_INSTR_BYTES) {
            sass_word word;
            memcpy(&word, input.at + at, sizeof word);
            decode(file.sm, word);
        }
        cubin_kernel kernel = make_kernel(mem, &file, input);
        sass_code code;
        diag d;
        if (sass_read_kernel(mem, &kernel, &code, &d) == ST_OK)
            check_blocks(&code);
    }
}
