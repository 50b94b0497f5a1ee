/* cuSPARSE's generic API. Each operand is a descriptor, which names up to three arrays. */
#include "runtime/libraries/probes.h"

#include <string.h>

enum {
    GET_DENSE_VECTOR = FIRST_OWN_HELPER,
    GET_DENSE_MATRIX,
    GET_DENSE_BATCH,
    GET_SPARSE_VECTOR,
    GET_FORMAT,
    GET_SPARSE_BATCH,
    GET_CSR,
    GET_CSC,
    GET_COO,
};

enum {
    CUSPARSE_FORMAT_CSR = 1,
    CUSPARSE_FORMAT_CSC = 2,
    CUSPARSE_FORMAT_COO = 3,
    CUSPARSE_ORDER_ROW = 2,
    CUSPARSE_INDEX_32I = 2,
    CUSPARSE_INDEX_64I = 3,
};

/* The shapes here take no arguments: the operand's own pointer is its descriptor. */

static extent shape_dense_vector(const shape_input *in)
{
    operand *o = in->operand;
    int64_t size;
    int type;
    if (!o->address || !ASK(in->call, GET_DENSE_VECTOR, (int64_t)o->address, OUT(&size),
                            OUT(&o->address), OUT(&type)))
        return (extent){0};
    o->element_bits = data_type_bits(type);
    o->terms[0] = (term){"size", size};
    return extent_of_run(size);
}

static extent shape_dense_matrix(const shape_input *in)
{
    operand *o = in->operand;
    int64_t descriptor = (int64_t)o->address, rows, columns, leading, stride;
    int type, order, batch;
    if (!descriptor || !ASK(in->call, GET_DENSE_BATCH, descriptor, OUT(&batch), OUT(&stride)) ||
        !ASK(in->call, GET_DENSE_MATRIX, descriptor, OUT(&rows), OUT(&columns), OUT(&leading),
             OUT(&o->address), OUT(&type), OUT(&order)))
        return (extent){0};
    o->element_bits = data_type_bits(type);
    o->terms[0] = (term){"rows", rows};
    o->terms[1] = (term){"cols", columns};
    o->terms[2] = (term){"ld", leading};
    if (batch > 1) {
        o->terms[3] = (term){"batchCount", batch};
        o->terms[4] = (term){"batchStride", stride};
    }
    bool is_by_rows = order == CUSPARSE_ORDER_ROW;
    extent one =
        extent_of_matrix(is_by_rows ? columns : rows, is_by_rows ? rows : columns, leading);
    return extent_repeat(one, MAX(batch, 1), stride);
}

typedef struct {
    int64_t rows, columns, nonzeros;
    uint64_t major, minor, values; /* the arrays */
    int major_type, minor_type, base, value_type;
} sparse;

enum { NAME_BYTES = 48 };

static operand array_of(const shape_input *in, char name[NAME_BYTES], const char *array,
                        uint64_t address, term count)
{
    char *end = stpcpy(name, in->operand->name);
    stpcpy(stpcpy(end, "'s "), array);
    return (operand){name, address, in->operand->access, extent_of_run(count.value),
                     .terms = {count}};
}

static void hold_values(const shape_input *in, const sparse *s)
{
    char name[NAME_BYTES];
    operand o = array_of(in, name, "values", s->values, (term){"nnz", s->nonzeros});
    o.element_bits = data_type_bits(s->value_type);
    call_hold(in->call, &o);
}

typedef struct {
    const char *name;
    uint64_t address;
    int type;
    term count;
    int64_t choices; /* of an index, from the base on */
} index_array;

/* Indices that the call writes hold nothing yet. */
static void hold_indices(const shape_input *in, const sparse *s, index_array a)
{
    char name[NAME_BYTES];
    operand o = array_of(in, name, a.name, a.address, a.count);
    bool is_written = in->value_count && in->values[0];
    o.access = is_written ? ACCESS_WRITE : ACCESS_READ;
    o.traits = s->nonzeros ? 0 : OPTIONAL;
    if (a.type == CUSPARSE_INDEX_32I || a.type == CUSPARSE_INDEX_64I)
        o.element_bits = a.type == CUSPARSE_INDEX_32I ? 32 : 64;
    if (call_hold(in->call, &o) && !is_written && s->nonzeros)
        probe_indices(in->call, &o, s->base, s->base + a.choices - 1);
}

