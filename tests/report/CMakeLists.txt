warpsan_unit_test(report SOURCES test_report.c USES report)
warpsan_unit_test(spans SOURCES test_spans.c USES report)
