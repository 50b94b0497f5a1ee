/* Inline PTX. Statements are run in turn, as far as addresses need them: moves, conversions, sums
 * and tests. Any other result is opaque, and any other statement that may touch memory is unknown.
 */
#include "check/run/models/models.h"

#include <ctype.h>

enum { OPERANDS_MAX = 8, ROW_BYTES = 16, ROWS_PER_MATRIX = 8 };

typedef struct {
    machine *m;
    const call *c;
    strmap values; /* by "$0", or the name of a register; a predicate is 1 or 0 */
    strmap predicates;
    bool has_branch;
} fragment;

typedef struct {
    const char *opcode; /* with its modifiers */
    const char *operand[OPERANDS_MAX];
    size_t count;
    term *guard;
} statement;

static const char computed_by_assembly[] = "the result of inline assembly";

static term *opaque_value(void)
{
    return term_opaque(range_of_type(64, true), computed_by_assembly,
                       &(term){.flags = HAS_FREE | HAS_THREAD});
}

static const char *trimmed(arena *mem, const char *from, const char *to)
{
    while (from < to && isspace((unsigned char)*from))
        from++;
    while (to > from && isspace((unsigned char)to[-1]))
        to--;
    return arena_strndup(mem, from, (size_t)(to - from));
}

/* operand: name | integer | operand "+" operand */
static term *value_of_operand(fragment *f, const char *text)
{
    const char *plus = strchr(text, '+');
    if (plus) {
        term *left = value_of_operand(f, trimmed(f->m->mem, text, plus));
        return term_add(left, value_of_operand(f, trimmed(f->m->mem, plus + 1, strchr(plus, 0))));
    }
    char *end;
    long long number = strtoll(text, &end, 0);
    if (*text && !*end)
        return term_const(number);
    if (text_is(text, "%laneid"))
        return lane_of(f->m->launch);
    term *known = strmap_get(&f->values, str_of(text));
    return known ? known : opaque_value();
}

static void assign(fragment *f, const statement *s, const char *name, term *value)
{
    if (!term_is(s->guard, 1))
        value = term_ite(s->guard, value, value_of_operand(f, name));
    strmap_put(f->m->mem, &f->values, str_of(name), f->has_branch ? opaque_value() : value);
}

/* The first operand may name several registers, as in {a, b} or p|q. */
static void forget_results(fragment *f, const statement *s)
{
    for (const char *at = s->count ? s->operand[0] : ""; *at && *at != '[';) {
        at += strspn(at, "{}|, \t\n");
        size_t length = strcspn(at, "{}|, \t\n");
        assign(f, s, arena_strndup(f->m->mem, at, length), opaque_value());
        at += length;
    }
}

static bool has_modifier(const statement *s, const char *modifier)
{
    const char *at = strstr(s->opcode, modifier);
    return at && strchr(".:", at[strlen(modifier)]);
}

static bool is_opcode(const statement *s, const char *name)
{
    return text_starts_with(s->opcode, name) && strchr(".", s->opcode[strlen(name)]);
}

typedef struct {
    unsigned bits, elements; /* 0 bits if there is no type */
    bool is_signed, is_integer;
} ptx_type;

/* The last type among the modifiers, such as .s32, .bf16x2 or .v4.f32. */
static ptx_type type_of(const statement *s)
{
    ptx_type type = {.elements = 1};
    for (const char *at = s->opcode; (at = strchr(at, '.'));) {
        char kind = *++at, *end;
        const char *digits = at + (text_starts_with(at, "bf") ? 2 : kind != 0);
        unsigned number = isdigit((unsigned char)*digits) ? (unsigned)strtoul(digits, &end, 10) : 0;
        if (number && kind == 'v')
            type.elements = number;
        if (number && strchr("bsuf", kind)) {
            type.bits = text_starts_with(end, "x2") ? 2 * number : number;
            type.is_signed = kind == 's';
            type.is_integer = kind != 'f' && digits == at + 1 && type.bits <= 64;
        }
    }
    return type;
}

/* NULL unless it is known to be an address. One in shared memory is cut to 32 bits. */
static term *address_of(fragment *f, const statement *s, size_t index)
{
    const char *text = index < s->count ? s->operand[index] : "", *end = strchr(text, ']');
    if (*text != '[' || !end || strchr(text, ',') || f->has_branch)
        return NULL;
    term *address = value_of_operand(f, trimmed(f->m->mem, text + 1, end));
    if (!(address->flags & HAS_POINTER) && strstr(s->opcode, ".shared"))
        address = term_unwrap(address, 32);
    return address->flags & HAS_POINTER ? address : NULL;
}

