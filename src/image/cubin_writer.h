/* The state that the parts of the cubin writer share. The new cubin is the original with sections
 * and symbols left out, so that all else stays in the order and the form that its tools gave it. */
#ifndef WARPSAN_IMAGE_CUBIN_WRITER_H
#define WARPSAN_IMAGE_CUBIN_WRITER_H

#include "image/cubin_parts.h"
#include "image/cubin_write.h"

typedef struct {
    bool is_kept;
    uint32_t number;      /* in the new file */
    strbuf bytes;         /* unless SHT_NOBITS */
    uint64_t zero_bytes;  /* if SHT_NOBITS */
    uint64_t file_offset; /* once it is laid out */
    cubin_relocations relocations;
} new_section;

typedef struct {
    bool is_kept;
    uint32_t number;
    uint64_t value;
} new_symbol;

typedef struct {
    arena *mem; /* for the time of the writing */
    const cubin *file;
    const cubin_kernel *k;
    const cubin_edit *edit;
    diag *d;
    new_section *sections; /* one for each of the original's */
    new_symbol *symbols;   /* likewise */
} cubin_writer;

static inline new_section *writer_section(const cubin_writer *w, const elf_section *original)
{
    return &w->sections[cubin_section_number(w->file, original)];
}

static inline new_symbol *writer_symbol(const cubin_writer *w, const symbol_entry *original)
{
    return &w->symbols[original - w->file->index->symbols];
}

/* The new number of the original's symbol `number`; 0 if it is left out or does not exist. */
static inline uint32_t writer_symbol_number(const cubin_writer *w, uint64_t number)
{
    return number < w->file->index->symbol_count ? w->symbols[number].number : 0;
}

static inline uint32_t writer_arguments_bytes(const cubin_writer *w)
{
    uint32_t added_bytes = w->edit->added_parameter_bytes;
    return added_bytes ? cubin_added_parameter_offset(w->k) + added_bytes
                       : cubin_arguments_bytes(w->k);
}

static inline void bytes_add(strbuf *out, const void *record, size_t size_bytes)
{
    strbuf_add(out, (str){record, size_bytes});
}

static inline void bytes_pad_to(strbuf *out, size_t size_bytes)
{
    static const char zeros[256];
    while (out->length < size_bytes)
        bytes_add(out, zeros, MIN(sizeof zeros, size_bytes - out->length));
}

/* Only in a damaged cubin does a relocation lie outside the bytes that are kept. */
static inline void store_address(new_section *section, uint32_t offset_bytes, uint64_t address)
{
    if (offset_bytes + sizeof address <= section->bytes.length)
        memcpy(section->bytes.at + offset_bytes, &address, sizeof address);
}

/* Fills in the addresses in the banks and the code, and keeps the variables and functions that they
 * need. */
status writer_place_variables(cubin_writer *w);

/* These need the symbols' new numbers. */
status writer_copy_attributes(cubin_writer *w, const elf_section *section);
void writer_copy_call_graph(cubin_writer *w, const elf_section *section);

/* Adds a name to the table of the symbols' names, and returns its offset there. */
uint32_t writer_add_name(cubin_writer *w, const char *name);

/* Numbers what is kept. */
void writer_number(cubin_writer *w);

/* Writes the tables of symbols, relocations, sections and segments around the sections' bytes. */
void writer_lay_out(cubin_writer *w, strbuf *out);

#endif
