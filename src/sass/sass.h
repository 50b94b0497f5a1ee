/* NVIDIA's machine code, decoded. Opcodes, modifiers and the order of operands are those that
 * nvdisasm prints, so that a listing serves as the manual. */
#ifndef WARPSAN_SASS_SASS_H
#define WARPSAN_SASS_SASS_H

#include "base/diag.h"
#include "base/str.h"

#include <stdint.h>

typedef unsigned __int128 sass_word;
enum { SASS_INSTR_BYTES = 16 };

typedef struct {
    uint8_t at, bits;
} sass_field;

static inline uint64_t sass_get(sass_word word, sass_field f)
{
    return (uint64_t)(word >> f.at) & UINT64_MAX >> (64 - f.bits);
}

static inline sass_word sass_put(sass_word word, sass_field f, uint64_t value)
{
    sass_word mask = (sass_word)(UINT64_MAX >> (64 - f.bits)) << f.at;
    return (word & ~mask) | ((sass_word)value << f.at & mask);
}

static inline int64_t sass_sign_extended(uint64_t value, sass_field f)
{
    return (int64_t)(value << (64 - f.bits)) >> (64 - f.bits);
}

/* Every instruction has these. A scoreboard counts the instructions whose results, or whose reads
 * of registers, are still to come. */
#define SASS_GUARD ((sass_field){12, 4})
#define SASS_STALL ((sass_field){105, 4})
#define SASS_NO_YIELD ((sass_field){109, 1})
#define SASS_WRITE_SCOREBOARD ((sass_field){110, 3})
#define SASS_READ_SCOREBOARD ((sass_field){113, 3})
#define SASS_WAIT_MASK ((sass_field){116, 6})
#define SASS_REUSE ((sass_field){122, 4})
/* Of every instruction that reads a constant bank. */
#define SASS_BANK ((sass_field){54, 5})
enum { SASS_SCOREBOARDS = 6, SASS_NO_SCOREBOARD = 7 };

typedef enum {
    SASS_UNKNOWN,
#define SASS_OP(id, ...) SASS_##id,
#include "sass/ops.def"
#undef SASS_OP
    SASS_OP_COUNT
} sass_op;

typedef enum { FILE_NONE, FILE_R, FILE_UR, FILE_P, FILE_UP, FILE_B, FILE_COUNT } sass_file;

/* The number of RZ, URZ, PT and UPT, on every architecture. */
enum { SASS_NO_REGISTER = 255 };

typedef struct {
    uint8_t file;     /* a sass_file */
    uint8_t number;   /* of the first */
    uint8_t count;    /* in a row: 2 for R4.64, or for the result of IMAD.WIDE */
    sass_field field; /* where the number lies in the word; no bits if it is implied */
} sass_register;

static inline bool sass_is_real(sass_register r)
{
    return r.file != FILE_NONE && r.number != SASS_NO_REGISTER;
}

typedef enum {
    OPERAND_REGISTER,   /* reg */
    OPERAND_IMMEDIATE,  /* value; of a floating-point instruction, the field's bits */
    OPERAND_CONSTANT,   /* c[bank][reg + value]; reg is an R, a UR or none */
    OPERAND_MEMORY,     /* desc[descriptor][reg + uniform + value]; any may be none */
    OPERAND_SPECIAL,    /* name, such as "SR_TID.X" or "SRZ"; value is its number */
    OPERAND_TARGET,     /* value is an offset in the code */
    OPERAND_PREDICATES, /* PR or UPR, by reg.file; value has a bit for each that is meant */
    OPERAND_OTHER,      /* gdesc[UR4], SB0 and such; the registers that it reads are listed */
} sass_operand_kind;

/* Some addresses in shared memory have more registers than the one that holds the address. Next
 * comes the address of a barrier, for STAS, REDAS, UTMALDG and a bulk copy into shared memory; and
 * then the coordinates, for tensor copies. UTMAPF has only coordinates. */

/* What the bits of an immediate stand for. Of a double, the word holds the high half. */
typedef enum {
    FORMAT_BITS,
    FORMAT_SIGNED,
    FORMAT_F16,
    FORMAT_BF16,
    FORMAT_F32,
    FORMAT_F64,
} sass_format;

typedef struct {
    uint8_t kind; /* a sass_operand_kind */
    bool is_def;
    bool is_updated;  /* a def that is read as well, as the barrier of BREAK is */
    bool is_negated;  /* -R0, !P0; and ~R0, which is how the same bit reads under .X */
    bool is_absolute; /* |R0| */
    bool is_part;     /* R0.H0_H0, R0.B1 and such: it does not stand for the plain value */
    uint8_t bank;
    uint8_t scale;      /* of a memory operand's reg: 1, or 4 for R0.X4 */
    uint8_t format;     /* a sass_format */
    uint8_t size_bytes; /* of a constant */
    sass_register reg, uniform, descriptor;
    sass_field field; /* where the value of an immediate, a constant or an address lies */
    /* Sign-extended where nvdisasm may print a minus, but for the offset of a constant without an
     * index: c[0x3][-0x7360] lies at 0x8ca0. */
    int64_t value;
    const char *name;
    const char *suffix; /* such as "H0_H0" or "ROW"; or NULL */
} sass_operand;

enum { SASS_MAX_OPERANDS = 10, SASS_MAX_MODIFIERS = 10 };

typedef struct {
    sass_word word;
    sass_op op;
    sass_operand guard; /* PT if it has none */
    /* As printed: a carry of PT that nvdisasm leaves out is left out. */
    sass_operand operands[SASS_MAX_OPERANDS];
    uint8_t operand_count;
    /* All that are printed, but for IMAD's aliases .MOV, .SHL and .IADD. */
    const char *modifiers[SASS_MAX_MODIFIERS];
    uint8_t modifier_count;
    uint8_t access_bytes; /* that a thread loads or stores at each address; or 0 */
} sass_instr;

bool sass_knows_architecture(unsigned sm);

/* False unless it is known which registers and memory the instruction reads and writes. */
bool sass_decode(unsigned sm, sass_word word, uint32_t offset_bytes, sass_instr *out);

const char *sass_op_name(sass_op op);
const char *sass_file_name(sass_file file);

static inline bool sass_has(const sass_instr *instr, const char *modifier)
{
    for (unsigned i = 0; i < instr->modifier_count; i++)
        if (text_is(instr->modifiers[i], modifier))
            return true;
    return false;
}

static inline bool sass_is_guarded(const sass_instr *instr)
{
    return sass_is_real(instr->guard.reg) || instr->guard.is_negated;
}

/* Calls `visit` on every real register that an instruction names, its guard included. PR and UPR
 * come as single predicates. A register that is both read and written comes twice. What a call
 * passes and returns by convention is not named. */
/* Of an instruction that uses a texture or a surface: the uniform register with its handle, if any.
 */
sass_register sass_handle_register(const sass_instr *instr);

typedef void sass_visitor(sass_register reg, bool is_def, void *context);
void sass_visit_registers(const sass_instr *instr, sass_visitor *visit, void *context);

/* The word of an instruction with a target, for a new place and a new target. */
sass_word sass_aim(unsigned sm, const sass_instr *instr, uint32_t offset_bytes,
                   uint32_t target_bytes);

/* As nvdisasm would, without the semicolon. */
void sass_print(const sass_instr *instr, strbuf *out);

#endif
