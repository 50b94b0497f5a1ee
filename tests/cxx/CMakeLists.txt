# C++ code bases: their test frameworks, and reports through layers of templates.
set(here ${CMAKE_CURRENT_SOURCE_DIR})
find_path(GTEST_INCLUDE_DIR gtest/gtest.h REQUIRED)
find_library(GTEST_LIBRARY NAMES libgtest.a gtest REQUIRED)
find_path(CATCH_INCLUDE_DIR catch2/catch.hpp REQUIRED)

set(nvcc ${NVCC} -arch=sm_90 -lineinfo)
set(host -Xcompiler -idirafter,${GTEST_INCLUDE_DIR},-idirafter,${CATCH_INCLUDE_DIR})
add_custom_command(OUTPUT with_gtest with_catch DEPENDS fill.cu with_gtest.cpp with_catch.cpp
  COMMAND ${nvcc} -c ${here}/fill.cu
  COMMAND ${nvcc} ${host} ${here}/with_gtest.cpp fill.o ${GTEST_LIBRARY} -o with_gtest
  COMMAND ${nvcc} ${host} ${here}/with_catch.cpp fill.o -o with_catch)
add_custom_command(OUTPUT layers DEPENDS layers.cu Kokkos_Mock.hpp
  COMMAND ${nvcc} -g --extended-lambda ${here}/layers.cu -o layers)
add_custom_target(test_cxx_inputs ALL DEPENDS with_gtest layers)

foreach(device cpu gpu)
  add_test(NAME cxx/${device}
    COMMAND ${here}/../run/if-device $<TARGET_FILE:warpsan> ${device}
            ${Python3_EXECUTABLE} -B ${here}/test_cxx.py)
  set_tests_properties(cxx/${device} PROPERTIES SKIP_RETURN_CODE 77 LABELS ${device} ENVIRONMENT
    "WARPSAN=$<TARGET_FILE:warpsan>;DEVICE=${device};PYTHONPATH=${here}/../frameworks;XDG_CACHE_HOME=${CMAKE_CURRENT_BINARY_DIR}")
endforeach()
