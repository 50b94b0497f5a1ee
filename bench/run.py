#!/usr/bin/env python3
"""Measures what warpsan costs. Exits with 1 if a run fails, finds something or changes a result."""

import argparse
import json
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import chart
import tables
from parts import Parts
from programs import Builder
from runner import Record, Runner

BUILD = Path(__file__).resolve().parents[1] / "build"
# In the order in which they run. The first fills the cache for the others.
PARTS = {
    part.__name__: part
    for part in (
        Parts.routes,
        Parts.time,
        Parts.launch,
        Parts.memory,
        Parts.startup,
        Parts.verify,
        Parts.techniques,
        Parts.peer,
        Parts.executor,
    )
}
TOOLS = ["memcheck", "initcheck", "racecheck", "synccheck", "all"]
DEFAULT_PARTS = ["routes", "time", "peer", "startup", "executor"]


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__,
        epilog="parts:\n" + "\n".join(f"  {name:12}{p.__doc__}" for name, p in PARTS.items()),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add = parser.add_argument
    add("parts", nargs="*", help=f"all, or some parts (default: {' '.join(DEFAULT_PARTS)})")
    add("--warpsan", type=Path, default=BUILD / "bin/warpsan")
    add("--device", choices=["gpu", "cpu"], default="gpu")
    add("--tool", choices=TOOLS, default="memcheck", help="for compute-sanitizer too")
    add("--small", action="store_true", help="take the CPU device's sizes on a GPU too")
    add("--only", default="", metavar="PATTERN", help="take the workloads whose names match")
    add("--irregular", action="store_true", help="take the irregular workloads instead")
    add("--rounds", type=int, default=3, help="processes for each of native and warpsan")
    add("--limit", type=int, default=30, metavar="SECONDS", help="for one workload under one tool")
    add("--programs", type=Path, metavar="FOLDER", help="build here")
    add("--machine-code", action="store_true", help="build with no PTX, as wheels are built")
    add("--build-only", action="store_true", help="fill that folder and run nothing")
    add("--prebuilt", action="store_true", help="take that folder as it is")
    add("--nvcc", default="nvcc")
    add("--arch", default="sm_90")
    add("--sanitizer", default="compute-sanitizer", metavar="COMMAND")
    add("--sanitizer-limit", type=int, metavar="SECONDS", help="if it is not --limit")
    add("--json", type=Path, metavar="FILE", help="write all figures")
    add("--svg", type=Path, metavar="FILE", help="write a chart")
    args = parser.parse_args()
    args.parts = list(PARTS) if args.parts == ["all"] else args.parts or DEFAULT_PARTS
    if unknown := set(args.parts) - PARTS.keys():
        parser.error(f"no such part: {', '.join(sorted(unknown))}")
    if args.machine_code and args.device == "cpu":
        parser.error("the CPU device runs no machine code")
    args.programs = args.programs or BUILD / (
        "bench-machine-code" if args.machine_code else "bench"
    )
    if args.rounds < 1:
        parser.error("--rounds must be at least 1")
    return args


def has_failure(node: object) -> bool:
    if not isinstance(node, dict):
        return False
    failed = "error" in node or node.get("result") == "different"
    return failed or any(map(has_failure, node.values()))


def measure(args: argparse.Namespace, scratch: Path) -> Record:
    small = args.small or args.device == "cpu"
    warpsan = args.warpsan.resolve()
    programs = args.programs.resolve()
    runner = Runner(programs, warpsan, args.device, small, args.limit, scratch, args.tool)
    kind = "irregular" if args.irregular else "workload"
    workloads = [name for name in runner.names(kind) if re.search(args.only, name)]
    version = subprocess.check_output([warpsan, "--version"], text=True).strip()
    with runner.held_device() as device:
        results = {"device": device, "version": version, "small": small, "workloads": workloads}
        results["machine_code"] = args.machine_code
        results["tool"] = args.tool
        parts = Parts(runner, workloads, args.rounds, args.sanitizer, args.sanitizer_limit, results)
        for name in (name for name in PARTS if name in args.parts):
            start = time.monotonic()
            PARTS[name](parts)
            print(f"{name} took {time.monotonic() - start:.1f} s", file=sys.stderr)
            if args.json:
                args.json.write_text(json.dumps(results, indent=1) + "\n")
    return results


def main() -> int:
    args = parse_arguments()
    if not args.prebuilt:
        builder = Builder(args.programs, args.nvcc, args.arch, args.machine_code)
        builder.build(args.device, "startup" in args.parts)
    if args.build_only:
        return 0
    with tempfile.TemporaryDirectory() as scratch:
        results = measure(args, Path(scratch))
    print(tables.report(results), end="")
    if args.svg:
        args.svg.write_text(chart.draw(results))
    # What compute-sanitizer cannot finish is marked in its column, but is not our failure.
    results.get("columns", {}).pop("compute-sanitizer", None)
    return has_failure(results)


if __name__ == "__main__":
    try:
        sys.exit(main())
    except (OSError, subprocess.CalledProcessError) as error:
        sys.exit(f"run.py: {error}")
