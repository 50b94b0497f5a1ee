/* cuDNN's legacy calls, whose operands each come with a descriptor. Their scalars are on the host.
 */
#include "runtime/libraries/table/cudnn.h"

#include "runtime/libraries/call.h"

#include <limits.h>

enum { GET_TENSOR = FIRST_OWN_HELPER, GET_FILTER_BYTES, GET_SEQUENCES };
enum { CUDNN_RNN_DATA_LAYOUT_SEQ_MAJOR_PACKED = 1 };

/* A boolean may be a bit of a mask. */
unsigned cudnn_type_bits(int64_t type)
{
    static const uint8_t bits[] = {
        32, 64, 16, 8,  32, 0,  8, 0, 0, /* FLOAT, DOUBLE, HALF, INT8, INT32, x4, UINT8, x4, x32 */
        16, 64, 1,  8,  8,  32, 8, /* BFLOAT16, INT64, BOOLEAN, E4M3, E5M2, FAST_FLOAT, E8M0 */
        4,  4,  4,  32, 64, 128};  /* FP4, INT4, UINT4, UINT32, COMPLEX_FP32, COMPLEX_FP64 */
    return (uint64_t)type < COUNT_OF(bits) ? bits[type] : 0;
}

/* The descriptor of an operand that is left out need not be valid. */
static bool is_left_out(const shape_input *in)
{
    return !in->values[0] || (!in->operand->address && (in->operand->traits & OPTIONAL));
}

/* Its argument is the descriptor, as it is of the next two. It holds the operand itself, while the
 * dimensions are at hand. */
static extent shape_tensor(const shape_input *in)
{
    int type, rank, given_sizes[MAX_RANK], given_strides[MAX_RANK];
    if (is_left_out(in) || !ASK(in->call, GET_TENSOR, in->values[0], MAX_RANK, OUT(&type),
                                OUT(&rank), OUT(given_sizes), OUT(given_strides)))
        return (extent){0};
    if (rank <= 0 || rank > MAX_RANK)
        return call_give_up(in->call);
    int64_t sizes[MAX_RANK], strides[MAX_RANK];
    for (int axis = 0; axis < rank; axis++) {
        sizes[axis] = given_sizes[axis];
        strides[axis] = given_strides[axis];
    }
    operand o = *in->operand;
    o.element_bits = cudnn_type_bits(type);
    o.rank = (size_t)rank;
    o.sizes = sizes;
    o.strides = strides;
    o.elements = extent_of_tensor(o.rank, sizes, strides);
    call_hold(in->call, &o);
    return (extent){0};
}

static extent shape_filter(const shape_input *in)
{
    int64_t size_bytes = 0;
    if (!is_left_out(in))
        ASK(in->call, GET_FILTER_BYTES, in->values[0], OUT(&size_bytes));
    in->operand->element_bits = CHAR_BIT;
    return extent_of_run(size_bytes);
}

static int64_t count_steps(const shape_input *in, int batch)
{
    int ignored, *lengths = heap_alloc((size_t)batch * sizeof *lengths);
    int64_t steps = 0, padding;
    ASK(in->call, GET_SEQUENCES, in->values[0], OUT(&ignored), OUT(&ignored), OUT(&ignored),
        OUT(&ignored), OUT(&ignored), batch, OUT(lengths), OUT(&padding));
    for (int i = 0; i < batch; i++)
        steps += lengths[i];
    free(lengths);
    return steps;
}

/* Packed sequences take only their own lengths. */
static extent shape_sequences(const shape_input *in)
{
    int type, layout, longest, batch, width;
    int64_t padding;
    if (is_left_out(in) || !ASK(in->call, GET_SEQUENCES, in->values[0], OUT(&type), OUT(&layout),
                                OUT(&longest), OUT(&batch), OUT(&width), 0, 0, OUT(&padding)))
        return (extent){0};
    bool is_packed = layout == CUDNN_RNN_DATA_LAYOUT_SEQ_MAJOR_PACKED && batch > 0;
    int64_t steps = is_packed ? count_steps(in, batch) : (int64_t)longest * batch;
    in->operand->element_bits = cudnn_type_bits(type);
    in->operand->terms[0] = (term){"steps in all", steps};
    in->operand->terms[1] = (term){"vectorSize", width};
    return extent_times(extent_of_run(width), steps);
}

