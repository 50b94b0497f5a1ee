// Arrays, textures and surfaces. Every expectation holds on a GPU too.
#include <cmath>
#include <cstdio>
#include <cuda_runtime.h>
#include <numeric>

static int failures;

#define EXPECT(test) \
    ((test) ? 0 : (std::fprintf(stderr, "line %d: %s\n", __LINE__, #test), ++failures))
#define WORKS(call) EXPECT((call) == cudaSuccess)

__managed__ float4 answer;

// Runs an expression on the device, which sees the handle as `t`.
#define ON_DEVICE(handle, ...) \
    evaluate(handle, [] __device__(unsigned long long t) -> float4 { return {__VA_ARGS__}; })

template <class F> __global__ void apply(unsigned long long handle, F f)
{
    answer = f(handle);
}

template <class F> static float4 evaluate(unsigned long long handle, F f)
{
    apply<<<1, 1>>>(handle, f);
    WORKS(cudaDeviceSynchronize());
    return answer;
}

static bool near(float4 a, float4 b)
{
    bool same =
        std::fabs(a.x - b.x) + std::fabs(a.y - b.y) + std::fabs(a.z - b.z) + std::fabs(a.w - b.w) <
        1e-3;
    if (!same)
        std::fprintf(stderr, "got %g %g %g %g\n", a.x, a.y, a.z, a.w);
    return same;
}

// Element number i holds i.
static cudaResourceDesc counting_array(cudaExtent extent, unsigned flags = 0)
{
    float values[256];
    std::iota(values, values + 256, 0);
    cudaResourceDesc resource = {cudaResourceTypeArray};
    cudaChannelFormatDesc format = cudaCreateChannelDesc<float>();
    WORKS(cudaMalloc3DArray(&resource.res.array.array, &format, extent, flags));
    cudaMemcpy3DParms copy = {};
    copy.extent = {extent.width, extent.height ? extent.height : 1,
                   extent.depth ? extent.depth : 1};
    copy.srcPtr = {values, extent.width * sizeof(float), extent.width, copy.extent.height};
    copy.dstArray = resource.res.array.array;
    copy.kind = cudaMemcpyHostToDevice;
    WORKS(cudaMemcpy3D(&copy));
    return resource;
}

static cudaTextureObject_t texture_of(cudaResourceDesc resource, cudaTextureFilterMode filter,
                                      cudaTextureAddressMode edge = cudaAddressModeClamp,
                                      bool scaled = false)
{
    cudaTextureDesc sampling = {{edge, edge, edge}, filter};
    sampling.normalizedCoords = scaled;
    sampling.borderColor[0] = 100;
    cudaTextureObject_t texture = 0;
    WORKS(cudaCreateTextureObject(&texture, &resource, &sampling, nullptr));
    return texture;
}

static void edges()
{
    const struct {
        cudaTextureAddressMode edge;
        float4 expected;
    } cases[] = {{cudaAddressModeClamp, {0, 1, 3, 3}},
                 {cudaAddressModeWrap, {2, 1, 0, 1}},
                 {cudaAddressModeMirror, {1, 1, 3, 2}},
                 {cudaAddressModeBorder, {100, 1, 100, 100}}};
    cudaResourceDesc line = counting_array({4});
    for (auto c : cases) {
        cudaTextureObject_t texture = texture_of(line, cudaFilterModePoint, c.edge, true);
        EXPECT(near(ON_DEVICE(texture, tex1D<float>(t, -0.3f), tex1D<float>(t, 0.3f),
                              tex1D<float>(t, 1.1f), tex1D<float>(t, 1.3f)),
                    c.expected));
        WORKS(cudaDestroyTextureObject(texture));
    }
    WORKS(cudaFreeArray(line.res.array.array));
}

static void geometries()
{
    auto plane = texture_of(counting_array({4, 4}, cudaArrayTextureGather), cudaFilterModeLinear);
    EXPECT(near(ON_DEVICE(plane, tex2D<float>(t, 1.5f, 2.5f), tex2D<float>(t, 1.75f, 1),
                          tex2D<float>(t, -9, 9), tex2DLod<float>(t, 2, 2, 0)),
                {9, 3.25, 12, 7.5}));
    EXPECT(near(ON_DEVICE(plane, tex2Dgather<float4>(t, 2, 2)), {9, 10, 6, 5}));
    auto volume = texture_of(counting_array({4, 3, 2}), cudaFilterModeLinear);
    EXPECT(near(ON_DEVICE(volume, tex3D<float>(t, 1, 1, 1), tex3D<float>(t, 9, 9, 9)), {8.5, 23}));
    auto layers = texture_of(counting_array({4, 3, 2}, cudaArrayLayered), cudaFilterModePoint);
    EXPECT(near(ON_DEVICE(layers, tex2DLayered<float>(t, 1, 2, 1), tex2DLayered<float>(t, 0, 0, 7)),
                {21, 12}));
    auto cube = texture_of(counting_array({2, 2, 6}, cudaArrayCubemap), cudaFilterModePoint,
                           cudaAddressModeClamp, true);
    EXPECT(near(ON_DEVICE(cube, texCubemap<float>(t, 2, 1, -1), texCubemap<float>(t, -1, -2, -1),
                          texCubemap<float>(t, 1, 1, 2), texCubemap<float>(t, 1, -1, -2)),
                {1, 14, 17, 22}));
}

static void linear_memory()
{
    const signed char bytes[64] = {127, -128, 0, 64, 5};
    cudaResourceDesc resource = {cudaResourceTypeLinear};
    resource.res.linear = {nullptr, cudaCreateChannelDesc<char4>(), 8};
    WORKS(cudaMalloc(&resource.res.linear.devPtr, sizeof bytes));
    WORKS(cudaMemcpy(resource.res.linear.devPtr, bytes, sizeof bytes, cudaMemcpyDefault));
    EXPECT(
        near(ON_DEVICE(texture_of(resource, cudaFilterModePoint), 1.f * tex1Dfetch<char4>(t, 0).y,
                       1.f * tex1Dfetch<char4>(t, 1).x, 1.f * tex1Dfetch<char4>(t, 2).x),
             {-128, 5}));

    resource.resType = cudaResourceTypePitch2D;
    resource.res.pitch2D = {resource.res.linear.devPtr, cudaCreateChannelDesc<char4>(), 2, 2, 32};
    cudaTextureDesc sampling = {{}, cudaFilterModePoint, cudaReadModeNormalizedFloat};
    cudaTextureObject_t texture;
    WORKS(cudaCreateTextureObject(&texture, &resource, &sampling, nullptr));
    EXPECT(near(ON_DEVICE(texture, tex2D<float4>(t, 0, 0)), {1, -1, 0, 64 / 127.f}));
}

static void surfaces_and_copies()
{
    cudaResourceDesc resource = counting_array({4, 3}, cudaArraySurfaceLoadStore);
    cudaArray_t array = resource.res.array.array;
    cudaSurfaceObject_t surface;
    WORKS(cudaCreateSurfaceObject(&surface, &resource));
    EXPECT(near(ON_DEVICE(surface, surf2Dread<float>(t, 8, 1),
                          surf2Dread<float>(t, 40, 9, cudaBoundaryModeClamp),
                          surf2Dread<float>(t, 16, 0, cudaBoundaryModeZero),
                          (surf2Dwrite(-1.f, t, 4, 2), 0.f)),
                {6, 11, 0}));
    float4 back;
    WORKS(cudaMemcpy2DFromArray(&back, 8, array, 4, 1, 8, 2, cudaMemcpyDeviceToHost));
    EXPECT(near(back, {5, 6, -1, 10}));
    WORKS(cudaMemcpyToArray(array, 12, 0, &back, sizeof back, cudaMemcpyHostToDevice));
    WORKS(cudaMemcpyFromArray(&back, array, 8, 0, sizeof back, cudaMemcpyDeviceToHost));
    EXPECT(near(back, {2, 5, 6, -1}));
    EXPECT(cudaMemcpy2DToArray(array, 4, 0, &back, 16, 16, 1, cudaMemcpyDefault) ==
           cudaErrorInvalidValue);

    cudaChannelFormatDesc three = {8, 8, 8, 0, cudaChannelFormatKindSigned};
    EXPECT(cudaMallocArray(&array, &three, 4, 4) == cudaErrorInvalidChannelDescriptor);
    apply<<<1, 1>>>(surface, [] __device__(unsigned long long t) -> float4 {
        return {surf2Dread<float>(t, 16, 0, cudaBoundaryModeTrap)};
    });
    EXPECT(cudaDeviceSynchronize() == cudaErrorIllegalAddress);
}

int main()
{
    edges();
    geometries();
    linear_memory();
    surfaces_and_copies();
    return failures;
}
