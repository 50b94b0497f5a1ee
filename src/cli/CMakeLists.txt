add_executable(warpsan driver.c install.c launch.c main.c options.c run.c run_folder.c)
target_link_libraries(warpsan PRIVATE ws_report ws_base ${CMAKE_DL_LIBS})
set_target_properties(warpsan PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${WARPSAN_BIN_DIR})
