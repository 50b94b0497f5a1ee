/* Opens a cubin: indexes its sections and symbols, and reads what all of its kernels share. */
#include "image/cubin_parts.h"

unsigned cubin_header_sm(const Elf64_Ehdr *header)
{
    bool has_notes = header->e_ident[EI_ABIVERSION] >= CUBIN_ABI_WITH_NOTES;
    return header->e_flags >> (has_notes ? 8 : 0) & 0xff;
}

/* In code and in a symbol table, sh_info counts symbols. From sm_100 on, a cubin also holds its
 * code in a second form, which we do not read. */
static bool is_attached(const Elf64_Shdr *header)
{
    enum { SHF_CUDA_SECOND_FORM = 0x10000000 };
    return header->sh_info && header->sh_type != SHT_SYMTAB &&
           !(header->sh_flags & (SHF_EXECINSTR | SHF_CUDA_SECOND_FORM));
}

static void index_sections(arena *mem, cubin *file)
{
    struct cubin_index *index = file->index;
    size_t count = file->elf.sections.count;
    index->sections = ARENA_ARRAY(mem, section_entry, count);
    for (size_t i = count; i--;) {
        const elf_section *section = index->sections[i].section = &file->elf.sections.at[i];
        const Elf64_Shdr *header = &section->header;
        if (is_attached(header) && header->sh_info < count) {
            section_entry *owner = &index->sections[header->sh_info];
            index->sections[i].next_attached = owner->first_attached;
            owner->first_attached = &index->sections[i];
        }
    }
    index->symbol_table = elf_find(&file->elf, ".symtab");
    index->attributes = elf_find(&file->elf, ".nv.info");
    index->tables = elf_find(&file->elf, ".nv.constant2");
    index->addresses = elf_find(&file->elf, ".nv.constant4");
}

static bool is_variable(const Elf64_Sym *raw, const elf_section *home)
{
    enum { STT_CUDA_OBJECT = 13 }; /* before linking */
    unsigned type = ELF64_ST_TYPE(raw->st_info);
    return (type == STT_OBJECT || type == STT_CUDA_OBJECT) &&
           (text_starts_with(home->name, ".nv.global") || text_is(home->name, ".nv.constant3"));
}

static bool is_texture_reference(const Elf64_Sym *raw)
{
    enum { STT_CUDA_TEXTURE = 10, STT_CUDA_SAMPLER = 12 }; /* and a surface, between them */
    return ELF64_ST_TYPE(raw->st_info) >= STT_CUDA_TEXTURE &&
           ELF64_ST_TYPE(raw->st_info) <= STT_CUDA_SAMPLER;
}

/* False if it does not lie within its section. */
static bool place_symbol(arena *mem, cubin *file, symbol_entry *entry)
{
    section_entry *home = &file->index->sections[entry->raw.st_shndx];
    const elf_section *section = home->section;
    cubin_symbol *symbol = &entry->symbol;
    entry->next_in_section = home->first_symbol;
    home->first_symbol = entry;

    if (ELF64_ST_TYPE(entry->raw.st_info) == STT_FUNC) {
        symbol->kind = CUBIN_FUNCTION;
        strmap_put(mem, &file->index->functions, str_of(symbol->name), entry);
        str code;
        return bytes_slice(section->bytes, symbol->offset_bytes, symbol->size_bytes, &code);
    }
    symbol->kind = text_starts_with(section->name, ".nv.constant") ? CUBIN_CONSTANT : CUBIN_GLOBAL;
    entry->is_variable = is_variable(&entry->raw, section);
    if (!entry->is_variable)
        return true;
    VEC_PUSH(mem, file->variables, symbol);
    bytes_slice(section->bytes, symbol->offset_bytes, symbol->size_bytes, &symbol->initial);
    return symbol->offset_bytes <= section->header.sh_size &&
           symbol->size_bytes <= section->header.sh_size - symbol->offset_bytes;
}

static status read_symbols(arena *mem, cubin *file, diag *d)
{
    struct cubin_index *index = file->index;
    const elf_section *table = index->symbol_table;
    if (!table)
        return CUBIN_DAMAGED(d, "it has no symbol table");
    index->symbol_count = table->bytes.length / sizeof(Elf64_Sym);
    index->symbols = ARENA_ARRAY(mem, symbol_entry, index->symbol_count);
    for (size_t i = 0; i < index->symbol_count; i++) {
        symbol_entry *entry = &index->symbols[i];
        const Elf64_Sym *raw = &entry->raw;
        bytes_copy(table->bytes, i * sizeof *raw, &entry->raw, sizeof *raw);
        entry->symbol = (cubin_symbol){
            .name = elf_string(&file->elf, table->header.sh_link, raw->st_name),
            .kind = CUBIN_EXTERNAL,
            .offset_bytes = raw->st_value,
            .size_bytes = raw->st_size,
            .initial = {"", 0},
        };
        file->has_texture_references |= is_texture_reference(raw);
        if (raw->st_shndx == SHN_UNDEF || raw->st_shndx >= SHN_LORESERVE)
            continue;
        if (raw->st_shndx >= file->elf.sections.count || !place_symbol(mem, file, entry))
            return CUBIN_DAMAGED(d, "symbol %zu lies outside its section", i);
    }
    return ST_OK;
}

