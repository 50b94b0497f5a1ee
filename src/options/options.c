/* What each option means, and the two sets of defaults. */
#include "options/options.h"

#include "channel/kernel_filter.h"
#include "scheme/options.h"

enum { STATUS_LIMIT = 255, PADDING_LIMIT_BYTES = 1 << 30, CACHE_LIMIT_MIB = 1 << 30 };
enum { PRINT_LEVEL_ERROR = 3, SANITIZER_PRINT_LIMIT = 100, EFFORT_LIMIT = 100 };

options options_defaults(const char *program)
{
    if (!text_is(basename(program), "compute-sanitizer"))
        return (options){0};
    return (options){
        .settings = {.destroy_on_error = DESTROY_CONTEXT, .api_errors = API_ERRORS_EXTENDED},
        .outputs = {.text = stdout,
                    .style = {.print_limit = SANITIZER_PRINT_LIMIT, .banner = "COMPUTE-SANITIZER"}},
        .is_sanitizer = true,
        .has_error_status = true,
        .requires_cuda = true,
        .checks_exit_status = true,
    };
}

static status check_range(const given_option *given, uint64_t least, uint64_t most, diag *d)
{
    if (given->number >= least && given->number <= most)
        return ST_OK;
    return DIAG(d, ST_BAD_INPUT, "--%s takes %" PRIu64 " to %" PRIu64 ", not %s", given->name,
                least, most, given->text);
}

static status append(char list[SETTING_TEXT_BYTES], const char *name, const char *item, diag *d)
{
    size_t length = strlen(list);
    if (length + strlen(item) + 2 > SETTING_TEXT_BYTES)
        return DIAG(d, ST_BAD_INPUT, "the values of --%s may take %d bytes in all", name,
                    SETTING_TEXT_BYTES - 2);
    snprintf(list + length, SETTING_TEXT_BYTES - length, "%s%s", length ? "," : "", item);
    return ST_OK;
}

static status add_filter(char list[SETTING_TEXT_BYTES], const char *name, const char *filter,
                         diag *d)
{
    diag why;
    status st = append(list, name, filter, d);
    if (st == ST_OK && kernel_filter_check(filter, &why) != ST_OK)
        return DIAG(d, ST_BAD_INPUT, "--%s: %s", name, why.message);
    return st;
}

/* In the terms of a kernel filter. */
static status add_process_names(char list[SETTING_TEXT_BYTES], const given_option *given, diag *d)
{
    arena *mem = arena_create();
    status st = ST_OK;
    for (char *rest = arena_printf(mem, "%s", given->text); rest && st == ST_OK;) {
        const char *name = strsep(&rest, ",");
        st = add_filter(list, given->name,
                        text_starts_with(name, "regex:")
                            ? arena_printf(mem, "regex=%s", name + strlen("regex:"))
                            : arena_printf(mem, "kne=%s", name),
                        d);
    }
    arena_destroy(mem);
    return st;
}

static status add_suppression_file(options *out, const char *path, diag *d)
{
    if (out->suppression_file_count == SUPPRESSION_FILE_LIMIT)
        return DIAG(d, ST_BAD_INPUT, "--suppressions may be given %d times",
                    SUPPRESSION_FILE_LIMIT);
    out->suppression_files[out->suppression_file_count++] = path;
    return ST_OK;
}

