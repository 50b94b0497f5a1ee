/* Finds clang and the CUDA toolkit, builds clang's commands and runs them. */
#include "front/clang.h"

#include "base/file.h"
#include "front/macros.h"

#include <libgen.h>
#include <limits.h>
#include <llvm-c/IRReader.h>
#include <llvm-c/Transforms/PassBuilder.h>
#include <unistd.h>

static const char *find_on_path(arena *mem, const char *name)
{
    char *path = arena_alloc(mem, PATH_MAX);
    return command_find(name, path) ? path : NULL;
}

/* The real folder that holds `path`, or NULL. */
static char *folder_of(arena *mem, const char *path)
{
    char *real = path ? realpath(path, arena_alloc(mem, PATH_MAX)) : NULL;
    return real ? dirname(real) : NULL;
}

static const char *find_cuda(arena *mem, const char *nvcc, const char *own_folder)
{
    const char *bin = folder_of(mem, find_on_path(mem, "nvcc"));
    const char *homes[] = {folder_of(mem, folder_of(mem, nvcc)),
                           getenv("CUDA_HOME"),
                           getenv("CUDA_PATH"),
                           folder_of(mem, bin),
                           "/usr/local/cuda",
                           arena_printf(mem, "%s/../../deps/cuda", own_folder)};
    for (size_t i = 0; i < COUNT_OF(homes); i++)
        if (homes[i] && access(arena_printf(mem, "%s/include/cuda_runtime.h", homes[i]), R_OK) == 0)
            return homes[i];
    return NULL;
}

static status read_version(toolchain *t, diag *d)
{
    static const char definition[] = "#define CUDART_VERSION";
    const char *path = arena_printf(t->mem, "%s/include/cuda_runtime_api.h", t->cuda_home);
    str header;
    status st = file_read(t->mem, path, &header, d);
    if (st != ST_OK)
        return st;
    const char *found = strstr(header.at, definition);
    if (!found)
        return DIAG(d, ST_BAD_INPUT, "%s does not give the toolkit's version", path);
    unsigned long version = strtoul(found + strlen(definition), NULL, 10);
    t->version = (toolkit_version){.major = version / 1000, .minor = version % 1000 / 10};
    return ST_OK;
}

status toolchain_open(arena *mem, const char *nvcc, toolchain *out, diag *d)
{
    *out = (toolchain){.mem = mem, .clang = getenv("WARPSAN_CLANG")};
    const char *own = folder_of(mem, "/proc/self/exe");
    out->own_folder = own ? own : ".";
    out->cuda_home = find_cuda(mem, nvcc, out->own_folder);
    if (!out->clang)
        out->clang = find_on_path(mem, "clang-22");
    if (!out->clang && access(WARPSAN_CLANG, X_OK) == 0)
        out->clang = WARPSAN_CLANG;
    if (!out->clang)
        return DIAG(d, ST_NOT_FOUND, "cannot find clang 22; install it or set WARPSAN_CLANG");
    if (!out->cuda_home)
        return DIAG(d, ST_NOT_FOUND, "cannot find the CUDA toolkit's headers; set CUDA_HOME");
    out->prelude = arena_printf(mem, "%s/include/crt/warpsan_prelude.h", out->own_folder);
    status st = read_version(out, d);
    return st == ST_OK ? scratch_create(mem, &out->scratch, d) : st;
}

void toolchain_close(toolchain *t)
{
    scratch_remove();
    t->scratch = NULL;
}

const char *toolchain_temporary(toolchain *t, const char *suffix)
{
    return arena_printf(t->mem, "%s/%u%s", t->scratch, t->files_named++, suffix);
}

