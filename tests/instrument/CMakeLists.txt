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
