/* Runs DWARF line programs (DWARF 4, section 6.2) to fill a line table. */
#include "image/line_table.h"

#include "base/map.h"

#include <limits.h>

enum {
    OP_EXTENDED,
    OP_COPY,
    OP_ADVANCE_PC,
    OP_ADVANCE_LINE,
    OP_SET_FILE,
    OP_SET_COLUMN,
    OP_CONST_ADD_PC = 8,
    OP_FIXED_ADVANCE_PC,
};
enum { EXTENDED_END_SEQUENCE = 1, EXTENDED_SET_ADDRESS = 2, EXTENDED_INLINED_CALL = 0x90 };

typedef struct {
    arena *mem;
    line_table table;
    const char *section;
    intmap relocations; /* offset in the section -> Elf64_Rela */

    /* From the header of the current program. */
    unsigned instruction_bytes, line_range, first_special;
    int line_base;
    str operand_counts;
    size_t files_before;

    /* The current sequence. One that a linker discarded has no symbol. */
    line_row row;
    size_t rows_before;
} machine;

static void index_relocations(machine *m, const elf_file *cubin, const elf_section *target)
{
    VEC_EACH (section, cubin->sections) {
        if (section->header.sh_info != (size_t)(target - cubin->sections.at))
            continue;
        Elf64_Rela entry;
        for (size_t i = 0; elf_relocation(section, i, &entry); i++)
            intmap_put(&m->relocations, entry.r_offset, arena_copy(m->mem, &entry, sizeof entry));
    }
}

static void read_files(machine *m, reader *r)
{
    VEC(const char *) folders = {0};
    for (const char *folder; *(folder = reader_text(r));)
        VEC_PUSH(m->mem, folders, folder);
    m->files_before = m->table.files.count;
    for (const char *name; *(name = reader_text(r));) {
        uint64_t folder = reader_leb128(r, false);
        reader_leb128(r, false); /* time */
        reader_leb128(r, false); /* size */
        if (*name != '/' && folder >= 1 && folder <= folders.count)
            name = arena_printf(m->mem, "%.*s/%s", PATH_MAX, folders.at[folder - 1], name);
        VEC_PUSH(m->mem, m->table.files, name);
    }
}

static bool read_header(machine *m, reader *program)
{
    uint64_t version = reader_fixed(program, 2);
    reader r = {reader_take(program, reader_fixed(program, 4))};
    m->instruction_bytes = reader_fixed(&r, 1);
    reader_take(&r, version >= 4 ? 2 : 1); /* operations per instruction, default is_stmt */
    m->line_base = (int)(reader_fixed(&r, 1) ^ 0x80) - 0x80;
    m->line_range = reader_fixed(&r, 1);
    m->first_special = reader_fixed(&r, 1);
    m->operand_counts = reader_take(&r, m->first_special - 1);
    read_files(m, &r);
    return version >= 2 && version <= 4 && m->line_range && !r.overran;
}

static void set_file(machine *m, uint64_t number)
{
    bool exists = number >= 1 && number <= m->table.files.count - m->files_before;
    m->row.file = exists ? m->files_before + number : 0;
}

static void start_sequence(machine *m)
{
    m->row = (line_row){.line = 1};
    m->rows_before = m->table.rows.count;
    set_file(m, 1);
}

static void add_row(machine *m)
{
    if (m->row.symbol)
        VEC_PUSH(m->mem, m->table.rows, m->row);
}

static void set_address(machine *m, reader *operands)
{
    const Elf64_Rela *relocation = intmap_get(&m->relocations, operands->rest.at - m->section);
    m->row.symbol = relocation ? ELF64_R_SYM(relocation->r_info) : 0;
    m->row.address = reader_fixed(operands, 8) + (relocation ? relocation->r_addend : 0);
}

static void run_extended(machine *m, reader *program)
{
    reader r = {reader_take(program, reader_leb128(program, false))};
    uint64_t op = reader_fixed(&r, 1);
    if (op == EXTENDED_END_SEQUENCE) {
        start_sequence(m);
    } else if (op == EXTENDED_SET_ADDRESS) {
        set_address(m, &r);
    } else if (op == EXTENDED_INLINED_CALL) {
        uint64_t caller = reader_leb128(&r, false); /* counted within the sequence */
        bool exists = caller >= 1 && caller <= m->table.rows.count - m->rows_before;
        m->row.caller = exists ? m->rows_before + caller : 0;
    }
}

static void advance(machine *m, uint64_t instructions)
{
    m->row.address += instructions * m->instruction_bytes;
}

static void run_standard(machine *m, unsigned op, reader *r)
{
    switch (op) {
    case OP_COPY:
        add_row(m);
        break;
    case OP_ADVANCE_PC:
        advance(m, reader_leb128(r, false));
        break;
    case OP_ADVANCE_LINE:
        m->row.line += reader_leb128(r, true);
        break;
    case OP_SET_FILE:
        set_file(m, reader_leb128(r, false));
        break;
    case OP_SET_COLUMN:
        m->row.column = reader_leb128(r, false);
        break;
    case OP_CONST_ADD_PC:
        advance(m, (255 - m->first_special) / m->line_range);
        break;
    case OP_FIXED_ADVANCE_PC:
        m->row.address += reader_fixed(r, 2);
        break;
    default:
        for (unsigned n = (unsigned char)m->operand_counts.at[op - 1]; n; n--)
            reader_leb128(r, false);
    }
}

static void run_program(machine *m, reader *program)
{
    start_sequence(m);
    while (program->rest.length) {
        unsigned op = reader_fixed(program, 1);
        if (op == OP_EXTENDED) {
            run_extended(m, program);
        } else if (op < m->first_special) {
            run_standard(m, op, program);
        } else {
            advance(m, (op - m->first_special) / m->line_range);
            m->row.line += m->line_base + (op - m->first_special) % m->line_range;
            add_row(m);
        }
    }
}

line_table line_table_read(arena *mem, const elf_file *cubin, const char *section_name)
{
    const elf_section *section = elf_find(cubin, section_name);
    if (!section)
        return (line_table){0};
    machine m = {.mem = mem, .section = section->bytes.at};
    index_relocations(&m, cubin, section);
    for (reader r = {section->bytes}; r.rest.length;) {
        reader program = {reader_take(&r, reader_fixed(&r, 4))};
        if (!read_header(&m, &program))
            break;
        run_program(&m, &program);
    }
    intmap_free(&m.relocations);
    return m.table;
}
