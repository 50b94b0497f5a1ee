/* Matrix products: mma and wmma.mma. Operands are copied to the worker's stage, multiplied there by
 * one step, and copied back. Floats are staged an element to a row, as f64, and integers a register
 * to a row. */
#include "cpu/exec/fragment.h"
#include "cpu/exec/real.h"

#include <math.h>

enum { MAX_ELEMENTS = 4096, MAX_FLOATS = 1024, MAX_COLUMNS = 32, ALIGNED_FRACTION_BITS = 25 };

typedef enum { PRODUCT_INTEGER, PRODUCT_XOR, PRODUCT_DOUBLE, PRODUCT_TENSOR } product_kind;

typedef struct {
    matrix_shape shape;
    product_kind kind;
    bool saturates;
    unsigned pass_bit; /* if not 0, terms whose k has this bit are added in a second pass */
    bool adds_c_last;
    fragment a, b, c, d;
} product;

/* Row by row. */
typedef struct {
    _Alignas(ROW_ALIGN) double a[MAX_ELEMENTS], b[MAX_ELEMENTS], c[MAX_COLUMNS * MAX_COLUMNS];
    double a_scale[MAX_FLOATS], b_scale[MAX_FLOATS]; /* see scale_of */
} matrices;

static bool is_float(const fragment *f)
{
    return ptx_type_classify(f->type) == CLASS_FLOAT;
}

static unsigned staged_rows(const fragment *f)
{
    return is_float(f) ? f->elements : f->elements / f->per_register;
}

/* ---- The stage ---- */

static uint64_t matrix_index(const fragment *f, fragment_place origin, unsigned lane)
{
    return f->lines_are_rows ? fragment_index(f, origin, lane, f->depth, 1)
                             : fragment_index(f, origin, lane, 1, f->lines);
}

/* Returns the first row after the fragment's. */
static unsigned unstage(const worker *me, unsigned first_row, const fragment *f, double *matrix)
{
    const int_format format = int_formats[f->type];
    const bool floats = is_float(f);
    for (unsigned i = 0; i < f->elements; i++) {
        const fragment_place origin = fragment_origin(f, i);
        const uint64_t *row = me->stage[first_row + (floats ? i : i / f->per_register)];
        const unsigned shift = i % f->per_register * format.bits;
        for (unsigned lane = 0; lane < WARP_LANES; lane++)
            matrix[matrix_index(f, origin, lane)] =
                floats ? f64_of(row[lane])
                       : (double)(int64_t)int_extend(format, row[lane] >> shift);
    }
    return first_row + staged_rows(f);
}

static void stage_result(worker *me, const product *p, const double *matrix)
{
    const bool floats = is_float(&p->d);
    for (unsigned i = 0; i < p->d.elements; i++) {
        const fragment_place origin = fragment_origin(&p->d, i);
        for (unsigned lane = 0; lane < WARP_LANES; lane++) {
            double value = matrix[matrix_index(&p->d, origin, lane)];
            if (p->saturates && !floats)
                value = fmax(fmin(value, INT32_MAX), INT32_MIN);
            me->stage[i][lane] = floats ? f64_bits(value) : (uint64_t)(int64_t)value;
        }
    }
}

static void step_stage(warp *w, const uop *u, lane_mask lanes)
{
    (void)lanes;
    memcpy(w->worker->stage[u->mode], row_at(w, u->from[0]), ROW_BYTES);
}

static void step_unstage(warp *w, const uop *u, lane_mask lanes)
{
    row_merge(row_at(w, u->to[0]), w->worker->stage[u->mode], lanes);
}

/* ---- Arithmetic ---- */

/* Integers are exact in f64. For bits, a xor b is (a - b) squared. */
VECTORISED static void multiply_plainly(const product *p, matrices *x)
{
    const matrix_shape s = p->shape;
    for (size_t i = 0; i < s.m; i++) {
        for (size_t k = 0; k < s.k; k++) {
            const double a = x->a[i * s.k + k], *b = &x->b[k * s.n];
            double *c = &x->c[i * s.n];
            for (size_t j = 0; j < s.n; j++)
                c[j] = p->kind == PRODUCT_XOR ? c[j] + (a - b[j]) * (a - b[j]) : fma(a, b[j], c[j]);
        }
    }
}

static double least_normal(ptx_type type)
{
    return type == TY_F32 || type == TY_TF32 || type == TY_BF16 ? 0x1p-126 : 0x1p-14;
}

