# The routines have no constant bank, and the fewest registers that a warp can be left with.
file(GLOB device_headers ${PROJECT_SOURCE_DIR}/src/instrument/device/*)
foreach(sm 75 80 90 100 120)
  add_custom_command(OUTPUT routines-${sm}.cubin DEPENDS routines.cu abi.h ${device_headers}
    COMMAND ${NVCC} -arch=sm_${sm} -cubin -rdc=true -maxrregcount=24 -std=c++17
            -Xptxas --disable-optimizer-constants
            -I${PROJECT_SOURCE_DIR}/src ${CMAKE_CURRENT_SOURCE_DIR}/routines.cu -o routines-${sm}.cubin)
  list(APPEND routines ${CMAKE_CURRENT_BINARY_DIR}/routines-${sm}.cubin)
endforeach()
add_custom_target(patch_routines DEPENDS ${routines})
set_source_files_properties(routines.c PROPERTIES OBJECT_DEPENDS "${routines}"
  COMPILE_DEFINITIONS ROUTINES_FOLDER="${CMAKE_CURRENT_BINARY_DIR}")

file(GLOB sources CONFIGURE_DEPENDS *.c)
warpsan_library(sass_patch SOURCES ${sources} USES sass analysis)
add_dependencies(ws_sass_patch patch_routines)
add_dependencies(ws_sass_patch_san patch_routines)
