/* Most accesses of a kernel follow one scheme of indices, so that many kernels are free of races or
 * nearly so. Every thread passes the same barriers, unless it ends early. */
#include "races/racy_kernel.h"

typedef struct {
    dice *dice;
    strbuf text;
    uint32_t threads;
    unsigned lines, names, depth;
    unsigned usual_index, usual_width;
    unsigned counters[2]; /* the registers of the loops around */
    bool has_groups;
} writer;

#define PUT(w, ...) (strbuf_printf(&(w)->text, __VA_ARGS__), strbuf_puts(&(w)->text, "\n"))

enum { INDEX_SCHEMES = 9 };

/* Leaves it in %i. %t is the thread in its block, %b the block, and %g the thread in the grid. */
static void put_index(writer *w, const char *own)
{
    dice *d = w->dice;
    unsigned small = 1 << roll(d, 7);
    switch (one_in(d, 3) ? roll(d, INDEX_SCHEMES) : w->usual_index) {
    case 0:
    case 1:
        PUT(w, "mov.u32 %%i, %s;", own);
        break;
    case 2:
        PUT(w, "mad.lo.u32 %%i, %s, 2, %u;", own, (unsigned)roll(d, 3));
        break;
    case 3:
        PUT(w, "xor.b32 %%i, %s, %u;", own, small);
        break;
    case 4:
        PUT(w, "add.u32 %%i, %s, %u;", own, small);
        break;
    case 5:
        PUT(w, "%s.u32 %%i, %s, %u;", one_in(d, 2) ? "div" : "rem", own, small);
        break;
    case 6:
        PUT(w, "mov.u32 %%i, %s;", one_in(d, 2) ? "%b" : "3");
        break;
    case 7:
        PUT(w, "mad.lo.u32 %%i, %%x, %u, %%y;", 3 + (unsigned)roll(d, 3));
        break;
    default:
        PUT(w, "mad.wide.u32 %%a, %s, 4, %%indices; ld.global.u32 %%i, [%%a];", own);
    }
    if (!w->depth || one_in(d, 2))
        return;
    unsigned counter = w->counters[roll(d, w->depth)];
    if (one_in(d, 2))
        PUT(w, "mad.lo.u32 %%i, %%k%u, %u, %%i;", counter, one_in(d, 2) ? w->threads : 1);
    else
        PUT(w, "and.b32 %%u, %%k%u, 1; mad.lo.u32 %%i, %%u, %u, %%i;", counter, 3 * w->threads);
}

static void put_condition(writer *w)
{
    dice *d = w->dice;
    static const char *const tests[] = {"lt", "eq", "ge"};
    if (one_in(d, 3))
        PUT(w, "and.b32 %%u, %%t, %u; setp.eq.u32 %%p, %%u, 0;", (2U << roll(d, 5)) - 1);
    else if (one_in(d, 4))
        PUT(w, "setp.eq.u32 %%p, %%%s, 0;", one_in(d, 2) ? "b" : "g");
    else
        PUT(w, "setp.%s.u32 %%p, %%t, %u;", ROLL_AMONG(d, tests), 1U << roll(d, 7));
}

static void put_operation(writer *w, const char *guard, const char *space, unsigned width)
{
    dice *d = w->dice;
    const char *vector = width == ELEMENT_BYTES ? ".v4" : "";
    unsigned bits = width == ELEMENT_BYTES ? 32 : 8 * width;
    const char *value = *vector ? "{%v, %v1, %v2, %v3}" : width == 8 ? "%w" : "%v";
    PUT(w, ".loc 1 %u 1", ++w->lines);
    if (width == 4 && one_in(d, 4))
        PUT(w, "%s red%s%s.add.u32 [%%a], 1;", guard, one_in(d, 3) ? ".cta" : "", space);
    else if (one_in(d, 2))
        PUT(w, "%s st%s%s.u%u [%%a], %s;", guard, space, vector, bits, value);
    else
        PUT(w, "%s ld%s%s.u%u %s, [%%a];", guard, space, vector, bits, value);
    PUT(w, ".loc 1 0 1\ncvt.u32.u64 %%u, %%w; add.u32 %%sum, %%sum, %%u;");
    PUT(w,
        "add.u32 %%sum, %%sum, %%v; mad.lo.u32 %%u, %%v1, %%v2, %%v3; add.u32 %%sum, %%sum, %%u;");
}

static void put_access(writer *w)
{
    static const char *const bases[] = {"first", "second", "tile", "tile", "dynamic"};
    dice *d = w->dice;
    unsigned object = roll(d, COUNT_OF(bases));
    unsigned width = one_in(d, 8) ? 1U << roll(d, 5) : w->usual_width;
    bool is_shared = object >= 2, is_guarded = one_in(d, 3), is_generic = one_in(d, 6);
    put_index(w, is_shared || one_in(d, 8) ? "%t" : "%g");
    PUT(w, "mad.wide.u32 %%a, %%i, %u, %%%s;", width, bases[object]);
    if (is_generic && is_shared)
        PUT(w, "cvta.shared.u64 %%a, %%a;");
    if (is_guarded)
        put_condition(w);
    put_operation(w, is_guarded ? "@%p" : "",
                  is_generic  ? ""
                  : is_shared ? ".shared"
                              : ".global",
                  width);
}

