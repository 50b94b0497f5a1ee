"""Launches a kernel from Python through the driver's own functions. Usage: SCENE BUILD_FOLDER"""

import ctypes
import sys
import threading
from ctypes import byref, c_char_p, c_int, c_size_t, c_void_p

scene, folder = sys.argv[1:3]
N = 100
SOURCE = b'extern "C" __global__ void fill(int *to)\n{\n    to[threadIdx.x] = 7;\n}\n'

cuda = ctypes.CDLL("libcuda.so.1")
torch = ctypes.CDLL(folder + "/libc10_cuda.so")
torch.tensor_new.restype = c_void_p
context, module, kernel = c_void_p(), c_void_p(), c_void_p()
assert cuda.cuInit(0) == 0
assert cuda.cuDeviceGetCount(byref(c_int())) == 0
assert cuda.cuDevicePrimaryCtxRetain(byref(context), 0) == 0
assert cuda.cuCtxSetCurrent(context) == 0


def compile_cubin(library):
    """With RTLD_GLOBAL and the process's own handle, calls go where a linked program's would."""
    ctypes.CDLL(library, ctypes.RTLD_GLOBAL)
    nvrtc, program, size = ctypes.CDLL(None), c_void_p(), c_size_t()
    assert nvrtc.nvrtcCreateProgram(byref(program), SOURCE, b"made.cu", 0, None, None) == 0
    assert nvrtc.nvrtcCompileProgram(program, 1, (c_char_p * 1)(b"-arch=sm_90")) == 0
    assert nvrtc.nvrtcGetCUBINSize(program, byref(size)) == 0
    cubin = ctypes.create_string_buffer(size.value)
    assert nvrtc.nvrtcGetCUBIN(program, cubin) == 0
    return cubin


def link(ptx):
    state, output, size = c_void_p(), c_void_p(), c_size_t()
    assert cuda.cuLinkCreate_v2(0, None, None, byref(state)) == 0
    assert cuda.cuLinkAddData_v2(state, 1, ptx, c_size_t(len(ptx) + 1), b"", 0, None, None) == 0
    assert cuda.cuLinkComplete(state, byref(output), byref(size)) == 0
    copy = ctypes.string_at(output, size.value)
    assert cuda.cuLinkDestroy(state) == 0
    return copy


with open(folder + "/fill.ptx", "rb") as file:
    image = file.read()
image = (
    compile_cubin(sys.argv[3]) if scene == "nvrtc" else link(image) if scene == "link" else image
)
assert cuda.cuModuleLoadData(byref(module), image) == 0
assert cuda.cuModuleGetFunction(byref(kernel), module, b"fill") == 0


def fill(tensor, count):
    assert cuda.cuCtxSetCurrent(context) == 0
    arguments = (c_void_p * 1)(ctypes.addressof(tensor))
    assert not cuda.cuLaunchKernel(kernel, 1, 1, 1, count, 1, 1, 0, None, arguments, None)  # launch


def größe():
    return c_void_p(torch.tensor_new(c_size_t(4 * N)))  # allocation


assert torch.tensor_new(c_size_t(1 << 30)) is None, "an exception passes through warpsan"
tensor = größe()
assert ctypes.c_int64.in_dll(torch, "reported_bytes").value == 512, "the profiler is still told"
if scene == "gaps":
    for size in 512, 1000, 1 << 18:
        before = ctypes.c_int64.in_dll(torch, "reported_bytes").value
        first, second = (torch.tensor_new(c_size_t(size)) for _ in range(2))
        print(second - first, (ctypes.c_int64.in_dll(torch, "reported_bytes").value - before) // 2)
    excess = (ctypes.c_int64 * 12)()
    ctypes.CDLL(None).warpsan_torch_gaps(0, excess)
    print(*excess[:4])
if scene == "freed":
    torch.tensor_delete(tensor, c_size_t(4 * N))  # free
if scene == "backward":
    torch.tensor_backward.restype = ctypes.c_bool
    assert not torch.tensor_backward(context, None, tensor, N), "a pass that throws is forgotten"
    assert torch.tensor_backward(context, kernel, tensor, N + 1)  # backward
else:
    count = N if scene in ("valid", "freed", "gaps") else N + 1
    worker = threading.Thread(target=fill, args=(tensor, count))
    worker.start()
    worker.join()
assert cuda.cuCtxSynchronize() == 0
