# Outside libraries and tools. Libraries are linked statically where an archive exists, so that the
# build folder runs on machines that lack them.

find_package(Threads REQUIRED)

foreach(name zstd lz4 jansson dw elf z lzma bz2)
  string(TOUPPER ${name} upper)
  find_library(${upper}_LIBRARY NAMES lib${name}.a ${name} REQUIRED)
endforeach()

find_program(NVCC nvcc HINTS ENV CUDA_HOME /usr/local/cuda PATH_SUFFIXES bin REQUIRED)
get_filename_component(CUDA_BIN_DIR ${NVCC} DIRECTORY)
find_path(CUDA_INCLUDE_DIR cuda.h HINTS ${CUDA_BIN_DIR}/../include REQUIRED)
add_library(cuda_headers INTERFACE)
target_include_directories(cuda_headers SYSTEM INTERFACE ${CUDA_INCLUDE_DIR})

if(WARPSAN_TESTS)
  find_library(CMOCKA_LIBRARY cmocka REQUIRED)
  find_package(Python3 REQUIRED COMPONENTS Interpreter)
endif()
