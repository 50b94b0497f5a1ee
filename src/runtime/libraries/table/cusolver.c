/* cuSOLVER's common dense calls. All of their operands are on the device. */
#include "runtime/libraries/call.h"

/* Arguments: job, m, n, ld. U has m rows; the job 'A' asks for all of its columns, and 'S' for as
 * many as there are singular values. */
static extent shape_left_vectors(const shape_input *in)
{
    int64_t job = (unsigned char)in->values[0], m = in->values[1], n = in->values[2];
    if (job != 'A' && job != 'S')
        return (extent){0};
    return extent_of_matrix(m, job == 'A' ? m : MIN(m, n), in->values[3]);
}

/* Likewise, with the rows of VT. */
static extent shape_right_vectors(const shape_input *in)
{
    int64_t job = (unsigned char)in->values[0], m = in->values[1], n = in->values[2];
    if (job != 'A' && job != 'S')
        return (extent){0};
    return extent_of_matrix(job == 'A' ? n : MIN(m, n), n, in->values[3]);
}

/* Arguments: econ, rows, the other size, ld. gesvdj uses the padding of a last column too. */
static extent shape_jacobi_vectors(const shape_input *in)
{
    int64_t rows = in->values[1];
    return extent_times(extent_of_run(in->values[3]),
                        in->values[0] ? MIN(rows, in->values[2]) : rows);
}

/* Even when no vectors are asked for it works in U and V, and the manual does not say how far. */
static void describe_jacobi(library_call *call)
{
    if (!call_value(call, "jobz", 0))
        call_give_up(call);
}

/* Arguments: side, m, n, k, ld. */
static extent shape_reflectors(const shape_input *in)
{
    return extent_of_matrix(in->values[in->values[0] ? 2 : 1], in->values[3], in->values[4]);
}

/* Arguments: rows, columns, ld, batch. The matrices lie ld * columns apart. */
static extent shape_batch(const shape_input *in)
{
    extent columns = extent_times(extent_of_run(in->values[1]), in->values[3]);
    return extent_of_matrix(in->values[0], (int64_t)MIN(columns.count, INT64_MAX), in->values[2]);
}

#define A_SQUARE shape_matrix, "n n lda"
#define A_WRITTEN WRITES("A", shape_matrix, "m n lda")
#define B_WRITTEN WRITES("B", shape_matrix, "n nrhs ldb")
#define INFO(name) WRITES(name, shape_run, "1", OF_INT32, OPTIONAL)
#define INFOS WRITES("info", shape_run, "batchSize", OF_INT32)
#define WORK(name, count) WRITES(name, shape_run, count, .traits = OPTIONAL)
#define WORK_AND_INFO WORK("work", "lwork"), INFO("info")
#define BUFFER_AND_INFO WORKSPACE("bufferOnDevice", "workspaceInBytesOnDevice"), INFO("info")
#define SINGULAR_VECTORS                             \
    WRITES("U", shape_left_vectors, "jobu m n ldu"), \
        WRITES("VT", shape_right_vectors, "jobvt m n ldvt")

RULES(orgqr, A_WRITTEN, READS("tau", shape_run, "k"), WORK_AND_INFO);
RULES(ormqr, READS("A", shape_reflectors, "side m n k lda"), READS("tau", shape_run, "k"),
      WRITES("C", shape_matrix, "m n ldc"), WORK("work", "lwork"), INFO("devInfo"));
RULES(syevd, WRITES("A", A_SQUARE), WRITES("W", shape_run, "n", OF_REALS), WORK_AND_INFO);
RULES(syevj_batch, WRITES("A", shape_batch, "n n lda batchSize"),
      WRITES("W", shape_product, "n batchSize", OF_REALS), WORK("work", "lwork"), INFOS);

#define ORGQR "*handle m n k *A lda *tau *work lwork *info"
#define ORMQR "*handle side trans m n k *A lda *tau *C ldc *work lwork *devInfo"
#define SYEVD "*handle jobz uplo n *A lda *W *work lwork *info"
#define BUFFERS                                                                                    \
    "computeType *bufferOnDevice =workspaceInBytesOnDevice *bufferOnHost =workspaceInBytesOnHost " \
    "*info"

