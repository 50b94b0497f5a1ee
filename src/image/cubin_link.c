/* Follows the relocations in a kernel's code. Older assemblers write them for sm_90, and all do
 * with -rdc:
 *
 *     UMOV UR4, 32@lo(format)            MOV R20, 32@lo(kernel + 0x150)
 *     UMOV UR5, 32@hi(format)            MOV R21, 32@hi(kernel + 0x150)
 *                                        CALL.ABS.NOINC vprintf
 *
 * A function that is called in another section is appended to the kernel's code, and so becomes one
 * of its subroutines. The linker has given the kernel that function's shared memory and tables. */
#include "image/cubin_parts.h"

enum { MOST_ADDED_ADDRESSES = 4096, MOST_PIECES = 256, MOST_LINKED_BYTES = 1 << 24 };

typedef struct {
    arena *mem;
    cubin_kernel *k;
    uint32_t size_bytes; /* of all pieces so far */
} linker;

static const elf_section *home_of(const linker *l, const symbol_entry *entry)
{
    return &l->k->file->elf.sections.at[entry->raw.st_shndx];
}

/* ---- Functions in other sections ---- */

/* The twin tells the driver only what the kernel's own attributes do. */
static bool concerns_driver(const attribute *a)
{
    if (a->id == ATTRIBUTE_WIDE_LOADS || a->id == ATTRIBUTE_ANNOTATIONS ||
        a->id == ATTRIBUTE_EXTERNS)
        return false;
    return attribute_layout_of(a).holds != HOLDS_NUMBERS;
}

static bool adopt_attributes(linker *l, const elf_section *attributes, code_piece piece)
{
    reader r = {attributes->bytes};
    for (attribute a; attribute_next(&r, &a);)
        if (concerns_driver(&a) ||
            (a.id == ATTRIBUTE_WIDE_LOADS && !cubin_read_wide_loads(l->mem, l->k, piece, &a)))
            return false;
    return !r.overran;
}

static bool adopt_parts(linker *l, code_piece piece)
{
    const section_entry *part = cubin_section_entry(l->k->file, piece.section)->first_attached;
    for (; part; part = part->next_attached) {
        bool is_attributes = text_starts_with(part->section->name, ".nv.info.");
        if (is_attributes ? !adopt_attributes(l, part->section, piece)
                          : !elf_holds_relocations(part->section))
            return false;
    }
    return true;
}

static bool append_function(linker *l, const symbol_entry *function)
{
    cubin_kernel *k = l->k;
    code_piece piece = {home_of(l, function), l->size_bytes};
    size_t size_bytes = piece.section->bytes.length;
    if (symbol_is_kernel(function) || k->sections->pieces.count == MOST_PIECES ||
        l->size_bytes + size_bytes > MOST_LINKED_BYTES || size_bytes % INSTRUCTION_BYTES ||
        function->registers > k->registers || !adopt_parts(l, piece) ||
        !cubin_read_subroutines(l->mem, k, piece))
        return false;
    VEC_PUSH(l->mem, k->sections->pieces, piece);
    l->size_bytes += size_bytes;
    if (function->stack_bytes)
        k->stack_bytes = UINT32_MAX;
    return true;
}

static void join_pieces(linker *l)
{
    char *code = arena_alloc(l->mem, l->size_bytes);
    VEC_EACH (piece, l->k->sections->pieces)
        memcpy(code + piece->offset_bytes, piece->section->bytes.at, piece->section->bytes.length);
    l->k->code = (str){code, l->size_bytes};
}

/* ---- References ---- */

static bool find_part(uint32_t type, reference_part *out)
{
    *out = type == RELOCATION_LOW_HALF    ? REFERS_TO_LOW_HALF
           : type == RELOCATION_HIGH_HALF ? REFERS_TO_HIGH_HALF
                                          : REFERS_TO_CALLEE;
    return *out != REFERS_TO_CALLEE || type == RELOCATION_CALLEE || type == RELOCATION_OLD_CALLEE;
}

