"""The seeded calls of exact.py whose operands are given by descriptors and plans, and what
exact_cudnn.py and exact_cusparse.py share with them."""

import ctypes
import functools
import os
from ctypes import byref, c_float, c_int, c_int64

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
GUARDED_SETUPS = set()  # calls that first need one which the table lacks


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


def calls(*variants, has_guarded_setup=False):
    def register(run):
        for variant in variants:
            CALLS[f"{run.__name__} {variant}"] = functools.partial(run, variant)
            if has_guarded_setup:
                GUARDED_SETUPS.add(f"{run.__name__} {variant}")

    return register


def array(kind, values):
    return (kind * len(values))(*values)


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


@calls("plain")
def cublaslt_transform(_variant, rng, memory, invoke):
    lt, shape = library("cuBLASLt"), (rng.randint(5, 40), rng.randint(5, 40), 56)
    a, b, c = ([memory(name), made(lt.cublasLtMatrixLayoutCreate, FLOAT, *shape)] for name in "ABC")
    how = made(lt.cublasLtMatrixTransformDescCreate, FLOAT)
    arguments = [handle_of("cuBLASLt"), how, ONE, *a, ONE, *b, *c, 0]
    return invoke(lt.cublasLtMatrixTransform, *words(arguments))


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
    execute = getattr(fft, "cufftXtExec" if rank == "2" else f"cufftExec{kind}")
    direction = -1 if kind in ("R2C", "D2Z") else 1
    return invoke(execute, *words([plan, memory("idata"), memory("odata"), direction]))


# What each takes between the type and the communicator.
COLLECTIVES = {"AllReduce": [4], "Reduce": [4, 0], "ReduceScatter": [4]}
COLLECTIVES |= {name: [0] for name in ("Broadcast", "Bcast", "Gather", "Scatter")}
COLLECTIVES |= {name: [] for name in ("AllGather", "AlltoAll")}


@calls(*COLLECTIVES)
def nccl(variant, rng, memory, invoke):
    count, kind = rng.randint(100, 999), rng.choice((6, 7, 8))
    buffers = map(memory, ("buff",) if variant == "Bcast" else ("send", "receive"))
    arguments = [*buffers, count, kind, *COLLECTIVES[variant], handle_of("NCCL"), 0]
    return invoke(getattr(library("NCCL"), f"nccl{variant}"), *words(arguments))


@calls("to itself")
def nccl_send(_variant, rng, memory, invoke):
    lib, rest = library("NCCL"), [rng.randint(100, 999), 7, 0, handle_of("NCCL"), 0]
    must(lib.ncclGroupStart)
    sent = invoke(lib.ncclSend, *words([memory("send"), *rest]))
    received = invoke(lib.ncclRecv, *words([memory("receive"), *rest]))
    return lib.ncclGroupEnd() or sent or received
