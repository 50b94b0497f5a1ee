/* `warpsan cc`: compiles CUDA sources through clang, with exact marks, and leaves the rest of the
 * command (other sources, device linking, linking) to nvcc. */
#include "base/file.h"
#include "base/map.h"
#include "front/cc/architectures.h"
#include "front/cc/arithmetic.h"
#include "front/cc/passes.h"
#include "front/dialect.h"

#include <stdio.h>
#include <sys/stat.h>

enum { EXIT_USAGE = 2 };

static const char usage[] =
    "usage: warpsan cc [NVCC] NVCC-ARGUMENTS\n"
    "\n"
    "Builds as nvcc would, and adds exact bounds for stack objects, scopes, array fields and\n"
    "partitions of dynamic shared memory. The output also runs without warpsan.\n"
    "With CMake: -DCMAKE_CUDA_COMPILER_LAUNCHER='warpsan;cc'\n";

typedef struct {
    arena *mem;
    toolchain tools;
    const char *nvcc;
    words arguments;
    nvcc_args args;
    architectures architectures;
    bool has_mended; /* the source that has just failed */
    int tool_status; /* of the tool that failed, which has said why */
} build;

static status run(build *b, words command, const char *log, diag *d)
{
    for (size_t i = 0; b->args.verbose && i < command.count; i++)
        fprintf(stderr, "%s%s%s", i ? " " : "#$ ", command.at[i],
                i + 1 < command.count ? "" : "\n");
    process child;
    status st = process_start(command, NULL, log, &child, d);
    b->tool_status = st == ST_OK ? process_wait(child) : 0;
    return b->tool_status ? DIAG(d, ST_BAD_INPUT, "%s failed", child.name) : st;
}

static words toolkit_command(build *b, const char *tool)
{
    words command = {0};
    VEC_PUSH(b->mem, command, arena_printf(b->mem, "%s/bin/%s", b->tools.cuda_home, tool));
    return command;
}

static status output_of(build *b, words command, const char **output, diag *d)
{
    const char *log = toolchain_temporary(&b->tools, ".log");
    str text = {0};
    status st = run(b, command, log, d);
    b->tool_status = 0;
    if (st == ST_OK)
        st = file_read(b->mem, log, &text, d);
    *output = text.at;
    return st;
}

static status choose_architectures(build *b, diag *d)
{
    const char *native = "";
    VEC_EACH (target, b->args.targets) {
        if (strstr(*target, "=all") || strstr(*target, "lto_"))
            return DIAG(d, ST_UNSUPPORTED, "cannot take '%s'; name each architecture", *target);
        if (strstr(*target, "native") &&
            output_of(b, toolkit_command(b, "__nvcc_device_query"), &native, d) != ST_OK)
            return DIAG(d, ST_NOT_FOUND, "'%s' finds no GPU; name an architecture", *target);
    }
    b->architectures = architectures_of(b->mem, b->args.targets, native);
    return b->architectures.count ? ST_OK : DIAG(d, ST_BAD_INPUT, "-arch names no architecture");
}

/* The headers give all of the version but the last number of "V13.0.88". */
static status ask_build_number(build *b, diag *d)
{
    words command = toolkit_command(b, "nvcc");
    words_add(b->mem, &command, "--version");
    const char *text;
    status st = output_of(b, command, &text, d);
    toolkit_version *version = &b->tools.version;
    const char *start = arena_printf(b->mem, "V%u.%u.", version->major, version->minor);
    if (st == ST_OK && (text = strstr(text, start)))
        version->build = strtoul(text + strlen(start), NULL, 10);
    return st;
}

static words clang_for(build *b, const source_file *s, code_side side)
{
    words command = clang_command(&b->tools, s, side);
    /* Both sides must give the same names to what is private to the file. */
    const char *identity =
        arena_printf(b->mem, "%s %s", s->path, b->args.output ? b->args.output : "");
    VEC_PUSH(b->mem, command,
             arena_printf(b->mem, "-cuid=%llx",
                          (unsigned long long)hash_bytes(identity, strlen(identity))));
    /* Programs that work under nvcc pun types, pass unset values and fall off a function's end. */
    words_add(b->mem, &command,
              "-fno-strict-aliasing -fno-strict-return -Xclang -no-enable-noundef-analysis");
    VEC_PUSH(b->mem, command, s->path);
    return command;
}

