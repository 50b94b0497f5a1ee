warpsan_library(base SOURCES diag.c file.c map.c memory.c output_file.c str.c text.c vec.c wide.c)
warpsan_library(pattern SOURCES pattern.c USES base LINKS ${PCRE2-8_LIBRARY})
