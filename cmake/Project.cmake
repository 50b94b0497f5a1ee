# Compiler settings, the layout of the build folder, and how libraries and unit tests are declared.

option(WARPSAN_TESTS "Build the tests" OFF)
option(WARPSAN_LLVM "Build `warpsan cc` and `warpsan check` if LLVM 22 is found" ON)
option(WARPSAN_WERROR "Treat compiler warnings as errors" OFF)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE RelWithDebInfo CACHE STRING "" FORCE)
endif()
# Assertions stay on: they guard the soundness of proofs and checks.
set(CMAKE_C_FLAGS_RELWITHDEBINFO "-O2 -g1")
set(CMAKE_C_STANDARD 11)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
add_compile_definitions(_GNU_SOURCE WARPSAN_VERSION="${PROJECT_VERSION}")
add_compile_options(-Wall -Wextra -Wshadow -Wstrict-prototypes -Wno-missing-field-initializers
                    $<$<BOOL:${WARPSAN_WERROR}>:-Werror>)
include_directories(${PROJECT_SOURCE_DIR}/src)

# bin/warpsan finds everything else relative to itself, so the two folders can be copied anywhere.
set(WARPSAN_BIN_DIR ${PROJECT_BINARY_DIR}/bin)
set(WARPSAN_LIB_DIR ${PROJECT_BINARY_DIR}/lib/warpsan)

set(WARPSAN_SANITIZE -fsanitize=address,undefined -fno-sanitize-recover=all)

# warpsan_library(NAME SOURCES ... [USES other warpsan libraries] [LINKS outside libraries])
# Declares ws_NAME, and for unit tests ws_NAME_san, the same code under ASan and UBSan.
function(warpsan_library name)
  cmake_parse_arguments(ARG "" "" "SOURCES;USES;LINKS" ${ARGN})
  foreach(flavour "" _san)
    add_library(ws_${name}${flavour} STATIC EXCLUDE_FROM_ALL ${ARG_SOURCES})
    list(TRANSFORM ARG_USES REPLACE "(.+)" "ws_\\1${flavour}" OUTPUT_VARIABLE uses)
    target_link_libraries(ws_${name}${flavour} PUBLIC ${uses} ${ARG_LINKS})
  endforeach()
  target_compile_options(ws_${name}_san PUBLIC ${WARPSAN_SANITIZE} -O1)
  target_link_options(ws_${name}_san PUBLIC ${WARPSAN_SANITIZE})
  set_target_properties(ws_${name}_san PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
endfunction()

# warpsan_unit_test(NAME SOURCES ... USES warpsan libraries): a cmocka program, run in its folder.
function(warpsan_unit_test name)
  cmake_parse_arguments(ARG "" "" "SOURCES;USES" ${ARGN})
  add_executable(test_${name} ${ARG_SOURCES})
  list(TRANSFORM ARG_USES REPLACE "(.+)" "ws_\\1_san")
  target_link_libraries(test_${name} PRIVATE ${ARG_USES} ${CMOCKA_LIBRARY})
  target_include_directories(test_${name} PRIVATE ${PROJECT_SOURCE_DIR}/tests)
  add_test(NAME unit/${name} COMMAND test_${name} WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
endfunction()