/* Runs clang's front end on one side. Errors that can be mended are not shown. */
static status compile_to_ir(build *b, source_file *s, code_side side, words flags,
                            const char *bitcode, diag *d)
{
    const char *log = toolchain_temporary(&b->tools, ".log");
    words command = clang_for(b, s, side);
    words_append(b->mem, &command, flags);
    words_add(b->mem, &command, "-Xclang -disable-llvm-passes -c -emit-llvm");
    VEC_PUSH(b->mem, command, arena_printf(b->mem, "-o%s", bitcode));
    status st = run(b, command, log, d);
    str messages;
    diag ignored;
    if (file_read(b->mem, log, &messages, &ignored) != ST_OK)
        return st;
    b->has_mended = st != ST_OK && dialect_mend(&b->tools, s, messages.at);
    if (!b->has_mended)
        fputs(messages.at, stderr);
    return st;
}

static status add_machine_code(build *b, const char *ptx, const char *machine, words *fatbinary,
                               diag *d)
{
    const char *cubin = toolchain_temporary(&b->tools, ".cubin");
    words ptxas = toolkit_command(b, "ptxas");
    const char *own[] = {"-lineinfo", arena_printf(b->mem, "-arch=sm_%s", machine), ptx, "-o",
                         cubin};
    words_append(b->mem, &ptxas, (words){own, COUNT_OF(own)});
    arithmetic_tell_ptxas(b->mem, &b->args, &ptxas);
    words_append(b->mem, &ptxas, b->args.ptxas);
    words_add(b->mem, &ptxas, b->args.relocatable ? "--compile-only" : "");
    VEC_PUSH(b->mem, *fatbinary,
             arena_printf(b->mem, "--image3=kind=elf,sm=%s,file=%s", machine, cubin));
    return run(b, ptxas, NULL, d);
}

/* The PTX is added whether or not it is asked for, since the checks need it. */
static status add_images(build *b, source_file *s, const architecture *a, words *fatbinary, diag *d)
{
    const char *bitcode = toolchain_temporary(&b->tools, ".bc");
    const char *ptx = toolchain_temporary(&b->tools, ".ptx");
    s->args.arch = arena_printf(b->mem, "sm_%s", a->name);
    words flags = words_split(b->mem, "-w -O3 -gline-directives-only -fno-discard-value-names");
    arithmetic_tell_clang(b->mem, &b->args, &flags);
    status st = compile_to_ir(b, s, SIDE_DEVICE, flags, bitcode, d);
    if (st == ST_OK)
        st = device_compile(b->mem, bitcode, s->args.arch, ptx, d);
    for (size_t i = 0; i < a->machines.count && st == ST_OK; i++)
        st = add_machine_code(b, ptx, a->machines.at[i], fatbinary, d);
    VEC_PUSH(b->mem, *fatbinary,
             arena_printf(b->mem, "--image3=kind=ptx,sm=%s,file=%s", a->name, ptx));
    return st;
}

static const char *with_suffix(build *b, const char *path, const char *suffix)
{
    const char *dot = strrchr(basename(path), '.');
    size_t length = dot ? (size_t)(dot - path) : strlen(path);
    return arena_printf(b->mem, "%.*s%s", (int)length, path, suffix);
}

/* The last value of an option of the -M family, or NULL. */
static const char *dependency_option(const build *b, const char *name)
{
    const char *value = NULL;
    VEC_EACH (option, b->args.dependencies)
        if (text_starts_with(*option, name))
            value = *option + strlen(name);
    return value;
}

/* clang would name the list and its target after the bitcode. */
static void ask_for_dependencies(build *b, const char *object, words *flags)
{
    words_append(b->mem, flags, b->args.dependencies);
    if (b->args.dependencies.count && !dependency_option(b, "-MF"))
        VEC_PUSH(b->mem, *flags, arena_printf(b->mem, "-MF%s", with_suffix(b, object, ".d")));
    if (b->args.dependencies.count && !dependency_option(b, "-MT"))
        VEC_PUSH(b->mem, *flags, arena_printf(b->mem, "-MQ%s", object));
}

static status compile_host(build *b, source_file *s, const char *fatbin, const char *object,
                           diag *d)
{
    const char *bitcode = toolchain_temporary(&b->tools, ".bc");
    words common = {0}, front = {0}, back = {0};
    words_append(b->mem, &common, b->args.host);
    words_add(b->mem, &common,
              "-Wno-unknown-warning-option -Wno-unused-command-line-argument -Wno-error");
    words_add(b->mem, &front, "-Xclang -fcuda-include-gpubinary -Xclang");
    VEC_PUSH(b->mem, front, fatbin);
    words_append(b->mem, &front, common);
    ask_for_dependencies(b, object, &front);
    status st = compile_to_ir(b, s, SIDE_HOST, front, bitcode, d);
    if (st == ST_OK)
        st = host_adjust(b->mem, bitcode, d);
    const char *own[] = {b->tools.clang, "-c", bitcode, "-o", object};
    words_append(b->mem, &back, (words){own, COUNT_OF(own)});
    words_append(b->mem, &back, common);
    return st == ST_OK ? run(b, back, NULL, d) : st;
}

