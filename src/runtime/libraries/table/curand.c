/* cuRAND's host API. A generator that was made for the host writes there. */
#include "runtime/libraries/call.h"

#define OUTPUT(count, element) \
    OPERANDS(WRITES("outputPtr", shape_run, count, element, MAY_BE_ON_HOST))

/* clang-format off */
static const call_row rows[] = {
    {"curandGenerate", NULL, "*generator *outputPtr =num", OUTPUT("num", OF_INT32)},
    {"curandGenerateLongLong", NULL, "*generator *outputPtr =num", OUTPUT("num", OF_INT64)},
    {"curandGenerateUniform", "S", "*generator *outputPtr =num", OUTPUT("num", OF_DATA)},
    {"curandGenerateUniformDouble", "D", "*generator *outputPtr =num", OUTPUT("num", OF_DATA)},
    {"curandGenerateNormal curandGenerateLogNormal", "S",
     "*generator *outputPtr =n ~mean ~stddev", OUTPUT("n", OF_DATA)},
    {"curandGenerateNormalDouble curandGenerateLogNormalDouble", "D",
     "*generator *outputPtr =n ~mean ~stddev", OUTPUT("n", OF_DATA)},
    {"curandGeneratePoisson", NULL, "*generator *outputPtr =n ~lambda", OUTPUT("n", OF_INT32)},
    {"curandGenerateSeeds", NULL, "*generator"},
    {"curandSetStream", NULL, "*generator *stream", .after = call_note_stream},
    {"curandDestroyGenerator", NULL, "*generator", .before = call_forget_stream},
    {0},
};
/* clang-format on */

const library curand_library = {"cuRAND", rows};
