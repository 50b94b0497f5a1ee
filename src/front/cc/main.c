/* `warpsan cc`: compiles CUDA sources through clang, with exact marks, and leaves the rest of the
 * command (other sources, device linking, linking) to nvcc. */
#include "base/file.h"
#include "base/map.h"
#include "front/cc/device.h"
#include "front/dialect.h"

#include <stdio.h>
#include <unistd.h>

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
    words architectures;
    int tool_status; /* of the tool that failed, which has said why */
} build;

static void add(build *b, words *command, const char *text)
{
    words_append(b->mem, command, words_split(b->mem, text));
}

static const char *base_name(const char *file)
{
    const char *slash = strrchr(file, '/');
    return slash ? slash + 1 : file;
}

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

static void add_architectures(build *b, const char *text)
{
    for (size_t length; (text = strpbrk(text, "0123456789")); text += length) {
        length = strspn(text, "0123456789af");
        const char *arch = arena_printf(b->mem, "sm_%.*s", (int)length, text);
        bool is_new = true;
        VEC_EACH (known, b->architectures)
            is_new &= !text_is(*known, arch);
        if (is_new)
            VEC_PUSH(b->mem, b->architectures, arch);
    }
}

/* Each architecture that is named gets both machine code and the PTX that it came from. */
static status choose_architectures(build *b, diag *d)
{
    VEC_EACH (target, b->args.targets) {
        const char *log = toolchain_temporary(&b->tools, ".log");
        str found = str_of(*target);
        if (strstr(*target, "=all") || strstr(*target, "lto_"))
            return DIAG(d, ST_UNSUPPORTED, "cannot take '%s'; name each architecture", *target);
        if (strstr(*target, "native") &&
            (run(b, toolkit_command(b, "__nvcc_device_query"), log, d) != ST_OK ||
             file_read(b->mem, log, &found, d) != ST_OK)) {
            b->tool_status = 0;
            return DIAG(d, ST_NOT_FOUND, "'%s' finds no GPU; name an architecture", *target);
        }
        add_architectures(b, found.at);
    }
    if (!b->architectures.count)
        add_architectures(b, "75");
    return ST_OK;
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
    VEC_PUSH(b->mem, command, s->path);
    return command;
}

static status compile_to_ir(build *b, source_file *s, const char *bitcode, diag *d)
{
    const char *log = toolchain_temporary(&b->tools, ".log");
    words command = clang_for(b, s, SIDE_DEVICE);
    add(b, &command,
        "-w -O3 -Xclang -disable-llvm-passes -gline-directives-only -fno-discard-value-names -c "
        "-emit-llvm");
    words_append(b->mem, &command, b->args.device);
    VEC_PUSH(b->mem, command, arena_printf(b->mem, "-o%s", bitcode));
    status st = run(b, command, log, d);
    str messages;
    diag ignored;
    if (st == ST_OK || file_read(b->mem, log, &messages, &ignored) != ST_OK)
        return st;
    if (dialect_mend(&b->tools, s, messages.at))
        return compile_to_ir(b, s, bitcode, d);
    fputs(messages.at, stderr);
    return st;
}

static status add_images(build *b, source_file *s, words *fatbinary, diag *d)
{
    const char *arch = s->args.arch, *bitcode = toolchain_temporary(&b->tools, ".bc");
    const char *ptx = toolchain_temporary(&b->tools, ".ptx"),
               *cubin = toolchain_temporary(&b->tools, ".cubin");
    words ptxas = toolkit_command(b, "ptxas");
    const char *own[] = {"-lineinfo", "-arch", arch, ptx, "-o", cubin};
    words_append(b->mem, &ptxas, (words){own, COUNT_OF(own)});
    words_append(b->mem, &ptxas, b->args.ptxas);
    add(b, &ptxas, b->args.relocatable ? "--compile-only" : "");
    const char *number = arch + strlen("sm_");
    VEC_PUSH(b->mem, *fatbinary,
             arena_printf(b->mem, "--image3=kind=elf,sm=%s,file=%s", number, cubin));
    VEC_PUSH(b->mem, *fatbinary,
             arena_printf(b->mem, "--image3=kind=ptx,sm=%s,file=%s", number, ptx));
    status st = compile_to_ir(b, s, bitcode, d);
    if (st == ST_OK)
        st = device_compile(b->mem, bitcode, arch, ptx, d);
    return st == ST_OK ? run(b, ptxas, NULL, d) : st;
}

