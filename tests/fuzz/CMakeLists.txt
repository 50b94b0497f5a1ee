set(sources commands.c files.c images.c machine_code.c main.c mutate.c ptx.c reports.c)

# libFuzzer needs clang, so the fuzzer comes from a second build of the project, inside this one.
if(WARPSAN_FUZZER)
  add_executable(fuzzer ${sources})
  target_link_libraries(fuzzer PRIVATE
    ws_commands_san ws_image_san ws_instrument_san ws_options_san ws_prove_san ws_sass_san)
  target_link_options(fuzzer PRIVATE -fsanitize=fuzzer -Wl,--wrap=fopen)
  return()
endif()

find_program(CLANG_22 clang-22)
if(CLANG_22)
  execute_process(COMMAND ${CLANG_22} -print-resource-dir
                  OUTPUT_VARIABLE resources OUTPUT_STRIP_TRAILING_WHITESPACE)
  file(GLOB runtime ${resources}/lib/*/libclang_rt.fuzzer*.a)
endif()
if(NOT runtime)
  message(STATUS "clang 22 with libFuzzer was not found: leaving out the fuzz tests")
  return()
endif()

# Only so that the linters know how to read the sources.
add_library(fuzz_targets OBJECT EXCLUDE_FROM_ALL ${sources})

include(ExternalProject)
ExternalProject_Add(fuzzer
  SOURCE_DIR ${PROJECT_SOURCE_DIR}
  BINARY_DIR ${CMAKE_CURRENT_BINARY_DIR}/clang
  CMAKE_ARGS -DCMAKE_C_COMPILER=${CLANG_22} -DCMAKE_C_FLAGS=-fsanitize=fuzzer-no-link -DNVCC=${NVCC}
             -DWARPSAN_TESTS=ON -DWARPSAN_FUZZER=ON --log-level=WARNING
  BUILD_COMMAND ${CMAKE_COMMAND} --build . --target fuzzer
  BUILD_ALWAYS ON
  INSTALL_COMMAND "")
add_custom_command(OUTPUT 120.code
  COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/sass-seeds ${NVCC} DEPENDS sass-seeds seeds/sass/flow.ptx)
add_custom_target(sass_seeds DEPENDS 120.code)
add_dependencies(fuzzer test_images sass_seeds)

# Each run starts from the seeds alone, and without the comparisons that tell it addresses.
set(corpus ${CMAKE_CURRENT_BINARY_DIR}/short)
add_test(NAME fuzz/start COMMAND ${CMAKE_COMMAND} -E rm -rf ${corpus})
set_tests_properties(fuzz/start PROPERTIES FIXTURES_SETUP fuzz_corpus)

function(short_fuzz_run target runs)
  add_test(NAME fuzz/${target}
    COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/run ${target} -seed=1 -runs=${runs} -use_cmp=0 -reload=0)
  set_tests_properties(fuzz/${target} PROPERTIES FIXTURES_REQUIRED fuzz_corpus
    ENVIRONMENT "WARPSAN_BUILD=${PROJECT_BINARY_DIR};CORPUS=${corpus}")
endfunction()

short_fuzz_run(ptx 10000)
short_fuzz_run(twin 500)
short_fuzz_run(fatbin 20000)
short_fuzz_run(cubin 20000)
short_fuzz_run(kernels 1500)
short_fuzz_run(sass 3000)
short_fuzz_run(commands 3000)
short_fuzz_run(options 10000)
short_fuzz_run(suppressions 5000)
short_fuzz_run(merge 2000)
