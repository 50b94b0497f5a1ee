/* `warpsan cc`: compiles CUDA sources through clang, with exact marks, and leaves the rest of the
 * command (other sources, device linking, linking) to nvcc. */
#include "base/file.h"
#include "front/cc/arithmetic.h"
#include "front/cc/build.h"

#include <stdio.h>
#include <sys/stat.h>

enum { EXIT_USAGE = 2 };

static const char usage[] =
    "usage: warpsan cc [NVCC] NVCC-ARGUMENTS\n"
    "\n"
    "Builds as nvcc would, and adds exact bounds for stack objects, scopes, array fields and\n"
    "partitions of dynamic shared memory. The output also runs without warpsan.\n"
    "A source that cannot be given these bounds is built by nvcc, and a note says why.\n"
    "With CMake: -DCMAKE_CUDA_COMPILER_LAUNCHER='warpsan;cc'\n";

/* nvcc lists "sm_75", "sm_80" and so on, one a line. The lowest counts as a major one. */
static status expand_all(build *b, bool only_major, words *targets, diag *d)
{
    words command = toolkit_command(b, "nvcc");
    words_add(b->mem, &command, "--list-gpu-code");
    status st = step_capture(b, command, d);
    words codes = words_split(b->mem, st == ST_OK ? b->messages : "");
    VEC_EACH (code, codes)
        if (!only_major || code == codes.at || (*code)[strlen(*code) - 1] == '0')
            VEC_PUSH(b->mem, *targets, arena_printf(b->mem, "-gencode=arch=%1$s,code=%1$s", *code));
    return st;
}

static status choose_architectures(build *b, diag *d)
{
    const char *native = "";
    words targets = {0};
    status st = ST_OK;
    for (size_t i = 0; i < b->args.targets.count && st == ST_OK; i++) {
        const char *target = b->args.targets.at[i];
        if (strstr(target, "lto_"))
            b->args.nvcc_only = target;
        if (strstr(target, "native")) { /* With no GPU, nvcc too takes its default. */
            status found = step_capture(b, toolkit_command(b, "__nvcc_device_query"), d);
            native = found == ST_OK ? b->messages : "";
        }
        if (strstr(target, "=all"))
            st = expand_all(b, strstr(target, "major"), &targets, d);
        else
            VEC_PUSH(b->mem, targets, target);
    }
    b->architectures = architectures_of(b->mem, targets, native);
    if (st == ST_OK && !b->architectures.count)
        return DIAG(d, ST_BAD_INPUT, "-arch names no architecture");
    return st;
}

/* The headers give all of the version but the last number of "V13.0.88". */
static status ask_build_number(build *b, diag *d)
{
    words command = toolkit_command(b, "nvcc");
    words_add(b->mem, &command, "--version");
    status st = step_capture(b, command, d);
    const char *text = b->messages;
    toolkit_version *version = &b->tools.version;
    const char *start = arena_printf(b->mem, "V%u.%u.", version->major, version->minor);
    if (st == ST_OK && (text = strstr(text, start)))
        version->build = strtoul(text + strlen(start), NULL, 10);
    return st;
}

/* clang names each option of GCC's that it lacks: "unknown argument: '-fno-gnu-unique'". */
static void drop_unknown_host_options(build *b)
{
    words command = {0}, known = {0};
    VEC_PUSH(b->mem, command, b->tools.clang);
    words_add(b->mem, &command, "-### -x c++ -c /dev/null");
    words_append(b->mem, &command, b->args.host);
    diag ignored;
    if (!b->args.host.count || step_capture(b, command, &ignored) == ST_OK || !b->tool_status)
        return;
    VEC_EACH (option, b->args.host)
        if (!strstr(b->messages, arena_printf(b->mem, "unknown argument: '%s'", *option)) &&
            !strstr(b->messages, arena_printf(b->mem, "unknown argument '%s'", *option)))
            VEC_PUSH(b->mem, known, *option);
    b->args.host = known;
}

