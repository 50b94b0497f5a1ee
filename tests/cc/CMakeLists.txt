if(TARGET warpsan-cc)
  add_test(NAME cc/command COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/test_cc.py)
  set_tests_properties(cc/command PROPERTIES TIMEOUT 600 ENVIRONMENT
    "WARPSAN=$<TARGET_FILE:warpsan>;NVCC=${NVCC};CMAKE=${CMAKE_COMMAND};XDG_CACHE_HOME=${CMAKE_CURRENT_BINARY_DIR}")

  # Every run-time case that the CPU device can run, built with exact bounds. tests/run makes the
  # link that `-lcuda` finds.
  set(cases ${PROJECT_SOURCE_DIR}/tests/cases)
  set(scratch ${CMAKE_CURRENT_BINARY_DIR})
  add_test(NAME cc/cases
    COMMAND Python3::Interpreter ${cases}/score ${cases}/run --warpsan $<TARGET_FILE:warpsan>
            --exact --skip gpu)
  set_tests_properties(cc/cases PROPERTIES PROCESSORS 2 TIMEOUT 900 ENVIRONMENT
    "TMPDIR=${scratch};XDG_CACHE_HOME=${scratch};LIBRARY_PATH=${scratch}/../run/scratch/lib")
endif()
