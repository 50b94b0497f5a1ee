/* Left alone, clang takes square roots approximately and fuses nothing inside libdevice. */
#include "front/cc/arithmetic.h"

#include <llvm-c/Support.h>

/* Without optimisation, nvcc fuses no product with a sum. */
static bool contracts(const nvcc_args *args)
{
    return !args->device_debug && choice_or(args->math.contracts, true);
}

void arithmetic_tell_clang(arena *mem, const nvcc_args *args, words *command)
{
    /* The functions that -use_fast_math replaces, beyond those that clang's option does. */
    static const char *const replaced[] = {"expf", "exp10f", "log10f", "powf", "tanf", "tanhf"};
    if (!contracts(args))
        VEC_PUSH(mem, *command, "-ffp-contract=off");
    if (choice_or(args->math.flushes_denormals, args->math.is_fast))
        VEC_PUSH(mem, *command, "-fgpu-flush-denormals-to-zero");
    if (!args->math.is_fast)
        return;
    VEC_PUSH(mem, *command, "-fgpu-approx-transcendentals");
    for (size_t i = 0; i < COUNT_OF(replaced); i++)
        VEC_PUSH(mem, *command, arena_printf(mem, "-D__nv_%1$s=__nv_fast_%1$s", replaced[i]));
}

void arithmetic_tell_ptxas(arena *mem, const nvcc_args *args, words *command)
{
    if (!contracts(args))
        VEC_PUSH(mem, *command, "--fmad=false");
}

static const char *division_option(math_options math)
{
    if (choice_or(math.precise_division, !math.is_fast))
        return "-nvptx-prec-divf32=2";
    return math.is_fast ? "-nvptx-prec-divf32=0" : "-nvptx-prec-divf32=1";
}

void arithmetic_tell_llvm(const nvcc_args *args)
{
    bool precise_root = choice_or(args->math.precise_square_root, !args->math.is_fast);
    const char *options[] = {
        "warpsan cc",
        division_option(args->math),
        precise_root ? "-nvptx-prec-sqrtf32=1" : "-nvptx-prec-sqrtf32=0",
        precise_root ? "-nvvm-reflect-add=__CUDA_PREC_SQRT=1"
                     : "-nvvm-reflect-add=__CUDA_PREC_SQRT=0",
        contracts(args) ? "-nvptx-fma-level=2" : "-nvptx-fma-level=0",
    };
    LLVMParseCommandLineOptions(COUNT_OF(options), options, NULL);
}
