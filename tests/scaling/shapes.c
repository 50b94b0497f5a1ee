/* The shapes, and the text around them. */
#include "scaling/shapes.h"

#include "base/memory.h"

#define LOAD(to, index) "mad.wide.s32 %a#, " index ", 4, %base;\nld.global.u32 " to ", [%a#];\n"
#define STORE(index) "mad.wide.s32 %a#, " index ", 4, %base;\nst.global.u32 [%a#], %i;\n"
#define REPEAT "add.s32 %r#, %r#, 1;\nsetp.lt.s32 %p#, %r#, %n;\n@%p# bra L#;\n"

const shape shapes[] = {
    {"sums", "add.s32 %r#, %r<, %i;\n", "xor.b32 %i, %i, %r#;\n"},
    {"moves", "mov.u64 %a#, %a<;\nst.global.u32 [%a#], %i;\n"},
    {"walk", "add.s64 %a#, %a<, 4;\nst.global.u32 [%a#], %i;\n"},
    {"neighbours", "st.global.u32 [%base+#0], %i;\n"},
    {"gathers", "add.s32 %r#, %i, #;\n" LOAD("%v#", "%r#")},
    {"chase", LOAD("%r#", "%r<")},
    {"list", "ld.global.u64 %a#, [%a<];\n"},
    {"quotients", "div.u32 %v#, %r<, 3;\nxor.b32 %r#, %v#, %i;\n" STORE("%r#")},
    {"selections", "setp.lt.s32 %p#, %i, #;\nselp.b64 %a#, %a<, %other, %p#;\n"
                   "st.global.u32 [%a#], %i;\n"},
    {"guards", "setp.lt.and.s32 %p#, %i, #, %p<;\n@%p# add.s32 %i, %i, 1;\n" STORE("%i")},
    {"copies", "add.s64 %a#, %base, #0;\ncp.async.ca.shared.global [tile], [%a#], 4, %n;\n"},
    {"barriers", "bar.sync 0;\n" STORE("%i")},
    {"frame", "add.u64 %a#, %SPL, #;\ncvta.local.u64 %other, %a#;\nst.u8 [%other], %n;\n"
              "ld.u64 %other, [%base];\nst.u8 [%other], %n;\n"},
    {"exits", "setp.eq.s32 %p#, %i, #;\n@%p# bra END;\nadd.s32 %i, %i, %n;\n" STORE("%i")},
    {"diamonds", "setp.lt.s32 %p#, %n, #;\n@%p# bra L#;\nadd.s32 %i, %i, 1;\nL#:\n" STORE("%i")},
    {"own-variables", "mov.u32 %r#, 0;\nsetp.lt.s32 %p#, %n, #;\n@%p# bra L#;\nmov.u32 %r#, 1;\n"
                      "L#:\n" STORE("%r#")},
    {"live-variables", "mov.u32 %r#, 0;\nsetp.lt.s32 %p#, %n, #;\n@%p# bra END;\n"
                       "mov.u32 %r#, 1;\n" STORE("%r#")},
    {"ladder", "setp.eq.s32 %p#, %n, #;\n@%p# bra L#;\n", "L#:\n" STORE("%i")},
    {"branch-nest", "setp.lt.s32 %p#, %i, #;\n@%p# bra L#;\nadd.s32 %i, %i, 1;\n",
     STORE("%i") "L#:\n"},
    {"loops", "mov.u32 %r#, %i;\nL#:\n" STORE("%r#") REPEAT},
    {"walking-loops", "mov.u32 %r#, 0;\nL#:\nst.global.u32 [%base], %i;\n"
                      "add.s64 %base, %base, 4;\n" REPEAT},
    {"loop-nest", "mov.u32 %r#, 0;\nL#:\n" STORE("%r#"), REPEAT},
    {"latches", STORE("%i") "add.s32 %i, %i, 1;\nsetp.eq.s32 %p#, %i, #;\n@%p# bra START;\n"},
    {"long-loop", "add.s32 %r#, %i, #;\n" STORE("%r#"), NULL, ""},
    {"rotation", "st.global.u32 [%a#], %i;\nmov.u64 %a#, %a>;\n", NULL, ""},
    {"tangle", "L#:\n" STORE("%i") "add.s32 %i, %i, 1;\nsetp.eq.s32 %p#, %i, #;\n@%p# bra M#;\n",
     "M#:\nsetp.eq.s32 %p#, %n, #;\n@%p# bra L#;\n"},
    {"variables",
     "ld.global.u32 %r#, [g#];\nmov.u64 %a#, g#;\nadd.s64 %a#, %a#, %other;\n"
     "st.global.u32 [%a#], %i;\n",
     NULL, ".global .u32 g#;\n"},
    {"calls", "{\n.param .b64 at;\nst.param.b64 [at], %base;\ncall f#, (at);\n}\n", NULL,
     ".func f#(.param .b64 p)\n{\n.reg .b64 %a;\nld.param.b64 %a, [p];\nst.u32 [%a], "
     "0;\nret;\n}\n"},
    {"call-chain", "{\n.param .b64 at;\nst.param.b64 [at], %base;\ncall f1, (at);\n}\n", NULL,
     ".func f#(.param .b64 p)\n{\n.reg .b64 %a;\n.param .b64 at;\nld.param.b64 %a, [p];\n"
     "st.u32 [%a], 0;\nst.param.b64 [at], %a;\ncall f>, (at);\nret;\n}\n"},
};

