"""Prints the results as Markdown tables."""

import statistics
from collections.abc import Iterator

from runner import Record

Rows = list[list[str]]
MIB = 1 << 20
MARKS = {"same": "", "close": " (rounding)", "different": " DIFFERS", "failed": " FAILED"}


def render(rows: Rows) -> str:
    widths = [max(3, *(len(cell) for cell in column)) for column in zip(*rows, strict=True)]
    rule = ["-" * widths[0]] + ["-" * (width - 1) + ":" for width in widths[1:]]
    lines = [
        [row[0].ljust(widths[0])] + [row[i].rjust(widths[i]) for i in range(1, len(row))]
        for row in [rows[0], rule, *rows[1:]]
    ]
    return "".join(f"| {' | '.join(line)} |\n" for line in lines)


def ratios(column: Record) -> list[float]:
    return [record["ratio"] for record in column.values() if "ratio" in record]


def ratio_cell(record: Record) -> str:
    return (f"{record['ratio']:.2f}" if "ratio" in record else "-") + MARKS[record["result"]]


def routes_cell(record: Record) -> str:
    counts = record["launches"]
    text = "/".join(str(counts.get(route, "-")) for route in ("proved", "checked", "guarded"))
    text += f" ({counts['partial']} partial)" if counts.get("partial") else ""
    text += f", {len(record['findings'])} FINDINGS" if record["findings"] else ""
    return text + MARKS[record.get("result", "failed" if "error" in record else "same")]


def mean_cell(column: Record) -> str:
    measured = ratios(column)
    share = f" ({len(measured)} of {len(column)})" if len(measured) < len(column) else ""
    return f"{statistics.geometric_mean(measured):.3f}{share}" if measured else "-"


def workload_rows(results: Record) -> Rows:
    columns = dict(results.get("columns", {}))
    native = columns.pop("native", {})
    passes = {"proved/checked/guarded": results.get("routes"), "verify": results.get("verify")}
    inspected = {title: records for title, records in passes.items() if records}
    rows = [["workload", "native ms", *columns, *inspected]]
    for name in results["workloads"]:
        seconds = native.get(name, {}).get("seconds")
        rows.append(
            [name, f"{seconds * 1e3:.2f}" if seconds else "-"]
            + [ratio_cell(column[name]) for column in columns.values()]
            + [routes_cell(records[name]) for records in inspected.values()]
        )
    if columns:
        blank = [""] * len(inspected)
        worst = [f"{max(ratios(column), default=0):.2f}" for column in columns.values()]
        rows.append(["geometric mean", "", *map(mean_cell, columns.values()), *blank])
        rows.append(["worst", "", *worst, *blank])
    return rows


def pairs(part: Record) -> Iterator[tuple[str, Record, Record]]:
    for name, native in part["native"].items():
        checked = part["warpsan"][name]
        if "error" not in native and "error" not in checked:
            yield name.split("_", 1)[1].replace("_", ", "), native, checked


def launch_rows(part: Record) -> Rows:
    rows = [["launch", "native us", "warpsan us", "added us"]]
    for name, native, checked in pairs(part):
        before, after = native["seconds"] * 1e6, checked["seconds"] * 1e6
        rows.append([name, f"{before:.2f}", f"{after:.2f}", f"{after - before:.2f}"])
    return rows


def memory_rows(part: Record) -> Rows:
    rows = [["buffers", "count", "requested MiB", "extra MiB", "extra %"]]
    for name, native, checked in pairs(part):
        requested, extra = native["requested"], checked["used"] - native["used"]
        figures = [requested / MIB, extra / MIB, 100 * extra / requested]
        rows.append([name, str(native["buffers"]), *(f"{figure:.1f}" for figure in figures)])
    return rows


def startup_rows(part: Record) -> Rows:
    rows = [["kernels in the program", "native ms", "added cold ms", "added warm ms"]]
    for count, times in part.items():
        if "error" not in times:
            native = times["native"]
            figures = [native, times["cold"] - native, times["warm"] - native]
            rows.append([count, *(f"{seconds * 1e3:.0f}" for seconds in figures)])
    return rows


def executor_rows(part: Record) -> Rows:
    rows = [["cores", "seconds", "million thread-instructions a second, each core"]]
    for cores, record in part.items():
        if "error" not in record:
            rate = record["instructions"] / record["seconds"] / int(cores)
            rows.append([cores, f"{record['seconds']:.2f}", f"{rate / 1e6:.0f}"])
    return rows


def report(results: Record) -> str:
    tables = [workload_rows(results)] if {"columns", "routes"} & results.keys() else []
    makers = {
        "launch": launch_rows,
        "memory": memory_rows,
        "startup": startup_rows,
        "executor": executor_rows,
    }
    tables += [make(results[key]) for key, make in makers.items() if key in results]
    code = ", with no PTX" if results.get("machine_code") else ""
    return "\n".join([f"{results['device']}, {results['version']}{code}\n", *map(render, tables)])
