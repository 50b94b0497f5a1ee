/* Models of the ways in which numbers reach a program: parsed from text, or read from files and
 * streams. */
#include "check/run/models/models.h"
#include "check/terms/float_order.h"

static const char read_again[] = "input that the program has had before";

static term *fresh_input(unsigned bits, const char *source)
{
    return term_var(SYM_INPUT, range_of_type(bits, true), source);
}

static term *fresh_real(unsigned bits, const char *source)
{
    return float_convert(float_input(float_input_rank(source)), 64, bits);
}

/* A number that is wanted from a text. */
typedef struct {
    machine *m;
    unsigned bits;
    bool is_real;
    size_t index; /* among the text's numbers */
} parse;

static term *parse_literal(const parse *p, const char *text)
{
    if (p->is_real)
        return term_const(float_encode(strtod(text, NULL), p->bits));
    return term_const(strtoll(text, NULL, 10));
}

static term *parse_target(void *context, const target *t)
{
    const parse *p = context;
    const command_line *line = &p->m->trace->arguments;
    if (literal_at(t) && !p->index)
        return parse_literal(p, literal_at(t));
    term *first = t->object ? memory_load(p->m, term_add(t->object->address, t->offset), 1) : NULL;
    term *position = first && !p->index ? text_position(p->m, first) : NULL;
    if (position && p->is_real)
        return float_convert(float_input(term_read(line->reals, position)), 64, p->bits);
    if (position)
        return term_read(line->numbers, position);
    bool is_input =
        first && t->object->on_host && (first->flags & HAS_INPUT || text_position(p->m, first));
    const char *name = arena_printf(p->m->mem, "parse %u %d %zu", p->bits, p->is_real, p->index);
    range values = p->is_real ? RANGE_ALL : range_of_type(p->bits, true);
    if (!is_input || p->is_real)
        return text_apply(p->m, name, t, values, "a number parsed from text");
    return term_apply(name, &first, 1, SYM_INPUT, values, "text that the program reads");
}

static term *parse_number(term *text, parse p)
{
    return pointer_over_targets(text, p.m->now.path, parse_target, &p);
}

static unsigned result_bits(const call *c)
{
    unsigned bits = type_bits(LLVMTypeOf(c->instruction));
    return bits ? bits : 64;
}

/* Roles: t a text, s a std::string, e receives where the number ends. In a witness the text is a
 * number and nothing else, so that is at its terminator. */
