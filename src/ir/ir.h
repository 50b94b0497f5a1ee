/* PTX in memory. A module and all that it points to live in one arena.
 *
 * Nested scopes are flattened: every register, label and variable belongs to its function, under
 * a name that is unique there. */
#ifndef WARPSAN_IR_IR_H
#define WARPSAN_IR_IR_H

#include "base/diag.h"
#include "base/map.h"
#include "base/vec.h"
#include "ir/ops.h"

typedef struct ptx_symbol ptx_symbol;
typedef struct ptx_instr ptx_instr;
typedef struct ptx_function ptx_function;
typedef struct ptx_module ptx_module;
typedef VEC(ptx_symbol *) ptx_symbols;

typedef enum { SYM_REGISTER, SYM_VARIABLE, SYM_FUNCTION, SYM_LABEL } ptx_symbol_kind;
typedef enum { LINK_INTERNAL, LINK_VISIBLE, LINK_EXTERN, LINK_WEAK, LINK_COMMON } ptx_linkage;

typedef enum {
    OPND_NONE,
    OPND_REG,     /* symbol; name is a selector such as "x" or "b0", or NULL */
    OPND_SPECIAL, /* special and axis; name, such as "%tid.x" */
    OPND_INT,     /* value */
    OPND_F32,     /* value holds the bits */
    OPND_F64,     /* value holds the bits; decimal literals are these */
    OPND_SYMBOL,  /* symbol + value: the address of a variable or function, or a label */
    OPND_ADDRESS, /* [items[0] + value]; items[0] is REG, SYMBOL or INT; textures have more items;
 name is ".unified" or NULL */
    OPND_VECTOR,  /* {items} */
    OPND_LIST,    /* (items), in calls */
    OPND_PAIR,    /* items[0]|items[1]; a third is the report value that an mbarrier wait gives */
    OPND_SINK,    /* _ */
    OPND_TEXT,    /* name, verbatim: the strings of a pragma */
} ptx_operand_kind;

/* The special registers that analyses know. */
typedef enum __attribute__((packed)) {
    SPECIAL_OTHER,
    SPECIAL_TID,
    SPECIAL_NTID,
    SPECIAL_CTAID,
    SPECIAL_NCTAID,
    SPECIAL_LANEID,
    SPECIAL_DYNAMIC_SMEM_SIZE,
    SPECIAL_CLUSTER, /* any of those that place a block in its cluster, or that in the grid */
    SPECIAL_ENVREG,  /* the driver fills these */
} ptx_special;

typedef struct ptx_operand {
    ptx_operand_kind kind;
    bool negated; /* !p, or -r in video instructions */
    ptx_special special;
    uint8_t axis;   /* 0 for x */
    uint32_t count; /* of items */
    uint32_t ssa;   /* for a register: the value that it reads or writes, set by analysis/ssa */
    int64_t value;
    ptx_symbol *symbol;
    const char *name;
    struct ptx_operand *items;
} ptx_operand;

/* An address inside an initialiser, which only the loader knows. */
typedef struct {
    uint64_t offset_bytes;
    unsigned size_bytes;
    unsigned shift_bits; /* 0xFF00(x) stores the address shifted right by 8 */
    bool generic;
    ptx_symbol *target;
    int64_t addend;
} ptx_relocation;

struct ptx_symbol {
    ptx_symbol_kind kind;
    const char *name;
    ptx_linkage linkage;
    bool is_made;        /* by a pass */
    ptx_function *owner; /* NULL at module scope */
    uint32_t index;      /* in owner->registers; at module scope, in its list as it was parsed */

    /* Registers and variables. Parameters are variables in SPACE_PARAM, or registers. */
    ptx_space space;
    ptx_type type;
    unsigned vector;      /* 1, 2 or 4 */
    unsigned align_bytes; /* as declared, or 0; see ptx_symbol_alignment */
    bool is_array;
    bool is_frame;          /* the front end says that it holds all of a function's stack objects */
    uint64_t length;        /* elements over all dimensions; 0 for `name[]` */
    const char *attributes; /* such as ".attribute(.managed)" or ".ptr .global .align 1"; or NULL */
    uint8_t *initial;       /* the first initial_bytes of its value; the rest is zero */
    uint64_t initial_bytes;
    VEC(ptx_relocation) relocations;
    const char *fields; /* the initialiser of a texture, sampler or surface, verbatim; or NULL */

    ptx_function *function; /* a function, or the signature that a .callprototype label names */
    ptx_instr *definition;  /* labels */
};

/* A source position. `caller` is where the code was inlined, or NULL. */
typedef struct ptx_loc {
    uint32_t file, line, column;
    uint32_t depth;             /* how many callers it has */
    const char *function_label; /* of an inlined function's name in .debug_str */
    const struct ptx_loc *caller;
    const struct ptx_loc *intermediate; /* the place in a compiler's own language; or NULL */
} ptx_loc;

/* An instruction, or one of the statements that ops.def lists first:
 *   OP_LABEL, OP_PROTOTYPE    operand 0 is the label
 *   OP_TARGETS, OP_CALLEES    operand 0 is the label, and the rest are its entries
 *   OP_DECLARE                operand 0 is a .param variable of a call
 * A call always has the operands (results), callee, (arguments), and if it is indirect a label. */
