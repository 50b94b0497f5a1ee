/* Modules, libraries, launches and entry points in the CPU driver. */
#include "cpu/rig.h"

#include <string.h>

#define HEADER ".version 8.0\n.target sm_80\n.address_size 64\n"

TEST(bad_ptx_is_explained_in_the_log)
{
    char log[200] = "";
    CUjit_option names[] = {CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES};
    void *values[] = {log, pointer_at(sizeof log)};
    CUmodule module;
    FAILS(cuModuleLoadDataEx(&module, HEADER ".entry k() {\nmov.u32 %r, ;\n}\n", 2, names, values),
          INVALID_PTX);
    assert_non_null(strstr(log, "line 5"));
    assert_int_equal(address_of(values[1]), strlen(log));
    FAILS(cuModuleLoad(&module, "no such file"), FILE_NOT_FOUND);
}

TEST(a_function_tells_its_name_and_parameters)
{
    const char *name;
    size_t offset, size;
    CUfunction missing;
    CUlibrary library;
    WORKS(cuFuncGetName(&name, rig_add));
    assert_string_equal(name, "add");
    WORKS(cuFuncGetParamInfo(rig_add, 1, &offset, &size));
    assert_true(offset == 8 && size == 4);
    FAILS(cuFuncGetParamInfo(rig_add, 2, &offset, &size), INVALID_VALUE);
    FAILS(cuModuleGetFunction(&missing, rig_module, "seed"), NOT_FOUND);
    FAILS(cuKernelGetLibrary(&library, (CUkernel)rig_add), INVALID_HANDLE);
}

TEST(a_library_has_variables_for_each_context_but_shares_managed_ones)
{
    CUlibrary library;
    CUkernel add;
    CUcontext other;
    CUdeviceptr seed, tally, other_seed, other_tally;
    WORKS(cuLibraryLoadData(&library, rig_ptx, NULL, NULL, 0, NULL, NULL, 0));
    WORKS(cuLibraryGetKernel(&add, library, "add"));
    WORKS(cuLibraryGetGlobal(&seed, NULL, library, "seed"));
    WORKS(cuLibraryGetManaged(&tally, NULL, library, "tally"));
    WORKS(launch((CUfunction)add, seed, 1, NULL));
    WORKS(launch((CUfunction)add, tally, 1, NULL));
    assert_int_equal(read_word(seed), 8);

    WORKS(cuCtxCreate_v2(&other, 0, 1));
    WORKS(cuLibraryGetGlobal(&other_seed, NULL, library, "seed"));
    WORKS(cuLibraryGetManaged(&other_tally, NULL, library, "tally"));
    assert_int_equal(read_word(other_seed), 7);
    assert_int_equal(other_tally, tally);
    assert_int_equal(read_word(tally), 4);
    WORKS(cuCtxDestroy_v2(other));
    WORKS(cuLibraryUnload(library));
    FAILS(launch((CUfunction)add, seed, 1, NULL), INVALID_HANDLE);
}

TEST(linked_units_share_their_symbols)
{
    static char caller[] = HEADER ".extern .global .u32 seed;\n"
                                  ".visible .entry bump() { red.global.add.u32 [seed], 5; ret; }\n";
    CUlinkState link;
    void *image;
    CUmodule module;
    CUfunction bump;
    CUdeviceptr seed;
    WORKS(cuLinkCreate_v2(0, NULL, NULL, &link));
    WORKS(cuLinkAddData_v2(link, CU_JIT_INPUT_PTX, caller, strlen(caller), "a", 0, NULL, NULL));
    WORKS(cuLinkAddData_v2(link, CU_JIT_INPUT_PTX, (char *)rig_ptx, strlen(rig_ptx) + 1, "b", 0,
                           NULL, NULL));
    WORKS(cuLinkComplete(link, &image, NULL));
    WORKS(cuModuleLoadData(&module, image));
    WORKS(cuLinkDestroy(link));
    WORKS(cuModuleGetFunction(&bump, module, "bump"));
    WORKS(cuLaunchKernel(bump, 1, 1, 1, 2, 1, 1, 0, NULL, NULL, NULL));
    WORKS(cuModuleGetGlobal_v2(&seed, NULL, module, "seed"));
    assert_int_equal(read_word(seed), 17);
}

