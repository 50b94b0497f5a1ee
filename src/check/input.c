/* Models of the ways in which input reaches a program: arguments, options, files and streams.
 * The text of argument i lies at offset i * TEXT_SPACING of one object. */
#include "check/machine.h"

#include <ctype.h>

enum { TEXT_SPACING = 1 << 16, ARGUMENTS_MAX = 1 << 16 };

static term *argument_text(const machine *m, term *index)
{
    return term_add(m->argument_text->address, term_scale(index, TEXT_SPACING));
}

static term *read_argv(void *context, term *offset, uint64_t size_bytes)
{
    if (size_bytes != sizeof(char *))
        return term_opaque(RANGE_ALL, "part of argv", offset);
    machine *m = context;
    term *index = term_floor_div(offset, sizeof(char *));
    return argument_text(m, index);
}

/* Numbers that are only ever read as int need no wrapping, which keeps terms plain. */
static unsigned argument_bits(const program *p)
{
    static const char *const wide_readers[] = {"strto",  "__isoc23_strto",  "atol",
                                               "sscanf", "__isoc99_sscanf", "__isoc23_sscanf"};
    VEC_EACH (module, p->modules[SIDE_HOST])
        IR_EACH_FUNCTION (function, *module)
            for (size_t i = 0; LLVMIsDeclaration(function) && i < COUNT_OF(wide_readers); i++)
                if (text_starts_with(ir_name(function), wide_readers[i]))
                    return 64;
    return 32;
}

void command_line_create(machine *m, term **argc, term **argv)
{
    command_line *line = &m->trace->arguments;
    if (!line->count) {
        line->count = term_var(SYM_INPUT, (range){1, ARGUMENTS_MAX}, "argc");
        line->numbers =
            term_var(SYM_INPUT, range_of_type(argument_bits(m->program), true), "argv")->symbol;
        line->spellings = term_var(SYM_CHOICE, (range){-1, ARGUMENTS_MAX}, NULL)->symbol;
        m->argument_text =
            object_create(m, OBJECT_NONE, NULL, content_opaque("the text of an argument"));
        m->argument_text->name = "argv";
    }
    *argc = line->count;
    *argv = object_create(m, OBJECT_NONE, NULL, content_computed(read_argv, m))->address;
}

/* The position of the argument that a pointer is the start of, or NULL. */
static term *argument_index(const machine *m, const target *t)
{
    return t->object && t->object == m->argument_text
               ? poly_divide(t->offset, term_const(TEXT_SPACING))
               : NULL;
}

static term *fresh_input(unsigned bits, const char *source)
{
    return term_var(SYM_INPUT, range_of_type(bits, true), source);
}

static term *number_at(machine *m, const target *t, unsigned bits)
{
    term *index = argument_index(m, t);
    if (index)
        return term_read(m->trace->arguments.numbers, index);
    term *first =
        t->object ? content_load(memory_get(m->now.memory, t->object).content, t->offset, 1) : NULL;
    if (first &&
        (t->object == m->argument_text || (first->flags & HAS_INPUT && t->object->on_host)))
        return fresh_input(bits, "text that the program reads");
    return term_opaque(range_of_type(bits, true), "a number parsed from text", first);
}

static term *parse_number(machine *m, term *text, unsigned bits)
{
    targets all = pointer_targets(text, m->now.path);
    term *value = term_const(0);
    for (size_t i = all.count; i--;) {
        term *parsed = number_at(m, &all.at[i], bits);
        value = i + 1 < all.count ? term_ite(all.at[i].guard, parsed, value) : parsed;
    }
    VEC_FREE(all);
    return value;
}

static unsigned result_bits(const call *c)
{
    unsigned bits = type_bits(LLVMTypeOf(c->instruction));
    return bits ? bits : 64;
}

static term *run_atoi(machine *m, const call *c)
{
    return parse_number(m, c->arg[0], result_bits(c));
}

/* The text is taken to be a number and nothing else, so `end` points at its terminator. */
static term *run_strtol(machine *m, const call *c)
{
    object *end = object_create(m, OBJECT_NONE, term_const(1), content_filled(term_const(0)));
    memory_store(m, c->arg[1], sizeof(char *), end->address);
    return run_atoi(m, c);
}

/* A std::string starts with the pointer to its text. */
static term *run_stoi(machine *m, const call *c)
{
    return parse_number(m, memory_load(m, c->arg[0], sizeof(char *)), result_bits(c));
}

