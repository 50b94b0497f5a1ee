/* Finds clang and the CUDA toolkit, builds clang's commands and runs them. */
#include "front/clang.h"

#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <libgen.h>
#include <limits.h>
#include <llvm-c/IRReader.h>
#include <llvm-c/Transforms/PassBuilder.h>
#include <spawn.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

static const char *find_on_path(arena *mem, const char *name)
{
    for (const char *at = getenv("PATH"); at && *at; at += *at == ':') {
        int length = (int)strcspn(at, ":");
        const char *path = arena_printf(mem, "%.*s/%s", length, at, name);
        if (access(path, X_OK) == 0)
            return path;
        at += length;
    }
    return NULL;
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

/* NVIDIA's tools take lists of temporary files apart at commas, and pass them through a shell. */
static void avoid_odd_temporary_folder(void)
{
    const char *folder = getenv("TMPDIR");
    if (folder && (!*folder || strpbrk(folder, ",;\"'`$\\ ")))
        unsetenv("TMPDIR");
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
    avoid_odd_temporary_folder();
    const char *temporary = getenv("TMPDIR");
    out->prelude = arena_printf(mem, "%s/include/crt/warpsan_prelude.h", out->own_folder);
    char *scratch = arena_printf(mem, "%s/warpsan-XXXXXX", temporary ? temporary : "/tmp");
    if (!mkdtemp(scratch))
        return DIAG(d, ST_SYSTEM, "cannot create %s: %s", scratch, strerror(errno));
    out->scratch = realpath(scratch, arena_alloc(mem, PATH_MAX));
    return ST_OK;
}

static int remove_entry(const char *path, const struct stat *info, int type, struct FTW *place)
{
    (void)info, (void)type, (void)place;
    return remove(path);
}

void toolchain_close(toolchain *t)
{
    if (t->scratch)
        nftw(t->scratch, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
    t->scratch = NULL;
}

const char *toolchain_temporary(toolchain *t, const char *suffix)
{
    return arena_printf(t->mem, "%s/%u%s", t->scratch, t->files_named++, suffix);
}

static void add_words(const toolchain *t, words *command, const char *text)
{
    words_append(t->mem, command, words_split(t->mem, text));
}

static void add_cuda_flags(const toolchain *t, words *command, const source_file *s, code_side side)
{
    const char *arch = s->args.arch ? s->args.arch : "sm_90";
    VEC_PUSH(t->mem, *command, arena_printf(t->mem, "--cuda-path=%s", t->cuda_home));
    VEC_PUSH(t->mem, *command, arena_printf(t->mem, "--cuda-gpu-arch=%s", arch));
    VEC_PUSH(t->mem, *command, arena_printf(t->mem, "-include%s", t->prelude));
    add_words(t, command, side == SIDE_HOST ? "--cuda-host-only" : "--cuda-device-only");
    add_words(t, command, "--no-offload-new-driver -Wno-unknown-cuda-version");
    if (s->args.relocatable)
        add_words(t, command, "-fgpu-rdc");
}

words clang_command(const toolchain *t, const source_file *s, code_side side)
{
    /* What nvcc and GCC only warn about must not stop clang. */
    static const char *const dialects[] = {
        [LANGUAGE_C] = "-x c -Wno-implicit-function-declaration -Wno-implicit-int "
                       "-Wno-int-conversion -Wno-incompatible-pointer-types -Wno-return-mismatch",
        [LANGUAGE_CXX] =
            "-x c++ -Wno-c++11-narrowing -Wno-register -Wno-reserved-user-defined-literal",
        [LANGUAGE_CUDA] =
            "-x cuda -Wno-c++11-narrowing -Wno-register -Wno-invalid-constexpr "
            "-Wno-reserved-user-defined-literal -Wno-missing-template-arg-list-after-template-kw",
    };
    words command = {0};
    VEC_PUSH(t->mem, command, t->clang);
    add_words(t, &command, dialects[s->language]);
    if (s->language == LANGUAGE_CUDA)
        add_cuda_flags(t, &command, s, side);
    VEC_EACH (flag, s->args.language) {
        bool is_standard = text_starts_with(*flag, "-std=");
        if (!is_standard || (s->language == LANGUAGE_C) == !strstr(*flag, "++"))
            VEC_PUSH(t->mem, command, *flag);
    }
    VEC_PUSH(t->mem, command, arena_printf(t->mem, "-isystem%s/include/cccl", t->cuda_home));
    VEC_PUSH(t->mem, command, arena_printf(t->mem, "-isystem%s/include", t->cuda_home));
    return command;
}

void clang_ask_for_ir(const toolchain *t, words *command, code_side side, const char *output)
{
    add_words(t, command,
              "-g -O1 -Xclang -disable-llvm-passes -fno-discard-value-names -c -emit-llvm");
    if (side == SIDE_DEVICE)
        add_words(t, command, "--cuda-noopt-device-debug");
    VEC_PUSH(t->mem, *command, arena_printf(t->mem, "-o%s", output));
}

status process_start(words command, const char *folder, const char *log, process *out, diag *d)
{
    char **argv = heap_alloc((command.count + 1) * sizeof *argv);
    memcpy((void *)argv, (const void *)command.at, command.count * sizeof *argv);
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    if (log) {
        posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
        posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, log, O_WRONLY | O_CREAT, 0600);
        posix_spawn_file_actions_adddup2(&actions, STDOUT_FILENO, STDERR_FILENO);
    }
    if (folder)
        posix_spawn_file_actions_addchdir_np(&actions, folder);
    out->name = command.at[0];
    int error = posix_spawnp(&out->pid, out->name, &actions, NULL, argv, environ);
    posix_spawn_file_actions_destroy(&actions);
    free((void *)argv);
    if (error)
        return DIAG(d, ST_SYSTEM, "cannot run %s%s%s: %s", out->name, folder ? " in " : "",
                    folder ? folder : "", strerror(error));
    return ST_OK;
}

int process_wait(process p)
{
    int outcome = 0;
    while (waitpid(p.pid, &outcome, 0) < 0)
        if (errno != EINTR)
            return EXIT_FAILURE;
    return WIFEXITED(outcome) ? WEXITSTATUS(outcome) : 128 + WTERMSIG(outcome);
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
