# Outside libraries and tools. Libraries are linked statically where an archive exists, so that the
# build folder runs on machines that lack them.

find_package(Threads REQUIRED)

# pip runs no Makefile, so what is missing is fetched here, without a change to the system.
if(SKBUILD)
  execute_process(COMMAND ${CMAKE_COMMAND} -E env WARPSAN_BUILD=${PROJECT_BINARY_DIR}
                          ${PROJECT_SOURCE_DIR}/scripts/setup --unpack libraries)
  list(APPEND CMAKE_PREFIX_PATH ${PROJECT_BINARY_DIR}/deps/system/usr)
endif()

# warpsan_find_library(NAME HEADER DEBIAN_PACKAGE) sets <NAME>_LIBRARY. An empty name asks for the
# header alone. WARPSAN_BUNDLED lists the packages whose code ends up in our binaries.
macro(warpsan_find_library name header package)
  string(TOUPPER "${name}" upper)
  find_path(INCLUDE_DIR_OF_${package} ${header})
  if(upper)
    find_library(${upper}_LIBRARY NAMES lib${name}.a ${name})
  endif()
  if(NOT INCLUDE_DIR_OF_${package} OR (upper AND NOT ${upper}_LIBRARY))
    list(APPEND missing_packages ${package})
  else()
    include_directories(SYSTEM ${INCLUDE_DIR_OF_${package}})
  endif()
  if(NOT upper OR ${upper}_LIBRARY MATCHES "\\.a$")
    list(APPEND WARPSAN_BUNDLED ${package})
  endif()
endmacro()

# package/NOTICES and scripts/setup list these too.
warpsan_find_library(zstd zstd.h libzstd-dev)
warpsan_find_library(lz4 lz4.h liblz4-dev)
warpsan_find_library("" xxhash.h libxxhash-dev)
warpsan_find_library(jansson jansson.h libjansson-dev)
warpsan_find_library(expat expat.h libexpat1-dev)
warpsan_find_library(pcre2-8 pcre2.h libpcre2-dev)
warpsan_find_library(dw elfutils/libdwfl.h libdw-dev)
warpsan_find_library(elf libelf.h libelf-dev)
warpsan_find_library(z zlib.h zlib1g-dev)
warpsan_find_library(lzma lzma.h liblzma-dev)
warpsan_find_library(bz2 bzlib.h libbz2-dev)
if(missing_packages)
  list(JOIN missing_packages " " names)
  message(FATAL_ERROR "warpsan needs these packages, or your system's equivalents: ${names}")
endif()

# The CPU device implements the interfaces of CUDA 13, so it needs those headers. Under pip they
# come from NVIDIA's wheels, whose folder is among the prefixes.
list(TRANSFORM CMAKE_PREFIX_PATH APPEND /nvidia/cu13 OUTPUT_VARIABLE cuda_wheels)
find_program(NVCC nvcc HINTS ${cuda_wheels} ${PROJECT_BINARY_DIR}/deps/cuda ENV CUDA_HOME
             PATHS /usr/local/cuda PATH_SUFFIXES bin REQUIRED)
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

find_package(Python3 REQUIRED COMPONENTS Interpreter)
if(WARPSAN_TESTS)
  find_library(CMOCKA_LIBRARY cmocka REQUIRED)
endif()
