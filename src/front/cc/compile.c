/* Compiles one CUDA source through clang, to an object with exact marks. */
#include "base/map.h"
#include "front/cc/arithmetic.h"
#include "front/cc/build.h"
#include "front/cc/passes.h"
#include "front/dialect.h"

#include <stdio.h>

typedef struct {
    build *build;
    source_file source;
    const char *bitcode, *ptx; /* of the side and architecture at hand */
    strbuf warnings;
    bool has_mended; /* the source, after it failed */
} unit;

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
    /* Later versions mangle some templates, such as PyTorch's data_ptr, unlike GCC. */
    words_add(b->mem, &command, "-fclang-abi-compat=17");
    VEC_PUSH(b->mem, command, s->path);
    return command;
}

/* A step whose warnings the user should see, if the source is marked in the end. */
static status run_step(unit *u, words command, diag *d)
{
    status st = step_capture(u->build, command, d);
    if (st == ST_OK)
        strbuf_puts(&u->warnings, u->build->messages);
    return st;
}

/* Runs clang's front end on one side. */
static status compile_to_ir(unit *u, code_side side, words flags, diag *d)
{
    build *b = u->build;
    u->bitcode = toolchain_temporary(&b->tools, ".bc");
    words command = clang_for(b, &u->source, side);
    words_append(b->mem, &command, flags);
    words_add(b->mem, &command, "-Xclang -disable-llvm-passes -c -emit-llvm");
    VEC_PUSH(b->mem, command, arena_printf(b->mem, "-o%s", u->bitcode));
    status st = run_step(u, command, d);
    u->has_mended = b->tool_status && dialect_mend(&b->tools, &u->source, b->messages);
    return st;
}

static status write_ptx(void *context, diag *d)
{
    const unit *u = context;
    return device_compile(u->build->mem, u->bitcode, u->source.args.arch, u->ptx, d);
}

static status adjust_host(void *context, diag *d)
{
    const unit *u = context;
    return host_adjust(u->build->mem, u->bitcode, d);
}

static status add_machine_code(unit *u, const char *machine, words *fatbinary, diag *d)
{
    build *b = u->build;
    const char *cubin = toolchain_temporary(&b->tools, ".cubin");
    words ptxas = toolkit_command(b, "ptxas");
    const char *own[] = {"-lineinfo", arena_printf(b->mem, "-arch=sm_%s", machine), u->ptx, "-o",
                         cubin};
    words_append(b->mem, &ptxas, (words){own, COUNT_OF(own)});
    arithmetic_tell_ptxas(b->mem, &b->args, &ptxas);
    words_append(b->mem, &ptxas, b->args.ptxas);
    words_add(b->mem, &ptxas, b->args.relocatable ? "--compile-only" : "");
    VEC_PUSH(b->mem, *fatbinary,
             arena_printf(b->mem, "--image3=kind=elf,sm=%s,file=%s", machine, cubin));
    return run_step(u, ptxas, d);
}

/* The PTX is added whether or not it is asked for, since the checks need it. */
static status add_images(unit *u, const architecture *a, words *fatbinary, diag *d)
{
    build *b = u->build;
    u->ptx = toolchain_temporary(&b->tools, ".ptx");
    u->source.args.arch = arena_printf(b->mem, "sm_%s", a->name);
    words flags = words_split(b->mem, "-w -O3 -gline-directives-only -fno-discard-value-names");
    arithmetic_tell_clang(b->mem, &b->args, &flags);
    status st = compile_to_ir(u, SIDE_DEVICE, flags, d);
    if (st == ST_OK)
        st = step_isolate(b, write_ptx, u, d);
    for (size_t i = 0; i < a->machines.count && st == ST_OK; i++)
        st = add_machine_code(u, a->machines.at[i], fatbinary, d);
    VEC_PUSH(b->mem, *fatbinary,
             arena_printf(b->mem, "--image3=kind=ptx,sm=%s,file=%s", a->name, u->ptx));
    return st;
}

const char *path_with_suffix(arena *mem, const char *path, const char *suffix)
{
    const char *dot = strrchr(basename(path), '.');
    size_t length = dot ? (size_t)(dot - path) : strlen(path);
    return arena_printf(mem, "%.*s%s", (int)length, path, suffix);
}

const char *dependency_option(const build *b, const char *name)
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
        VEC_PUSH(b->mem, *flags,
                 arena_printf(b->mem, "-MF%s", path_with_suffix(b->mem, object, ".d")));
    if (b->args.dependencies.count && !dependency_option(b, "-MT"))
        VEC_PUSH(b->mem, *flags, arena_printf(b->mem, "-MQ%s", object));
}

static status compile_host(unit *u, const char *fatbin, const char *object, diag *d)
{
    build *b = u->build;
    words common = {0}, front = {0}, back = {0};
    words_append(b->mem, &common, b->args.host);
    words_add(b->mem, &common,
              "-Wno-unknown-warning-option -Wno-unused-command-line-argument -Wno-error "
              "-Wno-ignored-optimization-argument");
    words_add(b->mem, &front, "-Xclang -fcuda-include-gpubinary -Xclang");
    VEC_PUSH(b->mem, front, fatbin);
    words_append(b->mem, &front, common);
    ask_for_dependencies(b, object, &front);
    status st = compile_to_ir(u, SIDE_HOST, front, d);
    if (st == ST_OK)
        st = step_isolate(b, adjust_host, u, d);
    const char *own[] = {b->tools.clang, "-c", u->bitcode, "-o", object};
    words_append(b->mem, &back, (words){own, COUNT_OF(own)});
    words_append(b->mem, &back, common);
    return st == ST_OK ? run_step(u, back, d) : st;
}

static status compile_sides(unit *u, const char *object, diag *d)
{
    build *b = u->build;
    const char *fatbin = toolchain_temporary(&b->tools, ".fatbin");
    words fatbinary = toolkit_command(b, "fatbinary");
    VEC_PUSH(b->mem, fatbinary, arena_printf(b->mem, "--create=%s", fatbin));
    words_add(b->mem, &fatbinary,
              b->args.relocatable ? "-64 --cmdline=--compile-only --device-c" : "-64");
    status st = ST_OK;
    for (size_t i = 0; i < b->architectures.count && st == ST_OK; i++)
        st = add_images(u, &b->architectures.at[i], &fatbinary, d);
    if (st == ST_OK)
        st = run_step(u, fatbinary, d);
    return st == ST_OK ? compile_host(u, fatbin, object, d) : st;
}

status compile_marked(build *b, const char *file, const char *object, diag *d)
{
    unit u = {b, .source = {.path = file,
                            .language = LANGUAGE_CUDA,
                            .args = b->args,
                            .architecture_list = architectures_list(b->mem, b->architectures)}};
    u.source.args.language = (words){0};
    words_append(b->mem, &u.source.args.language, b->args.language);
    status st;
    do { /* Both sides must see the same source. */
        strbuf_free(&u.warnings);
        u.has_mended = false;
        st = compile_sides(&u, object, d);
    } while (u.has_mended);
    strbuf_puts(&u.warnings, u.source.remark ? u.source.remark : "");
    if (st == ST_OK)
        fputs(u.warnings.at, stderr);
    strbuf_free(&u.warnings);
    return st;
}
