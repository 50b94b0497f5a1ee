file(GLOB sources CONFIGURE_DEPENDS *.c)
add_executable(warpsan ${sources})
target_link_libraries(warpsan PRIVATE ws_report ws_instrument ws_prove ws_image ws_base cuda_headers ${CMAKE_DL_LIBS})
set_target_properties(warpsan PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${WARPSAN_BIN_DIR})
