/* Works out the fragments of matrix instructions. */
#include "cpu/exec/fragment.h"

enum { MAX_LINES = 32, MAX_DEPTH = 256 };

/* Reads the letter and the number after it; 0 if they are not there. */
static unsigned parse_dimension(const char **text, char letter)
{
    if (**text != letter)
        return 0;
    char *end;
    unsigned long value = strtoul(*text + 1, &end, 10);
    *text = end;
    return value <= MAX_DEPTH ? (unsigned)value : 0;
}

bool modifier_shape(decoder *dc, matrix_shape *out)
{
    const ptx_mnemonic *name = dc->instr->name;
    for (unsigned i = 0; i < name->modifier_count; i++) {
        const char *text = name->modifiers[i];
        out->m = parse_dimension(&text, 'm');
        out->n = parse_dimension(&text, 'n');
        out->k = parse_dimension(&text, 'k');
        if (out->m && out->n && out->k && !*text)
            return modifier(dc, name->modifiers[i]);
    }
    decode_reject_type(dc);
    return false;
}

bool fragment_of(decoder *dc, matrix_shape shape, matrix_role role, ptx_type type, fragment *out)
{
    /* The hardware computes a product that is wider than high as its transpose. */
    bool transposed = shape.n > shape.m;
    bool rows = role == MATRIX_A || (role == MATRIX_C && !transposed);
    unsigned bits = ptx_type_bits(type);
    *out = (fragment){.type = type, .lines = rows ? shape.m : shape.n, .lines_are_rows = rows};
    out->depth = role != MATRIX_C ? shape.k : rows ? shape.n : shape.m;
    out->per_register = bits && bits < 32 ? 32 / bits : 1;
    out->run = role == MATRIX_C ? 2 : out->per_register;
    out->stacked = out->lines > TILE_LINES && (role != MATRIX_B || transposed) ? 2 : 1;
    out->elements = out->lines * out->depth / WARP_LANES;
    bool valid = bits && bits <= 64 && out->run % out->per_register == 0 &&
                 out->lines <= MAX_LINES && out->lines % (TILE_LINES * out->stacked) == 0 &&
                 out->depth % (out->run * LINE_LANES) == 0 &&
                 out->elements <= out->per_register * FRAGMENT_MAX_REGISTERS;
    if (!valid)
        decode_reject_type(dc);
    return valid;
}

slot emit_fragment_element(decoder *dc, const fragment *f, const slot *registers, unsigned element)
{
    return emit_field(dc, registers[element / f->per_register],
                      element % f->per_register * ptx_type_bits(f->type));
}

slot emit_fragment_register(decoder *dc, const fragment *f, const slot *elements)
{
    slot packed = elements[0];
    for (unsigned i = 1; i < f->per_register; i++)
        packed = emit_pack(dc, packed, elements[i], i * ptx_type_bits(f->type));
    return packed;
}
