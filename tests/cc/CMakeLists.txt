if(TARGET warpsan-cc)
  add_test(NAME cc/command COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/test_cc.py)
  set_tests_properties(cc/command PROPERTIES TIMEOUT 600 ENVIRONMENT
    "WARPSAN=$<TARGET_FILE:warpsan>;NVCC=${NVCC};CMAKE=${CMAKE_COMMAND};XDG_CACHE_HOME=${CMAKE_CURRENT_BINARY_DIR}")
endif()
