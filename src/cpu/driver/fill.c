/* Memsets. Every kind is a case of the two-dimensional one. */
#include "cpu/driver/pages.h"
#include "cpu/driver/stream.h"

static CUresult check_fill(const CUDA_MEMSET_NODE_PARAMS *f)
{
    REQUIRE(f->elementSize == 1 || f->elementSize == 2 || f->elementSize == 4);
    REQUIRE(f->width && f->height && f->dst % f->elementSize == 0);
    size_t row_bytes, span_bytes;
    REQUIRE(!__builtin_mul_overflow(f->width, f->elementSize, &row_bytes));
    REQUIRE(f->height == 1 || (f->pitch >= row_bytes && f->pitch % f->elementSize == 0));
    REQUIRE(!__builtin_mul_overflow(f->pitch, f->height - 1, &span_bytes));
    REQUIRE(!__builtin_add_overflow(span_bytes, row_bytes, &span_bytes));
    REQUIRE(memory_is_usable(f->dst, span_bytes, true));
    return CUDA_SUCCESS;
}

CUresult work_make_fill(work *w, const CUDA_MEMSET_NODE_PARAMS *f, CUcontext ctx)
{
    TRY(check_fill(f));
    REQUIRE(device_may_copy(ctx->device, f->dst));
    *w = (work){CU_GRAPH_NODE_TYPE_MEMSET, .fill = *f};
    return CUDA_SUCCESS;
}

static void fill_row(void *row, const CUDA_MEMSET_NODE_PARAMS *f)
{
    if (f->elementSize == 1)
        memset(row, f->value, f->width);
    else if (f->elementSize == 2)
        for (size_t i = 0; i < f->width; i++)
            ((uint16_t *)row)[i] = f->value;
    else
        for (size_t i = 0; i < f->width; i++)
            ((uint32_t *)row)[i] = f->value;
}

CUresult fill_run(const CUDA_MEMSET_NODE_PARAMS *f)
{
    TRY(check_fill(f));
    unsigned lock_depth = pages_begin_use();
    for (size_t y = 0; y < f->height; y++)
        fill_row(pointer_at(f->dst + y * f->pitch), f);
    pages_end_use(lock_depth);
    return CUDA_SUCCESS;
}

/* Even a synchronous memset holds the host up only if the host can see the memory. */
static CUresult fill(CUDA_MEMSET_NODE_PARAMS f, CUstream stream, bool is_synchronous)
{
    ENTER_STREAM(stream);
    if (!f.width || !f.height)
        return CUDA_SUCCESS;
    work w;
    TRY(work_make_fill(&w, &f, stream->ctx));
    memory_kind kind = allocation_at(f.dst)->kind;
    bool waits = is_synchronous && kind != MEMORY_DEVICE && kind != MEMORY_MAPPED;
    return stream_submit(stream, &w, waits ? SUBMIT_BLOCKING : SUBMIT_ASYNC);
}

/* The four calls for one width of element. */
#define MEMSETS(bits, type)                                                                    \
    CUresult cuMemsetD2D##bits##Async(CUdeviceptr to, size_t pitch, type value, size_t width,  \
                                      size_t height, CUstream stream)                          \
    {                                                                                          \
        return fill((CUDA_MEMSET_NODE_PARAMS){to, pitch, value, sizeof value, width, height},  \
                    stream, false);                                                            \
    }                                                                                          \
    CUresult cuMemsetD2D##bits##_v2(CUdeviceptr to, size_t pitch, type value, size_t width,    \
                                    size_t height)                                             \
    {                                                                                          \
        return fill((CUDA_MEMSET_NODE_PARAMS){to, pitch, value, sizeof value, width, height},  \
                    NULL, true);                                                               \
    }                                                                                          \
    CUresult cuMemsetD##bits##Async(CUdeviceptr to, type value, size_t count, CUstream stream) \
    {                                                                                          \
        return cuMemsetD2D##bits##Async(to, 0, value, count, 1, stream);                       \
    }                                                                                          \
    CUresult cuMemsetD##bits##_v2(CUdeviceptr to, type value, size_t count)                    \
    {                                                                                          \
        return cuMemsetD2D##bits##_v2(to, 0, value, count, 1);                                 \
    }

MEMSETS(8, unsigned char)
MEMSETS(16, unsigned short)
MEMSETS(32, unsigned)