static status compile_sides(build *b, source_file *s, const char *object, diag *d)
{
    const char *fatbin = toolchain_temporary(&b->tools, ".fatbin");
    words fatbinary = toolkit_command(b, "fatbinary");
    VEC_PUSH(b->mem, fatbinary, arena_printf(b->mem, "--create=%s", fatbin));
    words_add(b->mem, &fatbinary,
              b->args.relocatable ? "-64 --cmdline=--compile-only --device-c" : "-64");
    status st = ST_OK;
    for (size_t i = 0; i < b->architectures.count && st == ST_OK; i++)
        st = add_images(b, s, &b->architectures.at[i], &fatbinary, d);
    if (st == ST_OK)
        st = run(b, fatbinary, NULL, d);
    return st == ST_OK ? compile_host(b, s, fatbin, object, d) : st;
}

static status compile(build *b, const char *file, const char *object, diag *d)
{
    source_file s = {.path = file,
                     .language = LANGUAGE_CUDA,
                     .args = b->args,
                     .architecture_list = architectures_list(b->mem, b->architectures)};
    s.args.language = (words){0};
    words_append(b->mem, &s.args.language, b->args.language);
    status st;
    do { /* Both sides must see the same source. */
        b->has_mended = false;
        st = compile_sides(b, &s, object, d);
    } while (b->has_mended);
    return st;
}

static const char *object_for(build *b, const char *file)
{
    if (!b->args.compile_only)
        return toolchain_temporary(&b->tools, ".o");
    return b->args.output ? b->args.output : with_suffix(b, basename(file), ".o");
}

/* CMake identifies its compiler by nvcc's own macros and verbose output. */
static bool is_ours(const build *b, const char *file)
{
    return source_language_of(file, &b->args) == LANGUAGE_CUDA &&
           !text_starts_with(basename(file), "CMakeCUDACompiler");
}

/* Compiles each CUDA source, and puts its object in its place in nvcc's command. */
static status compile_all(build *b, words *rest, diag *d)
{
    status st = ST_OK;
    for (size_t i = 0, input = 0; i < b->args.all.count && st == ST_OK; i++) {
        const char *word = b->args.all.at[i];
        while (input < b->args.inputs.count && !is_ours(b, b->args.inputs.at[input]))
            input++;
        if (input < b->args.inputs.count && word == b->args.inputs.at[input]) {
            const char *object = object_for(b, word);
            st = compile(b, word, object, d);
            input++;
            if (!b->args.compile_only)
                VEC_PUSH(b->mem, *rest, object);
        } else if (text_is(word, "-x") || text_is(word, "--x")) {
            i++;
        } else if (!text_starts_with(word, "-x=") && !text_starts_with(word, "--x=")) {
            VEC_PUSH(b->mem, *rest, word);
        }
    }
    return st;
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

static status build_all(build *b, diag *d)
{
    words rest = {0};
    size_t ours = 0;
    VEC_PUSH(b->mem, rest, b->nvcc ? b->nvcc : toolkit_command(b, "nvcc").at[0]);
    VEC_EACH (input, b->args.inputs)
        ours += is_ours(b, *input);
    if (!ours) {
        b->args.verbose = false;
        words_append(b->mem, &rest, b->arguments);
        return run(b, rest, NULL, d);
    }
    if (b->args.unknown.count)
        return DIAG(d, ST_UNSUPPORTED, "cannot take the option '%s'", b->args.unknown.at[0]);
    if (b->args.compile_only && b->args.output && b->args.inputs.count > 1)
        return DIAG(d, ST_BAD_INPUT, "-c with -o takes one source file");
    arithmetic_tell_llvm(&b->args);
    status st = choose_architectures(b, d);
    if (st == ST_OK)
        st = ask_build_number(b, d);
    if (st == ST_OK)
        st = compile_all(b, &rest, d);
    return st != ST_OK || (b->args.compile_only && ours == b->args.inputs.count)
               ? st
               : run(b, rest, NULL, d);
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
