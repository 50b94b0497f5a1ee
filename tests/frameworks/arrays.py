"""Uses the arrays of a mock framework. Usage: cupy|xla|rmm|kokkos|unknown SCENE [EARLIER_ARRAYS]"""

import ctypes
import os
import sys
from ctypes import byref, c_size_t, c_uint64, c_void_p

framework, scene = sys.argv[1:3]
N, POOL_BYTES = 128, 2 << 20

if framework == "xla":
    import jax  # noqa: F401
pool = ctypes.CDLL(os.path.abspath("librmm.so"))
pool.pool_take.restype = pool.xla_new.restype = pool.rmm_new.restype = c_uint64
cuda = ctypes.CDLL("libcuda.so.1")
context, module, kernel, memory = c_void_p(), c_void_p(), c_void_p(), c_uint64()
assert not cuda.cuInit(0)
assert not cuda.cuDevicePrimaryCtxRetain(byref(context), 0)
assert not cuda.cuCtxSetCurrent(context)
assert not cuda.cuModuleLoad(byref(module), b"fill.ptx")
assert not cuda.cuModuleGetFunction(byref(kernel), module, b"fill")


def fill(address, count=N):
    pointer = c_uint64(address)
    arguments = (c_void_p * 1)(ctypes.addressof(pointer))
    assert not cuda.cuLaunchKernel(kernel, 1, 1, 1, count, 1, 1, 0, None, arguments, None)
    assert not cuda.cuCtxSynchronize()


def map_memory():
    """As XLA gets its pool."""
    size, handle, on_device = c_size_t(POOL_BYTES), c_uint64(), ctypes.c_int * 8
    assert not cuda.cuMemCreate(byref(handle), size, on_device(1, 0, 1, 0), c_uint64())
    assert not cuda.cuMemAddressReserve(byref(memory), size, c_size_t(), c_uint64(), c_uint64())
    assert not cuda.cuMemMap(memory, size, c_size_t(), handle, c_uint64())
    assert not cuda.cuMemSetAccess(memory, size, on_device(1, 0, 3), c_size_t(1))


class LibraryArray:
    def __init__(self):
        self.ptr = getattr(pool, f"{framework}_new")(c_size_t(4 * N))

    def __del__(self):
        getattr(pool, f"{framework}_delete")(c_uint64(self.ptr))


def new_array():
    if framework != "cupy":
        return LibraryArray()
    import cupy

    cupy.cuda.library = pool
    return cupy.cuda.get_allocator()(4 * N)


def use_pool():
    pool.pool_start(memory)
    for _ in range(int(sys.argv[3])):
        new_array()
    if framework == "xla":
        pool.xla_compute.restype = c_uint64
        temporaries = [pool.xla_compute(c_size_t(4 * N)) for _ in range(10)]
        assert len(set(temporaries[:3])) == 3 and len(set(temporaries[3:])) == 1
    first, second = new_array(), new_array()
    stale = first.ptr
    del first
    for _ in range(20):
        new_array()
    third = new_array()
    assert pool.pool_used() == 2
    fill(stale if scene == "stale" else third.ptr, N + (scene == "overrun"))
    fill(second.ptr)
    last = ctypes.c_int()
    assert not cuda.cuMemcpyDtoH_v2(byref(last), c_uint64(second.ptr + 4 * N - 4), c_size_t(4))
    assert last.value == 7
    del second, third
    assert pool.pool_used() == 0


def use_view():
    class Space(ctypes.Structure):
        _fields_ = [("name", ctypes.c_char * 64)]

    view, header_bytes = c_uint64(), 128
    assert not cuda.cuMemAlloc_v2(byref(view), c_size_t(header_bytes + 4 * N))
    tool = ctypes.CDLL(os.environ["KOKKOS_TOOLS_LIBS"])
    tool.kokkosp_allocate_data(Space(b"Cuda"), b"pressure", view, c_uint64(4 * N))
    assert not cuda.cuMemsetD8_v2(view, 0, c_size_t(header_bytes))
    if scene == "stale":
        assert not cuda.cuMemFree_v2(view)
    fill(view.value + header_bytes, N + (scene == "overrun"))


if framework == "xla":
    map_memory()
else:
    assert not cuda.cuMemAlloc_v2(byref(memory), c_size_t(POOL_BYTES))
if framework == "kokkos":
    use_view()
elif framework == "unknown":
    for offset in scene.split():
        fill(memory.value + int(offset))
else:
    use_pool()
if framework == "xla":
    assert not cuda.cuMemUnmap(memory, c_size_t(POOL_BYTES))
else:
    assert not cuda.cuMemFree_v2(memory)
assert not cuda.cuMemAlloc_v2(byref(memory), c_size_t(1))  # for one more self-check
