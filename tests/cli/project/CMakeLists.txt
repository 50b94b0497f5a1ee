# A project with planted defects, for `ctest -T memcheck`. Each test's name ends in their number.
cmake_minimum_required(VERSION 3.20)
project(planted NONE)
include(CTest)

set(DEFECTS "" CACHE FILEPATH "defects.cu, compiled")
add_test(NAME clean-0 COMMAND ${DEFECTS} clean probe)
add_test(NAME failing-0 COMMAND ${DEFECTS} clean wait fail)
add_test(NAME write-1 COMMAND ${DEFECTS} write wait)
add_test(NAME read-1 COMMAND ${DEFECTS} read)
add_test(NAME stale-1 COMMAND ${DEFECTS} stale)
add_test(NAME host-3 COMMAND ${DEFECTS} leak free huge)
set_tests_properties(failing-0 PROPERTIES WILL_FAIL ON)
