"""The measurements. Each part adds its own keys to the results."""

import math
import os
import re
import shutil
import statistics
import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from pathlib import Path

from programs import STARTUP_KERNEL_COUNTS
from runner import Command, Record, Runner

STARTUP_ROUNDS = 5
PRODUCT_SIZE = 512


def agreement(record: Record, native: Record) -> str:
    """Whether a result is native's: to the bit, to rounding, or not."""
    if "error" in record or "error" in native:
        return "failed"
    if record["hash"] == native["hash"]:
        return "same"
    close = math.isclose(record["magnitude"], native["magnitude"], rel_tol=1e-6)
    return "close" if close and record["integer_hash"] == native["integer_hash"] else "different"


def middle(rounds: list[Record]) -> Record:
    """The round with the median time, unless one failed or they disagree."""
    for record in rounds:
        if "error" in record:
            return record
    if len({record["hash"] for record in rounds}) > 1:
        return rounds[0] | {"error": "its result varies"}
    return sorted(rounds, key=lambda record: record["seconds"])[(len(rounds) - 1) // 2]


@dataclass
class Parts:
    runner: Runner
    workloads: list[str]
    rounds: int
    sanitizer: str
    sanitizer_limit_s: int | None
    results: Record = field(default_factory=dict)

    def alternate(self, tools: dict[str, Command], names: list[str], rounds: int) -> Record:
        """Takes the tools in turn, so that drift falls on all alike."""
        runs = [
            {title: self.runner.run(tool, names) for title, tool in tools.items()}
            for _ in range(rounds)
        ]
        return {
            title: {name: middle([run[title][name] for run in runs]) for name in names}
            for title in tools
        }

    def add_columns(self, tools: dict[str, Command], rounds: int) -> None:
        columns = self.results.setdefault("columns", {})
        if "native" not in columns:
            tools = {"native": self.runner.native()} | tools
        columns |= self.alternate(tools, self.workloads, rounds)
        for title in tools:
            for name, record in columns[title].items():
                native = columns["native"][name]
                record["result"] = agreement(record, native)
                if "seconds" in record and "seconds" in native:
                    record["ratio"] = record["seconds"] / native["seconds"]

    def inspect_each(self, *flags: str) -> dict[str, Record]:
        def inspect(name: str) -> Record:
            record = self.runner.inspect([name], *flags)
            result: Record = record.pop("workloads")[name]
            return result | record

        with ThreadPoolExecutor(min(8, os.cpu_count() or 1)) as pool:
            return dict(zip(self.workloads, pool.map(inspect, self.workloads), strict=True))

    def routes(self) -> None:
        """each workload's launches by route, and its kernels' unproved sites"""
        self.results["routes"] = self.inspect_each()

    def time(self) -> None:
        """the workloads, natively and under warpsan"""
        self.add_columns({"warpsan": self.runner.checked()}, self.rounds)

    def peer(self) -> None:
        """a column for compute-sanitizer"""
        path = shutil.which(self.sanitizer)
        if path and self.runner.device == "gpu":
            command = [path, "--tool", self.runner.tool, "--error-exitcode", "66"]
            runner = replace(self.runner, limit_s=self.sanitizer_limit_s or self.runner.limit_s)
            replace(self, runner=runner).add_columns({"compute-sanitizer": command}, 1)
        else:
            print(f"{self.sanitizer} was not measured: it needs a GPU, and must be on PATH")

    def techniques(self) -> None:
        """a column for --proofs off, and one for each --disable"""
        manual = subprocess.check_output([self.runner.warpsan, "--help"], text=True)
        names = manual.split("--disable")[1].splitlines()[2].strip().split("|")
        tools = {"no proofs": self.runner.checked("--proofs", "off")}
        tools |= {f"no {name}": self.runner.checked("--disable", name) for name in names}
        self.add_columns(tools, 1)

    def verify(self) -> None:
        """each workload under --proofs verify"""
        self.add_columns({}, 1)
        records = self.inspect_each("--proofs", "verify")
        for name, record in records.items():
            record["result"] = agreement(record, self.results["columns"]["native"][name])
        self.results["verify"] = records

    def probes(self, prefix: str) -> list[str]:
        return [name for name in self.runner.names("probe") if name.startswith(prefix)]

    def both(self) -> dict[str, Command]:
        return {"native": self.runner.native(), "warpsan": self.runner.checked()}

    def launch(self) -> None:
        """host time added to a launch"""
        self.results["launch"] = self.alternate(self.both(), self.probes("launch_"), self.rounds)

    def memory(self) -> None:
        """extra device memory; nothing else may be using the GPU"""
        self.results["memory"] = {
            title: {name: self.runner.run(tool, [name])[name] for name in self.probes("memory_")}
            for title, tool in self.both().items()
        }

    def start_once(self, program: Path) -> dict[str, float | None]:
        """Cold means that neither warpsan's cache nor the driver's holds anything."""
        runner = self.runner
        caches = Path(tempfile.mkdtemp(dir=runner.scratch))
        checked = runner.checked(cache=caches / "warpsan")
        return {
            title: runner.wall_seconds([*tool, program], CUDA_CACHE_PATH=str(caches / "driver"))
            for title, tool in [("native", runner.native()), ("cold", checked), ("warm", checked)]
        }

    def startup(self) -> None:
        """the whole life of a program that launches one kernel"""
        self.results["startup"] = {}
        for count in STARTUP_KERNEL_COUNTS:
            program = self.runner.program(f"startup_{count}")
            runs = [self.start_once(program) for _ in range(STARTUP_ROUNDS)]
            failed = any(None in run.values() for run in runs)
            self.results["startup"][str(count)] = (
                {"error": "a run failed"}
                if failed
                else {key: statistics.median(run[key] or 0 for run in runs) for key in runs[0]}
            )

    def executor(self) -> None:
        """the CPU device's speed on a naive matrix product"""
        if self.runner.device != "cpu":
            return
        ptx = (self.runner.programs / "matrices.ptx").read_text()
        count = PRODUCT_SIZE**3 * instructions_per_term(ptx)
        cores = sorted(os.sched_getaffinity(0))
        self.results["executor"] = {}
        for used in sorted({1, len(cores)}):
            pinned = ["taskset", "-c", ",".join(map(str, cores[:used])), *self.runner.checked()]
            record = self.runner.run(pinned, ["product_512"])["product_512"]
            self.results["executor"][str(used)] = record | {"instructions": count}


def instructions_per_term(ptx: str) -> float:
    """PTX instructions for each multiply-add, in the naive product's unrolled loop alone."""
    kernel = next(text for text in ptx.split(".entry ") if text.startswith("_Z12matmul_naive"))
    loops = re.findall(r"^(\$\w+):$((?:(?!^\$).)*?bra\s+\1;)", kernel, re.MULTILINE | re.DOTALL)
    body: str = max((body for _, body in loops), key=lambda body: body.count("fma."))
    return len(re.findall(r"^\s*[a-z@].*;$", body, re.MULTILINE)) / body.count("fma.")
