warpsan_library(base SOURCES diag.c file.c map.c memory.c str.c text.c vec.c)
