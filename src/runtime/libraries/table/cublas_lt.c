/* cuBLASLt. Its descriptors can be copied and set up in place, so they are read at each call. */
#include "runtime/libraries/call.h"

#include <limits.h>

enum { GET_LAYOUT = FIRST_OWN_HELPER, GET_MATMUL, GET_TRANSFORM };

enum {
    CUBLASLT_MATRIX_LAYOUT_TYPE = 0,
    CUBLASLT_MATRIX_LAYOUT_ORDER = 1,
    CUBLASLT_MATRIX_LAYOUT_ROWS = 2,
    CUBLASLT_MATRIX_LAYOUT_COLS = 3,
    CUBLASLT_MATRIX_LAYOUT_LD = 4,
    CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT = 5,
    CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET = 6,
    CUBLASLT_MATRIX_LAYOUT_PLANE_OFFSET = 7,
    CUBLASLT_MATRIX_LAYOUT_BATCH_MODE = 8,
    CUBLASLT_ORDER_COL = 0,
    CUBLASLT_ORDER_ROW = 1,

    CUBLASLT_MATMUL_DESC_SCALE_TYPE = 1,
    CUBLASLT_MATMUL_DESC_POINTER_MODE = 2,
    CUBLASLT_MATMUL_DESC_EPILOGUE = 7,
    CUBLASLT_MATMUL_DESC_BIAS_POINTER = 8,
    CUBLASLT_MATMUL_DESC_BIAS_BATCH_STRIDE = 10,
    CUBLASLT_MATMUL_DESC_EPILOGUE_AUX_POINTER = 11,
    CUBLASLT_MATMUL_DESC_EPILOGUE_AUX_LD = 12,
    CUBLASLT_MATMUL_DESC_EPILOGUE_AUX_BATCH_STRIDE = 13,
    CUBLASLT_MATMUL_DESC_A_SCALE_POINTER = 17,
    CUBLASLT_MATMUL_DESC_B_SCALE_POINTER = 18,
    CUBLASLT_MATMUL_DESC_AMAX_D_POINTER = 21,
    CUBLASLT_MATMUL_DESC_EPILOGUE_AUX_DATA_TYPE = 22,
    CUBLASLT_MATMUL_DESC_BIAS_DATA_TYPE = 26,
    CUBLASLT_MATMUL_DESC_A_SCALE_MODE = 31,
    CUBLASLT_MATMUL_DESC_B_SCALE_MODE = 32,
    CUBLASLT_MATRIX_TRANSFORM_DESC_SCALE_TYPE = 0,
    CUBLASLT_MATRIX_TRANSFORM_DESC_POINTER_MODE = 1,

    CUBLASLT_POINTER_MODE_HOST = 0,
    CUBLASLT_POINTER_MODE_DEVICE = 1,
    CUBLASLT_POINTER_MODE_DEVICE_VECTOR = 2,
    CUBLASLT_POINTER_MODE_ALPHA_DEVICE_VECTOR_BETA_ZERO = 3,

    CUBLASLT_EPILOGUE_RELU = 2,
    CUBLASLT_EPILOGUE_BIAS = 4,
    CUBLASLT_EPILOGUE_BGRADA = 256,
    CUBLASLT_EPILOGUE_BGRADB = 512,
};

/* The other bits of an epilogue. */
enum {
    RELU_GRADIENT = 8,
    BIAS_GRADIENT = 16,
    GELU_GRADIENT = 64,
    AUXILIARY = 128,
    KNOWN_EPILOGUES = 1023
};

typedef struct {
    library_call *call;
    unsigned getter;
    int64_t handle;
} descriptor;

static int64_t read_int64(descriptor d, int attribute)
{
    int64_t value = 0, written;
    ASK(d.call, d.getter, d.handle, attribute, OUT(&value), sizeof value, OUT(&written));
    return value;
}

static int32_t read_int32(descriptor d, int attribute)
{
    int32_t value = 0;
    int64_t written;
    ASK(d.call, d.getter, d.handle, attribute, OUT(&value), sizeof value, OUT(&written));
    return value;
}

/* An older library refuses the attribute, and behaves as if it were 0. */
static int32_t read_newer(descriptor d, int attribute)
{
    bool was_incomplete = d.call->is_incomplete;
    int32_t value = read_int32(d, attribute);
    d.call->is_incomplete = was_incomplete;
    return value;
}

