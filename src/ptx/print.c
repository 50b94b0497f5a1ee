/* Prints prototypes, then variables, then bodies, so that every name is declared before its use. */
#include "ptx/print.h"

#include <inttypes.h>

static void print_operand(const ptx_operand *x, strbuf *out);

static void print_items(const ptx_operand *items, uint32_t count, const char *separator,
                        strbuf *out)
{
    for (uint32_t i = 0; i < count; i++) {
        strbuf_puts(out, i ? separator : "");
        print_operand(&items[i], out);
    }
}

/* An alias goes by its target's name. */
static const char *name_of(const ptx_symbol *symbol)
{
    return symbol->kind == SYM_FUNCTION ? symbol->function->symbol->name : symbol->name;
}

static void print_offset(int64_t offset, strbuf *out)
{
    if (offset)
        strbuf_printf(out, "+%" PRId64, offset);
}

static void print_operand(const ptx_operand *x, strbuf *out)
{
    switch (x->kind) {
    case OPND_NONE:
        break;
    case OPND_REG:
        if (x->negated)
            strbuf_puts(out, x->symbol->type == TY_PRED ? "!" : "-");
        strbuf_puts(out, x->symbol->name);
        if (x->name)
            strbuf_printf(out, ".%s", x->name);
        break;
    case OPND_SPECIAL:
    case OPND_TEXT:
        strbuf_puts(out, x->name);
        break;
    case OPND_INT:
        strbuf_printf(out, "%" PRId64, x->value);
        break;
    case OPND_F32:
        strbuf_printf(out, "0f%08" PRIX32, (uint32_t)x->value);
        break;
    case OPND_F64:
        strbuf_printf(out, "0d%016" PRIX64, (uint64_t)x->value);
        break;
    case OPND_SYMBOL:
        strbuf_puts(out, name_of(x->symbol));
        print_offset(x->value, out);
        break;
    case OPND_ADDRESS:
        strbuf_puts(out, "[");
        print_operand(&x->items[0], out);
        print_offset(x->value, out);
        strbuf_puts(out, x->count > 1 ? ", " : "");
        print_items(x->items + 1, x->count - 1, ", ", out);
        strbuf_puts(out, "]");
        strbuf_puts(out, x->name ? x->name : "");
        break;
    case OPND_VECTOR:
    case OPND_LIST:
        strbuf_puts(out, x->kind == OPND_LIST ? "(" : "{");
        print_items(x->items, x->count, ", ", out);
        strbuf_puts(out, x->kind == OPND_LIST ? ")" : "}");
        break;
    case OPND_PAIR:
        print_items(x->items, 2, "|", out);
        strbuf_puts(out, x->count > 2 ? ", " : "");
        print_items(x->items + 2, x->count - 2, ", ", out);
        break;
    case OPND_SINK:
        strbuf_puts(out, "_");
        break;
    }
}

static void print_relocation(const ptx_relocation *r, strbuf *out)
{
    bool is_masked = r->size_bytes == 1 || r->shift_bits;
    if (is_masked)
        strbuf_printf(out, "0x%" PRIX64 "(", (uint64_t)0xff << r->shift_bits);
    strbuf_printf(out, r->generic ? "generic(%s)" : "%s", name_of(r->target));
    print_offset(r->addend, out);
    strbuf_puts(out, is_masked ? ")" : "");
}

static void print_initialiser(const ptx_symbol *v, strbuf *out)
{
    unsigned size = (ptx_type_bits(v->type) + 7) / 8;
    size_t relocations = 0;
    strbuf_puts(out, v->is_array ? " = {" : " = ");
    for (uint64_t i = 0, count = v->initial_bytes / size; i < count; i++) {
        strbuf_puts(out, i ? ", " : "");
        strbuf_puts(out, v->vector > 1 && i % v->vector == 0 ? "{" : "");
        ptx_operand x = {.kind = v->type == TY_F32 ? OPND_F32 : OPND_INT};
        x.kind = v->type == TY_F64 ? OPND_F64 : x.kind;
        memcpy(&x.value, v->initial + i * size, MIN(size, sizeof x.value));
        if (relocations < v->relocations.count &&
            v->relocations.at[relocations].offset_bytes == i * size)
            print_relocation(&v->relocations.at[relocations++], out);
        else
            print_operand(&x, out);
        strbuf_puts(out, v->vector > 1 && ((i + 1) % v->vector == 0 || i + 1 == count) ? "}" : "");
    }
    strbuf_puts(out, v->is_array ? "}" : "");
}

static void print_linkage(const ptx_symbol *symbol, strbuf *out)
{
    if (symbol->linkage != LINK_INTERNAL)
        strbuf_printf(out, "%s ", ptx_linkage_name(symbol->linkage));
}

