/* The command line and the environment. Their texts lie side by side in one object, whose letters
 * are a sequence of choices, so that all tests of one text agree. See `command_line`. */
#include "check/run/models/models.h"
#include "check/terms/float_order.h"

enum { ARGUMENTS_MAX = 1 << 16 };

static term *text_of_argument(const machine *m, term *index)
{
    return term_add(m->argument_text->address, term_scale(index, TEXT_SPACING));
}

term *text_position(const machine *m, term *letter)
{
    bool is_letter = letter->op == T_READ && letter->symbol == m->trace->arguments.letters;
    return is_letter ? letter->arg[0] : NULL;
}

static term *read_letters(void *context, term *offset, uint64_t size_bytes)
{
    const command_line *line = context;
    term *letter = term_read(line->letters, offset);
    if (size_bytes == 1)
        return letter;
    if (size_bytes > sizeof(void *))
        return term_opaque(RANGE_ALL, "the text of an argument", offset);
    return term_concat(letter, 1, read_letters(context, term_plus(offset, 1), size_bytes - 1));
}

static term *read_argv(void *context, term *offset, uint64_t size_bytes)
{
    if (size_bytes != sizeof(char *))
        return term_opaque(RANGE_ALL, "part of argv", offset);
    return text_of_argument(context, term_floor_div(offset, sizeof(char *)));
}

/* The environment is an array of pointers, by the variables' numbers. */
static term *read_environment(void *context, term *offset, uint64_t size_bytes)
{
    const machine *m = context;
    (void)size_bytes;
    term *index = term_plus(term_floor_div(offset, sizeof(char *)), VARIABLE_INDEX_BASE);
    term *is_set = term_read(m->trace->arguments.is_set, term_scale(index, TEXT_SPACING));
    return term_ite(term_nonzero(is_set), text_of_argument(m, index), term_const(0));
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

static symbol *view_of_text(term *var)
{
    var->symbol->is_of_text = true;
    return var->symbol;
}

void command_line_create(machine *m)
{
    command_line *line = &m->trace->arguments;
    range numbers = range_of_type(argument_bits(m->program), true);
    line->numbers = view_of_text(term_var(SYM_INPUT, numbers, "argv"));
    line->reals = view_of_text(float_input_rank("argv"));
    line->letters = view_of_text(term_var(SYM_CHOICE, range_of_type(8, true), NULL));
    line->lengths =
        view_of_text(term_var(SYM_CHOICE, (range){SHORT_TEXT_LETTERS, TEXT_SPACING - 1}, NULL));
    line->is_set = view_of_text(term_var(SYM_CHOICE, (range){0, 1}, NULL));
    m->argument_text = object_create(m, OBJECT_NONE, NULL, content_computed(read_letters, line));
    m->argument_text->name = "argv";
    m->environment =
        object_create(m, OBJECT_NONE, NULL, content_computed(read_environment, m))->address;
}

void command_line_pass(machine *m, term **argc, term **argv)
{
    command_line *line = &m->trace->arguments;
    if (!line->count)
        line->count = term_var(SYM_INPUT, (range){1, ARGUMENTS_MAX}, "argc");
    *argc = line->count;
    *argv = object_create(m, OBJECT_NONE, NULL, content_computed(read_argv, m))->address;
}

/* Where the environment holds a variable; NULL if its name is no literal. */
static term *variable_cell(machine *m, term *name_pointer)
{
    const char *name = literal_of(m, name_pointer);
    words *known = &m->trace->arguments.variables;
    size_t i = 0;
    while (name && i < known->count && !text_is(known->at[i], name))
        i++;
    if (name && i == known->count)
        VEC_PUSH(m->mem, *known, name);
    return name ? term_plus(m->environment, i * sizeof(char *)) : NULL;
}

static term *run_getenv(machine *m, const call *c)
{
    term *cell = variable_cell(m, c->arg[0]);
    return cell ? memory_load(m, cell, sizeof(char *)) : NULL;
}

/* Roles: n the name, v the value, and r whether it replaces another. */
static term *run_setenv(machine *m, const call *c)
{
    term *cell = call_role(c, 'n') ? variable_cell(m, call_role(c, 'n')) : NULL;
    if (!cell) {
        memory_forget(m, m->environment->object, "an environment that the program changes");
        return term_const(0);
    }
    term *value = term_const(0), *old = memory_load(m, cell, sizeof(char *));
    if (call_role(c, 'v'))
        value = term_ite(term_or(term_nonzero(call_role(c, 'r')), term_eq(old, value)),
                         call_role(c, 'v'), old);
    memory_store(m, cell, sizeof(char *), value);
    return term_const(0);
}

static void set_library_variable(machine *m, const char *name, uint64_t size_bytes, term *value)
{
    term *variable = library_variable(m, name);
    if (variable)
        memory_store(m, variable, size_bytes, value);
}

/* The variant says whether there are long options, which may yield any number. */
static term *run_getopt(machine *m, const call *c)
{
    if (!m->trace->arguments.count)
        return NULL;
    m->options_read++;
    term *letter = term_var(SYM_CHOICE, (range){-1, 4095}, NULL);
    set_library_variable(m, "optarg", sizeof(char *),
                         text_of_argument(m, term_plus(letter, OPTION_INDEX_BASE)));
    set_library_variable(m, "optind", sizeof(int),
                         term_var(SYM_CHOICE, (range){1, ARGUMENTS_MAX}, NULL));
    const char *accepted = c->variant ? NULL : literal_of(m, c->arg[2]);
    term *is_accepted = accepted ? term_eq(letter, term_const(-1)) : term_bool(true);
    for (; accepted && *accepted; accepted++)
        is_accepted = term_or(is_accepted, term_eq(letter, term_const(*accepted)));
    return term_ite(is_accepted, letter, term_const('?'));
}

/* NVIDIA's samples, and the many programs that copy their helper, take options as -name=value. */
static term *run_named_option(machine *m, const call *c)
{
    const char *name = literal_of(m, c->arg[2]);
    if (!name)
        return NULL;
    const char *key = arena_printf(m->mem, c->variant ? "option -%s" : "presence of -%s", name);
    return term_apply(key, NULL, 0, SYM_INPUT, c->variant ? range_of_type(32, true) : (range){0, 1},
                      key);
}

const model command_line_models[] = {
    {"getenv", run_getenv, 1},
    {"secure_getenv", run_getenv, 1},
    {"setenv", run_setenv, .roles = "nvr"},
    {"unsetenv", run_setenv, .roles = "n"},
    {"putenv", run_setenv},
    {"clearenv", run_setenv},
    {"getopt", run_getopt, 3},
    {"getopt_long", run_getopt, 3, true},
    {"getopt_long_only", run_getopt, 3, true},
    {"_Z16checkCmdLineFlagiPPKcS0_", run_named_option, 3, false},
    {"_Z21getCmdLineArgumentIntiPPKcS0_", run_named_option, 3, true},
    {NULL},
};
