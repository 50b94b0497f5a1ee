/* Chooses the sections and symbols that one kernel needs, and gives them their new contents. */
#include "image/cubin_writer.h"

enum { MAX_ALIGNMENT = 1 << 16 };

/* What every kernel of a module gets. The second form of the code that cubins have from sm_100 on,
 * in .nv.merc.* and .nv.capmerc.*, is not among them: the driver could translate it anew. */
static const char *const module_sections[] = {
    ".note.nv.",     ".nv.compat",     ".nv.callgraph",
    ".nv.prototype", ".nv.rel.action", ".nv.shared.reserved.",
};

static bool is_for_every_kernel(const elf_section *section)
{
    for (size_t i = 0; i < COUNT_OF(module_sections); i++)
        if (text_starts_with(section->name, module_sections[i]))
            return true;
    return text_starts_with(section->name, ".nv.constant") && !section->header.sh_info;
}

static void keep_with_contents(cubin_writer *w, const elf_section *section)
{
    new_section *kept = writer_section(w, section);
    if (kept->is_kept)
        return;
    kept->is_kept = true;
    if (section->header.sh_type == SHT_NOBITS)
        kept->zero_bytes = section->header.sh_size;
    else
        strbuf_add(&kept->bytes, section->bytes);
    const symbol_entry *entry = cubin_section_entry(w->file, section)->first_symbol;
    for (; entry; entry = entry->next_in_section)
        writer_symbol(w, entry)->is_kept = true;
}

static void keep_sections(cubin_writer *w)
{
    const elf_section *code = w->k->sections->code;
    VEC_EACH (section, w->file->elf.sections)
        if (is_for_every_kernel(section) || section == w->file->index->attributes)
            keep_with_contents(w, section);
    keep_with_contents(w, code);
    const section_entry *part = cubin_section_entry(w->file, code)->first_attached;
    for (; part; part = part->next_attached)
        if (!elf_holds_relocations(part->section))
            keep_with_contents(w, part->section);
}

/* Those of the kernel's attribute, and the undefined objects through which the assembler and the
 * driver agree on reserved shared memory. */
static void keep_externs(cubin_writer *w)
{
    const struct cubin_index *index = w->file->index;
    for (size_t i = 0; i < index->symbol_count; i++) {
        const symbol_entry *entry = &index->symbols[i];
        w->symbols[i].value = entry->raw.st_value;
        if (entry->symbol.kind == CUBIN_EXTERNAL)
            w->symbols[i].is_kept =
                !*entry->symbol.name || text_starts_with(entry->symbol.name, ".nv.");
    }
    reader r = {w->k->sections->attributes->bytes};
    for (attribute a; attribute_next(&r, &a);)
        for (size_t i = 0; a.id == ATTRIBUTE_EXTERNS && i < attribute_word_count(&a); i++) {
            uint32_t number = attribute_word(&a, i);
            if (number < index->symbol_count &&
                index->symbols[number].symbol.kind == CUBIN_EXTERNAL)
                w->symbols[number].is_kept = true;
        }
}

static void replace_code(cubin_writer *w)
{
    strbuf *code = &writer_section(w, w->k->sections->code)->bytes;
    strbuf_free(code);
    strbuf_add(code, w->edit->code);
    bytes_pad_to(&writer_section(w, w->k->sections->arguments)->bytes,
                 w->k->arguments_offset + writer_arguments_bytes(w));
}

static status renumber_contents(cubin_writer *w)
{
    writer_number(w);
    VEC_EACH (section, w->file->elf.sections) {
        if (!writer_section(w, section)->is_kept)
            continue;
        if (section->header.sh_addralign > MAX_ALIGNMENT)
            return CUBIN_DAMAGED(w->d, "the alignment of %.200s is too large", section->name);
        if (text_is(section->name, ".nv.callgraph") || text_is(section->name, ".nv.prototype"))
            writer_copy_call_graph(w, section);
        status st = text_starts_with(section->name, ".nv.info") ? writer_copy_attributes(w, section)
                                                                : ST_OK;
        if (st != ST_OK)
            return st;
    }
    return ST_OK;
}

static bool has_name_tables(const cubin *file)
{
    const elf_section *names = elf_find(&file->elf, ".strtab");
    const elf_section *section_names = elf_find(&file->elf, ".shstrtab");
    return names && section_names && !*file->elf.sections.at[0].name &&
           cubin_section_number(file, names) == file->index->symbol_table->header.sh_link &&
           cubin_section_number(file, section_names) == file->elf.header.e_shstrndx;
}

static status check_arguments(const cubin_kernel *k, const cubin_edit *edit, diag *d)
{
    if (!edit->added_parameter_bytes)
        return ST_OK;
    uint64_t total_bytes = (uint64_t)cubin_added_parameter_offset(k) + edit->added_parameter_bytes;
    /* Before sm_90 large parameters lie elsewhere in the bank, and the code would have to follow.
     */
    bool can_be_large = k->file->sm >= 90 || cubin_arguments_bytes(k) > MAX_SMALL_ARGUMENT_BYTES;
    unsigned limit_bytes = can_be_large ? MAX_ARGUMENT_BYTES : MAX_SMALL_ARGUMENT_BYTES;
    if (total_bytes > limit_bytes)
        return DIAG(d, ST_UNSUPPORTED, "with the bounds, its arguments would exceed %u bytes",
                    limit_bytes);
    return ST_OK;
}

static status check_edit(const cubin_kernel *k, const cubin_edit *edit, diag *d)
{
    if (k->file->elf.header.e_type != ET_EXEC)
        return DIAG(d, ST_UNSUPPORTED, "its code is not linked yet");
    if (k->unresolved)
        return DIAG(d, ST_UNSUPPORTED, "%s", k->unresolved);
    if (!has_name_tables(k->file))
        return CUBIN_DAMAGED(d, "it has no table of names");
    if (edit->code.length < k->code.length || edit->code.length % INSTRUCTION_BYTES ||
        edit->registers > MAX_REGISTERS)
        return DIAG(d, ST_BAD_INPUT, "the new code is cut short, or has too many registers");
    return check_arguments(k, edit, d);
}

status cubin_write_kernel(arena *mem, const cubin_kernel *k, const cubin_edit *edit, str *out,
                          diag *d)
{
    status st = check_edit(k, edit, d);
    if (st != ST_OK)
        return st;
    const cubin *file = k->file;
    cubin_writer w = {.mem = arena_create(), .file = file, .k = k, .edit = edit, .d = d};
    w.sections = ARENA_ARRAY(w.mem, new_section, file->elf.sections.count);
    w.symbols = ARENA_ARRAY(w.mem, new_symbol, file->index->symbol_count);
    keep_externs(&w);
    keep_sections(&w);
    replace_code(&w);
    st = writer_place_variables(&w);
    if (st == ST_OK)
        st = renumber_contents(&w);
    if (st == ST_OK) {
        strbuf bytes = {0};
        writer_lay_out(&w, &bytes);
        *out = (str){arena_copy(mem, bytes.at, bytes.length), bytes.length};
        if (writer_section(&w, k->sections->code)->relocations.count)
            st = DIAG(d, ST_UNSUPPORTED, "it has no section for the relocations of its new code");
        strbuf_free(&bytes);
    }
    for (size_t i = 0; i < file->elf.sections.count; i++)
        strbuf_free(&w.sections[i].bytes);
    arena_destroy(w.mem);
    return st;
}