/* The power of two that the value's exponent field stands for; 0 for zero. */
static inline double scale_of(double value, double least)
{
    double power = f64_of(f64_bits(value) & f64_bits(INFINITY));
    return value == 0 ? 0 : MAX(power, least);
}

/* Eight neighbouring sums. */
typedef struct {
    double at[TILE_LINES];
} sums;

#define EACH_SUM(j) _Pragma("GCC unroll 1") for (size_t(j) = 0; (j) < TILE_LINES; (j)++)

/* Cuts a sum down to the precision of f32. One that is too large becomes infinite all the same. */
static inline double truncated(double sum)
{
    double cut = f64_of(f64_bits(sum) & ~UINT64_C(0x1fffffff));
    return fabs(sum) < 0x1p128 ? cut + 0.0 : sum * INFINITY;
}

/* Adds the products of a row of A with eight columns of B, for those k that are in the pass. */
static inline sums add_aligned(const product *p, const matrices *x, size_t row, size_t column,
                               size_t pass, sums in)
{
    const size_t n = p->shape.n, depth = p->shape.k;
    const double least_sum = least_normal(p->c.type);
    sums top, exact = in, per_unit, units;
    EACH_SUM (j)
        top.at[j] = MAX(scale_of(in.at[j], least_sum), 0x1p-133);
    for (size_t k = 0; k < depth; k++) {
        const size_t a = row * depth + k, b = k * n + column;
        if ((k & p->pass_bit) != pass)
            continue;
        EACH_SUM (j) {
            top.at[j] = MAX(top.at[j], x->a_scale[a] * x->b_scale[b + j]);
            exact.at[j] += x->a[a] * x->b[b + j];
        }
    }
    EACH_SUM (j) {
        per_unit.at[j] = (1 << ALIGNED_FRACTION_BITS) / top.at[j];
        units.at[j] = trunc(in.at[j] * per_unit.at[j]);
    }
    for (size_t k = 0; k < depth; k++)
        if ((k & p->pass_bit) == pass)
            EACH_SUM (j)
                units.at[j] +=
                    trunc(x->a[row * depth + k] * x->b[k * n + column + j] * per_unit.at[j]);
    EACH_SUM (j)
        exact.at[j] =
            fabs(exact.at[j]) < INFINITY ? units.at[j] / per_unit.at[j] + 0.0 : exact.at[j];
    return exact;
}

/* The ISA leaves the rounding open, so we follow sm_90's tensor cores: they align all terms of a
 * sum to the largest exponent, drop the bits that fall off, and add what is left exactly. */
VECTORISED static void multiply_aligned(const product *p, matrices *x)
{
    const matrix_shape s = p->shape;
    const double least = least_normal(p->a.type);
    for (size_t i = 0; i < (size_t)s.m * s.k; i++)
        x->a_scale[i] = scale_of(x->a[i], least);
    for (size_t i = 0; i < (size_t)s.k * s.n; i++)
        x->b_scale[i] = scale_of(x->b[i], least);
    const bool adds_c_last = p->adds_c_last, is_single = p->d.type == TY_F32;
    for (size_t i = 0; i < (size_t)s.m * s.n; i += TILE_LINES) {
        double *c = &x->c[i];
        sums total;
        EACH_SUM (j)
            total.at[j] = adds_c_last ? 0 : c[j];
        for (size_t pass = 0; pass <= p->pass_bit; pass += MAX(p->pass_bit, 1)) {
            total = add_aligned(p, x, i / s.n, i % s.n, pass, total);
            EACH_SUM (j)
                total.at[j] = is_single ? truncated(total.at[j]) : total.at[j];
        }
        EACH_SUM (j) {
            double sum = adds_c_last ? (float)total.at[j] + (float)c[j] : total.at[j];
            c[j] = sum == sum ? sum : f32_of(F32_NAN);
        }
    }
}

static void step_multiply(warp *w, const uop *u, lane_mask lanes)
{
    (void)lanes;
    const product *p = u->data;
    matrices *x = worker_take(w->worker, sizeof *x);
    unsigned row = unstage(w->worker, 0, &p->a, x->a);
    row = unstage(w->worker, row, &p->b, x->b);
    unstage(w->worker, row, &p->c, x->c);
    if (p->kind == PRODUCT_TENSOR)
        multiply_aligned(p, x);
    else
        multiply_plainly(p, x);
    stage_result(w->worker, p, x->c);
    pool_give(&w->worker->memory, x, sizeof *x);
}

