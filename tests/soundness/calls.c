/* Random device functions, each called a few times. The reference has their bodies inline.
 * What they load is left out of the checksum, so only proofs are tested on them. */
#include "soundness/writer.h"

/* What any statement may read, and so is passed on under its own name. */
static const operand common[] = {"%n0",     "%n1",     "%n2",      "%n3",    "%block",
                                 "%blocks", "%thread", "%threads", "%index", "%all"};

typedef struct {
    operand name, number, result;
    pointer target;
    const char *reference_body;
} function;

static void write_header(writer *w, const function *f)
{
    put_plain(w, ".func (.param .b32 result) %s(.param .b64 m, .param .b64 at, .param .b32 x",
              f->name);
    for (size_t i = 0; i < COUNT_OF(common); i++)
        put_plain(w, ", .param .b32 common%zu", i);
    put_plain(w, ")\n{\n%s", REGISTERS);
    put_plain(w, "ld.param.u64 %%m, [m];\nld.param.u64 %s, [at];\nld.param.u32 %s, [x];",
              f->target.reg, f->number);
    for (size_t i = 0; i < COUNT_OF(common); i++)
        put_plain(w, "ld.param.u32 %s, [common%zu];", common[i], i);
}

static function define_function(writer *caller, pointer model)
{
    writer w = {caller->mem,
                caller->dice,
                .names = caller->names,
                .access_count = caller->access_count,
                .depth = 2,
                .wildness = caller->wildness,
                .element_bytes = caller->element_bytes,
                .is_callee = true};
    function f = {new_name(&w, "f")};
    f.number = remember(&w, 32, new_register(&w, 32));
    f.result = new_register(&w, 32);
    f.target = new_pointer(&w, model.reach, model.is_input);
    VEC_PUSH(w.mem, w.pointers, f.target);
    write_header(&w, &f);
    put_plain(&w, "mov.u32 %%hash, 0;");
    put(&w, "mov.u32 %s, 0;", f.result);
    write_statements(&w, roll(w.dice, 2));
    access_through(&w, index_pointer(&w, f.target));
    put(&w, "mov.u32 %s, %s;\nDONE:", f.result, some_number(&w, 32));
    put_plain(&w, "st.param.b32 [result], %s;\nret;\n}", f.result);

    strbuf_puts(&caller->functions, keep_text(&w, &w.plain));
    f.reference_body = keep_text(&w, &w.reference);
    caller->names = w.names;
    caller->access_count = w.access_count;
    return f;
}

static void call_function(writer *w, const function *f, pointer target)
{
    operand number = some_number(w, 32), result = new_register(w, 32);
    pointer own = f->target;
    put_plain(w, "{\n.param .b64 wide, at;\n.param .b32 x, back;");
    put_plain(w, "st.param.b64 [wide], %%m;\nst.param.b64 [at], %s;\nst.param.b32 [x], %s;",
              target.reg, number);
    operand rest = "";
    for (size_t i = 0; i < COUNT_OF(common); i++) {
        put_plain(w, ".param .b32 common%zu;\nst.param.b32 [common%zu], %s;", i, i, common[i]);
        rest = arena_printf(w->mem, "%s, common%zu", rest, i);
    }
    put_plain(w, "call (back), %s, (wide, at, x%s);\nld.param.b32 %s, [back];\n}", f->name, rest,
              result);

    put_reference(w, "mov.u32 %s, %s;\nmov.u64 %s, %s;", f->number, number, own.reg, target.reg);
    follow_pointer(w, "", own, target);
    put_reference(w, "{\n%s}\nmov.u32 %s, %s;", f->reference_body, result, f->result);
    if (one_in(w->dice, 3))
        remember(w, 32, result);
}

void write_calls(writer *w)
{
    pointer model = some_pointer(w);
    if (!w->may_call || model.bits != 64)
        return;
    function f = define_function(w, model);
    for (unsigned left = 1 + roll(w->dice, 3); left; left--) {
        operand skip = new_name(w, "END");
        scope s = scope_open(w);
        bool is_guarded = one_in(w->dice, 2);
        if (is_guarded)
            put(w, "@!%s bra %s;", new_condition(w), skip);
        else
            new_number(w, 32);
        pointer target = one_in(w->dice, 2) ? model : some_pointer_like(w, model);
        call_function(w, &f, one_in(w->dice, 2) ? index_pointer(w, target) : target);
        access_through(w, index_pointer(w, model));
        scope_close(w, s);
        if (is_guarded)
            put(w, "%s:", skip);
    }
}
