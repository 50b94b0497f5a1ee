add_custom_command(OUTPUT linked
  COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/make-images ${NVCC}
  DEPENDS make-images concat.fatbin scale.cu twice.cu)
add_custom_target(test_images DEPENDS linked)

warpsan_unit_test(image SOURCES test_image.c USES image)
target_compile_definitions(test_image PRIVATE IMAGES="${CMAKE_CURRENT_BINARY_DIR}")
add_dependencies(test_image test_images)
