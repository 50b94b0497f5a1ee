# The scripts in tests/cases/commands, but for those on speed; and the files in tests/cases/released.

set(cases ${PROJECT_SOURCE_DIR}/tests/cases)
file(GLOB scripts CONFIGURE_DEPENDS RELATIVE ${cases}/commands ${cases}/commands/*.sh)
list(TRANSFORM scripts REPLACE "\\.sh$" "")
list(REMOVE_ITEM scripts check-many-findings profile-quadratic)
if(NOT TARGET warpsan-check)
  list(REMOVE_ITEM scripts define-N interrupt-leaves-folder)
endif()

foreach(script ${scripts})
  add_test(NAME commands/${script} COMMAND bash ${cases}/commands/${script}.sh $<TARGET_FILE:warpsan>)
  set_tests_properties(commands/${script} PROPERTIES ENVIRONMENT "PATH=${CUDA_BIN_DIR}:$ENV{PATH}")
endforeach()

add_test(NAME commands/released
  COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/test_released.py)
set_tests_properties(commands/released PROPERTIES ENVIRONMENT "WARPSAN=$<TARGET_FILE:warpsan>;NVCC=${NVCC}")
