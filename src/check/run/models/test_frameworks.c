/* GoogleTest and Catch2: what their libraries do for a test, and how a GoogleTest is started. */
#include "check/run/models/models.h"

#include "report/diagnose/demangle.h"

/* Places in virtual tables. */
enum { TEST_DESTRUCTOR = 0, TEST_SET_UP = 2, TEST_TEAR_DOWN };
enum { GENERATOR_BEGIN = 2, GENERATOR_END };
enum { ITERATOR_ADVANCE = 3, ITERATOR_CURRENT = 5, ITERATOR_EQUALS };
enum { PARAMETERS_MAX = 256 };

static const char body_suffix[] = "8TestBodyEv";

/* An AssertionResult starts with whether it is a success, which the variant gives. */
static term *run_result(machine *m, const call *c)
{
    memory_fill(m, c->arg[0], term_const(2 * sizeof(void *)), content_filled(term_const(0)));
    memory_store(m, c->arg[0], 1, term_const(c->variant));
    return NULL;
}

static term *run_parameter(machine *m, const call *c)
{
    (void)c;
    return m->test_parameter;
}

/* It writes only the object that it is a member of, or its result. */
static term *run_other(machine *m, const call *c)
{
    if (c->count && !text_starts_with(c->name, "_ZNK"))
        call_write_through(m, c, 0);
    return NULL;
}

/* The variant is 1 at its start, and -1 at its end. */
static term *run_section_scope(machine *m, const call *c)
{
    m->section_depth += (unsigned)c->variant;
    return NULL;
}

/* Each run of a test case takes one of the sections at each depth. */
static term *run_section_is_taken(machine *m, const call *c)
{
    term *depth = term_const(m->section_depth);
    term *taken = term_apply("section", &depth, 1, SYM_CHOICE, (range){0, UINT32_MAX}, NULL);
    return term_flag(
        term_eq(taken, term_const(cfg_value_number(m->frame->routine->graph, c->instruction))));
}

static const model models[] = {
    {"testing::AssertionSuccess", run_result, 1, true},
    {"testing::AssertionFailure", run_result, 1, false},
    {"testing::internal::EqFailure", run_result, 1, false},
    {"testing::internal::CmpHelperEQFailure", run_result, 1, false},
    {"testing::internal::CmpHelperOpFailure", run_result, 1, false},
    {"testing::internal::AlwaysTrue", call_yield_variant, 0, true},
    {"testing::internal::IsTrue", call_pass_first, 1},
    {"testing::internal::CheckedDowncastToActualType", call_pass_first, 1},
    {"testing::WithParamInterface::GetParam", run_parameter},
    {"testing::InitGoogleTest", call_ignore},
    {"testing::UnitTest::Run", call_succeed},
    {"testing::Test::Test", call_ignore},
    {"testing::Test::SetUp", call_ignore},
    {"testing::Test::TearDown", call_ignore},
    {"testing::Message::*", call_pass_first, 1},
    {"testing::internal::ParameterizedTestSuite*", call_ignore},
    {"testing::internal::TypeParameterizedTest*", call_ignore},
    {"testing::internal::SuiteApiResolver::*", call_ignore},
    {"Catch::Section::Section", run_section_scope, 0, 1},
    {"Catch::Section::~Section", run_section_scope, 0, -1},
    {"Catch::Section::operator bool*", run_section_is_taken},
    {"Catch::AssertionHandler::allowThrows", call_yield_variant, 0, true},
    {"Catch::AssertionHandler::*", call_ignore},
    {"Catch::AutoReg::*", call_ignore},
    {"Catch::makeTestInvoker", call_ignore},
    {"Catch::Session::*", call_ignore},
    {"Catch::Generators::generate", run_other},
    {NULL},
};

const model *test_framework_model(machine *m, LLVMValueRef function)
{
    static const model other = {"test framework", run_other};
    const char *mangled = ir_name(function);
    if (!is_in_namespace(mangled, "testing") && !is_in_namespace(mangled, "Catch"))
        return NULL;
    const model *known = model_named(models, demangle_qualified(m->mem, mangled));
    return known || !LLVMIsDeclaration(function) ? known : &other;
}

bool is_google_test(LLVMValueRef function)
{
    const char *suffix = strstr(ir_name(function), body_suffix);
    return suffix && text_is(suffix, body_suffix) && text_starts_with(ir_name(function), "_ZN");
}

/* NULL if it has no body that can be followed. */
static term *call_defined(machine *m, LLVMValueRef function, term *first, term *second)
{
    function = function ? program_resolve(m->program, function) : NULL;
    if (!m->alive || !function || LLVMIsDeclaration(function))
        return NULL;
    term *arguments[] = {first, second};
    return run_function(m, routine_of(m, function), arguments, COUNT_OF(arguments));
}