/* Options whose value may still be refused. */
static status apply_checked(const given_option *given, options *out, diag *d)
{
    run_settings *settings = &out->settings;
    switch (given->id) {
    case OPTION_KERNEL_NAME:
    case OPTION_OLD_KERNEL_NAME:
        return add_filter(settings->kernel_names, given->name, given->text, d);
    case OPTION_KERNEL_NAME_EXCLUDE:
    case OPTION_OLD_KERNEL_NAME_EXCLUDE:
        return add_filter(settings->excluded_kernel_names, given->name, given->text, d);
    case OPTION_TARGET_FILTER:
        return add_process_names(settings->process_names, given, d);
    case OPTION_SCHEME_OPTION:
        return append(settings->scheme_options, given->name, given->text, d);
    case OPTION_SUPPRESSIONS:
        return add_suppression_file(out, given->text, d);
    case OPTION_PADDING:
        settings->padding_bytes = given->number;
        return check_range(given, 0, PADDING_LIMIT_BYTES, d);
    case OPTION_CACHE_SIZE:
        settings->cache_limit_bytes = given->number << 20;
        return check_range(given, 1, CACHE_LIMIT_MIB, d);
    case OPTION_ERROR_STATUS:
        out->has_error_status = true;
        out->error_status = (int)given->number;
        return check_range(given, 0, STATUS_LIMIT, d);
    case OPTION_EFFORT:
        out->check.effort = (unsigned)given->number;
        return check_range(given, 1, EFFORT_LIMIT, d);
    case OPTION_MODE:
        return given->number
                   ? DIAG(d, ST_UNSUPPORTED,
                          "there is no --mode %s: warpsan starts the program itself", given->text)
                   : ST_OK;
    default:
        return ST_OK;
    }
}

static status apply(const given_option *given, options *out, diag *d)
{
    run_settings *settings = &out->settings;
    text_style *style = &out->outputs.style;
    const char **paths = out->outputs.paths, *text = given->text;
    uint64_t n = given->number;
    /* clang-format off */
    switch (given->id) {
    case OPTION_DEVICE:           out->device = n; break;
    case OPTION_TOOL:             settings->tools |= n < TOOL_COUNT ? 1U << n : ALL_TOOLS; break;
    case OPTION_LEAK_CHECK:       settings->leak_check = n; break;
    case OPTION_API_ERRORS:       settings->api_errors = n; break;
    case OPTION_HOST_POINTERS:    settings->host_pointers_are_errors = n; break;
    case OPTION_STREAM_RACES:     settings->stream_races = n; break;
    case OPTION_SAME_VALUE:       settings->races_of_same_value = true; break;
    case OPTION_BLOCKING:         settings->blocking_launches = true; break;
    case OPTION_DESTROY:          settings->destroy_on_error = n; break;
    case OPTION_FRAMEWORKS:       settings->frameworks_off = n; break;
    case OPTION_NVTX:             settings->nvtx_off = n; break;
    case OPTION_LAUNCH_SKIP:      settings->launch_skip = n; break;
    case OPTION_LAUNCH_COUNT:     settings->launch_count = n; break;
    case OPTION_TARGETS:          settings->checks_only_root = n; break;
    case OPTION_JSON:             paths[OUTPUT_JSON] = text; break;
    case OPTION_SARIF:            paths[OUTPUT_SARIF] = text; break;
    case OPTION_HTML:             paths[OUTPUT_HTML] = text; break;
    case OPTION_GEN_SUPPRESSIONS: paths[OUTPUT_SUPPRESSIONS] = text; break;
    case OPTION_LOG_FILE:         paths[OUTPUT_TEXT] = text; break;
    case OPTION_SAVE:             paths[OUTPUT_SAVED] = text; break;
    case OPTION_XML:              out->outputs.saves_xml = true; break;
    case OPTION_READ:             out->saved_report = text; break;
    case OPTION_DUMP_LAUNCHES:
    case OPTION_LIST_KERNELS:     settings->list_kernels = true; break;
    case OPTION_QUIET:            style->is_quiet = true; break;
    case OPTION_PRINT_LEVEL:      style->hides_notes = n >= PRINT_LEVEL_ERROR; break;
    case OPTION_PRINT_LIMIT:      style->print_limit = n; break;
    case OPTION_PREFIX:           style->prefix = text; break;
    case OPTION_DEMANGLE:         style->names = n; break;
    case OPTION_BACKTRACE:        style->stacks = n; break;
    case OPTION_HOST_CALLERS:     style->host_callers = n ? n : UINT64_MAX; break;
    case OPTION_DEVICE_CALLERS:   style->device_callers = n; break;
    case OPTION_REQUIRE_CUDA:     out->requires_cuda = n; break;
    case OPTION_CHECK_STATUS:     out->checks_exit_status = n; break;
    case OPTION_CHECK_STRICT:
    case OPTION_STRICT:           out->is_strict = true; break;
    case OPTION_SCHEME:           settings->scheme = n; break;
    case OPTION_PTX_PROOFS:
    case OPTION_PROOFS:           settings->proofs = n; break;
    case OPTION_MACHINE_CODE:     settings->machine_code = n; break;
    case OPTION_ALLOCATOR:        settings->driver_allocator = n; break;
    case OPTION_DISABLE:          settings->disabled |= 1U << n; break;
    case OPTION_CACHE_DIR:        out->cache_folder = text; break;
    case OPTION_NO_CACHE:         out->no_cache = true; break;
    case OPTION_PRELOAD:          out->preloaded = text; break;
    case OPTION_PROFILE_TEXT:     out->profile.text = text; break;
    case OPTION_PROFILE_JSON:     out->profile.json = text; break;
    case OPTION_PROFILE_HTML:     out->profile.html = text; break;
    case OPTION_NO_TRACE:         out->profile.no_trace = true; break;
    case OPTION_ORIGINAL:         out->prints_original = true; break;
    case OPTION_ENTRY:            VEC_PUSH(NULL, out->check.entries, text); break;
    case OPTION_CONFIRM:          out->check.confirm = text; break;
    case OPTION_OVERFLOW:         out->check.overflow_is_error = n; break;
    case OPTION_LIST_UNKNOWN:     style->lists_undecided = true; break;
    case OPTION_NO_PROGRESS:      out->check.no_progress = true; break;
    case OPTION_HELP:             out->help = true; break;
    case OPTION_VERSION:          out->version = true; break;
    case OPTION_SYNCHRONIZATION_LIMIT: settings->blocking_launches |= n == 1; break;
    default:                      return apply_checked(given, out, d);
    }
    /* clang-format on */
    return ST_OK;
}

