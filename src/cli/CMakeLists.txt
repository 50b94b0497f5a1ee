set(option_sources option_table.c options.c)
warpsan_library(options SOURCES ${option_sources} USES report scheme_formulas)

file(GLOB sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.c)
list(REMOVE_ITEM sources ${option_sources})
add_executable(warpsan ${sources})
target_link_libraries(warpsan PRIVATE ws_profile ws_report ws_scheme ws_instrument ws_prove ws_image ws_base cuda_headers ${CMAKE_DL_LIBS})
set_target_properties(warpsan PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${WARPSAN_BIN_DIR})
target_link_libraries(warpsan PRIVATE ws_options)
