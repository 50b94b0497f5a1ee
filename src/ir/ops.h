/* The vocabulary of PTX: types, state spaces, opcodes, and decoded instruction names. */
#ifndef WARPSAN_IR_OPS_H
#define WARPSAN_IR_OPS_H

#include "base/memory.h"
#include "base/str.h"

#include <stdint.h>

typedef enum { CLASS_OTHER, CLASS_BITS, CLASS_UNSIGNED, CLASS_SIGNED, CLASS_FLOAT } ptx_type_class;

/* id, spelling, bits, class */
/* clang-format off */
#define PTX_TYPES(X) \
    X(NONE, "", 0, OTHER) X(PRED, "pred", 1, OTHER) \
    X(B1, "b1", 1, BITS) X(B8, "b8", 8, BITS) X(B16, "b16", 16, BITS) X(B32, "b32", 32, BITS) \
    X(B64, "b64", 64, BITS) X(B128, "b128", 128, BITS) \
    X(U4, "u4", 4, UNSIGNED) X(U8, "u8", 8, UNSIGNED) X(U16, "u16", 16, UNSIGNED) \
    X(U32, "u32", 32, UNSIGNED) X(U64, "u64", 64, UNSIGNED) \
    X(S4, "s4", 4, SIGNED) X(S8, "s8", 8, SIGNED) X(S16, "s16", 16, SIGNED) \
    X(S32, "s32", 32, SIGNED) X(S64, "s64", 64, SIGNED) \
    X(U16X2, "u16x2", 32, OTHER) X(S16X2, "s16x2", 32, OTHER) \
    X(F16, "f16", 16, FLOAT) X(F16X2, "f16x2", 32, FLOAT) X(BF16, "bf16", 16, FLOAT) \
    X(BF16X2, "bf16x2", 32, FLOAT) X(TF32, "tf32", 32, FLOAT) X(F32, "f32", 32, FLOAT) \
    X(F32X2, "f32x2", 64, FLOAT) X(F64, "f64", 64, FLOAT) \
    X(E4M3, "e4m3", 8, FLOAT) X(E5M2, "e5m2", 8, FLOAT) X(E4M3X2, "e4m3x2", 16, FLOAT) \
    X(E5M2X2, "e5m2x2", 16, FLOAT) X(E4M3X4, "e4m3x4", 32, OTHER) X(E5M2X4, "e5m2x4", 32, OTHER) \
    X(E2M1, "e2m1", 4, OTHER) X(E2M1X2, "e2m1x2", 8, OTHER) X(E2M1X4, "e2m1x4", 16, OTHER) \
    X(E2M3, "e2m3", 6, OTHER) X(E2M3X2, "e2m3x2", 16, OTHER) X(E2M3X4, "e2m3x4", 32, OTHER) \
    X(E3M2, "e3m2", 6, OTHER) X(E3M2X2, "e3m2x2", 16, OTHER) X(E3M2X4, "e3m2x4", 32, OTHER) \
    X(UE8M0X2, "ue8m0x2", 16, OTHER) X(S2F6X2, "s2f6x2", 16, OTHER) \
    X(U2, "u2", 2, UNSIGNED) X(S2, "s2", 2, SIGNED) \
    X(TEXREF, "texref", 64, OTHER) X(SAMPLERREF, "samplerref", 64, OTHER) \
    X(SURFREF, "surfref", 64, OTHER)
/* clang-format on */

typedef enum {
#define X(id, ...) TY_##id,
    PTX_TYPES(X)
#undef X
} ptx_type;

const char *ptx_type_name(ptx_type type);
unsigned ptx_type_bits(ptx_type type);
ptx_type_class ptx_type_classify(ptx_type type);
bool ptx_type_is_integer(ptx_type type); /* bits, unsigned or signed */
ptx_type ptx_type_named(str name);       /* without the dot; TY_NONE if it is no type */

typedef enum {
    SPACE_GENERIC,
    SPACE_GLOBAL,
    SPACE_SHARED,
    SPACE_CLUSTER, /* shared::cluster */
    SPACE_LOCAL,
    SPACE_CONST,
    SPACE_PARAM,
    SPACE_REG,
    SPACE_TEX,
} ptx_space;

