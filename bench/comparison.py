"""Sums up the results of a comparison, and prints them as Markdown tables."""

import statistics
from collections import Counter
from dataclasses import dataclass

from measures import LARGE_BUFFERS
from parts import agreement, middle
from runner import Record
from tables import MIB, Rows, mean_cell, ratio_cell, ratios, render
from tools import DEFAULT, NATIVE, TOOLS, UNOPTIMISED, VARIANTS

FAILURES = {"reported", "trapped", "failed", "hung"}
OCCUPANCY_KEPT = 0.9


def added_percent(record: Record | None, native: Record | None) -> float | None:
    if not record or not native or "error" in record or "error" in native:
        return None
    return float(100 * (record["used"] - native["used"]) / native["requested"])


@dataclass
class Comparison:
    results: Record

    def part(self, name: str) -> Record:
        tools: Record = self.results.get(name, {}).get("tools", {})
        return {tool: tools[tool] for tool in (NATIVE, *TOOLS, *VARIANTS) if tools.get(tool)}

    def tools(self) -> list[str]:
        measured = {tool for name in self.results for tool in self.part(name)}
        return [tool for tool in (*TOOLS, *VARIANTS) if tool in measured]

    def middle_round(self, tool: str) -> dict[str, Record]:
        rounds = self.part("time").get(tool, [{}])
        return {name: middle([one[name] for one in rounds]) for name in rounds[0]}

    def column(self, tool: str) -> dict[str, Record]:
        """Each workload against native. One that failed or changed its result has no figures."""
        native, column = self.middle_round(NATIVE), {}
        for name, record in self.middle_round(tool).items():
            column[name] = {"result": agreement(record, native[name])}
            if column[name]["result"] in ("same", "close"):
                column[name] |= {
                    "ratio": record["seconds"] / native[name]["seconds"],
                    "requested": record["requested"],
                    "extra": record["used"] - native[name]["used"],
                }
        return column

    def slowdown(self, tool: str) -> float | None:
        measured = ratios(self.column(tool))
        return statistics.geometric_mean(measured) if measured else None

    def has_memory(self) -> bool:
        """The CPU device's free memory is the host's, which says nothing about one process."""
        return not any("CPU" in name for part in self.results.values() for name in part["devices"])

    def weighed(self, tool: str) -> list[Record]:
        records = self.column(tool).values() if self.has_memory() else []
        return [record for record in records if "extra" in record]

    def memory_percent(self, tool: str) -> float | None:
        records = self.weighed(tool)
        requested = sum(record["requested"] for record in records)
        return 100 * sum(record["extra"] for record in records) / requested if records else None

    def large_buffer_percent(self, tool: str) -> float | None:
        part = self.part("memory") if self.has_memory() else {}
        return added_percent(*(part.get(name, {}).get(LARGE_BUFFERS) for name in (tool, NATIVE)))

    def found_percent(self, tool: str) -> float | None:
        outcomes = list(self.part("faults").get(tool, {}).values())
        return 100 * outcomes.count("reported") / len(outcomes) if outcomes else None

    def kernels(self, tool: str) -> list[Record]:
        return list(self.part("inspect").get(tool, {}).get("kernels", {}).values())


def figure(value: float | None, form: str) -> str:
    return "-" if value is None else form.format(value)


def time_cells(c: Comparison, tool: str) -> list[str]:
    column = c.column(tool)
    return [mean_cell(column), figure(max(ratios(column), default=None), "{:.2f}")]


def occupancy_cells(c: Comparison, tool: str) -> list[str]:
    kernels = [kernel for kernel in c.kernels(tool) if kernel["warps_per_sm"]]
    kept = [kernel["checked_warps_per_sm"] / kernel["warps_per_sm"] for kernel in kernels]
    losers = sum(share < OCCUPANCY_KEPT for share in kept)
    return [f"{statistics.mean(kept):.0%}", f"{losers} of {len(kept)}"] if kept else ["-", "-"]


def check_cells(c: Comparison, tool: str) -> list[str]:
    """An access that a scheme never checks is no check that it removed."""

    def total(of: str, key: str) -> int:
        return sum(kernel[key] for kernel in c.kernels(of))

    sites = total(tool, "sites")
    covered = sites if tool == DEFAULT else total(UNOPTIMISED.get(tool, tool), "unproved_sites")
    if not covered or not sites:
        return ["-", "-"]
    return [f"{covered / sites:.0%}", f"{1 - total(tool, 'unproved_sites') / covered:.0%}"]


