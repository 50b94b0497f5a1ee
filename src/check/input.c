/* Models of the ways in which numbers reach a program: parsed from text, or read from files and
 * streams. */
#include "check/float.h"
#include "check/machine.h"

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

/* Roles: t a text, s a std::string, e receives where the number ends. The text is taken to be a
 * number and nothing else, so that is at its terminator. */
static term *run_parse(machine *m, const call *c)
{
    term *text = call_role(c, 't') ? call_role(c, 't') : string_text(m, call_role(c, 's'));
    if (call_role(c, 'e'))
        memory_store(m, call_role(c, 'e'), sizeof(char *), empty_text(m));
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
    return p.is_real ? fresh_real(p.bits, source) : fresh_input(p.bits, source);
}

/* The variant is the position of the format. Every conversion succeeds, or the input has ended. */
static term *run_scanf(machine *m, const call *c)
{
    const char *at = literal_of(m, c->arg[c->variant]);
    if (!at)
        return call_unknown(m, c);
    bool from_text = strstr(c->name, "sscanf");
    const char *source = from_text ? "sscanf" : c->variant ? "fscanf" : "scanf";
    bool starts_with_number = at[strspn(at, " ")] == '%';
    size_t first = (size_t)c->variant + 1, next = first;
    while ((at = strchr(at, '%')) && next < c->count) {
        if (*++at == '%' || *at == '*') {
            at++;
            continue;
        }
        parse p = {m, .index = next - first + (from_text && !starts_with_number)};
        p.bits = 8 * (unsigned)conversion_bytes(&at, &p.is_real);
        if (!p.bits && from_text)
            call_write_through(m, c, next);
        else if (!p.bits)
            memory_fill(m, c->arg[next], NULL, content_input(source, NULL));
        else
            store_input(m, c, next, p.bits / 8,
                        from_text ? parse_number(c->arg[0], p) : read_number(p, source));
        next++;
    }
    term *first_letter = from_text ? memory_load(m, c->arg[0], 1) : NULL;
    term *ended = from_text ? term_eq(first_letter, term_const(0)) : term_choice();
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

/* A stream's state stays as it is until the stream is used, which changes its first bytes. */
static void use_stream(machine *m, term *stream)
{
    memory_fill(m, stream, term_const(sizeof(void *)), content_opaque("the state of a stream"));
}

static term *run_read(machine *m, const call *c)
{
    read_bytes(m, c, 1, call_unsigned(c, 2), "read");
    if (!c->variant)
        return term_ite(term_choice(), term_const(0), call_unsigned(c, 2));
    use_stream(m, c->arg[0]);
    return c->arg[0];
}

static term *run_fgets(machine *m, const call *c)
{
    memory_fill(m, c->arg[0], NULL, content_input("fgets", NULL));
    term *ended = term_choice();
    return term_ite(ended, term_const(0), c->arg[0]);
}

enum { IS_DESCRIPTOR = 1, IS_STATUS, IS_PERMISSION };

/* Whether a file can be opened is the world's choice, but the same each time. The result is a
 * stream, unless the variant says otherwise. */
static term *run_open(machine *m, const call *c)
{
    const char *name = literal_of(m, c->arg[0]);
    term *is_missing = term_nonzero(
        term_apply(name ? name : "file", c->arg, name ? 0 : 1, SYM_CHOICE, (range){0, 1}, NULL));
    if (!c->variant)
        return term_ite(is_missing, term_const(0), handle_create(m));
    if (c->variant == IS_STATUS)
        call_write_through(m, c, 1);
    return term_ite(is_missing, term_const(-1), term_const(c->variant == IS_DESCRIPTOR ? 3 : 0));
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
    return read_number(p, "operator>>");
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
        object *text = object_create(m, OBJECT_NONE, NULL, content_input("getline", NULL));
        memory_store(m, c->arg[1], sizeof(char *), text->address);
    }
    use_stream(m, c->arg[0]);
    return c->arg[0];
}

static term *run_end_of_file(machine *m, const call *c)
{
    (void)m, (void)c;
    return term_flag(term_choice());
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

static term *run_tell(machine *m, const call *c)
{
    (void)m;
    term *position = term_var(SYM_INPUT, (range){0, POWER_OF_2(40)}, "the size of a file");
    return c->variant ? term_concat(position, 8, term_const(0)) : position;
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
    {"sscanf", run_scanf, 2, 1},
    {"__isoc99_scanf", run_scanf, 1},
    {"__isoc99_fscanf", run_scanf, 2, 1},
    {"__isoc99_sscanf", run_scanf, 2, 1},
    {"__isoc23_scanf", run_scanf, 1},
    {"__isoc23_fscanf", run_scanf, 2, 1},
    {"__isoc23_sscanf", run_scanf, 2, 1},
    {"fread", run_fread, 3},
    {"fgets", run_fgets, 1},
    {"fopen", run_open, 1},
    {"fopen64", run_open, 1},
    {"open", run_open, 1, IS_DESCRIPTOR},
    {"stat", run_open, 2, IS_STATUS},
    {"access", run_open, 1, IS_PERMISSION},
    {"fclose", call_succeed},
    {"fseek", call_succeed},
    {"ferror", call_succeed},
    {"feof", run_end_of_file},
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
    {"ftell", run_tell},
    {"_ZNSi5tellgEv", run_tell, 0, true},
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
