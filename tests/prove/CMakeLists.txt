add_custom_command(OUTPUT kernels.ptx DEPENDS kernels.cu
  COMMAND ${NVCC} -arch=sm_90 -ptx ${CMAKE_CURRENT_SOURCE_DIR}/kernels.cu -o kernels.ptx)

warpsan_unit_test(prove SOURCES test_prove.c kernels.ptx USES prove ptx)
warpsan_unit_test(triton SOURCES test_triton.c recorded.c USES prove ptx)
target_compile_definitions(test_prove PRIVATE KERNELS_PTX="${CMAKE_CURRENT_BINARY_DIR}/kernels.ptx")