static extent shape_sparse_vector(const shape_input *in)
{
    sparse s;
    int64_t descriptor = (int64_t)in->operand->address;
    if (descriptor &&
        ASK(in->call, GET_SPARSE_VECTOR, descriptor, OUT(&s.rows), OUT(&s.nonzeros), OUT(&s.minor),
            OUT(&s.values), OUT(&s.minor_type), OUT(&s.base), OUT(&s.value_type))) {
        hold_indices(in, &s,
                     (index_array){"indices", s.minor, s.minor_type, {"nnz", s.nonzeros}, s.rows});
        hold_values(in, &s);
    }
    return (extent){0};
}

static void hold_compressed(const shape_input *in, bool is_by_rows)
{
    sparse s;
    if (!ASK(in->call, is_by_rows ? GET_CSR : GET_CSC, (int64_t)in->operand->address, OUT(&s.rows),
             OUT(&s.columns), OUT(&s.nonzeros), OUT(&s.major), OUT(&s.minor), OUT(&s.values),
             OUT(&s.major_type), OUT(&s.minor_type), OUT(&s.base), OUT(&s.value_type)))
        return;
    term nonzeros = {"nnz", s.nonzeros};
    if (is_by_rows) {
        hold_indices(
            in, &s,
            (index_array){
                "csrRowOffsets", s.major, s.major_type, {"rows + 1", s.rows + 1}, s.nonzeros + 1});
        hold_indices(in, &s,
                     (index_array){"csrColInd", s.minor, s.minor_type, nonzeros, s.columns});
    } else {
        hold_indices(in, &s,
                     (index_array){"cscColOffsets",
                                   s.major,
                                   s.major_type,
                                   {"cols + 1", s.columns + 1},
                                   s.nonzeros + 1});
        hold_indices(in, &s, (index_array){"cscRowInd", s.minor, s.minor_type, nonzeros, s.rows});
    }
    hold_values(in, &s);
}

static void hold_coordinates(const shape_input *in)
{
    sparse s;
    if (!ASK(in->call, GET_COO, (int64_t)in->operand->address, OUT(&s.rows), OUT(&s.columns),
             OUT(&s.nonzeros), OUT(&s.major), OUT(&s.minor), OUT(&s.values), OUT(&s.major_type),
             OUT(&s.base), OUT(&s.value_type)))
        return;
    term nonzeros = {"nnz", s.nonzeros};
    hold_indices(in, &s, (index_array){"cooRowInd", s.major, s.major_type, nonzeros, s.rows});
    hold_indices(in, &s, (index_array){"cooColInd", s.minor, s.major_type, nonzeros, s.columns});
    hold_values(in, &s);
}

/* With the argument 1, the call writes its indices too. The strides of a batch cannot be asked for.
 */
static extent shape_sparse_matrix(const shape_input *in)
{
    int64_t descriptor = (int64_t)in->operand->address;
    int format, batch;
    if (!descriptor || !ASK(in->call, GET_FORMAT, descriptor, OUT(&format)) ||
        !ASK(in->call, GET_SPARSE_BATCH, descriptor, OUT(&batch)) || batch > 1)
        return call_give_up(in->call);
    if (format == CUSPARSE_FORMAT_CSR || format == CUSPARSE_FORMAT_CSC)
        hold_compressed(in, format == CUSPARSE_FORMAT_CSR);
    else if (format == CUSPARSE_FORMAT_COO)
        hold_coordinates(in);
    else
        call_give_up(in->call);
    return (extent){0};
}

#define SCALAR_NAMED(name) READS(name, shape_run, "1", .traits = SCALAR)
#define FACTORS SCALAR_NAMED("alpha"), SCALAR_NAMED("beta")
#define BUFFER(arguments) WRITES("externalBuffer", shape_asked, arguments, OF_BYTES)
#define PRODUCT "*handle opA opB *alpha *matA *matB *beta *matC computeType alg *externalBuffer"
#define PRODUCT_BUFFER BUFFER("handle opA opB alpha matA matB beta matC computeType alg")

