#!/usr/bin/env python3
"""Times steps in PyTorch, JAX and CuPy, natively and under warpsan, and compares their results.

Exits with 1 if a process fails, finds something or changes a result.
"""

import argparse
import os
import statistics
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import routes
import tables
from runner import Command
from stepper import Stepper, end_all, end_and_weigh, median_step_ms, run_together

BUILD = Path(__file__).resolve().parents[1] / "build"
# For each mode, its script and the steps in a turn.
MODES = {
    "generation": ("networks.py", 2),
    "lora": ("networks.py", 5),
    "resnet": ("networks.py", 5),
    "graphs": ("transformer.py", 10),
    "jax": ("jax_transformer.py", 10),
    "cupy": ("cupy_arithmetic.py", 10),
}
WARM_STEPS, LISTED_STEPS, REASONS_SHOWN = 3, 20, 10


@dataclass
class Network:
    mode: str
    native: list[Stepper]
    checked: list[Stepper]  # they share a cache, which the first one finds empty
    listing: Stepper  # untimed, since --list-kernels has a cost
    log: Path
    peak_bytes: tuple[int | None, int | None] = (None, None)  # native, checked

    def timed(self) -> list[Stepper]:
        return [stepper for pair in zip(self.native, self.checked, strict=True) for stepper in pair]

    def steppers(self) -> list[Stepper]:
        return [*self.timed(), self.listing]

    def has_failed(self) -> bool:
        return any(stepper.has_failed for stepper in self.timed())

    def sameness(self) -> str:
        if not all(stepper.agrees_with(self.native[0]) for stepper in self.native):
            return "native varies"
        return "yes" if all(s.agrees_with(self.native[0]) for s in self.steppers()) else "no"

    def ratio(self) -> float:
        return median_step_ms(self.checked) / median_step_ms(self.native)

    def status(self) -> int:
        return max((stepper.process.returncode for stepper in self.steppers()), key=abs)


def start(mode: str, args: argparse.Namespace, scratch: Path) -> Network:
    def stepper(tool: str, prefix: Command) -> Stepper:
        return Stepper(tool, prefix, script, mode, *options)

    script = MODES[mode][0]
    options = ["--device", args.torch_device] if script == "networks.py" else []
    log = (args.logs or scratch) / f"{mode}.jsonl"
    quiet: Command = [args.warpsan, "--quiet", "--cache-dir"]
    return Network(
        mode,
        [stepper("native", []) for _ in range(args.processes)],
        [stepper("warpsan", [*quiet, scratch / mode]) for _ in range(args.processes)],
        stepper("warpsan", [*quiet, scratch / f"{mode}-listing", "--list-kernels", "--json", log]),
        log,
    )


def take_first_steps(n: Network) -> None:
    """The first process fills the frameworks' caches, so that no other times kernels to choose one.
    The first checked one fills warpsan's."""
    run_together(n.steppers(), 0)
    run_together(n.native[:1], 1)
    run_together([*n.native[1:], n.checked[0], n.listing], 1)
    run_together(n.checked[1:], 1)
    run_together(n.steppers(), WARM_STEPS)
    run_together([n.listing], LISTED_STEPS - 1 - WARM_STEPS)


def take_turns(n: Network, turns: int) -> None:
    for stepper in n.timed() * turns:
        stepper.ask(MODES[n.mode][1])
        stepper.read(is_timed=True)


def share_cells(n: Network) -> list[str]:
    launches = routes.sum_launches(routes.read_logs([n.log], "summary"))
    total = launches.total() - launches["partial"]  # those are among the checked
    return [f"{launches[route] / total:.1%}" if total else "-" for route in ("guarded", "partial")]


def memory_cells(n: Network) -> list[str]:
    native, checked = n.peak_bytes
    return [str(native >> 20), f"{checked / native - 1:+.1%}"] if native and checked else ["-", "-"]


