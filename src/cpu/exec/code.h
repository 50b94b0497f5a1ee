/* Decoded code: the micro-operations that a PTX function is lowered to, once for each kernel. */
#ifndef WARPSAN_CPU_EXEC_CODE_H
#define WARPSAN_CPU_EXEC_CODE_H

#include "ir/ir.h"

enum { WARP_LANES = 32 };

/* One bit for each lane. A predicate register is one of these. */
typedef uint32_t lane_mask;
#define ALL_LANES UINT32_MAX

/* Any other register is a row: 64 bits for each lane. Bits above its width mean nothing. */
enum { ROW_BYTES = WARP_LANES * sizeof(uint64_t), ROW_ALIGN = 64 };

/* Where an operand lies: a bank in the low bits, and above them a byte offset into it. Until
 * slots_assign has run, the offset of a row or predicate is the number of a virtual register.
 * Zero reads as the constant 0, and as a result means that there is none. */
typedef uint32_t slot;
typedef enum { BANK_CONSTANT, BANK_ROW, BANK_PREDICATE, BANK_COUNT } slot_bank;
enum { SLOT_BANK_BITS = 2 };

static inline slot slot_make(slot_bank bank, uint32_t offset)
{
    return offset << SLOT_BANK_BITS | bank;
}

static inline slot_bank slot_bank_of(slot s)
{
    return (slot_bank)(s & ((1U << SLOT_BANK_BITS) - 1));
}

static inline uint32_t slot_offset(slot s)
{
    return s >> SLOT_BANK_BITS;
}

/* The first rows of every frame. The first three hold local addresses. */
enum {
    ROW_STACK,     /* the lowest byte in use */
    ROW_VARIABLES, /* the function's .local variables, then the parameters of its calls */
    ROW_ARGUMENTS, /* its own results and parameters, which lie in its caller's frame */
    ROW_CARRY,     /* CC.CF */
    FIXED_ROWS,
};

typedef struct warp warp;
typedef struct uop uop;
typedef struct routine routine;

/* Does the work of `u` in the given lanes, of which there is at least one. */
typedef void uop_step(warp *w, const uop *u, lane_mask lanes);

typedef enum {
    UOP_STEP,
    UOP_BRANCH,     /* forward, to the micro-operation numbered `immediate` */
    UOP_LOOP,       /* likewise, backward */
    UOP_COLLECTIVE, /* a step that waits for the lanes named by from[0], and shows them from[1] */
    UOP_CALL,       /* from[0] is the callee's address, and from[1] its ROW_ARGUMENTS */
    UOP_RETURN,
    UOP_EXIT,
} uop_kind;

enum { UOP_RESULTS = 4, UOP_INPUTS = 6 };

/* Collectives, calls and returns have no guards: the decoder branches around them. */
struct uop {
    uop_step *step;
    union {
        int64_t immediate; /* an address offset, a branch target, or as the step says */
        const void *data;  /* lives as long as the kernel */
    };
    slot guard;
    lane_mask guard_flip; /* the lanes that run are guard ^ guard_flip */
    slot to[UOP_RESULTS], from[UOP_INPUTS];
    uint8_t kind;           /* uop_kind */
    uint8_t type;           /* ptx_type */
    uint8_t space;          /* ptx_space */
    uint8_t count;          /* of vector elements, or an axis */
    uint32_t mode;          /* as the step says */
    const ptx_instr *instr; /* NULL in code that stands for no instruction */
};

/* Blocks lie in an order where every edge points forward, except one at the end of each loop. So
 * lanes that have parted meet again if those furthest behind always run first. */
struct routine {
    ptx_function *function;
    const uop *code, *end;
    const uint64_t *constants;      /* rows */
    const struct exec_study *study; /* the observer's; or NULL */
    uint32_t register_bytes;
    uint32_t observer_bytes; /* these follow the registers */
    uint32_t stack_bytes;    /* for its variables and the parameters of its calls */
    uint32_t variable_bytes; /* for its variables alone */
};

#endif
