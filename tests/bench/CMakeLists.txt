add_test(NAME bench/comparison
         COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/test_comparison.py)
