/* Prints an instruction in nvdisasm's syntax. */
#include "sass/sass.h"

#include <inttypes.h>
#include <math.h>

const char *sass_file_name(sass_file file)
{
    static const char *const files[FILE_COUNT] = {
        [FILE_R] = "R", [FILE_UR] = "UR", [FILE_P] = "P", [FILE_UP] = "UP", [FILE_B] = "B",
    };
    return files[file];
}

static void print_register(sass_register r, strbuf *out)
{
    if (sass_is_real(r))
        strbuf_printf(out, "%s%u", sass_file_name(r.file), r.number);
    else
        strbuf_printf(out, "%s%c", sass_file_name(r.file),
                      r.file == FILE_R || r.file == FILE_UR ? 'Z' : 'T');
}

static void print_integer(int64_t value, strbuf *out)
{
    strbuf_printf(out, "%s0x%" PRIx64, value < 0 ? "-" : "",
                  value < 0 ? -(uint64_t)value : (uint64_t)value);
}

static void print_magnitude(double value, strbuf *out)
{
    if (value < 1e9)
        strbuf_printf(out, "%.20g", value);
    else
        strbuf_printf(out, "%.20e", value);
}

static void print_float(uint64_t bits, sass_format format, strbuf *out)
{
    static const struct {
        int exponent_bits, fraction_bits;
    } formats[] = {
        [FORMAT_F16] = {5, 10},
        [FORMAT_BF16] = {8, 7},
        [FORMAT_F32] = {8, 23},
        [FORMAT_F64] = {11, 20},
    };
    int fraction_bits = formats[format].fraction_bits;
    int top = (1 << formats[format].exponent_bits) - 1;
    uint32_t one = 1u << fraction_bits, fraction = bits % one;
    int exponent = (int)(bits / one) & top;
    bool is_negative = bits / one > (unsigned)top;
    if (exponent == top) {
        const char *nan = fraction >= one / 2 ? "QNAN" : "SNAN";
        strbuf_printf(out, "%c%s", is_negative ? '-' : '+', fraction ? nan : "INF");
    } else if (is_negative && !exponent && !fraction) {
        strbuf_puts(out, "-0.0");
    } else {
        strbuf_puts(out, is_negative ? "-" : "");
        print_magnitude(
            ldexp(exponent ? one + fraction : 2 * fraction, exponent - top / 2 - fraction_bits),
            out);
    }
}

static void print_base(const sass_operand *o, strbuf *out)
{
    print_register(o->reg, out);
    if (o->reg.count == 2 && (o->uniform.file || o->descriptor.file))
        strbuf_puts(out, ".64");
    else if (o->uniform.count == 2)
        strbuf_puts(out, ".U32");
    if (o->scale > 1)
        strbuf_printf(out, ".X%u", o->scale);
}

/* Of the terms that are zero, only a lone one is printed. */
static void print_sum(const sass_operand *o, strbuf *out)
{
    strbuf_puts(out, "[");
    size_t start = out->length;
    if (sass_is_real(o->reg) || (o->reg.file && !o->uniform.file && !o->value))
        print_base(o, out);
    if (o->uniform.file) {
        strbuf_puts(out, out->length > start ? "+" : "");
        print_register(o->uniform, out);
    }
    if (o->value || out->length == start) {
        strbuf_puts(out, out->length > start ? "+" : "");
        print_integer(o->value, out);
    }
    strbuf_puts(out, "]");
}

static void print_bracketed(const char *name, sass_register r, int64_t offset, strbuf *out)
{
    strbuf_puts(out, name);
    print_sum(&(sass_operand){.reg = r, .value = offset}, out);
}

static void print_scoreboards(int64_t set, strbuf *out)
{
    const char *before = "{";
    for (int i = SASS_SCOREBOARDS - 1; i >= 0; i--) {
        if (set >> i & 1) {
            strbuf_printf(out, "%s%d", before, i);
            before = ",";
        }
    }
    strbuf_puts(out, "}");
}

static void print_other(const sass_operand *o, strbuf *out)
{
    if (o->reg.file)
        print_bracketed(o->name, o->reg, o->value, out);
    else if (o->name)
        strbuf_puts(out, o->name);
    else
        print_scoreboards(o->value, out);
}

static void print_value(const sass_operand *o, strbuf *out)
{
    switch ((sass_operand_kind)o->kind) {
    case OPERAND_REGISTER:
        print_register(o->reg, out);
        break;
    case OPERAND_IMMEDIATE:
    case OPERAND_TARGET:
        if (o->format >= FORMAT_F16)
            print_float(o->value, o->format, out);
        else if (o->field.bits == 64)
            strbuf_printf(out, "0x%" PRIx64, (uint64_t)o->value);
        else
            print_integer(o->value, out);
        break;
    case OPERAND_CONSTANT:
        strbuf_printf(out, "c[0x%x]", o->bank);
        print_bracketed("", o->reg, sass_sign_extended(o->value, o->field), out);
        break;
    case OPERAND_MEMORY:
        if (o->descriptor.file)
            print_bracketed("desc", o->descriptor, 0, out);
        print_sum(o, out);
        break;
    case OPERAND_PREDICATES:
        strbuf_puts(out, o->reg.file == FILE_UP ? "UPR" : "PR");
        break;
    case OPERAND_SPECIAL:
    case OPERAND_OTHER:
        print_other(o, out);
        break;
    }
}

static bool negates_bits(const sass_instr *instr)
{
    static const bool always[SASS_OP_COUNT] = {
        [SASS_FLO] = true, [SASS_UFLO] = true,  [SASS_POPC] = true,     [SASS_UPOPC] = true,
        [SASS_BRA] = true, [SASS_ELECT] = true, [SASS_WARPSYNC] = true,
    };
    return always[instr->op] || sass_has(instr, "X");
}

static const char *negation(const sass_instr *instr, const sass_operand *o)
{
    if (o->reg.file == FILE_P || o->reg.file == FILE_UP)
        return "!";
    return negates_bits(instr) ? "~" : "-";
}

static void print_operand(const sass_instr *instr, const sass_operand *o, strbuf *out)
{
    const char *bar = o->is_absolute ? "|" : "";
    strbuf_printf(out, "%s%s", o->is_negated ? negation(instr, o) : "", bar);
    print_value(o, out);
    strbuf_puts(out, bar);
    if (o->suffix)
        strbuf_printf(out, ".%s", o->suffix);
}

/* The target of these is added to the register before it. */
static bool is_displacement(const sass_instr *instr, const sass_operand *o)
{
    if (instr->op == SASS_CALL)
        return o[-1].reg.count == 2;
    return o == &instr->operands[instr->operand_count - 1] &&
           (instr->op == SASS_RET || instr->op == SASS_BRX || instr->op == SASS_BRXU);
}

void sass_print(const sass_instr *instr, strbuf *out)
{
    if (sass_is_guarded(instr)) {
        strbuf_puts(out, "@");
        print_operand(instr, &instr->guard, out);
        strbuf_puts(out, " ");
    }
    strbuf_puts(out, sass_op_name(instr->op));
    for (unsigned i = 0; i < instr->modifier_count; i++)
        strbuf_printf(out, ".%s", instr->modifiers[i]);
    for (unsigned i = 0; i < instr->operand_count; i++) {
        strbuf_puts(out, i && !is_displacement(instr, &instr->operands[i]) ? ", " : " ");
        print_operand(instr, &instr->operands[i], out);
    }
}
