set(here ${CMAKE_CURRENT_SOURCE_DIR})
add_custom_command(OUTPUT kernels.ptx DEPENDS kernels.cuh
  COMMAND ${NVCC} -arch=compute_75 -ptx -x cu ${here}/kernels.cuh -o kernels.ptx)
foreach(sm 75 80 90 100 120)
  add_custom_command(OUTPUT kernels-${sm}.cubin DEPENDS kernels.ptx
    COMMAND ${CUDA_BIN_DIR}/ptxas -arch=sm_${sm} kernels.ptx -o kernels-${sm}.cubin)
  list(APPEND cubins kernels-${sm}.cubin)
endforeach()
add_custom_command(OUTPUT linked.cubin DEPENDS kernels.ptx
  COMMAND ${CUDA_BIN_DIR}/ptxas -arch=sm_90 --compile-only kernels.ptx -o unlinked.cubin
  COMMAND ${CUDA_BIN_DIR}/nvlink -arch=sm_90 unlinked.cubin -o linked.cubin)
list(APPEND cubins linked.cubin)

set(shared patched.c ../lift/lifted.c)
warpsan_unit_test(patch SOURCES test_patch.c ${shared} ${cubins} USES sass_patch sass_lift prove)
target_compile_definitions(test_patch PRIVATE BUILT="${CMAKE_CURRENT_BINARY_DIR}")

add_custom_command(OUTPUT stand_ins.ptx stand_ins.cubin DEPENDS stand_ins.cu
  COMMAND ${NVCC} -arch=compute_90 -ptx ${here}/stand_ins.cu -o stand_ins.ptx
  COMMAND ${CUDA_BIN_DIR}/ptxas -arch=sm_90 stand_ins.ptx -o stand_ins.cubin)
warpsan_unit_test(stand_in SOURCES test_stand_in.c ../lift/lifted.c stand_ins.cubin
                  USES sass_patch sass_lift prove ptx)
target_compile_definitions(test_stand_in PRIVATE BUILT="${CMAKE_CURRENT_BINARY_DIR}")

add_executable(patch_all EXCLUDE_FROM_ALL patch_all.c ${shared})
target_include_directories(patch_all PRIVATE ..)
target_link_libraries(patch_all PRIVATE ws_sass_patch ws_sass_lift ws_prove)

add_test(NAME patch/gpu/scenes
  COMMAND ${here}/../run/if-device $<TARGET_FILE:warpsan> gpu
          ${Python3_EXECUTABLE} -B ${here}/test_scenes.py)
set(variables WARPSAN=$<TARGET_FILE:warpsan> TEST_DEVICE=gpu NVCC=${NVCC} PYTHONPATH=${here}/../runtime)
set_tests_properties(patch/gpu/scenes PROPERTIES
  SKIP_RETURN_CODE 77 LABELS gpu ENVIRONMENT "${variables}")
