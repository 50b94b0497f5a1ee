warpsan_library(image
  SOURCES attributes.c closed.c cubin.c cubin_kernel.c cubin_link.c cubin_source.c
    cubin_write.c cubin_write_attributes.c
    cubin_write_layout.c cubin_write_variables.c elf_file.c fatbin.c frame_sizes.c image.c
    line_table.c recover.c select.c
  USES base
  LINKS ${ZSTD_LIBRARY} ${LZ4_LIBRARY})
