/* The tables behind ops.h, and the decoding of instruction names. */
#include "ir/ops.h"

const ptx_op_info ptx_ops[OP_COUNT] = {
#define PTX_OP(id, text, least, traits, width, ...) \
    [OP_##id] = {text, least, traits, width, {__VA_ARGS__}},
#include "ir/ops.def"
};

static const struct {
    const char *name;
    unsigned bits;
    ptx_type_class class;
} types[] = {
#define X(id, text, bits, class) [TY_##id] = {text, bits, CLASS_##class},
    PTX_TYPES(X)
#undef X
};

static const char *const spaces[] = {
    [SPACE_GENERIC] = "generic", [SPACE_GLOBAL] = "global",
    [SPACE_SHARED] = "shared",   [SPACE_CLUSTER] = "shared::cluster",
    [SPACE_LOCAL] = "local",     [SPACE_CONST] = "const",
    [SPACE_PARAM] = "param",     [SPACE_REG] = "reg",
    [SPACE_TEX] = "tex",
};

const char *ptx_type_name(ptx_type type)
{
    return types[type].name;
}

unsigned ptx_type_bits(ptx_type type)
{
    return types[type].bits;
}

ptx_type_class ptx_type_classify(ptx_type type)
{
    return types[type].class;
}

bool ptx_type_is_integer(ptx_type type)
{
    ptx_type_class class = types[type].class;
    return class == CLASS_BITS || class == CLASS_UNSIGNED || class == CLASS_SIGNED;
}

ptx_type ptx_type_named(str name)
{
    for (size_t i = 1; i < COUNT_OF(types); i++)
        if (str_is(name, types[i].name))
            return (ptx_type)i;
    return TY_NONE;
}

const char *ptx_space_name(ptx_space space)
{
    return spaces[space];
}

ptx_space ptx_space_named(str name)
{
    if (str_is(name, "shared::cta"))
        return SPACE_SHARED;
    if (str_is(name, "param::entry") || str_is(name, "param::func"))
        return SPACE_PARAM;
    for (size_t i = 1; i < COUNT_OF(spaces); i++)
        if (str_is(name, spaces[i]))
            return (ptx_space)i;
    return SPACE_GENERIC;
}

static const char *const comparisons[] = {"",    "lt",  "eq",  "le",  "gt",  "ne",  "ge", "num",
                                          "nan", "ltu", "equ", "leu", "gtu", "neu", "geu"};
static const char *const unsigned_comparisons[] = {
    [CMP_LT] = "lo", [CMP_LE] = "ls", [CMP_GT] = "hi", [CMP_GE] = "hs"};
static const char *const products[] = {
    [PRODUCT_LOW] = "lo", [PRODUCT_HIGH] = "hi", [PRODUCT_WIDE] = "wide"};

/* 0 if it is not there. */
static unsigned position_in(const char *const *names, size_t count, const char *name)
{
    for (unsigned i = 1; i < count; i++)
        if (names[i] && text_is(names[i], name))
            return i;
    return 0;
}
#define POSITION_IN(names, name) position_in(names, COUNT_OF(names), name)

const char *ptx_comparison_name(ptx_comparison c)
{
    return comparisons[c];
}

ptx_comparison ptx_comparison_named(const char *name)
{
    ptx_comparison plain = POSITION_IN(comparisons, name);
    return plain ? plain : POSITION_IN(unsigned_comparisons, name);
}

static ptx_op find_opcode(const char *text, size_t *spelling_length)
{
    ptx_op best = OP_UNKNOWN;
    *spelling_length = 0;
    for (ptx_op op = 0; op < OP_COUNT; op++) {
        size_t length = strlen(ptx_ops[op].name);
        if (length > *spelling_length && text_starts_with(text, ptx_ops[op].name) &&
            (text[length] == '.' || !text[length])) {
            best = op;
            *spelling_length = length;
        }
    }
    if (best == OP_UNKNOWN)
        *spelling_length = strcspn(text, ".");
    return best;
}

static void classify_modifiers(ptx_mnemonic *name)
{
    unsigned type_count = 0, space_count = 0;
    bool compares = name->op == OP_SET || name->op == OP_SETP;
    for (unsigned i = 0; i < name->modifier_count; i++) {
        str part = str_of(name->modifiers[i]);
        ptx_type type = ptx_type_named(part);
        ptx_space space = ptx_space_named(part);
        if (type && type_count < PTX_MAX_TYPES)
            name->types[type_count++] = type;
        else if (space && space_count < COUNT_OF(name->spaces))
            name->spaces[space_count++] = space;
        else if (str_is(part, "v2") || str_is(part, "v4") || str_is(part, "v8"))
            name->vector = part.at[1] - '0';
        else if (compares && !name->comparison) {
            name->comparison = ptx_comparison_named(part.at);
            name->compares_unsigned = POSITION_IN(unsigned_comparisons, part.at);
        } else if (!compares && !name->product)
            name->product = POSITION_IN(products, part.at);
    }
}

static unsigned adjust_traits(const ptx_mnemonic *name)
{
    static const char *const ordering[] = {"volatile", "relaxed", "acquire", "mmio"};
    unsigned traits = ptx_ops[name->op].traits;
    if (ptx_mnemonic_has(name, "cc"))
        traits &= ~OP_PURE;
    for (size_t i = 0; i < COUNT_OF(ordering); i++)
        if (ptx_mnemonic_has(name, ordering[i]))
            traits |= OP_ORDERS;
    return traits;
}

static bool matches(const char *pattern, const char *text)
{
    for (; *pattern; pattern++) {
        size_t length = *pattern == '#' ? strspn(text, "0123456789") : (size_t)(*pattern == *text);
        if (!length)
            return false;
        text += length;
    }
    return !*text;
}

static bool is_known_modifier(const char *modifier, const char *const *known, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (matches(known[i], modifier))
            return true;
    return ptx_type_named(str_of(modifier)) || ptx_space_named(str_of(modifier));
}

/* The analyses take nothing from any other instruction but that it writes its results. */
static bool has_known_modifiers(const ptx_mnemonic *name)
{
#include "ir/modifiers.def"
    const ptx_op_info *op = &ptx_ops[name->op];
    for (unsigned i = 0; i < name->modifier_count; i++) {
        const char *modifier = name->modifiers[i];
        if ((op->traits & OP_PURE) &&
            !is_known_modifier(modifier, pure_modifiers, COUNT_OF(pure_modifiers)))
            return false;
        if (op->width != WIDTH_NONE &&
            !is_known_modifier(modifier, access_modifiers, COUNT_OF(access_modifiers)))
            return false;
    }
    return true;
}

const ptx_mnemonic *ptx_mnemonic_decode(arena *mem, str text)
{
    ptx_mnemonic *name = ARENA_NEW(mem, ptx_mnemonic);
    name->text = arena_strndup(mem, text.at, text.length);
    name->vector = 1;
    size_t spelling_length;
    name->op = find_opcode(name->text, &spelling_length);
    for (const char *at = name->text + spelling_length; *at == '.';) {
        size_t length = strcspn(++at, ".");
        if (name->modifier_count == PTX_MAX_MODIFIERS) {
            name->op = OP_UNKNOWN;
            break;
        }
        name->modifiers[name->modifier_count++] = arena_strndup(mem, at, length);
        at += length;
    }
    classify_modifiers(name);
    name->traits = adjust_traits(name);
    name->is_understood = name->op != OP_UNKNOWN && has_known_modifiers(name);
    if (!name->is_understood && (name->traits & OP_PURE)) {
        name->op = OP_UNKNOWN;
        name->traits = ptx_ops[OP_UNKNOWN].traits;
    }
    return name;
}

bool ptx_mnemonic_has(const ptx_mnemonic *name, const char *modifier)
{
    for (unsigned i = 0; i < name->modifier_count; i++)
        if (text_is(name->modifiers[i], modifier))
            return true;
    return false;
}
