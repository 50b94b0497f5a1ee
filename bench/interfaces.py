#!/usr/bin/env python3
"""Times each of warpsan's interfaces at its usual size and at ten times that, on the CPU device.

Exits with 1 if one fails, or takes more than 15 times as long at ten times the size.
"""

import argparse
import functools
import json
import os
import re
import resource
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import tables
from runner import Command

BUILD = Path(__file__).resolve().parents[1] / "build"
GROWTH, MOST_RATIO, FOUND = 10, 15, 66
FLAGS = ["-gencode=arch=compute_90,code=compute_90", "-g", "-lineinfo", "-cudart", "shared"]
RUN = ["--device", "cpu", "--no-cache"]

# For each interface, its usual size and what prepares warpsan's arguments for a size.
INTERFACES: dict[str, tuple[int, Callable[[int], Command]]] = {}


def interface(size: int) -> Callable[[Callable[[int], Command]], None]:
    return lambda prepare: INTERFACES.update({prepare.__name__: (size, prepare)})


def warpsan(arguments: Command) -> None:
    done = subprocess.run([os.environ["WARPSAN"], *arguments], capture_output=True, text=True)
    if done.returncode not in (0, FOUND):
        sys.exit(f"status {done.returncode} from {arguments[:8]}:\n{done.stderr[-2000:]}")


def source(name: str, *lines: str) -> str:
    Path(f"{name}.cu").write_text("\n".join(["#include <cstdlib>", *lines, ""]))
    return f"{name}.cu"


def program(name: str, *lines: str) -> str:
    subprocess.run(["nvcc", *FLAGS, source(name, *lines), "-o", name], check=True)
    return f"./{name}"


@functools.cache
def buffers() -> str:
    return program(
        "buffers",
        "__global__ void put(int *p) { *p = 1; }",
        "int main(int, char **v) {",
        "  int *p;",
        "  for (int i = atoi(v[1]); i--;) cudaMalloc(&p, 400), put<<<1, 1>>>(p);",
        "  return cudaDeviceSynchronize();",
        "}",
    )


@functools.cache
def faulty_copies(count: int) -> str:
    """Each in a function and on a line of its own."""
    return program(
        f"copies{count}",
        "int host[2];",
        *(
            f"void f{i}(int *p) {{ cudaMemcpy(host, p, 8, cudaMemcpyDefault); }}"
            for i in range(count)
        ),
        "int main() { int *p; cudaMalloc(&p, 4);",
        *(f"f{i}(p);" for i in range(count)),
        "}",
    )


@functools.cache
def log_of_copies(count: int) -> str:
    warpsan([*RUN, "--json", f"copies{count}.jsonl", faulty_copies(count)])
    return f"copies{count}.jsonl"


@interface(2000)
def live_buffers(count: int) -> Command:
    return [*RUN, buffers(), str(count)]


@interface(2000)
def profile(count: int) -> Command:
    return ["profile", "--device", "cpu", buffers(), str(count)]


@interface(1000)
def findings(count: int) -> Command:
    return [*RUN, faulty_copies(count)]


@interface(1000)
def report_formats(count: int) -> Command:
    formats = [f"--{kind}={count}.{kind}" for kind in ("json", "sarif", "html")]
    return ["merge", *formats, log_of_copies(count)]


@interface(1000)
def suppressions(count: int) -> Command:
    warpsan(["merge", "--gen-suppressions", f"{count}.supp", log_of_copies(count)])
    return ["merge", "--suppressions", f"{count}.supp", log_of_copies(count)]


@interface(1000)
def merged_runs(count: int) -> Command:
    """As of one job's ranks, each of which lists its kernels."""
    warpsan([*RUN, "--list-kernels", "--leak-check", "full", "--json", "run.jsonl", buffers(), "1"])
    records = [json.loads(line) for line in Path("run.jsonl").read_text().splitlines()]
    for rank in range(count):
        lines = (json.dumps(record | {"rank": rank}) + "\n" for record in records)
        Path(f"rank{rank}.jsonl").write_text("".join(lines))
    return ["merge", *sorted(f"rank{rank}.jsonl" for rank in range(count))]


def faulty_kernels(count: int) -> list[str]:
    kernel = "__global__ void k{0}(int *p, int n) {{ if (threadIdx.x <= n) p[threadIdx.x] = {0}; }}"
    launch = "if (cudaMalloc(&p, 4 * n)) exit(1); k{0}<<<1, 64>>>(p, n); if (cudaFree(p)) exit(1);"
    return [
        *map(kernel.format, range(count)),
        "int main(int, char **v) { int *p, n = atoi(v[1]); if (n < 1 || n > 99) return 1;",
        *map(launch.format, range(count)),
        "}",
    ]


@interface(100)
def checked_kernels(count: int) -> Command:
    return [*RUN, program(f"kernels{count}", *faulty_kernels(count)), "7"]


@interface(100)
def check(count: int) -> Command:
    return ["check", source(f"check{count}", *faulty_kernels(count))]


@interface(100)
def cc(count: int) -> Command:
    return ["cc", *FLAGS, "-c", source(f"cc{count}", *faulty_kernels(count))]


@interface(100)
def ptx(count: int) -> Command:
    return ["ptx", program(f"ptx{count}", *faulty_kernels(count))]


def cpu_seconds(arguments: Command) -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    warpsan(arguments)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--warpsan", type=Path, default=BUILD / "bin/warpsan")
    parser.add_argument("--only", default="", metavar="PATTERN", help="interfaces that match")
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="make the inputs there")
    args = parser.parse_args()
    os.environ["WARPSAN"] = str(args.warpsan.resolve())
    rows, worst = [["interface", "size", "seconds", f"at {GROWTH} times", "ratio"]], 0.0
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(args.keep or scratch)
        for name, (size, prepare) in INTERFACES.items():
            if re.search(args.only, name):
                usual, large = (cpu_seconds(prepare(n)) for n in (size, GROWTH * size))
                worst = max(worst, large / usual)
                rows.append(
                    [name, f"{size:,}", *(f"{x:.2f}" for x in (usual, large, large / usual))]
                )
    print(tables.render(rows), end="")
    return int(worst > MOST_RATIO)


if __name__ == "__main__":
    sys.exit(main())
