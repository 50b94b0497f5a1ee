warpsan_unit_test(scheme_encodings SOURCES test_encodings.c USES scheme_formulas)
warpsan_unit_test(scheme_layouts SOURCES test_layouts.c USES scheme)

set(here ${CMAKE_CURRENT_SOURCE_DIR})
add_custom_command(OUTPUT scenes DEPENDS scenes.cu
  COMMAND ${NVCC} -arch=sm_90 -cudart shared -lineinfo -I${here}/../cases/run ${here}/scenes.cu
          -o scenes)
add_custom_target(test_scheme_inputs ALL DEPENDS scenes)

# These come after tests/run, and use the programs that it has built.
get_property(first DIRECTORY ../run PROPERTY TESTS)
get_directory_property(scratch DIRECTORY ../run DEFINITION scratch)
foreach(device cpu gpu)
  add_test(NAME scheme/${device}
    COMMAND ${here}/../run/if-device $<TARGET_FILE:warpsan> ${device} ${Python3_EXECUTABLE} -B
            ${here}/test_schemes.py ${device} $<TARGET_FILE:warpsan> ${NVCC}
            ${CMAKE_CURRENT_BINARY_DIR}/scenes)
  set_tests_properties(scheme/${device} PROPERTIES
    DEPENDS "${first}" RESOURCE_LOCK case_programs SKIP_RETURN_CODE 77 PROCESSORS 2 TIMEOUT 1200
    LABELS ${device} ENVIRONMENT
    "TMPDIR=${scratch};XDG_CACHE_HOME=${scratch};LIBRARY_PATH=${scratch}/lib;PTXAS=${CUDA_BIN_DIR}/ptxas")
endforeach()
