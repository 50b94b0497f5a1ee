# The command is tested in a folder of its own, behind a stand-in for the shim.
add_library(mock_shim MODULE mock_shim.c)
target_link_libraries(mock_shim PRIVATE ws_channel)
target_link_options(mock_shim PRIVATE -Wl,-soname,libcuda.so.1)

set(callers)
foreach(build "debug;-g;-O0;-cudart;shared" "optimised;-g;-O2;-cudart;shared" "plain;-O0")
  list(POP_FRONT build name)
  add_custom_command(OUTPUT caller-${name}
    COMMAND ${NVCC} -arch=sm_90 ${build} ${CMAKE_CURRENT_SOURCE_DIR}/caller.cu -o caller-${name}
            -Xlinker -rpath=${CUDA_BIN_DIR}/../lib64:${CUDA_BIN_DIR}/../lib
    DEPENDS caller.cu)
  list(APPEND callers caller-${name})
endforeach()
add_custom_target(test_callers ALL DEPENDS ${callers})

add_test(NAME cli COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/test_cli.py)
set_tests_properties(cli PROPERTIES ENVIRONMENT
  "WARPSAN=$<TARGET_FILE:warpsan>;MOCK_SHIM=$<TARGET_FILE:mock_shim>")

# The rest run a program with planted defects under the whole of warpsan.
add_custom_command(OUTPUT defects
  COMMAND ${NVCC} -arch=sm_90 -g -lineinfo -cudart shared ${CMAKE_CURRENT_SOURCE_DIR}/project/defects.cu
          -o defects -Xlinker --enable-new-dtags,-rpath=${CUDA_BIN_DIR}/../lib64:${CUDA_BIN_DIR}/../lib
  DEPENDS project/defects.cu)
add_custom_target(test_defects ALL DEPENDS defects)

add_executable(starter starter.c)

foreach(topic children files formats processes sanitizer suppressions verdicts)
  add_test(NAME cli/${topic} COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/test_${topic}.py)
  set_tests_properties(cli/${topic} PROPERTIES ENVIRONMENT
    "WARPSAN=$<TARGET_FILE:warpsan>;DEFECTS=${CMAKE_CURRENT_BINARY_DIR}/defects;STARTER=$<TARGET_FILE:starter>")
endforeach()
