add_test(NAME layout COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/test_layout.py
                             ${PROJECT_SOURCE_DIR} ${PROJECT_BINARY_DIR})