static void put_barrier(writer *w)
{
    if (one_in(w->dice, 2))
        PUT(w, "bar.sync 0;");
    else if (w->has_groups && one_in(w->dice, 2))
        PUT(w, "bar.sync %%group, 64;");
    else
        PUT(w, "bar.warp.sync %s;", one_in(w->dice, 2) ? "-1" : "%half");
}

static void put_statements(writer *w, unsigned count);

static void put_loop(writer *w)
{
    unsigned name = w->counters[w->depth++] = w->names++;
    PUT(w, "mov.u32 %%k%u, 0;\nL%u:", name, name);
    put_statements(w, 2 + roll(w->dice, 3));
    PUT(w, "add.u32 %%k%u, %%k%u, 1; setp.lt.u32 %%p, %%k%u, %s; @%%p bra L%u;", name, name, name,
        one_in(w->dice, 2) ? "%count" : "2", name);
    w->depth--;
}

static void put_branch(writer *w)
{
    unsigned name = w->names++;
    bool is_uniform = one_in(w->dice, 2);
    if (is_uniform)
        PUT(w, "setp.eq.u32 %%p, %%%s, 1;", one_in(w->dice, 2) ? "b" : "count");
    else
        put_condition(w);
    PUT(w, "@%%p bra L%u;", name);
    (is_uniform ? put_barrier : put_access)(w);
    PUT(w, "L%u:", name);
}

static void put_statements(writer *w, unsigned count)
{
    while (count-- && w->lines < MAX_LINES - 1) {
        uint64_t kind = roll(w->dice, 20);
        if (kind < 2 && w->depth < COUNT_OF(w->counters))
            put_loop(w);
        else if (kind < 4)
            put_branch(w);
        else if (kind < 11)
            put_barrier(w);
        else if (kind == 11 && !w->has_groups)
            PUT(w, "setp.ge.u32 %%p, %%t, 32; @%%p bra END;");
        else
            put_access(w);
    }
}

static const char prologue[] =
    ".version 8.0\n.target sm_90\n.address_size 64\n.file 1 \"k.cu\"\n"
    ".extern .shared .align 16 .b8 more[];\n"
    ".visible .entry k(.param .align 8 .b8 arguments[40]) {\n"
    ".shared .align 16 .b8 own[32768];\n"
    ".reg .pred %p; .reg .b32 %k<64>, %x, %y, %t, %b, %g, %i, %u, %v, %v1, %v2, %v3;\n"
    ".reg .b32 %sum, %count, %half, %group;\n"
    ".reg .b64 %a, %w, %first, %second, %indices, %results, %tile, %dynamic;\n"
    "ld.param.u64 %first, [arguments]; ld.param.u64 %second, [arguments+8];\n"
    "ld.param.u64 %indices, [arguments+16]; ld.param.u64 %results, [arguments+24];\n"
    "ld.param.u32 %count, [arguments+32]; mov.u64 %tile, own; mov.u64 %dynamic, more;\n"
    "mov.u32 %x, %tid.x; mov.u32 %y, %tid.y; mov.u32 %b, %ctaid.x; mov.u32 %u, %ntid.x;\n"
    "mad.lo.u32 %t, %y, %u, %x; shr.u32 %group, %t, 6; add.u32 %group, %group, 1;\n"
    "and.b32 %u, %t, 16; shl.b32 %half, 65535, %u;\n"
    "mov.u32 %sum, 0; mov.u32 %v, %t; mov.u32 %v1, 1; mov.u32 %v2, 2; mov.u32 %v3, 3;\n"
    "mov.u64 %w, 0;\n";

str racy_kernel_generate(arena *mem, dice *d, const uint32_t shape[2])
{
    writer w = {d, .threads = shape[0] * shape[1]};
    w.usual_index = roll(d, 4);
    w.usual_width = one_in(d, 2) ? 4 : 1U << roll(d, 5);
    w.has_groups = w.threads % 64 == 0 && one_in(d, 3);
    strbuf_puts(&w.text, prologue);
    PUT(&w, "mad.lo.u32 %%g, %%b, %u, %%t;", w.threads);
    put_statements(&w, 4 + roll(d, 8));
    PUT(&w, "END:\nmad.wide.u32 %%a, %%g, 4, %%results; st.global.u32 [%%a], %%sum; ret;\n}");
    str text = {arena_strndup(mem, w.text.at, w.text.length), w.text.length};
    strbuf_free(&w.text);
    return text;
}
