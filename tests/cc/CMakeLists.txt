if(TARGET warpsan-cc)
  add_test(NAME cc/command COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/test_cc.py)
  set_tests_properties(cc/command PROPERTIES TIMEOUT 600 ENVIRONMENT
    "WARPSAN=$<TARGET_FILE:warpsan>;NVCC=${NVCC};CMAKE=${CMAKE_COMMAND};XDG_CACHE_HOME=${CMAKE_CURRENT_BINARY_DIR}")

  # The cases that need exact bounds. `tests/cases/score tests/cases/run --exact` builds them all so.
  set(cases ${PROJECT_SOURCE_DIR}/tests/cases)
  add_test(NAME cc/cases
    COMMAND Python3::Interpreter ${cases}/score ${cases}/run --warpsan $<TARGET_FILE:warpsan>
            --only "^field/|between_partitions|in_frame_padding|inlined_function")
  set_tests_properties(cc/cases PROPERTIES PROCESSORS 2 TIMEOUT 600 ENVIRONMENT
    "TMPDIR=${CMAKE_CURRENT_BINARY_DIR};XDG_CACHE_HOME=${CMAKE_CURRENT_BINARY_DIR}")
endif()
