"""Assembles the checked PTX of every case: assemble_cases.py CASES WARPSAN NVCC PTXAS."""

import os
import re
import runpy
import subprocess
import sys
from argparse import Namespace
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

cases, warpsan, nvcc, ptxas = sys.argv[1:]
root = Path(cases).resolve()
scorer = runpy.run_path(f"{cases}/score")


def failure_of(path):
    # As the scorer builds it, which has mostly done so already, but never with `warpsan cc`.
    case = scorer["Case"](path, root)
    how = Namespace(peer=True, nvcc=nvcc, device="cpu", warpsan=warpsan, machine_code=False)
    binary = scorer["build"](case, how)
    done = subprocess.run(
        [warpsan, "ptx", "--proofs", "off", binary], capture_output=True, text=True
    )
    if done.returncode:
        return done.stderr if "__global__" in case.text else ""
    modules = re.split(r"^(?=\.version )", done.stdout, flags=re.M)[1:]
    for module in modules:
        target = re.search(r"\.target (\w+)", module).group(1)
        # A twin with wgmma is compiled whole, where calls compete with it for registers.
        way = ["-O3"] if "wgmma" in module else ["-O0", "--compile-only"]
        command = [ptxas, f"-arch={target}", *way, "-", "-o", os.devnull]
        done = subprocess.run(command, input=module, capture_output=True, text=True)
        if done.returncode:
            return f"status {done.returncode}: {done.stderr}"
    return "" if modules else "no PTX was printed"


scorer["CACHE"].mkdir(exist_ok=True)
paths = sorted(path for folder in ("run", "defaults") for path in (root / folder).rglob("*.cu"))
with ThreadPoolExecutor(os.cpu_count()) as pool:
    failures = [
        f"{path}: {why}"
        for path, why in zip(paths, pool.map(failure_of, paths), strict=True)
        if why
    ]
print(*failures, f"{len(paths) - len(failures)} of {len(paths)} cases assemble", sep="\n")
sys.exit(bool(failures) or not paths)