static void add_cuda_flags(toolchain *t, words *command, const source_file *s, code_side side)
{
    VEC_PUSH(t->mem, *command, arena_printf(t->mem, "--cuda-path=%s", t->cuda_home));
    VEC_PUSH(t->mem, *command, arena_printf(t->mem, "--cuda-gpu-arch=%s", source_architecture(s)));
    VEC_PUSH(t->mem, *command, arena_printf(t->mem, "-include%s", t->prelude));
    words_add(t->mem, command, side == SIDE_HOST ? "--cuda-host-only" : "--cuda-device-only");
    words_add(t->mem, command, "--no-offload-new-driver -Wno-unknown-cuda-version");
    if (s->args.relocatable)
        words_add(t->mem, command, "-fgpu-rdc");
    macros_add(t, s, side, command);
}

words clang_command(toolchain *t, const source_file *s, code_side side)
{
    /* What nvcc and GCC only warn about must not stop clang. */
    static const char *const dialects[] = {
        [LANGUAGE_C] = "-x c -Wno-implicit-function-declaration -Wno-implicit-int "
                       "-Wno-int-conversion -Wno-incompatible-pointer-types -Wno-return-mismatch",
        [LANGUAGE_CXX] =
            "-x c++ -Wno-c++11-narrowing -Wno-register -Wno-reserved-user-defined-literal",
        [LANGUAGE_CUDA] =
            "-x cuda -ferror-limit=0 -Wno-c++11-narrowing -Wno-register -Wno-invalid-constexpr "
            "-Wno-reserved-user-defined-literal -Wno-missing-template-arg-list-after-template-kw",
    };
    words command = {0};
    VEC_PUSH(t->mem, command, t->clang);
    words_add(t->mem, &command, dialects[s->language]);
    if (s->language == LANGUAGE_CUDA)
        add_cuda_flags(t, &command, s, side);
    VEC_EACH (flag, s->args.language) {
        bool is_standard = text_starts_with(*flag, "-std=");
        if (s->language == LANGUAGE_CUDA && macros_is_option(*flag))
            continue;
        if (!is_standard || (s->language == LANGUAGE_C) == !strstr(*flag, "++"))
            VEC_PUSH(t->mem, command, *flag);
    }
    VEC_PUSH(t->mem, command, arena_printf(t->mem, "-isystem%s/include/cccl", t->cuda_home));
    VEC_PUSH(t->mem, command, arena_printf(t->mem, "-isystem%s/include", t->cuda_home));
    return command;
}

void clang_ask_for_ir(const toolchain *t, words *command, code_side side, const char *output)
{
    words_add(t->mem, command,
              "-g -O1 -Xclang -disable-llvm-passes -fno-discard-value-names -c -emit-llvm");
    /* Whoever only reads a program need not know the options that nvcc wants for these. */
    words_add(t->mem, command, "-D__CUDACC_EXTENDED_LAMBDA__ -D__CUDACC_RELAXED_CONSTEXPR__");
    if (side == SIDE_DEVICE)
        words_add(t->mem, command, "--cuda-noopt-device-debug");
    VEC_PUSH(t->mem, *command, arena_printf(t->mem, "-o%s", output));
}

status module_load(LLVMContextRef context, const char *path, LLVMModuleRef *out, diag *d)
{
    LLVMMemoryBufferRef bytes = NULL;
    char *message = NULL;
    bool failed = LLVMCreateMemoryBufferWithContentsOfFile(path, &bytes, &message) ||
                  LLVMParseIRInContext2(context, bytes, out, &message);
    status st = failed ? DIAG(d, ST_BAD_INPUT, "cannot read clang's output: %s", message) : ST_OK;
    LLVMDisposeMessage(message);
    if (bytes)
        LLVMDisposeMemoryBuffer(bytes);
    return st;
}

status module_run_passes(LLVMModuleRef module, const char *passes,
                         LLVMTargetMachineRef machine_or_null, diag *d)
{
    LLVMPassBuilderOptionsRef options = LLVMCreatePassBuilderOptions();
    LLVMErrorRef error = LLVMRunPasses(module, passes, machine_or_null, options);
    LLVMDisposePassBuilderOptions(options);
    if (!error)
        return ST_OK;
    char *message = LLVMGetErrorMessage(error);
    diag_set(d, "LLVM failed: %s", message);
    LLVMDisposeErrorMessage(message);
    return ST_UNSUPPORTED;
}