static term *run_parse(machine *m, const call *c)
{
    term *text = call_role(c, 't') ? call_role(c, 't') : string_text(m, call_role(c, 's'));
    if (call_role(c, 'e') && !term_is(call_role(c, 'e'), 0)) {
        term *elsewhere = term_opaque(range_of_type(64, false), "what follows a number", NULL);
        term *end = term_ite(term_choice(), empty_text(m), elsewhere);
        memory_store(m, call_role(c, 'e'), sizeof(char *), end);
    }
    unsigned real_bits = float_bits(LLVMTypeOf(c->instruction));
    return parse_number(text, (parse){m, real_bits ? real_bits : result_bits(c), real_bits});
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
static uint64_t conversion_bytes(const char **at, bool *is_real)
{
    *at += strspn(*at, "0123456789");
    size_t modifiers = strspn(*at, "hlLzjt");
    char modifier = (char)(modifiers ? **at : 0), letter = (*at)[modifiers];
    *at += modifiers + (letter != 0);
    *is_real = letter && strchr("aefgEG", letter);
    if (!letter || strchr("s[", letter))
        return 0;
    if (letter == 'c' || modifier == 'h')
        return letter == 'c' || modifiers == 2 ? 1 : 2;
    return modifier ? 8 : 4;
}

static term *read_number(parse p, const char *source)
{
    if (!source)
        return term_opaque(range_of_type(p.bits, true), read_again, NULL);
    return p.is_real ? fresh_real(p.bits, source) : fresh_input(p.bits, source);
}

static const content *read_content(const char *source, const char *name)
{
    return source ? content_input(source, name) : content_opaque(read_again);
}

/* Stores each conversion of a format, from `text` if there is one. Yields their number. */
static size_t convert_all(machine *m, const call *c, const char *format, term *text,
                          const char *source)
{
    size_t first = (size_t)c->variant + 1, next = first, index = 0;
    for (const char *at = format; (at = strchr(at, '%')) && next < c->count; index++) {
        if (*++at == '%' || *at == '*') {
            at++;
            continue;
        }
        parse p = {m, .index = index};
        p.bits = 8 * (unsigned)conversion_bytes(&at, &p.is_real);
        if (p.bits)
            store_input(m, c, next, p.bits / 8,
                        text ? parse_number(text, p) : read_number(p, source));
        else if (text)
            call_write_through(m, c, next);
        else
            memory_fill(m, c->arg[next], NULL, read_content(source, NULL));
        next++;
    }
    return next - first;
}

/* The variant is the position of the format. Every conversion succeeds, or the input has ended. */
static term *run_scanf(machine *m, const call *c)
{
    const char *format = literal_of(m, c->arg[c->variant]);
    if (!format)
        return call_unknown(m, c);
    const char *source = c->variant ? source_if_new(m, c->arg[0], "fscanf") : "scanf";
    term *count = term_const(convert_all(m, c, format, NULL, source));
    return term_ite(term_choice(), term_const(-1), count);
}

static term *letter_of(machine *m, term *text, size_t index)
{
    return term_wrap(memory_load(m, term_plus(text, index), 1), 8, true);
}

/* Every conversion succeeds if the text starts as the format does, and then as its first field. */
static term *run_sscanf(machine *m, const call *c)
{
    const char *format = literal_of(m, c->arg[1]);
    if (!format)
        return call_unknown(m, c);
    size_t length = strcspn(format, "% \t");
    term *matches = term_bool(true), *field = letter_of(m, c->arg[0], length);
    for (size_t i = 0; i < length; i++)
        matches = term_and(matches, term_eq(letter_of(m, c->arg[0], i), term_const(format[i])));
    const char *conversion = format + length + strspn(format + length, "%*0123456789hlLzjt \t");
    term *fits = term_nonzero(field);
    if (*conversion && strchr("diufeg", *conversion)) {
        fits = term_between(term_const('0'), field, term_const('9' + 1));
        for (const char *other = "+-. \t"; *other; other++)
            fits = term_or(fits, term_eq(field, term_const(*other)));
    }
    matches = term_and(matches, fits);
    term *result = term_scale(term_flag(term_eq(letter_of(m, c->arg[0], 0), term_const(0))), -1);
    branch b;
    if (branch_enter(m, matches, &b)) {
        size_t count = convert_all(m, c, format, term_plus(c->arg[0], length), NULL);
        result = term_ite(matches, term_const(count), result);
        branch_leave(m, &b);
    }
    return result;
}

static void read_bytes(machine *m, const call *c, size_t argument, term *size, const char *source)
{
    const char *name = name_of_destination(m, LLVMGetOperand(c->instruction, (unsigned)argument));
    if (term_is(size, 4) || term_is(size, 8))
        store_input(m, c, argument, (uint64_t)size->value,
                    read_number((parse){m, 8 * (unsigned)size->value}, source));
    else
        memory_fill(m, c->arg[argument], size, read_content(source, name));
}

static term *run_fread(machine *m, const call *c)
{
    term *count = call_unsigned(c, 2);
    read_bytes(m, c, 0, term_mul(call_unsigned(c, 1), count), source_if_new(m, c->arg[3], "fread"));
    term *ended = term_choice();
    return term_ite(ended, term_const(0), count);
}

/* A stream's state stays as it is until the stream is used, which changes its first bytes. */
static void use_stream(machine *m, term *stream)
{
    memory_fill(m, stream, term_const(sizeof(void *)), content_opaque("the state of a stream"));
}

static term *run_read(machine *m, const call *c)
{
    read_bytes(m, c, 1, call_unsigned(c, 2), source_if_new(m, c->arg[0], "read"));
    if (!c->variant)
        return term_ite(term_choice(), term_const(0), call_unsigned(c, 2));
    use_stream(m, c->arg[0]);
    return c->arg[0];
}

static term *run_fgets(machine *m, const call *c)
{
    memory_fill(m, c->arg[0], NULL, read_content(source_if_new(m, c->arg[2], "fgets"), NULL));
    term *ended = term_choice();
    return term_ite(ended, term_const(0), c->arg[0]);
}

static term *stream_has_failed(void *context, const target *t)
{
    const machine *m = context;
    if (!t->object)
        return term_opaque((range){0, 1}, "the state of a stream", NULL);
    term *bytes = content_token(memory_get(m->now.memory, t->object).content);
    return term_apply("has failed", &bytes, 1, SYM_CHOICE, (range){0, 1}, NULL);
}

/* The variant says whether it asks for a failure, or the end, rather than for their absence. */
static term *run_stream_test(machine *m, const call *c)
{
    term *failed = term_nonzero(pointer_over_targets(c->arg[0], m->now.path, stream_has_failed, m));
    return term_flag(c->variant ? failed : term_not(failed));
}

/* What a string stream was made from, and its contents before anything was taken out. */
typedef struct {
    term *text;
    const content *fresh;
} string_stream;

/* The variant says whether it is given a std::string. */
static term *run_string_stream(machine *m, const call *c)
{
    call_write_through(m, c, 0);
    if (c->arg[0]->op == T_ADDRESS) {
        object *o = c->arg[0]->object;
        term *text = c->variant ? string_text(m, c->arg[1])
                                : term_opaque(range_of_type(64, false), "a string stream", NULL);
        string_stream made = {text, memory_get(m->now.memory, o).content};
        intmap_put(&m->string_streams, o->id, arena_copy(m->mem, &made, sizeof made));
    }
    return NULL;
}

static term *extract(void *context, const target *t)
{
    parse p = *(parse *)context;
    const string_stream *s = t->object ? intmap_get(&p.m->string_streams, t->object->id) : NULL;
    if (s && s->fresh == memory_get(p.m->now.memory, t->object).content)
        return parse_number(s->text, p);
    term *first = s ? memory_load(p.m, s->text, 1) : NULL;
    if (!t->object || (s && !(first->flags & HAS_INPUT) && !text_position(p.m, first)))
        return term_opaque(range_of_type(p.bits, true), "a number parsed from text", NULL);
    return read_number(p, source_if_new(p.m, t->object->address, "operator>>"));
}

/* The last letter of the mangled name is the type that is read. */
static term *run_extraction(machine *m, const call *c)
{
    char type = c->name[strlen(c->name) - 1];
    uint64_t size_bytes = strchr("ijf", type) ? 4 : strchr("st", type) ? 2 : type == 'b' ? 1 : 8;
    parse p = {m, 8 * (unsigned)size_bytes, type == 'f' || type == 'd'};
    store_input(m, c, 1, size_bytes, pointer_over_targets(c->arg[0], m->now.path, extract, &p));
    use_stream(m, c->arg[0]);
    return c->arg[0];
}

/* A line or a word, into a std::string. */
static term *run_extract_text(machine *m, const call *c)
{
    bool is_file =
        c->arg[0]->op == T_ADDRESS && !intmap_get(&m->string_streams, c->arg[0]->object->id);
    call_write_through(m, c, 1);
    if (is_file) {
        object *text = object_create(m, OBJECT_NONE, NULL,
                                     read_content(source_if_new(m, c->arg[0], "getline"), NULL));
        memory_store(m, c->arg[1], sizeof(char *), text->address);
    }
    use_stream(m, c->arg[0]);
    return c->arg[0];
}

static term *run_rand(machine *m, const call *c)
{
    (void)c;
    range values = {0, INT32_MAX};
    if (!source_if_new(m, m->random_numbers, "rand()"))
        return term_opaque(values, read_again, NULL);
    term *value = term_var(SYM_INPUT, values, "rand()");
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

#define STRING_STREAM(name) "_ZNSt7__cxx11" name "IcSt11char_traitsIcESaIcEE"
#define IOS_TEST(name) "_ZNKSt9basic_iosIcSt11char_traitsIcEE" name "Ev"

const model input_models[] = {
    {"atoi", run_parse, .roles = "t"},
    {"atol", run_parse, .roles = "t"},
    {"atoll", run_parse, .roles = "t"},
    {"atof", run_parse, .roles = "t"},
    {"strtol", run_parse, .roles = "te"},
    {"strtoll", run_parse, .roles = "te"},
    {"strtoul", run_parse, .roles = "te"},
    {"strtoull", run_parse, .roles = "te"},
    {"strtof", run_parse, .roles = "te"},
    {"strtod", run_parse, .roles = "te"},
    {"__isoc23_strto*", run_parse, .roles = "te"},
    {"_ZNSt7__cxx114stoi*", run_parse, .roles = "s"},
    {"_ZNSt7__cxx114stol*", run_parse, .roles = "s"},
    {"_ZNSt7__cxx114stof*", run_parse, .roles = "s"},
    {"_ZNSt7__cxx114stod*", run_parse, .roles = "s"},
    {"_ZNSt7__cxx115stoul*", run_parse, .roles = "s"},
    {"_ZNSt7__cxx115stoll*", run_parse, .roles = "s"},
    {"_ZNSt7__cxx116stoull*", run_parse, .roles = "s"},
    {"scanf", run_scanf, 1},
    {"fscanf", run_scanf, 2, 1},
    {"sscanf", run_sscanf, 2, 1},
    {"__isoc99_scanf", run_scanf, 1},
    {"__isoc99_fscanf", run_scanf, 2, 1},
    {"__isoc99_sscanf", run_sscanf, 2, 1},
    {"__isoc23_scanf", run_scanf, 1},
    {"__isoc23_fscanf", run_scanf, 2, 1},
    {"__isoc23_sscanf", run_sscanf, 2, 1},
    {"fread", run_fread, 4},
    {"fgets", run_fgets, 3},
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
    {IOS_TEST("4fail"), run_stream_test, 1, true},
    {IOS_TEST("3eof"), run_stream_test, 1, true},
    {IOS_TEST("nt"), run_stream_test, 1, true},
    {IOS_TEST("4good"), run_stream_test, 1, false},
    {IOS_TEST("cvb"), run_stream_test, 1, false},
    {IOS_TEST("3bad"), call_succeed},
    {"_ZNSt14basic_ifstreamIcSt11char_traitsIcEE7is_openEv", run_stream_test, 1, false},
    {"_ZNSt14basic_ofstreamIcSt11char_traitsIcEE7is_openEv", run_stream_test, 1, false},
    {"_ZNSt13basic_fstreamIcSt11char_traitsIcEE7is_openEv", run_stream_test, 1, false},
    {"_ZSt7getlineIcSt11char_traits*", run_extract_text, 2},
    {"_ZStrsIcSt11char_traitsIcESaIcEE*", run_extract_text, 2},
    {STRING_STREAM("19basic_istringstream") "C1ERK*", run_string_stream, 2, true},
    {STRING_STREAM("18basic_stringstream") "C1ERK*", run_string_stream, 2, true},
    {STRING_STREAM("19basic_istringstream") "C*", run_string_stream, 1},
    {STRING_STREAM("18basic_stringstream") "C*", run_string_stream, 1},
    /* The rest of streams: long to follow, and of no use for sizes. */
    {"_ZNSt14basic_*", call_unknown},
    {"_ZNSt13basic_*", call_unknown},
    {"_ZNSt7__cxx1118basic_stringstream*", call_unknown},
    {"_ZNSt7__cxx1119basic_*", call_unknown},
    {"_ZNSt23mersenne_twister_engine*", call_unknown},
    {"_ZSt4sortI*", call_unknown},
    {"_ZSt7shuffleI*", call_unknown},
    {NULL},
};
