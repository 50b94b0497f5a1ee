/* Constant expressions (ISA, "Constant Expressions"). Where the ISA's text and its table differ on
 * whether a result is signed, the assembler decides. */
#include "ptx/parser.h"

typedef struct {
    ptx_operand_kind kind; /* OPND_INT, OPND_F32 or OPND_F64 */
    bool is_unsigned;
    union {
        uint64_t bits;
        int64_t number;
        double real;
    };
} constant;

/* id, spelling, precedence */
/* clang-format off */
#define OPERATORS(X) \
    X(EITHER, "||", 1) X(BOTH, "&&", 2) X(OR, "|", 3) X(XOR, "^", 4) X(AND, "&", 5) \
    X(EQ, "==", 6) X(NE, "!=", 6) X(LT, "<", 7) X(GT, ">", 7) X(LE, "<=", 7) X(GE, ">=", 7) \
    X(SHL, "<<", 8) X(SHR, ">>", 8) X(ADD, "+", 9) X(SUB, "-", 9) \
    X(MUL, "*", 10) X(DIV, "/", 10) X(REM, "%", 10)

typedef enum {
#define X(id, ...) BINARY_##id,
    OPERATORS(X)
#undef X
    BINARY_NONE
} binary;

static const struct {
    const char *text;
    unsigned precedence;
} operators[BINARY_NONE + 1] = {
#define X(id, text, precedence) {text, precedence},
    OPERATORS(X)
#undef X
};
/* clang-format on */

static constant parse_conditional(parser *p);

static constant integer(uint64_t bits, bool is_unsigned)
{
    return (constant){OPND_INT, is_unsigned, {bits}};
}

static uint64_t require_integer(parser *p, constant x)
{
    if (x.kind != OPND_INT)
        parser_fail(p, "expected an integer");
    return x.bits;
}

static constant apply_unary(parser *p, char op, constant x)
{
    if (op == '!')
        return integer(!require_integer(p, x), false);
    if (op == '~')
        return integer(~require_integer(p, x), true);
    if (op == '-' && x.kind == OPND_INT)
        x.bits = -x.bits;
    else if (op == '-')
        x.bits ^= 1ULL << (x.kind == OPND_F32 ? 31 : 63);
    return x;
}

static constant parse_literal(parser *p)
{
    if (p->next.kind == TOKEN_F32 || p->next.kind == TOKEN_F64) {
        token t = parser_take(p);
        return (constant){t.kind == TOKEN_F32 ? OPND_F32 : OPND_F64, .bits = t.bits};
    }
    token t = parser_expect_kind(p, TOKEN_INT, "a number");
    bool has_suffix = t.text.length && (t.text.at[t.text.length - 1] | 0x20) == 'u';
    return integer(t.bits, has_suffix || t.bits > INT64_MAX);
}

/* unary = ( "+" | "-" | "~" | "!" | "(" ( ".s64" | ".u64" ) ")" ) unary
 *       | "(" conditional ")" | number */
static constant parse_unary(parser *p)
{
    constant x = integer(0, false);
    if (!parser_descend(p))
        return x;
    if (p->next.text.length == 1 && strchr("+-~!", p->next.text.at[0])) {
        char op = parser_take(p).text.at[0];
        x = apply_unary(p, op, parse_unary(p));
    } else if (!parser_accept(p, "(")) {
        x = parse_literal(p);
    } else if (parser_sees(p, ".s64") || parser_sees(p, ".u64")) {
        bool is_unsigned = parser_take(p).text.at[1] == 'u';
        parser_expect(p, ")");
        x = integer(require_integer(p, parse_unary(p)), is_unsigned);
    } else {
        x = parse_conditional(p);
        parser_expect(p, ")");
    }
    p->depth--;
    return x;
}

static constant compare(binary op, bool is_less, bool is_equal, bool is_greater)
{
    bool holds[BINARY_NONE + 1] = {[BINARY_EQ] = is_equal,
                                   [BINARY_NE] = !is_equal,
                                   [BINARY_LT] = is_less,
                                   [BINARY_GT] = is_greater,
                                   [BINARY_LE] = is_less || is_equal,
                                   [BINARY_GE] = is_greater || is_equal};
    return integer(holds[op], false);
}

