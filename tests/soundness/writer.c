/* Names, and the text around a kernel's statements. */
#include "soundness/writer.h"

#include <inttypes.h>

bool is_wild(writer *w)
{
    return one_in(w->dice, w->wildness);
}

size_t roll_recent(writer *w, size_t count)
{
    size_t at = count - 1;
    while (at && one_in(w->dice, 3))
        at--;
    return one_in(w->dice, 5) ? roll(w->dice, count) : at;
}

#define ADD_LINE(out, format)              \
    do {                                   \
        va_list args;                      \
        va_start(args, format);            \
        strbuf_vprintf(out, format, args); \
        va_end(args);                      \
        strbuf_puts(out, "\n");            \
    } while (0)

void put(writer *w, const char *format, ...)
{
    ADD_LINE(&w->plain, format);
    ADD_LINE(&w->reference, format);
}

void put_plain(writer *w, const char *format, ...)
{
    ADD_LINE(&w->plain, format);
}

void put_reference(writer *w, const char *format, ...)
{
    ADD_LINE(&w->reference, format);
}

operand new_name(writer *w, const char *prefix)
{
    return arena_printf(w->mem, "%s%u", prefix, w->names++);
}

operand new_register(writer *w, unsigned bits)
{
    return new_name(w, bits == 64 ? "%rd" : bits == 32 ? "%r" : "%p");
}

operand literal(writer *w, int64_t value)
{
    return arena_printf(w->mem, "%" PRId64, value);
}

static void declare_reference(writer *w)
{
    put_reference(w, ".reg .b64 %%base<9999>, %%account, %%at, %%offset, %%tally, %%limit;\n"
                     ".reg .b32 %%object<9999>, %%fuel, %%word;\n"
                     ".reg .pred %%runs, %%outside, %%misaligned, %%faulty;\n"
                     "mov.u64 %%account, account;");
    put_reference(w, "mov.u32 %%fuel, %d;", FUEL);
}

/* The reference's later blocks stand for the last blocks of the whole grid. */
static void declare_position(writer *w)
{
    put_plain(w, "mov.u32 %%blocks, %%nctaid.x;\nmov.u32 %%block, %%ctaid.x;");
    put_reference(w,
                  "ld.global.u32 %%blocks, [%%account+%zu];\n"
                  "mov.u32 %%block, %%ctaid.x;\n"
                  "mov.u32 %%word, %%nctaid.x;\n"
                  "sub.u32 %%word, %%blocks, %%word;\n"
                  "setp.ne.u32 %%runs, %%block, 0;\n"
                  "@%%runs add.u32 %%block, %%block, %%word;",
                  offsetof(account, grid_width));
    put(w, "mov.u32 %%threads, %%ntid.x;\nmov.u32 %%thread, %%tid.x;\n"
           "mad.lo.s32 %%index, %%block, %%threads, %%thread;\n"
           "mul.lo.s32 %%all, %%blocks, %%threads;\nmov.u32 %%hash, 0;");
    remember(w, 32, "%block");
    remember(w, 32, "%thread");
    remember(w, 32, "%index");
}

const char *keep_text(writer *w, strbuf *text)
{
    const char *kept = arena_strndup(w->mem, text->at, text->length);
    strbuf_free(text);
    return kept;
}

random_kernel kernel_generate(arena *mem, dice *d, bool may_call)
{
    static const unsigned wildness[] = {3, 6, 12, 40}, element_bytes[] = {1, 2, 4, 4, 4, 8, 16};
    writer w = {.mem = mem, .dice = d, .may_call = may_call};
    w.wildness = ROLL_AMONG(d, wildness);
    w.element_bytes = ROLL_AMONG(d, element_bytes);
    declare_reference(&w);
    for (int i = 0; i < NUMBER_COUNT; i++)
        put(&w, "ld.param.u32 %%n%d, [n%d];", i, i);
    put(&w, "ld.param.u64 %%m, [m];");
    declare_position(&w);
    declare_pointers(&w);
    write_statements(&w, 1 + roll(d, 4));
    access_through(&w, index_pointer(&w, some_pointer(&w)));
    put(&w, "DONE:\n.loc 1 %d 0\nred.global.add.u32 [checksum], %%hash;\nret;", CHECKSUM_LINE);
    put_reference(&w, "NO_FUEL:\nst.global.u32 [%%account+%zu], 1;\nret;",
                  offsetof(account, ran_out_of_fuel));
    return (random_kernel){keep_text(&w, &w.functions), keep_text(&w, &w.plain),
                           keep_text(&w, &w.reference), w.access_count, w.loads_pointers};
}

str kernel_module(arena *mem, const char *functions, const char *body, const int64_t *sizes)
{
    return str_of(arena_printf(
        mem,
        ".version 8.0\n.target sm_80\n.address_size 64\n.file 1 \"random.cu\"\n"
        ".visible .global .align 8 .b8 account[%zu];\n"
        ".visible .global .u32 checksum;\n"
        ".global .align 16 .b8 variable[%" PRId64 "];\n"
        ".global .align 16 .b8 spare_source[16];\n"
        ".shared .align 16 .b8 spare_target[16];\n"
        ".extern .shared .align 16 .b8 dynamic[];\n%s"
        ".visible .entry k(.param .u64 b0, .param .u64 b1, .param .u64 b2, .param .u64 b3,\n"
        "    .param .u64 end, .param .u64 m,\n"
        "    .param .u32 n0, .param .u32 n1, .param .u32 n2, .param .u32 n3)\n"
        "{\n"
        ".shared .align 16 .b8 tile[%" PRId64 "];\n"
        ".local .align 16 .b8 __local_depot0[%" PRId64 "];\n"
        ".local .u64 spare_slot;\n"
        "%s%s}\n",
        sizeof(account), sizes[OBJECT_VARIABLE], functions, sizes[OBJECT_SHARED],
        sizes[OBJECT_LOCAL], REGISTERS, body));
}
