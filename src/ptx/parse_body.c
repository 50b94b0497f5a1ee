/* The statements of a function body. */
#include "ir/validate.h"
#include "ptx/parser.h"

typedef struct {
    ptx_instr *instr;
    scope *scope;
} label_use;

typedef struct {
    parser p;
    const ptx_loc *loc;
    strmap latest_locs; /* from file, line and column to the last .loc that gave them */
    VEC(label_use) label_uses;
    VEC(ptx_operand) operands; /* of the statement being read */
} body_parser;

static void append(body_parser *b, str mnemonic, ptx_operand guard, uint32_t line)
{
    parser *p = &b->p;
    ptx_instr *instr = ARENA_NEW(p->mem, ptx_instr);
    instr->name = ptx_module_mnemonic(p->module, mnemonic);
    instr->guard = guard;
    instr->operand_count = b->operands.count;
    instr->operands = ARENA_ARRAY(p->mem, ptx_operand, b->operands.count);
    instr->origin = line;
    instr->loc = b->loc;
    bool names_label = false;
    for (size_t i = 0; i < b->operands.count; i++) {
        instr->operands[i] = b->operands.at[i];
        names_label |= instr->operands[i].kind == OPND_SYMBOL && !instr->operands[i].symbol;
    }
    if (names_label)
        VEC_PUSH(p->scratch, b->label_uses, (label_use){instr, p->scope});
    b->operands.count = 0;
    ptx_instr_insert(p->function, instr, NULL);
}

static void append_statement(body_parser *b, ptx_op op, uint32_t line)
{
    append(b, str_of(ptx_ops[op].name), (ptx_operand){0}, line);
}

static void push_symbol(body_parser *b, ptx_symbol *symbol)
{
    VEC_PUSH(b->p.scratch, b->operands, (ptx_operand){.kind = OPND_SYMBOL, .symbol = symbol});
}

/* A label's name may start with %, as those of special registers do. */
static void expect_label(ptx_operand *x)
{
    x->kind = x->kind == OPND_SPECIAL ? OPND_SYMBOL : x->kind;
}

/* targets = name [ range ] { "," name [ range ] } ";" */
static void parse_targets(body_parser *b)
{
    parser *p = &b->p;
    for (size_t i = 0; parser_list_continues(p, ";", i); i++) {
        ptx_operand x = parse_operand(p, false);
        expect_label(&x);
        if (x.kind != OPND_SYMBOL || x.symbol || !parser_sees(p, "<")) {
            VEC_PUSH(p->scratch, b->operands, x);
            continue;
        }
        uint64_t count = parse_range(p);
        parser_imply(p, count);
        for (uint64_t n = 0; n < count && !p->failed; n++)
            VEC_PUSH(p->scratch, b->operands,
                     (ptx_operand){OPND_SYMBOL, .name = parser_numbered_name(p, x.name, n)});
    }
}

/* Gives a call the empty lists that its text may leave out. */
static void complete_call(body_parser *b)
{
    static const ptx_operand empty = {.kind = OPND_LIST};
    for (size_t at = CALL_RESULTS; at <= CALL_ARGUMENTS && at <= b->operands.count; at += 2) {
        if (at < b->operands.count && b->operands.at[at].kind == OPND_LIST)
            continue;
        VEC_PUSH(b->p.scratch, b->operands, empty);
        ptx_operand *slot = &b->operands.at[at];
        memmove(slot + 1, slot, (b->operands.count - 1 - at) * sizeof *slot);
        *slot = empty;
    }
}

/* In `complete|reported, value, [barrier]` the value joins the other results, so that the barrier
 * is operand 1 of every wait. */
static void join_report_value(body_parser *b)
{
    ptx_operand *x = b->operands.at;
    if (b->operands.count < 3 || x[0].kind != OPND_PAIR || x[1].kind == OPND_ADDRESS)
        return;
    ptx_operand results[] = {x[0].items[0], x[0].items[1], x[1]};
    x[0].items = arena_copy(b->p.mem, results, sizeof results);
    x[0].count = COUNT_OF(results);
    b->operands.count--;
    memmove(x + 1, x + 2, (b->operands.count - 1) * sizeof *x);
}