def cost_rows(c: Comparison) -> Rows:
    header = ["tool", "time", "worst", "occupancy kept", "kernels that lose 10%"]
    header += ["accesses covered", "checks removed"]
    return [header] + [
        [tool, *time_cells(c, tool), *occupancy_cells(c, tool), *check_cells(c, tool)]
        for tool in c.tools()
        if tool in c.part("time") or tool in c.part("inspect")
    ]


def probe_cell(record: Record | None, native: Record) -> str:
    failed = record and "error" in record
    return "FAILED" if failed else figure(added_percent(record, native), "{:.1f}%")


def memory_rows(c: Comparison) -> Rows:
    part = c.part("memory")
    probes = {name: r for name, r in part.get(NATIVE, {}).items() if "error" not in r}
    titles = [f"{r['buffers']:,} buffers, {r['requested'] / MIB:,.0f} MiB" for r in probes.values()]
    rows = [["memory added", "all workloads", "the smallest", *titles]]
    for tool in (tool for tool in c.tools() if tool in part or c.weighed(tool)):
        smallest = min(c.weighed(tool), key=lambda record: record["requested"], default=None)
        rows.append(
            [tool, figure(c.memory_percent(tool), "{:.1f}%")]
            + [figure(smallest["extra"] / MIB if smallest else None, "{:.0f} MiB")]
            + [probe_cell(part.get(tool, {}).get(name), native) for name, native in probes.items()]
        )
    return rows


def found_cell(outcomes: list[str], cases: int) -> str:
    """Those that the tool reported, and after a plus those that only the GPU's own fault did."""
    counts = Counter(outcomes)
    text = str(counts["reported"]) + (f" + {counts['trapped']}" if counts["trapped"] else "")
    return text if len(outcomes) == cases else f"{text} of {len(outcomes)}" if outcomes else "-"


def alarm_cell(outcomes: list[str], kinds: set[str], cases: int) -> str:
    text = str(sum(outcome in kinds for outcome in outcomes))
    return text if len(outcomes) == cases else f"{text} of {len(outcomes)}" if outcomes else "-"


def detection_rows(c: Comparison) -> Rows:
    faults, alarms = c.part("faults"), c.part("alarms")
    tools = [tool for tool in c.tools() if tool in faults or tool in alarms]
    names = sorted({name for outcomes in faults.values() for name in outcomes})
    groups: dict[str, list[str]] = {}
    for name in names:
        groups.setdefault(name.split("/")[0], []).append(name)
    rows = [["faults", "cases", *tools]]
    for title, group in [*groups.items(), ("all", names)]:
        outcomes = [[o for n, o in faults.get(t, {}).items() if n in group] for t in tools]
        rows.append([title, str(len(group)), *(found_cell(o, len(group)) for o in outcomes)])
    valid = len({name for outcomes in alarms.values() for name in outcomes})
    for title, kinds in [("valid runs that fail", FAILURES), ("that get a note", {"doubted"})]:
        cells = (alarm_cell(list(alarms.get(tool, {}).values()), kinds, valid) for tool in tools)
        rows.append([title, str(valid), *cells])
    return rows


def workload_rows(c: Comparison) -> Rows:
    columns = {tool: c.column(tool) for tool in c.part("time") if tool != NATIVE}
    rows = [["workload", "native ms", *columns]]
    for name, native in sorted(c.middle_round(NATIVE).items()):
        milliseconds = f"{native['seconds'] * 1e3:.2f}" if "seconds" in native else "-"
        rows.append(
            [name, milliseconds, *(ratio_cell(column[name]) for column in columns.values())]
        )
    return rows


def troubles(c: Comparison) -> list[str]:
    """What a reader would want to look into: valid runs that failed, and faulty ones that hung."""
    lines = [
        f"{tool}: {name} {twin}: {outcome}"
        for part, twin, kinds in [("alarms", "ok", FAILURES), ("faults", "bug", {"hung"})]
        for tool, outcomes in c.part(part).items()
        for name, outcome in outcomes.items()
        if outcome in kinds
    ]
    for tool, summary in c.part("inspect").items():
        lines += [f"{tool}: the workload {name} failed" for name in summary["failed"]]
        if unchecked := summary["launches"].get("guarded"):
            lines.append(f"{tool}: {unchecked} launches of the benchmark ran unchecked")
    return lines


def report(results: Record) -> str:
    c = Comparison(results)
    devices = "".join(f"{name}: {', '.join(part['devices'])}\n" for name, part in results.items())
    tables = [
        render(make(c))
        for make, parts in [
            (detection_rows, ["faults", "alarms"]),
            (cost_rows, ["time", "inspect"]),
            (memory_rows, ["time", "memory"] if c.has_memory() else []),
            (workload_rows, ["time"]),
        ]
        if any(map(c.part, parts))
    ]
    return "\n".join([devices, *tables, "".join(line + "\n" for line in troubles(c))])
