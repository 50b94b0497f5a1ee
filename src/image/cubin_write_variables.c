/* Settles each address in the new cubin. That of a variable which the caller finds in the
 * original module becomes a plain number. Any other stays a relocation, to a copy of its variable,
 * whose own addresses are then settled in turn. */
#include "image/cubin_writer.h"

enum { ADDRESS_BYTES = 8, MAX_COPIED_BYTES = 1 << 28, MAX_VARIABLE_ALIGNMENT = 1 << 12 };

typedef struct {
    cubin_writer *w;
    VEC(const symbol_entry *) unsettled; /* copies */
    cubin_relocations *read;             /* of each original section, once a copy needs them */
} placer;

static const elf_section *home_of(const cubin_writer *w, const symbol_entry *entry)
{
    return &w->file->elf.sections.at[entry->raw.st_shndx];
}

static status copy_variable(placer *p, const symbol_entry *entry)
{
    const elf_section *home = home_of(p->w, entry);
    new_section *section = writer_section(p->w, home);
    uint64_t alignment = MIN(MAX(home->header.sh_addralign, 1), MAX_VARIABLE_ALIGNMENT);
    uint64_t start = ALIGN_UP(section->zero_bytes + section->bytes.length, alignment);
    if (start > MAX_COPIED_BYTES || entry->symbol.size_bytes > MAX_COPIED_BYTES - start)
        return DIAG(p->w->d, ST_UNSUPPORTED, "%.200s is too large to copy", entry->symbol.name);
    section->is_kept = true;
    if (home->header.sh_type == SHT_NOBITS) {
        section->zero_bytes = start + entry->symbol.size_bytes;
    } else {
        bytes_pad_to(&section->bytes, start);
        strbuf_add(&section->bytes, entry->symbol.initial);
        VEC_PUSH(p->w->mem, p->unsettled, entry);
    }
    *writer_symbol(p->w, entry) = (new_symbol){.is_kept = true, .value = start};
    return ST_OK;
}

static void fill_in(new_section *section, const cubin_relocation *relocation, uint64_t address)
{
    enum { IMMEDIATE_OFFSET_BYTES = 4 };
    size_t offset_bytes = relocation->address.offset_bytes;
    uint32_t half = relocation->type == RELOCATION_HIGH_HALF ? address >> 32 : address;
    if (relocation_is_address(relocation))
        store_address(section, offset_bytes, address);
    else if (offset_bytes + INSTRUCTION_BYTES <= section->bytes.length)
        memcpy(section->bytes.at + offset_bytes + IMMEDIATE_OFFSET_BYTES, &half, sizeof half);
}

/* `relocation` has its offset in the new section. */
static status settle(placer *p, new_section *section, cubin_relocation relocation)
{
    const cubin_edit *edit = p->w->edit;
    const cubin_address *at = &relocation.address;
    const symbol_entry *entry = (const symbol_entry *)at->symbol;
    uint64_t address;
    if (entry->is_variable && edit->find_variable &&
        edit->find_variable(at->symbol, &address, edit->context)) {
        fill_in(section, &relocation, address + at->addend);
        return ST_OK;
    }
    VEC_PUSH(p->w->mem, section->relocations, relocation);
    if (at->symbol->kind == CUBIN_EXTERNAL)
        writer_symbol(p->w, entry)->is_kept = true;
    if (writer_symbol(p->w, entry)->is_kept)
        return ST_OK;
    if (entry->is_variable)
        return copy_variable(p, entry);
    return DIAG(p->w->d, ST_UNSUPPORTED, "it takes the address of %.200s", at->symbol->name);
}

static status refuse_relocation(const placer *p, const cubin_relocation *relocation)
{
    return DIAG(p->w->d, ST_UNSUPPORTED, "its data has a relocation of type %u, for %.200s",
                relocation->type, relocation->address.symbol->name);
}

static status settle_copy(placer *p, const symbol_entry *entry)
{
    const elf_section *home = home_of(p->w, entry);
    cubin_relocations *all = &p->read[entry->raw.st_shndx];
    status st =
        all->count ? ST_OK : cubin_read_relocations(p->w->mem, p->w->file, home, all, p->w->d);
    for (size_t i = 0; st == ST_OK && i < all->count; i++) {
        cubin_relocation relocation = all->at[i];
        uint64_t within = relocation.address.offset_bytes - entry->symbol.offset_bytes;
        if (within >= entry->symbol.initial.length)
            continue;
        if (!relocation_is_address(&relocation) ||
            within + ADDRESS_BYTES > entry->symbol.initial.length)
            return refuse_relocation(p, &relocation);
        relocation.address.offset_bytes = writer_symbol(p->w, entry)->value + within;
        st = settle(p, writer_section(p->w, home), relocation);
    }
    return st;
}

static bool is_read_by_code(const cubin_edit *edit, const cubin_address *address)
{
    VEC_EACH (offset, edit->used_addresses)
        if (*offset - address->offset_bytes < ADDRESS_BYTES)
            return true;
    return false;
}

/* The other banks hold what the program's constants start as. A function's address among those is
 * left for the caller to copy from the original, as it does what the program stores there. */
static bool is_needed(const cubin_writer *w, const elf_section *bank, const cubin_address *address)
{
    const symbol_entry *entry = (const symbol_entry *)address->symbol;
    if (bank != w->file->index->addresses)
        return entry->symbol.kind != CUBIN_FUNCTION || writer_symbol(w, entry)->is_kept;
    bool is_own_extern = entry->symbol.kind == CUBIN_EXTERNAL && writer_symbol(w, entry)->is_kept;
    return is_own_extern || is_read_by_code(w->edit, address);
}

static status settle_bank(placer *p, const elf_section *bank)
{
    new_section *section = writer_section(p->w, bank);
    cubin_relocations all;
    status st = cubin_read_relocations(p->w->mem, p->w->file, bank, &all, p->w->d);
    for (size_t i = 0; st == ST_OK && i < all.count; i++) {
        const cubin_relocation *relocation = &all.at[i];
        if (relocation_is_address(relocation))
            store_address(section, relocation->address.offset_bytes, 0);
        if (!is_needed(p->w, bank, &relocation->address))
            continue;
        st = relocation_is_address(relocation) ? settle(p, section, *relocation)
                                               : refuse_relocation(p, relocation);
    }
    return st;
}

status writer_place_variables(cubin_writer *w)
{
    placer p = {w, .read = ARENA_ARRAY(w->mem, cubin_relocations, w->file->elf.sections.count)};
    status st = ST_OK;
    VEC_EACH (section, w->file->elf.sections)
        if (st == ST_OK && writer_section(w, section)->is_kept &&
            text_starts_with(section->name, ".nv.constant"))
            st = settle_bank(&p, section);
    VEC_EACH (relocation, w->edit->relocations)
        if (st == ST_OK)
            st = settle(&p, writer_section(w, w->k->sections->code), *relocation);
    while (st == ST_OK && p.unsettled.count)
        st = settle_copy(&p, VEC_POP(p.unsettled));
    return st;
}
