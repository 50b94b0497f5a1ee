/* cuBLAS. Matrices are stored by columns, and alpha and beta follow the handle's pointer mode. */
#include "runtime/libraries/table.h"

#define ALPHA READS("alpha", shape_run, "1", .traits = SCALAR)
#define BETA READS("beta", shape_run, "1", .traits = SCALAR)
#define REAL_ALPHA READS("alpha", shape_run, "1", OF_REALS, SCALAR)
#define REAL_BETA READS("beta", shape_run, "1", OF_REALS, SCALAR)
#define RESULT(element) WRITES("result", shape_run, "1", element, SCALAR)
#define BY_ALPHA .unless_zero = "alpha"

/* ---- Level 1 ---- */

#define X_READ READS("x", shape_vector, "n incx")
#define X_WRITTEN WRITES("x", shape_vector, "n incx")
#define Y_WRITTEN WRITES("y", shape_vector, "n incy")
#define X_BY_ALPHA READS("x", shape_vector, "n incx", BY_ALPHA)
#define Y_BY_ALPHA READS("y", shape_vector, "n incy", BY_ALPHA)
#define X_FORWARD READS("x", shape_forward_vector, "n incx")

RULES(norm, X_FORWARD, RESULT(OF_REALS));
RULES(norm_ex, X_FORWARD, RESULT(OF_DATA));
RULES(extreme, X_FORWARD, RESULT(OF_INDICES));
RULES(dot, X_READ, READS("y", shape_vector, "n incy"), RESULT(OF_DATA));
RULES(scal, ALPHA, WRITES("x", shape_forward_vector, "n incx"));
RULES(real_scal, REAL_ALPHA, WRITES("x", shape_forward_vector, "n incx"));
RULES(axpy, ALPHA, X_BY_ALPHA, Y_WRITTEN);
RULES(copy, X_READ, Y_WRITTEN);
RULES(swap, X_WRITTEN, Y_WRITTEN);
RULES(rot, X_WRITTEN, Y_WRITTEN, READS("c", shape_run, "1", OF_REALS, SCALAR),
      READS("s", shape_run, "1", .traits = SCALAR));
RULES(real_rot, X_WRITTEN, Y_WRITTEN, READS("c", shape_run, "1", OF_REALS, SCALAR),
      READS("s", shape_run, "1", OF_REALS, SCALAR));
RULES(rotm, X_WRITTEN, Y_WRITTEN, READS("param", shape_run, "5", .traits = SCALAR));

/* ---- Level 2 ---- */

#define X_OF_PRODUCT READS("x", shape_either_vector, "trans n m incx", BY_ALPHA)
#define Y_OF_PRODUCT WRITES("y", shape_either_vector, "trans m n incy")
#define SQUARE shape_matrix, "n n lda"
#define TRIANGULAR_BAND shape_triangular_band, "uplo n k lda"

RULES(gemv, ALPHA, BETA, READS("A", shape_matrix, "m n lda", BY_ALPHA), X_OF_PRODUCT, Y_OF_PRODUCT);
RULES(gbmv, ALPHA, BETA, READS("A", shape_band, "m n kl ku lda", BY_ALPHA), X_OF_PRODUCT,
      Y_OF_PRODUCT);
RULES(symv, ALPHA, BETA, READS("A", SQUARE, BY_ALPHA), X_BY_ALPHA, Y_WRITTEN);
RULES(sbmv, ALPHA, BETA, READS("A", TRIANGULAR_BAND, BY_ALPHA), X_BY_ALPHA, Y_WRITTEN);
RULES(spmv, ALPHA, BETA, READS("AP", shape_packed, "n", BY_ALPHA), X_BY_ALPHA, Y_WRITTEN);
RULES(trmv, READS("A", SQUARE), X_WRITTEN);
RULES(tbmv, READS("A", TRIANGULAR_BAND), X_WRITTEN);
RULES(tpmv, READS("AP", shape_packed, "n"), X_WRITTEN);
RULES(ger, ALPHA, READS("x", shape_vector, "m incx", BY_ALPHA), Y_BY_ALPHA,
      WRITES("A", shape_matrix, "m n lda", BY_ALPHA));

