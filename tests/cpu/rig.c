/* Sets up the tests of the CPU driver, and runs them. */
#include "cpu/rig.h"

#include <stdlib.h>

const char rig_ptx[] = ".version 8.0\n.target sm_80\n.address_size 64\n"
                       ".visible .global .align 4 .u32 seed = 7;\n"
                       ".visible .global .attribute(.managed) .align 4 .u32 tally = 3;\n"
                       ".visible .entry add(.param .u64 p, .param .u32 n) {\n"
                       "  .reg .b64 %p; .reg .b32 %n;\n"
                       "  ld.param.u64 %p, [p]; ld.param.u32 %n, [n];\n"
                       "  red.global.add.u32 [%p], %n; ret;\n"
                       "}\n"
                       ".visible .entry await(.param .u64 p, .param .u32 n) {\n"
                       "  .reg .b64 %p; .reg .b32 %n, %seen; .reg .pred %differs;\n"
                       "  ld.param.u64 %p, [p]; ld.param.u32 %n, [n];\n"
                       "again:\n"
                       "  ld.volatile.global.u32 %seen, [%p]; setp.ne.u32 %differs, %seen, %n;\n"
                       "  @%differs bra again; ret;\n"
                       "}\n";

CUmodule rig_module;
CUfunction rig_add, rig_await;

int rig_start(void **state)
{
    WORKS(cuCtxCreate_v2((CUcontext *)state, 0, 0));
    WORKS(cuModuleLoadData(&rig_module, rig_ptx));
    WORKS(cuModuleGetFunction(&rig_add, rig_module, "add"));
    WORKS(cuModuleGetFunction(&rig_await, rig_module, "await"));
    return 0;
}

int rig_stop(void **state)
{
    return cuCtxDestroy_v2(*state);
}

CUresult launch(CUfunction function, CUdeviceptr address, unsigned n, CUstream stream)
{
    return cuLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, stream, (void *[]){&address, &n}, NULL);
}

CUdeviceptr new_word(unsigned value)
{
    CUdeviceptr address;
    WORKS(cuMemAlloc_v2(&address, sizeof value));
    WORKS(cuMemsetD32_v2(address, value, 1));
    return address;
}

unsigned read_word(CUdeviceptr address)
{
    unsigned value;
    WORKS(cuMemcpyDtoH_v2(&value, address, sizeof value));
    return value;
}

CUstream new_stream(unsigned flags)
{
    CUstream stream;
    WORKS(cuStreamCreate(&stream, flags));
    return stream;
}

int main(void)
{
    int count;
    setenv("WARPSAN_CPU_DEVICES", "2", 1);
    if (cuDeviceGetCount(&count) != CUDA_ERROR_NOT_INITIALIZED || cuInit(0))
        return 1;
    return test_memory() + test_modules() + test_streams() + test_graphs() != 0;
}
