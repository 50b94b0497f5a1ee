# The routines must make do with the fewest registers that a warp can be left with.
set(routines ${CMAKE_CURRENT_BINARY_DIR}/routines.cubin)
file(GLOB device_headers ${PROJECT_SOURCE_DIR}/src/instrument/device/*)
add_custom_command(OUTPUT ${routines}
  COMMAND ${NVCC} -arch=sm_90 -cubin -rdc=true -maxrregcount=24 -std=c++17
          -I${PROJECT_SOURCE_DIR}/src ${CMAKE_CURRENT_SOURCE_DIR}/routines.cu -o ${routines}
  DEPENDS routines.cu abi.h ${device_headers})
add_custom_target(patch_routines DEPENDS ${routines})
set_source_files_properties(routines.c PROPERTIES OBJECT_DEPENDS ${routines}
  COMPILE_DEFINITIONS ROUTINES_CUBIN="${routines}")

file(GLOB sources CONFIGURE_DEPENDS *.c)
warpsan_library(sass_patch SOURCES ${sources} USES sass analysis)
add_dependencies(ws_sass_patch patch_routines)
add_dependencies(ws_sass_patch_san patch_routines)
