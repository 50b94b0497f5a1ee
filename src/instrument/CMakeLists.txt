# Device code is compiled to PTX for the oldest architecture, and embedded as text in a tool's pass.c.
file(GLOB device_headers device/*)
function(embed_device_code folder source)
  set(ptx ${CMAKE_CURRENT_BINARY_DIR}/${folder}.ptx)
  file(GLOB own_headers ${folder}/*.cuh ${folder}/abi.h)
  add_custom_command(OUTPUT ${ptx}
    COMMAND ${NVCC} -arch=compute_75 -ptx -rdc=true -std=c++17 -I${PROJECT_SOURCE_DIR}/src
            ${source} -o ${ptx}
    DEPENDS ${source} ${device_headers} ${own_headers})
  set_source_files_properties(${folder}/pass.c PROPERTIES OBJECT_DEPENDS ${ptx}
    COMPILE_DEFINITIONS DEVICE_RUNTIME_PTX="${ptx}")
  set(device_code ${device_code} ${ptx} PARENT_SCOPE)
endfunction()

embed_device_code(bounds ${CMAKE_CURRENT_SOURCE_DIR}/device/runtime.cu)
file(GLOB tool_sources CONFIGURE_DEPENDS */device.cu)
foreach(source ${tool_sources})
  cmake_path(GET source PARENT_PATH folder)
  cmake_path(GET folder FILENAME folder)
  embed_device_code(${folder} ${source})
endforeach()
add_custom_target(device_runtime DEPENDS ${device_code})

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
warpsan_library(instrument SOURCES ${sources} USES analysis ptx)
add_dependencies(ws_instrument device_runtime)
add_dependencies(ws_instrument_san device_runtime)
