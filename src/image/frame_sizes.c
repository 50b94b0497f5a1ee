/* Reads .debug_frame, which every cubin has: DWARF 3, section 6.4, in the 64-bit format. The sizes
 * in .nv.info would not do, since they leave out functions that recurse. */
#include "image/frame_sizes.h"

#include "base/map.h"

enum { CFA_ADVANCE_LOC4 = 0x04, CFA_DEF_CFA = 0x0c };

/* A description starts with the mark of its format, its length, and the place of its common part.
 * The function's address follows, and its size. */
enum { LENGTH_OFFSET = 4, ADDRESS_OFFSET = 20 };

/* The prologue lowers the stack pointer before it saves anything. */
static uint32_t read_frame_bytes(str section, uint64_t address_place)
{
    reader r = {section};
    reader_take(&r, address_place - ADDRESS_OFFSET);
    if (reader_fixed(&r, LENGTH_OFFSET) != UINT32_MAX)
        return 0;
    r = (reader){reader_take(&r, reader_fixed(&r, 8))};
    if (reader_fixed(&r, 8) == UINT64_MAX)
        return 0; /* a common part */
    reader_take(&r, 16);
    uint64_t operation;
    while ((operation = reader_fixed(&r, 1)) == CFA_ADVANCE_LOC4)
        reader_take(&r, 4);
    reader_leb128(&r, false); /* the register */
    uint64_t size_bytes = reader_leb128(&r, false);
    return operation == CFA_DEF_CFA && size_bytes <= INT32_MAX ? (uint32_t)size_bytes : 0;
}

static bool read_symbol(const elf_section *table, uint64_t index, Elf64_Sym *out)
{
    return bytes_copy(table->bytes, index * sizeof *out, out, sizeof *out);
}

static uint64_t place_key(const Elf64_Sym *symbol, int64_t addend)
{
    return ((uint64_t)symbol->st_shndx << 48) + symbol->st_value + addend + 1;
}

/* Adds sizes under the place where each function starts. */
static void read_descriptions(const elf_file *cubin, const elf_section *table, const char *name,
                              intmap *sizes)
{
    const elf_section *relocations = elf_find(cubin, name);
    str section = elf_contents(cubin, ".debug_frame");
    Elf64_Rela at;
    Elf64_Sym symbol;
    for (size_t i = 0; relocations && elf_relocation(relocations, i, &at); i++) {
        uintptr_t size_bytes = read_frame_bytes(section, at.r_offset);
        if (relocations->header.sh_type == SHT_REL)
            bytes_copy(section, at.r_offset, &at.r_addend, sizeof at.r_addend);
        if (size_bytes && read_symbol(table, ELF64_R_SYM(at.r_info), &symbol))
            intmap_put(sizes, place_key(&symbol, at.r_addend), (void *)size_bytes);
    }
}

frame_sizes cubin_frame_sizes(arena *mem, const elf_file *cubin)
{
    frame_sizes all = {0};
    const elf_section *table = elf_find(cubin, ".symtab");
    if (!table)
        return all;
    intmap sizes = {0};
    read_descriptions(cubin, table, ".rela.debug_frame", &sizes);
    read_descriptions(cubin, table, ".rel.debug_frame", &sizes);
    Elf64_Sym symbol;
    for (uint64_t i = 0; read_symbol(table, i, &symbol); i++)
        if (ELF64_ST_TYPE(symbol.st_info) == STT_FUNC && symbol.st_shndx != SHN_UNDEF)
            VEC_PUSH(mem, all,
                     ((frame_size){elf_string(cubin, table->header.sh_link, symbol.st_name),
                                   (uintptr_t)intmap_get(&sizes, place_key(&symbol, 0))}));
    intmap_free(&sizes);
    return all;
}
