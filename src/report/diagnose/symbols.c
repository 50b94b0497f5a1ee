/* Names host code, from DWARF where there is some and else from the symbol table. */
#include "report/diagnose/symbols.h"

#include "report/diagnose/spans.h"

#include <dwarf.h>
#include <elfutils/libdwfl.h>

typedef VEC(frame) frame_list;

typedef struct host_module {
    Dwfl *session;
    Dwfl_Module *module; /* NULL if the file cannot be read */
    intmap answers;      /* offset -> frame_list */
    spans names, units;  /* whose owners are a symbol's name and a compilation_unit */
    Dwarf_Addr bias;     /* which DWARF's addresses lack */
} host_module;

typedef struct {
    Dwarf_Die *die;
    spans *functions; /* whose owners are DIEs; NULL until an address in it is asked for */
} compilation_unit;

/* Code that the linker has dropped starts at 0. Ranges that touch are joined, since a child's may
 * span both. */
static void add_ranges(arena *mem, Dwarf_Die *die, span model, spans *out)
{
    Dwarf_Addr base;
    size_t first = out->count;
    for (ptrdiff_t at = 0; (at = dwarf_ranges(die, at, &base, &model.start, &model.end)) > 0;) {
        if (out->count > first && VEC_LAST(*out).end == model.start)
            VEC_LAST(*out).end = model.end;
        else if (model.start)
            VEC_PUSH(mem, *out, model);
    }
}

/* Not dwfl_module_addrdie: clang writes no .debug_aranges, and for code without DWARF, such as
 * the static CUDA runtime, it answers with a neighbour. Of the units that claim an inline function,
 * the linker has kept the first's. */
static void list_units(arena *mem, host_module *m)
{
    uint64_t depth = UINT64_MAX;
    for (Dwarf_Die *die = NULL; (die = dwfl_module_nextcu(m->module, die, &m->bias));) {
        compilation_unit *unit = ARENA_NEW(mem, compilation_unit);
        unit->die = die;
        add_ranges(mem, die, (span){.depth = depth--, .owner = unit}, &m->units);
    }
    spans_nest(&m->units);
}

/* Of several names for one function, a global one is preferred, and then the first. */
static void list_names(arena *mem, host_module *m)
{
    for (int i = 1, count = dwfl_module_getsymtab(m->module); i < count; i++) {
        GElf_Sym symbol;
        GElf_Addr start;
        GElf_Word section;
        const char *name =
            dwfl_module_getsym_info(m->module, i, &symbol, &start, &section, NULL, NULL);
        if (!name || !*name || !symbol.st_size || section == SHN_UNDEF ||
            GELF_ST_TYPE(symbol.st_info) == STT_TLS)
            continue;
        unsigned binding = GELF_ST_BIND(symbol.st_info);
        uint64_t merit = binding == STB_GLOBAL ? 2 : binding != STB_LOCAL;
        VEC_PUSH(mem, m->names,
                 (span){start, start + symbol.st_size, merit << 32 | (uint32_t)(count - i), name});
    }
    spans_nest(&m->names);
}

static host_module *open_module(symbols *s, const char *path)
{
    static const Dwfl_Callbacks callbacks = {
        .find_elf = dwfl_build_id_find_elf,
        .find_debuginfo = dwfl_standard_find_debuginfo,
        .section_address = dwfl_offline_section_address,
    };
    host_module *m = strmap_get(&s->by_path, str_of(path));
    if (m)
        return m;
    m = ARENA_NEW(s->mem, host_module);
    m->session = dwfl_begin(&callbacks);
    if (m->session) {
        /* With no bias, so that addresses are those in the file. */
        m->module = dwfl_report_elf(m->session, path, path, -1, 0, true);
        dwfl_report_end(m->session, NULL, NULL);
    }
    if (m->module) {
        list_names(s->mem, m);
        list_units(s->mem, m);
    }
    strmap_put(s->mem, &s->by_path, str_of(arena_printf(s->mem, "%s", path)), m);
    VEC_PUSH(s->mem, s->modules, m);
    return m;
}

static const char *text_attribute(Dwarf_Die *die, unsigned name)
{
    Dwarf_Attribute attribute;
    return dwarf_formstring(dwarf_attr_integrate(die, name, &attribute));
}

static Dwarf_Word number_attribute(Dwarf_Die *die, unsigned name)
{
    Dwarf_Attribute attribute;
    Dwarf_Word value;
    return dwarf_formudata(dwarf_attr(die, name, &attribute), &value) == 0 ? value : 0;
}