static const char *object_for(build *b, const char *file)
{
    if (!b->args.compile_only)
        return toolchain_temporary(&b->tools, ".o");
    if (b->args.output)
        return b->args.output;
    const char *name = path_with_suffix(b->mem, basename(file), ".o");
    const char *folder = b->args.output_folder;
    return folder ? arena_printf(b->mem, "%s/%s", folder, name) : name;
}

/* CMake identifies its compiler by nvcc's own macros and verbose output. */
static bool is_ours(const build *b, const char *file)
{
    return source_language_of(file, &b->args) == LANGUAGE_CUDA &&
           !text_starts_with(basename(file), "CMakeCUDACompiler");
}

static words nvcc_command(build *b, words arguments)
{
    words command = {0};
    VEC_PUSH(b->mem, command, b->nvcc ? b->nvcc : toolkit_command(b, "nvcc").at[0]);
    words_append(b->mem, &command, arguments);
    return command;
}

/* The notes wait for nvcc, since a source that it refuses too has an error of the user's. */
static status finish_with_nvcc(build *b, words arguments, words notes, diag *d)
{
    words command = nvcc_command(b, arguments);
    words_add(b->mem, &command, notes.count && !b->args.device_debug ? "-lineinfo" : "");
    status st = step_run(b, command, d);
    for (size_t i = 0; i < notes.count && st == ST_OK; i++)
        fprintf(stderr, "warpsan cc: note: %s\n", notes.at[i]);
    return st;
}

static const char *note_on(build *b, const char *what, const char *why)
{
    return arena_printf(b->mem, "nvcc built %s, without exact bounds: %s", what, why);
}

static status leave_all_to_nvcc(build *b, const char *why, diag *d)
{
    words notes = {0};
    VEC_EACH (input, b->args.inputs)
        if (why && is_ours(b, *input))
            VEC_PUSH(b->mem, notes, note_on(b, *input, why));
    b->args.verbose = false;
    return finish_with_nvcc(b, b->arguments, notes, d);
}

/* Under -x, nvcc would take our objects for sources. */
static words without_language(build *b, words arguments)
{
    words rest = {0};
    for (size_t i = 0; i < arguments.count; i++) {
        const char *word = arguments.at[i];
        if (text_is(word, "-x") || text_is(word, "--x"))
            i++;
        else if (!text_starts_with(word, "-x=") && !text_starts_with(word, "--x="))
            VEC_PUSH(b->mem, rest, word);
    }
    return rest;
}

/* Compiles each CUDA source, and puts its object in its place in nvcc's command. A source that
 * cannot be marked stays there. */
static status compile_all(build *b, diag *d)
{
    words rest = {0}, notes = {0};
    size_t marked = 0, input = 0;
    VEC_EACH (word, b->args.all) {
        bool is_input = input < b->args.inputs.count && *word == b->args.inputs.at[input];
        input += is_input;
        const char *object = is_input && is_ours(b, *word) ? object_for(b, *word) : NULL;
        status st = object ? compile_marked(b, *word, object, d) : ST_OK;
        if (st != ST_OK && !b->tool_status)
            return st;
        if (st != ST_OK && b->args.all_cuda && !b->args.compile_only)
            return leave_all_to_nvcc(b, d->message, d);
        if (st != ST_OK)
            VEC_PUSH(b->mem, notes, note_on(b, *word, d->message));
        bool is_marked = object && st == ST_OK;
        marked += is_marked;
        if (!is_marked || !b->args.compile_only)
            VEC_PUSH(b->mem, rest, is_marked ? object : *word);
    }
    if (b->args.compile_only && marked == b->args.inputs.count)
        return ST_OK;
    return finish_with_nvcc(b, b->args.compile_only ? rest : without_language(b, rest), notes, d);
}

static status refuse_to_replace(const char *output, words inputs, diag *d)
{
    struct stat written;
    if (!output || stat(output, &written) || !S_ISREG(written.st_mode))
        return ST_OK;
    VEC_EACH (input, inputs)
        if (file_is_same(*input, output))
            return DIAG(d, ST_BAD_INPUT, "the output '%s' would replace the input '%s'", output,
                        *input);
    return ST_OK;
}

