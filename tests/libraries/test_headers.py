"""Holds the table's signatures and constants against the libraries' headers, where they are."""

import os
import re
import subprocess
import unittest
from pathlib import Path

from doors import read_doors

INCLUDE = Path(os.environ["CUDA_INCLUDE"])
TABLE = Path(__file__).parents[2] / "src/runtime/libraries/table"
HEADERS = {
    "cuBLAS": "cublas_v2.h",
    "cuBLASLt": "cublasLt.h",
    "cuDNN": "cudnn.h",
    "cuFFT": "cufftXt.h",
    "cuRAND": "curand.h",
    "cuSOLVER": "cusolverDn.h",
    "cuSPARSE": "cusparse.h",
    "NCCL": "nccl.h",
}
FOUND = {library: header for library, header in HEADERS.items() if (INCLUDE / header).exists()}
# Some headers rename, lack or overload these.
LEFT_OUT = re.compile(r"JITCallback|nccl(AlltoAll|Gather|Scatter)$|cublasGemm\w*Ex$")

# Each parameter becomes a letter: a pointer, a floating number, or an integer of 4 or 8 bytes.
PRELUDE = """
template <class T> constexpr char kind(T *) { return 'p'; }
constexpr char kind(float) { return 'f'; }
constexpr char kind(double) { return 'f'; }
template <class T> constexpr char kind(T) { return sizeof(T) == 8 ? 'l' : 'i'; }
template <class R, class... P> constexpr bool takes(R (*)(P...), const char *wanted) {
    char kinds[] = {kind(P())..., 0};
    for (char k : kinds)
        if (k != *wanted++) return false;
    return sizeof(R) == 4;
}
"""


def kinds_of(door):
    marks = {"*": "p", "~": "f", "=": "l", "#": "l" if door.is_64_bit else "i"}
    return "".join(marks.get(parameter[0], "i") for parameter in door.parameters)


def constants_of(library):
    prefix = "nccl" if library == "NCCL" else f"{library.upper()}_"
    text = "".join(path.read_text() for path in TABLE.glob("*.c"))
    return re.findall(rf"(?:\b|X\()({prefix}\w+)(?: = |, (?=\d+\) *\\?$))(\w+)", text, re.M)


class Headers(unittest.TestCase):
    def test_every_library_has_rows(self):
        self.assertEqual({door.library for door in read_doors()}, HEADERS.keys())

    @unittest.skipUnless(FOUND, "no library's header is installed")
    def test_signatures_and_constants(self):
        lines = [f"#include <{header}>" for header in FOUND.values()] + [PRELUDE]
        lines += [
            f'static_assert(takes({door.symbol}, "{kinds_of(door)}"), "{door.symbol}");'
            for door in read_doors()
            if door.library in FOUND and not LEFT_OUT.search(door.symbol)
        ]
        for library in FOUND:
            lines += [f"static_assert({name} == {value});" for name, value in constants_of(library)]
        command = [
            os.environ["CC"],
            "-xc++",
            "-std=c++17",
            "-w",
            "-fsyntax-only",
            f"-I{INCLUDE}",
            "-",
        ]
        result = subprocess.run(command, input="\n".join(lines), text=True, capture_output=True)
        self.assertEqual(result.returncode, 0, result.stderr[:4000])


if __name__ == "__main__":
    unittest.main()
