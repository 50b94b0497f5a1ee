#!/usr/bin/env python3
"""Times the steps of networks.py natively and under warpsan, and compares their results.

Exits with 1 if a process fails, finds something or changes a result.
"""

import argparse
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import routes
import tables
from runner import Command
from stepper import Stepper, end_all, median_step_ms, run_together

BUILD = Path(__file__).resolve().parents[1] / "build"
TURN_STEPS = {"generation": 2, "lora": 5, "resnet": 5}
WARM_STEPS, REASONS_SHOWN = 2, 10


@dataclass
class Network:
    mode: str
    native: list[Stepper]
    checked: list[Stepper]  # they share a cache, which the first one finds empty
    listing: Stepper  # untimed, since --list-kernels has a cost
    log: Path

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

    def status(self) -> int:
        return max((stepper.process.returncode for stepper in self.steppers()), key=abs)


def start(mode: str, args: argparse.Namespace, scratch: Path) -> Network:
    def stepper(tool: str, prefix: Command) -> Stepper:
        return Stepper(tool, prefix, "networks.py", mode, "--device", args.torch_device)

    log = (args.logs or scratch) / f"{mode}.jsonl"
    quiet: Command = [args.warpsan, "--quiet", "--cache-dir"]
    return Network(
        mode,
        [stepper("native", []) for _ in range(args.processes)],
        [stepper("warpsan", [*quiet, scratch / mode]) for _ in range(args.processes)],
        stepper("warpsan", [*quiet, scratch / f"{mode}-listing", "--list-kernels", "--json", log]),
        log,
    )


def take_first_steps(networks: list[Network]) -> None:
    """The first two processes bring the libraries in from the disk. Each later one has its network
    to itself, but the networks go side by side, since a first step is nearly all host time."""
    run_together([s for n in networks for s in n.steppers()], 0)
    run_together([s for n in networks for s in (n.native[0], n.listing)], 1)
    for i in range(1, len(networks[0].timed())):
        run_together([n.timed()[i] for n in networks], 1)
    run_together([s for n in networks for s in n.steppers()], WARM_STEPS)


def take_turns(networks: list[Network], turns: int) -> None:
    for network in networks:
        for stepper in network.timed() * turns:
            stepper.ask(TURN_STEPS[network.mode])
            stepper.read(is_timed=True)


def time_row(n: Network) -> list[str]:
    if n.has_failed():
        return [n.mode, *["-"] * 7, "FAILED", str(n.status())]
    native_ms, checked_ms = median_step_ms(n.native), median_step_ms(n.checked)
    native_s, cold_s, warm_s = (s.untimed_seconds[0] for s in (n.native[1], *n.checked[:2]))
    return [
        n.mode,
        *(f"{figure:.2f}" for figure in (native_ms, checked_ms)),
        f"{checked_ms / native_ms:.3f}",
        " ".join(f"{stepper.step_ms():.1f}" for stepper in [*n.native, *n.checked]),
        *(f"{figure:.2f}" for figure in (native_s, cold_s - native_s, warm_s - native_s)),
        n.sameness(),
        str(n.status()),
    ]


def report(networks: list[Network]) -> None:
    heading = ["step", "native ms", "warpsan ms", "ratio", "of each process", "first, native s"]
    heading += ["added cold s", "added warm s", "same results", "status"]
    print(tables.render([heading, *map(time_row, networks)]))
    for network in networks:
        print(f"{network.mode}, in {1 + WARM_STEPS} steps:\n")
        print(tables.render(routes.route_rows([network.log])))
    for route in ("guarded", "partial"):
        if rows := routes.reason_rows([n.log for n in networks], route, REASONS_SHOWN):
            print(tables.render(rows))


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("modes", nargs="*", help=f"some of {' '.join(TURN_STEPS)} (default: all)")
    add("--warpsan", type=Path, default=BUILD / "bin/warpsan")
    add("--processes", type=int, default=2, help="timed, for each of native and warpsan")
    add("--turns", type=int, default=6)
    add("--logs", type=Path, metavar="FOLDER", help="keep warpsan's JSON logs there")
    add("--torch-device", default="cuda", help="cpu tries the scripts, and measures nothing")
    args = parser.parse_args()
    if unknown := set(args.modes) - TURN_STEPS.keys():
        parser.error(f"no such step: {', '.join(sorted(unknown))}")
    if args.processes < 2 or args.turns < 1:
        parser.error("it takes two processes, for a cold cache and a warm one, and one turn")
    return args


def main() -> int:
    args = parse_arguments()
    if args.logs:
        args.logs.mkdir(parents=True, exist_ok=True)
    began = time.monotonic()
    with tempfile.TemporaryDirectory() as scratch:
        networks = [start(mode, args, Path(scratch)) for mode in args.modes or TURN_STEPS]
        take_first_steps(networks)
        print(f"all were warm after {time.monotonic() - began:.0f} s", file=sys.stderr)
        take_turns(networks, args.turns)
        end_all([s for n in networks for s in n.steppers()])
        report(networks)
    return any(n.has_failed() or n.status() or n.sameness() == "no" for n in networks)


if __name__ == "__main__":
    sys.exit(main())
