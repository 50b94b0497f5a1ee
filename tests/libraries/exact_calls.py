"""The seeded calls of exact.py. Those whose operands follow from their arguments are made from the
table's own parameters, by the manuals' habits of naming. The rest register themselves in
exact_descriptors.py."""

import ctypes
import functools
import re
import struct
from collections import namedtuple
from ctypes import byref, c_double, c_float, c_int64

import exact_cudnn  # noqa: F401
import exact_cusparse  # noqa: F401
import exact_descriptors
from doors import name_of, read_doors
from exact_descriptors import handle_of, library
from exact_memory import made, must, spare, words

# `run` takes a source of random numbers, the operands' memory, and a way to invoke the function.
Call = namedtuple("Call", "name run alignment")

FLOAT, COMPLEX = 0, 4
ELEMENT_BYTES = {"H": 2, "S": 4, "D": 8, "C": 8, "Z": 16, "-": 4}
WORK_SIZES = {"lwork", "Lwork", "workspaceInBytesOnDevice"}
SETTINGS = re.compile("SetWorkspace|SetStream|Seeds|Destroy")
HOST_INFO = re.compile("cublas.(getrs|geqrf|gels)Batched")
LEADING = 48  # more than any size


def choose_sizes(door, rng):
    m, n, k = (rng.randint(5, 23) for _ in range(3))
    if re.search("gels|gqr|mqr|gesvd", door.symbol):
        k, n, m = sorted((m, n, k))
    nrhs = 1 if "potrsBatched" in door.symbol else rng.randint(1, 9)
    sizes = {"m": m, "n": n, "k": k, "nrhs": nrhs, "kl": rng.randint(0, 4), "ku": rng.randint(0, 4)}
    if door.library == "cuRAND":
        sizes = dict.fromkeys(("n", "num"), 2 * m * n)
    return sizes | dict.fromkeys(("batchCount", "batchSize"), rng.randint(2, 4))


def choose_number(door, rng, name):
    if name.startswith("ld"):
        return LEADING + rng.randint(0, 3)
    if name.startswith("inc"):
        is_forward = re.search("nrm2|asum|amax|amin|scal", door.symbol.lower())
        return rng.choice((1, 3) if is_forward else (1, 3, -2))
    if name.startswith("stride"):
        return LEADING * LEADING + rng.randint(0, 9)
    if name == "computeType" and door.library == "cuBLAS":
        return 68  # CUBLAS_COMPUTE_32F
    if "type" in name.lower():
        return COMPLEX if door.letter == "C" else FLOAT
    if name in ("jobu", "jobvt"):
        return ord(rng.choice("ASN"))
    if name == "jobz" and "gesvdj" in door.symbol:
        return 1  # without vectors it is guarded
    if name == "trans" and "gels" in door.symbol:
        return 0
    if name == "trans" and re.search("her2?k|unmqr", door.symbol):
        return rng.choice((0, 2))
    return -1 if name == "algo" else rng.randint(0, 1)


def contents(door, name, numbers):
    """Pivots must be in range, and a factor of zero would leave operands alone."""
    if name in ("P", "devIpiv", "ipiv") and re.search("getr[si]", door.symbol):
        count = numbers["n"] * (numbers["batchSize"] if "Batched" in door.symbol else 1)
        return struct.pack("q" if "DnX" in door.symbol else "i", 1) * count
    if name == "A" and "gesvd" in door.symbol:  # of full rank
        kind = "d" if door.letter in "DZ" else "f"
        return b"".join(struct.pack(kind, 1 + i * i % 97) for i in range(4 * LEADING * LEADING))
    if name in ("alpha", "beta", "c", "s"):
        return {"H": struct.pack("e", 1), "D": struct.pack("d", 1), "Z": struct.pack("d", 1)}.get(
            door.letter, struct.pack("f", 1)
        )
    return b""


@functools.cache
def solver_parameters(symbol):
    kind = "Params" if "DnX" in symbol else "GesvdjInfo" if "gesvdj" in symbol else "SyevjInfo"
    out = ctypes.c_void_p()
    must(getattr(library("cuSOLVER"), f"cusolverDnCreate{kind}"), byref(out))
    return out.value


HOST_SPACE = ctypes.create_string_buffer(1 << 22)


def choose_pointer(door, parameter, numbers, memory):
    name = name_of(parameter)
    if name == "generator" and door.symbol == "curandGenerateLongLong":
        return made(library("cuRAND").curandCreateGenerator, 203)  # Sobol's, of 64 bits
    if name in ("handle", "generator"):
        return handle_of(door.library)
    if name == "params":
        return solver_parameters(door.symbol)
    if name == "bufferOnHost" or (name == "info" and HOST_INFO.match(door.symbol)):
        return HOST_SPACE
    if name == "rwork":
        return spare(name)
    address = memory(name, contents(door, name, numbers))
    if not parameter.startswith("**"):
        return address
    return memory(f"{name} pointers", struct.pack("Q", address) * numbers["batchSize"])


def work_size(door, numbers):
    """What these small problems need at most, in elements or in bytes. gesvd needs more."""
    if re.fullmatch("cusolverDn.gesvd", door.symbol) and door.letter in "SDCZ":
        size, query = ctypes.c_int(), getattr(library(door.library), f"{door.symbol}_bufferSize")
        must(query, handle_of(door.library), numbers["m"], numbers["n"], byref(size))
        return size.value
    return (4 << 20) // (1 if "DnX" in door.symbol else ELEMENT_BYTES[door.letter])


def run_door(door, rng, memory, invoke):
    numbers = choose_sizes(door, rng) | {"workspaceInBytesOnHost": len(HOST_SPACE)}
    numbers |= dict.fromkeys(WORK_SIZES, work_size(door, numbers))
    arguments = []
    for parameter in door.parameters:
        name = name_of(parameter)
        if parameter.startswith("*"):
            arguments.append(choose_pointer(door, parameter, numbers, memory))
        elif parameter.startswith("~"):
            arguments.append((c_float if door.letter == "S" else c_double)(2))
        else:
            arguments.append(
                c_int64(numbers[name] if name in numbers else choose_number(door, rng, name))
            )
    return invoke(getattr(library(door.library), door.symbol), *words(arguments))


def all_calls():
    for door in read_doors():
        if door.library in ("cuBLAS", "cuSOLVER", "cuRAND") and not SETTINGS.search(door.symbol):
            alignment = max(
                ELEMENT_BYTES[door.letter], 8 if door.is_64_bit or "DnX" in door.symbol else 4
            )
            if any(parameter.startswith("**") for parameter in door.parameters):
                alignment = 16  # the library cannot see how the members are aligned
            yield Call(door.symbol, functools.partial(run_door, door), alignment)
    for name, run in exact_descriptors.CALLS.items():
        yield Call(name, run, 16)
