# The static cases under `warpsan check`: each fault is found, and each valid twin is proved.
if(NOT TARGET warpsan-check)
  return()
endif()
set(cases ${PROJECT_SOURCE_DIR}/tests/cases)
add_test(NAME static/cases
  COMMAND Python3::Interpreter ${cases}/score ${cases}/static --warpsan $<TARGET_FILE:warpsan>)
add_test(NAME static/defaults
  COMMAND Python3::Interpreter ${cases}/score ${cases}/defaults-static --warpsan $<TARGET_FILE:warpsan>)
set_tests_properties(static/cases static/defaults PROPERTIES PROCESSORS 2 TIMEOUT 600)

add_test(NAME static/random
  COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/test_random.py $<TARGET_FILE:warpsan> ${NVCC})
set_tests_properties(static/random PROPERTIES TIMEOUT 900
  ENVIRONMENT "XDG_CACHE_HOME=${CMAKE_CURRENT_BINARY_DIR}/scratch")