/* A place in any function becomes a place in the kernel. */
static bool place_in_kernel(linker *l, cubin_address *address, reference_part part)
{
    const symbol_entry *function = (const symbol_entry *)address->symbol;
    if (!cubin_piece_of(l->k, function) &&
        (part != REFERS_TO_CALLEE || !append_function(l, function)))
        return false;
    uint64_t within = function->raw.st_value + address->addend;
    address->symbol = &l->k->sections->symbol->symbol;
    address->addend = cubin_piece_of(l->k, function)->offset_bytes + (uint32_t)within;
    return within < home_of(l, function)->bytes.length;
}

static bool follow(linker *l, cubin_address *address, reference_part part)
{
    const cubin_symbol *symbol = address->symbol;
    if (symbol->kind == CUBIN_FUNCTION)
        return place_in_kernel(l, address, part);
    if (part == REFERS_TO_CALLEE)
        return symbol->kind == CUBIN_EXTERNAL;
    return symbol->kind == CUBIN_GLOBAL && ((const symbol_entry *)symbol)->is_variable;
}

/* False if there are too many. */
static bool find_address(linker *l, cubin_address wanted, uint32_t *index)
{
    cubin_addresses *all = &l->k->addresses;
    size_t first = l->k->file->addresses.count;
    for (*index = first; *index < all->count; ++*index)
        if (all->at[*index].symbol == wanted.symbol && all->at[*index].addend == wanted.addend)
            return true;
    wanted.offset_bytes = BANK_BYTES + (*index - first) * sizeof(uint64_t);
    VEC_PUSH(l->mem, *all, wanted);
    return *index - first < MOST_ADDED_ADDRESSES;
}

/* Returns why it cannot be followed, or NULL. */
static const char *add_reference(linker *l, code_piece piece, cubin_relocation relocation)
{
    cubin_address *at = &relocation.address;
    const char *name = at->symbol->name;
    cubin_reference reference = {.offset_bytes = piece.offset_bytes + at->offset_bytes,
                                 .type = relocation.type};
    if (!find_part(relocation.type, &reference.part) || at->offset_bytes % INSTRUCTION_BYTES)
        return arena_printf(l->mem, "its code has a relocation of type %u, for %.200s",
                            relocation.type, name);
    if (!follow(l, at, reference.part))
        return reference.part == REFERS_TO_CALLEE
                   ? arena_printf(l->mem, "it calls %.200s, which cannot be copied into it", name)
                   : arena_printf(l->mem, "it takes the address of %.200s", name);
    if (!find_address(l, *at, &reference.address))
        return "its code has too many relocations";
    VEC_PUSH(l->mem, l->k->references, reference);
    return NULL;
}

static status link_piece(linker *l, code_piece piece, diag *d)
{
    cubin_kernel *k = l->k;
    cubin_relocations all;
    status st = cubin_read_relocations(l->mem, k->file, piece.section, &all, d);
    if (all.count && k->file->elf.header.e_type != ET_EXEC)
        k->unresolved = "its code is not linked yet";
    for (size_t i = 0; st == ST_OK && i < all.count && !k->unresolved; i++)
        k->unresolved = add_reference(l, piece, all.at[i]);
    return st;
}

status cubin_link_kernel(arena *mem, cubin_kernel *k, diag *d)
{
    linker l = {mem, k, k->code.length};
    /* With no room to spare, it is copied before it grows. */
    k->addresses = k->file->addresses;
    k->addresses.capacity = k->addresses.count;
    status st = ST_OK;
    for (size_t i = 0; st == ST_OK && !k->unresolved && i < k->sections->pieces.count; i++)
        st = link_piece(&l, k->sections->pieces.at[i], d);
    if (k->sections->pieces.count > 1)
        join_pieces(&l);
    return st;
}
