add_executable(lift_survey survey.c lifted.c)
target_link_libraries(lift_survey PRIVATE ws_sass_lift ws_prove ws_ptx)
target_include_directories(lift_survey PRIVATE ${PROJECT_SOURCE_DIR}/tests)

set(generator bench.c calls.c dice.c loops.c numbers.c pointers.c scenarios.c statements.c writer.c)
list(TRANSFORM generator PREPEND ../soundness/)
add_executable(lift_random test_random.c interpreter.c lifted.c ${generator})
target_link_libraries(lift_random PRIVATE ws_sass_lift ws_prove ws_exec ws_instrument
                      ${CMOCKA_LIBRARY})
target_include_directories(lift_random PRIVATE ${PROJECT_SOURCE_DIR}/tests)
target_compile_definitions(lift_random PRIVATE PTXAS="${CUDA_BIN_DIR}/ptxas"
                           SCRATCH_FOLDER="${CMAKE_CURRENT_BINARY_DIR}")
add_test(NAME lift/random COMMAND lift_random)

set(targets 75 89 90a 100 120)
foreach(target ${targets})
  add_custom_command(OUTPUT kernels${target}.cubin DEPENDS kernels.cu
    COMMAND ${NVCC} -w -arch=sm_${target} -cubin ${CMAKE_CURRENT_SOURCE_DIR}/kernels.cu
            -o kernels${target}.cubin)
  list(APPEND cubins kernels${target}.cubin)
endforeach()
list(JOIN targets "\",\"" quoted)
warpsan_unit_test(lift SOURCES test_lift.c lifted.c ${cubins} USES sass_lift prove)
target_compile_definitions(test_lift PRIVATE TARGETS="${quoted}"
                           KERNELS="${CMAKE_CURRENT_BINARY_DIR}/kernels")
