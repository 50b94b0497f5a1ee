/* cuFFT. A plan cannot be asked for its layout, so that is noted when the plan is made. */
#include "base/map.h"
#include "runtime/libraries/call.h"

#include <limits.h>

enum { GET_WORK_BYTES = FIRST_OWN_HELPER };
enum { MAX_RANK = 3 };

enum {
    CUFFT_R2C = 0x2a,
    CUFFT_C2R = 0x2c,
    CUFFT_C2C = 0x29,
    CUFFT_D2Z = 0x6a,
    CUFFT_Z2D = 0x6c,
    CUFFT_Z2Z = 0x69,
    CUDA_R_32F = 0,
    CUDA_R_64F = 1,
    CUDA_C_32F = 4,
    CUDA_C_64F = 5,
};

static const struct {
    int transform, input, output;
} transform_types[] = {{CUFFT_R2C, CUDA_R_32F, CUDA_C_32F}, {CUFFT_C2R, CUDA_C_32F, CUDA_R_32F},
                       {CUFFT_C2C, CUDA_C_32F, CUDA_C_32F}, {CUFFT_D2Z, CUDA_R_64F, CUDA_C_64F},
                       {CUFFT_Z2D, CUDA_C_64F, CUDA_R_64F}, {CUFFT_Z2Z, CUDA_C_64F, CUDA_C_64F}};

/* The first axis is the batch. */
typedef struct {
    int64_t type, sizes[1 + MAX_RANK], strides[1 + MAX_RANK];
} side;

typedef struct {
    size_t rank; /* 0 until it is made */
    side input, output;
    bool is_irregular; /* callbacks or several devices decide what it touches */
    int64_t work_area;
} plan;

static intmap plans; /* under the lock */

static plan *plan_of(const library_call *call, int64_t handle)
{
    uint64_t key = call_key(call, handle);
    plan *p = intmap_get(&plans, key);
    if (!p)
        intmap_put(&plans, key, p = heap_alloc(sizeof *p));
    return p;
}

/* The functions that make a plan in one step give its handle through a pointer. */
static int64_t handle_of(const library_call *call)
{
    bool is_new = call->binding->signature.kinds[0] == WORD_POINTER;
    return is_new ? *(const int *)host_pointer((uint64_t)call->values[0]) : call->values[0];
}

/* Of an array of int, or of long long where the batch is one. */
static int64_t element_of(const library_call *call, int64_t array, size_t index)
{
    const signature *s = &call->binding->signature;
    const void *at = host_pointer((uint64_t)array);
    bool is_wide = s->kinds[signature_find(s, str_of("batch"))] == WORD_INT64;
    return is_wide ? ((const int64_t *)at)[index] : ((const int *)at)[index];
}

/* Yields the rank. */
static size_t read_sizes(const library_call *call, int64_t sizes[MAX_RANK])
{
    static const char *const names[MAX_RANK] = {"nx", "ny", "nz"};
    int64_t array = call_value(call, "n", 0);
    size_t rank = 0, given = (size_t)call_value(call, "rank", 0);
    if (given > MAX_RANK)
        return 0;
    for (; array && rank < given; rank++)
        sizes[rank] = element_of(call, array, rank);
    for (; !array && rank < MAX_RANK && call_value(call, names[rank], 0); rank++)
        sizes[rank] = call_value(call, names[rank], 0);
    return rank;
}

static void read_types(const library_call *call, plan *p)
{
    p->input.type = call_value(call, "inputtype", -1);
    p->output.type = call_value(call, "outputtype", -1);
    for (size_t i = 0; i < COUNT_OF(transform_types); i++) {
        if (transform_types[i].transform == call_value(call, "type", 0)) {
            p->input.type = transform_types[i].input;
            p->output.type = transform_types[i].output;
        }
    }
}

/* Element (b, x, y, z) lies at b * dist + ((x * embed[1] + y) * embed[2] + z) * stride. Without an
 * embedding the elements are packed. */
static void lay_out(const library_call *call, side *s, size_t rank, int64_t embedding,
                    const char *stride, const char *distance)
{
    uint64_t step = embedding ? (uint64_t)call_value(call, stride, 1) : 1;
    for (size_t axis = rank; axis > 0; axis--) {
        s->strides[axis] = (int64_t)step;
        step *= (uint64_t)(embedding ? element_of(call, embedding, axis - 1) : s->sizes[axis]);
    }
    s->strides[0] = embedding ? call_value(call, distance, 0) : (int64_t)step;
}

