# The shim depends on the driver under a second name, so that the program finds through it whatever
# the shim does not export. This empty library only lends that name at link time.
file(CONFIGURE OUTPUT driver_name.c CONTENT "typedef int nothing;\n")
add_library(driver_name SHARED ${CMAKE_CURRENT_BINARY_DIR}/driver_name.c)
set_target_properties(driver_name PROPERTIES OUTPUT_NAME warpsan-driver EXPORT_COMPILE_COMMANDS OFF)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
list(FILTER sources EXCLUDE REGEX "/forwarder/[^/]*$")
add_library(shim MODULE ${sources})
set_source_files_properties(pools/torch.c pools/torch_backward.c process/cxx_tests.c
                            PROPERTIES COMPILE_OPTIONS -fexceptions)
target_link_libraries(shim PRIVATE ws_scheme ws_sass_patch ws_sass_lift ws_instrument ws_prove ws_image ws_channel ws_journal cuda_headers
                      ${CMAKE_DL_LIBS} -Wl,--push-state,--no-as-needed driver_name -Wl,--pop-state)
target_link_options(shim PRIVATE LINKER:-soname,libcuda.so.1 LINKER:--exclude-libs,ALL LINKER:-z,defs
                    LINKER:-z,nodelete)
set_target_properties(shim PROPERTIES OUTPUT_NAME warpsan-shim BUILD_WITH_INSTALL_RPATH ON
                      INSTALL_RPATH "$ORIGIN" LIBRARY_OUTPUT_DIRECTORY ${WARPSAN_LIB_DIR})

target_link_libraries(shim PRIVATE api_tables)
add_subdirectory(forwarder)