const size_t shape_count = COUNT_OF(shapes);

static unsigned count_statements(const char *text)
{
    unsigned count = 0;
    for (; text && *text; text++)
        count += *text == ';';
    return count;
}

static void write_repeat(strbuf *out, const char *text, unsigned number)
{
    while (text && *text) {
        size_t length = strcspn(text, "#<>");
        strbuf_printf(out, "%.*s", (int)length, text);
        text += length;
        if (*text)
            strbuf_printf(out, "%u", number + (*text == '>') - (*text == '<'));
        text += *text != 0;
    }
}

/* A shape whose `outside` is empty is the body of one loop. */
void shape_write(const shape *s, unsigned instructions, strbuf *out)
{
    unsigned each =
        count_statements(s->opening) + count_statements(s->closing) + count_statements(s->outside);
    unsigned count = instructions / MAX(each, 1);
    strbuf_printf(out,
                  ".version 8.0\n.target sm_80\n.address_size 64\n"
                  ".func f%u(.param .b64 p)\n{\nret;\n}\n",
                  count + 1);
    for (unsigned i = count; i; i--)
        write_repeat(out, s->outside, i);
    write_repeat(out,
                 ".visible .entry k(.param .u64 base, .param .u64 other, .param .u32 n)\n{\n"
                 ".shared .align 4 .b8 tile[4];\n.local .b8 __local_depot0[#];\n",
                 count + 1);
    strbuf_printf(out,
                  ".reg .b32 %%r<%u>, %%v<%u>, %%n, %%i;\n.reg .pred %%p<%u>;\n"
                  ".reg .b64 %%a<%u>, %%base, %%other, %%SPL;\n"
                  "mov.u64 %%SPL, __local_depot0;\nld.param.u64 %%base, [base];\n"
                  "ld.param.u64 %%other, [other];\nld.param.u32 %%n, [n];\nmov.u32 %%i, %%tid.x;\n"
                  "mov.u32 %%r0, %%i;\nmov.u64 %%a0, %%base;\nmov.u64 %%a%u, %%other;\n"
                  "setp.ne.s32 %%p0, %%n, 0;\nSTART:\n",
                  count + 1, count + 1, count + 1, count + 2, count + 1);
    for (unsigned i = 1; i <= count; i++)
        write_repeat(out, s->opening, i);
    for (unsigned i = count; i; i--)
        write_repeat(out, s->closing, i);
    if (s->outside && !*s->outside)
        strbuf_puts(out, "add.s32 %i, %i, 1;\nsetp.lt.s32 %p0, %i, %n;\n@%p0 bra START;\n");
    strbuf_puts(out, "END:\n");
    write_repeat(out, STORE("%i") "ret;\n}\n", 0);
}
