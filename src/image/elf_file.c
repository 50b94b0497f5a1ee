/* The sections of a 64-bit little-endian ELF file in memory. */
#include "image/elf_file.h"

/* Sections may share bytes, but not so often that reading them all costs more than a few passes. */
enum { SECTION_LIMIT = 1 << 22, OVERLAP_LIMIT = 8 };

bool elf_has_magic(str bytes)
{
    return bytes_start_with(bytes, ELFMAG);
}

static bool cover(elf_file *elf, str file, uint64_t offset, uint64_t size_bytes, str *part)
{
    if (!bytes_slice(file, offset, size_bytes, part))
        return false;
    elf->size_bytes = MAX(elf->size_bytes, offset + size_bytes);
    return true;
}

/* A relocatable cubin gives its uninitialised variables section types of their own. */
static bool takes_room(const Elf64_Shdr *header)
{
    enum { CUDA_GLOBAL = SHT_LOPROC + 7, CUDA_LOCAL = SHT_LOPROC + 9, CUDA_SHARED };
    enum { CUDA_RESERVED_SHARED = SHT_LOPROC + 0x15 };
    uint32_t type = header->sh_type;
    return type != SHT_NULL && type != SHT_NOBITS && type != CUDA_GLOBAL && type != CUDA_LOCAL &&
           type != CUDA_SHARED && type != CUDA_RESERVED_SHARED;
}

static bool read_sections(arena *mem, str file, elf_file *elf)
{
    Elf64_Shdr first;
    if (elf->header.e_shentsize != sizeof first ||
        !bytes_copy(file, elf->header.e_shoff, &first, sizeof first))
        return false;
    /* Numbers too large for the file header are kept in section 0. */
    uint64_t count = elf->header.e_shnum ? elf->header.e_shnum : first.sh_size;
    uint64_t names = elf->header.e_shstrndx == SHN_XINDEX ? first.sh_link : elf->header.e_shstrndx;
    str table;
    if (count > SECTION_LIMIT ||
        !cover(elf, file, elf->header.e_shoff, count * sizeof first, &table))
        return false;
    for (size_t i = 0; i < count; i++) {
        elf_section section = {.bytes = {"", 0}};
        bytes_copy(table, i * sizeof first, &section.header, sizeof first);
        if (takes_room(&section.header) &&
            !cover(elf, file, section.header.sh_offset, section.header.sh_size, &section.bytes))
            return false;
        VEC_PUSH(mem, elf->sections, section);
    }
    uint64_t total_bytes = 0;
    VEC_EACH (section, elf->sections) {
        section->name = elf_string(elf, names, section->header.sh_name);
        total_bytes += section->bytes.length;
    }
    return total_bytes <= OVERLAP_LIMIT * elf->size_bytes;
}

status elf_open(arena *mem, str bytes, elf_file *out, diag *d)
{
    elf_file elf = {.size_bytes = sizeof elf.header};
    Elf64_Ehdr *header = &elf.header;
    if (!elf_has_magic(bytes) || !bytes_copy(bytes, 0, header, sizeof *header))
        return DIAG(d, ST_BAD_INPUT, "the ELF header is missing or cut short");
    if (header->e_ident[EI_CLASS] != ELFCLASS64 || header->e_ident[EI_DATA] != ELFDATA2LSB)
        return DIAG(d, ST_UNSUPPORTED, "only 64-bit little-endian ELF files can be read");
    if (!cover(&elf, bytes, header->e_phoff, (uint64_t)header->e_phnum * header->e_phentsize,
               &elf.segments) ||
        (header->e_shoff && !read_sections(mem, bytes, &elf)))
        return DIAG(d, ST_BAD_INPUT, "the ELF file is cut short, or its tables are damaged");
    *out = elf;
    return ST_OK;
}

const elf_section *elf_find(const elf_file *elf, const char *name)
{
    VEC_EACH (section, elf->sections)
        if (text_is(section->name, name))
            return section;
    return NULL;
}

str elf_contents(const elf_file *elf, const char *name)
{
    const elf_section *section = elf_find(elf, name);
    return section ? section->bytes : str_of("");
}

const char *elf_string(const elf_file *elf, uint64_t table, uint64_t offset)
{
    if (table >= elf->sections.count)
        return "";
    str bytes = elf->sections.at[table].bytes;
    return offset < bytes.length && !bytes.at[bytes.length - 1] ? bytes.at + offset : "";
}

const char *elf_symbol(const elf_file *elf, const elf_section *table, size_t index, Elf64_Sym *out)
{
    if (!table || !bytes_copy(table->bytes, index * sizeof *out, out, sizeof *out))
        return NULL;
    return elf_string(elf, table->header.sh_link, out->st_name);
}

bool elf_segment(const elf_file *elf, size_t index, Elf64_Phdr *out)
{
    return bytes_copy(elf->segments, index * sizeof *out, out, sizeof *out);
}

bool elf_relocation(const elf_section *section, size_t index, Elf64_Rela *out)
{
    size_t size_bytes =
        section->header.sh_type == SHT_RELA ? sizeof(Elf64_Rela) : sizeof(Elf64_Rel);
    out->r_addend = 0;
    return elf_holds_relocations(section) &&
           bytes_copy(section->bytes, index * size_bytes, out, size_bytes);
}