static void overwrite(fragment *f, access_kind access, term *address, term *size)
{
    require_access(f->m, access, address, size, NULL);
    memory_fill(f->m, address, size, content_opaque("memory that inline assembly writes"));
}

/* cp.async [to], [from], size {, how much is read | whether nothing is} {, policy} */
static bool run_async_copy(fragment *f, const statement *s)
{
    term *to = address_of(f, s, 0), *from = address_of(f, s, 1);
    size_t count = s->count - has_modifier(s, "cache_hint");
    if (!to || !from || count < 3)
        return false;
    term *size = value_of_operand(f, s->operand[2]), *read_size = size;
    if (count > 3) {
        read_size = term_wrap(value_of_operand(f, s->operand[3]), 32, false);
        if (strmap_get(&f->predicates, str_of(s->operand[3])))
            read_size = term_ite(term_nonzero(read_size), term_const(0), size);
    }
    copy_on_device(f->m, to, from, size, read_size);
    return true;
}

/* The first lanes each give the address of one row. */
static bool run_matrix_rows(fragment *f, const statement *s, bool is_load)
{
    term *address = address_of(f, s, is_load);
    const char *number = strstr(s->opcode, ".x");
    if (!address || !number || !has_modifier(s, ".m8n8") || !has_modifier(s, ".b16"))
        return false;
    term *rows = term_const(ROWS_PER_MATRIX * strtol(number + 2, NULL, 10));
    term *size = term_scale(term_flag(term_lt(lane_of(f->m->launch), rows)), ROW_BYTES);
    if (is_load)
        require_access(f->m, ACCESS_READ, address, size, NULL);
    else
        overwrite(f, ACCESS_WRITE, address, size);
    return true;
}

/* Yields whether it is understood, and in `loaded` an integer that it loads. */
static bool run_access(fragment *f, const statement *s, term **loaded)
{
    if (is_opcode(s, "prefetch") || is_opcode(s, "prefetchu"))
        return true;
    if (is_opcode(s, "cp.async.ca") || is_opcode(s, "cp.async.cg"))
        return run_async_copy(f, s);
    if (is_opcode(s, "ldmatrix") || is_opcode(s, "stmatrix"))
        return run_matrix_rows(f, s, is_opcode(s, "ldmatrix"));
    bool is_load = is_opcode(s, "ld") || is_opcode(s, "ldu");
    bool is_atomic = is_opcode(s, "atom") || is_opcode(s, "red");
    ptx_type type = type_of(s);
    term *address = address_of(f, s, is_load || is_opcode(s, "atom"));
    if ((!is_load && !is_atomic && !is_opcode(s, "st")) || has_modifier(s, ".async") ||
        has_modifier(s, ".bulk") || !address || !type.bits)
        return false;
    term *size = term_const(type.elements * type.bits / 8);
    if (!is_load) {
        overwrite(f, is_atomic ? ACCESS_ATOMIC : ACCESS_WRITE, address, size);
        return true;
    }
    require_access(f->m, ACCESS_READ, address, size, NULL);
    if (type.is_integer && type.elements == 1)
        *loaded = term_wrap(memory_load(f->m, address, type.bits / 8), type.bits, type.is_signed);
    return true;
}

static term *run_test(const statement *s, term *a, term *b)
{
    if (has_modifier(s, ".eq") || has_modifier(s, ".ne"))
        return has_modifier(s, ".eq") ? term_eq(a, b) : term_not(term_eq(a, b));
    if (has_modifier(s, ".lt") || has_modifier(s, ".ge"))
        return has_modifier(s, ".lt") ? term_lt(a, b) : term_ge(a, b);
    if (has_modifier(s, ".gt") || has_modifier(s, ".le"))
        return has_modifier(s, ".gt") ? term_lt(b, a) : term_ge(b, a);
    return NULL;
}

/* NULL if the result is opaque. */
static term *compute(fragment *f, const statement *s)
{
    ptx_type type = type_of(s);
    if (!type.is_integer || s->count < 2 || s->count > 3 || has_modifier(s, ".sat"))
        return NULL;
    term *a = value_of_operand(f, s->operand[1]),
         *b = value_of_operand(f, s->operand[s->count - 1]);
    bool keeps_address = is_opcode(s, "cvt") && a->flags & HAS_POINTER;
    if (is_opcode(s, "mov") || is_opcode(s, "cvta") || keeps_address)
        return a;
    if (is_opcode(s, "add"))
        return term_add(a, b);
    if (!is_opcode(s, "setp"))
        return NULL;
    a = term_wrap(a, type.bits, type.is_signed);
    term *holds = run_test(s, a, term_wrap(b, type.bits, type.is_signed));
    return holds ? term_flag(holds) : NULL;
}

