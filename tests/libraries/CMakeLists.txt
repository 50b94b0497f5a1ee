set(here ${CMAKE_CURRENT_SOURCE_DIR})
set(folder ${PROJECT_SOURCE_DIR}/src/runtime/libraries)

warpsan_unit_test(extents SOURCES test_extents.c ${folder}/extent.c USES base)

# It reads the table and calls none of its functions, so it needs none of the shim.
file(GLOB table CONFIGURE_DEPENDS ${folder}/table/*.c)
add_executable(list_doors list_doors.c ${folder}/doors.c ${table})
target_compile_options(list_doors PRIVATE -O0)
target_link_libraries(list_doors PRIVATE ws_base cuda_headers)
target_link_options(list_doors PRIVATE -no-pie LINKER:--unresolved-symbols=ignore-all)
set_target_properties(list_doors PROPERTIES EXPORT_COMPILE_COMMANDS OFF)

set(variables WARPSAN=$<TARGET_FILE:warpsan> LIST_DOORS=$<TARGET_FILE:list_doors>
              CC=${CMAKE_C_COMPILER} CUDA_INCLUDE=${CUDA_INCLUDE_DIR} CPU_DEVICE=${WARPSAN_LIB_DIR}/cpu)
foreach(suite headers entry)
  add_test(NAME libraries/${suite} COMMAND Python3::Interpreter -B ${here}/test_${suite}.py)
  set_tests_properties(libraries/${suite} PROPERTIES ENVIRONMENT "${variables}")
endforeach()

add_test(NAME libraries/gpu/exact
  COMMAND ${here}/../run/if-device $<TARGET_FILE:warpsan> gpu ${Python3_EXECUTABLE} -B ${here}/exact.py)
set_tests_properties(libraries/gpu/exact PROPERTIES
  SKIP_RETURN_CODE 77 LABELS gpu TIMEOUT 1200 ENVIRONMENT "${variables}")
