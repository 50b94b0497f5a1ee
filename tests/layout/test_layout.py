"""test_layout.py SOURCE BUILD: fails on an include or a call that goes against the layers."""

import re
import subprocess
import sys
from collections import defaultdict
from itertools import permutations
from pathlib import Path

SOURCE, BUILD = (Path(argument).resolve() / "src" for argument in sys.argv[1:3])

# A folder may use those after it. One that is not listed belongs to its parent.
LAYERS = """
    cli check check/verdict check/run check/query check/state check/solve check/terms front options
    runtime/forwarder runtime/process runtime/collect runtime/graphs runtime/launch runtime/tools
    runtime/libraries
    runtime/guarded runtime/pools runtime/host runtime/code runtime/memory runtime/objects
    runtime/core
    profile report report/write report/gather report/suppress report/diagnose cpu scheme
    sass/patch instrument/bounds instrument prove/verdicts prove prove/algebra
    sass/lift sass analysis ptx image ir channel base
""".split()  # noqa: SIM905

ADDED_TOOLS = "initcheck", "races", "sync"

# Nor may the first of these use the second, though it lies below.
FORBIDDEN = [
    ("runtime", "report"),
    ("analysis", "ptx"),
    ("prove", "ptx"),
    ("analysis", "sass"),
    ("prove", "sass"),
    ("prove/algebra", "ir"),
    ("prove/algebra", "analysis"),
    *permutations((f"runtime/tools/{tool}" for tool in ("bounds", "scheme", *ADDED_TOOLS)), 2),
    *permutations((f"instrument/{tool}" for tool in ("bounds", *ADDED_TOOLS)), 2),
    ("scheme", "instrument/bounds"),
]

SOURCES = {
    str(path.relative_to(SOURCE)): path.read_text()
    for path in SOURCE.rglob("*")
    if path.suffix in (".c", ".h", ".cu", ".cuh", ".def")
}


def layer_of(file):
    return max((name for name in LAYERS if file.startswith(f"{name}/")), key=len, default=None)


def is_allowed(user, used):
    if any(user.startswith(a) and used.startswith(b) for a, b in FORBIDDEN):
        return False
    layers = layer_of(user), layer_of(used)
    return None in layers or LAYERS.index(layers[0]) <= LAYERS.index(layers[1])


def homeless_files():
    return (f"{file} is in no layer" for file in SOURCES if not layer_of(file))


def wrong_includes():
    for file, text in SOURCES.items():
        for header in re.findall(r'^#include "(.*)"', text, re.M):
            if header in SOURCES and not is_allowed(file, header):
                yield f"{file} includes {header}"


def read_symbols():
    """The files that define each symbol, and the symbols that each file leaves undefined."""
    defined, undefined = defaultdict(set), defaultdict(set)
    files = {}
    for path in BUILD.rglob("*.c.o"):
        file = re.sub(r"CMakeFiles/[^/]*/", "", str(path.relative_to(BUILD)))[:-2]
        if file in SOURCES and path.stat().st_mtime >= (SOURCE / file).stat().st_mtime:
            files[str(path)] = file
    command = ["nm", "--extern-only", "--portability", "--print-file-name", *files]
    listing = subprocess.check_output(command, text=True)
    for path, name, kind in re.findall(r"^(.*): (\S+) (\S)", listing, re.M):
        if kind == "U":
            undefined[files[path]].add(name)
        else:
            defined[name].add(files[path])
    return defined, undefined


# Only what our headers declare counts: we also stand in for CUDA and the C library.
def wrong_calls(defined, undefined, declared):
    for file, names in undefined.items():
        for name in names & defined.keys() & declared.keys():
            if not any(is_allowed(file, home) for home in defined[name]):
                yield f"{file} uses {name} of {min(defined[name])}"


def read_declarations():
    declared = defaultdict(set)
    for file, text in SOURCES.items():
        if file.endswith(".h"):
            for name in re.findall(r"^(?!static|typedef)\w[^=;{}(]*?(\w+)\([^;{]*;", text, re.M):
                declared[name].add(file)
    return declared


def foreign_declarations(defined, declared):
    for name in declared.keys() & defined.keys():
        homes = {layer_of(file) for file in defined[name]}
        for header in declared[name]:
            if layer_of(header) not in homes and not re.match("cu[A-Z]", name):
                yield f"{header} declares {name} of {min(defined[name])}"


def scheme_branches():
    for file, text in SOURCES.items():
        is_its_own = file.startswith("runtime/tools/scheme") or not file.startswith("runtime/")
        if not is_its_own and re.search(r"active_scheme\(|SCHEME_DEFAULT", text):
            yield f"{file} asks which scheme is active"


def main():
    defined, undefined = read_symbols()
    declared = read_declarations()
    assert len(undefined) > len(SOURCES) / 3, "the objects have not been built"
    faults = [
        *homeless_files(),
        *wrong_includes(),
        *wrong_calls(defined, undefined, declared),
        *foreign_declarations(defined, declared),
        *scheme_branches(),
    ]
    print(*sorted(faults), f"{len(faults)} faults in {len(SOURCES)} files", sep="\n")
    return bool(faults)


if __name__ == "__main__":
    sys.exit(main())
