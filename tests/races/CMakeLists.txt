add_executable(test_races generate.c test_races.c truth.c ../soundness/dice.c)
target_link_libraries(test_races PRIVATE ws_exec ws_instrument ws_prove ${CMOCKA_LIBRARY})
target_include_directories(test_races PRIVATE ${PROJECT_SOURCE_DIR}/tests)
add_test(NAME races/random COMMAND test_races)
