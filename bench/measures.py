"""The parts of the comparison. Each saves as it goes, and starts nothing after the deadline."""

import json
import re
import sys
import threading
import time
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import cached_property, partial
from pathlib import Path

from detection import load_cases, run_case
from runner import Record
from tools import DEFAULT, NATIVE, PEER, UNOPTIMISED, Toolbox, flags_of

LARGE_BUFFERS = "memory_large_uneven"
PROBES = ("memory_small", LARGE_BUFFERS)
KERNEL_FIELDS = (
    *("sites", "unproved_sites"),
    *("registers", "checked_registers", "warps_per_sm", "checked_warps_per_sm"),
)


@dataclass
class Measures:
    box: Toolbox
    tools: list[str]
    pattern: str
    device: str
    jobs: int
    rounds: int
    deadline: float
    path: Path
    results: Record
    left_undone: int = 0
    lock: threading.Lock = field(default_factory=threading.Lock)

    @cached_property
    def workloads(self) -> list[str]:
        names = self.box.runner.names("workload")
        return [name for name in names if re.search(self.pattern, name)]

    def part(self, name: str) -> Record:
        part: Record = self.results.setdefault(name, {"devices": [], "tools": {}})
        part["devices"] = sorted({*part["devices"], self.device})
        tools: Record = part["tools"]
        return tools

    def save(self, place: Record, key: str, value: object) -> None:
        with self.lock:
            place[key] = value
            draft = self.path.with_name(self.path.name + ".new")
            draft.write_text(json.dumps(self.results, sort_keys=True) + "\n")
            draft.replace(self.path)

    def run_all(self, steps: Iterable[Callable[[], None]], jobs: int) -> None:
        def run_if_due(step: Callable[[], None]) -> bool:
            is_due = time.monotonic() < self.deadline
            if is_due:
                step()
            return is_due

        with ThreadPoolExecutor(jobs) as pool:
            self.left_undone += list(pool.map(run_if_due, steps)).count(False)

    def inspect_tool(self, part: Record, tool: str) -> None:
        """A process that starts anew loses the list of kernels, so failures are then left out."""
        seen = self.box.runner.inspect(self.workloads, *flags_of(tool))
        workloads = seen["workloads"]
        passed = [name for name, record in workloads.items() if "error" not in record]
        if 0 < len(passed) < len(workloads):
            seen = self.box.runner.inspect(passed, *flags_of(tool))
        summary = {
            "requested": {name: workloads[name]["requested"] for name in passed},
            "failed": sorted(workloads.keys() - passed),
            "launches": seen["launches"],
            "kernels": {
                kernel["symbol"]: {key: kernel.get(key, 0) for key in KERNEL_FIELDS}
                for kernel in seen["kernels"]
            },
        }
        self.save(part, tool, summary)

    def inspect(self) -> None:
        """checks removed and occupancy, from one untimed run; it also fills the cache"""
        part = self.part("inspect")
        wanted = [*self.tools, *(UNOPTIMISED.get(tool, tool) for tool in self.tools)]
        tools = [tool for tool in dict.fromkeys(wanted) if tool != PEER]
        self.run_all((partial(self.inspect_tool, part, tool) for tool in tools), self.jobs)

    def smallest_first(self) -> list[str]:
        """So that memory which a tool keeps from one workload is not charged to a smaller one."""
        requested: Record = {}
        for summary in self.results.get("inspect", {}).get("tools", {}).values():
            requested |= summary["requested"]
        return sorted(self.workloads, key=lambda name: requested.get(name, 0))

    def time_tool(self, part: Record, tool: str) -> None:
        start = time.monotonic()
        records = self.box.runner.run(self.box.command(tool), self.smallest_first())
        self.save(part, tool, [*part.get(tool, []), records])
        print(f"{tool} took {time.monotonic() - start:.1f} s", file=sys.stderr)

    def time(self) -> None:
        """time and memory on the benchmark, all anew; nothing else may be using the GPU"""
        self.results.pop("time", None)
        part = self.part("time")
        # Only the default engine costs so little that one process is too noisy to show it.
        repeated = [NATIVE, DEFAULT] if DEFAULT in self.tools else [NATIVE]
        turns = [NATIVE, *self.tools, *repeated * (self.rounds - 1)]
        self.run_all((partial(self.time_tool, part, tool) for tool in turns), 1)

    def weigh_tool(self, part: Record, tool: str) -> None:
        command = self.box.command(tool)
        self.save(part, tool, {name: self.box.runner.run(command, [name])[name] for name in PROBES})

    def memory(self) -> None:
        """memory with many small buffers and with large ones, anew; it too needs the whole GPU"""
        self.results.pop("memory", None)
        part = self.part("memory")
        self.run_all((partial(self.weigh_tool, part, tool) for tool in [NATIVE, *self.tools]), 1)

    def detect_case(self, outcomes: Record, tool: str, name: str, case: Record, twin: str) -> None:
        self.save(outcomes, name, run_case(self.box, tool, name, case, twin))

    def run_twins(self, part_name: str, twin: str) -> None:
        runner = self.box.runner
        part, steps = self.part(part_name), []
        cases = load_cases(runner.programs / "cases", runner.device, self.pattern)
        for tool in self.tools:
            outcomes = part.setdefault(tool, {})
            steps += [
                partial(self.detect_case, outcomes, tool, name, case, twin)
                for name, case in cases.items()
                if name not in outcomes and (twin == "ok" or case["kind"] != "clean")
            ]
        self.run_all(steps, self.jobs)

    def faults(self) -> None:
        """the faulty twin of each case that has no outcome yet"""
        self.run_twins("faults", "bug")

    def alarms(self) -> None:
        """likewise the valid twins"""
        self.run_twins("alarms", "ok")