/* clang-format off */
static const call_row rows[] = {
    {"cusolverDn?potrf", "SDCZ", "*handle uplo n *A lda *Workspace Lwork *devInfo",
     OPERANDS(WRITES("A", A_SQUARE), WORK("Workspace", "Lwork"), INFO("devInfo"))},
    {"cusolverDn?potri", "SDCZ", "*handle uplo n *A lda *work lwork *devInfo",
     OPERANDS(WRITES("A", A_SQUARE), WORK("work", "lwork"), INFO("devInfo"))},
    {"cusolverDn?potrs", "SDCZ", "*handle uplo n nrhs *A lda *B ldb *devInfo",
     OPERANDS(READS("A", A_SQUARE), B_WRITTEN, INFO("devInfo"))},
    {"cusolverDn?potrfBatched", "SDCZ", "*handle uplo n **Aarray lda *infoArray batchSize",
     OPERANDS(WRITES("A", A_SQUARE), WRITES("infoArray", shape_run, "batchSize", OF_INT32))},
    {"cusolverDn?potrsBatched", "SDCZ", "*handle uplo n nrhs **A lda **B ldb *d_info batchSize",
     OPERANDS(READS("A", A_SQUARE), B_WRITTEN, INFO("d_info"))},
    {"cusolverDn?getrf", "SDCZ", "*handle m n *A lda *Workspace *devIpiv *devInfo",
     OPERANDS(A_WRITTEN, WRITES("Workspace", shape_asked, "handle m n A lda"),
              WRITES("devIpiv", shape_shorter, "m n", OF_INT32, OPTIONAL), INFO("devInfo"))},
    {"cusolverDn?getrs", "SDCZ", "*handle trans n nrhs *A lda *devIpiv *B ldb *devInfo",
     OPERANDS(READS("A", A_SQUARE), READS("devIpiv", shape_run, "n", OF_INT32, OPTIONAL), B_WRITTEN,
              INFO("devInfo"))},
    {"cusolverDn?sytrf", "SDCZ", "*handle uplo n *A lda *ipiv *work lwork *info",
     OPERANDS(WRITES("A", A_SQUARE), WRITES("ipiv", shape_run, "n", OF_INT32, OPTIONAL),
              WORK_AND_INFO)},
    {"cusolverDn?geqrf", "SDCZ", "*handle m n *A lda *TAU *Workspace Lwork *devInfo",
     OPERANDS(A_WRITTEN, WRITES("TAU", shape_shorter, "m n"), WORK("Workspace", "Lwork"),
              INFO("devInfo"))},
    {"cusolverDn?orgqr", "SD", ORGQR, orgqr},
    {"cusolverDn?ungqr", "CZ", ORGQR, orgqr},
    {"cusolverDn?ormqr", "SD", ORMQR, ormqr},
    {"cusolverDn?unmqr", "CZ", ORMQR, ormqr},
    {"cusolverDn?syevd", "SD", SYEVD, syevd},
    {"cusolverDn?heevd", "CZ", SYEVD, syevd},
    {"cusolverDn?syevj", "SD", SYEVD " *params", syevd},
    {"cusolverDn?heevj", "CZ", SYEVD " *params", syevd},
    {"cusolverDn?syevjBatched", "SD", SYEVD " *params batchSize", syevj_batch},
    {"cusolverDn?heevjBatched", "CZ", SYEVD " *params batchSize", syevj_batch},
    /* It takes too small an lwork without complaint, and then leaves its workspace. */
    {"cusolverDn?gesvd", "SDCZ",
     "*handle jobu jobvt m n *A lda *S *U ldu *VT ldvt *work lwork *rwork *info",
     OPERANDS(A_WRITTEN, WRITES("S", shape_shorter, "m n", OF_REALS), SINGULAR_VECTORS,
              WORK_AND_INFO, WRITES("work", shape_asked, "handle m n"))},
    {"cusolverDn?gesvdj", "SDCZ",
     "*handle jobz econ m n *A lda *S *U ldu *V ldv *work lwork *info *params",
     OPERANDS(WRITES("A", shape_product, "lda n"), WRITES("S", shape_shorter, "m n", OF_REALS),
              WRITES("U", shape_jacobi_vectors, "econ m n ldu", .unless_zero = "jobz"),
              WRITES("V", shape_jacobi_vectors, "econ n m ldv", .unless_zero = "jobz"),
              WORK_AND_INFO), describe_jacobi},
    {"cusolverDn?gesvdjBatched", "SDCZ",
     "*handle jobz m n *A lda *S *U ldu *V ldv *work lwork *info *params batchSize",
     OPERANDS(WRITES("A", shape_batch, "m n lda batchSize"),
              WRITES("S", shape_shorter, "m n batchSize", OF_REALS),
              WRITES("U", shape_batch, "m m ldu batchSize", .unless_zero = "jobz"),
              WRITES("V", shape_batch, "n n ldv batchSize", .unless_zero = "jobz"),
              WORK("work", "lwork"), INFOS), describe_jacobi},

    {"cusolverDnXpotrf", NULL, "*handle *params uplo =n dataTypeA *A =lda " BUFFERS,
     OPERANDS(WRITES("A", A_SQUARE), BUFFER_AND_INFO)},
    {"cusolverDnXpotrs", NULL,
     "*handle *params uplo =n =nrhs dataTypeA *A =lda dataTypeB *B =ldb *info",
     OPERANDS(READS("A", A_SQUARE), B_WRITTEN, INFO("info"))},
    {"cusolverDnXgetrf", NULL, "*handle *params =m =n dataTypeA *A =lda *ipiv " BUFFERS,
     OPERANDS(A_WRITTEN, WRITES("ipiv", shape_shorter, "m n", OF_INT64, OPTIONAL), BUFFER_AND_INFO)},
    {"cusolverDnXgetrs", NULL,
     "*handle *params trans =n =nrhs dataTypeA *A =lda *ipiv dataTypeB *B =ldb *info",
     OPERANDS(READS("A", A_SQUARE), READS("ipiv", shape_run, "n", OF_INT64, OPTIONAL), B_WRITTEN,
              INFO("info"))},
    {"cusolverDnXgeqrf", NULL, "*handle *params =m =n dataTypeA *A =lda tauType *tau " BUFFERS,
     OPERANDS(A_WRITTEN, WRITES("tau", shape_shorter, "m n"), BUFFER_AND_INFO)},
    {"cusolverDnXsyevd", NULL, "*handle *params jobz uplo =n dataTypeA *A =lda dataTypeW *W " BUFFERS,
     OPERANDS(WRITES("A", A_SQUARE), WRITES("W", shape_run, "n"), BUFFER_AND_INFO)},
    {"cusolverDnXsyevBatched", NULL,
     "*handle *params jobz uplo =n dataTypeA *A =lda dataTypeW *W " BUFFERS " =batchSize",
     OPERANDS(WRITES("A", shape_batch, "n n lda batchSize"), WRITES("W", shape_product, "n batchSize"),
              WORKSPACE("bufferOnDevice", "workspaceInBytesOnDevice"), INFOS)},
    {"cusolverDnXgesvd", NULL,
     "*handle *params jobu jobvt =m =n dataTypeA *A =lda dataTypeS *S dataTypeU *U =ldu "
     "dataTypeVT *VT =ldvt " BUFFERS,
     OPERANDS(A_WRITTEN, WRITES("S", shape_shorter, "m n"), SINGULAR_VECTORS, BUFFER_AND_INFO)},
    {0},
};
/* clang-format on */

const library cusolver_library = {"cuSOLVER", rows,
                                  .helpers = {[HELPER_GET_STREAM] = "cusolverDnGetStream"}};
