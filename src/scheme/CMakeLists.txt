# What the warpsan process needs to model the schemes, without running one.
warpsan_library(scheme_formulas SOURCES arithmetic.c footprint.c options.c USES analysis)
