warpsan_library(base SOURCES diag.c file.c map.c memory.c str.c vec.c)
