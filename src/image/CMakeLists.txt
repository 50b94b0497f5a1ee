warpsan_library(image
  SOURCES attributes.c cubin.c cubin_kernel.c elf_file.c fatbin.c frame_sizes.c image.c
    line_table.c recover.c select.c
  USES base
  LINKS ${ZSTD_LIBRARY} ${LZ4_LIBRARY})
