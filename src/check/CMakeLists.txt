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

# Terms and the solver.
warpsan_library(terms SOURCES bits.c bounds.c lemma.c poly.c print.c range.c rewrite.c solver.c term.c
                USES base LINKS z3_c)

add_executable(warpsan-check
  # Memory, and the machine that runs the program.
  access.c call.c cfg.c constant.c content.c explore.c float.c float_order.c flow.c instruction.c
  invariant.c iteration.c launch.c loop.c memory.c naming.c path.c pointer.c program.c recurrence.c
  repetition.c screening.c
  # Models of libraries.
  allocation.c assembly.c command_line.c copy.c device.c files.c foreign.c graph.c input.c launch_calls.c
  libc.c library.c properties.c queries.c strings.c threads.c
  # Verdicts and reports.
  account.c confirm.c decide.c json.c main.c partition.c progress.c query.c refute.c relevance.c
  sarif.c spelling.c text.c witness.c)
target_link_libraries(warpsan-check PRIVATE ws_terms ws_front ws_report cuda_headers Threads::Threads m
                      ${CMAKE_DL_LIBS})
set_target_properties(warpsan-check PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${WARPSAN_LIB_DIR})
configure_file(omp.h.in ${WARPSAN_LIB_DIR}/include/crt/fallback/omp.h COPYONLY)