#define SQUARE_UPDATED WRITES("A", SQUARE, BY_ALPHA)
#define PACKED_UPDATED WRITES("AP", shape_packed, "n", BY_ALPHA)

RULES(syr, ALPHA, X_BY_ALPHA, SQUARE_UPDATED);
RULES(her, REAL_ALPHA, X_BY_ALPHA, SQUARE_UPDATED);
RULES(spr, ALPHA, X_BY_ALPHA, PACKED_UPDATED);
RULES(hpr, REAL_ALPHA, X_BY_ALPHA, PACKED_UPDATED);
RULES(syr2, ALPHA, X_BY_ALPHA, Y_BY_ALPHA, SQUARE_UPDATED);
RULES(spr2, ALPHA, X_BY_ALPHA, Y_BY_ALPHA, PACKED_UPDATED);

/* ---- Level 3, and its extensions ---- */

#define C_WRITTEN WRITES("C", shape_matrix, "m n ldc")
#define C_SQUARE WRITES("C", shape_matrix, "n n ldc")
#define A_OF_RANK_K READS("A", shape_matrix, "n k lda trans", BY_ALPHA)
#define B_OF_RANK_K READS("B", shape_matrix, "n k ldb trans", BY_ALPHA)
#define A_ON_A_SIDE READS("A", shape_either_square, "side m n lda", BY_ALPHA)
#define B_BY_ALPHA READS("B", shape_matrix, "m n ldb", BY_ALPHA)

RULES(gemm, ALPHA, BETA, READS("A", shape_matrix, "m k lda transa", BY_ALPHA),
      READS("B", shape_matrix, "k n ldb transb", BY_ALPHA), C_WRITTEN);
RULES(syrk, ALPHA, BETA, A_OF_RANK_K, C_SQUARE);
RULES(herk, REAL_ALPHA, REAL_BETA, A_OF_RANK_K, C_SQUARE);
RULES(syr2k, ALPHA, BETA, A_OF_RANK_K, B_OF_RANK_K, C_SQUARE);
RULES(her2k, ALPHA, REAL_BETA, A_OF_RANK_K, B_OF_RANK_K, C_SQUARE);
RULES(symm, ALPHA, BETA, A_ON_A_SIDE, B_BY_ALPHA, C_WRITTEN);
RULES(trmm, ALPHA, A_ON_A_SIDE, B_BY_ALPHA, C_WRITTEN);
RULES(trsm, ALPHA, A_ON_A_SIDE, WRITES("B", shape_matrix, "m n ldb"));
RULES(geam, ALPHA, BETA, READS("A", shape_matrix, "m n lda transa", BY_ALPHA),
      READS("B", shape_matrix, "m n ldb transb", .unless_zero = "beta"), C_WRITTEN);
RULES(dgmm, READS("A", shape_matrix, "m n lda"), READS("x", shape_either_vector, "mode m n incx"),
      C_WRITTEN);

#define INFOS WRITES("info", shape_run, "batchSize", OF_INT32)
#define PIVOTS shape_product, "n batchSize", OF_INT32, OPTIONAL

RULES(getrf, WRITES("A", SQUARE), WRITES("P", PIVOTS),
      WRITES("info", shape_run, "batchSize", OF_INT32, OPTIONAL));
RULES(getri, READS("A", SQUARE), READS("P", PIVOTS), C_SQUARE, INFOS);
RULES(getrs, READS("A", SQUARE), READS("devIpiv", PIVOTS), WRITES("B", shape_matrix, "n nrhs ldb"));
RULES(matinv, READS("A", SQUARE), WRITES("Ainv", shape_matrix, "n n lda_inv"), INFOS);
RULES(geqrf, WRITES("A", shape_matrix, "m n lda"), WRITES("Tau", shape_shorter, "m n"));
RULES(gels, WRITES("A", shape_matrix, "m n lda"), WRITES("C", shape_matrix, "m nrhs ldc"),
      WRITES("devInfoArray", shape_run, "batchSize", OF_INT32, OPTIONAL));

