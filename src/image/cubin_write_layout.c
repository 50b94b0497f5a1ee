/* Makes an ELF file of the sections and symbols that are kept, laid out as the assembler does. */
#include "image/cubin_writer.h"

enum { TABLE_ALIGNMENT = 8 };

static new_section *symbol_names(const cubin_writer *w)
{
    return &w->sections[w->file->index->symbol_table->header.sh_link];
}

static new_section *section_names(const cubin_writer *w)
{
    return &w->sections[w->file->elf.header.e_shstrndx];
}

static uint32_t add_name(strbuf *table, const char *name)
{
    bytes_pad_to(table, 1);
    size_t offset = table->length;
    if (!*name)
        return 0;
    bytes_add(table, name, strlen(name) + 1);
    return offset;
}

uint32_t writer_add_name(cubin_writer *w, const char *name)
{
    return add_name(&symbol_names(w)->bytes, name);
}

static uint32_t section_number(const cubin_writer *w, uint64_t original)
{
    return original < w->file->elf.sections.count ? w->sections[original].number : 0;
}

/* The assembler's cubins all have a .debug_frame, if only an empty one. */
static void keep_tables(cubin_writer *w)
{
    w->sections[0].is_kept = symbol_names(w)->is_kept = section_names(w)->is_kept = true;
    writer_section(w, w->file->index->symbol_table)->is_kept = true;
    VEC_EACH (section, w->file->elf.sections) {
        uint32_t target = section->header.sh_info;
        if (elf_holds_relocations(section) && target && target < w->file->elf.sections.count)
            writer_section(w, section)->is_kept = w->sections[target].is_kept;
    }
    const elf_section *frames = elf_find(&w->file->elf, ".debug_frame");
    if (frames)
        writer_section(w, frames)->is_kept = true;
}

void writer_number(cubin_writer *w)
{
    keep_tables(w);
    uint32_t count = 0;
    for (size_t i = 0; i < w->file->elf.sections.count; i++)
        if (w->sections[i].is_kept)
            w->sections[i].number = count++;
    count = 0;
    for (size_t i = 0; i < w->file->index->symbol_count; i++) {
        const Elf64_Sym *raw = &w->file->index->symbols[i].raw;
        if (ELF64_ST_TYPE(raw->st_info) == STT_SECTION)
            w->symbols[i].is_kept = section_number(w, raw->st_shndx) != 0;
        if (w->symbols[i].is_kept)
            w->symbols[i].number = count++;
    }
}

static void write_symbols(cubin_writer *w)
{
    const struct cubin_index *index = w->file->index;
    for (size_t i = 0; i < index->symbol_count; i++) {
        if (!w->symbols[i].is_kept)
            continue;
        const symbol_entry *entry = &index->symbols[i];
        Elf64_Sym raw = entry->raw;
        raw.st_name = writer_add_name(w, entry->symbol.name);
        raw.st_value = w->symbols[i].value;
        if (raw.st_shndx < SHN_LORESERVE)
            raw.st_shndx = section_number(w, raw.st_shndx);
        if (entry == w->k->sections->symbol)
            raw.st_size = w->edit->code.length;
        bytes_add(&writer_section(w, index->symbol_table)->bytes, &raw, sizeof raw);
    }
}

/* An instruction has no room for an addend. */
static bool needs_addends(const new_section *target)
{
    VEC_EACH (relocation, target->relocations)
        if (!relocation_is_address(relocation) && relocation->address.addend)
            return true;
    return false;
}

/* If the target has a section of each kind, the first that can takes them all. The last place comes
 * first. */
static void write_relocations(cubin_writer *w, const elf_section *section)
{
    if (section->header.sh_info >= w->file->elf.sections.count)
        return;
    new_section *target = &w->sections[section->header.sh_info];
    bool has_addend = section->header.sh_type == SHT_RELA;
    if (!has_addend && needs_addends(target))
        return;
    while (target->relocations.count) {
        cubin_relocation relocation = VEC_POP(target->relocations);
        const cubin_address *at = &relocation.address;
        uint64_t symbol = writer_symbol(w, (const symbol_entry *)at->symbol)->number;
        Elf64_Rela entry = {at->offset_bytes, ELF64_R_INFO(symbol, relocation.type), at->addend};
        bytes_add(&writer_section(w, section)->bytes, &entry,
                  has_addend ? sizeof(Elf64_Rela) : sizeof(Elf64_Rel));
        if (!has_addend && relocation_is_address(&relocation))
            store_address(target, at->offset_bytes, at->addend);
    }
}

