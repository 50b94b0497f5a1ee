if(TARGET ws_front)
  warpsan_unit_test(front SOURCES test_front.c USES front)
  set_property(TEST unit/front APPEND PROPERTY ENVIRONMENT "NVCC=${NVCC}")
endif()
if(TARGET warpsan-check)
  warpsan_unit_test(terms SOURCES test_terms.c USES terms)
  add_test(NAME check/command COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/test_check.py)
  add_test(NAME check/entries COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/test_entries.py)
  set_tests_properties(check/command check/entries PROPERTIES TIMEOUT 600
                       ENVIRONMENT "WARPSAN=$<TARGET_FILE:warpsan>;NVCC=${NVCC}")
  foreach(scenes built_ins graphs memory_calls owners witnesses)
    add_test(NAME check/${scenes}
      COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/test_scenes.py
              $<TARGET_FILE:warpsan> ${CMAKE_CURRENT_SOURCE_DIR}/scenes/${scenes}.cu)
  endforeach()
  find_program(CLANG_22 clang-22)
  add_test(NAME check/interfaces
    COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/test_interfaces.py
            $<TARGET_FILE:warpsan> ${CLANG_22} ${CUDA_INCLUDE_DIR} ${PROJECT_SOURCE_DIR}/src)
endif()