static term *run_string_from_text(machine *m, const call *c)
{
    call self = *c;
    self.count = 1;
    call_unknown(m, &self);
    memory_store(m, c->arg[0], sizeof(char *), c->arg[1]);
    return NULL;
}

static term *run_string_text(machine *m, const call *c)
{
    return memory_load(m, c->arg[0], sizeof(char *));
}

static term *word_number(machine *m, const char *word)
{
    words *known = &m->trace->arguments.known_words;
    size_t i = 0;
    while (i < known->count && !text_is(known->at[i], word))
        i++;
    if (i == known->count)
        VEC_PUSH(m->mem, *known, word);
    return term_const(i);
}

/* Whether `text` is an argument that is spelt like the literal `word`; NULL if they are not such.
 */
static term *argument_is(machine *m, term *text, term *word)
{
    const char *spelling = word->op == T_ADDRESS ? word->object->text : NULL;
    targets all = pointer_targets(text, m->now.path);
    term *index = all.count == 1 && spelling ? argument_index(m, &all.at[0]) : NULL;
    VEC_FREE(all);
    if (!index)
        return NULL;
    term *actual = term_read(m->trace->arguments.spellings, index);
    return term_eq(actual, word_number(m, spelling));
}

static term *run_strcmp(machine *m, const call *c)
{
    term *same = argument_is(m, c->arg[0], c->arg[1]);
    if (!same)
        same = argument_is(m, c->arg[1], c->arg[0]);
    return same ? term_flag(term_not(same)) : NULL;
}

static term *run_string_equals(machine *m, const call *c)
{
    term *same = argument_is(m, run_string_text(m, c), c->arg[1]);
    return same ? term_flag(same) : NULL;
}

static void set_library_variable(machine *m, const char *name, uint64_t size_bytes, term *value)
{
    VEC_EACH (module, m->program->modules[SIDE_HOST]) {
        LLVMValueRef variable = LLVMGetNamedGlobal(*module, name);
        if (variable)
            memory_store(m, global_object(m, variable)->address, size_bytes, value);
    }
}

static term *run_getopt(machine *m, const call *c)
{
    (void)c;
    if (!m->argument_text)
        return NULL;
    m->trace->arguments.uses_getopt = true;
    m->options_read++;
    term *letter = term_var(SYM_CHOICE, (range){-1, 4095}, NULL);
    set_library_variable(m, "optarg", sizeof(char *),
                         argument_text(m, term_plus(letter, OPTION_INDEX_BASE)));
    set_library_variable(m, "optind", sizeof(int),
                         term_var(SYM_CHOICE, (range){1, ARGUMENTS_MAX}, NULL));
    return letter;
}

static void store_input(machine *m, const call *c, size_t argument, uint64_t size_bytes,
                        term *value)
{
    name_value(value, name_of_destination(m, LLVMGetOperand(c->instruction, (unsigned)argument)));
    if (value->op == T_VAR)
        value->symbol->is_data = c->arg[argument]->flags & (HAS_ITERATION | HAS_OPAQUE);
    memory_store(m, c->arg[argument], size_bytes, value);
}

/* Steps over one conversion of a scanf format; yields the size that it stores, or 0 for text. */
static uint64_t conversion_bytes(const char **at)
{
    *at += strspn(*at, "0123456789");
    size_t modifiers = strspn(*at, "hlLzjt");
    char modifier = (char)(modifiers ? **at : 0), letter = (*at)[modifiers];
    *at += modifiers + (letter != 0);
    if (!letter || strchr("s[", letter))
        return 0;
    if (letter == 'c' || modifier == 'h')
        return letter == 'c' || modifiers == 2 ? 1 : 2;
    return modifier ? 8 : 4;
}

/* The variant is the position of the format. Every conversion succeeds, or the input has ended. */
static term *run_scanf(machine *m, const call *c)
{
    const char *at = ir_string(LLVMGetOperand(c->instruction, (unsigned)c->variant));
    if (!at)
        return call_unknown(m, c);
    bool from_text = strstr(c->name, "sscanf");
    const char *source = from_text ? "sscanf" : c->variant ? "fscanf" : "scanf";
    size_t first = (size_t)c->variant + 1, next = first;
    while ((at = strchr(at, '%')) && next < c->count) {
        if (*++at == '%' || *at == '*') {
            at++;
            continue;
        }
        uint64_t size_bytes = conversion_bytes(&at);
        if (!size_bytes)
            memory_fill(m, c->arg[next], NULL, content_input(source, NULL));
        else if (from_text && c->count == first + 1)
            store_input(m, c, next, size_bytes, parse_number(m, c->arg[0], 8 * size_bytes));
        else
            store_input(m, c, next, size_bytes, fresh_input(8 * size_bytes, source));
        next++;
    }
    term *ended = term_choice();
    term *end_of_file = term_const(-1);
    return term_ite(ended, end_of_file, term_const(next - first));
}