/* ---- Decoding ---- */

static unsigned register_count(decoder *dc, const fragment *f, unsigned index)
{
    unsigned count = element_count(operand(dc, index));
    if (count > FRAGMENT_MAX_REGISTERS || count * f->per_register < f->elements)
        decode_reject(dc, "a vector has the wrong length");
    return MIN(count, FRAGMENT_MAX_REGISTERS);
}

static unsigned emit_stage(decoder *dc, unsigned first_row, const fragment *f, unsigned index)
{
    slot registers[FRAGMENT_MAX_REGISTERS] = {0};
    sources(dc, operand(dc, index), f->type, registers, register_count(dc, f, index));
    for (unsigned i = 0; i < staged_rows(f); i++) {
        slot value = is_float(f)
                         ? emit_to_f64(dc, emit_fragment_element(dc, f, registers, i), f->type)
                         : registers[i];
        EMIT(dc, step_stage, value)->mode = first_row + i;
    }
    return first_row + staged_rows(f);
}

static void emit_results(decoder *dc, const fragment *d)
{
    slot to[FRAGMENT_MAX_REGISTERS] = {0};
    targets(dc, operand(dc, 0), to, d->elements / d->per_register);
    for (unsigned r = 0; r < d->elements / d->per_register; r++) {
        slot elements[2];
        for (unsigned i = 0; i < d->per_register; i++) {
            elements[i] = COMPUTE_AS(dc, step_unstage, d->type, r * d->per_register + i, 0);
            if (is_float(d))
                elements[i] = emit_narrow(dc, elements[i], TY_F64, d->type,
                                          d->type == TY_F32 ? ROUND_ZERO : ROUND_NEAREST);
        }
        emit_assign(dc, to[r], emit_fragment_register(dc, d, elements));
    }
}

/* A wmma.mma of halves names only the types of D and C. */
static bool plan_product(decoder *dc, product *p)
{
    const ptx_type *types = dc->instr->name->types;
    bool named = types[2] != TY_NONE;
    if (!modifier_shape(dc, &p->shape) || !fragment_of(dc, p->shape, MATRIX_C, types[0], &p->d) ||
        !fragment_of(dc, p->shape, MATRIX_A, named ? types[1] : TY_F16, &p->a) ||
        !fragment_of(dc, p->shape, MATRIX_B, named ? types[2] : TY_F16, &p->b) ||
        !fragment_of(dc, p->shape, MATRIX_C, types[named ? 3 : 1], &p->c))
        return false;
    p->saturates = modifier(dc, "satfinite");
    if (is_float(&p->d))
        p->kind = p->d.type == TY_F64 ? PRODUCT_DOUBLE : PRODUCT_TENSOR;
    else if (modifier(dc, "popc") && MODIFIER_AMONG(dc, "and", "xor") == 1)
        p->kind = PRODUCT_XOR;
    /* Where sm_90 lacks the shape or the type, it makes do with several instructions. */
    p->adds_c_last = is_float(&p->a) && ptx_type_bits(p->a.type) == 8;
    p->pass_bit = p->adds_c_last ? 2 : dc->op == OP_WMMA_MMA && p->a.type == TY_TF32 ? 4 : 0;
    bool consistent = is_float(&p->a) == is_float(&p->d) && is_float(&p->b) == is_float(&p->d) &&
                      is_float(&p->c) == is_float(&p->d) && !(p->saturates && is_float(&p->d));
    return consistent && staged_rows(&p->a) + staged_rows(&p->b) + staged_rows(&p->c) <= STAGE_ROWS;
}

void decode_mma(decoder *dc)
{
    modifier(dc, "row");
    modifier(dc, "col");
    product *p = ARENA_NEW(dc->kernel->mem, product);
    if (!plan_product(dc, p)) {
        decode_reject_type(dc);
        return;
    }
    emit_converge(dc);
    unsigned row = emit_stage(dc, 0, &p->a, 1);
    row = emit_stage(dc, row, &p->b, 2);
    emit_stage(dc, row, &p->c, 3);
    rounding mode = modifier_rounding(dc);
    emit_rounding_begin(dc, mode);
    EMIT(dc, step_multiply, 0)->data = p;
    emit_rounding_end(dc, mode);
    emit_results(dc, &p->d);
}
