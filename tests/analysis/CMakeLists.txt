warpsan_unit_test(analysis SOURCES describe.c test_analysis.c USES analysis ptx)
warpsan_unit_test(vocabulary SOURCES test_vocabulary.c USES analysis ptx)
target_compile_definitions(test_vocabulary PRIVATE CUDA_INCLUDE_DIR="${CUDA_INCLUDE_DIR}")