#define X_AND_Y "#n *x #incx *y #incy"
#define TYPED_X_AND_Y "#n *x xType #incx *y yType #incy"
#define GEMV "*handle trans #m #n *alpha "
#define GEMM "*handle transa transb #m #n #k *alpha "
#define TYPED_GEMM GEMM "*A Atype #lda *B Btype #ldb *beta *C Ctype #ldc"
#define RANK_K "*handle uplo trans #n #k *alpha "
#define TRIANGULAR "*handle side uplo trans diag #m #n *alpha "

/* clang-format off */
static const call_row rows[] = {
    {"cublasSetWorkspace_v2", NULL, "*handle *workspace =workspaceSizeInBytes",
     OPERANDS(WRITES("workspace", shape_run, "workspaceSizeInBytes", OF_BYTES,
                     OPTIONAL | NOT_YET_USED))},

    {"cublas?nrm2_v2 cublas?asum_v2", "SD", "*handle #n *x #incx *result", norm},
    {"cublasS?nrm2_v2 cublasS?asum_v2", "c", "*handle #n *x #incx *result", norm},
    {"cublasD?nrm2_v2 cublasD?asum_v2", "z", "*handle #n *x #incx *result", norm},
    {"cublasNrm2Ex cublasAsumEx", NULL,
     "*handle #n *x xType #incx *result resultType executionType", norm_ex},
    {"cublasI?amax_v2 cublasI?amin_v2", "sdcz", "*handle #n *x #incx *result", extreme},
    {"cublasIamaxEx cublasIaminEx", NULL, "*handle #n *x xType #incx *result", extreme},
    {"cublas?dot_v2", "SD", "*handle " X_AND_Y " *result", dot},
    {"cublas?dotu_v2 cublas?dotc_v2", "CZ", "*handle " X_AND_Y " *result", dot},
    {"cublasDotEx cublasDotcEx", NULL,
     "*handle " TYPED_X_AND_Y " *result resultType executionType", dot},
    {"cublas?scal_v2", "SDCZ", "*handle #n *alpha *x #incx", scal},
    {"cublas?sscal_v2", "C", "*handle #n *alpha *x #incx", real_scal},
    {"cublas?dscal_v2", "Z", "*handle #n *alpha *x #incx", real_scal},
    {"cublasScalEx", NULL, "*handle #n *alpha alphaType *x xType #incx executionType", scal},
    {"cublas?axpy_v2", "SDCZ", "*handle #n *alpha *x #incx *y #incy", axpy},
    {"cublasAxpyEx", NULL,
     "*handle #n *alpha alphaType *x xType #incx *y yType #incy executiontype", axpy},
    {"cublas?copy_v2", "SDCZ", "*handle " X_AND_Y, copy},
    {"cublasCopyEx", NULL, "*handle " TYPED_X_AND_Y, copy},
    {"cublas?swap_v2", "SDCZ", "*handle " X_AND_Y, swap},
    {"cublasSwapEx", NULL, "*handle " TYPED_X_AND_Y, swap},
    {"cublas?rot_v2", "SDCZ", "*handle " X_AND_Y " *c *s", rot},
    {"cublas?srot_v2", "C", "*handle " X_AND_Y " *c *s", real_rot},
    {"cublas?drot_v2", "Z", "*handle " X_AND_Y " *c *s", real_rot},
    {"cublas?rotm_v2", "SD", "*handle " X_AND_Y " *param", rotm},

    {"cublas?gemv_v2", "SDCZ", GEMV "*A #lda *x #incx *beta *y #incy", gemv},
    {"cublas?gemvBatched", "SDCZ",
     GEMV "**Aarray #lda **xarray #incx *beta **yarray #incy #batchCount", gemv},
    {"cublas?gemvStridedBatched", "SDCZ",
     GEMV "*A #lda =strideA *x #incx =stridex *beta *y #incy =stridey #batchCount", gemv},
    {"cublas?gbmv_v2", "SDCZ",
     "*handle trans #m #n #kl #ku *alpha *A #lda *x #incx *beta *y #incy", gbmv},
    {"cublas?symv_v2", "SDCZ", "*handle uplo #n *alpha *A #lda *x #incx *beta *y #incy", symv},
    {"cublas?hemv_v2", "CZ", "*handle uplo #n *alpha *A #lda *x #incx *beta *y #incy", symv},
    {"cublas?sbmv_v2", "SD", "*handle uplo #n #k *alpha *A #lda *x #incx *beta *y #incy", sbmv},
    {"cublas?hbmv_v2", "CZ", "*handle uplo #n #k *alpha *A #lda *x #incx *beta *y #incy", sbmv},
    {"cublas?spmv_v2", "SD", "*handle uplo #n *alpha *AP *x #incx *beta *y #incy", spmv},
    {"cublas?hpmv_v2", "CZ", "*handle uplo #n *alpha *AP *x #incx *beta *y #incy", spmv},
    {"cublas?trmv_v2 cublas?trsv_v2", "SDCZ", "*handle uplo trans diag #n *A #lda *x #incx", trmv},
    {"cublas?tbmv_v2 cublas?tbsv_v2", "SDCZ",
     "*handle uplo trans diag #n #k *A #lda *x #incx", tbmv},
    {"cublas?tpmv_v2 cublas?tpsv_v2", "SDCZ", "*handle uplo trans diag #n *AP *x #incx", tpmv},
    {"cublas?ger_v2", "SD", "*handle #m #n *alpha *x #incx *y #incy *A #lda", ger},
    {"cublas?geru_v2 cublas?gerc_v2", "CZ", "*handle #m #n *alpha *x #incx *y #incy *A #lda", ger},
    {"cublas?syr_v2", "SDCZ", "*handle uplo #n *alpha *x #incx *A #lda", syr},
    {"cublas?her_v2", "CZ", "*handle uplo #n *alpha *x #incx *A #lda", her},
    {"cublas?spr_v2", "SD", "*handle uplo #n *alpha *x #incx *AP", spr},
    {"cublas?hpr_v2", "CZ", "*handle uplo #n *alpha *x #incx *AP", hpr},
    {"cublas?syr2_v2", "SDCZ", "*handle uplo #n *alpha *x #incx *y #incy *A #lda", syr2},
    {"cublas?her2_v2", "CZ", "*handle uplo #n *alpha *x #incx *y #incy *A #lda", syr2},
    {"cublas?spr2_v2", "SD", "*handle uplo #n *alpha *x #incx *y #incy *AP", spr2},
    {"cublas?hpr2_v2", "CZ", "*handle uplo #n *alpha *x #incx *y #incy *AP", spr2},

    {"cublas?gemm_v2", "SDCZ", GEMM "*A #lda *B #ldb *beta *C #ldc", gemm},
    {"cublas?gemm", "H", GEMM "*A #lda *B #ldb *beta *C #ldc", gemm},
    {"cublas?gemm3m", "CZ", GEMM "*A #lda *B #ldb *beta *C #ldc", gemm},
    {"cublas?gemmEx", "SC", TYPED_GEMM, gemm},
    {"cublas?gemm3mEx", "C", TYPED_GEMM, gemm},
    {"cublasGemmEx", NULL, TYPED_GEMM " computeType algo", gemm},
#define POINTERS GEMM "**Aarray #lda **Barray #ldb *beta **Carray #ldc #batchCount"
    {"cublas?gemmBatched", "HSDCZ", POINTERS, gemm},
    {"cublas?gemm3mBatched", "C", POINTERS, gemm},
    {"cublasGemmBatchedEx", NULL,
     GEMM "**Aarray Atype #lda **Barray Btype #ldb *beta **Carray Ctype #ldc #batchCount "
     "computeType algo", gemm},
#define STRIDES GEMM "*A #lda =strideA *B #ldb =strideB *beta *C #ldc =strideC #batchCount"
    {"cublas?gemmStridedBatched", "HSDCZ", STRIDES, gemm},
    {"cublas?gemm3mStridedBatched", "C", STRIDES, gemm},
    {"cublasGemmStridedBatchedEx", NULL,
     GEMM "*A Atype #lda =strideA *B Btype #ldb =strideB *beta *C Ctype #ldc =strideC #batchCount "
     "computeType algo", gemm},
    {"cublas?syrk_v2", "SDCZ", RANK_K "*A #lda *beta *C #ldc", syrk},
    {"cublas?syrkEx cublas?syrk3mEx", "C", RANK_K "*A Atype #lda *beta *C Ctype #ldc", syrk},
    {"cublas?herk_v2", "CZ", RANK_K "*A #lda *beta *C #ldc", herk},
    {"cublas?herkEx cublas?herk3mEx", "C", RANK_K "*A Atype #lda *beta *C Ctype #ldc", herk},
    {"cublas?syr2k_v2 cublas?syrkx", "SDCZ", RANK_K "*A #lda *B #ldb *beta *C #ldc", syr2k},
    {"cublas?her2k_v2 cublas?herkx", "CZ", RANK_K "*A #lda *B #ldb *beta *C #ldc", her2k},
    {"cublas?symm_v2", "SDCZ", "*handle side uplo #m #n *alpha *A #lda *B #ldb *beta *C #ldc", symm},
    {"cublas?hemm_v2", "CZ", "*handle side uplo #m #n *alpha *A #lda *B #ldb *beta *C #ldc", symm},
    {"cublas?trmm_v2", "SDCZ", TRIANGULAR "*A #lda *B #ldb *C #ldc", trmm},
    {"cublas?trsm_v2", "SDCZ", TRIANGULAR "*A #lda *B #ldb", trsm},
    {"cublas?trsmBatched", "SDCZ", TRIANGULAR "**A #lda **B #ldb #batchCount", trsm},

    {"cublas?geam", "SDCZ", "*handle transa transb #m #n *alpha *A #lda *beta *B #ldb *C #ldc", geam},
    {"cublas?dgmm", "SDCZ", "*handle mode #m #n *A #lda *x #incx *C #ldc", dgmm},
    {"cublas?tpttr", "SDCZ", "*handle uplo n *AP *A lda",
     OPERANDS(READS("AP", shape_packed, "n"), WRITES("A", SQUARE))},
    {"cublas?trttp", "SDCZ", "*handle uplo n *A lda *AP",
     OPERANDS(READS("A", SQUARE), WRITES("AP", shape_packed, "n"))},
    {"cublas?getrfBatched", "SDCZ", "*handle n **A lda *P *info batchSize", getrf},
    {"cublas?getriBatched", "SDCZ", "*handle n **A lda *P **C ldc *info batchSize", getri},
    {"cublas?getrsBatched", "SDCZ",
     "*handle trans n nrhs **Aarray lda *devIpiv **Barray ldb *info batchSize", getrs},
    {"cublas?matinvBatched", "SDCZ", "*handle n **A lda **Ainv lda_inv *info batchSize", matinv},
    {"cublas?geqrfBatched", "SDCZ", "*handle m n **Aarray lda **TauArray *info batchSize", geqrf},
    {"cublas?gelsBatched", "SDCZ",
     "*handle trans m n nrhs **Aarray lda **Carray ldc *info *devInfoArray batchSize", gels},
    {0},
};
/* clang-format on */

const library cublas_library = {"cuBLAS", rows, .has_64_bit_forms = true,
                                .helpers = {[HELPER_GET_STREAM] = "cublasGetStream_v2",
                                            [HELPER_GET_POINTER_MODE] = "cublasGetPointerMode_v2"}};