static const char *full_path(arena *mem, Dwarf_Die *unit, const char *file)
{
    const char *folder = text_attribute(unit, DW_AT_comp_dir);
    return file && *file != '/' && folder ? arena_printf(mem, "%s/%s", folder, file) : file;
}

/* A lambda's code lies outside the function that declares it, so any DIE may have such a child. */
static void list_functions(arena *mem, Dwarf_Die *parent, uint64_t depth, spans *out)
{
    Dwarf_Die die;
    for (int end = dwarf_child(parent, &die); !end; end = dwarf_siblingof(&die, &die)) {
        int tag = dwarf_tag(&die);
        if ((tag == DW_TAG_subprogram || tag == DW_TAG_inlined_subroutine) &&
            (dwarf_hasattr(&die, DW_AT_low_pc) || dwarf_hasattr(&die, DW_AT_ranges)))
            add_ranges(mem, &die,
                       (span){.depth = depth, .owner = arena_copy(mem, &die, sizeof die)}, out);
        list_functions(mem, &die, depth + 1, out);
    }
}

static const spans *functions_of(arena *mem, compilation_unit *unit)
{
    if (!unit->functions) {
        list_functions(mem, unit->die, 0, unit->functions = ARENA_NEW(mem, spans));
        spans_nest(unit->functions);
    }
    return unit->functions;
}

static void move_to_caller(arena *mem, Dwarf_Die *unit, Dwarf_Die *call, frame *f)
{
    Dwarf_Files *files;
    size_t count;
    const char *file = NULL;
    if (dwarf_getsrcfiles(unit, &files, &count) == 0)
        file = dwarf_filesrc(files, number_attribute(call, DW_AT_call_file), NULL, NULL);
    f->file = full_path(mem, unit, file);
    f->line = number_attribute(call, DW_AT_call_line);
}

static void add_dwarf_frames(arena *mem, compilation_unit *unit, Dwarf_Addr pc, frame f,
                             frame_list *out)
{
    Dwarf_Line *row = dwarf_getsrc_die(unit->die, pc);
    int line;
    if (row && dwarf_lineno(row, &line) == 0) {
        f.file = full_path(mem, unit->die, dwarf_linesrc(row, NULL, NULL));
        f.line = line;
    }
    const span *code = spans_find(functions_of(mem, unit), pc);
    if (!code)
        VEC_PUSH(mem, *out, f);
    while (code) {
        Dwarf_Die *function = (Dwarf_Die *)code->owner;
        const char *symbol = text_attribute(function, DW_AT_linkage_name);
        f.function = symbol ? symbol : text_attribute(function, DW_AT_name);
        VEC_PUSH(mem, *out, f);
        move_to_caller(mem, unit->die, function, &f);
        code = dwarf_tag(function) == DW_TAG_subprogram ? NULL : span_around(code->outer, pc);
    }
}

static const frame_list *resolve_frame(symbols *s, frame f)
{
    host_module *m = open_module(s, f.module);
    frame_list *answer = intmap_get(&m->answers, f.offset);
    if (answer)
        return answer;
    answer = ARENA_NEW(s->mem, frame_list);
    intmap_put(&m->answers, f.offset, answer);
    Dwarf_Addr pc = f.offset - 1; /* within the call, not after it */
    f.module = arena_printf(s->mem, "%s", f.module);
    const span *name = spans_find(&m->names, pc), *unit = spans_find(&m->units, pc - m->bias);
    f.function = name ? name->owner : NULL;
    if (unit)
        add_dwarf_frames(s->mem, (compilation_unit *)unit->owner, pc - m->bias, f, answer);
    else
        VEC_PUSH(s->mem, *answer, f);
    return answer;
}

frames symbols_resolve(symbols *s, frames stack)
{
    frame_list all = {0};
    for (size_t i = 0; i < stack.count; i++) {
        if (!stack.at[i].module) {
            if (stack.at[i].file && stack.at[i].function)
                VEC_PUSH(s->mem, all, stack.at[i]);
            continue;
        }
        const frame_list *resolved = resolve_frame(s, stack.at[i]);
        VEC_EACH (f, *resolved)
            VEC_PUSH(s->mem, all, *f);
    }
    return (frames){all.at, all.count};
}

void symbols_close(symbols *s)
{
    VEC_EACH (m, s->modules) {
        dwfl_end((*m)->session);
        intmap_free(&(*m)->answers);
    }
}
