warpsan_unit_test(analysis SOURCES describe.c test_analysis.c USES analysis)
