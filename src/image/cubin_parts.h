/* What the reader of cubins knows of a file's sections and symbols, and the writer needs too. */
#ifndef WARPSAN_IMAGE_CUBIN_PARTS_H
#define WARPSAN_IMAGE_CUBIN_PARTS_H

#include "base/map.h"
#include "image/attributes.h"
#include "image/cubin.h"

enum { INSTRUCTION_BYTES = 16, BANK_BYTES = 64 << 10, MAX_REGISTERS = 255 };

/* Before sm_90 the header of a code section has the count of registers above its symbol's index. */
enum { CODE_INFO_REGISTERS_SHIFT = 24 };

/* The two kinds of relocation that store a whole address: as it is, and as a generic one. */
enum { RELOCATION_ADDRESS = 2, RELOCATION_GENERIC_ADDRESS = 4 };

/* The target of a call, from sm_90 on and before. */
enum { RELOCATION_CALLEE = 0x4b, RELOCATION_OLD_CALLEE = 0x3a };

typedef struct symbol_entry {
    cubin_symbol symbol; /* first, so that a pointer to it leads back here */
    Elf64_Sym raw;
    bool is_variable;
    uint32_t registers, stack_bytes; /* of a function */
    const struct symbol_entry *next_in_section;
} symbol_entry;

typedef struct section_entry {
    const elf_section *section;
    const symbol_entry *first_symbol;
    /* The sections whose sh_info names this one: its relocations, and a kernel's other parts. */
    const struct section_entry *first_attached, *next_attached;
} section_entry;

struct cubin_index {
    section_entry *sections; /* as many as the ELF file has */
    symbol_entry *symbols;
    size_t symbol_count;
    strmap functions; /* those with code, by name -> symbol_entry */
    const elf_section *symbol_table;
    const elf_section *attributes, *tables, *addresses; /* of the whole module; or NULL */
};

/* A section of code, and where it lies in a kernel's. */
typedef struct {
    const elf_section *section;
    uint32_t offset_bytes;
} code_piece;

/* Only `symbol` and `code` are always there. */
struct cubin_sections {
    const symbol_entry *symbol;
    const elf_section *code, *attributes, *arguments, *tables, *shared;
    VEC(code_piece) pieces; /* `code`, and then those of the functions that it calls */
};

static inline size_t cubin_section_number(const cubin *file, const elf_section *section)
{
    return (size_t)(section - file->elf.sections.at);
}

static inline const section_entry *cubin_section_entry(const cubin *file,
                                                       const elf_section *section)
{
    return &file->index->sections[cubin_section_number(file, section)];
}

/* NULL if the function is not part of the kernel. */
static inline const code_piece *cubin_piece_of(const cubin_kernel *k, const symbol_entry *function)
{
    VEC_EACH (piece, k->sections->pieces)
        if (cubin_section_number(k->file, piece->section) == function->raw.st_shndx)
            return piece;
    return NULL;
}

static inline bool symbol_is_kernel(const symbol_entry *entry)
{
    enum { STO_CUDA_ENTRY = 0x10 };
    return entry->symbol.kind == CUBIN_FUNCTION && entry->raw.st_other & STO_CUDA_ENTRY;
}

static inline bool relocation_is_address(const cubin_relocation *relocation)
{
    return relocation->type == RELOCATION_ADDRESS || relocation->type == RELOCATION_GENERIC_ADDRESS;
}

/* Those that change `target`, by offset. */
status cubin_read_relocations(arena *mem, const cubin *file, const elf_section *target,
                              cubin_relocations *out, diag *d);

/* These add to the kernel's lists, and return false if the piece is damaged. */
bool cubin_read_subroutines(arena *mem, cubin_kernel *k, code_piece piece);
bool cubin_read_wide_loads(arena *mem, cubin_kernel *k, code_piece piece, const attribute *a);

/* Adds the functions that the kernel calls, and sets `addresses`, `references` and `unresolved`. */
status cubin_link_kernel(arena *mem, cubin_kernel *k, diag *d);

#define CUBIN_DAMAGED(d, ...) DIAG(d, ST_BAD_INPUT, "the cubin is damaged: " __VA_ARGS__)

#endif
