# Not under the sanitizers, which would change the time, the memory and the stack that it measures.
add_executable(scaling shapes.c test_scaling.c)
target_link_libraries(scaling PRIVATE ws_instrument ws_prove pthread)
target_include_directories(scaling PRIVATE ${PROJECT_SOURCE_DIR}/tests)
add_test(NAME scaling COMMAND scaling)