static void read_bytes(machine *m, const call *c, size_t argument, term *size, const char *source)
{
    if (term_is(size, 4) || term_is(size, 8))
        store_input(m, c, argument, (uint64_t)size->value,
                    fresh_input(8 * (unsigned)size->value, source));
    else
        memory_fill(m, c->arg[argument], size,
                    content_input(
                        source, name_of_destination(m, LLVMGetOperand(c->instruction, argument))));
}

static term *run_fread(machine *m, const call *c)
{
    term *count = call_unsigned(c, 2);
    read_bytes(m, c, 0, term_mul(call_unsigned(c, 1), count), "fread");
    term *ended = term_choice();
    return term_ite(ended, term_const(0), count);
}

static term *run_read(machine *m, const call *c)
{
    read_bytes(m, c, 1, call_unsigned(c, 2), "read");
    return c->variant ? c->arg[0] : NULL;
}

static term *run_fgets(machine *m, const call *c)
{
    memory_fill(m, c->arg[0], NULL, content_input("fgets", NULL));
    term *ended = term_choice();
    return term_ite(ended, term_const(0), c->arg[0]);
}

static term *run_getenv(machine *m, const call *c)
{
    (void)c;
    object *text = object_create(m, OBJECT_NONE, NULL, content_input("getenv", NULL));
    term *is_unset = term_choice();
    return term_ite(is_unset, term_const(0), text->address);
}

/* The last letter of the mangled name is the type that is read. */
static term *run_extraction(machine *m, const call *c)
{
    char type = c->name[strlen(c->name) - 1];
    uint64_t size_bytes = strchr("ijf", type) ? 4 : strchr("st", type) ? 2 : type == 'b' ? 1 : 8;
    store_input(m, c, 1, size_bytes, fresh_input(8 * size_bytes, "operator>>"));
    return c->arg[0];
}

static term *run_rand(machine *m, const call *c)
{
    (void)m, (void)c;
    term *value = term_var(SYM_INPUT, (range){0, INT32_MAX}, "rand()");
    value->symbol->is_data = true;
    return value;
}

/* The limits are the last argument, or else the distribution itself. */
static term *run_uniform_int(machine *m, const call *c)
{
    unsigned bits = result_bits(c);
    term *limits = c->arg[c->count > 2 ? 2 : 0];
    term *low = term_wrap(memory_load(m, limits, bits / 8), bits, c->variant);
    term *high = term_wrap(memory_load(m, term_plus(limits, bits / 8), bits / 8), bits, c->variant);
    term *drawn = term_var(SYM_INPUT, range_of_type(bits, c->variant), "uniform_int_distribution");
    drawn->symbol->is_data = true;
    return term_min(term_max(drawn, low), high);
}

/* NVIDIA's samples, and the many programs that copy their helper, take options as -name=value. */
static term *run_named_option(machine *m, const call *c)
{
    const char *name = c->arg[2]->op == T_ADDRESS ? c->arg[2]->object->text : NULL;
    if (!name)
        return NULL;
    const char *key = arena_printf(m->mem, c->variant ? "option -%s" : "presence of -%s", name);
    term *value = strmap_get(&m->named_options, str_of(key));
    if (!value) {
        value = c->variant ? fresh_input(32, key) : term_var(SYM_INPUT, (range){0, 1}, key);
        value->newest = 0;
        strmap_put(m->mem, &m->named_options, str_of(key), value);
    }
    return value;
}

static term *run_tell(machine *m, const call *c)
{
    (void)m;
    term *position = term_var(SYM_INPUT, (range){0, POWER_OF_2(40)}, "the size of a file");
    return c->variant ? term_concat(position, 8, term_const(0)) : position;
}

#define STRING_MEMBER(name) "_ZNSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEE" name
#define STRING_CONST_MEMBER(name) "_ZNKSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEE" name

