/* Names host code, from DWARF where there is some and else from the symbol table. */
#include "report/diagnose/symbols.h"

#include <dwarf.h>
#include <elfutils/libdwfl.h>

typedef VEC(frame) frame_list;

typedef struct host_module {
    Dwfl *session;
    Dwfl_Module *module; /* NULL if the file cannot be read */
    intmap answers;      /* offset -> frame_list */
} host_module;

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
    strmap_put(s->mem, &s->by_path, str_of(arena_printf(s->mem, "%s", path)), m);
    VEC_PUSH(s->mem, s->modules, m);
    return m;
}

/* Not dwfl_module_addrdie: clang writes no .debug_aranges, and for code without DWARF, such as
 * the static CUDA runtime, it answers with a neighbour. */
static Dwarf_Die *find_unit(Dwfl_Module *module, Dwarf_Addr *pc)
{
    Dwarf_Addr bias;
    for (Dwarf_Die *unit = NULL; (unit = dwfl_module_nextcu(module, unit, &bias));) {
        if (dwarf_haspc(unit, *pc - bias) > 0) {
            *pc -= bias;
            return unit;
        }
    }
    return NULL;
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

typedef VEC(Dwarf_Die) die_list;

/* Collects the functions around `pc`, innermost first. A lambda's code lies outside the function
 * that declares it, so a DIE without `pc` may still have a child with it. */
static bool find_functions(arena *mem, Dwarf_Die *parent, Dwarf_Addr pc, die_list *out)
{
    Dwarf_Die die;
    for (int end = dwarf_child(parent, &die); !end; end = dwarf_siblingof(&die, &die)) {
        int tag = dwarf_tag(&die);
        bool is_function = tag == DW_TAG_subprogram || tag == DW_TAG_inlined_subroutine;
        bool holds_pc = is_function && dwarf_haspc(&die, pc) > 0;
        bool found_within = find_functions(mem, &die, pc, out);
        if (holds_pc)
            VEC_PUSH(mem, *out, die);
        if (holds_pc || found_within)
            return true;
    }
    return false;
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

static void add_dwarf_frames(arena *mem, Dwarf_Die *unit, Dwarf_Addr pc, frame f, frame_list *out)
{
    Dwarf_Line *row = dwarf_getsrc_die(unit, pc);
    int line;
    if (row && dwarf_lineno(row, &line) == 0) {
        f.file = full_path(mem, unit, dwarf_linesrc(row, NULL, NULL));
        f.line = line;
    }
    die_list functions = {0};
    if (!find_functions(mem, unit, pc, &functions))
        VEC_PUSH(mem, *out, f);
    VEC_EACH (function, functions) {
        const char *symbol = text_attribute(function, DW_AT_linkage_name);
        f.function = symbol ? symbol : text_attribute(function, DW_AT_name);
        VEC_PUSH(mem, *out, f);
        move_to_caller(mem, unit, function, &f);
    }
}

/* Unlike dwfl_module_addrname, takes no symbol that merely lies before the address. */
static const char *symbol_around(Dwfl_Module *module, Dwarf_Addr pc)
{
    GElf_Off offset;
    GElf_Sym symbol;
    const char *name = dwfl_module_addrinfo(module, pc, &offset, &symbol, NULL, NULL, NULL);
    return name && offset < symbol.st_size ? name : NULL;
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
    f.function = m->module ? symbol_around(m->module, pc) : NULL;
    Dwarf_Die *unit = m->module ? find_unit(m->module, &pc) : NULL;
    if (unit)
        add_dwarf_frames(s->mem, unit, pc, f, answer);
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