static term *call_virtual(machine *m, term *object_address, wide place, term *argument)
{
    if (!object_address)
        return NULL;
    term *table = memory_load(m, object_address, sizeof(void *));
    term *member = memory_load(m, term_plus(table, place * sizeof(void *)), sizeof(void *));
    return call_defined(m, member->op == T_ADDRESS ? member->object->function : NULL,
                        object_address, argument);
}

static term *new_storage(machine *m)
{
    return object_create(m, OBJECT_HEAP, NULL, content_uninitialised())->address;
}

/* The functions of the user's that belong to a test's suite and whose names end so. The class of a
 * test is Suite_Name_Test, and either part may hold underscores. */
static entry_points suite_functions(machine *m, LLVMValueRef body, const char *ending)
{
    const char *test = demangle_qualified(m->mem, ir_name(body)), *class_end = strrchr(test, ':');
    while (class_end && strchr(test, ':') < class_end - 1)
        test = strchr(test, ':') + 1;
    entry_points found = {0};
    const char *mark = ending + strspn(ending, ":");
    VEC_EACH (module, m->program->modules[SIDE_HOST]) {
        IR_EACH_FUNCTION (function, *module) {
            if (!strstr(ir_name(function), mark) || !routine_of(m, function)->is_user_code ||
                program_resolve(m->program, function) != function)
                continue;
            const char *name = demangle_qualified(m->mem, ir_name(function));
            bool belongs = false;
            for (const char *end = test; !belongs && (end = strchr(end + 1, '_'));)
                belongs =
                    strstr(name, arena_printf(m->mem, "%.*s%s", (int)(end - test), test, ending));
            if (belongs)
                VEC_PUSH(m->mem, found, function);
        }
    }
    return found;
}

/* Runs a generator of INSTANTIATE_TEST_SUITE_P. Yields whether it came to its end. Iterators keep
 * only the current value, so each is copied. */
static bool list_parameters(machine *m, LLVMValueRef generator, terms *out)
{
    term *holder = new_storage(m);
    if (!call_defined(m, generator, holder, NULL))
        return false;
    term *values = memory_load(m, holder, sizeof(void *));
    term *at = call_virtual(m, values, GENERATOR_BEGIN, NULL);
    term *end = call_virtual(m, values, GENERATOR_END, NULL);
    while (at && end && out->count < PARAMETERS_MAX) {
        term *is_over = call_virtual(m, at, ITERATOR_EQUALS, end);
        if (!is_over || !term_is(is_over, 0))
            return is_over && term_is_const(is_over);
        term *current = call_virtual(m, at, ITERATOR_CURRENT, NULL), *copy = new_storage(m);
        if (!current)
            return false;
        memory_copy(m, copy, current, term_const(INT32_MAX));
        VEC_PUSH(m->mem, *out, copy);
        call_virtual(m, at, ITERATOR_ADVANCE, NULL);
    }
    return false;
}

terms google_test_prepare(machine *m, LLVMValueRef body)
{
    static const char *const set_ups[] = {"::SetUpTestSuite", "::SetUpTestCase"};
    terms parameters = {0};
    entry_points generators = suite_functions(m, body, "_EvalGenerator_");
    bool are_all = generators.count > 0;
    VEC_EACH (generator, generators) {
        state before = m->now;
        are_all &= list_parameters(m, *generator, &parameters) && m->alive;
        m->now = m->alive ? m->now : before;
        m->alive = true;
    }
    if (!are_all)
        VEC_PUSH(
            m->mem, parameters,
            object_create(m, OBJECT_HEAP, NULL, content_opaque("a test's parameter"))->address);
    for (size_t i = 0; i < COUNT_OF(set_ups); i++) {
        entry_points found = suite_functions(m, body, set_ups[i]);
        VEC_EACH (function, found)
            call_defined(m, *function, NULL, NULL);
    }
    return parameters;
}

bool google_test_run(machine *m, LLVMValueRef body)
{
    const char *mangled = ir_name(body);
    const char *constructor =
        arena_printf(m->mem, "%.*sC2Ev", (int)(strlen(mangled) - strlen(body_suffix)), mangled);
    term *test = new_storage(m);
    call_defined(m, LLVMGetNamedFunction(LLVMGetGlobalParent(body), constructor), test, NULL);
    call_virtual(m, test, TEST_SET_UP, NULL);
    bool is_followed = !m->alive || call_defined(m, body, test, NULL);
    call_virtual(m, test, TEST_TEAR_DOWN, NULL);
    call_virtual(m, test, TEST_DESTRUCTOR, NULL);
    return is_followed;
}
