"""Adds up the launches in warpsan's JSON logs, which --list-kernels must have been given for."""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from pathlib import Path

from runner import Record
from tables import Rows

ROUTES = ("proved", "checked", "partial", "library", "guarded")
LIBRARY_REASON = re.compile(r"\b(cu[A-Z]\w+|NCCL|NPP|nvJPEG|TensorRT|NVSHMEM)'s\b")
PLACE = re.compile(r"^\S+: |\b0x[0-9a-f]+\b")
NAME_COLUMNS = 90


def read_logs(paths: Iterable[Path], record_type: str) -> list[Record]:
    """A process that was killed may leave no log, or half a line."""
    lines = [line for path in paths if path.exists() for line in path.read_text().splitlines(True)]
    records = [json.loads(line) for line in lines if line.endswith("\n")]
    return [record for record in records if record["type"] == record_type]


def is_of_library(kernel: Record) -> bool:
    return any(LIBRARY_REASON.search(reason) for reason in kernel["reasons"])


def sum_launches(records: Iterable[Record]) -> Counter[str]:
    return sum((Counter(record["launches"]) for record in records), Counter())


def route_rows(logs: list[Path]) -> Rows:
    kernels = read_logs(logs, "kernel")
    own = sum_launches(kernel for kernel in kernels if not is_of_library(kernel))
    libraries = sum_launches(filter(is_of_library, kernels))
    total = sum_launches(read_logs(logs, "summary"))
    counts = {"the framework's own": own, "NVIDIA's libraries": libraries}
    if unlisted := total - own - libraries:
        counts["with no kernel listed"] = unlisted
    rows = [[title, *(str(count[route]) for route in ROUTES)] for title, count in counts.items()]
    return [["launches", *ROUTES], *rows]


def reason_rows(logs: list[Path], route: str, limit: int) -> Rows:
    """Why the framework's own kernels took a route, with the kernel that took it most often."""
    by_reason: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for kernel in read_logs(logs, "kernel"):
        launches = kernel["launches"].get(route)
        if launches and not is_of_library(kernel):
            for reason in {PLACE.sub("", reason) for reason in kernel["reasons"]} or {"none given"}:
                by_reason[reason][kernel["kernel"]] += launches
    ranked = sorted(by_reason.items(), key=lambda item: -item[1].total())[:limit]
    rows = [
        [
            reason,
            str(kernels.total()),
            str(len(kernels)),
            kernels.most_common(1)[0][0][:NAME_COLUMNS],
        ]
        for reason, kernels in ranked
    ]
    return [[f"why {route}", "launches", "kernels", "such as"], *rows] if rows else []
