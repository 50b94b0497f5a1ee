file(GLOB sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.c)
add_executable(warpsan ${sources})
target_link_libraries(warpsan PRIVATE ws_options ws_profile ws_report ws_scheme ws_instrument ws_prove ws_image ws_base cuda_headers ${CMAKE_DL_LIBS})
set_target_properties(warpsan PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${WARPSAN_BIN_DIR})
