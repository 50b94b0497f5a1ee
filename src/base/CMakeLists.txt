warpsan_library(base SOURCES diag.c file.c map.c memory.c output_file.c pattern.c str.c text.c vec.c)
