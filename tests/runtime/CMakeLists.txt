set(cases ${PROJECT_SOURCE_DIR}/tests/cases)
set(here ${CMAKE_CURRENT_SOURCE_DIR})

function(runtime_test_input name source)
  add_custom_command(OUTPUT ${name} DEPENDS ${source}
    COMMAND ${NVCC} ${ARGN} ${here}/${source} -o ${name})
endfunction()
set(program -arch=sm_90 -cudart shared -lineinfo -I${cases}/run)
runtime_test_input(scenes scenes.cu ${program})
runtime_test_input(scenes-per-thread scenes.cu ${program} -default-stream per-thread)
runtime_test_input(gather.ptx gather.cu -arch=compute_90 -ptx)
runtime_test_input(gather.fatbin gather.cu -arch=compute_90 -fatbin -Xfatbin=-compress-all)
runtime_test_input(load load.cu ${program})
runtime_test_input(sharing sharing.cu ${program})
# On a GPU, PTX for another architecture is of no use to warpsan. The CPU device can run it.
runtime_test_input(guarded guarded.cu -gencode arch=compute_90,code=sm_90
                   -gencode arch=compute_75,code=compute_75 -cudart shared -g -I${cases}/run)
set(driver -Xlinker ${WARPSAN_LIB_DIR}/cpu/libcuda.so.1)
runtime_test_input(host_calls host_calls.cu ${program} -g ${driver})
runtime_test_input(stalls stalls.cu ${program} -Xlinker --export-dynamic ${driver})
runtime_test_input(host_side host_side.cu ${program} -g -Xcompiler -Wno-deprecated-declarations)
runtime_test_input(graphs graphs.cu ${program})
runtime_test_input(verdicts verdicts.cu ${program} -g)
runtime_test_input(loops loops.cu ${program})
runtime_test_input(gather.cubin gather.cu -arch=sm_90 -cubin -lineinfo)
add_custom_target(test_runtime_inputs ALL
  DEPENDS host_calls host_side stalls graphs verdicts loops gather.cubin scenes scenes-per-thread gather.ptx gather.fatbin load sharing guarded)
add_dependencies(test_runtime_inputs cpu_libcuda)

# The shim's own sources under each sanitizer, and with its assertions about the lock.
get_target_property(shim_sources shim SOURCES)
get_target_property(shim_libraries shim LINK_LIBRARIES)
get_target_property(shim_options shim LINK_OPTIONS)
list(FILTER shim_libraries EXCLUDE REGEX "^::@")
function(sanitized_shim name)
  add_library(shim_${name} MODULE ${shim_sources})
  target_link_libraries(shim_${name} PRIVATE ${shim_libraries})
  target_compile_definitions(shim_${name} PRIVATE WARPSAN_ASSERTS_LOCK)
  target_compile_options(shim_${name} PRIVATE ${ARGN} -O0)
  target_link_options(shim_${name} PRIVATE ${ARGN} ${shim_options})
  set_target_properties(shim_${name} PROPERTIES BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH "$ORIGIN"
                        EXPORT_COMPILE_COMMANDS OFF)
  execute_process(COMMAND ${CMAKE_C_COMPILER} -print-file-name=lib${name}.so
                  OUTPUT_VARIABLE library OUTPUT_STRIP_TRAILING_WHITESPACE)
  set(${name}_library ${library} PARENT_SCOPE)
endfunction()
sanitized_shim(tsan -fsanitize=thread)
sanitized_shim(asan -fsanitize=address)
# On the CPU device these suites run under ASan. The cases in tests/run use the shim as it is shipped.
set(asan ASAN_SHIM=$<TARGET_FILE:shim_asan> ASAN_LIBRARY=${asan_library})

warpsan_unit_test(footprints USES base
  SOURCES test_footprints.c ${PROJECT_SOURCE_DIR}/src/runtime/objects/footprints.c)

add_executable(load_image load_image.c)
target_link_libraries(load_image PRIVATE ws_base cuda_headers cpu_libcuda)

# The mock takes the CPU device's name, so it needs a copy of that under another.
add_library(mocked_driver SHARED $<TARGET_OBJECTS:cpu_driver_objects>)
target_link_libraries(mocked_driver PRIVATE ws_exec ws_image ${CMAKE_DL_LIBS})
target_link_options(mocked_driver PRIVATE LINKER:-Bsymbolic)
foreach(mock mock_driver newer_driver slow_driver)
  add_library(${mock} MODULE ${mock}.c)
  set_target_properties(${mock} PROPERTIES C_VISIBILITY_PRESET default)
  target_link_libraries(${mock} PRIVATE cuda_headers ${CMAKE_DL_LIBS} -Wl,--no-as-needed mocked_driver)
  target_link_options(${mock} PRIVATE LINKER:-soname,libwarpsan-driver.so LINKER:-Bsymbolic)
