# The sanitizer from end to end: tests/cases/run and defaults under the real warpsan, on the CPU
# device, and on a GPU as well where there is one.

set(cases ${PROJECT_SOURCE_DIR}/tests/cases)
set(scratch ${CMAKE_CURRENT_BINARY_DIR}/scratch)

# Something for `-lcuda` to find, since not every toolkit has the driver's stub.
file(MAKE_DIRECTORY ${scratch}/lib)
file(CREATE_LINK ${WARPSAN_LIB_DIR}/cpu/libcuda.so.1 ${scratch}/lib/libcuda.so SYMBOLIC)

set(cpu_skips exact gpu)
set(gpu_skips exact)

function(run_cases name folder pattern)
  foreach(device cpu gpu)
    add_test(NAME run/${device}/${name}
      COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/if-device $<TARGET_FILE:warpsan> ${device}
              ${Python3_EXECUTABLE} ${cases}/score ${cases}/${folder} --warpsan $<TARGET_FILE:warpsan>
              --nvcc ${NVCC} --device ${device} --only ${pattern} --skip ${${device}_skips})
    set_tests_properties(run/${device}/${name} PROPERTIES
      SKIP_RETURN_CODE 77 PROCESSORS 2 TIMEOUT 1200 LABELS ${device}
      ENVIRONMENT "TMPDIR=${scratch};XDG_CACHE_HOME=${scratch};LIBRARY_PATH=${scratch}/lib")
  endforeach()
endfunction()

# The cases that need exact bounds, which are all of field/, are run in tests/cc.
foreach(folder api clean free global heap local shared streams use-after-free use-after-scope)
  run_cases(${folder} run ^${folder}/)
endforeach()
run_cases(defaults defaults .)
run_cases(tools tools .)

# On sm_90 most twins of those cases are patches.
add_test(NAME run/gpu/twins-of-ptx
  COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/if-device $<TARGET_FILE:warpsan> gpu
          ${Python3_EXECUTABLE} ${cases}/score ${cases}/run --warpsan $<TARGET_FILE:warpsan>
          --nvcc ${NVCC} --device gpu --flags=--disable=stand-in-patches --skip exact)
set_tests_properties(run/gpu/twins-of-ptx PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT 1200 LABELS gpu
  ENVIRONMENT "TMPDIR=${scratch};XDG_CACHE_HOME=${scratch};LIBRARY_PATH=${scratch}/lib")

# The CPU device keeps host code out of memory only where the processor has protection keys.
file(STRINGS /proc/cpuinfo protection_keys REGEX " ospke( |$)" LIMIT_COUNT 1)
if(NOT protection_keys)
  list(APPEND cpu_skips keys)
endif()
run_cases(lifetimes lifetimes .)

add_custom_command(OUTPUT unlisted_stack DEPENDS unlisted_stack.cu
  COMMAND ${NVCC} -arch=sm_90 -cudart shared ${CMAKE_CURRENT_SOURCE_DIR}/unlisted_stack.cu -o unlisted_stack)
add_custom_target(test_run_inputs ALL DEPENDS unlisted_stack)
add_test(NAME run/partial COMMAND warpsan --device cpu ./unlisted_stack)
set_tests_properties(run/partial PROPERTIES ENVIRONMENT XDG_CACHE_HOME=${scratch}
  PASS_REGULAR_EXPRESSION "5 checked.*in 3 of the checked.*SUMMARY: 0 errors")

add_test(NAME run/demo COMMAND ${PROJECT_SOURCE_DIR}/scripts/in-env ${PROJECT_SOURCE_DIR}/scripts/demo)
set_tests_properties(run/demo PROPERTIES
  ENVIRONMENT "WARPSAN_BUILD=${PROJECT_BINARY_DIR};XDG_CACHE_HOME=${scratch}")