struct ptx_instr {
    ptx_instr *prev, *next;
    const ptx_mnemonic *name;
    ptx_operand guard; /* OPND_NONE or OPND_REG */
    ptx_operand *operands;
    uint32_t operand_count;
    uint32_t origin; /* where its front end found it: in PTX, the line. 0 if a pass made it */
    uint32_t index;  /* its position in the function, set by analysis/cfg */
    bool drops_old_results; /* where its guard is false, nothing reads the registers it writes */
    bool is_derived;        /* a selp whose choice no instruction at its origin makes */
    const ptx_loc *loc;     /* or NULL */
};

enum { CALL_RESULTS, CALL_CALLEE, CALL_ARGUMENTS, CALL_PROTOTYPE };

/* What stands between a function's parameters and its body, such as ".maxntid 256, 1, 1".
 * The parser keeps every one, also those whose meaning nothing here knows. */
typedef struct {
    const char *name; /* without the dot */
    int64_t values[3];
    unsigned value_count;
    const char *text; /* verbatim, instead of values, if it has strings or more than three */
} ptx_directive;

struct ptx_function {
    ptx_symbol *symbol;
    ptx_module *module;
    bool is_kernel;
    bool is_defined;
    bool is_address_taken; /* this and the next are set by analysis/program */
    bool is_child;         /* a kernel that the device may launch */
    ptx_symbols results, params;
    VEC(ptx_directive) directives;

    /* The body. A front end that reads it only on demand leaves it empty, and sets `read_body`. */
    ptx_symbols registers; /* those that are used, register parameters included */
    ptx_symbols variables; /* all but the .param variables of calls */
    ptx_instr *first, *last;

    status (*read_body)(ptx_function *f, diag *d); /* NULL once it has succeeded */
    str unparsed_body;
    uint32_t unparsed_line;
    struct ptx_unit *unit; /* the names that its text can see */
};

typedef struct {
    uint32_t number;
    const char *path;
} ptx_file;

struct ptx_module {
    arena *mem;
    unsigned version;    /* 90 for ".version 9.0" */
    unsigned sm;         /* 90 for sm_90 and sm_90a */
    const char *target;  /* "sm_90a" */
    bool is_debug;       /* built with -G */
    bool is_relocatable; /* built with -rdc */
    bool has_independent_samplers;
    ptx_symbols variables;
    VEC(ptx_function *) functions; /* one each, however often it is declared */
    VEC(ptx_file) files;           /* by number */
    VEC(str) sections;             /* debug sections, verbatim */
    VEC(const char *) pragmas;
    strmap symbols, mnemonics;
    size_t made_names;                    /* numbers what the builder makes */
    uint32_t rename_count, implied_count; /* the parser's */
};

#define PTX_EACH_INSTR(instr, function) \
    for (ptx_instr * (instr) = (function)->first; (instr); (instr) = (instr)->next)

static inline ptx_op ptx_opcode(const ptx_instr *instr)
{
    return instr->name->op;
}

/* Whether what its registers held before may be read after it. */
static inline bool ptx_may_keep_results(const ptx_instr *instr)
{
    return instr->guard.kind && !instr->drops_old_results;
}

static inline bool ptx_has(const ptx_instr *instr, const char *modifier)
{
    return ptx_mnemonic_has(instr->name, modifier);
}

const char *ptx_linkage_name(ptx_linkage linkage); /* ".weak"; empty for LINK_INTERNAL */

ptx_operand ptx_special_named(const char *name);

ptx_role ptx_operand_role(const ptx_instr *instr, unsigned operand);

/* Calls `visit` on every register and symbol that an instruction names, its guard included.
 * The role is DEF, CLOBBER or USE. */
typedef void ptx_visitor(ptx_operand *leaf, ptx_role role, void *context);
void ptx_visit_operands(ptx_instr *instr, ptx_visitor *visit, void *context);

typedef struct {
    const ptx_symbol *symbol;
    bool names, writes;
} ptx_use;
ptx_use ptx_use_of(ptx_instr *instr, const ptx_symbol *symbol);

/* A module for the same target and with the same pragmas, which holds nothing. */
ptx_module ptx_module_like(arena *mem, const ptx_module *m);
const ptx_mnemonic *ptx_module_mnemonic(ptx_module *m, str text);
ptx_symbol *ptx_module_find(const ptx_module *m, const char *name); /* or NULL */
const char *ptx_module_file(const ptx_module *m, uint32_t number);  /* or NULL */
const ptx_directive *ptx_function_directive(const ptx_function *f, const char *name);

/* The first frame outside the toolchain's headers, or NULL. */
const ptx_loc *ptx_loc_of_user(const ptx_module *m, const ptx_loc *loc);

uint64_t ptx_symbol_size(const ptx_symbol *symbol); /* in bytes; 0 for `name[]` */
unsigned ptx_symbol_element_size(const ptx_symbol *symbol);
unsigned ptx_symbol_alignment(const ptx_symbol *symbol);

void ptx_files_sort(ptx_file *files, size_t count);

/* Where a kernel's parameter lies in its argument buffer. With index == params.count, the end. */
uint32_t ptx_param_offset(const ptx_function *f, size_t index);

/* Links `instr` in before `next`, or at the end if that is NULL. */
void ptx_instr_insert(ptx_function *f, ptx_instr *instr, ptx_instr *next);
void ptx_instr_remove(ptx_function *f, ptx_instr *instr);

#endif