def time_row(n: Network) -> list[str]:
    if n.has_failed():
        return [n.mode, *["-"] * 7, "FAILED", str(n.status())]
    return [
        n.mode,
        *(f"{median_step_ms(steppers):.2f}" for steppers in (n.native, n.checked)),
        f"{n.ratio():.3f}",
        *share_cells(n),
        *memory_cells(n),
        n.sameness(),
        str(n.status()),
    ]


def detail_row(n: Network) -> list[str]:
    native_s, cold_s, warm_s = (s.untimed_seconds[0] for s in (n.native[1], *n.checked[:2]))
    return [
        n.mode,
        " ".join(f"{stepper.step_ms():.1f}" for stepper in [*n.native, *n.checked]),
        *(f"{figure:.2f}" for figure in (native_s, cold_s - native_s, warm_s - native_s)),
    ]


def report(networks: list[Network]) -> None:
    heading = ["step", "native ms", "warpsan ms", "ratio", "guarded", "partial", "native MiB"]
    heading += ["added memory", "same results", "status"]
    print(tables.render([heading, *map(time_row, networks)]))
    if whole := [n for n in networks if not n.has_failed()]:
        mean = statistics.geometric_mean(n.ratio() for n in whole)
        print(f"geometric mean of {len(whole)} of {len(networks)}: {mean:.3f}\n")
        heading = ["step", "ms of each process", "first, native s", "added cold s", "added warm s"]
        print(tables.render([heading, *map(detail_row, whole)]))
    for network in networks:
        print(f"{network.mode}, in {LISTED_STEPS} steps:\n")
        print(tables.render(routes.route_rows([network.log])))
    for route in ("guarded", "partial"):
        if rows := routes.reason_rows([n.log for n in networks], route, REASONS_SHOWN):
            print(tables.render(rows))


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("modes", nargs="*", help=f"some of {' '.join(MODES)} (default: all)")
    add("--warpsan", type=Path, default=BUILD / "bin/warpsan")
    add("--processes", type=int, default=2, help="timed, for each of native and warpsan")
    add("--turns", type=int, default=6)
    add("--patience", type=float, default=120, help="seconds until a silent process is ended")
    add("--logs", type=Path, metavar="FOLDER", help="keep warpsan's JSON logs there")
    add("--torch-device", default="cuda", help="cpu tries the scripts, and measures nothing")
    args = parser.parse_args()
    if unknown := set(args.modes) - MODES.keys():
        parser.error(f"no such step: {', '.join(sorted(unknown))}")
    if args.processes < 2 or args.turns < 1:
        parser.error("it takes two processes, for a cold cache and a warm one, and one turn")
    return args


def main() -> int:
    args = parse_arguments()
    if args.logs:
        args.logs.mkdir(parents=True, exist_ok=True)
    Stepper.patience_s = args.patience
    # Many processes start at once, so none gets a pool of workers.
    os.environ.update(TORCHINDUCTOR_COMPILE_THREADS="1", OMP_NUM_THREADS="1")
    os.environ.update(TORCHINDUCTOR_DETERMINISTIC="1")  # no choice of kernel by timing
    began = time.monotonic()
    with tempfile.TemporaryDirectory() as scratch:
        networks = [start(mode, args, Path(scratch)) for mode in args.modes or MODES]
        with ThreadPoolExecutor(len(networks)) as threads:  # a first step is nearly all host time
            list(threads.map(take_first_steps, networks))
        print(f"all were warm after {time.monotonic() - began:.0f} s", file=sys.stderr)
        for n in networks:
            take_turns(n, args.turns)
            print(n.mode, "FAILED" if n.has_failed() else f"{n.ratio():.3f}", file=sys.stderr)
        for n in networks:
            n.peak_bytes = end_and_weigh(n.native[-1]), end_and_weigh(n.checked[-1])
        end_all([s for n in networks for s in n.steppers()])
        report(networks)
    return any(n.has_failed() or n.status() or n.sameness() == "no" for n in networks)


if __name__ == "__main__":
    sys.exit(main())
