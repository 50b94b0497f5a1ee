warpsan_unit_test(twin_cache SOURCES test_twin_cache.c ${PROJECT_SOURCE_DIR}/src/runtime/code/twin_cache.c
                  USES base)
target_link_options(test_twin_cache PRIVATE LINKER:--wrap=write)
