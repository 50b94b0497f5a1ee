/* Reads one kernel of an open cubin, from its sections and its attributes. */
#include "image/cubin_parts.h"
#include "image/frame_sizes.h"

/* From sm_90 on, the code adds the system's share of shared memory to each address itself, and a
 * linked cubin counts it in the size of the kernel's section. */
enum { FIRST_SM_WITH_RESERVED_SHARED = 90, RESERVED_SHARED_BYTES = 1024 };

enum { MAX_SHARED_BYTES = 1 << 24 };

static bool is_instruction(str code, uint32_t offset_bytes)
{
    return offset_bytes < code.length && offset_bytes % INSTRUCTION_BYTES == 0;
}

static void find_sections(cubin_kernel *k)
{
    struct cubin_sections *own = k->sections;
    own->tables = k->file->index->tables;
    const section_entry *part = cubin_section_entry(k->file, own->code)->first_attached;
    for (; part; part = part->next_attached) {
        const elf_section *section = part->section;
        if (text_starts_with(section->name, ".nv.info."))
            own->attributes = section;
        else if (text_starts_with(section->name, ".nv.constant0."))
            own->arguments = section;
        else if (text_starts_with(section->name, ".nv.constant2."))
            own->tables = section;
        else if (text_starts_with(section->name, ".nv.shared."))
            own->shared = section;
    }
}

/* The assembler pads the section to where dynamic shared memory starts. */
static bool read_shared_size(cubin_kernel *k)
{
    uint64_t size_bytes = k->sections->shared ? k->sections->shared->header.sh_size : 0;
    if (k->file->sm >= FIRST_SM_WITH_RESERVED_SHARED)
        k->reserved_shared_bytes = RESERVED_SHARED_BYTES;
    if (k->file->elf.header.e_type == ET_EXEC && size_bytes >= k->reserved_shared_bytes)
        size_bytes -= k->reserved_shared_bytes;
    k->shared_bytes = size_bytes;
    return size_bytes <= MAX_SHARED_BYTES;
}

static bool read_parameter(arena *mem, cubin_kernel *k, const attribute *a)
{
    parameter_record record;
    /* Each has an attribute of its own, which bounds their number. */
    if (!bytes_copy(a->value, 0, &record, sizeof record) ||
        record.ordinal >= k->sections->attributes->bytes.length / sizeof record)
        return false;
    while (k->parameters.count <= record.ordinal)
        VEC_PUSH(mem, k->parameters, ((cubin_span){.offset_bytes = BANK_BYTES}));
    k->parameters.at[record.ordinal] = (cubin_span){record.offset_bytes, parameter_size(a, record)};
    return true;
}

static bool read_jumps(arena *mem, cubin_kernel *k, const attribute *a)
{
    reader r = {a->value};
    while (r.rest.length) {
        cubin_jump jump = {.offset_bytes = reader_fixed(&r, 4)};
        reader_take(&r, 4); /* flags */
        bool is_filled_in = true;
        for (reader targets = {reader_take(&r, 4 * reader_fixed(&r, 4))}; targets.rest.length;) {
            VEC_PUSH(mem, jump.targets, reader_fixed(&targets, 4));
            if (!is_instruction(k->code, VEC_LAST(jump.targets)))
                return false;
            is_filled_in &= VEC_LAST(jump.targets) != 0; /* CUDA 11.8 writes zeros for sm_90 */
        }
        if (!is_instruction(k->code, jump.offset_bytes))
            return false;
        if (is_filled_in)
            VEC_PUSH(mem, k->jumps, jump);
    }
    return !r.overran;
}

/* Despite its name in listings, the attribute has a bit for each byte that is used. */
bool cubin_read_wide_loads(arena *mem, cubin_kernel *k, code_piece piece, const attribute *a)
{
    for (size_t i = 0; i < attribute_word_count(a); i += 2) {
        cubin_wide_load load = {attribute_word(a, i), ~attribute_word(a, i + 1)};
        if (!is_instruction(piece.section->bytes, load.offset_bytes))
            return false;
        load.offset_bytes += piece.offset_bytes;
        VEC_PUSH(mem, k->wide_loads, load);
    }
    return true;
}

static bool read_spills(arena *mem, cubin_kernel *k, const attribute *a)
{
    for (size_t i = 0; attribute_word(a, i) == ANNOTATION_SPILL; i += 2) {
        VEC_PUSH(mem, k->spills, attribute_word(a, i + 1));
        if (!is_instruction(k->code, VEC_LAST(k->spills)))
            return false;
    }
    return true;
}

static bool read_attribute(arena *mem, cubin_kernel *k, const attribute *a)
{
    switch (a->id) {
    case ATTRIBUTE_PARAMETER:
    case ATTRIBUTE_LARGE_PARAMETER:
        return read_parameter(mem, k, a);
    case ATTRIBUTE_PARAMETER_BANK:
        k->arguments_offset = attribute_word(a, 1) & UINT16_MAX;
        return true;
    case ATTRIBUTE_JUMPS:
        return read_jumps(mem, k, a);
    case ATTRIBUTE_WIDE_LOADS:
        return cubin_read_wide_loads(mem, k, k->sections->pieces.at[0], a);
    case ATTRIBUTE_ANNOTATIONS:
        return read_spills(mem, k, a);
    default:
        return true;
    }
}

