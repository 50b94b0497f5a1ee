cmake_minimum_required(VERSION 3.20)
project(warpsan VERSION 0.1.0 LANGUAGES C DESCRIPTION "Finds memory errors in CUDA programs")

set(WARPSAN_PREBUILT "" CACHE PATH "A finished build folder to install from, instead of building")
if(WARPSAN_PREBUILT)
  include(package/Install.cmake)
  return()
endif()

include(cmake/Project.cmake)
include(cmake/Dependencies.cmake)
enable_testing()

# Lowest layer first: a folder includes only those before it.
set(layers base ir channel ptx image analysis sass sass/lift prove instrument sass/patch scheme cpu
           report profile runtime frameworks options front check cli)
if(NOT WARPSAN_LLVM)
  list(REMOVE_ITEM layers front check)
endif()
foreach(layer ${layers})
  if(EXISTS ${PROJECT_SOURCE_DIR}/src/${layer}/CMakeLists.txt)
    add_subdirectory(src/${layer})
  endif()
endforeach()

add_subdirectory(package)
include(package/Install.cmake)

if(WARPSAN_TESTS)
  add_subdirectory(tests)
endif()
