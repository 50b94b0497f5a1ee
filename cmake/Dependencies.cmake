# Outside libraries and tools. Libraries are linked statically where an archive exists, so that the
# build folder runs on machines that lack them.

find_package(Threads REQUIRED)

foreach(name zstd lz4 jansson dw elf z lzma bz2)
  string(TOUPPER ${name} upper)
  find_library(${upper}_LIBRARY NAMES lib${name}.a ${name} REQUIRED)
endforeach()

# The CPU device implements the interfaces of CUDA 13, so it needs those headers.
find_program(NVCC nvcc HINTS ${PROJECT_BINARY_DIR}/deps/cuda ENV CUDA_HOME PATHS /usr/local/cuda
             PATH_SUFFIXES bin REQUIRED)
file(REAL_PATH ${NVCC} real_nvcc)
get_filename_component(CUDA_BIN_DIR ${real_nvcc} DIRECTORY)
find_path(CUDA_INCLUDE_DIR cuda.h HINTS ${CUDA_BIN_DIR}/../include REQUIRED)
file(STRINGS ${CUDA_INCLUDE_DIR}/cuda.h cuda_13 REGEX "^#define CUDA_VERSION 13")
if(NOT cuda_13)
  message(FATAL_ERROR "${CUDA_INCLUDE_DIR} is not from CUDA 13; `make` in a new build folder "
                      "installs a compiler that is")
endif()
add_library(cuda_headers INTERFACE)
target_include_directories(cuda_headers SYSTEM INTERFACE ${CUDA_INCLUDE_DIR})

if(WARPSAN_TESTS)
  find_library(CMOCKA_LIBRARY cmocka REQUIRED)
  find_package(Python3 REQUIRED COMPONENTS Interpreter)
endif()