typedef struct {
    int64_t rows, columns, leading, batch, stride;
    unsigned element_bits;
    bool has_pointers;
    extent one; /* matrix */
} layout;

static layout read_layout(library_call *call, int64_t handle)
{
    descriptor d = {call, GET_LAYOUT, handle};
    int32_t type = read_int32(d, CUBLASLT_MATRIX_LAYOUT_TYPE);
    int32_t order = read_int32(d, CUBLASLT_MATRIX_LAYOUT_ORDER);
    layout l = {.rows = read_int64(d, CUBLASLT_MATRIX_LAYOUT_ROWS),
                .columns = read_int64(d, CUBLASLT_MATRIX_LAYOUT_COLS),
                .leading = read_int64(d, CUBLASLT_MATRIX_LAYOUT_LD),
                .batch = read_int32(d, CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT),
                .element_bits = data_type_bits(type)};
    if (l.batch > 1) {
        l.stride = read_int64(d, CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET);
        l.has_pointers = read_newer(d, CUBLASLT_MATRIX_LAYOUT_BATCH_MODE);
    }
    bool is_planar =
        data_type_is_complex(type) && read_int64(d, CUBLASLT_MATRIX_LAYOUT_PLANE_OFFSET);
    if (order == CUBLASLT_ORDER_COL && !is_planar)
        l.one = extent_of_matrix(l.rows, l.columns, l.leading);
    else if (order == CUBLASLT_ORDER_ROW && !is_planar)
        l.one = extent_of_matrix(l.columns, l.rows, l.leading); /* NOLINT(*-call-argument) */
    else
        call_give_up(call);
    return l;
}

/* `o` has its name, address, access and factor. */
static void hold_matrix(library_call *call, operand *o, const layout *l)
{
    o->element_bits = l->element_bits;
    o->elements = l->has_pointers ? l->one : extent_repeat(l->one, l->batch, l->stride);
    o->pointer_count = l->has_pointers ? (uint64_t)l->batch : 0;
    o->terms[0] = (term){"rows", l->rows};
    o->terms[1] = (term){"cols", l->columns};
    o->terms[2] = (term){"ld", l->leading};
    if (l->batch > 1) {
        o->terms[3] = (term){"batch count", l->batch};
        o->terms[4] = (term){"batch offset", l->stride};
    }
    call_hold(call, o);
}

/* A matrix that is multiplied by a scalar of that size, if its pointer is not null. */
static void hold_input(library_call *call, const char *name, int64_t address, const layout *l,
                       int64_t factor, unsigned factor_bits)
{
    operand o = {name, (uint64_t)address, ACCESS_READ, .factor = host_pointer((uint64_t)factor),
                 .factor_bytes = factor_bits / CHAR_BIT};
    hold_matrix(call, &o, l);
}

static void hold_run(library_call *call, const char *name, int64_t address, access_kind access,
                     int64_t count, unsigned element_bits)
{
    call_hold(call, &(operand){name, (uint64_t)address, access, extent_of_run(count), element_bits,
                               OPTIONAL});
}

/* ---- Products ---- */

typedef struct {
    int64_t handle, computeDesc, alpha, A, Adesc, B, Bdesc, beta, C, Cdesc, D, Ddesc;
} matmul_arguments;

/* Unless it is given, the type is D's; but with inputs of a byte or less it may be a narrower one.
 */
static unsigned epilogue_bits(descriptor matmul, int attribute, const layout *a, const layout *d)
{
    enum { HALF_BITS = 16 };
    unsigned given = data_type_bits(read_int32(matmul, attribute));
    if (given)
        return given;
    return a->element_bits > CHAR_BIT ? d->element_bits : MIN(d->element_bits, HALF_BITS);
}

static void hold_bias(descriptor matmul, int32_t epilogue, const layout *a, const layout *d)
{
    int64_t length = epilogue & CUBLASLT_EPILOGUE_BGRADB ? d->columns : d->rows;
    int64_t stride = d->batch > 1 ? read_int64(matmul, CUBLASLT_MATMUL_DESC_BIAS_BATCH_STRIDE) : 0;
    call_hold(matmul.call,
              &(operand){"bias", (uint64_t)read_int64(matmul, CUBLASLT_MATMUL_DESC_BIAS_POINTER),
                         epilogue & CUBLASLT_EPILOGUE_BIAS ? ACCESS_READ : ACCESS_WRITE,
                         extent_repeat(extent_of_run(length), d->batch, stride),
                         epilogue_bits(matmul, CUBLASLT_MATMUL_DESC_BIAS_DATA_TYPE, a, d), OPTIONAL,
                         .terms = {{"length", length}, {stride ? "batch stride" : NULL, stride}}});
}