TEST(arguments_may_come_packed)
{
    struct {
        CUdeviceptr address;
        unsigned n;
    } packed = {new_word(0), 2};
    size_t size = sizeof packed;
    void *extra[] = {CU_LAUNCH_PARAM_BUFFER_POINTER, &packed, CU_LAUNCH_PARAM_BUFFER_SIZE, &size,
                     CU_LAUNCH_PARAM_END};
    FAILS(cuLaunchKernel(rig_add, 1, 1, 1, 1, 1, 1, 0, NULL, NULL, extra), LAUNCH_OUT_OF_RESOURCES);
    size = sizeof packed.address + sizeof packed.n; /* without the padding at the end */
    WORKS(cuLaunchKernel(rig_add, 3, 2, 1, 33, 1, 2, 0, NULL, NULL, extra));
    assert_int_equal(read_word(packed.address), 3 * 2 * 33 * 2 * 2);
}

TEST(a_launch_is_held_to_the_limits_of_a_gpu)
{
    CUdeviceptr word = new_word(0);
    void *arguments[] = {&word, &(unsigned){1}};
    FAILS(cuLaunchKernel(rig_add, 0, 1, 1, 1, 1, 1, 0, NULL, arguments, NULL), INVALID_VALUE);
    FAILS(cuLaunchKernel(rig_add, 1, 1, 1, 33, 32, 1, 0, NULL, arguments, NULL), INVALID_VALUE);
    FAILS(cuLaunchKernel(rig_add, 1, 1, 1, 1, 1, 1, 0, NULL, NULL, NULL), INVALID_VALUE);
    FAILS(cuLaunchKernel(rig_add, 1, 1, 1, 1, 1, 1, 100000, NULL, arguments, NULL), INVALID_VALUE);
    FAILS(cuLaunchCooperativeKernel(rig_add, 9999, 1, 1, 1, 1, 1, 0, NULL, arguments),
          COOPERATIVE_LAUNCH_TOO_LARGE);
    WORKS(cuFuncSetAttribute(rig_add, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, 100000));
    WORKS(cuLaunchKernel(rig_add, 1, 1, 1, 1, 1, 1, 100000, NULL, arguments, NULL));
    assert_int_equal(read_word(word), 1);

    int blocks;
    WORKS(cuOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, rig_add, 256, 0));
    assert_int_equal(blocks, 8);
    WORKS(cuOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, rig_add, 256, 100000));
    assert_int_equal(blocks, 2);
}

static void *entry_point(const char *name, int cuda_version, cuuint64_t flags)
{
    void *address;
    WORKS(cuGetProcAddress_v2(name, &address, cuda_version, flags, NULL));
    return address;
}

TEST(an_entry_point_depends_on_the_version_and_the_default_stream)
{
    const cuuint64_t per_thread = CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM;
    assert_ptr_equal(entry_point("cuMemAlloc", 12000, per_thread), cuMemAlloc_v2);
    assert_ptr_equal(entry_point("cuCtxCreate", 11000, 0), cuCtxCreate_v2);
    assert_ptr_equal(entry_point("cuCtxCreate", 13000, 0), cuCtxCreate_v4);
    assert_ptr_equal(entry_point("cuLaunchKernel", 12000, 0), cuLaunchKernel);
    assert_ptr_equal(entry_point("cuLaunchKernel", 12000, per_thread), cuLaunchKernel_ptsz);
    assert_ptr_equal(entry_point("cuMemcpyHtoD", 12000, per_thread), cuMemcpyHtoD_v2_ptds);
    assert_null(entry_point("cuLibraryLoadData", 11000, 0));
    assert_null(entry_point("cuNothing", 13000, 0));
}

int test_modules(void)
{
    const struct CMUnitTest tests[] = {
        IN_CONTEXT(bad_ptx_is_explained_in_the_log),
        IN_CONTEXT(a_function_tells_its_name_and_parameters),
        IN_CONTEXT(a_library_has_variables_for_each_context_but_shares_managed_ones),
        IN_CONTEXT(linked_units_share_their_symbols),
        IN_CONTEXT(arguments_may_come_packed),
        IN_CONTEXT(a_launch_is_held_to_the_limits_of_a_gpu),
        IN_CONTEXT(an_entry_point_depends_on_the_version_and_the_default_stream),
    };
    return cmocka_run_group_tests_name("modules", tests, NULL, NULL);
}
