add_custom_command(OUTPUT linked
  COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/make-images ${NVCC}
  DEPENDS make-images concat.fatbin kernels.cu scale.cu twice.cu)
add_custom_target(test_images DEPENDS linked)

foreach(name image cubin)
  warpsan_unit_test(${name} SOURCES test_${name}.c USES image)
  target_compile_definitions(test_${name} PRIVATE IMAGES="${CMAKE_CURRENT_BINARY_DIR}")
  add_dependencies(test_${name} test_images)
endforeach()
