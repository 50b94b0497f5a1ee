"""The seeded calls of exact.py whose operands are given by descriptors and plans."""

import ctypes
import functools
import os
import struct
from ctypes import byref, c_double, c_float, c_int, c_int64, c_void_p

from exact_memory import driver, made, must, words

FILES = {
    "cuBLAS": ("libcublas.so", "cublasCreate_v2"),
    "cuBLASLt": ("libcublasLt.so", "cublasLtCreate"),
    "cuDNN": ("libcudnn.so", "cudnnCreate"),
    "cuFFT": ("libcufft.so", None),
    "cuRAND": ("libcurand.so", "curandCreateGenerator", 100),
    "cuSOLVER": ("libcusolver.so", "cusolverDnCreate"),
    "cuSPARSE": ("libcusparse.so", "cusparseCreate"),
    "NCCL": ("libnccl.so", "ncclCommInitAll", 1, 0),
}
ONE = byref(c_float(1))
FLOAT = 0
CALLS = {}


@functools.cache
def library(name):
    driver()
    os.environ.update(NCCL_SOCKET_IFNAME="lo", NCCL_IB_DISABLE="1", NCCL_RAS_ENABLE="0")
    return ctypes.CDLL(FILES[name][0])


@functools.cache
def handle_of(name):
    _, create, *arguments = FILES[name]
    handle = made(getattr(library(name), create), *arguments)
    if name == "cuBLAS":  # so that scalars are operands too
        must(library(name).cublasSetPointerMode_v2, handle, 1)
    return handle


def calls(*variants):
    def register(run):
        for variant in variants:
            CALLS[f"{run.__name__} {variant}"] = functools.partial(run, variant)

    return register


def array(kind, values):
    return (kind * len(values))(*values)


def packed(values):
    return struct.pack(f"{len(values)}i", *values)


@calls("plain", "batched", "rows", "bias", "gelu", "relu")
def cublaslt_matmul(variant, rng, memory, invoke):
    lt = library("cuBLASLt")
    m, n, k = (8 * rng.randint(2, 6) for _ in range(3))

    def layout(rows, columns):
        made_layout = made(lt.cublasLtMatrixLayoutCreate, FLOAT, rows, columns, 56)
        attributes = {"batched": {5: c_int(3), 6: c_int64(4096)}, "rows": {1: c_int(1)}}
        for which, value in attributes.get(variant, {}).items():
            must(
                lt.cublasLtMatrixLayoutSetAttribute,
                made_layout,
                which,
                byref(value),
                ctypes.sizeof(value),
            )
        return made_layout

    matmul = made(lt.cublasLtMatmulDescCreate, 77, FLOAT)
    attributes = {7: c_int({"bias": 4, "gelu": 164, "relu": 134}.get(variant, 1))}
    if attributes[7].value & 4:
        attributes[8] = c_int64(memory("bias"))
    if attributes[7].value & 128:
        attributes |= {11: c_int64(memory("aux")), 12: c_int64(128)}
    for which, value in attributes.items():
        must(lt.cublasLtMatmulDescSetAttribute, matmul, which, byref(value), ctypes.sizeof(value))
    inputs = [
        ONE,
        memory("A"),
        layout(m, k),
        memory("B"),
        layout(k, n),
        ONE,
        memory("C"),
        layout(m, n),
    ]
    rest = [memory("D"), layout(m, n), 0, memory("workspace"), 1 << 20, 0]
    return invoke(lt.cublasLtMatmul, *words([handle_of("cuBLASLt"), matmul, *inputs, *rest]))


@calls(
    *(
        f"{kind} {rank} {layout}"
        for kind in ("R2C", "C2R", "C2C", "D2Z", "Z2D", "Z2Z")
        for rank in (1, 2, 3)
        for layout in ("basic", "advanced")
    )
)
def cufft(variant, rng, memory, invoke):
    fft = library("cuFFT")
    kind, rank, layout = variant.split()
    code = {"R2C": 0x2A, "C2R": 0x2C, "C2C": 0x29, "D2Z": 0x6A, "Z2D": 0x6C, "Z2Z": 0x69}[kind]
    sizes = [rng.choice((4, 6, 8)) for _ in range(int(rank))]
    side = [array(c_int, [10] * len(sizes)), 2, 2400] if layout == "advanced" else [0, 1, 0]
    plan = made(
        fft.cufftPlanMany, len(sizes), array(c_int, sizes), *side, *side, code, 3, kind=c_int
    )
    return invoke(
        getattr(fft, f"cufftExec{kind}"), *words([plan, memory("idata"), memory("odata"), 1])
    )


@calls("AllReduce", "Reduce", "Broadcast", "AllGather", "ReduceScatter")
def nccl(variant, rng, memory, invoke):
    extra = {
        "AllReduce": [4],
        "Reduce": [4, 0],
        "Broadcast": [0],
        "AllGather": [],
        "ReduceScatter": [4],
    }
    count, kind = rng.randint(100, 999), rng.choice((6, 7, 8))
    arguments = [
        memory("send"),
        memory("receive"),
        count,
        kind,
        *extra[variant],
        handle_of("NCCL"),
        0,
    ]
    return invoke(getattr(library("NCCL"), f"nccl{variant}"), *words(arguments))


def sparse_matrix(form, size, memory):
    """A square one, with its diagonal."""
    sparse, diagonal = library("cuSPARSE"), list(range(size))
    major = memory("major", packed(diagonal if form == "Coo" else [*diagonal, size]))
    arrays = [major, memory("minor", packed(diagonal)), memory("values")]
    types = [2] if form == "Coo" else [2, 2]
    return made(
        getattr(sparse, f"cusparseCreate{form}"), size, size, size, *arrays, *types, 0, FLOAT
    )