static uint32_t new_section_info(const cubin_writer *w, const elf_section *section)
{
    uint32_t info = section->header.sh_info;
    if (section == w->k->sections->code) {
        uint32_t registers = info >> CODE_INFO_REGISTERS_SHIFT ? w->edit->registers : 0;
        return registers << CODE_INFO_REGISTERS_SHIFT |
               writer_symbol(w, w->k->sections->symbol)->number;
    }
    if (section != w->file->index->symbol_table)
        return section_number(w, info);
    uint32_t local_count = 0;
    for (size_t i = 0; i < MIN(info, w->file->index->symbol_count); i++)
        local_count += w->symbols[i].is_kept;
    return local_count;
}

static uint64_t alignment_of(const elf_section *section)
{
    return MAX(section->header.sh_addralign, 1);
}

static void write_sections(cubin_writer *w, strbuf *out, strbuf *headers)
{
    uint32_t *names = ARENA_ARRAY(w->mem, uint32_t, w->file->elf.sections.count);
    VEC_EACH (section, w->file->elf.sections)
        if (writer_section(w, section)->is_kept)
            names[writer_section(w, section)->number] =
                add_name(&section_names(w)->bytes, section->name);
    bytes_pad_to(headers, sizeof(Elf64_Shdr));
    VEC_EACH (section, w->file->elf.sections) {
        new_section *kept = writer_section(w, section);
        if (!kept->number)
            continue;
        bytes_pad_to(out, ALIGN_UP(out->length, alignment_of(section)));
        Elf64_Shdr header = section->header;
        header.sh_name = names[kept->number];
        header.sh_offset = kept->file_offset = out->length;
        header.sh_size = kept->bytes.length + kept->zero_bytes;
        header.sh_link = section_number(w, header.sh_link);
        header.sh_info = new_section_info(w, section);
        bytes_add(headers, &header, sizeof header);
        if (kept->bytes.length)
            bytes_add(out, kept->bytes.at, kept->bytes.length);
    }
}

/* Sections with no bytes in the file have no place by which to tell, but only they and the
 * initialised variables are writable, and one segment holds all those. */
static bool is_in_segment(const elf_section *section, const Elf64_Phdr *segment)
{
    const Elf64_Shdr *header = &section->header;
    bool is_writable = header->sh_flags & SHF_WRITE;
    if (!(header->sh_flags & SHF_ALLOC) || is_writable != (bool)(segment->p_flags & PF_W))
        return false;
    return is_writable || header->sh_offset - segment->p_offset < segment->p_filesz;
}

/* False if none of its sections is kept. */
static bool move_segment(const cubin_writer *w, Elf64_Phdr *segment)
{
    uint64_t start = 0, end = 0, zero_bytes = 0;
    VEC_EACH (section, w->file->elf.sections) {
        const new_section *kept = writer_section(w, section);
        if (!kept->number || !is_in_segment(section, segment))
            continue;
        start = start ? start : kept->file_offset;
        end = kept->file_offset + kept->bytes.length;
        if (kept->zero_bytes)
            zero_bytes = ALIGN_UP(zero_bytes, alignment_of(section)) + kept->zero_bytes;
    }
    segment->p_offset = start;
    segment->p_filesz = end - start;
    segment->p_memsz = segment->p_filesz + zero_bytes;
    return start != 0;
}

/* Returns their number. Two of them describe their own table. */
static uint16_t write_segments(const cubin_writer *w, strbuf *out)
{
    enum { MAX_SEGMENTS = 16 };
    const elf_file *elf = &w->file->elf;
    uint64_t table_offset = out->length;
    Elf64_Phdr kept[MAX_SEGMENTS];
    uint16_t count = 0;
    for (size_t i = 0; i < MAX_SEGMENTS && elf_segment(elf, i, &kept[count]); i++) {
        if (kept[count].p_offset == elf->header.e_phoff)
            kept[count++].p_offset = table_offset;
        else
            count += move_segment(w, &kept[count]);
    }
    for (size_t i = 0; i < count; i++)
        if (kept[i].p_offset == table_offset)
            kept[i].p_filesz = kept[i].p_memsz = count * sizeof *kept;
    bytes_add(out, kept, count * sizeof *kept);
    return count;
}

void writer_lay_out(cubin_writer *w, strbuf *out)
{
    write_symbols(w);
    VEC_EACH (section, w->file->elf.sections)
        if (elf_holds_relocations(section) && writer_section(w, section)->is_kept)
            write_relocations(w, section);
    Elf64_Ehdr header = w->file->elf.header;
    strbuf headers = {0};
    bytes_pad_to(out, sizeof header);
    write_sections(w, out, &headers);
    bytes_pad_to(out, ALIGN_UP(out->length, TABLE_ALIGNMENT));
    header.e_shoff = out->length;
    header.e_shnum = headers.length / sizeof(Elf64_Shdr);
    header.e_shstrndx = section_names(w)->number;
    bytes_add(out, headers.at, headers.length);
    strbuf_free(&headers);
    header.e_phoff = out->length;
    header.e_phnum = write_segments(w, out);
    memcpy(out->at, &header, sizeof header);
}
