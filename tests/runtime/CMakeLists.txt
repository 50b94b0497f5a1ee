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
add_custom_target(test_runtime_inputs ALL DEPENDS scenes scenes-per-thread gather.ptx gather.fatbin)

add_executable(load_image load_image.c)
target_link_libraries(load_image PRIVATE ws_base cuda_headers cpu_libcuda)

# The mock takes the CPU device's name, so it needs a copy of that under another.
add_library(mocked_driver SHARED $<TARGET_OBJECTS:cpu_driver_objects>)
target_link_libraries(mocked_driver PRIVATE ws_exec ws_image ${CMAKE_DL_LIBS})
target_link_options(mocked_driver PRIVATE LINKER:-Bsymbolic)
add_library(mock_driver MODULE mock_driver.c)
set_target_properties(mock_driver PROPERTIES C_VISIBILITY_PRESET default)
target_link_libraries(mock_driver PRIVATE cuda_headers ${CMAKE_DL_LIBS} -Wl,--no-as-needed mocked_driver)
target_link_options(mock_driver PRIVATE LINKER:-soname,libwarpsan-driver.so)

add_test(NAME runtime/programs COMMAND Python3::Interpreter -B ${here}/test_runtime.py)
set_tests_properties(runtime/programs PROPERTIES ENVIRONMENT
  "WARPSAN=$<TARGET_FILE:warpsan>;MOCK_DRIVER=$<TARGET_FILE:mock_driver>")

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
runtime_cases(driver-allocator ${score} --nvcc ${NVCC} --flags=--allocator=driver
              --only "^(api|global|streams)/|_host$|after-free/global_")
runtime_cases(debug-builds ${score} --nvcc "${NVCC} -G" --only
              "one_past_end|pointer_from_table|static_single|in_frame_adjacent|linked_list|heap/adjacent")
runtime_cases(per-thread-streams ${score} --nvcc "${NVCC} -default-stream per-thread" --only
              "memcpy_past_end|free_async|graph_replay|pool_overflow")
