# Each file says in its comments what its checked form must look like. That twins work is shown in
# tests/soundness. Without FileCheck, these fail.
find_program(FILECHECK NAMES FileCheck-22 FileCheck)

file(GLOB inputs CONFIGURE_DEPENDS *.ptx)
foreach(input ${inputs})
  get_filename_component(name ${input} NAME_WE)
  add_test(NAME instrument/${name}
    COMMAND sh -c [["$0" ptx "$2" | "$1" "$2"]] $<TARGET_FILE:warpsan> ${FILECHECK} ${input})
endforeach()

warpsan_unit_test(passes SOURCES test_passes.c USES instrument)

set(pinned ${PROJECT_BINARY_DIR}/deps/python/tests/nvidia/cu13/bin)
add_test(NAME instrument/rounding COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/test_rounding.py)
set_tests_properties(instrument/rounding PROPERTIES
  ENVIRONMENT "WARPSAN=$<TARGET_FILE:warpsan>;PTXAS=${CUDA_BIN_DIR}/ptxas;PINNED_TOOLS=${pinned}")
