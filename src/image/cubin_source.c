/* Finds the source lines of a kernel's instructions in its cubin's line table. */
#include "image/cubin_parts.h"
#include "image/line_table.h"

typedef struct {
    uint64_t offset_bytes;
    uint32_t row; /* from 1 */
} line_start;

struct cubin_lines {
    line_table table;
    VEC(line_start) starts; /* by offset, then by row */
};

static int compare_starts(const void *a, const void *b)
{
    const line_start *left = a, *right = b;
    if (left->offset_bytes != right->offset_bytes)
        return left->offset_bytes < right->offset_bytes ? -1 : 1;
    return (left->row > right->row) - (left->row < right->row);
}

const cubin_lines *cubin_read_lines(arena *mem, const cubin_kernel *k)
{
    const struct cubin_index *index = k->file->index;
    cubin_lines lines = {.table = line_table_read(mem, &k->file->elf, ".debug_line")};
    for (size_t i = 0; i < lines.table.rows.count; i++) {
        const line_row *row = &lines.table.rows.at[i];
        if (row->symbol >= index->symbol_count)
            continue;
        const symbol_entry *function = &index->symbols[row->symbol];
        const code_piece *piece = cubin_piece_of(k, function);
        uint64_t within = function->raw.st_value + row->address;
        if (piece)
            VEC_PUSH(mem, lines.starts, ((line_start){piece->offset_bytes + within, i + 1}));
    }
    if (!lines.starts.count)
        return NULL;
    qsort(lines.starts.at, lines.starts.count, sizeof *lines.starts.at, compare_starts);
    return arena_copy(mem, &lines, sizeof lines);
}

/* Of several rows at one offset, the last is the innermost. */
static uint32_t row_at(const cubin_lines *lines, uint32_t offset_bytes)
{
    size_t low = 0, high = lines->starts.count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (lines->starts.at[middle].offset_bytes <= offset_bytes)
            low = middle + 1;
        else
            high = middle;
    }
    return low ? lines->starts.at[low - 1].row : 0;
}

cubin_sources cubin_source_at(arena *mem, const cubin_lines *lines, uint32_t offset_bytes)
{
    cubin_sources sources = {0};
    for (uint32_t number = lines ? row_at(lines, offset_bytes) : 0; number;) {
        const line_row *row = &lines->table.rows.at[number - 1];
        if (row->file && row->line)
            VEC_PUSH(
                mem, sources,
                ((cubin_source){lines->table.files.at[row->file - 1], row->line, row->column}));
        number = row->caller;
    }
    return sources;
}
