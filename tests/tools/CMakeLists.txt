# initcheck, racecheck and synccheck from end to end. Their cases are run in tests/run.
set(here ${CMAKE_CURRENT_SOURCE_DIR})
set(cases ${PROJECT_SOURCE_DIR}/tests/cases)
foreach(source ${here}/streams.cu ${cases}/tools/garbage_times_zero.cu
        ${cases}/tools/reduction_scratch_reused.cu ${cases}/tools/barrier_in_both_branches.cu)
  get_filename_component(name ${source} NAME_WE)
  add_custom_command(OUTPUT ${name} DEPENDS ${source}
    COMMAND ${NVCC} -arch=sm_90 -cudart shared -lineinfo -I${cases}/run ${source} -o ${name})
  list(APPEND programs ${name})
endforeach()
add_custom_target(test_tools_inputs ALL DEPENDS ${programs})

set(variables WARPSAN=$<TARGET_FILE:warpsan> NVCC=${NVCC} PYTHONPATH=${here}/../runtime)
foreach(suite random reports streams)
  foreach(device cpu gpu)
    add_test(NAME tools/${device}/${suite}
      COMMAND ${here}/../run/if-device $<TARGET_FILE:warpsan> ${device}
              ${Python3_EXECUTABLE} -B ${here}/test_${suite}.py)
    set_tests_properties(tools/${device}/${suite} PROPERTIES
      SKIP_RETURN_CODE 77 LABELS ${device} ENVIRONMENT "${variables};TEST_DEVICE=${device}")
  endforeach()
endforeach()
