"""Both ends of a process that runs a model's steps when it is asked to.

The steps are bound by the host, whose speed differs between processes and over time. So each tool
gets several processes, which all start first and then take turns on the GPU.
"""

import contextlib
import ctypes
import json
import os
import statistics
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from runner import Command

LEAVE = "leave"


def serve(step: Callable[[], float]) -> None:
    """Each line of input asks for some steps. A step waits for the GPU, and yields a result."""
    for request in sys.stdin:
        if request.strip() == LEAVE:
            os._exit(0)
        results, seconds = [], []
        for _ in range(int(request)):
            start = time.perf_counter()
            results.append(step())
            seconds.append(time.perf_counter() - start)
        print(json.dumps({"seconds": seconds, "results": results}), flush=True)


class Stepper:
    patience_s = 300.0  # for an answer, or for its end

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

    def ask(self, steps: int | str) -> None:
        if not self.has_failed:
            with contextlib.suppress(BrokenPipeError):
                print(steps, file=self.process.stdin)

    @contextlib.contextmanager
    def ended_if_stuck(self) -> Iterator[None]:
        timer = threading.Timer(self.patience_s, self.process.terminate)
        timer.start()
        try:
            yield
        finally:
            timer.cancel()

    def wait(self) -> None:
        with self.ended_if_stuck():
            self.process.wait()

    def read(self, is_timed: bool) -> None:
        assert self.process.stdout
        if self.has_failed:
            return
        with self.ended_if_stuck():
            answer = next((line for line in self.process.stdout if line.startswith("{")), None)
        if answer is None:
            self.has_failed = True
            return
        self.results += json.loads(answer)["results"]
        (self.seconds if is_timed else self.untimed_seconds).extend(json.loads(answer)["seconds"])

    def step_ms(self) -> float:
        return 1000 * statistics.median(self.seconds)

    def agrees_with(self, native: "Stepper") -> bool:
        """In the steps that both have taken."""
        return all(a == b for a, b in zip(self.results, native.results, strict=False))


def run_together(steppers: list[Stepper], steps: int) -> None:
    """Untimed. With no steps, it only waits until they are ready."""
    for stepper in steppers:
        stepper.ask(steps)
    for stepper in steppers:
        stepper.read(is_timed=False)


def end_all(steppers: list[Stepper]) -> None:
    for stepper in steppers:
        assert stepper.process.stdin
        with contextlib.suppress(BrokenPipeError):
            stepper.process.stdin.close()
    for stepper in steppers:
        stepper.wait()


def used_device_bytes() -> int | None:
    """Of the first GPU, by all processes."""
    try:
        nvml = ctypes.CDLL("libnvidia-ml.so.1")
    except OSError:
        return None
    device, memory = ctypes.c_void_p(), (ctypes.c_ulonglong * 3)()  # total, free, used
    has_failed = (
        nvml.nvmlInit_v2()
        or nvml.nvmlDeviceGetHandleByIndex_v2(0, ctypes.byref(device))
        or nvml.nvmlDeviceGetMemoryInfo(device, memory)
    )
    return None if has_failed else int(memory[2])


def end_and_weigh(stepper: Stepper) -> int | None:
    """The device memory that its end sets free. Pools never shrink, so that was its peak."""
    before = used_device_bytes()
    stepper.ask(LEAVE)
    stepper.wait()
    after = used_device_bytes()
    return before - after if before and after is not None else None


def median_step_ms(steppers: list[Stepper]) -> float:
    return statistics.median(stepper.step_ms() for stepper in steppers)
