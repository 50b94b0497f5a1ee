"""Runs the benchmark's programs: natively, under warpsan, or under compute-sanitizer."""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

Record = dict[str, Any]
Command = Sequence[str | Path]
REPEATS = 5


@dataclass
class Runner:
    programs: Path
    warpsan: Path
    device: str
    small: bool
    limit_s: int
    scratch: Path
    tool: str = "memcheck"

    def program(self, name: str) -> Path:
        return self.programs / f"{name}-{self.device}"

    def native(self) -> Command:
        """On the CPU device, native means that device without the shim."""
        if self.device == "gpu":
            return []
        return ["env", f"LD_LIBRARY_PATH={self.warpsan.parents[1]}/lib/warpsan/cpu"]

    def checked(self, *flags: str | Path, cache: Path | None = None) -> Command:
        cache = cache or self.scratch / "cache"
        chosen = ["--device", self.device, "--tool", self.tool]
        return [self.warpsan, *chosen, "--cache-dir", cache, *flags]

    def names(self, kind: str) -> list[str]:
        listing = subprocess.check_output([*self.native(), self.program("workloads"), "list"])
        pairs = (line.split() for line in listing.decode().splitlines())
        return [name for its_kind, name in pairs if its_kind == kind]

    @contextmanager
    def held_device(self) -> Iterator[str]:
        """Keeps a context open, so that no run pays for waking the GPU. Yields its name."""
        command = [*self.native(), self.program("workloads"), "hold"]
        pipe = subprocess.PIPE
        with subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True) as holder:
            assert holder.stdout
            name = holder.stdout.readline().strip()
            if not name:
                raise OSError(f"no {self.device.upper()} device could be opened")
            yield name

    def run(self, tool: Command, names: list[str], repeats: int = REPEATS) -> dict[str, Record]:
        """Runs them in one process. If one fails, it gets an "error" and the rest start anew."""
        results: dict[str, Record] = {}
        while left := [name for name in names if name not in results]:
            sizes = "small" if self.small else "full"
            arguments = [sizes, str(repeats), str(self.limit_s), *left]
            command = [*tool, self.program("workloads"), *arguments]
            done = execute(command)
            lines = done.stdout.splitlines()
            records = [json.loads(line) for line in lines if line.startswith('{"name"')]
            if done.returncode and len(records) == len(left) > 1:
                # A status that only the end of the process gave may be any workload's.
                return results | {name: self.run(tool, [name], repeats)[name] for name in left}
            results |= {record.pop("name"): record for record in records}
            if done.returncode or len(records) < len(left):
                complain(command, done)
                failed = left[min(len(records), len(left) - 1)]
                results.setdefault(failed, {})["error"] = f"status {done.returncode}"
        return results

    def inspect(self, names: list[str], *flags: str) -> Record:
        """One untimed run in one process, with what warpsan said of it."""
        with tempfile.NamedTemporaryFile("r", dir=self.scratch) as log:
            tool = self.checked("--json", log.name, "--list-kernels", *flags)
            results = self.run(tool, names, repeats=0)
            records = [json.loads(line) for line in log]
        by_type = {
            kind: [record for record in records if record["type"] == kind]
            for kind in ("finding", "note", "kernel", "summary")
        }
        return {
            "workloads": results,
            "launches": by_type["summary"][0]["launches"] if by_type["summary"] else {},
            "findings": by_type["finding"],
            "notes": by_type["note"],
            "kernels": by_type["kernel"],
        }

    def wall_seconds(self, command: Command, **variables: str) -> float | None:
        start = time.perf_counter()
        done = execute(command, **variables)
        seconds = time.perf_counter() - start
        if done.returncode:
            complain(command, done)
        return None if done.returncode else seconds


def execute(command: Command, **variables: str) -> "subprocess.CompletedProcess[str]":
    env = os.environ | variables
    return subprocess.run(command, check=False, capture_output=True, errors="replace", env=env)


def complain(command: Command, done: "subprocess.CompletedProcess[str]") -> None:
    said = [line for line in (done.stderr + done.stdout).splitlines() if not line.startswith("{")]
    heading = f"status {done.returncode} from {' '.join(map(str, command))}"
    print("\n    ".join(line[:240] for line in [heading, *said[:14]]), file=sys.stderr)