endforeach()

add_test(NAME runtime/entry-points COMMAND Python3::Interpreter -B ${here}/test_entry_points.py)
set(variables WARPSAN=$<TARGET_FILE:warpsan> SHIM=$<TARGET_FILE:shim> CC=${CMAKE_C_COMPILER}
              NEWER_DRIVER=$<TARGET_FILE:newer_driver> CUDA_HEADER=${CUDA_INCLUDE_DIR}/cuda.h)
set_tests_properties(runtime/entry-points PROPERTIES ENVIRONMENT "${variables}")

add_test(NAME runtime/programs COMMAND Python3::Interpreter -B ${here}/test_runtime.py)
set(variables WARPSAN=$<TARGET_FILE:warpsan> MOCK_DRIVER=$<TARGET_FILE:mock_driver>
              SLOW_DRIVER=$<TARGET_FILE:slow_driver> ${asan})
set_tests_properties(runtime/programs PROPERTIES ENVIRONMENT "${variables}")

foreach(suite guarded machine_code sharing load host_calls host_side graphs verdicts loops)
  foreach(device cpu gpu)
    add_test(NAME runtime/${device}/${suite}
      COMMAND ${here}/../run/if-device $<TARGET_FILE:warpsan> ${device}
              ${Python3_EXECUTABLE} -B ${here}/test_${suite}.py)
    set(variables WARPSAN=$<TARGET_FILE:warpsan> TEST_DEVICE=${device} NVCC=${NVCC}
                  TSAN_SHIM=$<TARGET_FILE:shim_tsan> TSAN_LIBRARY=${tsan_library} ${asan})
    set_tests_properties(runtime/${device}/${suite} PROPERTIES
      SKIP_RETURN_CODE 77 LABELS ${device} ENVIRONMENT "${variables}")
  endforeach()
endforeach()

# These come after tests/run, and use the programs that it has built.
get_property(first DIRECTORY ../run PROPERTY TESTS)
get_directory_property(scratch DIRECTORY ../run DEFINITION scratch)
function(runtime_cases name)
  add_test(NAME runtime/${name} COMMAND Python3::Interpreter -B ${ARGN})
  set_tests_properties(runtime/${name} PROPERTIES
    DEPENDS "${first}" RESOURCE_LOCK case_programs PROCESSORS 2 TIMEOUT 1200
    ENVIRONMENT "TMPDIR=${scratch};XDG_CACHE_HOME=${scratch};LIBRARY_PATH=${scratch}/lib")
endfunction()

runtime_cases(assembly ${here}/assemble_cases.py ${cases} $<TARGET_FILE:warpsan> ${NVCC}
              ${CUDA_BIN_DIR}/ptxas)

set(score ${cases}/score ${cases}/run --warpsan $<TARGET_FILE:warpsan> --skip exact)
runtime_cases(proofs-off ${score} --nvcc ${NVCC} --flags=--proofs=off
              --only "^(clean|shared)/")
runtime_cases(proofs-verify ${score} --nvcc ${NVCC} --flags=--proofs=verify)
runtime_cases(proofs-verify-calls ${cases}/score ${cases}/defaults --warpsan $<TARGET_FILE:warpsan>
              --nvcc ${NVCC} --flags=--proofs=verify --only "^row_|one_based|debug_build")
runtime_cases(driver-allocator ${score} --nvcc ${NVCC} --flags=--allocator=driver
              --only "^(api|global|streams)/(?!far_into_live)|_host$|after-free/global_")
runtime_cases(debug-builds ${score} --nvcc "${NVCC} -G" --only
              "one_past_end|pointer_from_table|static_single|in_frame_adjacent|linked_list|heap/adjacent|cooperative")
runtime_cases(debug-calls ${cases}/score ${cases}/defaults --warpsan $<TARGET_FILE:warpsan>
              --nvcc "${NVCC} -G" --only "^row_|memcpy")
runtime_cases(per-thread-streams ${score} --nvcc "${NVCC} -default-stream per-thread" --only
              "memcpy_past_end|free_async|graph_replay|pool_overflow")
