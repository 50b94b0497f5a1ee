"""Times transformer.py natively, under warpsan and under compute-sanitizer, and compares losses.

The steps are bound by the host, whose speed differs between processes and over time. So each tool
gets several processes, which all start first and then take turns on the GPU.
"""

import argparse
import json
import statistics
import subprocess
import sys
from pathlib import Path

WARM_STEPS, TURN_STEPS, PEER_STEPS = 3, 10, 2


class Trainer:
    def __init__(self, tool: str, prefix: list[str], mode: str) -> None:
        self.tool, self.mode = tool, mode
        self.seconds: list[float] = []
        self.losses: list[float] = []
        command = [*prefix, sys.executable, str(Path(__file__).with_name("transformer.py")), mode]
        self.process = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, bufsize=1
        )

    def ask(self, steps: int) -> None:
        print(steps, file=self.process.stdin)

    def read(self, is_timed: bool) -> None:
        assert self.process.stdout
        answer = next((line for line in self.process.stdout if line.startswith("{")), None)
        if answer is None:
            sys.exit(f"{self.mode} training failed under {self.tool}")
        self.losses += json.loads(answer)["losses"]
        self.seconds += json.loads(answer)["seconds"] if is_timed else []

    def step_ms(self) -> float:
        return 1000 * statistics.median(self.seconds)


def print_table(trainers: list[Trainer]) -> None:
    print("| Mode | Tool | Step (ms) | Of each process | Over native | Same losses | Status |")
    print("|---|---|--:|---|--:|---|--:|")
    for mode, tool in dict.fromkeys((t.mode, t.tool) for t in trainers):
        own = [t for t in trainers if (t.mode, t.tool) == (mode, tool)]
        native = [t for t in trainers if (t.mode, t.tool) == (mode, "native")]
        step_ms, native_ms = (statistics.median(t.step_ms() for t in ts) for ts in (own, native))
        is_same = all(t.losses == native[0].losses[: len(t.losses)] for t in own)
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
    trainers = [Trainer(*tool, mode) for mode in ("eager", "compiled") for tool in tools]
    for trainer in trainers:
        trainer.ask(WARM_STEPS)
    for trainer in trainers:
        trainer.read(is_timed=False)
    for turn in range(arguments.turns):
        for trainer in trainers:
            is_peer = trainer.tool == "compute-sanitizer"
            if not (is_peer and turn):
                trainer.ask(PEER_STEPS if is_peer else TURN_STEPS)
                trainer.read(is_timed=True)
    for trainer in trainers:
        assert trainer.process.stdin
        trainer.process.stdin.close()
    for trainer in trainers:
        trainer.process.wait()
    print_table(trainers)


if __name__ == "__main__":
    main()
