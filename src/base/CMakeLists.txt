warpsan_library(base SOURCES diag.c file.c map.c memory.c pattern.c str.c text.c vec.c)
