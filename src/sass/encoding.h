/* The language of the decoder's tables.
 *
 * Bits 0 to 8 of a word are its code, and bits 9 to 11 and 91 its form. A row of a table gives a
 * code, the forms and architectures that it holds for, and then the parts of the instruction:
 * conditions, modifiers and operands, the last two in the order in which they are printed.
 *
 * A word takes the first row whose parts all accept it and, between them, explain every bit that it
 * has set. So a row need only say what we understand: any other word is refused. For example,
 *
 *     ROW(SGXT, 0x01a, ANY_B, ALL, FLAG(75, "W"), SIGN, RD, RA, B_BITS)
 *
 * reads "SGXT.W.U32 R0, R1, UR4", and refuses that word with bit 72 set.
 *
 * Where a field has moved, each place is a part of its own, named for its first architecture, as
 * ORDER80 is. A row lists them all, and those of other architectures are passed over. */
#ifndef WARPSAN_SASS_ENCODING_H
#define WARPSAN_SASS_ENCODING_H

#include "base/memory.h"
#include "sass/sass.h"

/* Sets of architectures. */
enum { SM75 = 1, SM80 = 2, SM86 = 4, SM89 = 8, SM90 = 16, SM100 = 32, SM120 = 64, ALL = 127 };
enum { AMPERE = SM80 | SM86 | SM89 }; /* with Ada, which is encoded alike */
#define FROM(first) (ALL & -(first))
#define BEFORE(end) ((end)-1)

/* The set that holds just this architecture, or the empty one. */
unsigned sass_family(unsigned sm);

/* Sets of forms, named by the value of bits 9 to 11: an F if bit 91 is clear, and a U if not. */
enum { F1 = 1 << 1, F2 = 1 << 2, F3 = 1 << 3, F4 = 1 << 4, F5 = 1 << 5, F6 = 1 << 6, F7 = 1 << 7 };
enum { U1 = F1 << 8, U2 = F2 << 8, U3 = F3 << 8, U4 = F4 << 8, U5 = F5 << 8, U6 = F6 << 8 };
enum { U7 = F7 << 8 };

/* Arithmetic has up to three sources, A, B and C. The form says which of the last two may be
 * something other than a register. That one lies at bit 32, and the other at bit 64.
 *
 *            register  immediate  constant  uniform register
 *        B      F1        F4         F5           U6
 *        C      F1        F2         F3           U7 */
enum { ANY_B = F1 | F4 | F5 | U6, ANY_C = F1 | F2 | F3 | U7, ANY_BC = ANY_B | ANY_C };
#define UNIFORM_FORMS(forms) (((forms) & (F1 | F2 | F4)) << 8)

typedef enum {
    PLACE_A,
    PLACE_B,
    PLACE_C,
    PLACE_LAST, /* the second of two sources, at bit 32 whichever its form calls it */
} sass_place;

/* Modifiers may add to a size, and an operand may take its number of registers from that. */
typedef enum {
    BY_DATA = 0x80, /* what is accessed at an address, or else the result */
    BY_SOURCE,
    BY_RESULT, /* where that differs from what is accessed */
    BY_EXTRA,
    BY_END,
} sass_size;

/* What one value of a field prints. With no first word, the value is refused. */
typedef struct {
    const char *word, *second, *third;
    uint16_t bytes;
    uint8_t format; /* of an immediate that is the source of a conversion */
    uint8_t only;   /* as for a part */
} sass_choice;

enum {
    IS_DEF = 1 << 0,
    IS_UPDATED = 1 << 1,
    IS_OPTIONAL = 1 << 2, /* not printed if it is PT, RZ or the part's value */
    IS_REVERSED = 1 << 3, /* the field counts down from PT */
    HAS_MINUS = 1 << 4,   /* these three are for sources, whose place decides where the bits lie */
    HAS_BARS = 1 << 5,
    HAS_HALVES = 1 << 6,
    HAS_SCALE = 1 << 7,
    FOLLOWS = 1 << 8,       /* it is the register after the one that the field names */
    IS_PER_THREAD = 1 << 9, /* an R even in a uniform row */
};

typedef struct sass_reader sass_reader;
typedef struct sass_part sass_part;

/* Adds to the instruction, or refuses the word. */
typedef bool sass_part_reader(sass_reader *r, const sass_part *part);