/* instruction = mnemonic [ operand { "," operand } ] ";" */
static void parse_instruction(body_parser *b, token name, ptx_operand guard)
{
    parser *p = &b->p;
    str text = name.text;
    for (int i = 0; p->next.kind == TOKEN_DIRECTIVE && i < PTX_MAX_MODIFIERS; i++) {
        str part = parser_take(p).text;
        text = str_of(arena_printf(p->scratch, "%.*s%.*s", STR_ARG(text), STR_ARG(part)));
    }
    const ptx_mnemonic *decoded = ptx_module_mnemonic(p->module, text);
    for (unsigned i = 0; parser_list_continues(p, ";", i); i++)
        VEC_PUSH(p->scratch, b->operands, parse_operand_of(p, decoded, i));
    if (b->operands.count &&
        (decoded->op == OP_BRA || decoded->op == OP_BRX || decoded->op == OP_CALL))
        expect_label(&VEC_LAST(b->operands));
    if (decoded->op == OP_CALL)
        complete_call(b);
    if (decoded->op == OP_MBARRIER_TEST_WAIT || decoded->op == OP_MBARRIER_TRY_WAIT)
        join_report_value(b);
    append(b, text, guard, name.line);
}

/* guarded = "@" [ "!" ] predicate instruction */
static void parse_guarded(body_parser *b)
{
    bool negated = parser_accept(&b->p, "!");
    ptx_operand guard = parse_operand(&b->p, false);
    if (guard.kind == OPND_SPECIAL && text_is(guard.name, "%is_explicit_cluster"))
        guard = expand_special_guard(&b->p, guard);
    if (guard.kind != OPND_REG || guard.symbol->type != TY_PRED || guard.negated || guard.name)
        parser_fail(&b->p, "a guard must be a predicate register");
    guard.negated = negated;
    parse_instruction(b, parser_expect_kind(&b->p, TOKEN_NAME, "an instruction"), guard);
}

/* label = name ":" [ ".callprototype" signature ";" | ( ".branchtargets" | ".calltargets" ) list ]
 */
static void parse_label(body_parser *b, token name)
{
    parser *p = &b->p;
    ptx_symbol *label = ARENA_NEW(p->mem, ptx_symbol);
    label->kind = SYM_LABEL;
    label->name = parser_new_name(p, name.text);
    scope_declare(p, label);
    push_symbol(b, label);
    ptx_op op = OP_LABEL;
    if (parser_accept(p, ".callprototype")) {
        op = OP_PROTOTYPE;
        label->function = ARENA_NEW(p->mem, ptx_function);
        parse_signature(p, label->function);
        parser_expect(p, ";");
    } else if (parser_sees(p, ".branchtargets") || parser_sees(p, ".calltargets")) {
        op = str_is(parser_take(p).text, ".calltargets") ? OP_CALLEES : OP_TARGETS;
        parse_targets(b);
    }
    append_statement(b, op, name.line);
    label->definition = p->function->last;
}

static ptx_loc *parse_position(parser *p)
{
    ptx_loc *loc = ARENA_NEW(p->mem, ptx_loc);
    loc->file = parse_file_number(p);
    loc->line = parser_expect_kind(p, TOKEN_INT, "a line number").bits;
    loc->column = parser_expect_kind(p, TOKEN_INT, "a column").bits;
    return loc;
}

static str position_key(const ptx_loc *loc)
{
    return (str){(const char *)loc, offsetof(ptx_loc, column) + sizeof loc->column};
}

/* loc = ".loc" position [ "," "function_name" label [ offset ] "," "inlined_at" position ]
 * Where the caller was itself inlined is told by the last .loc that gave its position. */
static void parse_loc(body_parser *b)
{
    parser *p = &b->p;
    ptx_loc *loc = parse_position(p);
    if (parser_accept(p, ",")) {
        parser_expect(p, "function_name");
        token_kind kind = p->next.kind == TOKEN_DIRECTIVE ? TOKEN_DIRECTIVE : TOKEN_NAME;
        str label = parser_expect_kind(p, kind, "a label").text;
        long long offset = parser_sees(p, "+") ? parse_integer(p) : 0;
        loc->function_label = offset ? arena_printf(p->mem, "%.*s+%lld", STR_ARG(label), offset)
                                     : arena_strndup(p->mem, label.at, label.length);
        parser_expect(p, ",");
        parser_expect(p, "inlined_at");
        const ptx_loc *caller = parse_position(p);
        const ptx_loc *known = strmap_get(&b->latest_locs, position_key(caller));
        loc->caller = known ? known : caller;
        if (loc->caller->depth == PARSE_MAX_INLINING)
            loc->caller = loc->caller->caller; /* the outer frames are the user's */
        loc->depth = loc->caller->depth + 1;
    }
    strmap_put(p->scratch, &b->latest_locs, position_key(loc), loc);
    b->loc = loc;
}

/* intermediate-loc = ".loc_intermediate" position. It adds to the .loc before it. */
static void parse_intermediate_loc(body_parser *b)
{
    const ptx_loc *position = parse_position(&b->p);
    if (!b->loc)
        return;
    ptx_loc *loc = arena_copy(b->p.mem, b->loc, sizeof *loc);
    loc->intermediate = position;
    b->loc = loc;
}