static constant apply_to_reals(parser *p, binary op, double a, double b)
{
    if (op >= BINARY_EQ && op <= BINARY_GE)
        return compare(op, (a < b), a == b, (a > b));
    if (op < BINARY_ADD || op == BINARY_REM)
        parser_fail(p, "'%s' needs integers", operators[op].text);
    double sum = op == BINARY_ADD ? a + b : a - b, product = op == BINARY_MUL ? a * b : a / b;
    return (constant){OPND_F64, .real = op >= BINARY_MUL ? product : sum};
}

static constant apply_to_integers(binary op, constant a, constant b)
{
    bool is_unsigned = a.is_unsigned || b.is_unsigned;
    __int128 x = is_unsigned ? (__int128)a.bits : a.number;
    __int128 y = is_unsigned ? (__int128)b.bits : b.number;
    unsigned shift = b.bits & 63;
    /* clang-format off */
    switch (op) {
    case BINARY_EITHER: return integer(x || y, false);
    case BINARY_BOTH:   return integer(x && y, false);
    case BINARY_OR:     return integer(x | y, is_unsigned);
    case BINARY_XOR:    return integer(x ^ y, is_unsigned);
    case BINARY_AND:    return integer(x & y, is_unsigned);
    case BINARY_SHL:    return integer(a.bits << shift, a.is_unsigned);
    case BINARY_SHR:    return a.is_unsigned ? integer(a.bits >> shift, true)
                                             : integer(a.number >> shift, false);
    case BINARY_ADD:    return integer(x + y, is_unsigned);
    case BINARY_SUB:    return integer(x - y, is_unsigned);
    case BINARY_MUL:    return integer(a.bits * b.bits, is_unsigned);
    case BINARY_DIV:    return integer(y ? x / y : 0, is_unsigned);
    case BINARY_REM:    return integer(b.bits ? a.bits % b.bits : 0, true);
    default:            return compare(op, (x < y), x == y, (x > y));
    }
    /* clang-format on */
}

static constant apply_binary(parser *p, binary op, constant a, constant b)
{
    if (a.kind != b.kind || a.kind == OPND_F32)
        parser_fail(p, "'%s' needs two integers or two doubles", operators[op].text);
    if ((op == BINARY_DIV || op == BINARY_REM) && (b.kind == OPND_INT ? !b.bits : b.real == 0))
        parser_fail(p, "division by zero");
    return a.kind == OPND_INT ? apply_to_integers(op, a, b) : apply_to_reals(p, op, a.real, b.real);
}

static binary next_operator(const parser *p)
{
    binary op = p->next.kind == TOKEN_PUNCTUATION ? 0 : BINARY_NONE;
    while (op < BINARY_NONE && !parser_sees(p, operators[op].text))
        op++;
    return op;
}

/* binary = unary { operator binary }, by precedence */
static constant parse_binary(parser *p, unsigned above)
{
    constant left = parse_unary(p);
    for (binary op; operators[op = next_operator(p)].precedence > above;) {
        parser_take(p);
        left = apply_binary(p, op, left, parse_binary(p, operators[op].precedence));
    }
    return left;
}

/* conditional = binary [ "?" conditional ":" conditional ] */
static constant parse_conditional(parser *p)
{
    constant test = parse_binary(p, 0);
    if (!parser_accept(p, "?") || !parser_descend(p))
        return test;
    constant yes = parse_conditional(p);
    parser_expect(p, ":");
    constant no = parse_conditional(p);
    p->depth--;
    return require_integer(p, test) ? yes : no;
}

ptx_operand parse_constant(parser *p)
{
    constant x = parse_conditional(p);
    return (ptx_operand){.kind = x.kind, .value = x.number};
}

int64_t parse_integer(parser *p)
{
    return (int64_t)require_integer(p, parse_conditional(p));
}