struct sass_part {
    sass_part_reader *read;
    sass_field field, high; /* the second, if any, holds the value's further bits */
    uint8_t only;           /* the architectures that have it; none stands for all */
    uint16_t traits;        /* IS_DEF and so on */
    uint8_t file;           /* a sass_file */
    uint8_t count;          /* of registers, or a sass_size; none stands for one */
    uint8_t place;          /* a sass_place */
    uint8_t format;         /* a sass_format */
    /* Single bits and the starts of registers; none is at bit 0. */
    uint8_t minus_bit, bars_bit, register_at, uniform_at, descriptor_bit, wide_bit;
    uint16_t choice_count;
    uint16_t value;
    const sass_choice *choices;
    const char *name;
};

typedef struct {
    uint16_t op; /* a sass_op */
    uint16_t code, forms;
    uint8_t families;
    bool is_uniform; /* its guard and what its parts call R and P are UR and UP */
    const sass_part *const *parts;
} sass_row;

/* Each ends with an empty row. */
extern const sass_row sass_integer_rows[], sass_float_rows[], sass_memory_rows[], sass_async_rows[],
    sass_matrix_rows[], sass_texture_rows[], sass_control_rows[];

struct sass_reader {
    const sass_row *row;
    unsigned family, form; /* each a set of one */
    uint32_t offset_bytes;
    sass_word explained;
    uint16_t sizes[BY_END - BY_DATA];
    sass_format source_format;
    sass_instr *out;
};

/* The value of a field, which is explained from then on. */
static inline uint64_t sass_take(sass_reader *r, sass_field f)
{
    r->explained = sass_put(r->explained, f, UINT64_MAX);
    return sass_get(r->out->word, f);
}

static inline bool sass_take_bit(sass_reader *r, unsigned bit)
{
    return bit && sass_take(r, (sass_field){bit, 1});
}

static inline bool sass_holds_for(const sass_reader *r, unsigned only)
{
    return !only || only & r->family;
}

static inline uint16_t *sass_size_of(sass_reader *r, sass_size size)
{
    return &r->sizes[size - BY_DATA];
}

uint64_t sass_take_value(sass_reader *r, const sass_part *part);

sass_operand *sass_add_operand(sass_reader *r, sass_operand_kind kind);
sass_operand *sass_last_operand(sass_reader *r);
void sass_add_modifier(sass_reader *r, const char *word);

/* False if the registers would run past the end of their file. */
bool sass_take_register(sass_reader *r, sass_file file, unsigned at, unsigned count,
                        sass_register *out);

/* Where the distance to a target lies: in `high`, above as many bits as `low` has. */
typedef struct {
    sass_field low, high;
    unsigned unit_bytes;
} sass_distance;
sass_distance sass_distance_of(unsigned family, sass_op op);

sass_part_reader sass_read_condition, sass_read_ignored, sass_read_modifier, sass_read_flag,
    sass_read_size, sass_read_suffix, sass_read_element, sass_read_register, sass_read_source,
    sass_read_immediate, sass_read_constant, sass_read_address, sass_read_target, sass_read_special,
    sass_read_predicates, sass_read_other;