static status compile(build *b, const char *file, const char *object, diag *d)
{
    source_file s = {file, NULL, LANGUAGE_CUDA, b->args};
    s.args.language = (words){0};
    words_append(b->mem, &s.args.language, b->args.language);
    const char *fatbin = toolchain_temporary(&b->tools, ".fatbin");
    words fatbinary = toolkit_command(b, "fatbinary");
    VEC_PUSH(b->mem, fatbinary, arena_printf(b->mem, "--create=%s", fatbin));
    add(b, &fatbinary, b->args.relocatable ? "-64 --cmdline=--compile-only --device-c" : "-64");
    status st = ST_OK;
    for (size_t i = 0; i < b->architectures.count && st == ST_OK; i++) {
        s.args.arch = b->architectures.at[i];
        st = add_images(b, &s, &fatbinary, d);
    }
    if (st == ST_OK)
        st = run(b, fatbinary, NULL, d);
    words host = clang_for(b, &s, SIDE_HOST);
    const char *own[] = {"-Xclang", "-fcuda-include-gpubinary", "-Xclang", fatbin, "-c", "-o",
                         object};
    words_append(b->mem, &host, (words){own, COUNT_OF(own)});
    words_append(b->mem, &host, b->args.host);
    words_append(b->mem, &host, b->args.dependencies);
    add(b, &host, "-Wno-unknown-warning-option -Wno-unused-command-line-argument -Wno-error");
    return st == ST_OK ? run(b, host, NULL, d) : st;
}

static const char *object_for(build *b, const char *file)
{
    if (!b->args.compile_only)
        return toolchain_temporary(&b->tools, ".o");
    const char *name = base_name(file);
    return b->args.output ? b->args.output
                          : arena_printf(b->mem, "%.*s.o", (int)(strrchr(name, '.') - name), name);
}

/* CMake identifies its compiler by nvcc's own macros and verbose output. */
static bool is_ours(const build *b, const char *file)
{
    return source_language_of(file, &b->args) == LANGUAGE_CUDA &&
           !text_starts_with(base_name(file), "CMakeCUDACompiler");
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
    status st = choose_architectures(b, d);
    if (st == ST_OK)
        st = compile_all(b, &rest, d);
    return st != ST_OK || (b->args.compile_only && ours == b->args.inputs.count)
               ? st
               : run(b, rest, NULL, d);
}

int main(int argc, char **argv)
{
    build b = {arena_create(), .arguments = {(const char **)argv + 1, (size_t)argc - 1}};
    if (argc < 2 || text_is(argv[1], "--help") || text_is(argv[1], "-h")) {
        fputs(usage, argc < 2 ? stderr : stdout);
        return argc < 2 ? EXIT_USAGE : EXIT_SUCCESS;
    }
    if (text_is(base_name(argv[1]), "nvcc")) {
        b.nvcc = *b.arguments.at++;
        b.arguments.count--;
    }
    diag d;
    status st = nvcc_args_parse(b.mem, b.arguments, NULL, &b.args, &d);
    if (st == ST_OK)
        st = toolchain_open(b.mem, b.nvcc, &b.tools, &d);
    if (st == ST_OK)
        st = build_all(&b, &d);
    toolchain_close(&b.tools);
    if (st != ST_OK && !b.tool_status)
        fprintf(stderr, "warpsan cc: %s\n", d.message);
    return st == ST_OK ? EXIT_SUCCESS : b.tool_status ? b.tool_status : EXIT_USAGE;
}
