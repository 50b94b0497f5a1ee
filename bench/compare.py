#!/usr/bin/env python3
"""Compares the default engine, each paper's scheme and compute-sanitizer on one device."""

import argparse
import json
import math
import re
import shutil
import subprocess
import sys
import time
from pathlib import Path

import comparison
import comparison_chart
from detection import TESTS, build_cases
from measures import Measures
from programs import Builder
from runner import Record, Runner
from tools import PEER, TOOLS, VARIANTS, Toolbox

BUILD = Path(__file__).resolve().parents[1] / "build"
# In the order in which they run.
PARTS = {
    part.__name__: part
    for part in (Measures.inspect, Measures.time, Measures.memory, Measures.faults, Measures.alarms)
}


def pattern(text: str) -> str:
    try:
        return re.compile(text).pattern
    except re.error as error:
        raise argparse.ArgumentTypeError(str(error)) from error


def make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        description=__doc__,
        epilog="parts:\n" + "\n".join(f"  {name:9}{p.__doc__}" for name, p in PARTS.items()),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add = parser.add_argument
    add("parts", nargs="*", help="what to measure (default: all); 'none' only prints the results")
    add("--tools", default=",".join(TOOLS), help=f"of %(default)s,{','.join(VARIANTS)}")
    add("--results", type=Path, default=BUILD / "comparison.json", help="is read, and added to")
    add("--svg", type=Path, metavar="FILE", help="write a chart")
    add("--seconds", type=float, default=math.inf, help="start no run later than this")
    add("--jobs", type=int, default=4, help="processes at once, where nothing is timed")
    add("--rounds", type=int, default=3, help="timed processes for native and default")
    add("--limit", type=int, default=30, metavar="SECONDS", help="for one workload or case")
    add(
        "--only",
        type=pattern,
        default="",
        metavar="PATTERN",
        help="take the workloads and cases whose names match",
    )
    add("--warpsan", type=Path, default=BUILD / "bin/warpsan")
    add("--sanitizer", default=PEER, metavar="COMMAND")
    add("--device", choices=["gpu", "cpu"], default="gpu")
    add("--cases", type=Path, default=TESTS / "run", metavar="FOLDER")
    add("--programs", type=Path, default=BUILD / "bench", metavar="FOLDER", help="build here")
    add("--build-only", action="store_true", help="fill that folder and run nothing")
    add("--prebuilt", action="store_true", help="take that folder as it is")
    add("--nvcc", default="nvcc")
    add("--arch", default="sm_90", help="of the workloads")
    return parser


def parse_arguments() -> argparse.Namespace:
    parser = make_parser()
    args = parser.parse_args()
    args.parts = [] if args.parts == ["none"] else args.parts or list(PARTS)
    args.tools = list(dict.fromkeys(args.tools.split(",")))
    if unknown := set(args.parts) - PARTS.keys():
        parser.error(f"no such part: {', '.join(sorted(unknown))}")
    if unknown := set(args.tools) - {*TOOLS, *VARIANTS}:
        parser.error(f"no such tool: {', '.join(sorted(unknown))}")
    if min(args.rounds, args.jobs, args.limit) < 1:
        parser.error("--rounds, --jobs and --limit must be at least 1")
    return args


def build(args: argparse.Namespace) -> None:
    Builder(args.programs, args.nvcc, args.arch).build(args.device, with_startup=False)
    if {"faults", "alarms"} & set(args.parts):
        build_cases(args.cases.resolve(), args.programs / "cases", args.nvcc)


def usable_tools(args: argparse.Namespace) -> list[str]:
    if PEER not in args.tools or (args.device == "gpu" and shutil.which(args.sanitizer)):
        return list(args.tools)
    print(f"{PEER} is left out: it needs a GPU, and must be on PATH", file=sys.stderr)
    return [tool for tool in args.tools if tool != PEER]


def measure(args: argparse.Namespace, results: Record, scratch: Path) -> None:
    deadline = time.monotonic() + args.seconds
    programs, warpsan = args.programs.resolve(), args.warpsan.resolve()
    runner = Runner(programs, warpsan, args.device, args.device == "cpu", args.limit, scratch)
    box, tools = Toolbox(runner, args.sanitizer), usable_tools(args)
    with runner.held_device() as device:
        measures = Measures(
            box, tools, args.only, device, args.jobs, args.rounds, deadline, args.results, results
        )
        for name in (name for name in PARTS if name in args.parts):
            start = time.monotonic()
            PARTS[name](measures)
            print(f"{name} took {time.monotonic() - start:.1f} s", file=sys.stderr)
    if measures.left_undone:
        print(f"the time ran out before {measures.left_undone} runs", file=sys.stderr)


def load(path: Path) -> Record:
    try:
        results = json.loads(path.read_text()) if path.exists() else {}
    except ValueError:
        results = None
    if not isinstance(results, dict) or results.keys() - PARTS.keys():
        raise OSError(f"{path} does not hold the results of a comparison")
    return results


def main() -> None:
    args = parse_arguments()
    results = load(args.results)
    if args.parts and not args.prebuilt:
        build(args)
    if args.build_only:
        return
    if args.parts:
        # warpsan's cache lies here, and serves later calls too.
        scratch = args.programs.resolve() / "scratch"
        scratch.mkdir(parents=True, exist_ok=True)
        measure(args, results, scratch)
    if not results:
        raise OSError(f"{args.results} holds no results yet")
    print(comparison.report(results), end="")
    if args.svg:
        args.svg.write_text(comparison_chart.draw(results))


if __name__ == "__main__":
    try:
        main()
    except (OSError, RuntimeError, subprocess.CalledProcessError) as error:
        sys.exit(f"compare.py: {error}")
