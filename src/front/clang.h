/* Runs clang on CUDA, C and C++ sources, and loads the LLVM IR that it writes. */
#ifndef WARPSAN_FRONT_CLANG_H
#define WARPSAN_FRONT_CLANG_H

#include "front/process.h"
#include "front/source.h"

#include <llvm-c/Core.h>
#include <llvm-c/TargetMachine.h>

typedef struct {
    unsigned major, minor;
    unsigned build; /* 0 unless nvcc has been asked */
} toolkit_version;

typedef struct {
    arena *mem;
    const char *clang, *cuda_home;
    const char *own_folder; /* lib/warpsan */
    const char *prelude;    /* the header that makes clang take what nvcc takes */
    const char *scratch;    /* a private folder */
    toolkit_version version;
    unsigned files_named;
    bool verbose; /* print each command */
} toolchain;

typedef enum { SIDE_HOST, SIDE_DEVICE } code_side;

/* `nvcc`, which may be NULL, chooses the toolkit. */
status toolchain_open(arena *mem, const char *nvcc, toolchain *out, diag *d);
void toolchain_close(toolchain *t);
const char *toolchain_temporary(toolchain *t, const char *suffix);

/* The start of a clang command for one side of a source: its language, macros and folders. */
words clang_command(toolchain *t, const source_file *s, code_side side);

/* Adds what makes clang write unoptimised bitcode with names and debug records. */
void clang_ask_for_ir(const toolchain *t, words *command, code_side side, const char *output);

status module_load(LLVMContextRef context, const char *path, LLVMModuleRef *out, diag *d);
status module_run_passes(LLVMModuleRef module, const char *passes,
                         LLVMTargetMachineRef machine_or_null, diag *d);

#endif