/* clang-format off */
static const call_row rows[] = {
    {"cusparseSpMV", NULL, "*handle opA *alpha *matA *vecX *beta *vecY computeType alg *externalBuffer",
     OPERANDS(FACTORS, READS("matA", shape_sparse_matrix), READS("vecX", shape_dense_vector),
              WRITES("vecY", shape_dense_vector),
              BUFFER("handle opA alpha matA vecX beta vecY computeType alg"))},
    {"cusparseSpMM", NULL, PRODUCT,
     OPERANDS(FACTORS, READS("matA", shape_sparse_matrix), READS("matB", shape_dense_matrix),
              WRITES("matC", shape_dense_matrix), PRODUCT_BUFFER)},
    {"cusparseSDDMM", NULL, PRODUCT,
     OPERANDS(FACTORS, READS("matA", shape_dense_matrix), READS("matB", shape_dense_matrix),
              WRITES("matC", shape_sparse_matrix), PRODUCT_BUFFER)},
    {"cusparseSpSV_solve", NULL, "*handle opA *alpha *matA *vecX *vecY computeType alg *spsvDescr",
     OPERANDS(SCALAR_NAMED("alpha"), READS("matA", shape_sparse_matrix),
              READS("vecX", shape_dense_vector), WRITES("vecY", shape_dense_vector))},
    {"cusparseSpSM_solve", NULL,
     "*handle opA opB *alpha *matA *matB *matC computeType alg *spsmDescr",
     OPERANDS(SCALAR_NAMED("alpha"), READS("matA", shape_sparse_matrix),
              READS("matB", shape_dense_matrix), WRITES("matC", shape_dense_matrix))},
    {"cusparseSpVV", NULL, "*handle opX *vecX *vecY *result computeType *externalBuffer",
     OPERANDS(READS("vecX", shape_sparse_vector), READS("vecY", shape_dense_vector),
              WRITES("result", shape_run, "1", .traits = SCALAR),
              BUFFER("handle opX vecX vecY result computeType"))},
    {"cusparseAxpby", NULL, "*handle *alpha *vecX *beta *vecY",
     OPERANDS(READS("vecX", shape_sparse_vector), WRITES("vecY", shape_dense_vector))},
    {"cusparseGather", NULL, "*handle *vecY *vecX",
     OPERANDS(READS("vecY", shape_dense_vector), WRITES("vecX", shape_sparse_vector))},
    {"cusparseScatter", NULL, "*handle *vecX *vecY",
     OPERANDS(READS("vecX", shape_sparse_vector), WRITES("vecY", shape_dense_vector))},
    {"cusparseSparseToDense", NULL, "*handle *matA *matB alg *externalBuffer",
     OPERANDS(READS("matA", shape_sparse_matrix), WRITES("matB", shape_dense_matrix),
              BUFFER("handle matA matB alg"))},
    {"cusparseDenseToSparse_analysis cusparseDenseToSparse_convert", NULL,
     "*handle *matA *matB alg *externalBuffer",
     OPERANDS(READS("matA", shape_dense_matrix), WRITES("matB", shape_sparse_matrix, "1"),
              BUFFER("handle matA matB alg"))},
    {0},
};
/* clang-format on */

const library cusparse_library = {"cuSPARSE", rows,
                                  .helpers = {[HELPER_GET_STREAM] = "cusparseGetStream",
                                              [HELPER_GET_POINTER_MODE] = "cusparseGetPointerMode",
                                              [GET_DENSE_VECTOR] = "cusparseConstDnVecGet",
                                              [GET_DENSE_MATRIX] = "cusparseConstDnMatGet",
                                              [GET_DENSE_BATCH] = "cusparseDnMatGetStridedBatch",
                                              [GET_SPARSE_VECTOR] = "cusparseConstSpVecGet",
                                              [GET_FORMAT] = "cusparseSpMatGetFormat",
                                              [GET_SPARSE_BATCH] = "cusparseSpMatGetStridedBatch",
                                              [GET_CSR] = "cusparseConstCsrGet",
                                              [GET_CSC] = "cusparseConstCscGet",
                                              [GET_COO] = "cusparseConstCooGet"}};
