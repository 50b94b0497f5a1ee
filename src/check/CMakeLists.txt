# `warpsan check`, an executable of its own so that only it needs Z3.
if(NOT TARGET ws_front)
  return()
endif()
find_path(Z3_INCLUDE_DIR z3.h)
find_library(Z3_LIBRARY z3)
if(NOT Z3_INCLUDE_DIR OR NOT Z3_LIBRARY)
  message(STATUS "Z3 was not found: building without `warpsan check`")
  return()
endif()
add_library(z3_c INTERFACE)
target_include_directories(z3_c SYSTEM INTERFACE ${Z3_INCLUDE_DIR})
target_link_libraries(z3_c INTERFACE ${Z3_LIBRARY})

file(GLOB term_sources CONFIGURE_DEPENDS terms/*.c solve/*.c)
warpsan_library(terms SOURCES ${term_sources} USES base LINKS z3_c llvm_c m)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
list(REMOVE_ITEM sources ${term_sources})
add_executable(warpsan-check ${sources})
target_link_libraries(warpsan-check PRIVATE ws_terms ws_front ws_options cuda_headers Threads::Threads m
                      ${CMAKE_DL_LIBS})
set_target_properties(warpsan-check PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${WARPSAN_LIB_DIR})
configure_file(omp.h.in ${WARPSAN_LIB_DIR}/include/crt/fallback/omp.h COPYONLY)
