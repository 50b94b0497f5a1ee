cmake_minimum_required(VERSION 3.20)
project(warpsan VERSION 0.1.0 LANGUAGES C)

include(cmake/Project.cmake)
include(cmake/Dependencies.cmake)
enable_testing()

# Lowest layer first: a folder includes only those before it.
foreach(layer base ptx image analysis prove instrument scheme cpu report profile runtime front check cli)
  if(EXISTS ${PROJECT_SOURCE_DIR}/src/${layer}/CMakeLists.txt)
    add_subdirectory(src/${layer})
  endif()
endforeach()

if(WARPSAN_TESTS)
  add_subdirectory(tests)
endif()
