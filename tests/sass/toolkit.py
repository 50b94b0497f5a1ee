"""Asks NVIDIA's assembler and disassembler about instructions."""

import re
import subprocess
from dataclasses import dataclass
from pathlib import Path

WORD_BYTES = 16
NOP = 0x000FC000_00000000_00000000_00007918
FILES = {"GPR": "R", "PRED": "P", "UGPR": "UR", "UPRED": "UP"}
MARKS = {"^": "^", "v": "v", "x": "^v"}


def raw_code(words):
    return b"".join(word.to_bytes(WORD_BYTES, "little") for word in words)


def run(*command):
    return subprocess.run(command, capture_output=True, text=True)


def register_columns(heading):
    """Where each register lies in a table of life ranges. Its number is written downwards."""
    for cell, title in enumerate(heading[0]):
        if title.strip() in FILES:
            for x, digits in enumerate(zip(*(row[cell] for row in heading[1:]), strict=True)):
                if digits[-1].isdigit():
                    yield cell, x, FILES[title.strip()] + str(int("".join(digits)))


def read_life_ranges(listing):
    lines = [line.split("// |") for line in listing.splitlines() if "// |" in line]
    rows = [table.split("|") for _, table in lines]
    heading_end = next(i for i, row in enumerate(rows) if "#" in row[0]) + 1
    columns = list(register_columns(rows[:heading_end]))
    return [
        {mark + name for cell, x, name in columns for mark in MARKS.get(row[cell][x], "")}
        for (text, _), row in zip(lines, rows, strict=True)
        if re.match(r"\s*/\*\w+\*/", text)
    ]


@dataclass
class Tools:
    """For one architecture."""

    sm: int
    nvcc: Path
    nvdisasm: Path
    folder: Path

    @property
    def target(self):
        return f"{self.sm}a" if self.sm >= 90 else str(self.sm)

    @property
    def header(self):
        return f".version 9.0\n.target sm_{self.target}\n.address_size 64\n"

    def compile(self, source, cubin, flags):
        return run(self.nvcc, f"-arch=sm_{self.target}", "-cubin", *flags, source, "-o", cubin)

    def assemble(self, text, cubin):
        source = self.folder / "source.ptx"
        body = re.sub(r"(?m)^\.(version|target|address_size) .*\n", "", text)
        source.write_text(self.header + body)
        ptxas = self.nvcc.resolve().with_name("ptxas")
        return run(ptxas, f"-arch=sm_{self.target}", source, "-o", cubin)

    def assemble_what_it_has(self, kernels, cubin):
        """Leaves out the kernels that the architecture cannot have, and returns the others."""
        while (result := self.assemble("".join(kernels), cubin)).returncode:
            owners = [None] * (self.header.count("\n") + 1)
            owners += [kernel for kernel in kernels for _ in range(kernel.count("\n"))]
            refused = {owners[int(n)] for n in re.findall(r"line (\d+); error", result.stderr)}
            assert refused, result.stderr
            kernels = [kernel for kernel in kernels if kernel not in refused]
        return kernels

    def disassemble(self, words):
        """The text of each word; None if it is illegal, which takes a second run without it."""
        path = self.folder / "code.bin"
        illegal = set()
        while True:
            path.write_bytes(raw_code(NOP if i in illegal else w for i, w in enumerate(words)))
            result = run(self.nvdisasm, "-b", f"SM{self.target}", "-raw", "-ndf", path)
            if not result.returncode:
                break
            named = {int(x, 16) // WORD_BYTES for x in re.findall(r"address (\w+)", result.stderr)}
            assert named - illegal, result.stderr
            illegal |= named
        lines = re.findall(r"(?m)^\s*/\*(\w+)\*/(.*);", result.stdout)
        texts = {int(offset, 16) // WORD_BYTES: " ".join(text.split()) for offset, text in lines}
        return [None if i in illegal else texts.get(i) for i in range(len(words))]

    def registers(self, words):
        """What each word writes and reads, as in {"^R1", "vR2"}. nvdisasm tells that only of a
        cubin, so the words replace the instructions of a kernel that is made to hold them."""
        path = self.folder / "carrier.cubin"
        self.assemble(".entry k() {" + "pmevent 1;" * len(words) + "}", path)
        cubin = bytearray(path.read_bytes())
        first = re.search(rb"\x01\x78\0\0\x02\0\0\0", cubin).start()
        cubin[first : first + WORD_BYTES * len(words)] = raw_code(words)
        path.write_bytes(cubin)
        result = run(self.nvdisasm, "-c", "-lrm", "narrow", path)
        assert not result.returncode, result.stderr
        # Only the load of the stack pointer comes before them.
        return read_life_ranges(result.stdout)[1 : 1 + len(words)]
