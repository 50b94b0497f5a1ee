warpsan_unit_test(sass SOURCES test_sass.c USES sass)

add_executable(survey survey.c)
target_link_libraries(survey PRIVATE ws_sass)
add_executable(print_forms print_forms.c ../conformance/forms.c ../conformance/operands.c)
target_include_directories(print_forms PRIVATE ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(print_forms PRIVATE ws_base m)

function(compare_with_nvdisasm name)
  add_test(NAME sass/${name}
    COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/compare.py --nvcc ${NVCC} ${ARGN}
    WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}/tests)
  set_tests_properties(sass/${name} PROPERTIES ENVIRONMENT WARPSAN_BUILD=${PROJECT_BINARY_DIR})
endfunction()

file(GLOB triton ../prove/triton/*.ptx)
compare_with_nvdisasm(every_architecture --mutants 2000 sass/forms.txt ${triton})
compare_with_nvdisasm(arithmetic --sm 90 --mutants 4000 conformance/forms.txt)

file(GLOB parts CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(part ${parts})
  get_filename_component(folder ${part} DIRECTORY)
  add_subdirectory(${folder})
endforeach()
