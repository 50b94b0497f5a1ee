# The device runtime is compiled to PTX for the oldest architecture, and embedded as text.
set(runtime_ptx ${CMAKE_CURRENT_BINARY_DIR}/runtime.ptx)
file(GLOB runtime_sources device/*)
add_custom_command(OUTPUT ${runtime_ptx}
  COMMAND ${NVCC} -arch=compute_75 -ptx -rdc=true -std=c++17 -I${PROJECT_SOURCE_DIR}/src
          ${CMAKE_CURRENT_SOURCE_DIR}/device/runtime.cu -o ${runtime_ptx}
  DEPENDS ${runtime_sources})
add_custom_target(device_runtime DEPENDS ${runtime_ptx})
set_source_files_properties(bounds/pass.c PROPERTIES OBJECT_DEPENDS ${runtime_ptx}
  COMPILE_DEFINITIONS DEVICE_RUNTIME_PTX="${runtime_ptx}")

file(GLOB sources CONFIGURE_DEPENDS *.c bounds/*.c)
warpsan_library(instrument SOURCES ${sources} USES analysis ptx)
add_dependencies(ws_instrument device_runtime)
add_dependencies(ws_instrument_san device_runtime)
