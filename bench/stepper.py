"""Both ends of a process that runs a model's steps when it is asked to.

The steps are bound by the host, whose speed differs between processes and over time. So each tool
gets several processes, which all start first and then take turns on the GPU.
"""

import json
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path

from runner import Command


def serve(step: Callable[[], float]) -> None:
    """Each line of input asks for some steps. A step waits for the GPU, and yields a result."""
    for request in sys.stdin:
        results, seconds = [], []
        for _ in range(int(request)):
            start = time.perf_counter()
            results.append(step())
            seconds.append(time.perf_counter() - start)
        print(json.dumps({"seconds": seconds, "results": results}), flush=True)


class Stepper:
    def __init__(self, tool: str, prefix: Command, script: str, mode: str, *options: str) -> None:
        self.tool, self.mode = tool, mode
        self.seconds: list[float] = []
        self.untimed_seconds: list[float] = []
        self.results: list[float] = []
        self.has_failed = False
        command = [*prefix, sys.executable, Path(__file__).with_name(script), mode, *options]
        self.process = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, bufsize=1
        )

    def ask(self, steps: int) -> None:
        if not self.has_failed and self.process.poll() is None:
            print(steps, file=self.process.stdin)

    def read(self, is_timed: bool) -> None:
        assert self.process.stdout
        answer = next((line for line in self.process.stdout if line.startswith("{")), None)
        if answer is None:
            self.has_failed = True
            return
        self.results += json.loads(answer)["results"]
        (self.seconds if is_timed else self.untimed_seconds).extend(json.loads(answer)["seconds"])

    def step_ms(self) -> float:
        return 1000 * statistics.median(self.seconds)

    def agrees_with(self, native: "Stepper") -> bool:
        return self.results == native.results[: len(self.results)]


def run_together(steppers: list[Stepper], steps: int) -> None:
    """Untimed. With no steps, it only waits until they are ready."""
    for stepper in steppers:
        stepper.ask(steps)
    for stepper in steppers:
        stepper.read(is_timed=False)


def end_all(steppers: list[Stepper]) -> None:
    for stepper in steppers:
        assert stepper.process.stdin
        stepper.process.stdin.close()
    for stepper in steppers:
        stepper.process.wait()


def median_step_ms(steppers: list[Stepper]) -> float:
    return statistics.median(stepper.step_ms() for stepper in steppers)
