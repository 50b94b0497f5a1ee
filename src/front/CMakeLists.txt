# Reads nvcc's command lines and compilation databases.
warpsan_library(commands SOURCES asm_registers.c nvcc_args.c repair.c respell.c source.c tokens.c
                USES base LINKS ${JANSSON_LIBRARY})

# The clang front end of `warpsan check` and `warpsan cc`. The rest of warpsan builds without it.
find_program(LLVM_CONFIG NAMES llvm-config-22 llvm-config)
if(LLVM_CONFIG)
  execute_process(COMMAND ${LLVM_CONFIG} --version --includedir --libdir --bindir
                  OUTPUT_VARIABLE llvm_facts OUTPUT_STRIP_TRAILING_WHITESPACE)
  string(REPLACE "\n" ";" llvm_facts "${llvm_facts}")
  list(POP_FRONT llvm_facts llvm_version llvm_include llvm_lib llvm_bin)
endif()
if(llvm_version MATCHES "^22\\." AND EXISTS ${llvm_include}/llvm-c/Core.h)
  find_library(LLVM_LIBRARY NAMES LLVM-22 LLVM HINTS ${llvm_lib})
endif()
if(NOT LLVM_LIBRARY)
  message(STATUS "LLVM 22 was not found: building without `warpsan check` and `warpsan cc`")
  return()
endif()

add_library(llvm_c INTERFACE)
target_include_directories(llvm_c SYSTEM INTERFACE ${llvm_include})
target_link_libraries(llvm_c INTERFACE ${LLVM_LIBRARY})

set_source_files_properties(clang.c PROPERTIES COMPILE_DEFINITIONS
                            WARPSAN_CLANG="${llvm_bin}/clang")
warpsan_library(front SOURCES clang.c dialect.c ir.c macros.c process.c USES commands
                LINKS llvm_c Threads::Threads)

# Reports treat a header under include/crt as the toolchain's, not the user's.
configure_file(prelude.cuh ${WARPSAN_LIB_DIR}/include/crt/warpsan_prelude.h COPYONLY)
configure_file(prelude_atomics.cuh ${WARPSAN_LIB_DIR}/include/crt/warpsan_atomics.h COPYONLY)
configure_file(prelude_macros.cuh ${WARPSAN_LIB_DIR}/include/crt/warpsan_macros.h COPYONLY)
configure_file(prelude_math.cuh ${WARPSAN_LIB_DIR}/include/crt/warpsan_math.h COPYONLY)

add_executable(warpsan-cc
  cc/architectures.c cc/arithmetic.c cc/compile.c cc/device.c cc/guarded.c cc/guards.c cc/host.c cc/launches.c
  cc/main.c cc/managed.c cc/marks.c cc/notes.c cc/partitions.c cc/pointer_uses.c cc/reach.c
  cc/shapes.c cc/steps.c cc/uniform.c)
target_link_libraries(warpsan-cc PRIVATE ws_front)
set_target_properties(warpsan-cc PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${WARPSAN_LIB_DIR})
