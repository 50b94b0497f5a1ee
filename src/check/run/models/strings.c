/* Models of the C and C++ libraries' strings. A text is compared with a literal letter by letter;
 * any other function of texts is opaque, but gives one answer for the same texts. A std::string is
 * the pointer to its text, which is what it starts with. */
#include "check/run/models/models.h"

#include <ctype.h>

enum { LITERAL_MAX = 256 };

const char *literal_at(const target *t)
{
    const char *text = t->object ? t->object->text : NULL;
    bool is_inside = text && term_is_const(t->offset) && t->offset->value >= 0 &&
                     t->offset->value <= (wide)strlen(text);
    return is_inside ? text + t->offset->value : NULL;
}

const char *literal_of(machine *m, term *pointer)
{
    targets all = pointer_targets(pointer, m->now.path);
    const char *text = all.count == 1 ? literal_at(all.at) : NULL;
    VEC_FREE(all);
    return text;
}

term *empty_text(machine *m)
{
    object *o = object_create(m, OBJECT_NONE, term_const(1), content_filled(term_const(0)));
    o->text = "";
    o->is_constant = true;
    return o->address;
}

term *string_text(machine *m, term *string)
{
    return memory_load(m, string, sizeof(char *));
}

static term *letter_at(machine *m, const target *t, size_t index)
{
    term *start = t->object ? term_add(t->object->address, t->offset) : t->offset;
    return memory_load(m, term_plus(start, index), 1);
}

/* What tells one text from another: a literal's letters, or else where it lies in which bytes. */
static term *identity_of(void *context, const target *t)
{
    machine *m = context;
    if (literal_at(t))
        return term_apply(arena_printf(m->mem, "\"%s\"", literal_at(t)), NULL, 0, SYM_OPAQUE,
                          RANGE_ALL, "a literal");
    if (!t->object)
        return term_opaque(RANGE_ALL, "an unknown text", t->offset);
    term *position = text_position(m, letter_at(m, t, 0));
    if (position && t->object == m->argument_text)
        return position;
    return term_add(content_token(memory_get(m->now.memory, t->object).content), t->offset);
}

term *text_apply(machine *m, const char *function, const target *t, range values, const char *why)
{
    term *identity = identity_of(m, t);
    return term_apply(function, &identity, 1, SYM_OPAQUE, values, why);
}

/* Roles: t a text, s a std::string, n a number of letters. */

static term *text_argument(machine *m, const call *c, size_t index)
{
    return c->roles[index] == 's' ? string_text(m, c->arg[index]) : c->arg[index];
}

/* It makes or changes the std::string that the first argument points to. */
static term *run_construct(machine *m, const call *c)
{
    call_write_through(m, c, 0);
    return NULL;
}

static term *run_pure(machine *m, const call *c)
{
    LLVMTypeRef type = LLVMTypeOf(c->instruction);
    if (!type_bits(type))
        return run_construct(m, c);
    term **identities = ARENA_ARRAY(m->mem, term *, c->count);
    for (size_t i = 0; i < c->count; i++) {
        term *given = i < strlen(c->roles) ? text_argument(m, c, i) : c->arg[i];
        bool is_text = LLVMGetTypeKind(LLVMTypeOf(LLVMGetOperand(c->instruction, (unsigned)i))) ==
                       LLVMPointerTypeKind;
        identities[i] = is_text ? pointer_over_targets(given, m->now.path, identity_of, m) : given;
    }
    range values = type_bits(type) == 1 ? (range){0, 1} : range_of_type(type_bits(type), true);
    return term_apply(c->name, identities, c->count, SYM_OPAQUE, values, call_result_name(m, c));
}

static term *length_of(void *context, const target *t)
{
    machine *m = context;
    if (literal_at(t))
        return term_const(strlen(literal_at(t)));
    if (!t->object || t->object != m->argument_text) {
        term *rest = text_apply(m, "strlen", t, (range){1, INT32_MAX}, "the length of a text");
        return term_ite(term_eq(letter_at(m, t, 0), term_const(0)), term_const(0), rest);
    }
    term *length = term_read(m->trace->arguments.lengths, t->offset);
    for (size_t i = SHORT_TEXT_LETTERS; i--;)
        length = term_ite(term_eq(letter_at(m, t, i), term_const(0)), term_const(i), length);
    return length;
}

