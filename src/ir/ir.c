/* Queries and edits on the IR. */
#include "ir/ir.h"

#include "base/file.h"

const char *ptx_linkage_name(ptx_linkage linkage)
{
    static const char *const names[] = {"", ".visible", ".extern", ".weak", ".common"};
    return names[linkage];
}

ptx_operand ptx_special_named(const char *name)
{
    static const char *const with_axes[] = {[SPECIAL_TID] = "%tid.",
                                            [SPECIAL_NTID] = "%ntid.",
                                            [SPECIAL_CTAID] = "%ctaid.",
                                            [SPECIAL_NCTAID] = "%nctaid."};
    ptx_operand x = {.kind = OPND_SPECIAL, .name = name};
    char last = name[strlen(name) - 1];
    for (int kind = SPECIAL_TID; kind <= SPECIAL_NCTAID; kind++) {
        if (text_starts_with(name, with_axes[kind]) && last >= 'x' && last <= 'z') {
            x.special = kind;
            x.axis = last - 'x';
        }
    }
    if (text_is(name, "%laneid"))
        x.special = SPECIAL_LANEID;
    else if (text_is(name, "%dynamic_smem_size"))
        x.special = SPECIAL_DYNAMIC_SMEM_SIZE;
    else if (text_starts_with(name, "%cluster"))
        x.special = SPECIAL_CLUSTER;
    else if (text_starts_with(name, "%envreg"))
        x.special = SPECIAL_ENVREG;
    return x;
}

ptx_role ptx_operand_role(const ptx_instr *instr, unsigned operand)
{
    const ptx_op_info *info = &ptx_ops[ptx_opcode(instr)];
    if (ptx_opcode(instr) == OP_UNKNOWN)
        return CLOBBER;
    return operand < PTX_MAX_ROLES ? info->roles[operand] : USE;
}

static void visit_operand(ptx_operand *operand, ptx_role role, ptx_visitor *visit, void *context)
{
    if (operand->kind == OPND_SYMBOL || operand->kind == OPND_ADDRESS)
        role = USE;
    if (operand->kind == OPND_REG && operand->name && role == DEF)
        role = CLOBBER; /* a selector writes only a part */
    if (operand->kind == OPND_REG || operand->kind == OPND_SYMBOL)
        visit(operand, role, context);
    for (uint32_t i = 0; i < operand->count; i++)
        visit_operand(&operand->items[i], role, visit, context);
}

void ptx_visit_operands(ptx_instr *instr, ptx_visitor *visit, void *context)
{
    visit_operand(&instr->guard, USE, visit, context);
    for (uint32_t i = 0; i < instr->operand_count; i++) {
        ptx_role role = ptx_operand_role(instr, i);
        visit_operand(&instr->operands[i], role == DEF || role == CLOBBER ? role : USE, visit,
                      context);
    }
}

static void note_use(ptx_operand *leaf, ptx_role role, void *context)
{
    ptx_use *use = context;
    use->names |= leaf->symbol == use->symbol;
    use->writes |= leaf->symbol == use->symbol && role != USE;
}

ptx_use ptx_use_of(ptx_instr *instr, const ptx_symbol *symbol)
{
    ptx_use use = {.symbol = symbol};
    ptx_visit_operands(instr, note_use, &use);
    return use;
}

ptx_module ptx_module_like(arena *mem, const ptx_module *m)
{
    ptx_module empty = {.mem = mem,
                        .version = m->version,
                        .sm = m->sm,
                        .target = m->target,
                        .is_debug = m->is_debug,
                        .is_relocatable = m->is_relocatable,
                        .has_independent_samplers = m->has_independent_samplers,
                        .made_names = m->made_names,
                        .rename_count = m->rename_count,
                        .implied_count = m->implied_count};
    VEC_EACH (pragma, m->pragmas)
        VEC_PUSH(mem, empty.pragmas, *pragma);
    return empty;
}

const ptx_mnemonic *ptx_module_mnemonic(ptx_module *m, str text)
{
    const ptx_mnemonic *name = strmap_get(&m->mnemonics, text);
    if (!name) {
        name = ptx_mnemonic_decode(m->mem, text);
        strmap_put(m->mem, &m->mnemonics, str_of(name->text), (void *)name);
    }
    return name;
}

ptx_symbol *ptx_module_find(const ptx_module *m, const char *name)
{
    return strmap_get(&m->symbols, str_of(name));
}

static int compare_number_to_file(const void *number, const void *file)
{
    uint32_t a = *(const uint32_t *)number, b = ((const ptx_file *)file)->number;
    return (a > b) - (a < b);
}

const char *ptx_module_file(const ptx_module *m, uint32_t number)
{
    const ptx_file *file = m->files.count ? bsearch(&number, m->files.at, m->files.count,
                                                    sizeof *file, compare_number_to_file)
                                          : NULL;
    return file ? file->path : NULL;
}

static int compare_files(const void *left, const void *right)
{
    const ptx_file *a = left, *b = right;
    return a->number != b->number ? (a->number > b->number) - (a->number < b->number)
                                  : strcmp(a->path, b->path);
}

void ptx_files_sort(ptx_file *files, size_t count)
{
    if (count)
        qsort(files, count, sizeof *files, compare_files);
}

const ptx_directive *ptx_function_directive(const ptx_function *f, const char *name)
{
    VEC_EACH (directive, f->directives)
        if (text_is(directive->name, name))
            return directive;
    return NULL;
}

const ptx_loc *ptx_loc_of_user(const ptx_module *m, const ptx_loc *loc)
{
    for (; loc; loc = loc->caller) {
        const char *path = ptx_module_file(m, loc->file);
        if (path && loc->line && !path_is_library(path))
            return loc;
    }
    return NULL;
}

unsigned ptx_symbol_element_size(const ptx_symbol *symbol)
{
    return (ptx_type_bits(symbol->type) + 7) / 8 * MAX(symbol->vector, 1);
}

uint64_t ptx_symbol_size(const ptx_symbol *symbol)
{
    return ptx_symbol_element_size(symbol) * (symbol->is_array ? symbol->length : 1);
}

unsigned ptx_symbol_alignment(const ptx_symbol *symbol)
{
    return symbol->align_bytes ? symbol->align_bytes : MAX(ptx_symbol_element_size(symbol), 1);
}

uint32_t ptx_param_offset(const ptx_function *f, size_t index)
{
    uint64_t offset = 0;
    for (size_t i = 0; i < f->params.count; i++) {
        offset = ALIGN_UP(offset, ptx_symbol_alignment(f->params.at[i]));
        if (i == index)
            break;
        offset += ptx_symbol_size(f->params.at[i]);
    }
    return offset;
}

void ptx_instr_insert(ptx_function *f, ptx_instr *instr, ptx_instr *next)
{
    instr->next = next;
    instr->prev = next ? next->prev : f->last;
    *(instr->prev ? &instr->prev->next : &f->first) = instr;
    *(next ? &next->prev : &f->last) = instr;
}

void ptx_instr_remove(ptx_function *f, ptx_instr *instr)
{
    *(instr->prev ? &instr->prev->next : &f->first) = instr->next;
    *(instr->next ? &instr->next->prev : &f->last) = instr->prev;
}