/* The linker would refuse some of these, but it never sees the sources. */
static status protect_inputs(build *b, diag *d)
{
    words inputs = {0};
    words_append(b->mem, &inputs, b->args.inputs);
    words_append(b->mem, &inputs, b->args.options_files);
    VEC_EACH (flag, b->args.language)
        if (text_starts_with(*flag, "-include"))
            VEC_PUSH(b->mem, inputs, *flag + strlen("-include"));
    status st = refuse_to_replace(b->args.output, inputs, d);
    return st == ST_OK ? refuse_to_replace(dependency_option(b, "-MF"), inputs, d) : st;
}

/* An option that is not in the table may change the code, unless it is the host compiler's. */
static const char *option_for_nvcc(const build *b)
{
    if (b->args.nvcc_only || b->args.forwards_unknown || !b->args.unknown.count)
        return b->args.nvcc_only;
    return b->args.unknown.at[0];
}

static status build_all(build *b, diag *d)
{
    size_t ours = 0;
    VEC_EACH (input, b->args.inputs)
        ours += is_ours(b, *input);
    if (!ours || b->args.makes_no_code)
        return leave_all_to_nvcc(b, NULL, d);
    if (b->args.compile_only && b->args.output && b->args.inputs.count > 1)
        return DIAG(d, ST_BAD_INPUT, "-c with -o takes one source file");
    status st = choose_architectures(b, d);
    if (st == ST_OK)
        st = ask_build_number(b, d);
    b->tool_status = 0; /* what these said was not shown */
    if (st != ST_OK)
        return st;
    const char *option = option_for_nvcc(b);
    if (option)
        return leave_all_to_nvcc(b, arena_printf(b->mem, "only nvcc takes '%s'", option), d);
    words_append(b->mem, &b->args.host, b->args.unknown);
    drop_unknown_host_options(b);
    arithmetic_tell_llvm(&b->args);
    return compile_all(b, d);
}

/* nvcc reads these variables itself, so they stay out of the command that it is given. */
static status parse_variable(build *b, const char *name, diag *d)
{
    const char *text = getenv(name);
    size_t word_count = b->args.all.count, input_count = b->args.inputs.count;
    status st = nvcc_args_parse(b->mem, words_split(b->mem, text ? text : ""), NULL, &b->args, d);
    b->args.all.count = word_count;
    b->args.inputs.count = input_count;
    return st;
}

static status parse_command(build *b, diag *d)
{
    status st = parse_variable(b, "NVCC_PREPEND_FLAGS", d);
    if (st == ST_OK)
        st = nvcc_args_parse(b->mem, b->arguments, NULL, &b->args, d);
    if (st == ST_OK)
        st = parse_variable(b, "NVCC_APPEND_FLAGS", d);
    return st == ST_OK ? protect_inputs(b, d) : st;
}

int main(int argc, char **argv)
{
    build b = {arena_create(), .arguments = {(const char **)argv + 1, (size_t)argc - 1}};
    if (argc < 2 || text_is(argv[1], "--help") || text_is(argv[1], "-h")) {
        fputs(usage, argc < 2 ? stderr : stdout);
        return argc < 2 ? EXIT_USAGE : EXIT_SUCCESS;
    }
    if (text_is(basename(argv[1]), "nvcc")) {
        b.nvcc = *b.arguments.at++;
        b.arguments.count--;
    }
    diag d;
    status st = parse_command(&b, &d);
    if (st == ST_OK)
        st = toolchain_open(b.mem, b.nvcc, &b.tools, &d);
    if (st == ST_OK)
        st = build_all(&b, &d);
    toolchain_close(&b.tools);
    if (st != ST_OK && !b.tool_status)
        fprintf(stderr, "warpsan cc: %s\n", d.message);
    return st == ST_OK ? EXIT_SUCCESS : b.tool_status ? b.tool_status : EXIT_USAGE;
}
