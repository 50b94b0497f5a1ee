/* Expands the patterns of forms.txt, whose opening comment gives their syntax. */
#include "conformance/forms.h"

#include "base/file.h"

#include <err.h>
#include <math.h>

enum { MAX_CHOICES = 9 };

const char form_module_header[] = ".version 8.7\n.target sm_90\n.address_size 64\n";

static const char *take(arena *mem, strbuf *text)
{
    const char *copy = arena_strndup(mem, text->at, text->length);
    strbuf_free(text);
    return copy;
}

/* Names the registers of the placeholder at `at`, and returns what follows it. */
static const char *name_placeholder(arena *mem, form *f, const char *at, strbuf *code)
{
    str name = {at + 1, strspn(at + 1, "abcdefghijklmnopqrstuvwxyz0123456789_")};
    form_register r = {operand_kind_named(name), *at == '='};
    at = name.at + name.length;
    bool is_vector = *at == '*';
    size_t count = is_vector ? (size_t)(at[1] - '0') : 1;
    if (!r.kind || f->registers.count + count > FORM_MAX_REGISTERS)
        errx(2, "cannot make the operand %.*s of %s", STR_ARG(name), f->text);
    for (size_t i = 0; i < count; i++) {
        strbuf_printf(code, "%s%%v%zu", i ? ", " : is_vector ? "{" : "", f->registers.count);
        VEC_PUSH(mem, f->registers, r);
    }
    strbuf_puts(code, is_vector ? "}" : "");
    return is_vector ? at + 2 : at;
}

static form make_form(arena *mem, const char *text)
{
    form f = {.text = text};
    strbuf code = {0};
    for (const char *at = text; *at;) {
        if (*at == '?' || *at == '=')
            at = name_placeholder(mem, &f, at, &code);
        else
            strbuf_add(&code, (str){at++, 1});
    }
    f.code = take(mem, &code);
    return f;
}

/* Adds every form that starts with `done` and goes on as the pattern `rest`. */
static void expand(arena *mem, family *out, const char *done, const char *rest, str *choices,
                   unsigned made)
{
    size_t plain = strcspn(rest, "<\\");
    done = arena_printf(mem, "%s%.*s", done, (int)plain, rest);
    rest += plain;
    const char *end = strchr(rest, '>');
    if (!*rest) {
        VEC_PUSH(mem, out->forms, make_form(mem, done));
    } else if (*rest == '\\' && (unsigned)(rest[1] - '1') < made) {
        str choice = choices[rest[1] - '1'];
        expand(mem, out, arena_printf(mem, "%s%.*s", done, STR_ARG(choice)), rest + 2, choices,
               made);
    } else if (*rest == '<' && end && made < MAX_CHOICES) {
        for (const char *at = rest + 1; at <= end; at += choices[made].length + 1) {
            choices[made] = (str){at, strcspn(at, "|>")};
            expand(mem, out, arena_printf(mem, "%s%.*s", done, STR_ARG(choices[made])), end + 1,
                   choices, made + 1);
        }
    } else {
        errx(2, "cannot expand %s", out->pattern);
    }
}

static family read_family(arena *mem, char *line)
{
    family f = {.pattern = line};
    char *note = strstr(line, " ~ ");
    if (note) {
        *note = 0;
        note += strlen(" ~ ");
        f.any_nan = text_is(note, "nan");
        f.is_approximate = !f.any_nan;
        f.relative_error = exp2(strtod(note, &note));
        f.absolute_error = exp2(strtod(note, &note));
    }
    expand(mem, &f, "", line, (str[MAX_CHOICES]){0}, 0);
    return f;
}

family_list families_read(arena *mem, const char *path)
{
    str text;
    diag d;
    if (file_read(mem, path, &text, &d) != ST_OK)
        errx(2, "%s", d.message);
    family_list families = {0};
    char *rest = arena_strndup(mem, text.at, text.length);
    for (char *line; (line = strsep(&rest, "\n"));)
        if (*line && *line != '#')
            VEC_PUSH(mem, families, read_family(mem, line));
    return families;
}