static status read_function_attributes(cubin *file, diag *d)
{
    struct cubin_index *index = file->index;
    reader r = {index->attributes ? index->attributes->bytes : str_of("")};
    for (attribute a; attribute_next(&r, &a);) {
        if (attribute_layout_of(&a).holds != HOLDS_SYMBOL_FIRST)
            continue;
        if (attribute_word(&a, 0) >= index->symbol_count)
            return CUBIN_DAMAGED(d, "an attribute names a symbol that does not exist");
        symbol_entry *function = &index->symbols[attribute_word(&a, 0)];
        if (a.id == ATTRIBUTE_REGISTERS)
            function->registers = attribute_word(&a, 1);
        else if (a.id == ATTRIBUTE_MIN_STACK_SIZE || a.id == ATTRIBUTE_FRAME_SIZE)
            function->stack_bytes = MAX(function->stack_bytes, attribute_word(&a, 1));
    }
    return r.overran ? CUBIN_DAMAGED(d, "its attributes are cut short") : ST_OK;
}

static int compare_relocations(const void *a, const void *b)
{
    uint32_t left = ((const cubin_relocation *)a)->address.offset_bytes;
    uint32_t right = ((const cubin_relocation *)b)->address.offset_bytes;
    return (left > right) - (left < right);
}

static bool add_relocation(arena *mem, const cubin *file, const elf_section *target,
                           Elf64_Rela entry, bool has_addend, cubin_relocations *out)
{
    cubin_relocation relocation = {.type = ELF64_R_TYPE(entry.r_info)};
    if (ELF64_R_SYM(entry.r_info) >= file->index->symbol_count ||
        entry.r_offset >= MIN(target->bytes.length, UINT32_MAX))
        return false;
    if (relocation_is_address(&relocation)) {
        int64_t in_place;
        if (!bytes_copy(target->bytes, entry.r_offset, &in_place, sizeof in_place))
            return false;
        if (!has_addend)
            entry.r_addend = in_place;
    }
    relocation.address = (cubin_address){
        .offset_bytes = entry.r_offset,
        .symbol = &file->index->symbols[ELF64_R_SYM(entry.r_info)].symbol,
        .addend = entry.r_addend,
    };
    VEC_PUSH(mem, *out, relocation);
    return true;
}

status cubin_read_relocations(arena *mem, const cubin *file, const elf_section *target,
                              cubin_relocations *out, diag *d)
{
    *out = (cubin_relocations){0};
    const section_entry *part = cubin_section_entry(file, target)->first_attached;
    for (; part; part = part->next_attached) {
        bool has_addend = part->section->header.sh_type == SHT_RELA;
        Elf64_Rela entry;
        for (size_t i = 0; elf_relocation(part->section, i, &entry); i++)
            if (!add_relocation(mem, file, target, entry, has_addend, out))
                return CUBIN_DAMAGED(d, "a relocation has no place or no symbol in %.200s",
                                     target->name);
    }
    if (out->count)
        qsort(out->at, out->count, sizeof *out->at, compare_relocations);
    return ST_OK;
}

static status read_addresses(arena *mem, cubin *file, diag *d)
{
    if (!file->index->addresses)
        return ST_OK;
    cubin_relocations relocations;
    status st = cubin_read_relocations(mem, file, file->index->addresses, &relocations, d);
    if (st != ST_OK)
        return st;
    VEC_EACH (relocation, relocations)
        if (relocation_is_address(relocation) && relocation->address.offset_bytes < BANK_BYTES)
            VEC_PUSH(mem, file->addresses, relocation->address);
    return ST_OK;
}

status cubin_open(arena *mem, str bytes, cubin *out, diag *d)
{
    cubin file = {.index = ARENA_NEW(mem, struct cubin_index)};
    status st = elf_open(mem, bytes, &file.elf, d);
    if (st != ST_OK)
        return st;
    if (file.elf.header.e_machine != EM_CUDA)
        return DIAG(d, ST_BAD_INPUT, "the ELF file is not a cubin");
    if (file.elf.sections.count >= SHN_LORESERVE)
        return DIAG(d, ST_UNSUPPORTED, "the cubin has more than %d sections", SHN_LORESERVE - 1);
    file.sm = cubin_header_sm(&file.elf.header);
    index_sections(mem, &file);
    st = read_symbols(mem, &file, d);
    if (st == ST_OK)
        st = read_function_attributes(&file, d);
    if (st == ST_OK)
        st = read_addresses(mem, &file, d);
    if (st == ST_OK)
        *out = file;
    return st;
}

cubin_names cubin_kernel_names(arena *mem, const cubin *file)
{
    cubin_names names = {0};
    for (size_t i = 0; i < file->index->symbol_count; i++)
        if (symbol_is_kernel(&file->index->symbols[i]))
            VEC_PUSH(mem, names, file->index->symbols[i].symbol.name);
    return names;
}

status cubin_find_function(arena *mem, const cubin *file, const char *name, cubin_function *out,
                           diag *d)
{
    const symbol_entry *entry = strmap_get(&file->index->functions, str_of(name));
    if (!entry)
        return DIAG(d, ST_NOT_FOUND, "the cubin has no function %.400s", name);
    const elf_section *section = &file->elf.sections.at[entry->raw.st_shndx];
    cubin_relocations relocations;
    status st = cubin_read_relocations(mem, file, section, &relocations, d);
    if (st != ST_OK)
        return st;
    *out = (cubin_function){.code = {section->bytes.at + entry->raw.st_value, entry->raw.st_size}};
    VEC_EACH (relocation, relocations) {
        cubin_address reference = relocation->address;
        reference.offset_bytes -= entry->raw.st_value;
        if (reference.offset_bytes < out->code.length)
            VEC_PUSH(mem, out->references, reference);
    }
    return ST_OK;
}
