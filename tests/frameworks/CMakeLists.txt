set(here ${CMAKE_CURRENT_SOURCE_DIR})
set(shared_library -shared -O1 -Xcompiler -fPIC -cudart none -std=c++17)

add_custom_command(OUTPUT pools DEPENDS pools.cu ${PROJECT_SOURCE_DIR}/include/warpsan.h
  COMMAND ${NVCC} -arch=sm_90 -cudart shared -lineinfo -g -I${PROJECT_SOURCE_DIR}/tests/cases/run
          -I${PROJECT_SOURCE_DIR}/include ${here}/pools.cu -o pools)
add_custom_command(OUTPUT fill.ptx DEPENDS fill.cu
  COMMAND ${NVCC} -arch=compute_90 -ptx -lineinfo ${here}/fill.cu -o fill.ptx)
add_custom_command(OUTPUT libc10.so libc10_cuda.so DEPENDS mock_torch.cpp VERBATIM
  COMMAND ${NVCC} ${shared_library} -DC10 ${here}/mock_torch.cpp -Xlinker -soname=libc10.so -o libc10.so
  COMMAND ${NVCC} ${shared_library} ${here}/mock_torch.cpp -L. -lc10 -o libc10_cuda.so
          -Xlinker -soname=libc10_cuda.so,-rpath=${CMAKE_CURRENT_BINARY_DIR})
add_custom_target(test_frameworks_inputs ALL DEPENDS pools fill.ptx libc10_cuda.so)
add_custom_command(OUTPUT librmm.so DEPENDS mock_pools.cpp VERBATIM
  COMMAND ${NVCC} ${shared_library} ${here}/mock_pools.cpp -Xlinker -soname=librmm.so -o librmm.so)
add_custom_target(test_arrays_inputs ALL DEPENDS librmm.so)

find_library(NVRTC_LIBRARY NAMES nvrtc libnvrtc.so.13 HINTS ${CUDA_BIN_DIR}/../lib64 ${CUDA_BIN_DIR}/../lib)

function(frameworks_test name device)
  add_test(NAME frameworks/${device}/${name}
    COMMAND ${PROJECT_SOURCE_DIR}/tests/run/if-device $<TARGET_FILE:warpsan> ${device}
            ${Python3_EXECUTABLE} -B ${here}/test_${name}.py --buffer)
  set_tests_properties(frameworks/${device}/${name} PROPERTIES SKIP_RETURN_CODE 77 LABELS ${device}
    TIMEOUT 1200 ENVIRONMENT
    "WARPSAN=$<TARGET_FILE:warpsan>;DEVICE=${device};NVRTC=${NVRTC_LIBRARY};XDG_CACHE_HOME=${CMAKE_CURRENT_BINARY_DIR}")
endfunction()

foreach(device cpu gpu)
  frameworks_test(arrays ${device})
  frameworks_test(pools ${device})
  frameworks_test(programs ${device})
  frameworks_test(python ${device})
endforeach()
set_tests_properties(frameworks/cpu/programs frameworks/gpu/programs PROPERTIES
  ENVIRONMENT_MODIFICATION PYTHONPATH=path_list_append:${PROJECT_BINARY_DIR}/deps/python/pytorch)
