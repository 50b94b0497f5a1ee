"""Times transformer.py natively, under warpsan and under compute-sanitizer, and compares losses."""

import argparse
import sys

from stepper import Stepper, end_all, median_step_ms, run_together

WARM_STEPS, TURN_STEPS, PEER_STEPS = 3, 10, 2


def print_table(trainers: list[Stepper]) -> None:
    print("| Mode | Tool | Step (ms) | Of each process | Over native | Same losses | Status |")
    print("|---|---|--:|---|--:|---|--:|")
    for mode, tool in dict.fromkeys((t.mode, t.tool) for t in trainers):
        own = [t for t in trainers if (t.mode, t.tool) == (mode, tool)]
        native = [t for t in trainers if (t.mode, t.tool) == (mode, "native")]
        step_ms, native_ms = median_step_ms(own), median_step_ms(native)
        is_same = all(t.agrees_with(native[0]) for t in own)
        each = " ".join(f"{t.step_ms():.2f}" for t in own)
        status = max(t.process.returncode for t in own)
        print(
            f"| {mode} | {tool} | {step_ms:.2f} | {each} | {step_ms / native_ms:.2f} "
            f"| {'yes' if is_same else 'no'} | {status} |"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--warpsan", default="build/bin/warpsan")
    parser.add_argument("--peer", help="the path of compute-sanitizer, to time it too")
    parser.add_argument("--processes", type=int, default=3)
    parser.add_argument("--turns", type=int, default=10)
    arguments = parser.parse_args()
    tools = [("native", []), ("warpsan", [arguments.warpsan])] * arguments.processes
    tools += [("compute-sanitizer", [arguments.peer])] if arguments.peer else []
    trainers = [
        Stepper(*tool, "transformer.py", mode) for mode in ("eager", "compiled") for tool in tools
    ]
    run_together(trainers, WARM_STEPS)
    for turn in range(arguments.turns):
        for trainer in trainers:
            is_peer = trainer.tool == "compute-sanitizer"
            if not (is_peer and turn):
                trainer.ask(PEER_STEPS if is_peer else TURN_STEPS)
                trainer.read(is_timed=True)
    end_all(trainers)
    for trainer in trainers:
        if trainer.has_failed:
            sys.exit(f"{trainer.mode} training failed under {trainer.tool}")
    print_table(trainers)


if __name__ == "__main__":
    main()