@calls(
    *(
        f"{name} {form}"
        for name in ("SpMV", "SpMM", "SparseToDense")
        for form in ("Csr", "Csc", "Coo")
    ),
    "SDDMM Csr",
)
def cusparse(variant, rng, memory, invoke):
    sparse, (name, form) = library("cuSPARSE"), variant.split()
    size, order = rng.randint(20, 60), rng.choice((1, 2))

    def dense(operand):
        if name == "SpMV":
            return made(sparse.cusparseCreateDnVec, size, memory(operand), FLOAT)
        return made(sparse.cusparseCreateDnMat, size, size, 64, memory(operand), FLOAT, order)

    a, b = sparse_matrix(form, size, memory), dense("B")
    if name == "SparseToDense":
        arguments = [a, b, 0]
    elif name == "SDDMM":
        arguments = [0, 0, ONE, b, dense("C"), ONE, a, FLOAT, 0]
    else:
        arguments = [*[0] * (1 if name == "SpMV" else 2), ONE, a, b, ONE, dense("C"), FLOAT, 0]
    arguments = [handle_of("cuSPARSE"), *arguments, memory("buffer")]
    return invoke(getattr(sparse, f"cusparse{name}"), *words(arguments))


def tensor(*sizes):
    descriptor = made(library("cuDNN").cudnnCreateTensorDescriptor)
    must(library("cuDNN").cudnnSetTensor4dDescriptor, descriptor, 0, FLOAT, *sizes)
    return descriptor


@calls("ConvolutionForward", "ConvolutionBackwardData", "ConvolutionBackwardFilter")
def cudnn_convolution(variant, rng, memory, invoke):
    dnn = library("cuDNN")
    n, c, k, size = 2, 4 * rng.randint(1, 3), 4 * rng.randint(1, 3), rng.randint(6, 12)
    weights, how = made(dnn.cudnnCreateFilterDescriptor), made(dnn.cudnnCreateConvolutionDescriptor)
    must(dnn.cudnnSetFilter4dDescriptor, weights, FLOAT, 0, k, c, 3, 3)
    must(dnn.cudnnSetConvolution2dDescriptor, how, 0, 0, 1, 1, 1, 1, 1, FLOAT)
    x, w = [tensor(n, c, size, size), memory("x")], [weights, memory("w")]
    y = [tensor(n, k, size - 2, size - 2), memory("y")]
    inputs, output = {"ConvolutionForward": (x + w, y), "ConvolutionBackwardData": (w + y, x)}.get(
        variant, (x + y, w)
    )
    arguments = [
        handle_of("cuDNN"),
        ONE,
        *inputs,
        how,
        0,
        memory("workspace"),
        1 << 20,
        ONE,
        *output,
    ]
    return invoke(getattr(dnn, f"cudnn{variant}"), *words(arguments))


@calls("SoftmaxForward", "AddTensor", "TransformTensor", "BatchNormalizationForwardTraining")
def cudnn(variant, rng, memory, invoke):
    sizes = [rng.randint(2, 9) for _ in range(4)]
    x, y = [tensor(*sizes), memory("x")], [tensor(*sizes), memory("y")]
    arguments = [ONE, *x, ONE, *y]
    if variant == "SoftmaxForward":
        arguments = [1, 1, *arguments]
    elif variant.startswith("Batch"):
        names = ("scale", "bias", "mean", "variance", "saved mean", "saved variance")
        channels = [tensor(1, sizes[1], 1, 1), *map(memory, names)]
        arguments = [1, ONE, ONE, *x, *y, *channels, c_double(1), c_double(1)]
    return invoke(
        getattr(library("cuDNN"), f"cudnn{variant}"), *words([handle_of("cuDNN"), *arguments])
    )


def backend(kind, attributes):
    """Each attribute has the number of its type, and its values. Yields None if it is refused."""
    dnn, descriptor = library("cuDNN"), c_void_p()
    must(dnn.cudnnBackendCreateDescriptor, kind, byref(descriptor))
    for which, (of_type, *values) in attributes.items():
        given = array(c_int64 if of_type in (0, 3, 6, 15) else c_int, values)
        must(dnn.cudnnBackendSetAttribute, descriptor, which, of_type, len(values), given)
    return None if dnn.cudnnBackendFinalize(descriptor) else descriptor.value


@calls("convolution")
def cudnn_graph(_variant, rng, memory, invoke):
    handle, size, c = handle_of("cuDNN"), rng.randint(6, 12), 8

    def described(name, n, side):
        shape = {902: (3, n, c, side, side), 903: (3, c * side * side, side * side, side, 1)}
        return 15, backend(17, {900: (3, 4), 901: (1, FLOAT), **shape, 906: (3, ord(name))})

    ones, zeros = (3, 1, 1), (3, 0, 0)
    how = backend(
        1, {100: (1, FLOAT), 101: (7, 1), 102: ones, 103: ones, 104: zeros, 105: zeros, 106: (3, 2)}
    )
    tensors = {
        703: described("w", c, 3),
        704: described("x", 2, size),
        705: described("y", 2, size - 2),
    }
    graph = backend(15, {800: (0, handle), 801: (15, backend(10, {702: (15, how), **tensors}))})
    engines = (backend(2, {1300: (15, graph), 1301: (3, number)}) for number in range(40))
    configurations = filter(None, (backend(3, {300: (15, e)}) for e in engines if e))
    plan = next(
        filter(None, (backend(5, {400: (0, handle), 401: (15, c)}) for c in configurations))
    )
    pointers = {1001: (6, *map(memory, "wxy")), 1003: (6, memory("workspace"))}
    pack = backend(16, {1000: (3, *b"wxy"), **pointers})
    return invoke(library("cuDNN").cudnnBackendExecute, *words([handle, plan, pack]))