/* Where one side is real, the other has n / 2 + 1 elements along the last axis. */
static void note_made(library_call *call)
{
    LOCKED;
    plan *p = plan_of(call, handle_of(call));
    int64_t in_embedding = call_value(call, "inembed", 0),
            out_embedding = call_value(call, "onembed", 0);
    p->input.sizes[0] = call_value(call, "batch", 1);
    p->rank = read_sizes(call, p->input.sizes + 1);
    p->output = p->input;
    p->is_irregular |= !in_embedding != !out_embedding;
    read_types(call, p);
    if (!data_type_is_complex(p->input.type))
        p->output.sizes[p->rank] = p->output.sizes[p->rank] / 2 + 1;
    if (!data_type_is_complex(p->output.type))
        p->input.sizes[p->rank] = p->input.sizes[p->rank] / 2 + 1;
    lay_out(call, &p->input, p->rank, in_embedding, "istride", "idist");
    lay_out(call, &p->output, p->rank, out_embedding, "ostride", "odist");
}

static void note_irregular(library_call *call)
{
    LOCKED;
    plan_of(call, call->values[0])->is_irregular = true;
}

static void note_work_area(library_call *call)
{
    LOCKED;
    plan_of(call, call->values[0])->work_area = call->values[1];
}

static void note_destroyed(library_call *call)
{
    call_forget_stream(call);
    LOCKED;
    free(intmap_remove(&plans, call_key(call, call->values[0])));
}

static void hold_side(library_call *call, const char *name, int64_t address, access_kind access,
                      const side *s, size_t rank)
{
    call_hold(call,
              &(operand){name, (uint64_t)address, access,
                         extent_of_tensor(1 + rank, s->sizes, s->strides), data_type_bits(s->type),
                         .rank = 1 + rank, .sizes = s->sizes, .strides = s->strides});
}

/* In place, the real side's rows are padded to the complex side's, which then covers it. */
static void describe_execution(library_call *call)
{
    shim_lock();
    plan p = *plan_of(call, call->values[0]);
    shim_unlock();
    if (!p.rank || p.is_irregular) {
        call_give_up(call);
        return;
    }
    hold_side(call, "idata", call->values[1], ACCESS_READ, &p.input, p.rank);
    hold_side(call, "odata", call->values[2], ACCESS_WRITE, &p.output, p.rank);
    int64_t size_bytes = 0;
    if (p.work_area && ASK(call, GET_WORK_BYTES, call->values[0], OUT(&size_bytes)))
        call_hold(call, &(operand){"workArea", (uint64_t)p.work_area, ACCESS_WRITE,
                                   extent_of_run(size_bytes), CHAR_BIT,
                                   .terms = {{"the plan's workSize", size_bytes}}});
}

#define MANY "rank *n *inembed istride idist *onembed ostride odist type batch"

/* clang-format off */
static const call_row rows[] = {
    {"cufftPlan1d", NULL, "*plan nx type batch", .after = note_made},
    {"cufftPlan2d", NULL, "*plan nx ny type", .after = note_made},
    {"cufftPlan3d", NULL, "*plan nx ny nz type", .after = note_made},
    {"cufftPlanMany", NULL, "*plan " MANY, .after = note_made},
    {"cufftMakePlan1d", NULL, "plan nx type batch *workSize", .after = note_made},
    {"cufftMakePlan2d", NULL, "plan nx ny type *workSize", .after = note_made},
    {"cufftMakePlan3d", NULL, "plan nx ny nz type *workSize", .after = note_made},
    {"cufftMakePlanMany", NULL, "plan " MANY " *workSize", .after = note_made},
    {"cufftMakePlanMany64", NULL,
     "plan rank *n *inembed =istride =idist *onembed =ostride =odist type =batch *workSize",
     .after = note_made},
    {"cufftXtMakePlanMany", NULL,
     "plan rank *n *inembed =istride =idist inputtype *onembed =ostride =odist outputtype =batch "
     "*workSize executiontype", .after = note_made},
    {"cufftXtSetCallback", NULL, "plan *callback_routine cbType *caller_info",
     .after = note_irregular},
    {"cufftXtSetJITCallback __cufftXtSetJITCallback_12_7", NULL,
     "plan *lto_callback_symbol_name *lto_callback_fatbin =lto_callback_fatbin_size type "
     "*caller_info", .after = note_irregular},
    {"cufftXtSetGPUs", NULL, "handle nGPUs *whichGPUs", .after = note_irregular},
    {"cufftSetWorkArea", NULL, "plan *workArea", .after = note_work_area},
    {"cufftSetStream", NULL, "plan *stream", .after = call_note_stream},
    {"cufftDestroy", NULL, "plan", .before = note_destroyed},
    {"cufftExecC2C cufftExecZ2Z cufftXtExec", NULL, "plan *idata *odata direction",
     .describe = describe_execution},
    {"cufftExecR2C cufftExecC2R cufftExecD2Z cufftExecZ2D", NULL, "plan *idata *odata",
     .describe = describe_execution},
    {0},
};
/* clang-format on */

const library cufft_library = {"cuFFT", rows, .helpers = {[GET_WORK_BYTES] = "cufftGetSize"}};
