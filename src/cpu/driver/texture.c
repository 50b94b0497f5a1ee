/* Texture and surface objects. Each has a page to itself, which kernels may read but not write. */
#include "cpu/driver/array.h"
#include "cpu/driver/pages.h"
#include "cpu/driver/queue.h"
#include "cpu/failure.h"

#include <math.h>
#include <sys/mman.h>

typedef struct texture {
    exec_texture unit; /* first, since its address is the handle */
    CUcontext ctx;
} texture;

static CUresult describe_array(CUarray array, exec_texture *out)
{
    REQUIRE_HANDLE(array, HANDLE_ARRAY);
    *out = (exec_texture){.address = address_of(array->memory),
                          .row_bytes = array->row_bytes,
                          .size = {array->shape.Width, array->rows, array->slices},
                          .type = array_channel_type(array->shape.Format, array->shape.NumChannels),
                          .channels = array->shape.NumChannels};
    return CUDA_SUCCESS;
}

/* Without a width, the row is full. */
static CUresult describe_memory(exec_texture t, CUarray_format format, size_t width, size_t height,
                                exec_texture *out)
{
    t.type = array_channel_type(format, t.channels);
    REQUIRE(t.type != TY_NONE && t.address && t.address % TEXTURE_PITCH_UNIT_BYTES == 0);
    size_t fitting = t.row_bytes / (t.channels * ptx_type_bits(t.type) / 8);
    width = width ? width : fitting;
    REQUIRE(width && width <= MIN(fitting, MAX_LINEAR_TEXTURE_WIDTH));
    REQUIRE(height && height <= MAX_TEXTURE_HEIGHT);
    *out = t;
    out->size[0] = width;
    out->size[1] = height;
    out->size[2] = 1;
    return CUDA_SUCCESS;
}

static CUresult describe_resource(const CUDA_RESOURCE_DESC *r, exec_texture *out)
{
    if (r->resType == CU_RESOURCE_TYPE_ARRAY)
        return describe_array(r->res.array.hArray, out);
    if (r->resType == CU_RESOURCE_TYPE_LINEAR) {
        exec_texture t = {.address = r->res.linear.devPtr,
                          .row_bytes = r->res.linear.sizeInBytes,
                          .channels = r->res.linear.numChannels};
        return describe_memory(t, r->res.linear.format, 0, 1, out);
    }
    REQUIRE(r->resType == CU_RESOURCE_TYPE_PITCH2D && r->res.pitch2D.width);
    REQUIRE(r->res.pitch2D.pitchInBytes % TEXTURE_PITCH_UNIT_BYTES == 0);
    exec_texture t = {.address = r->res.pitch2D.devPtr,
                      .row_bytes = r->res.pitch2D.pitchInBytes,
                      .channels = r->res.pitch2D.numChannels};
    return describe_memory(t, r->res.pitch2D.format, r->res.pitch2D.width, r->res.pitch2D.height,
                           out);
}

/* A colour is rounded to what a texel could hold. */
static void describe_border(const CUDA_TEXTURE_DESC *s, exec_texture *t)
{
    memcpy(t->border, s->borderColor, sizeof t->border);
    if (!(t->flags & EXEC_TEXTURE_SCALES_VALUES))
        return;
    bool is_signed = ptx_type_classify(t->type) == CLASS_SIGNED;
    float steps = ldexpf(1, (int)ptx_type_bits(t->type) - is_signed) - 1;
    for (size_t i = 0; i < COUNT_OF(t->border); i++) {
        float colour = fmaxf(fminf(s->borderColor[i], 1), is_signed ? -1 : 0);
        colour = (ceilf(colour * steps - 0.5F) + 0.0F) / steps;
        memcpy(&t->border[i], &colour, sizeof colour);
    }
}