#define IN(name) READS(name, shape_tensor, name "Desc")
#define OUTPUT(name) WRITES(name, shape_tensor, name "Desc")
#define IN_IF_GIVEN(name, descriptor) READS(name, shape_tensor, descriptor, .traits = OPTIONAL)
#define OUT_IF_GIVEN(name, descriptor) WRITES(name, shape_tensor, descriptor, .traits = OPTIONAL)
#define FILTER READS("w", shape_filter, "wDesc")
#define WORK WORKSPACE("workSpace", "workSpaceSizeInBytes")
#define RESERVE WORKSPACE("reserveSpace", "reserveSpaceSizeInBytes")

RULES(forward, IN("x"), OUTPUT("y"));
/* Some modes need only one of x and y. */
RULES(backward, IN_IF_GIVEN("y", "yDesc"), IN("dy"), IN_IF_GIVEN("x", "xDesc"), OUTPUT("dx"));

#define BY_CHANNEL "bnScaleBiasMeanVarDesc"
#define SCALE_AND_BIAS IN_IF_GIVEN("bnScale", BY_CHANNEL), IN_IF_GIVEN("bnBias", BY_CHANNEL)
#define STATISTICS                                         \
    OUT_IF_GIVEN("resultRunningMean", BY_CHANNEL),         \
        OUT_IF_GIVEN("resultRunningVariance", BY_CHANNEL), \
        OUT_IF_GIVEN("resultSaveMean", BY_CHANNEL),        \
        OUT_IF_GIVEN("resultSaveInvVariance", BY_CHANNEL)
#define TRAINING                                                                             \
    "*bnScaleBiasMeanVarDesc *bnScale *bnBias ~exponentialAverageFactor *resultRunningMean " \
    "*resultRunningVariance ~epsilon *resultSaveMean *resultSaveInvVariance"
#define SAVED                                     \
    IN_IF_GIVEN("savedMean", "dBnScaleBiasDesc"), \
        IN_IF_GIVEN("savedInvVariance", "dBnScaleBiasDesc")
#define IF_FUSED .traits = OPTIONAL, .unless_zero = "bnOps"
#define SPACES \
    "*activationDesc *workSpace =workSpaceSizeInBytes *reserveSpace =reserveSpaceSizeInBytes"
#define GRADIENT_FACTORS "*alphaDataDiff *betaDataDiff *alphaParamDiff *betaParamDiff "

#define ALGORITHM "*convDesc algo *workSpace =workSpaceSizeInBytes "
#define X_TO_Y "*alpha *xDesc *x *beta *yDesc *y"
#define Y_TO_DX "*alpha *yDesc *y *dyDesc *dy *xDesc *x *beta *dxDesc *dx"

#define RNN_SPACES "=workSpaceSize *workSpace =reserveSpaceSize *reserveSpace"
#define RNN_WORK \
    WORKSPACE("workSpace", "workSpaceSize"), WORKSPACE("reserveSpace", "reserveSpaceSize")
#define RNN_WEIGHTS READS("weightSpace", shape_run, "weightSpaceSize", OF_BYTES)

