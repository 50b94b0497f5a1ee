/* Copies in the call's stream, and conversions to and from doubles. */
#include "cpu/libraries/staging.h"

#include "cpu/exec/real.h"
#include "cpu/failure.h"

#include <dlfcn.h>
#include <math.h>
#include <string.h>

/* Under warpsan the device's driver has the first name, and the shim the second. */
static void *find_in_driver(const char *name)
{
    static _Atomic(void *) driver;
    if (!driver)
        driver = dlopen("libwarpsan-driver.so", RTLD_LAZY | RTLD_NOLOAD);
    if (!driver)
        driver = dlopen("libcuda.so.1", RTLD_LAZY);
    return dlsym(driver, name);
}

#define DRIVER(name) ((__typeof__(name) *)find_in_driver(#name))

CUcontext staging_find_context(void)
{
    int (*runtime_free)(void *) = dlsym(RTLD_DEFAULT, "cudaFree");
    CUcontext context = NULL;
    if (DRIVER(cuCtxGetCurrent)(&context) || !context)
        if (runtime_free && !runtime_free(NULL))
            DRIVER(cuCtxGetCurrent)(&context);
    return context;
}

static void note(staging *s, CUresult result)
{
    if (result && !s->status)
        s->status = BLAS_EXECUTION_FAILED;
}

void staging_refuse(staging *s, const char *what)
{
    device_lacks(what);
    s->status = BLAS_NOT_SUPPORTED;
}

staging staging_begin(CUcontext context, CUstream stream)
{
    staging s = {arena_create(), stream};
    CUstreamCaptureStatus capture = CU_STREAM_CAPTURE_STATUS_NONE;
    note(&s, DRIVER(cuCtxPushCurrent_v2)(context));
    note(&s, DRIVER(cuStreamIsCapturing)(stream, &capture));
    if (capture)
        staging_refuse(&s, "a call of cuBLAS or cuRAND in a graph");
    return s;
}

blas_status staging_end(staging *s)
{
    DRIVER(cuCtxPopCurrent_v2)(&(CUcontext){0});
    arena_destroy(s->mem);
    return s->status;
}

void stage_lines(staging *s, stored_array to, stored_array from)
{
    CUDA_MEMCPY2D copy = {.srcMemoryType = CU_MEMORYTYPE_UNIFIED,
                          .srcDevice = (uintptr_t)from.address,
                          .srcPitch = MAX(from.pitch, from.width),
                          .dstMemoryType = CU_MEMORYTYPE_UNIFIED,
                          .dstDevice = (uintptr_t)to.address,
                          .dstPitch = MAX(to.pitch, to.width),
                          .WidthInBytes = from.width,
                          .Height = from.lines};
    if (s->status || from.width <= 0 || from.lines <= 0)
        return;
    /* On a GPU a call with a bad operand succeeds too, and the shim reports only those that do. */
    CUresult result = DRIVER(cuMemcpy2DAsync_v2)(&copy, s->stream);
    note(s, result == CUDA_ERROR_INVALID_VALUE ? CUDA_SUCCESS : result);
    note(s, DRIVER(cuStreamSynchronize)(s->stream));
}

void stage_bytes(staging *s, void *to, const void *from, size_t size_bytes)
{
    stored_array line = {from, .width = (int64_t)size_bytes, .lines = 1}, target = line;
    target.address = to;
    stage_lines(s, target, line);
}

/* ---- Elements ---- */

unsigned real_bytes(real_type type)
{
    static const unsigned char sizes[] = {
        [REAL_F32] = 4, [REAL_F64] = 8,  [REAL_F16] = 2,  [REAL_S8] = 1,
        [REAL_S32] = 4, [REAL_BF16] = 2, [REAL_E4M3] = 1, [REAL_E5M2] = 1};
    return (size_t)type < COUNT_OF(sizes) ? sizes[type] : 0;
}