static status check_scheme(const run_settings *settings, diag *d)
{
    if (settings->scheme == SCHEME_DEFAULT)
        return *settings->scheme_options
                   ? DIAG(d, ST_BAD_INPUT, "--scheme-option needs a paper's --scheme")
                   : ST_OK;
    if (has_added_tool(settings->tools))
        return DIAG(d, ST_BAD_INPUT, "a paper's --scheme goes with --tool memcheck alone");
    if (settings->driver_allocator)
        return DIAG(d, ST_BAD_INPUT,
                    "a paper's --scheme has its own allocator; leave out --allocator driver");
    scheme_config unused;
    return scheme_configure(scheme_id_name(settings->scheme), settings->scheme_options, &unused, d);
}

static status check_agreement(command_id command, const options *opts, diag *d)
{
    if (command == COMMAND_RUN && opts->saved_report && *opts->operands)
        return DIAG(d, ST_BAD_INPUT, "--read runs no program; leave out %s", *opts->operands);
    if (opts->outputs.saves_xml && !opts->outputs.paths[OUTPUT_SAVED])
        return DIAG(d, ST_BAD_INPUT, "--xml needs --save FILE");
    return check_scheme(&opts->settings, d);
}

/* Options end at "--", and also at a program, whose arguments are its own. What follows is
 * operands, except that `check` passes it to the compiler. */
status options_parse(command_id command, char **argv, options *out, diag *d)
{
    bool runs_program = command == COMMAND_RUN || command == COMMAND_PROFILE;
    char **end = out->operands = argv;
    while (*argv && !text_is(*argv, "--")) {
        bool is_operand = **argv != '-' || (!runs_program && text_is(*argv, "-"));
        given_option given;
        status st = ST_OK;
        if (is_operand && runs_program)
            break;
        if (is_operand)
            *end++ = *argv++;
        else if ((st = option_read(command, &argv, &given, d)) == ST_OK)
            st = apply(&given, out, d);
        if (st != ST_OK)
            return st;
    }
    argv += *argv && text_is(*argv, "--");
    out->check.compiler_flags = argv;
    while (*argv && command != COMMAND_CHECK)
        *end++ = *argv++;
    *end = NULL;
    return check_agreement(command, out, d);
}