static bool may_touch_memory(const statement *s)
{
    bool has_address =
        is_opcode(s, "wgmma.mma_async") || is_opcode(s, "tcgen05") || is_opcode(s, "call");
    for (size_t i = 0; i < s->count; i++)
        has_address |= strchr(s->operand[i], '[') != NULL;
    return has_address;
}

static void run_effects(fragment *f, const statement *s, term **result)
{
    machine *m = f->m;
    if (is_opcode(s, "trap") || is_opcode(s, "exit")) {
        m->alive = false;
        m->endings++;
    } else if (!may_touch_memory(s)) {
        *result = compute(f, s);
        if (strstr(s->opcode, "bar.") || is_opcode(s, "barrier"))
            run_barrier(m);
    } else if (!run_access(f, s, result)) {
        require_unknown(m, "an access in inline assembly");
        m->stray_write = true;
        call_unknown(m, f->c);
    }
}

static void run_statement(fragment *f, const statement *s)
{
    term *result = NULL;
    branch b;
    if (!branch_enter(f->m, s->guard, &b))
        return;
    run_effects(f, s, &result);
    branch_leave(f->m, &b);
    if (is_opcode(s, "setp") && s->count)
        strmap_put(f->m->mem, &f->predicates, str_of(s->operand[0]), f);
    if (result && !strpbrk(s->operand[0], "{|"))
        assign(f, s, s->operand[0], result);
    else
        forget_results(f, s);
}

static const char *skip_word(const char *at)
{
    return at + strcspn(at, " \t\n[{");
}

/* Steps over space, braces, comments and labels. */
static const char *skip_to_statement(const char *at)
{
    for (;;) {
        at += strspn(at, " \t\r\n{}");
        const char *end = skip_word(at);
        if (text_starts_with(at, "//"))
            at += strcspn(at, "\n");
        else if (end > at && end[-1] == ':')
            at = end;
        else
            return at;
    }
}

/* statement: ["@" ["!"] predicate] opcode [operand {"," operand}] */
static statement parse_statement(fragment *f, const char *at)
{
    arena *mem = f->m->mem;
    statement s = {.guard = term_bool(true)};
    if (*at == '@') {
        bool is_negated = at[1] == '!';
        const char *name = trimmed(mem, at + 1 + is_negated, skip_word(at));
        s.guard = term_nonzero(value_of_operand(f, name));
        s.guard = is_negated ? term_not(s.guard) : s.guard;
        at = skip_to_statement(skip_word(at));
    }
    if (f->has_branch)
        s.guard = term_nonzero(opaque_value());
    s.opcode = trimmed(mem, at, skip_word(at));
    const char *start = at = skip_word(at);
    for (int depth = 0; *start && s.count < OPERANDS_MAX; at++) {
        depth += (*at == '[' || *at == '{') - (*at == ']' || *at == '}');
        if (*at && (*at != ',' || depth > 0))
            continue;
        s.operand[s.count++] = trimmed(mem, start, at);
        start = at + (*at != 0);
    }
    return s;
}

/* Outputs come first. An input whose constraint is a number is that output's first value. */
static size_t bind_operands(fragment *f, LLVMValueRef assembly)
{
    size_t length, outputs = 0, inputs = 0;
    const char *at = LLVMGetInlineAsmConstraintString(assembly, &length);
    for (; *at && *at != '~' && (*at == '=' || inputs < f->c->count); at += *at == ',') {
        size_t number = isdigit((unsigned char)*at) ? strtoul(at, NULL, 10) : outputs + inputs;
        if (*at == '=')
            outputs++;
        else
            strmap_put(f->m->mem, &f->values, str_of(arena_printf(f->m->mem, "$%zu", number)),
                       f->c->arg[inputs++]);
        at += strcspn(at, ",");
    }
    return outputs;
}

term *run_assembly(machine *m, const call *c)
{
    if (!m->launch)
        return call_unknown(m, c);
    LLVMValueRef assembly = LLVMGetCalledValue(c->instruction);
    size_t length;
    const char *at = LLVMGetInlineAsmAsmString(assembly, &length);
    fragment f = {m, c, .has_branch = strstr(at, "bra") || strstr(at, "brx")};
    size_t outputs = bind_operands(&f, assembly);
    while (m->alive && *(at = skip_to_statement(at))) {
        const char *end = at + strcspn(at, ";");
        statement s = parse_statement(&f, trimmed(m->mem, at, end));
        if (*s.opcode != '.')
            run_statement(&f, &s);
        at = end + (*end != 0);
    }
    term *result = outputs == 1 ? strmap_get(&f.values, str_of("$0")) : NULL;
    return type_bits(LLVMTypeOf(c->instruction)) ? result : NULL;
}