/* The variant says whether it asks only if the text is empty. */
static term *run_length(machine *m, const call *c)
{
    term *text = text_argument(m, c, 0);
    if (c->variant)
        return term_flag(term_eq(memory_load(m, text, 1), term_const(0)));
    return pointer_over_targets(text, m->now.path, length_of, m);
}

enum { IGNORES_CASE = 1, YIELDS_EQUALITY = 2, IS_MEMORY = 4 };

typedef struct {
    machine *m;
    const call *c;
    const target *left;
} comparison;

static term *is_letter(term *found, char letter, bool ignores_case)
{
    if (!ignores_case)
        return term_eq(found, term_const(letter));
    term *is_lower = term_eq(found, term_const((char)tolower((unsigned char)letter)));
    return term_or(is_lower, term_eq(found, term_const((char)toupper((unsigned char)letter))));
}

static term *is_spelt(const comparison *how, const target *t, const char *word)
{
    term *same = term_bool(true), *limit = call_role(how->c, 'n');
    for (size_t i = 0; i <= strlen(word) && !term_is(same, 0); i++) {
        term *counts = limit ? term_lt(term_const(i), limit) : term_bool(true);
        if (term_is(counts, 0))
            break;
        term *found = term_wrap(letter_at(how->m, t, i), 8, true);
        same = term_and(
            same, term_implies(counts, is_letter(found, word[i], how->c->variant & IGNORES_CASE)));
    }
    return same;
}

static const char *comparable_literal(const comparison *how, const target *t)
{
    const char *word = literal_at(t);
    term *limit = call_role(how->c, 'n');
    /* Memory goes on after a terminator. */
    if (word && how->c->variant & IS_MEMORY && term_is_const(limit) &&
        limit->value > (wide)strlen(word) + 1)
        return NULL;
    return word && strlen(word) < LITERAL_MAX ? word : NULL;
}

/* 1 if the texts are the same, else 0. */
static term *compare_with_right(void *context, const target *right)
{
    const comparison *how = context;
    const char *left_word = comparable_literal(how, how->left);
    const char *right_word = comparable_literal(how, right);
    if (right_word)
        return term_flag(is_spelt(how, how->left, right_word));
    if (left_word)
        return term_flag(is_spelt(how, right, left_word));
    term *a = identity_of(how->m, how->left), *b = identity_of(how->m, right);
    term *limit = call_role(how->c, 'n');
    term *arguments[] = {a->id < b->id ? a : b, a->id < b->id ? b : a,
                         term_const(how->c->variant & ~YIELDS_EQUALITY), limit};
    return a == b ? term_const(1)
                  : term_apply("are the same", arguments, limit ? 4 : 3, SYM_OPAQUE, (range){0, 1},
                               "a comparison of texts");
}

static term *compare_left(void *context, const target *left)
{
    comparison how = *(comparison *)context;
    how.left = left;
    return pointer_over_targets(text_argument(how.m, how.c, 1), how.m->now.path, compare_with_right,
                                &how);
}

/* Which of two different texts comes first is opaque. */
static term *run_compare(machine *m, const call *c)
{
    term *same = pointer_over_targets(text_argument(m, c, 0), m->now.path, compare_left,
                                      &(comparison){m, c});
    if (c->variant & YIELDS_EQUALITY)
        return same;
    term *order = term_ite(term_lt(run_pure(m, c), term_const(0)), term_const(-1), term_const(1));
    return term_ite(term_nonzero(same), term_const(0), order);
}

static term *run_copy_text(machine *m, const call *c)
{
    term *size = term_plus(pointer_over_targets(c->arg[1], m->now.path, length_of, m), 1);
    memory_copy(m, c->arg[0], c->arg[1], size);
    return c->arg[0];
}

static term *run_assign(machine *m, const call *c)
{
    term *text = c->roles[1] ? text_argument(m, c, 1) : empty_text(m);
    memory_store(m, c->arg[0], sizeof(char *), text);
    return c->arg[0];
}

static term *run_text(machine *m, const call *c)
{
    term *text = string_text(m, c->arg[0]);
    return call_role(c, 'n') ? term_add(text, call_role(c, 'n')) : text;
}

/* A std::string_view is a length and a pointer. */
static term *run_view(machine *m, const call *c)
{
    term *text = string_text(m, c->arg[0]);
    return term_concat(pointer_over_targets(text, m->now.path, length_of, m), sizeof(size_t), text);
}

