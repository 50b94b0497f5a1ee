// Has the name and the depth of Kokkos's headers: many frames on each side of the user's.
namespace Kokkos {

template <int depth, class T> __device__ __forceinline__ void store(T *at)
{
    if constexpr (depth)
        store<depth - 1>(at);
    else
        *at = 1; // library's line
}

template <class F> __global__ void run(F body) { body(threadIdx.x); }

template <int depth = 40, class F> void parallel_for(int count, F body)
{
    if constexpr (depth)
        parallel_for<depth - 1>(count, body);
    else
        run<<<1, count>>>(body);
}

} // namespace Kokkos
