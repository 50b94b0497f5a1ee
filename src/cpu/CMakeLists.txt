# The CPU device: a CUDA driver over the PTX executor, and a CUDA runtime over any driver.

add_subdirectory(exec)
include(ApiTables.cmake)

# NVIDIA's interfaces pass one structure under several names.
add_compile_options(-fno-strict-aliasing -Wno-deprecated-declarations)
include_directories(${CMAKE_CURRENT_BINARY_DIR})

# A library that is preloaded over these must see the program's calls, but not their own.
function(cpu_shared_library target file)
  add_library(${target} SHARED ${ARGN})
  set_target_properties(${target} PROPERTIES
    PREFIX "" SUFFIX "" OUTPUT_NAME ${file} SKIP_BUILD_RPATH ON
    LIBRARY_OUTPUT_DIRECTORY ${WARPSAN_LIB_DIR}/cpu)
  target_link_options(${target} PRIVATE
    LINKER:-Bsymbolic,-z,defs,-z,nodelete,--exclude-libs,ALL)
endfunction()

set(driver_sources
  array.c capture.c context.c copy.c device.c driver.c entry.c error.c event.c fill.c foreign.c
  function.c graph.c graph_exec.c graph_node.c keys.c launch.c library.c link.c lookup.c memory.c
  module.c occupancy.c output.c pages.c pointer.c pool.c queue.c stream.c texture.c virtual.c work.c)
list(TRANSFORM driver_sources PREPEND driver/)
set(driver_links cuda_headers Threads::Threads ${CMAKE_DL_LIBS})

add_library(cpu_driver_objects OBJECT failure.c ${driver_sources})
target_link_libraries(cpu_driver_objects PUBLIC ws_exec ws_image ws_ptx ws_base ${driver_links})
cpu_shared_library(cpu_driver libwarpsan-cpu.so)
set_target_properties(cpu_driver PROPERTIES NO_SONAME ON)
target_link_options(cpu_driver PRIVATE LINKER:-soname,libwarpsan-driver.so)
target_link_libraries(cpu_driver PRIVATE cpu_driver_objects)

# The same driver under NVIDIA's name, to link the runtime to and to run programs unchecked.
cpu_shared_library(cpu_libcuda libcuda.so.1)
target_link_libraries(cpu_libcuda PRIVATE cpu_driver_objects)

# For unit tests.
add_library(ws_cpu_driver_san OBJECT EXCLUDE_FROM_ALL failure.c ${driver_sources})
target_link_libraries(ws_cpu_driver_san PUBLIC
  ws_exec_san ws_image_san ws_ptx_san ws_base_san ${driver_links})
set_target_properties(ws_cpu_driver_san PROPERTIES EXPORT_COMPILE_COMMANDS OFF)

set(runtime_sources
  copy.c entry.c forward.c graph.c launch.c memory.c properties.c registry.c runtime.c texture.c)
list(TRANSFORM runtime_sources PREPEND cudart/)
add_library(cpu_cudart_objects OBJECT failure.c ${runtime_sources})
target_link_libraries(cpu_cudart_objects PUBLIC ws_base cuda_headers Threads::Threads)
# Reports name the call that the program made, so its frame must stay on the stack.
target_compile_options(cpu_cudart_objects PUBLIC -fno-optimize-sibling-calls)

foreach(major 12 13)
  cpu_shared_library(cpu_cudart${major} libcudart.so.${major} cudart/release.c)
  target_compile_definitions(cpu_cudart${major} PRIVATE CUDART_MAJOR=${major})
  # Programs ask for every symbol under a version that is named like the library.
  target_link_options(cpu_cudart${major} PRIVATE LINKER:--default-symver)
  target_link_libraries(cpu_cudart${major} PRIVATE cpu_cudart_objects cpu_libcuda)
endforeach()

# warpsan preloads both. One of them is enough to lead the static runtime of either release here.
target_sources(cpu_cudart13 PRIVATE cudart/static.c)
target_link_libraries(cpu_cudart13 PRIVATE ws_image)

# Stand-ins for cuBLAS, cuBLASLt and cuRAND. The shim tells a library by the start of its name.
set(rows)
foreach(header cublas_api.h cublasLt.h)
  if(EXISTS ${CUDA_INCLUDE_DIR}/${header})
    file(READ ${CUDA_INCLUDE_DIR}/${header} text)
    string(REGEX MATCHALL "cublas[A-Z][A-Za-z0-9_]*\\([ \n]*(const )?cublas(Lt[A-Za-z]*|Handle)_t" found "${text}")
    list(TRANSFORM found REPLACE "\\(.*" "")
    list(APPEND rows ${found})
  endif()
endforeach()
list(TRANSFORM rows REPLACE ".+" "FUNCTION(\\0)")
write_table(blas_functions.def "${rows}")
file(GLOB library_sources CONFIGURE_DEPENDS libraries/*.c)
cpu_shared_library(cpu_libraries libcublas-warpsan.so failure.c ${library_sources})
target_link_libraries(cpu_libraries PRIVATE ws_exec cuda_headers m ${CMAKE_DL_LIBS})

add_custom_target(cpu_device DEPENDS cpu_driver cpu_cudart12 cpu_cudart13 cpu_libraries)