static void declare_local(parser *p, ptx_symbol *symbol, void *b)
{
    scope_declare(p, symbol);
    if (symbol->space == SPACE_PARAM) {
        push_symbol(b, symbol);
        append_statement(b, OP_DECLARE, p->next.line);
    } else if (symbol->kind == SYM_VARIABLE) {
        symbol->is_frame = text_starts_with(symbol->name, "__local_depot"); /* LLVM's name */
        VEC_PUSH(p->mem, p->function->variables, symbol);
    }
}

/* declaration = [ ".extern" ] variable-type declarators */
static void parse_local_declaration(body_parser *b)
{
    parser *p = &b->p;
    ptx_linkage linkage = parser_accept(p, ".extern") ? LINK_EXTERN : LINK_INTERNAL;
    ptx_symbol type = parse_variable_type(p);
    type.linkage = type.kind == SYM_REGISTER ? LINK_INTERNAL : linkage;
    parse_declarators(p, &type, declare_local, b);
}

static void parse_block(body_parser *b);

static void parse_statement(body_parser *b)
{
    parser *p = &b->p;
    uint32_t line = p->next.line;
    if (p->next.kind == TOKEN_NAME) {
        token name = parser_take(p);
        if (parser_accept(p, ":"))
            parse_label(b, name);
        else
            parse_instruction(b, name, (ptx_operand){0});
    } else if (parser_accept(p, "@")) {
        parse_guarded(b);
    } else if (parser_accept(p, ".loc")) {
        parse_loc(b);
    } else if (parser_accept(p, ".loc_intermediate")) {
        parse_intermediate_loc(b);
    } else if (parser_sees(p, "{")) {
        parse_block(b);
    } else if (parser_accept(p, ".pragma")) {
        ptx_operand strings = {.kind = OPND_TEXT, .name = parse_pragma_strings(p)};
        VEC_PUSH(p->scratch, b->operands, strings);
        append_statement(b, OP_PRAGMA, line);
    } else if (parser_sees(p, ".extern") || parser_sees_variable(p)) {
        parse_local_declaration(b);
    } else if (parser_sees(p, ".target")) {
        parse_target(p);
    } else if (!parser_accept(p, ";")) {
        parser_fail_expected(p, "a statement");
    }
}

static void open_scope(parser *p)
{
    scope *inner = ARENA_NEW(p->scratch, scope);
    inner->outer = p->scope;
    p->scope = inner;
}

/* block = "{" { statement } "}" */
static void parse_block(body_parser *b)
{
    parser *p = &b->p;
    if (!parser_descend(p))
        return;
    open_scope(p);
    parser_expect(p, "{");
    while (!p->failed && !parser_accept(p, "}"))
        parse_statement(b);
    p->scope = p->scope->outer;
    p->depth--;
}

static void resolve_labels(parser *p, const label_use *use)
{
    for (uint32_t i = 0; i < use->instr->operand_count; i++) {
        ptx_operand *x = &use->instr->operands[i];
        if (x->kind != OPND_SYMBOL || x->symbol)
            continue;
        x->symbol = scope_find(p, use->scope, str_of(x->name));
        p->next.line = use->instr->origin;
        if (!x->symbol || x->symbol->kind != SYM_LABEL)
            parser_fail(p, "'%s' is not declared", x->name);
        x->name = NULL;
    }
}

static void parse_function_body(body_parser *b, ptx_function *f)
{
    parser *p = &b->p;
    parser_start(p, f->unparsed_body, f->unparsed_line);
    open_scope(p);
    VEC_EACH (result, f->results)
        scope_declare(p, *result);
    VEC_EACH (param, f->params)
        scope_declare(p, *param);
    parse_block(b);
    VEC_EACH (use, b->label_uses)
        resolve_labels(p, use);
}

status ptx_parse_body(ptx_function *f, diag *d)
{
    if (!f->read_body)
        return ST_OK;
    body_parser b = {.p = {.mem = f->module->mem,
                           .module = f->module,
                           .unit = f->unit,
                           .d = d,
                           .scratch = arena_create(),
                           .function = f}};
    parse_function_body(&b, f);
    arena_destroy(b.p.scratch);
    status st = b.p.failed ? ST_BAD_INPUT : ptx_validate(f, d);
    if (st == ST_OK) {
        f->unparsed_body = (str){0};
        f->read_body = NULL;
    } else {
        f->first = f->last = NULL;
        f->registers.count = f->variables.count = 0;
    }
    return st;
}
