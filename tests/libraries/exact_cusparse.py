"""The seeded calls of exact.py into cuSPARSE."""

import struct
from ctypes import byref, c_float

from exact_descriptors import FLOAT, ONE, calls, handle_of, library
from exact_memory import driver, made, must, spare, words

LEADING = 64


def packed(values):
    return struct.pack(f"{len(values)}i", *values)


def dense_vector(size, address):
    return made(library("cuSPARSE").cusparseCreateDnVec, size, address, FLOAT)


def dense_matrix(size, address, order):
    return made(library("cuSPARSE").cusparseCreateDnMat, size, size, LEADING, address, FLOAT, order)


def caller(name, invoke):
    function = getattr(library("cuSPARSE"), f"cusparse{name}")
    return lambda *arguments: invoke(function, *words([handle_of("cuSPARSE"), *arguments]))


def ample(name, data=b""):
    must(driver().cuMemcpyHtoD_v2, spare(name), data, len(data))
    return spare(name)


def diagonal_arrays(form, size, memory):
    return [
        memory("major", packed(range(size if form == "Coo" else size + 1))),
        memory("minor", packed(range(size))),
        memory("values", struct.pack("f", 1) * size),
    ]


def sparse_matrix(form, size, memory):
    create = getattr(library("cuSPARSE"), f"cusparseCreate{form}")
    types = [2] if form == "Coo" else [2, 2]
    return made(create, size, size, size, *diagonal_arrays(form, size, memory), *types, 0, FLOAT)


@calls(
    *(
        f"{name} {form}"
        for name in ("SpMV", "SpMM", "SparseToDense")
        for form in ("Csr", "Csc", "Coo")
    ),
    "SDDMM Csr",
)
def cusparse(variant, rng, memory, invoke):
    name, form = variant.split()
    size, order = rng.randint(20, 60), rng.choice((1, 2))

    def dense(operand):
        address = memory(operand)
        return dense_vector(size, address) if name == "SpMV" else dense_matrix(size, address, order)

    a, b = sparse_matrix(form, size, memory), dense("B")
    if name == "SparseToDense":
        arguments = [a, b, 0]
    elif name == "SDDMM":
        arguments = [0, 0, ONE, b, dense("C"), ONE, a, FLOAT, 0]
    else:
        arguments = [*[0] * (1 if name == "SpMV" else 2), ONE, a, b, ONE, dense("C"), FLOAT, 0]
    return caller(name, invoke)(*arguments, memory("buffer"))


@calls("SpVV", "Axpby", "Gather", "Scatter")
def cusparse_vector(name, rng, memory, invoke):
    size = rng.randint(20, 60)
    indices = range(size - 1, -1, -3)[::-1]
    arrays = [memory("indices", packed(indices)), memory("values")]
    x = made(library("cuSPARSE").cusparseCreateSpVec, size, len(indices), *arrays, 2, 0, FLOAT)
    y = dense_vector(size, memory("Y"))
    if name == "SpVV":
        return caller(name, invoke)(0, x, y, byref(c_float()), FLOAT, memory("buffer"))
    arguments = {"Axpby": [ONE, x, ONE, y], "Gather": [y, x], "Scatter": [x, y]}[name]
    return caller(name, invoke)(*arguments)


@calls("SpSV", "SpSM", has_guarded_setup=True)
def cusparse_solve(name, rng, memory, invoke):
    """The analysis gets ample arrays. It is guarded, so a canary would spoil any short one."""
    sparse, size = library("cuSPARSE"), rng.randint(20, 60)
    a = sparse_matrix("Csr", size, ample)
    analysis = made(getattr(sparse, f"cusparse{name}_createDescr"))

    def arguments(place):
        if name == "SpSV":
            return [0, ONE, a, *(dense_vector(size, place(x)) for x in "XY"), FLOAT, 0, analysis]
        return [0, 0, ONE, a, *(dense_matrix(size, place(x), 1) for x in "BC"), FLOAT, 0, analysis]

    analyse = getattr(sparse, f"cusparse{name}_analysis")
    must(analyse, handle_of("cuSPARSE"), *arguments(ample), ample("analysis"))
    must(sparse.cusparseCsrSetPointers, a, *diagonal_arrays("Csr", size, memory))
    return caller(f"{name}_solve", invoke)(*arguments(memory))


@calls("Csr", "Csc", "Coo")
def cusparse_from_dense(form, rng, memory, invoke):
    size = rng.randint(20, 60)
    identity = struct.pack(f"f{4 * LEADING}x", 1) * size
    a = dense_matrix(size, memory("A", identity), 1)
    arguments = [a, sparse_matrix(form, size, memory), 0, memory("buffer")]
    steps = (caller(f"DenseToSparse_{step}", invoke) for step in ("analysis", "convert"))
    return max(step(*arguments) for step in steps)
