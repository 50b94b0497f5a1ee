#!/usr/bin/env python3
"""Runs PyTorch's OpInfo database natively and under warpsan, forward and backward, and compares.

Results must agree to the bit. Rounding is allowed only for an operator that adds with atomics, or
whose two native runs differ. Exits with 1 if one differs or crashes, or warpsan finds something.
"""

import argparse
import contextlib
import itertools
import json
import os
import pickle
import re
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy

HERE = Path(__file__).resolve().parent
sys.path.insert(0, str(HERE.parents[1] / "bench"))

import routes  # noqa: E402
import tables  # noqa: E402

UNINITIALISED = re.compile(r"(new_)?empty(_like|_strided|_permuted)?|resize_|resize_as_")
# From the list under torch.use_deterministic_algorithms, and those whose gradients go through them.
ATOMICS = re.compile(
    r"scatter|index_(add|put|reduce|select|copy)|^(put|take|gather|__getitem__|bincount|histc)"
    r"|pool|interpolate|upsample|grid_sample|nn.functional.pad|ctc_loss|nll_loss|cross_entropy"
    r"|embedding|conv|attention|repeat_interleave|cumm(ax|in)"
)
TOLERANCES = {"torch.bfloat16": 2e-2, "torch.float16": 2e-3}
DEFAULT_TOLERANCE = 1e-4
OPERATOR_LIMIT_S, MAX_RESTARTS, REASONS_SHOWN = 30, 8, 25
# Some samples come in the order of a set. Kernels that PyTorch compiles are compiled on each side.
VARIABLES = {"PYTHONHASHSEED": "0", "USE_PYTORCH_KERNEL_CACHE": "0", "OMP_NUM_THREADS": "1"}

SAME, CLOSE = "agree to the bit", "agree within rounding"
SHAPES, VARIES = "agree in shape, and are uninitialised", "vary between native runs"
FAILS, NOT_RUN = "do not run natively", "were not reached"
DIFFERS, CRASHES = "DIFFER", "CRASH or hang under warpsan"


class Side:
    """The processes of one tool, which take operators from one queue."""

    def __init__(self, name, args, folder, deadline):
        self.args, self.deadline = args, deadline
        self.is_native = name == "native"
        self.folder = folder / name
        self.folder.mkdir()
        self.names, self.crashed, self.logs = [], set(), []
        self.next_operator, self.next_process = itertools.count(), itertools.count()

    def start(self):
        stem = (self.args.logs or self.folder) / f"{self.folder.name}-{next(self.next_process)}"
        command = [sys.executable, HERE / "opinfo_worker.py", self.args.torch_device]
        command += [str(self.args.samples), "2" if self.is_native else "1", self.folder]
        if not self.is_native:
            self.logs.append(log := stem.with_suffix(".jsonl"))
            options = ["--list-kernels", "--json", log, "--cache-dir", self.folder / "cache"]
            command = [self.args.warpsan, *options, *command]
        with stem.with_suffix(".txt").open("w") as errors:
            return subprocess.Popen(
                command,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=errors,
                text=True,
                bufsize=1,
                start_new_session=True,
                env=os.environ | VARIABLES,
            ), Path(errors.name)

    def take(self):
        for number in self.next_operator:
            if number >= len(self.names) or time.monotonic() > self.deadline:
                return None
            if re.search(self.args.only, self.names[number]):
                return number

    def feed(self, worker):
        """False if the process ended before the queue did."""
        while (number := self.take()) is not None:
            timer = threading.Timer(OPERATOR_LIMIT_S, os.killpg, (worker.pid, signal.SIGKILL))
            timer.start()
            with contextlib.suppress(BrokenPipeError):
                os.write(worker.stdin.fileno(), b"%d\n" % number)
            answer = worker.stdout.readline()
            timer.cancel()
            if not answer:
                self.crashed.add(number)
                return False
        return True

    def work(self):
        for _ in range(MAX_RESTARTS):
            worker, errors = self.start()
            with worker:
                names = worker.stdout.readline()
                if not names:
                    sys.exit(f"a worker did not start:\n{errors.read_text()[-2000:]}")
                self.names = json.loads(names)
                if self.feed(worker) or time.monotonic() > self.deadline:
                    return

    def results(self, number):
        path = self.folder / str(number)
        return pickle.loads(path.read_bytes()) if path.exists() else None


def has_same_bits(a, b, _):
    return a.tobytes() == b.tobytes()


def is_close(a, b, label):
    if a.dtype.kind not in "fc":
        return has_same_bits(a, b, label)
    tolerance = TOLERANCES.get(label.split()[0], DEFAULT_TOLERANCE)
    scale = numpy.abs(a[numpy.isfinite(a)]).max(initial=1)
    return numpy.allclose(a, b, rtol=tolerance, atol=tolerance * scale, equal_nan=True)


def outcomes_agree(a, b, label, agree):
    """An outcome is a list of arrays, or an exception's text, of which only the type counts."""
    if not isinstance(a, list) or not isinstance(b, list):
        return str(a).split(":")[0] == str(b).split(":")[0]
    if [(x.dtype, x.shape) for x in a] != [(x.dtype, x.shape) for x in b]:
        return False
    return all(agree(x, y, label) for x, y in zip(a, b, strict=True))


