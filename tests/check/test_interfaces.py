"""Holds the tables of `warpsan check` to the toolkit: calls each function that its headers and
libdevice declare, with a freed buffer for each pointer.

A function that is in no table must come out unknown, and leave a later access to another buffer
unknown too. One that is in a table and takes memory must not pass in silence, unless it is listed
here.

    test_interfaces.py WARPSAN CLANG CUDA_INCLUDE_FOLDER SOURCE_FOLDER
"""

import re
import subprocess
import sys
from pathlib import Path

from test_scenes import verdicts

MEMORY = {"void *", "const void *", "CUdeviceptr"}

# Their pointer is a function, a module, a user's datum or a host record; or only its value matters.
LEAVE_MEMORY_ALONE = """
    FuncGetAttributes FuncGetName FuncSetAttribute FuncSetCacheConfig FuncSetSharedMemConfig
    GetFuncBySymbol GetKernel GetSymbolAddress GetSymbolSize HostGetDevicePointer HostGetFlags
    HostUnregister IpcCloseMemHandle IpcGetMemHandle LibraryLoadData MemAddressFree
    MemAddressReserve MemGetAddressRange MemHostGetDevicePointer MemHostUnregister MemMap
    MemPoolGetAttribute MemPoolSetAttribute MemRangeGetAttribute MemSetAccess MemUnmap
    ModuleLoadData ModuleLoadFatBinary OccupancyAvailableDynamicSMemPerBlock
    OccupancyMaxActiveBlocksPerMultiprocessor OccupancyMaxActiveBlocksPerMultiprocessorWithFlags
    OccupancyMaxActiveClusters OccupancyMaxPotentialClusterSize PointerGetAttribute
    PointerGetAttributes TensorMapEncodeIm2col TensorMapEncodeTiled
"""

# Of other headers or older toolkits.
NOT_DECLARED = {"ProfilerStart", "ProfilerStop", "ThreadExit", "ThreadSynchronize"}

PROLOGUE = """#include <cstdlib>
#include <cuda.h>
char *freed, *live;
template <class T> T any(T *) { return T(); }
"""


def declared(clang, include):
    """By name without a version: the name, and the types of the parameters."""
    headers = "#include <cuda.h>\n#include <cuda_runtime_api.h>\n"
    command = [clang, "-xc", "-fsyntax-only", "-Xclang", "-ast-dump", f"-I{include}", "-"]
    tree = subprocess.run(command, input=headers, capture_output=True, text=True, check=True).stdout
    found = re.findall(r"^.-FunctionDecl .* (cu\w+) '[^(]*\(([^']*)\)'", tree, re.M)
    return {
        re.sub(r"_v\d$", "", name): (name, [] if types == "void" else types.split(", "))
        for name, types in found
    }


def in_tables(clang, sources):
    names = set()
    for file in ("allocation", "copy", "graph", "launch_calls", "properties", "queries"):
        text = (sources / "check/run/models" / f"{file}.c").read_text()
        macros = (sources / "check/run/models/models.h").read_text()
        source = re.sub(r"^#include.*", "", macros + text, flags=re.M)
        command = [clang, "-E", "-P", "-xc", "-"]
        expanded = subprocess.run(command, input=source, capture_output=True, text=True, check=True)
        names |= set(re.findall(r'\{\s*"(cu\w+)"', re.sub(r'"\s+"', "", expanded.stdout)))
    return names


def argument(kind):
    if kind.endswith("*") or kind == "CUdeviceptr":
        return f"({kind})freed"
    return "1" if kind == "size_t" else f"any(({kind} *)0)"


def short(name):
    return re.sub("^cu(da)?", "", name)


def check_host_calls(warpsan, functions, known):
    lines = [*PROLOGUE.splitlines(), "int main() { cudaMalloc(&freed, 8); cudaMalloc(&live, 8);"]
    lines.append("cudaFree(freed); switch (rand()) {")
    line_of = {}
    for number, (key, (name, types)) in enumerate(functions.items()):
        # A node's work is judged when its graph is launched; the scenes do that.
        if key in known and (not MEMORY & set(types) or "Graph" in key):
            continue
        lines.append(f"case {number}: {name}({', '.join(map(argument, types))});")
        line_of[key] = len(lines)
        lines.append("cudaMemset(live, 0, 8); break;")
    found = verdicts(warpsan, "\n".join([*lines, "} }"]))
    for key, line in line_of.items():
        at_call, after = ([kind for kind, _ in found["program.cu", n]] for n in (line, line + 1))
        if key not in known and (at_call, after) != (["unknown"], ["unknown"]):
            yield f"{key} is in no table, but gives {at_call}, then {after}"
        if key in known and bool(at_call) == (short(key) in LEAVE_MEMORY_ALONE.split()):
            yield f"{key} gives {at_call} for a freed buffer"


def check_libdevice(warpsan, clang, include):
    (library,) = (include.parent / "nvvm" / "libdevice").glob("*.bc")
    command = [clang, "-S", "-emit-llvm", "-w", library, "-o", "-"]
    text = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    found = re.findall(r"^define \w+ @(__nv_\w+)\((.*\bptr\b.*)\)", text, re.M)
    assert len(found) > 10
    lines = [
        "struct Any { void *p; template <class T> __device__ operator T *() { return (T *)p; } };"
    ]
    lines.append("__global__ void each(Any freed) {")
    for name, parameters in found:
        given = ("freed" if p.startswith("ptr") else "1" for p in parameters.split(", "))
        lines.append(f"{name}({', '.join(given)});")
    lines.append("} int main() { Any a; cudaMalloc(&a.p, 8); cudaFree(a.p); each<<<1, 1>>>(a); }")
    told = verdicts(warpsan, "\n".join(lines))
    for line, (name, _) in enumerate(found, 3):
        wanted = "unknown" if name.startswith("__nv_nan") else "use-after-free"
        if {kind for kind, _ in told["program.cu", line]} != {wanted}:
            yield f"{name} gives {told['program.cu', line]} for a freed buffer"


def main(warpsan, clang, include, sources):
    functions, known = declared(clang, include), in_tables(clang, Path(sources))
    wrong = [
        f"{name} is in no header"
        for name in known - functions.keys()
        if short(name) not in NOT_DECLARED
    ]
    wrong += check_host_calls(warpsan, functions, known)
    wrong += check_libdevice(warpsan, clang, Path(include))
    print("\n".join(wrong) or f"{len(known & functions.keys())} of {len(functions)} are in a table")
    return bool(wrong) or len(known) < 100 or len(functions) < 500


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
