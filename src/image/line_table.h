/* A cubin's DWARF line tables (versions 2 to 4), with NVIDIA's extension for inlined calls. */
#ifndef WARPSAN_IMAGE_LINE_TABLE_H
#define WARPSAN_IMAGE_LINE_TABLE_H

#include "image/elf_file.h"

typedef struct {
    uint64_t symbol, address; /* the code that the row describes: a function, and how far in */
    uint32_t file;            /* in `files`, from 1; or 0 */
    uint32_t line, column;
    uint32_t caller; /* if inlined, the earlier row of the call, from 1; or 0 */
} line_row;

typedef struct {
    VEC(const char *) files;
    VEC(line_row) rows;
} line_table;

/* All the line programs in a section. A damaged one ends the table: lines are only a courtesy. */
line_table line_table_read(arena *mem, const elf_file *cubin, const char *section_name);

#endif
