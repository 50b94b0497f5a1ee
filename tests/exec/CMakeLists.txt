set(optimised_flags -O3)
set(debug_flags -G)
foreach(build optimised debug)
  add_custom_command(OUTPUT ${build}.ptx DEPENDS kernels.cu
    COMMAND ${NVCC} -arch=sm_90 -ptx ${${build}_flags} ${CMAKE_CURRENT_SOURCE_DIR}/kernels.cu
            -o ${build}.ptx)
endforeach()

warpsan_unit_test(exec_heap SOURCES test_heap.c USES exec)
warpsan_unit_test(exec_launch SOURCES test_launch.c rig.c USES exec)
warpsan_unit_test(exec_random SOURCES test_random.c rig.c USES exec)
warpsan_unit_test(exec_kernels SOURCES test_kernels.c rig.c optimised.ptx debug.ptx USES exec)
target_compile_definitions(test_exec_kernels PRIVATE PTX_DIR="${CMAKE_CURRENT_BINARY_DIR}")