def differences(a, b, agree):
    labels = sorted(a.keys() | b.keys())
    return [k for k in labels if not outcomes_agree(a.get(k), b.get(k), k, agree)]


def compare(name, first, second, checked):
    """Returns the verdict, and where it shows."""
    if not any(isinstance(outcome, list) for outcome in first.values()):
        return FAILS, ""
    if UNINITIALISED.fullmatch(name):
        wrong = differences(first, checked, lambda *_: True)
        return (DIFFERS, wrong[0]) if wrong else (SHAPES, "")
    wrong = differences(first, checked, has_same_bits)
    if not wrong:
        return SAME, ""
    if ATOMICS.search(name) or differences(first, second, has_same_bits):
        wrong = differences(first, checked, is_close)
        if not wrong:
            return CLOSE, ""
    wrong = sorted(set(wrong) - set(differences(first, second, is_close)))
    if not wrong:
        return VARIES, ""
    outcome = checked.get(wrong[0])
    return DIFFERS, wrong[0] + (f", {outcome[:100]!r}" if isinstance(outcome, str) else "")


def judge(native, checked, number):
    expected, got = native.results(number), checked.results(number)
    if number in native.crashed:
        return FAILS, "it crashes"
    if number in checked.crashed:
        return CRASHES, ""
    return compare(native.names[number], *expected, *got) if expected and got else (NOT_RUN, "")


def has_gradients(results):
    return bool(results) and any(
        label.endswith("backward") and isinstance(outcome, list)
        for label, outcome in results[0].items()
    )


def print_verdicts(native, checked, pattern):
    verdicts, backward = defaultdict(list), 0
    for number, name in enumerate(native.names):
        if re.search(pattern, name):
            verdict, where = judge(native, checked, number)
            verdicts[verdict].append(f"{name} ({where})" if where else name)
            backward += verdict in (SAME, CLOSE) and has_gradients(checked.results(number))
    agreeing = len(verdicts[SAME]) + len(verdicts[CLOSE])
    print(f"{agreeing} operators give their native results, {backward} of them with gradients")
    for verdict in (SAME, CLOSE, SHAPES, VARIES, FAILS, NOT_RUN, DIFFERS, CRASHES):
        if names := verdicts[verdict]:
            listed = "" if verdict in (SAME, NOT_RUN) else ": " + ", ".join(names)
            print(f"  {len(names)} {verdict}{listed}")
    return agreeing > 0 and not verdicts[DIFFERS] and not verdicts[CRASHES]


def describe(finding):
    frames = finding.get("launched", []) + finding.get("stack", [])
    files = [Path(frame.get("file", "")) for frame in frames]
    operator = next((file.name for file in files if file.parent.name == "operator"), "?")
    what = " ".join(filter(None, map(finding.get, ("kind", "access", "operator", "instruction"))))
    where = f"offset {finding.get('offset')} of {finding.get('object', {}).get('size')} bytes"
    code = finding.get("kernel", finding.get("call", ""))[: routes.NAME_COLUMNS]
    return operator, f"{what}, {where}, in {code}"


def print_findings(title, findings):
    by_operator = defaultdict(list)
    for operator, text in map(describe, findings):
        by_operator[operator].append(text)
    print(f"\n{len(findings)} {title}, in {len(by_operator)} operators")
    for operator, texts in sorted(by_operator.items()):
        print(f"  {operator} ({len(texts)}): {texts[0]}")


def print_logs(logs):
    findings = routes.read_logs(logs, "finding")
    print_findings("findings", findings)
    print_findings("doubtful accesses", [n for n in routes.read_logs(logs, "note") if "kind" in n])
    print("\n" + tables.render(routes.route_rows(logs)))
    for route in ("guarded", "partial"):
        if rows := routes.reason_rows(logs, route, REASONS_SHOWN):
            print(tables.render(rows))
    return not findings


def parse_arguments():
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--warpsan", type=Path, default=HERE.parents[1] / "build/bin/warpsan")
    add("--jobs", type=int, default=max(len(os.sched_getaffinity(0)), 2), help="processes in all")
    add("--seconds", type=float, default=80, help="start no operator after this time")
    add("--samples", type=int, default=3, help="for each operator and type")
    add("--only", default="", metavar="PATTERN", help="take the operators whose names match")
    add("--logs", type=Path, metavar="FOLDER", help="keep each process's text and JSON log there")
    add("--torch-device", default="cuda", help="cpu tries the scripts, and checks nothing")
    return parser.parse_args()


def main():
    args = parse_arguments()
    if args.logs:
        args.logs.mkdir(parents=True, exist_ok=True)
    began = time.monotonic()
    with tempfile.TemporaryDirectory() as scratch:
        native, checked = (
            Side(name, args, Path(scratch), began + args.seconds) for name in ("native", "warpsan")
        )
        native_jobs = max(args.jobs * 3 // 8, 1)
        sides = [native] * native_jobs + [checked] * max(args.jobs - native_jobs, 1)
        with ThreadPoolExecutor(len(sides)) as pool:
            list(pool.map(Side.work, sides))
        agree = print_verdicts(native, checked, args.only)
        is_clean = print_logs(checked.logs)
    print(f"took {time.monotonic() - began:.0f} s")
    return 0 if agree and is_clean else 1


if __name__ == "__main__":
    sys.exit(main())