static void print_variable(const ptx_symbol *v, strbuf *out)
{
    bool is_pointer = v->attributes && text_starts_with(v->attributes, ".ptr");
    print_linkage(v, out);
    strbuf_printf(out, ".%s", ptx_space_name(v->space));
    if (v->attributes && !is_pointer)
        strbuf_printf(out, " %s", v->attributes);
    if (v->align_bytes)
        strbuf_printf(out, " .align %u", v->align_bytes);
    if (v->vector > 1)
        strbuf_printf(out, " .v%u", v->vector);
    strbuf_printf(out, " .%s", ptx_type_name(v->type));
    if (is_pointer)
        strbuf_printf(out, " %s", v->attributes);
    strbuf_printf(out, " %s", v->name);
    if (v->is_array)
        strbuf_printf(out, v->length ? "[%" PRIu64 "]" : "[]", v->length);
    if (v->fields)
        strbuf_printf(out, " = {%s}", v->fields);
    if (v->initial_bytes)
        print_initialiser(v, out);
}

static void print_parameters(const ptx_symbols *params, const char *separator, strbuf *out)
{
    strbuf_puts(out, "(");
    for (size_t i = 0; i < params->count; i++) {
        strbuf_printf(out, "%s%s", i ? "," : "", i || separator[0] == '\n' ? separator : "");
        print_variable(params->at[i], out);
    }
    strbuf_puts(out, ")");
}

/* The assembler allows the others only before a body. */
static bool concerns_callers(const ptx_directive *directive)
{
    return text_is(directive->name, "noreturn") || text_starts_with(directive->name, "abi_");
}

static void print_signature(const ptx_function *f, const char *name, bool with_body, strbuf *out)
{
    if (f->results.count) {
        print_parameters(&f->results, " ", out);
        strbuf_puts(out, " ");
    }
    strbuf_printf(out, "%s%s", name, with_body ? "" : " ");
    print_parameters(&f->params, with_body ? "\n\t" : " ", out);
    VEC_EACH (directive, f->directives) {
        if (!with_body && !concerns_callers(directive))
            continue;
        strbuf_printf(out, "%s.%s", with_body ? "\n" : " ", directive->name);
        for (unsigned i = 0; i < directive->value_count; i++)
            strbuf_printf(out, "%s %" PRId64, i ? "," : "", directive->values[i]);
        if (directive->text)
            strbuf_printf(out, " %s", directive->text);
    }
}

static void print_instr(const ptx_instr *instr, strbuf *out)
{
    const ptx_operand *x = instr->operands;
    uint32_t first = 0;
    switch (ptx_opcode(instr)) {
    case OP_LABEL:
        strbuf_printf(out, "%s:", x->symbol->name);
        return;
    case OP_DECLARE:
        print_variable(x->symbol, out);
        strbuf_puts(out, ";");
        return;
    case OP_PROTOTYPE:
        strbuf_printf(out, "%s: .callprototype ", x->symbol->name);
        print_signature(x->symbol->function, "_", false, out);
        strbuf_puts(out, ";");
        return;
    case OP_TARGETS:
    case OP_CALLEES:
        strbuf_printf(out, "%s: ", x[first++].symbol->name);
        break;
    case OP_CALL:
        first = x[CALL_RESULTS].count == 0;
        break;
    default:
        break;
    }
    if (instr->guard.kind) {
        strbuf_puts(out, "@");
        print_operand(&instr->guard, out);
        strbuf_puts(out, " ");
    }
    strbuf_puts(out, instr->name->text);
    strbuf_puts(out, instr->operand_count > first ? " " : "");
    print_items(x + first, instr->operand_count - first, ", ", out);
    strbuf_puts(out, ";");
}

/* Callers come first, since `inlined_at` refers to an earlier .loc. */
static void print_loc(const ptx_loc *loc, strbuf *out)
{
    const ptx_loc *intermediate = loc->intermediate;
    VEC(const ptx_loc *) chain = {0};
    for (; loc; loc = loc->caller)
        VEC_PUSH(NULL, chain, loc);
    while (chain.count) {
        loc = VEC_POP(chain);
        strbuf_printf(out, "\t.loc %u %u %u", loc->file, loc->line, loc->column);
        if (loc->caller)
            strbuf_printf(out, ", function_name %s, inlined_at %u %u %u", loc->function_label,
                          loc->caller->file, loc->caller->line, loc->caller->column);
        strbuf_puts(out, "\n");
    }
    VEC_FREE(chain);
    if (intermediate)
        strbuf_printf(out, "\t.loc_intermediate %u %u %u\n", intermediate->file, intermediate->line,
                      intermediate->column);
}