/* clang-format off */
static const call_row rows[] = {
    {"cudnnConvolutionForward", NULL,
     "*handle *alpha *xDesc *x *wDesc *w " ALGORITHM "*beta *yDesc *y",
     OPERANDS(IN("x"), FILTER, WORK, OUTPUT("y"))},
    {"cudnnConvolutionBiasActivationForward", NULL,
     "*handle *alpha1 *xDesc *x *wDesc *w " ALGORITHM
     "*alpha2 *zDesc *z *biasDesc *bias *activationDesc *yDesc *y",
     OPERANDS(IN("x"), FILTER, WORK, READS("z", shape_tensor, "zDesc", .unless_zero = "alpha2"),
              IN("bias"), OUTPUT("y"))},
    {"cudnnConvolutionBackwardData", NULL,
     "*handle *alpha *wDesc *w *dyDesc *dy " ALGORITHM "*beta *dxDesc *dx",
     OPERANDS(FILTER, IN("dy"), WORK, OUTPUT("dx"))},
    {"cudnnConvolutionBackwardFilter", NULL,
     "*handle *alpha *xDesc *x *dyDesc *dy " ALGORITHM "*beta *dwDesc *dw",
     OPERANDS(IN("x"), IN("dy"), WORK, WRITES("dw", shape_filter, "dwDesc"))},
    {"cudnnConvolutionBackwardBias", NULL, "*handle *alpha *dyDesc *dy *beta *dbDesc *db",
     OPERANDS(IN("dy"), OUTPUT("db"))},

    {"cudnnBatchNormalizationForwardInference", NULL,
     "*handle mode *alpha *beta *xDesc *x *yDesc *y *bnScaleBiasMeanVarDesc *bnScale *bnBias "
     "*estimatedMean *estimatedVariance ~epsilon",
     OPERANDS(IN("x"), OUTPUT("y"), SCALE_AND_BIAS, IN_IF_GIVEN("estimatedMean", BY_CHANNEL),
              IN_IF_GIVEN("estimatedVariance", BY_CHANNEL))},
    {"cudnnBatchNormalizationForwardTraining", NULL,
     "*handle mode *alpha *beta *xDesc *x *yDesc *y " TRAINING,
     OPERANDS(IN("x"), OUTPUT("y"), SCALE_AND_BIAS, STATISTICS)},
    {"cudnnBatchNormalizationForwardTrainingEx", NULL,
     "*handle mode bnOps *alpha *beta *xDesc *xData *zDesc *zData *yDesc *yData " TRAINING " " SPACES,
     OPERANDS(READS("xData", shape_tensor, "xDesc"), READS("zData", shape_tensor, "zDesc", IF_FUSED),
              WRITES("yData", shape_tensor, "yDesc"), SCALE_AND_BIAS, STATISTICS, WORK, RESERVE)},
    {"cudnnBatchNormalizationBackward", NULL,
     "*handle mode " GRADIENT_FACTORS "*xDesc *x *dyDesc *dy *dxDesc *dx *dBnScaleBiasDesc *bnScale "
     "*dBnScaleResult *dBnBiasResult ~epsilon *savedMean *savedInvVariance",
     OPERANDS(IN("x"), IN("dy"), OUTPUT("dx"), IN_IF_GIVEN("bnScale", "dBnScaleBiasDesc"),
              OUT_IF_GIVEN("dBnScaleResult", "dBnScaleBiasDesc"),
              OUT_IF_GIVEN("dBnBiasResult", "dBnScaleBiasDesc"), SAVED)},
    {"cudnnBatchNormalizationBackwardEx", NULL,
     "*handle mode bnOps " GRADIENT_FACTORS "*xDesc *xData *yDesc *yData *dyDesc *dyData *dzDesc "
     "*dzData *dxDesc *dxData *dBnScaleBiasDesc *bnScaleData *bnBiasData *dBnScaleData *dBnBiasData "
     "~epsilon *savedMean *savedInvVariance " SPACES,
     OPERANDS(READS("xData", shape_tensor, "xDesc"), READS("yData", shape_tensor, "yDesc", IF_FUSED),
              READS("dyData", shape_tensor, "dyDesc"),
              WRITES("dzData", shape_tensor, "dzDesc", IF_FUSED),
              WRITES("dxData", shape_tensor, "dxDesc"),
              IN_IF_GIVEN("bnScaleData", "dBnScaleBiasDesc"),
              READS("bnBiasData", shape_tensor, "dBnScaleBiasDesc", IF_FUSED),
              OUT_IF_GIVEN("dBnScaleData", "dBnScaleBiasDesc"),
              OUT_IF_GIVEN("dBnBiasData", "dBnScaleBiasDesc"), SAVED, WORK, RESERVE)},

    {"cudnnActivationForward", NULL, "*handle *activationDesc " X_TO_Y, forward},
    {"cudnnActivationBackward", NULL, "*handle *activationDesc " Y_TO_DX, backward},
    {"cudnnPoolingForward", NULL, "*handle *poolingDesc " X_TO_Y, forward},
    {"cudnnPoolingBackward", NULL, "*handle *poolingDesc " Y_TO_DX, backward},
    {"cudnnLRNCrossChannelForward", NULL, "*handle *normDesc lrnMode " X_TO_Y, forward},
    {"cudnnLRNCrossChannelBackward", NULL, "*handle *normDesc lrnMode " Y_TO_DX, backward},
    {"cudnnSoftmaxForward", NULL, "*handle algo mode " X_TO_Y, forward},
    {"cudnnSoftmaxBackward", NULL, "*handle algo mode *alpha *yDesc *y *dyDesc *dy *beta *dxDesc *dx",
     OPERANDS(IN("y"), IN("dy"), OUTPUT("dx"))},
    {"cudnnDropoutForward", NULL,
     "*handle *dropoutDesc *xDesc *x *yDesc *y *reserveSpace =reserveSpaceSizeInBytes",
     OPERANDS(IN("x"), OUTPUT("y"), RESERVE)},
    {"cudnnDropoutBackward", NULL,
     "*handle *dropoutDesc *dyDesc *dy *dxDesc *dx *reserveSpace =reserveSpaceSizeInBytes",
     OPERANDS(IN("dy"), OUTPUT("dx"), RESERVE)},

    {"cudnnTransformTensor", NULL, "*handle " X_TO_Y, forward},
    {"cudnnSetTensor", NULL, "*handle *yDesc *y *valuePtr", OPERANDS(OUTPUT("y"))},
    {"cudnnScaleTensor", NULL, "*handle *yDesc *y *alpha", OPERANDS(OUTPUT("y"))},
    {"cudnnAddTensor", NULL, "*handle *alpha *aDesc *A *beta *cDesc *C",
     OPERANDS(READS("A", shape_tensor, "aDesc", .unless_zero = "alpha"),
              WRITES("C", shape_tensor, "cDesc"))},
    {"cudnnOpTensor", NULL, "*handle *opTensorDesc *alpha1 *aDesc *A *alpha2 *bDesc *B *beta *cDesc *C",
     OPERANDS(READS("A", shape_tensor, "aDesc", .unless_zero = "alpha1"),
              READS("B", shape_tensor, "bDesc", .traits = OPTIONAL, .unless_zero = "alpha2"),
              WRITES("C", shape_tensor, "cDesc"))},
    {"cudnnReduceTensor", NULL,
     "*handle *reduceTensorDesc *indices =indicesSizeInBytes *workspace =workspaceSizeInBytes "
     "*alpha *aDesc *A *beta *cDesc *C",
     OPERANDS(WORKSPACE("indices", "indicesSizeInBytes"),
              WORKSPACE("workspace", "workspaceSizeInBytes"), READS("A", shape_tensor, "aDesc"),
              WRITES("C", shape_tensor, "cDesc"))},

    {"cudnnRNNForward", NULL,
     "*handle *rnnDesc fwdMode *devSeqLengths *xDesc *x *yDesc *y *hDesc *hx *hy *cDesc *cx *cy "
     "=weightSpaceSize *weightSpace " RNN_SPACES,
     OPERANDS(READS("x", shape_sequences, "xDesc"), WRITES("y", shape_sequences, "yDesc"),
              IN_IF_GIVEN("hx", "hDesc"), OUT_IF_GIVEN("hy", "hDesc"), IN_IF_GIVEN("cx", "cDesc"),
              OUT_IF_GIVEN("cy", "cDesc"), RNN_WEIGHTS, RNN_WORK)},
    {"cudnnRNNBackwardData_v8", NULL,
     "*handle *rnnDesc *devSeqLengths *yDesc *y *dy *xDesc *dx *hDesc *hx *dhy *dhx *cDesc *cx *dcy "
     "*dcx =weightSpaceSize *weightSpace " RNN_SPACES,
     OPERANDS(READS("y", shape_sequences, "yDesc"), READS("dy", shape_sequences, "yDesc"),
              WRITES("dx", shape_sequences, "xDesc"), IN_IF_GIVEN("hx", "hDesc"),
              IN_IF_GIVEN("dhy", "hDesc"), OUT_IF_GIVEN("dhx", "hDesc"), IN_IF_GIVEN("cx", "cDesc"),
              IN_IF_GIVEN("dcy", "cDesc"), OUT_IF_GIVEN("dcx", "cDesc"), RNN_WEIGHTS, RNN_WORK)},
    {"cudnnRNNBackwardWeights_v8", NULL,
     "*handle *rnnDesc addGrad *devSeqLengths *xDesc *x *hDesc *hx *yDesc *y =weightSpaceSize "
     "*dweightSpace " RNN_SPACES,
     OPERANDS(READS("x", shape_sequences, "xDesc"), IN_IF_GIVEN("hx", "hDesc"),
              READS("y", shape_sequences, "yDesc"),
              WRITES("dweightSpace", shape_run, "weightSpaceSize", OF_BYTES), RNN_WORK)},
    {0},
};
/* clang-format on */

const library cudnn_library = {"cuDNN", rows,
                               .helpers = {[HELPER_GET_STREAM] = "cudnnGetStream",
                                           [GET_TENSOR] = "cudnnGetTensorNdDescriptor",
                                           [GET_FILTER_BYTES] = "cudnnGetFilterSizeInBytes",
                                           [GET_SEQUENCES] = "cudnnGetRNNDataDescriptor"}};
