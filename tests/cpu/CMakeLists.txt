warpsan_unit_test(cpu_driver
  SOURCES rig.c test_graphs.c test_memory.c test_modules.c test_streams.c USES cpu_driver)

function(cpu_test_program name source)
  add_custom_command(OUTPUT ${name} DEPENDS ${source}
    COMMAND ${NVCC} -arch=sm_90 ${ARGN} ${CMAKE_CURRENT_SOURCE_DIR}/${source} -o ${name})
endfunction()
cpu_test_program(runtime runtime.cu -cudart shared -g -lineinfo)
cpu_test_program(runtime-per-thread runtime.cu -cudart shared -default-stream per-thread)
cpu_test_program(textures textures.cu -cudart shared --extended-lambda -Wno-deprecated-declarations)
# One object, linked in each way that a runtime can be.
set(link ${NVCC} -arch=sm_90 static.o)
add_custom_command(OUTPUT static stripped libstatic.so with-rpath DEPENDS static.cu VERBATIM
  COMMAND ${NVCC} -arch=sm_90 -lineinfo -Xcompiler -fPIC -c ${CMAKE_CURRENT_SOURCE_DIR}/static.cu
  COMMAND ${link} -Xlinker --gc-sections -o static
  COMMAND ${link} -Xlinker -s -o stripped
  COMMAND ${link} -shared -o libstatic.so
  COMMAND ${link} -cudart shared -Xlinker --disable-new-dtags,-rpath=${CUDA_BIN_DIR}/../lib64 -o with-rpath)
add_custom_target(test_cpu_programs ALL DEPENDS runtime runtime-per-thread textures static)

add_library(mock_cublas MODULE mock_library.c)
target_link_libraries(mock_cublas PRIVATE cuda_headers)
set_target_properties(mock_cublas PROPERTIES OUTPUT_NAME cublas SUFFIX .so.13)

add_test(NAME cpu/programs
  COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/test_programs.py)
set_tests_properties(cpu/programs PROPERTIES ENVIRONMENT
  "WARPSAN=$<TARGET_FILE:warpsan>;XDG_CACHE_HOME=${CMAKE_CURRENT_BINARY_DIR}")

# Programs link with NVIDIA's libraries, which the smallest toolkits lack.
if(EXISTS ${CUDA_INCLUDE_DIR}/cublasLt.h)
  set(cases ${PROJECT_SOURCE_DIR}/tests/cases)
  add_custom_command(OUTPUT libraries DEPENDS libraries.cu
    COMMAND ${NVCC} -arch=sm_90 -I${cases}/run ${CMAKE_CURRENT_SOURCE_DIR}/libraries.cu
            -lcublas -lcublasLt -lcurand -o libraries)
  add_custom_target(test_cpu_libraries ALL DEPENDS libraries)
  add_test(NAME cpu/libraries COMMAND warpsan --device cpu --tool all --strict ./libraries)
  add_test(NAME cpu/library-faults
    COMMAND Python3::Interpreter ${cases}/score ${cases}/libraries --warpsan $<TARGET_FILE:warpsan>
            --nvcc ${NVCC} --only "^(batch|gemm|lt|random)_")
  set_tests_properties(cpu/libraries cpu/library-faults PROPERTIES ENVIRONMENT
    "LD_LIBRARY_PATH=${CUDA_BIN_DIR}/../lib64;XDG_CACHE_HOME=${CMAKE_CURRENT_BINARY_DIR}")
endif()