static term *run_is_digit(machine *m, const call *c)
{
    (void)m;
    return term_flag(term_between(term_const('0'), call_signed(c, 0), term_const('9' + 1)));
}

#define STRING "St7__cxx1112basic_stringIcSt11char_traitsIcESaIcEE"
#define MEMBER(name) "_ZN" STRING name
#define CONST_MEMBER(name) "_ZNK" STRING name
#define EQUALS(parameters) \
    "_ZSteqIcSt11char_traitsIcESaIcEEbRKNSt7__cxx1112basic_stringIT_T0_T1_EE" parameters

const model string_models[] = {
    {"strcmp", run_compare, .roles = "tt"},
    {"strncmp", run_compare, .roles = "ttn"},
    {"strcasecmp", run_compare, .variant = IGNORES_CASE, "tt"},
    {"strncasecmp", run_compare, .variant = IGNORES_CASE, "ttn"},
    {"memcmp", run_compare, .variant = IS_MEMORY, "ttn"},
    {"strlen", run_length, .roles = "t"},
    {"strstr", run_pure, .roles = "tt"},
    {"strchr", run_pure, .roles = "t"},
    {"strrchr", run_pure, .roles = "t"},
    {"memchr", run_pure, .roles = "t"},
    {"strspn", run_pure, .roles = "tt"},
    {"strcspn", run_pure, .roles = "tt"},
    {"tolower", run_pure, .roles = ""},
    {"toupper", run_pure, .roles = ""},
    {"isdigit", run_is_digit, 1},
    {"strcpy", run_copy_text, 2},
    {"strdup", call_pass_first, 1},

    {MEMBER("C1Ev"), run_assign, .roles = "s"},
    {MEMBER("C2Ev"), run_assign, .roles = "s"},
    {MEMBER("C1IS3_EEPKcRKS3_"), run_assign, .roles = "st"},
    {MEMBER("C2IS3_EEPKcRKS3_"), run_assign, .roles = "st"},
    {MEMBER("C1EPKcRKS3_"), run_assign, .roles = "st"},
    {MEMBER("C2EPKcRKS3_"), run_assign, .roles = "st"},
    {MEMBER("aSEPKc"), run_assign, .roles = "st"},
    {MEMBER("6assignEPKc"), run_assign, .roles = "st"},
    {MEMBER("C1ERKS4_"), run_assign, .roles = "ss"},
    {MEMBER("C2ERKS4_"), run_assign, .roles = "ss"},
    {MEMBER("C1EOS4_"), run_assign, .roles = "ss"},
    {MEMBER("C2EOS4_"), run_assign, .roles = "ss"},
    {MEMBER("aSERKS4_"), run_assign, .roles = "ss"},
    {MEMBER("aSEOS4_"), run_assign, .roles = "ss"},
    {MEMBER("ixEm"), run_text, .roles = "sn"},
    {MEMBER("4swap*"), call_unknown},
    {MEMBER("D*"), call_ignore},
    {MEMBER("*"), run_construct, 1},
    {CONST_MEMBER("5c_strEv"), run_text, .roles = "s"},
    {CONST_MEMBER("4dataEv"), run_text, .roles = "s"},
    {CONST_MEMBER("ixEm"), run_text, .roles = "sn"},
    {CONST_MEMBER("4sizeEv"), run_length, .roles = "s"},
    {CONST_MEMBER("6lengthEv"), run_length, .roles = "s"},
    {CONST_MEMBER("5emptyEv"), run_length, .variant = true, "s"},
    {CONST_MEMBER("7compareEPKc"), run_compare, .roles = "st"},
    {CONST_MEMBER("7compareERKS4_"), run_compare, .roles = "ss"},
    {CONST_MEMBER("cvSt17basic_string_view*"), run_view, .roles = "s"},
    {CONST_MEMBER("*"), run_pure, .roles = "s"},
    {EQUALS("PKS5_"), run_compare, .variant = YIELDS_EQUALITY, "st"},
    {EQUALS("SA_"), run_compare, .variant = YIELDS_EQUALITY, "ss"},
    {"_ZSteqIcEN9__gnu_cxx11__enable_if*", run_compare, .variant = YIELDS_EQUALITY, "ss"},
    {"_ZStplIcSt11char_traits*", run_construct, 1},
    {"_ZNSt7__cxx119to_string*", run_construct, 1},
    {NULL},
};