static bool read_attributes(arena *mem, cubin_kernel *k)
{
    reader r = {k->sections->attributes->bytes};
    for (attribute a; attribute_next(&r, &a);)
        if (!read_attribute(mem, k, &a))
            return false;
    return !r.overran;
}

static bool parameters_fit(const cubin_kernel *k)
{
    uint32_t end_bytes = 0;
    VEC_EACH (parameter, k->parameters) {
        if (parameter->offset_bytes < end_bytes)
            return false;
        end_bytes = parameter->offset_bytes + parameter->size_bytes;
    }
    size_t bank_bytes = k->sections->arguments->bytes.length;
    return bank_bytes < BANK_BYTES && k->arguments_offset + end_bytes <= bank_bytes;
}

static int compare_subroutines(const void *a, const void *b)
{
    uint32_t left = ((const cubin_subroutine *)a)->code.offset_bytes;
    uint32_t right = ((const cubin_subroutine *)b)->code.offset_bytes;
    return (left > right) - (left < right);
}

bool cubin_read_subroutines(arena *mem, cubin_kernel *k, code_piece piece)
{
    const symbol_entry *entry = cubin_section_entry(k->file, piece.section)->first_symbol;
    for (; entry; entry = entry->next_in_section) {
        if (entry->symbol.kind != CUBIN_FUNCTION || entry == k->sections->symbol)
            continue;
        cubin_span code = {entry->raw.st_value, entry->raw.st_size};
        if (!is_instruction(piece.section->bytes, code.offset_bytes) ||
            code.size_bytes % INSTRUCTION_BYTES)
            return false;
        code.offset_bytes += piece.offset_bytes;
        VEC_PUSH(mem, k->subroutines, ((cubin_subroutine){entry->symbol.name, code}));
    }
    if (k->subroutines.count)
        qsort(k->subroutines.at, k->subroutines.count, sizeof *k->subroutines.at,
              compare_subroutines);
    return true;
}

static bool is_from_the_assembler(const cubin_subroutine *subroutine)
{
    return strstr(subroutine->name, "$__cuda_") || strstr(subroutine->name, "$__internal_");
}

/* The assembler folds a subroutine's frame into the kernel's unless it may be entered again, and
 * since CUDA 12 the attributes do not tell of those that are left. */
static bool has_subroutine_with_frame(const cubin_kernel *k)
{
    bool may_have = false;
    VEC_EACH (subroutine, k->subroutines)
        may_have |= !is_from_the_assembler(subroutine);
    if (!may_have)
        return false;
    arena *scratch = arena_create();
    frame_sizes frames = cubin_frame_sizes(scratch, &k->file->elf);
    bool found = false;
    VEC_EACH (frame, frames) {
        const symbol_entry *entry =
            frame->size_bytes ? strmap_get(&k->file->index->functions, str_of(frame->symbol))
                              : NULL;
        found |= entry && entry != k->sections->symbol &&
                 entry->raw.st_shndx == k->sections->symbol->raw.st_shndx;
    }
    arena_destroy(scratch);
    return found;
}

/* Returns what is wrong with it, or NULL. */
static const char *read_kernel(arena *mem, cubin_kernel *k)
{
    const struct cubin_sections *own = k->sections;
    find_sections(k);
    if (own->symbol->raw.st_value || !k->code.length || k->code.length % INSTRUCTION_BYTES ||
        k->code.length > INT32_MAX)
        return "code is not a whole number of instructions";
    if (!own->attributes || !own->arguments)
        return "attributes or arguments have no section";
    k->arguments_offset = own->arguments->bytes.length; /* unless it has parameters */
    k->tables = own->tables ? own->tables->bytes : str_of("");
    k->registers =
        MAX(own->symbol->registers, own->code->header.sh_info >> CODE_INFO_REGISTERS_SHIFT);
    if (!read_attributes(mem, k))
        return "attributes are cut short, or name no instruction";
    if (!parameters_fit(k))
        return "parameters overlap, or lie outside their bank";
    if (k->registers > MAX_REGISTERS || !read_shared_size(k))
        return "registers or shared memory exceed those of any device";
    if (!cubin_read_subroutines(mem, k, own->pieces.at[0]))
        return "subroutines are not whole instructions";
    k->stack_bytes = has_subroutine_with_frame(k) ? UINT32_MAX : own->symbol->stack_bytes;
    return NULL;
}

status cubin_find_kernel(arena *mem, const cubin *file, const char *name, cubin_kernel *out,
                         diag *d)
{
    const symbol_entry *entry = strmap_get(&file->index->functions, str_of(name));
    if (!entry || !symbol_is_kernel(entry))
        return DIAG(d, ST_NOT_FOUND, "the cubin has no kernel %.400s", name);
    cubin_kernel k = {
        .file = file,
        .name = entry->symbol.name,
        .sections = ARENA_NEW(mem, struct cubin_sections),
    };
    k.sections->symbol = entry;
    k.sections->code = &file->elf.sections.at[entry->raw.st_shndx];
    k.code = k.sections->code->bytes;
    VEC_PUSH(mem, k.sections->pieces, (code_piece){k.sections->code});
    const char *fault = read_kernel(mem, &k);
    if (fault)
        return CUBIN_DAMAGED(d, "the kernel's %s", fault);
    status st = cubin_link_kernel(mem, &k, d);
    if (st == ST_OK)
        *out = k;
    return st;
}