/* It has D's shape. ReLU's has a bit for each element. */
static void hold_auxiliary(descriptor matmul, int32_t epilogue, const layout *a, const layout *d)
{
    layout l = *d;
    l.leading = read_int64(matmul, CUBLASLT_MATMUL_DESC_EPILOGUE_AUX_LD);
    l.stride = read_int64(matmul, CUBLASLT_MATMUL_DESC_EPILOGUE_AUX_BATCH_STRIDE);
    l.one = extent_of_matrix(l.rows, l.columns, l.leading);
    l.element_bits = epilogue & (CUBLASLT_EPILOGUE_RELU | RELU_GRADIENT)
                         ? 1
                         : epilogue_bits(matmul, CUBLASLT_MATMUL_DESC_EPILOGUE_AUX_DATA_TYPE, a, d);
    access_kind access = epilogue & (RELU_GRADIENT | GELU_GRADIENT) ? ACCESS_READ : ACCESS_WRITE;
    int64_t address = read_int64(matmul, CUBLASLT_MATMUL_DESC_EPILOGUE_AUX_POINTER);
    hold_matrix(matmul.call,
                &(operand){"epilogue aux", (uint64_t)address, access, .traits = OPTIONAL}, &l);
}

static void hold_epilogue(descriptor matmul, const layout *a, const layout *d)
{
    enum {
        WITH_BIAS = CUBLASLT_EPILOGUE_BIAS | BIAS_GRADIENT | CUBLASLT_EPILOGUE_BGRADA |
                    CUBLASLT_EPILOGUE_BGRADB
    };
    int32_t epilogue = read_int32(matmul, CUBLASLT_MATMUL_DESC_EPILOGUE);
    if ((epilogue & ~KNOWN_EPILOGUES) ||
        (d->has_pointers && (epilogue & (WITH_BIAS | AUXILIARY)))) {
        call_give_up(matmul.call);
        return;
    }
    if (epilogue & WITH_BIAS)
        hold_bias(matmul, epilogue, a, d);
    if (epilogue & AUXILIARY)
        hold_auxiliary(matmul, epilogue, a, d);
}

/* Of 8-bit and narrower inputs. Scales for blocks of a matrix are not understood. */
static void hold_scales(descriptor matmul)
{
    enum { FLOAT_BITS = 32 };
    library_call *call = matmul.call;
    if (read_newer(matmul, CUBLASLT_MATMUL_DESC_A_SCALE_MODE) ||
        read_newer(matmul, CUBLASLT_MATMUL_DESC_B_SCALE_MODE))
        call_give_up(call);
    hold_run(call, "A's scale", read_int64(matmul, CUBLASLT_MATMUL_DESC_A_SCALE_POINTER),
             ACCESS_READ, 1, FLOAT_BITS);
    hold_run(call, "B's scale", read_int64(matmul, CUBLASLT_MATMUL_DESC_B_SCALE_POINTER),
             ACCESS_READ, 1, FLOAT_BITS);
    hold_run(call, "D's amax", read_int64(matmul, CUBLASLT_MATMUL_DESC_AMAX_D_POINTER),
             ACCESS_WRITE, 1, FLOAT_BITS);
}

/* In the modes after these two, alpha has an element for each row, and beta is on the host. */
static void hold_factors(library_call *call, int32_t mode, int64_t alpha, int64_t beta,
                         int64_t rows, unsigned bits)
{
    bool has_device_beta =
        mode == CUBLASLT_POINTER_MODE_DEVICE || mode == CUBLASLT_POINTER_MODE_DEVICE_VECTOR;
    int64_t count = mode == CUBLASLT_POINTER_MODE_DEVICE ? 1 : rows;
    call->mode = has_device_beta ? MODE_DEVICE : MODE_HOST;
    if (mode != CUBLASLT_POINTER_MODE_HOST)
        hold_run(call, "alpha", alpha, ACCESS_READ, count, bits);
    if (has_device_beta)
        hold_run(call, "beta", beta, ACCESS_READ, count, bits);
}

