# The same program twice: a few kernels under the sanitizers, and many at full speed.
set(sources bench.c calls.c dice.c loops.c numbers.c pointers.c scenarios.c statements.c
            test_soundness.c writer.c)

warpsan_unit_test(soundness SOURCES ${sources} USES exec instrument prove)
target_compile_definitions(test_soundness PRIVATE PROOF_KERNELS=40 TWIN_KERNELS=10)
set_target_properties(test_soundness PROPERTIES EXPORT_COMPILE_COMMANDS OFF)

add_executable(soundness ${sources})
target_link_libraries(soundness PRIVATE ws_exec ws_instrument ws_prove ${CMOCKA_LIBRARY})
target_include_directories(soundness PRIVATE ${PROJECT_SOURCE_DIR}/tests)
target_compile_definitions(soundness PRIVATE PROOF_KERNELS=500 TWIN_KERNELS=100)
add_test(NAME soundness COMMAND soundness)