const char *ptx_space_name(ptx_space space);
ptx_space ptx_space_named(str name); /* without the dot; SPACE_GENERIC if it is no space */

typedef enum {
#define PTX_OP(id, ...) OP_##id,
#include "ir/ops.def"
    OP_COUNT
} ptx_op;

enum {
    OP_PURE = 1,       /* its results depend on its operands alone, and it does nothing else */
    OP_CONVERGENT = 2, /* threads must reach the same copy of it, so it is never duplicated */
    OP_ORDERS = 4,     /* no load may move above it */
    OP_ENDS_BLOCK = 8,
    OP_HINTS = 16, /* an address that it names is not accessed, and may be a bad one */
};

typedef enum {
    USE,
    DEF,
    CLOBBER, /* may be read, written or both */
    ADDR_READ,
    ADDR_WRITE,
    ADDR_UPDATE,
} ptx_role;

/* How many bytes an instruction touches at each of its addresses. */
typedef enum {
    WIDTH_NONE,
    WIDTH_TYPE,       /* its type times its vector length */
    WIDTH_COPY,       /* operand 2; an operand 3 may shorten or cancel the read */
    WIDTH_BULK,       /* operand 2, which may be a register */
    WIDTH_BARRIER,    /* 8 */
    WIDTH_MATRIX_ROW, /* 16, in the lanes that supply a row */
    WIDTH_TILE,       /* the rows of a matrix, a stride apart */
    WIDTH_OPAQUE,     /* unknown, so the access cannot be checked */
} ptx_width_rule;

enum { PTX_MAX_ROLES = 3, PTX_MAX_TYPES = 4, PTX_MAX_MODIFIERS = 16 };

typedef struct {
    const char *name;
    unsigned least_operands;
    unsigned traits;
    ptx_width_rule width;
    ptx_role roles[PTX_MAX_ROLES];
} ptx_op_info;

extern const ptx_op_info ptx_ops[OP_COUNT];

/* A comparison is the set of outcomes for which it holds. With CMP_NAN it also holds if either side
 * is no number, as `ltu` does. */
typedef enum {
    CMP_NONE,
    CMP_LT,
    CMP_EQ,
    CMP_LE,
    CMP_GT,
    CMP_NE,
    CMP_GE,
    CMP_NUM,
    CMP_NAN
} ptx_comparison;

const char *ptx_comparison_name(ptx_comparison c);
ptx_comparison ptx_comparison_named(const char *name); /* or CMP_NONE */

/* What holds of two numbers when `c` does not. */
static inline ptx_comparison ptx_comparison_negated(ptx_comparison c)
{
    return ~c & CMP_NUM;
}

/* The part of an integer product that is kept. */
typedef enum { PRODUCT_NONE, PRODUCT_LOW, PRODUCT_HIGH, PRODUCT_WIDE } ptx_product;

/* A dotted instruction name such as "ld.global.nc.v4.f32". Instructions share these. */
typedef struct {
    const char *text;
    ptx_op op;
    bool is_understood; /* see modifiers.def */
    unsigned traits;    /* the opcode's, adjusted for modifiers such as .volatile and .cc */
    const char *modifiers[PTX_MAX_MODIFIERS]; /* all parts after the opcode's spelling */
    unsigned modifier_count;
    ptx_type types[PTX_MAX_TYPES]; /* in order; the rest are TY_NONE */
    ptx_space spaces[2];           /* in order; the rest are SPACE_GENERIC */
    unsigned vector;               /* 1, 2, 4 or 8 */
    ptx_comparison comparison;     /* of a set or a setp */
    bool compares_unsigned;        /* whatever its type: lo, ls, hi and hs */
    ptx_product product;
} ptx_mnemonic;

const ptx_mnemonic *ptx_mnemonic_decode(arena *mem, str text);

/* `modifier` has no dot. */
bool ptx_mnemonic_has(const ptx_mnemonic *name, const char *modifier);

#endif