static void describe_matmul(library_call *call)
{
    matmul_arguments m;
    memcpy(&m, call->values, sizeof m);
    if (!m.computeDesc || !m.Adesc || !m.Bdesc || !m.Cdesc || !m.Ddesc) {
        call_give_up(call);
        return;
    }
    descriptor matmul = {call, GET_MATMUL, m.computeDesc};
    layout a = read_layout(call, m.Adesc), b = read_layout(call, m.Bdesc);
    layout d = read_layout(call, m.Ddesc), c = m.Cdesc == m.Ddesc ? d : read_layout(call, m.Cdesc);
    unsigned scalar_bits = data_type_bits(read_int32(matmul, CUBLASLT_MATMUL_DESC_SCALE_TYPE));
    int32_t mode = read_int32(matmul, CUBLASLT_MATMUL_DESC_POINTER_MODE);
    if (!d.one.count)
        return;
    hold_factors(call, mode, m.alpha, m.beta, d.rows, scalar_bits);
    bool has_device_alpha_only = call->mode == MODE_HOST && mode != CUBLASLT_POINTER_MODE_HOST;
    int64_t alpha = has_device_alpha_only ? 0 : m.alpha;
    hold_input(call, "A", m.A, &a, alpha, scalar_bits);
    hold_input(call, "B", m.B, &b, alpha, scalar_bits);
    bool is_in_place = m.C == m.D && m.Cdesc == m.Ddesc;
    if (m.beta && !is_in_place && mode != CUBLASLT_POINTER_MODE_ALPHA_DEVICE_VECTOR_BETA_ZERO)
        hold_input(call, "C", m.C, &c, m.beta, scalar_bits);
    hold_matrix(call, &(operand){"D", (uint64_t)m.D, ACCESS_WRITE}, &d);
    hold_epilogue(matmul, &a, &d);
    if (a.element_bits <= CHAR_BIT)
        hold_scales(matmul);
}

typedef struct {
    int64_t handle, transformDesc, alpha, A, Adesc, beta, B, Bdesc, C, Cdesc;
} transform_arguments;

static void describe_transform(library_call *call)
{
    transform_arguments t;
    memcpy(&t, call->values, sizeof t);
    if (!t.transformDesc || !t.Cdesc) {
        call_give_up(call);
        return;
    }
    descriptor transform = {call, GET_TRANSFORM, t.transformDesc};
    layout a = t.Adesc ? read_layout(call, t.Adesc) : (layout){0};
    layout b = t.Bdesc ? read_layout(call, t.Bdesc) : (layout){0};
    layout c = read_layout(call, t.Cdesc);
    unsigned bits =
        data_type_bits(read_int32(transform, CUBLASLT_MATRIX_TRANSFORM_DESC_SCALE_TYPE));
    int32_t mode = read_int32(transform, CUBLASLT_MATRIX_TRANSFORM_DESC_POINTER_MODE);
    hold_factors(call, mode, t.alpha, t.beta, c.rows, bits);
    if (mode > CUBLASLT_POINTER_MODE_DEVICE_VECTOR) {
        call_give_up(call);
        return;
    }
    if (t.alpha)
        hold_input(call, "A", t.A, &a, t.alpha, bits);
    if (t.beta)
        hold_input(call, "B", t.B, &b, t.beta, bits);
    hold_matrix(call, &(operand){"C", (uint64_t)t.C, ACCESS_WRITE}, &c);
}

static const call_row rows[] = {
    {"cublasLtMatmul", NULL,
     "*lightHandle *computeDesc *alpha *A *Adesc *B *Bdesc *beta *C *Cdesc *D *Ddesc *algo "
     "*workspace =workspaceSizeInBytes *stream",
     OPERANDS(WORKSPACE("workspace", "workspaceSizeInBytes")), describe_matmul},
    {"cublasLtMatrixTransform", NULL,
     "*lightHandle *transformDesc *alpha *A *Adesc *beta *B *Bdesc *C *Cdesc *stream",
     .describe = describe_transform},
    {0},
};

const library cublas_lt_library = {
    "cuBLASLt", rows,
    .helpers = {[GET_LAYOUT] = "cublasLtMatrixLayoutGetAttribute",
                [GET_MATMUL] = "cublasLtMatmulDescGetAttribute",
                [GET_TRANSFORM] = "cublasLtMatrixTransformDescGetAttribute"}};
