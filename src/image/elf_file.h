/* The sections of a 64-bit little-endian ELF file in memory: a cubin, or a host binary. */
#ifndef WARPSAN_IMAGE_ELF_FILE_H
#define WARPSAN_IMAGE_ELF_FILE_H

#include "base/diag.h"
#include "base/vec.h"
#include "image/reader.h"

#include <elf.h>

typedef struct {
    const char *name;
    Elf64_Shdr header;
    str bytes; /* empty if the section takes no room in the file */
} elf_section;

typedef struct {
    Elf64_Ehdr header;
    VEC(elf_section) sections;
    str segments;      /* the table of program headers */
    size_t size_bytes; /* to the end of whatever lies last */
} elf_file;

bool elf_has_magic(str bytes);

/* Borrows `bytes`, which may go on past the file's end. */
status elf_open(arena *mem, str bytes, elf_file *out, diag *d);

/* NULL if there is none. */
const elf_section *elf_find(const elf_file *elf, const char *name);

/* Empty if there is none. */
str elf_contents(const elf_file *elf, const char *name);

/* Entry `offset` of the string table in section `table`; empty if there is no such entry. */
const char *elf_string(const elf_file *elf, uint64_t table, uint64_t offset);

/* Entry `index` of a symbol table, and its name. NULL past the last, and if `table` is NULL. */
const char *elf_symbol(const elf_file *elf, const elf_section *table, size_t index, Elf64_Sym *out);

/* False past the last. */
bool elf_segment(const elf_file *elf, size_t index, Elf64_Phdr *out);

static inline bool elf_holds_relocations(const elf_section *section)
{
    return section->header.sh_type == SHT_REL || section->header.sh_type == SHT_RELA;
}

/* Entry `index` of a REL or RELA section. False past its end, and for any other section. */
bool elf_relocation(const elf_section *section, size_t index, Elf64_Rela *out);

#endif
