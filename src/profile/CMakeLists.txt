# What a profiled process writes.
warpsan_library(journal SOURCES journal.c USES base)