/* clang-format off */
#define ROW_OF(id, code, forms, families, is_uniform, ...) \
    {SASS_##id, code, forms, families, is_uniform, (const sass_part *const[]){__VA_ARGS__, NULL}}
#define ROW(id, code, forms, families, ...)     ROW_OF(id, code, forms, families, false, __VA_ARGS__)
#define UNIFORM(id, code, forms, families, ...) ROW_OF(id, code, forms, families, true, __VA_ARGS__)
/* An instruction and its twin in the uniform unit, which has the same parts. */
#define TWINS(id, code, uniform_code, forms, families, ...) \
    ROW(id, code, forms, families, __VA_ARGS__),            \
    UNIFORM(U##id, uniform_code, UNIFORM_FORMS(forms), families, __VA_ARGS__)
/* The same, where the twin came with sm_120. */
#define LATE_TWINS(id, code, uniform_code, forms, families, ...) \
    ROW(id, code, forms, families, __VA_ARGS__),                 \
    UNIFORM(U##id, uniform_code, UNIFORM_FORMS(forms), SM120, __VA_ARGS__)
#define NO_PARTS NULL
/* Lets a macro take several parts as one argument, in parentheses. */
#define LIST(...) __VA_ARGS__

/* A part within a row, and one with a name. `reader` is what follows sass_read_ in its function. */
#define PART(reader, ...) (&(const sass_part){sass_read_##reader, __VA_ARGS__})
#define FIELD(id, reader, ...) static const sass_part id[] = {{sass_read_##reader, __VA_ARGS__}}
#define CHOICES(...) \
    .choices = (const sass_choice[]){__VA_ARGS__}, \
    .choice_count = sizeof((const sass_choice[]){__VA_ARGS__}) / sizeof(sass_choice)

/* The row holds only if the field has this value. */
#define WHEN(at, bits, is) PART(condition, {at, bits}, .value = (is))
/* The field means nothing here, but the assembler leaves something in it. */
#define IGNORED(at, bits) PART(ignored, {at, bits})
#define NAMED(word) PART(flag, .name = (word))
#define FLAG(bit, word) PART(flag, {bit, 1}, .name = (word))
/* A modifier that tells this row from another. */
#define TAG(bit, word) WHEN(bit, 1, 1), NAMED(word)
#define MODIFIER(id, at, bits, ...) FIELD(id, modifier, {at, bits}, CHOICES(__VA_ARGS__))
#define SPLIT_MODIFIER(id, at, bits, high_at, high_bits, ...) FIELD(id, modifier, {at, bits}, {high_at, high_bits}, CHOICES(__VA_ARGS__))
/* A modifier whose choices add to a size. */
#define SIZER(id, size, at, bits, ...) FIELD(id, modifier, {at, bits}, .count = (size), CHOICES(__VA_ARGS__))
#define SIZE(of, bytes) PART(size, .count = (of), .value = (bytes))
/* It follows the operand before it. */
#define SUFFIX(word) PART(suffix, CHOICES({word}))

#define REGISTER(in, at, n, ...) PART(register, {at}, .file = FILE_##in, .count = (n), __VA_ARGS__)
#define USE(in, at, n) REGISTER(in, at, n, .traits = 0)
#define DEF(in, at, n) REGISTER(in, at, n, .traits = IS_DEF)
#define SOURCE(where, n, type, how) \
    PART(source, .place = PLACE_##where, .count = (n), .format = FORMAT_##type, .traits = (how))
#define NUMBER(at, bits) PART(immediate, {at, bits})
/* Registers in brackets that are no address, as in gdesc[UR4]. */
#define BRACKETED(word, in, at, n) PART(other, {at}, .name = (word), .file = FILE_##in, .count = (n))

/* The parts that most kinds of instruction share. D is a result, and PS a predicate that is read. */
FIELD(RD,          register, {16}, .file = FILE_R, .traits = IS_DEF);
FIELD(RD64,        register, {16}, .file = FILE_R, .traits = IS_DEF, .count = 2);
FIELD(RD_SIZED,    register, {16}, .file = FILE_R, .traits = IS_DEF, .count = BY_DATA);
FIELD(RA,          register, {24}, .file = FILE_R);
FIELD(RB,          register, {32}, .file = FILE_R);
FIELD(RC,          register, {64}, .file = FILE_R);
FIELD(PD,          register, {81}, .file = FILE_P, .traits = IS_DEF);
FIELD(PD2,         register, {84}, .file = FILE_P, .traits = IS_DEF);
FIELD(PD_IF_ANY,   register, {81}, .file = FILE_P, .traits = IS_DEF | IS_OPTIONAL);
FIELD(PD2_IF_ANY,  register, {84}, .file = FILE_P, .traits = IS_DEF | IS_OPTIONAL);
FIELD(PS,          register, {87}, .file = FILE_P, .minus_bit = 90);
FIELD(PS_IF_ANY,   register, {87}, .file = FILE_P, .minus_bit = 90, .traits = IS_OPTIONAL);
FIELD(NO_PD,       condition, {81, 3}, .value = 7);
FIELD(NO_PD2,      condition, {84, 3}, .value = 7);
FIELD(NO_PS,       ignored, {87, 4});
FIELD(B_BITS,      source, .place = PLACE_B);
FIELD(C_BITS,      source, .place = PLACE_C);
MODIFIER(COMBINE,  74, 2, {"AND"}, {"OR"}, {"XOR"});
MODIFIER(ROUNDING, 78, 2, {""}, {"RM"}, {"RP"}, {"RZ"});
/* clang-format on */

#endif
