warpsan_library(options SOURCES options.c table.c USES report scheme_formulas)