static CUresult describe_sampling(const CUDA_TEXTURE_DESC *s, const CUDA_RESOURCE_DESC *r,
                                  exec_texture *t)
{
    static const exec_texture_edge edges[] = {[CU_TR_ADDRESS_MODE_WRAP] = EXEC_EDGE_WRAP,
                                              [CU_TR_ADDRESS_MODE_CLAMP] = EXEC_EDGE_CLAMP,
                                              [CU_TR_ADDRESS_MODE_MIRROR] = EXEC_EDGE_MIRROR,
                                              [CU_TR_ADDRESS_MODE_BORDER] = EXEC_EDGE_BORDER};
    bool is_cube = r->resType == CU_RESOURCE_TYPE_ARRAY &&
                   r->res.array.hArray->shape.Flags & CUDA_ARRAY3D_CUBEMAP;
    for (size_t axis = 0; axis < 3; axis++) {
        REQUIRE((size_t)s->addressMode[axis] < COUNT_OF(edges));
        t->edges[axis] = edges[s->addressMode[axis]];
    }
    if (!(s->flags & CU_TRSF_READ_AS_INTEGER) && ptx_type_is_integer(t->type) &&
        ptx_type_bits(t->type) < 32)
        t->flags |= EXEC_TEXTURE_SCALES_VALUES;
    describe_border(s, t);
    if (s->flags & CU_TRSF_NORMALIZED_COORDINATES || is_cube)
        t->flags |= EXEC_TEXTURE_SCALES_COORDINATES;
    bool gives_floats = t->flags & EXEC_TEXTURE_SCALES_VALUES || !ptx_type_is_integer(t->type);
    if (s->filterMode == CU_TR_FILTER_MODE_LINEAR && gives_floats)
        t->flags |= EXEC_TEXTURE_BLENDS;
    return CUDA_SUCCESS;
}

static CUresult publish(const texture *t, handle_kind kind, unsigned long long *out)
{
    texture *page = pages_reserve(EXEC_PAGE_BYTES, EXEC_PAGE_BYTES, 0);
    REQUIRE_OR(page, CUDA_ERROR_OUT_OF_MEMORY);
    if (mprotect(page, EXEC_PAGE_BYTES, PROT_READ | PROT_WRITE) != 0) {
        pages_retire(page, EXEC_PAGE_BYTES);
        return CUDA_ERROR_OUT_OF_MEMORY;
    }
    *page = *t;
    *out = page->unit.handle = address_of(page);
    exec_memory_map(pages_visible(), address_of(page), EXEC_PAGE_BYTES, false);
    handle_add(page, kind);
    VEC_PUSH(NULL, t->ctx->textures, page);
    return CUDA_SUCCESS;
}

static void texture_free(texture *t)
{
    VEC_DROP(t->ctx->textures, t);
    handle_remove(t);
    exec_memory_unmap(pages_visible(), address_of(t), EXEC_PAGE_BYTES, false);
    pages_retire(t, EXEC_PAGE_BYTES);
}

void textures_free_of(CUcontext ctx)
{
    while (ctx->textures.count)
        texture_free(VEC_LAST(ctx->textures));
    VEC_FREE(ctx->textures);
}

CUresult cuTexObjectCreate(CUtexObject *out, const CUDA_RESOURCE_DESC *resource,
                           const CUDA_TEXTURE_DESC *sampling, const CUDA_RESOURCE_VIEW_DESC *view)
{
    ENTER_CONTEXT(ctx);
    REQUIRE(out && resource && sampling);
    if (view || sampling->flags & (CU_TRSF_SRGB | CU_TRSF_SEAMLESS_CUBEMAP)) {
        device_lacks("a texture with a resource view, sRGB colours or seamless faces");
        return CUDA_ERROR_NOT_SUPPORTED;
    }
    texture t = {.ctx = ctx};
    TRY(describe_resource(resource, &t.unit));
    TRY(describe_sampling(sampling, resource, &t.unit));
    return publish(&t, HANDLE_TEXTURE, out);
}

CUresult cuSurfObjectCreate(CUsurfObject *out, const CUDA_RESOURCE_DESC *resource)
{
    ENTER_CONTEXT(ctx);
    REQUIRE(out && resource && resource->resType == CU_RESOURCE_TYPE_ARRAY);
    texture t = {.ctx = ctx};
    TRY(describe_resource(resource, &t.unit));
    return publish(&t, HANDLE_SURFACE, out);
}

/* Programs destroy an object right after launching its last user, so this waits. */
static CUresult destroy(unsigned long long handle, handle_kind kind)
{
    ENTER_CONTEXT(ctx);
    if (!handle)
        return CUDA_SUCCESS;
    queue_wait_context(ctx);
    REQUIRE(handle_is(pointer_at(handle), kind));
    texture_free(pointer_at(handle));
    return CUDA_SUCCESS;
}

CUresult cuTexObjectDestroy(CUtexObject handle)
{
    return destroy(handle, HANDLE_TEXTURE);
}

CUresult cuSurfObjectDestroy(CUsurfObject handle)
{
    return destroy(handle, HANDLE_SURFACE);
}
