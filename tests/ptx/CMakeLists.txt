# The same kernels as PTX from each compiler that is here, and the rare forms in syntax.ptx.
set(source ${CMAKE_CURRENT_SOURCE_DIR}/kernels.cu)
set(samples ${CMAKE_CURRENT_SOURCE_DIR}/triton.ptx ${CMAKE_CURRENT_SOURCE_DIR}/syntax.ptx)

macro(ptx_sample name)
  add_custom_command(OUTPUT ${name}.ptx DEPENDS kernels.cu COMMAND ${ARGN} ${name}.ptx)
  list(APPEND samples ${CMAKE_CURRENT_BINARY_DIR}/${name}.ptx)
endmacro()

ptx_sample(nvcc ${NVCC} -arch=sm_90 -ptx -lineinfo ${source} -o)
ptx_sample(nvcc-debug ${NVCC} -arch=sm_90 -ptx -G ${source} -o)

find_program(CLANG_22 clang-22)
if(CLANG_22)
  set(clang ${CLANG_22} -x cuda -S --cuda-device-only --cuda-gpu-arch=sm_90 --cuda-feature=+ptx80
            -nocudainc -nocudalib -Wno-unknown-cuda-version ${source})
  ptx_sample(clang ${clang} -O2 -gline-tables-only -o)
  ptx_sample(clang-debug ${clang} -O0 -g -o)
endif()

find_library(NVRTC_LIBRARY NAMES nvrtc libnvrtc.so.13 HINTS ${CUDA_BIN_DIR}/.. PATH_SUFFIXES lib64 lib)
if(NVRTC_LIBRARY)
  get_filename_component(nvrtc_folder ${NVRTC_LIBRARY} DIRECTORY)
  ptx_sample(nvrtc ${CMAKE_COMMAND} -E env LD_LIBRARY_PATH=${nvrtc_folder} ${Python3_EXECUTABLE}
             ${CMAKE_CURRENT_SOURCE_DIR}/nvrtc.py ${NVRTC_LIBRARY} ${source})
endif()

warpsan_unit_test(ptx SOURCES test_ptx.c ${samples} USES ptx)
list(JOIN samples "\",\"" quoted)
target_compile_definitions(test_ptx PRIVATE SAMPLES="${quoted}")

warpsan_unit_test(ptx_limits SOURCES test_limits.c USES ptx)

add_test(NAME ptx/assembly
  COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/test_assembly.py)
set_tests_properties(ptx/assembly PROPERTIES ENVIRONMENT
  "WARPSAN=$<TARGET_FILE:warpsan>;PTXAS=${CUDA_BIN_DIR}/ptxas;SAMPLES=$<JOIN:${samples},:>")
