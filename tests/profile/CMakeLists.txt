add_test(NAME profile COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/test_profile.py)
set_tests_properties(profile PROPERTIES ENVIRONMENT "WARPSAN=$<TARGET_FILE:warpsan>")

warpsan_unit_test(versions USES base
  SOURCES test_versions.c ${PROJECT_SOURCE_DIR}/src/profile/tracer/versions.c)