static ptx_type minifloat_of(real_type type)
{
    if (real_bytes(type) == 1)
        return type == REAL_E4M3 ? TY_E4M3 : TY_E5M2;
    return type == REAL_F16 ? TY_F16 : TY_BF16;
}

typedef union {
    float f32;
    double f64;
    int8_t s8;
    int32_t s32;
    uint32_t bits;
} element;

static double value_at(const char *at, real_type type)
{
    element e = {.f64 = 0};
    memcpy(&e, at, real_bytes(type));
    switch (type) {
    case REAL_F32:
        return e.f32;
    case REAL_F64:
        return e.f64;
    case REAL_S8:
        return e.s8;
    case REAL_S32:
        return e.s32;
    default:
        return minifloat_value(minifloat_of(type), e.bits);
    }
}

static void put_value(char *at, real_type type, double value)
{
    element e = {.f64 = value};
    if (type == REAL_F32)
        e.f32 = (float)value;
    else if (type == REAL_S8)
        e.s8 = (int8_t)lrint(fmin(fmax(value, INT8_MIN), INT8_MAX));
    else if (type == REAL_S32)
        e.bits = (uint32_t)llrint(value);
    else if (type != REAL_F64)
        e.bits = minifloat_from_real(minifloat_of(type), value,
                                     real_bytes(type) == 1 ? ROUND_FINITE : ROUND_NEAREST);
    memcpy(at, &e, real_bytes(type));
}

/* ---- Arrays ---- */

static int64_t count_of(stored_array a)
{
    return MAX(a.width, 0) * MAX(a.lines, 0);
}

static bool can_stage(staging *s, stored_array a)
{
    if (!s->status && !real_bytes(a.type))
        staging_refuse(s, "cuBLAS for complex numbers, or for this type of element,");
    if (!s->status && a.lines > 1 && llabs(a.pitch) < a.width)
        s->status = BLAS_INVALID_VALUE;
    return !s->status;
}

static stored_array in_bytes(stored_array a)
{
    return (stored_array){a.address, .width = a.width * real_bytes(a.type), .lines = a.lines,
                          .pitch = llabs(a.pitch) * real_bytes(a.type)};
}

static stored_array dense_bytes(staging *s, stored_array a)
{
    a.address = arena_alloc(s->mem, (count_of(a) + 1) * real_bytes(a.type));
    a.pitch = a.width;
    return in_bytes(a);
}

static char *element_in(stored_array dense, stored_array a, int64_t i)
{
    return (char *)dense.address + (a.pitch < 0 ? count_of(a) - 1 - i : i) * real_bytes(a.type);
}

double *stage_zeros(staging *s, stored_array shape)
{
    return ARENA_ARRAY(s->mem, double, count_of(shape) + 1);
}

double *stage_in(staging *s, stored_array from)
{
    double *values = stage_zeros(s, from);
    if (!can_stage(s, from))
        return values;
    stored_array dense = dense_bytes(s, from);
    stage_lines(s, dense, in_bytes(from));
    for (int64_t i = 0; i < count_of(from); i++)
        values[i] = value_at(element_in(dense, from, i), from.type);
    return values;
}

void stage_out(staging *s, stored_array to, const double *values)
{
    if (!can_stage(s, to))
        return;
    stored_array dense = dense_bytes(s, to);
    for (int64_t i = 0; i < count_of(to); i++)
        put_value(element_in(dense, to, i), to.type, values[i]);
    stage_lines(s, in_bytes(to), dense);
}

double stage_scalar(staging *s, const void *address, real_type type)
{
    stored_array one = vector_at(address, type, 1, 1);
    if (!address && !s->status)
        s->status = BLAS_INVALID_VALUE;
    if (!can_stage(s, one))
        return 0;
    return s->has_device_scalars ? *stage_in(s, one) : value_at(address, type);
}

void stage_result(staging *s, void *address, real_type type, double value)
{
    if (s->has_device_scalars)
        stage_out(s, vector_at(address, type, 1, 1), &value);
    else if (!s->status)
        put_value(address, type, value);
}
