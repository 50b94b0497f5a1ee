/* Creates and describes CUDA arrays. */
#include "cpu/driver/array.h"

#include "cpu/driver/pages.h"
#include "cpu/failure.h"

enum { CUBE_FACES = 6 };

ptx_type array_channel_type(CUarray_format format, unsigned channels)
{
    static const ptx_type types[] = {
        [CU_AD_FORMAT_UNSIGNED_INT8] = TY_U8,   [CU_AD_FORMAT_SIGNED_INT8] = TY_S8,
        [CU_AD_FORMAT_UNSIGNED_INT16] = TY_U16, [CU_AD_FORMAT_SIGNED_INT16] = TY_S16,
        [CU_AD_FORMAT_UNSIGNED_INT32] = TY_U32, [CU_AD_FORMAT_SIGNED_INT32] = TY_S32,
        [CU_AD_FORMAT_HALF] = TY_F16,           [CU_AD_FORMAT_FLOAT] = TY_F32,
    };
    if ((size_t)format >= COUNT_OF(types)) {
        device_lacks("a packed, planar or compressed texture format");
        return TY_NONE;
    }
    return channels == 1 || channels == 2 || channels == 4 ? types[format] : TY_NONE;
}

static bool is_valid_shape(const CUDA_ARRAY3D_DESCRIPTOR *s)
{
    bool is_layered = s->Flags & CUDA_ARRAY3D_LAYERED;
    if (!s->Width || s->Width > MAX_TEXTURE_WIDTH || s->Height > MAX_TEXTURE_HEIGHT ||
        s->Depth > MAX_TEXTURE_DEPTH)
        return false;
    if (s->Flags & CUDA_ARRAY3D_CUBEMAP)
        return s->Width == s->Height && s->Depth &&
               (is_layered ? s->Depth % CUBE_FACES == 0 : s->Depth == CUBE_FACES);
    return is_layered ? s->Depth != 0 : s->Height || !s->Depth;
}

static size_t array_bytes(const struct CUarray_st *array)
{
    return array->row_bytes * array->rows * array->slices;
}

CUresult cuArray3DCreate_v2(CUarray *out, const CUDA_ARRAY3D_DESCRIPTOR *shape)
{
    ENTER_CONTEXT(ctx);
    REQUIRE(out && shape && is_valid_shape(shape));
    ptx_type type = array_channel_type(shape->Format, shape->NumChannels);
    REQUIRE(type != TY_NONE);
    struct CUarray_st array = {*shape, ctx};
    array.row_bytes = shape->Width * shape->NumChannels * ptx_type_bits(type) / 8;
    array.rows = MAX(shape->Height, 1);
    array.slices = MAX(shape->Depth, 1);
    array.memory = pages_alloc(array_bytes(&array), FOR_DEVICE);
    REQUIRE_OR(array.memory, CUDA_ERROR_OUT_OF_MEMORY);
    *out = handle_new(sizeof array, HANDLE_ARRAY);
    **out = array;
    VEC_PUSH(NULL, ctx->arrays, *out);
    return CUDA_SUCCESS;
}

CUresult cuArrayCreate_v2(CUarray *out, const CUDA_ARRAY_DESCRIPTOR *s)
{
    REQUIRE(s);
    return cuArray3DCreate_v2(
        out, &(CUDA_ARRAY3D_DESCRIPTOR){s->Width, s->Height, 0, s->Format, s->NumChannels});
}

static void array_free(CUarray array)
{
    VEC_DROP(array->ctx->arrays, array);
    pages_free(array->memory, array_bytes(array), FOR_DEVICE);
    handle_free(array);
}

CUresult cuArrayDestroy(CUarray array)
{
    ENTER_CONTEXT(ctx);
    TRY(cuCtxSynchronize());
    REQUIRE_HANDLE(array, HANDLE_ARRAY);
    array_free(array);
    return CUDA_SUCCESS;
}

void arrays_free_of(CUcontext ctx)
{
    while (ctx->arrays.count)
        array_free(VEC_LAST(ctx->arrays));
    VEC_FREE(ctx->arrays);
}

CUresult cuArray3DGetDescriptor_v2(CUDA_ARRAY3D_DESCRIPTOR *out, CUarray array)
{
    ENTER_HANDLE(array, HANDLE_ARRAY);
    ANSWER(out, array->shape);
}

CUresult cuArrayGetDescriptor_v2(CUDA_ARRAY_DESCRIPTOR *out, CUarray array)
{
    CUDA_ARRAY3D_DESCRIPTOR s;
    TRY(cuArray3DGetDescriptor_v2(&s, array));
    ANSWER(out, ((CUDA_ARRAY_DESCRIPTOR){s.Width, s.Height, s.Format, s.NumChannels}));
}
