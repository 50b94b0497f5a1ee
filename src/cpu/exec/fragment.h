/* How a matrix is spread over a warp's registers (PTX ISA, "Matrix Fragments for mma").
 *
 * Every fragment is made of tiles of eight lines. Four lanes share a line, and each holds a run of
 * neighbouring elements along it. The ISA leaves the fragments of wmma opaque; ours are sm_90's. */
#ifndef WARPSAN_CPU_EXEC_FRAGMENT_H
#define WARPSAN_CPU_EXEC_FRAGMENT_H

#include "cpu/exec/decode.h"

enum { TILE_LINES = 8, LINE_LANES = 4, FRAGMENT_MAX_REGISTERS = 8 };

typedef struct {
    unsigned m, n, k;
} matrix_shape;

typedef enum { MATRIX_A, MATRIX_B, MATRIX_C } matrix_role;

typedef struct {
    ptx_type type;
    unsigned lines, depth; /* a line is a row of A, a column of B, and mostly a row of C */
    bool lines_are_rows;
    unsigned run;          /* elements that a lane holds in each tile */
    unsigned stacked;      /* tiles that follow each other across the lines, before going along */
    unsigned elements;     /* in each lane; further registers repeat them */
    unsigned per_register; /* elements */
} fragment;

typedef struct {
    unsigned line, depth;
} fragment_place;

/* From a modifier such as .m16n8k16. Both reject the instruction, and return false, for a shape or
 * a type that no fragment has. */
bool modifier_shape(decoder *dc, matrix_shape *out);
bool fragment_of(decoder *dc, matrix_shape shape, matrix_role role, ptx_type type, fragment *out);

/* Where lane 0 has the element. */
static inline fragment_place fragment_origin(const fragment *f, unsigned element)
{
    unsigned tile = element % f->elements / f->run, along = f->depth / (f->run * LINE_LANES);
    unsigned across = tile / (f->stacked * along) * f->stacked + tile % f->stacked;
    return (fragment_place){across * TILE_LINES,
                            tile / f->stacked % along * f->run * LINE_LANES + element % f->run};
}

/* The lane's element in an array where lines, and elements along a line, lie so far apart. */
static inline uint64_t fragment_index(const fragment *f, fragment_place origin, uint64_t lane,
                                      uint64_t line_stride, uint64_t depth_stride)
{
    return (origin.line + lane / LINE_LANES) * line_stride +
           (origin.depth + lane % LINE_LANES * f->run) * depth_stride;
}

/* One element of the registers, unextended; and a register from consecutive elements. */
slot emit_fragment_element(decoder *dc, const fragment *f, const slot *registers, unsigned element);
slot emit_fragment_register(decoder *dc, const fragment *f, const slot *elements);

#endif
