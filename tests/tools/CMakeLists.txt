# initcheck, racecheck and synccheck from end to end. Their cases are run in tests/run.
set(here ${CMAKE_CURRENT_SOURCE_DIR})
add_custom_command(OUTPUT streams DEPENDS streams.cu
  COMMAND ${NVCC} -arch=sm_90 -cudart shared ${here}/streams.cu -o streams)
add_custom_target(test_tools_inputs ALL DEPENDS streams)

set(variables WARPSAN=$<TARGET_FILE:warpsan> NVCC=${NVCC} PYTHONPATH=${here}/../runtime)
foreach(suite random streams)
  foreach(device cpu gpu)
    add_test(NAME tools/${device}/${suite}
      COMMAND ${here}/../run/if-device $<TARGET_FILE:warpsan> ${device}
              ${Python3_EXECUTABLE} -B ${here}/test_${suite}.py)
    set_tests_properties(tools/${device}/${suite} PROPERTIES
      SKIP_RETURN_CODE 77 LABELS ${device} ENVIRONMENT "${variables};TEST_DEVICE=${device}")
  endforeach()
endforeach()
