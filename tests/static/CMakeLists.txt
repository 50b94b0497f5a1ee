# tests/cases/static under `warpsan check`: each fault is found, and each valid twin is proved.
if(NOT TARGET warpsan-check)
  return()
endif()
set(cases ${PROJECT_SOURCE_DIR}/tests/cases)
add_test(NAME static/cases
  COMMAND Python3::Interpreter ${cases}/score ${cases}/static --warpsan $<TARGET_FILE:warpsan>)
set_tests_properties(static/cases PROPERTIES PROCESSORS 2 TIMEOUT 600)