const model input_models[] = {
    {"atoi", run_atoi, 1},
    {"atol", run_atoi, 1},
    {"atoll", run_atoi, 1},
    {"atof", call_ignore},
    {"strtol", run_strtol, 2},
    {"strtoll", run_strtol, 2},
    {"strtoul", run_strtol, 2},
    {"strtoull", run_strtol, 2},
    {"__isoc23_strto*", run_strtol, 2},
    {"_ZNSt7__cxx114stoi*", run_stoi, 1},
    {"_ZNSt7__cxx114stol*", run_stoi, 1},
    {"_ZNSt7__cxx115stoul*", run_stoi, 1},
    {"_ZNSt7__cxx115stoll*", run_stoi, 1},
    {"_ZNSt7__cxx116stoull*", run_stoi, 1},
    {"strcmp", run_strcmp, 2},
    {"strcasecmp", run_strcmp, 2},
    {"strncmp", call_ignore},
    {"strlen", call_ignore},
    {"getopt", run_getopt},
    {"getopt_long", run_getopt},
    {"getopt_long_only", run_getopt},
    {"getenv", run_getenv},
    {"scanf", run_scanf, 1},
    {"fscanf", run_scanf, 2, 1},
    {"sscanf", run_scanf, 2, 1},
    {"__isoc99_scanf", run_scanf, 1},
    {"__isoc99_fscanf", run_scanf, 2, 1},
    {"__isoc99_sscanf", run_scanf, 2, 1},
    {"__isoc23_scanf", run_scanf, 1},
    {"__isoc23_fscanf", run_scanf, 2, 1},
    {"__isoc23_sscanf", run_scanf, 2, 1},
    {"fread", run_fread, 3},
    {"fgets", run_fgets, 1},
    {"fopen", call_ignore},
    {"read", run_read, 3},
    {"_ZNSi4readEPcl", run_read, 3, 1},
    {"_ZNSirsER*", run_extraction, 2},
    {"rand", run_rand},
    {"random", run_rand},
    {"_ZNSt24uniform_int_distributionIiEcl*", run_uniform_int, 2, true},
    {"_ZNSt24uniform_int_distributionIlEcl*", run_uniform_int, 2, true},
    {"_ZNSt24uniform_int_distributionIjEcl*", run_uniform_int, 2, false},
    {"_ZNSt24uniform_int_distributionImEcl*", run_uniform_int, 2, false},
    {"_ZNSt25uniform_real_distribution*", call_ignore},
    {"_ZNSt19normal_distribution*", call_ignore},
    {"_Z16checkCmdLineFlagiPPKcS0_", run_named_option, 3, false},
    {"_Z21getCmdLineArgumentIntiPPKcS0_", run_named_option, 3, true},
    {"ftell", run_tell},
    {"_ZNSi5tellgEv", run_tell, 0, true},
    {STRING_MEMBER("C2IS3_EEPKcRKS3_"), run_string_from_text, 2},
    {STRING_MEMBER("C1IS3_EEPKcRKS3_"), run_string_from_text, 2},
    {STRING_MEMBER("C1EPKcRKS3_"), run_string_from_text, 2},
    {STRING_MEMBER("D*"), call_ignore},
    {STRING_MEMBER("*"), call_unknown},
    {STRING_CONST_MEMBER("5c_strEv"), run_string_text, 1},
    {STRING_CONST_MEMBER("4dataEv"), run_string_text, 1},
    {STRING_CONST_MEMBER("*"), call_ignore},
    {"_ZSteqIcSt11char_traitsIcESaIcEEbRKNSt7__cxx1112basic_stringIT_T0_T1_EEPKS5_",
     run_string_equals, 2},
    /* The rest of strings and streams: long to follow, and of no use for sizes. */
    {"_ZStplIcSt11char_traits*", call_unknown},
    {"_ZNSt7__cxx119to_string*", call_unknown},
    {"_ZNSt14basic_*", call_unknown},
    {"_ZNSt13basic_*", call_unknown},
    {"_ZNSt7__cxx1118basic_stringstream*", call_unknown},
    {"_ZNSt7__cxx1119basic_*", call_unknown},
    {"_ZNSt23mersenne_twister_engine*", call_unknown},
    {"_ZSt4sortI*", call_unknown},
    {"_ZSt7shuffleI*", call_unknown},
    {NULL},
};