/* ---- Kernels ---- */

static const char opening[] = "  .reg .b64 %cell, %global;\n"
                              "  .reg .b32 %case, %x;\n"
                              "  ld.param.u64 %global, [table];\n"
                              "  mov.u32 %case, %ctaid.x;\n"
                              "  mov.u32 %x, %tid.x;\n"
                              "  mad.lo.u32 %case, %case, 32, %x;\n"
                              "  mad.wide.u32 %cell, %case, 8, %global;\n"
                              "  mad.wide.u32 %global, %case, 16, %global;\n";

static const char tile_opening[] = "  .shared .align 128 .b8 tile[4096];\n"
                                   "  .reg .b32 %tile, %own, %at, %noise;\n"
                                   "  .reg .pred %more;\n"
                                   "  mov.u32 %tile, tile;\n"
                                   "  mad.lo.u32 %own, %x, 128, %tile;\n"
                                   "  mov.u32 %at, 0;\n"
                                   "  mov.u32 %noise, %case;\n"
                                   "fill:\n"
                                   "  mad.lo.u32 %noise, %noise, 747796405, 2891336453;\n"
                                   "  shr.u32 %x, %noise, 15;\n"
                                   "  xor.b32 %noise, %noise, %x;\n"
                                   "  add.u32 %x, %own, %at;\n"
                                   "  st.shared.u32 [%x], %noise;\n"
                                   "  add.u32 %at, %at, 4;\n"
                                   "  setp.lt.u32 %more, %at, 128;\n"
                                   "  @%more bra fill;\n"
                                   "  bar.sync 0;\n";

static void print_transfer(form_register r, size_t number, strbuf *out)
{
    const char *type = r.kind->register_type;
    size_t offset = number * sizeof(uint64_t[CASES]);
    if (text_is(type, "pred") && r.is_result)
        strbuf_printf(out, "  selp.b32 %%x, 1, 0, %%v%zu; st.b32 [%%cell+%zu], %%x;\n", number,
                      offset);
    else if (text_is(type, "pred"))
        strbuf_printf(out, "  ld.b32 %%x, [%%cell+%zu]; setp.ne.b32 %%v%zu, %%x, 0;\n", offset,
                      number);
    else if (r.is_result)
        strbuf_printf(out, "  st.%s [%%cell+%zu], %%v%zu;\n", type, offset, number);
    else
        strbuf_printf(out, "  ld.%s %%v%zu, [%%cell+%zu];\n", type, number, offset);
}

void form_print_kernel(const form *f, const char *name, strbuf *out)
{
    strbuf_printf(out, ".entry %s(.param .u64 table)\n{\n%s", name, opening);
    strbuf_printf(out, "  add.u64 %%global, %%global, %zu;\n",
                  f->registers.count * sizeof(uint64_t[CASES]));
    if (strstr(f->code, "%tile") || strstr(f->code, "%own"))
        strbuf_puts(out, tile_opening);
    for (size_t i = 0; i < f->registers.count; i++) {
        strbuf_printf(out, "  .reg .%s %%v%zu;\n", f->registers.at[i].kind->register_type, i);
        if (!f->registers.at[i].is_result)
            print_transfer(f->registers.at[i], i, out);
    }
    strbuf_printf(out, "  %s;\n", f->code);
    for (size_t i = 0; i < f->registers.count; i++)
        if (f->registers.at[i].is_result)
            print_transfer(f->registers.at[i], i, out);
    strbuf_puts(out, "  ret;\n}\n");
}

void form_fill_inputs(const form *f, form_table table)
{
    unsigned position = 0;
    for (size_t i = 0; i < f->registers.count; i++) {
        form_register r = f->registers.at[i];
        for (unsigned index = 0; index < CASES; index++)
            table[i][index] = r.is_result ? 0 : operand_value(r.kind, position, index);
        position += !r.is_result;
    }
}