/* The parser puts them first among the registers. */
static size_t count_register_parameters(const ptx_function *f)
{
    size_t count = 0;
    VEC_EACH (result, f->results)
        count += (*result)->kind == SYM_REGISTER;
    VEC_EACH (param, f->params)
        count += (*param)->kind == SYM_REGISTER;
    return count;
}

/* Registers of a type share lines. */
static void print_registers(const ptx_function *f, strbuf *out)
{
    enum { LINE_BYTES = 90 };
    size_t parameter_count = count_register_parameters(f);
    uint64_t types = 0;
    VEC_EACH (reg, f->registers)
        types |= 1ULL << (*reg)->type;
    for (; types; types &= types - 1) {
        const ptx_symbol *open = NULL;
        size_t line_start = 0;
        VEC_EACH (at, f->registers) {
            const ptx_symbol *reg = *at;
            if (reg->type != (ptx_type)__builtin_ctzll(types) || reg->index < parameter_count)
                continue;
            if (open && open->vector == reg->vector && open->align_bytes == reg->align_bytes &&
                out->length - line_start < LINE_BYTES) {
                strbuf_printf(out, ", %s", reg->name);
                continue;
            }
            strbuf_puts(out, open ? ";\n\t" : "\t");
            line_start = out->length;
            print_variable(open = reg, out);
        }
        strbuf_puts(out, open ? ";\n" : "");
    }
}

static void print_body(const ptx_function *f, strbuf *out)
{
    strbuf_puts(out, "\n{\n");
    VEC_EACH (v, f->variables) {
        strbuf_puts(out, "\t");
        print_variable(*v, out);
        strbuf_puts(out, ";\n");
    }
    print_registers(f, out);
    const ptx_loc *loc = NULL;
    PTX_EACH_INSTR (instr, f) {
        if (instr->loc && instr->loc != loc)
            print_loc(loc = instr->loc, out);
        strbuf_puts(out, ptx_opcode(instr) == OP_LABEL ? "" : "\t");
        print_instr(instr, out);
        strbuf_puts(out, "\n");
    }
    strbuf_puts(out, "}\n");
}

static void print_function(const ptx_function *f, bool with_body, strbuf *out)
{
    strbuf_puts(out, with_body ? "\n" : "");
    print_linkage(f->symbol, out);
    strbuf_puts(out, f->is_kernel ? ".entry " : ".func ");
    if (f->symbol->attributes)
        strbuf_printf(out, "%s ", f->symbol->attributes);
    print_signature(f, f->symbol->name, with_body, out);
    if (with_body)
        print_body(f, out);
    else
        strbuf_puts(out, ";\n");
}

static void print_file(const ptx_file *file, strbuf *out)
{
    strbuf_printf(out, ".file %u \"", file->number);
    for (const unsigned char *at = (const unsigned char *)file->path; *at; at++)
        strbuf_printf(out, *at < ' ' || *at > '~' || strchr("\\\"", *at) ? "\\%03o" : "%c", *at);
    strbuf_puts(out, "\"\n");
}

/* An initialiser may name a variable that is defined later, if that is declared .extern first. */
static void print_variables(const ptx_module *m, strbuf *out)
{
    intmap declared = {0};
    VEC_EACH (v, m->variables) {
        VEC_EACH (r, (*v)->relocations) {
            if (r->target->kind != SYM_VARIABLE || intmap_get(&declared, (uintptr_t)r->target))
                continue;
            ptx_symbol ahead = *r->target;
            ahead.linkage = LINK_EXTERN;
            ahead.initial_bytes = 0;
            ahead.fields = NULL;
            print_variable(&ahead, out);
            strbuf_puts(out, ";\n");
            intmap_put(&declared, (uintptr_t)r->target, r->target);
        }
        print_variable(*v, out);
        strbuf_puts(out, ";\n");
        intmap_put(&declared, (uintptr_t)*v, *v);
    }
    intmap_free(&declared);
}

void ptx_print(const ptx_module *m, strbuf *out)
{
    strbuf_printf(out, ".version %u.%u\n.target %s%s%s\n.address_size 64\n\n", m->version / 10,
                  m->version % 10, m->target,
                  m->has_independent_samplers ? ", texmode_independent" : "",
                  m->is_debug ? ", debug" : "");
    VEC_EACH (pragma, m->pragmas)
        strbuf_printf(out, ".pragma %s;\n", *pragma);
    VEC_EACH (f, m->functions)
        print_function(*f, false, out);
    print_variables(m, out);
    VEC_EACH (f, m->functions)
        if ((*f)->is_defined)
            print_function(*f, true, out);
    VEC_EACH (file, m->files)
        print_file(file, out);
    VEC_EACH (section, m->sections)
        strbuf_printf(out, "%.*s\n", STR_ARG(*section));
}
