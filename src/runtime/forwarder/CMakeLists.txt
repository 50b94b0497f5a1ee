# The forwarder takes the shim's place as libcuda.so.1, so it depends on the shim under the name of its
# file. This empty library only lends that name at link time.
file(CONFIGURE OUTPUT shim_name.c CONTENT "typedef int nothing;\n")
add_library(shim_name SHARED ${CMAKE_CURRENT_BINARY_DIR}/shim_name.c)
set_target_properties(shim_name PROPERTIES OUTPUT_NAME warpsan-shim EXPORT_COMPILE_COMMANDS OFF)

add_library(gate MODULE calls.c forwarder.c)
target_link_libraries(gate PRIVATE api_tables ws_base Threads::Threads ${CMAKE_DL_LIBS}
                      -Wl,--push-state,--no-as-needed shim_name -Wl,--pop-state)
target_link_options(gate PRIVATE LINKER:-soname,libcuda.so.1 LINKER:--exclude-libs,ALL
                    LINKER:-Bsymbolic,-z,defs,-z,nodelete)
set_target_properties(gate PROPERTIES OUTPUT_NAME warpsan-gate BUILD_WITH_INSTALL_RPATH ON
                      INSTALL_RPATH "$ORIGIN" LIBRARY_OUTPUT_DIRECTORY ${WARPSAN_LIB_DIR})
set_source_files_properties(calls.c PROPERTIES COMPILE_OPTIONS "-O1;-g0;-Wno-deprecated-declarations")
add_dependencies(shim gate)
