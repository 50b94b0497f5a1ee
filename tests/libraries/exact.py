"""Shows on a GPU that the table is neither too narrow nor too wide, for seeded calls of each row.

1. Under warpsan, each operand in turn gets one byte. Its report gives the size that was computed.
2. Without warpsan, each gets that size, ending at an unmapped page, and then starting at one. The
   call must succeed, and leave the bytes around its operands alone.
3. Under warpsan, those sizes must be silent, and one byte less must be reported.
"""

import argparse
import functools
import json
import os
import random
import re
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor

import exact_memory
from exact_calls import all_calls
from exact_descriptors import GUARDED_SETUPS

PADDING_BYTES = exact_memory.AMPLE_BYTES  # so that the calls at fault harm nothing


@functools.cache
def invoker(label):
    """The label is the file of the call's Python frame, and so that of its findings."""
    return eval(compile("lambda function, *arguments: function(*arguments)", label, "eval"))


def perform(call, seed, memory, label):
    try:
        status = call.run(random.Random(f"{seed} {call.name}"), memory, invoker(label))
        memory.finish()
    except exact_memory.StepError as error:
        return str(error)
    return status


def workspace_last(names):
    """A library may keep indices in its workspace, so too small a one can end the context."""
    return sorted(names, key=lambda name: bool(re.search("work|buffer", name.lower())))


def measure(call, seed, _sizes):
    # A library may fail its next call after one at fault, with an error that it has kept.
    perform(call, seed, exact_memory.Padded({}), f"{call.name}|ample")
    ample = exact_memory.Padded({})
    status = perform(call, seed, ample, f"{call.name}|ample")
    for name in workspace_last(ample.names) if status == 0 else ():
        perform(call, seed, exact_memory.Padded({name: 1}), f"{call.name}|{name}")
    return {"status": status, "operands": ample.names}


def fence(call, seed, sizes):
    sides = (exact_memory.Fenced(sizes, call.alignment, at_end) for at_end in (True, False))
    return [perform(call, seed, memory, call.name) for memory in sides]


def confirm(call, seed, sizes):
    perform(call, seed, exact_memory.Padded(sizes), f"{call.name}|exact")
    for name in workspace_last(name for name in sizes if sizes[name]):
        short = sizes | {name: sizes[name] - 1}
        perform(call, seed, exact_memory.Padded(short), f"{call.name}|{name}")


STAGES = {stage.__name__: stage for stage in (measure, fence, confirm)}


def work(args):
    wanted = json.load(sys.stdin)
    for call in all_calls():
        if call.name in wanted:
            result = STAGES[args.stage](call, args.seed, wanted[call.name])
            print(json.dumps([call.name, result]), flush=True)
            if exact_memory.driver().cuCtxSynchronize():
                return


def run_stage(args, stage, sizes):
    """Yields each call's result, the findings by label, and the launches by route."""
    with tempfile.NamedTemporaryFile("r") as log:
        command = [sys.executable, "-B", __file__, "--stage", stage, "--seed", str(args.seed)]
        if stage != "fence":
            options = ["--allocator", "driver", "--padding", str(PADDING_BYTES), "--json", log.name]
            command = [os.environ["WARPSAN"], *options, "--log-file", os.devnull, *command]
        done = subprocess.run(command, input=json.dumps(sizes), text=True, capture_output=True)
        records = [json.loads(line) for line in log]
    results = dict(json.loads(line) for line in done.stdout.splitlines() if line.startswith("["))
    findings = {r.get("file"): r for r in reversed(records) if r["type"] == "finding"}
    faults = []
    missing = {name: size for name, size in sizes.items() if name not in results}
    if missing and not results:
        faults.append(f"{stage} stopped at {next(iter(missing))}: {done.stderr[-600:]}")
    elif missing:
        more = run_stage(args, stage, missing)
        results, findings, faults = results | more[0], findings | more[1], faults + more[2]
    must_be_checked = stage == "confirm" and GUARDED_SETUPS.isdisjoint(sizes)
    if must_be_checked and (guarded := records[-1]["launches"]["guarded"]):
        faults.append(f"{guarded} launches were guarded")
    return results, findings, faults


def check(args, names):
    """Prints what is wrong, and yields how many faults, calls and operands there were."""
    results, findings, faults = run_stage(args, "measure", dict.fromkeys(names))
    sizes = {}
    for name, result in results.items():
        if result["status"] or f"{name}|ample" in findings:
            why = result["status"] or findings[f"{name}|ample"]
            faults.append(f"{name} fails with ample operands: {why}")
            continue
        reports = {o: findings.get(f"{name}|{o}", {}) for o in result["operands"]}
        sizes[name] = {operand: report.get("size", 0) for operand, report in reports.items()}
    with ThreadPoolExecutor() as pool:
        fenced, confirmed = pool.map(lambda s: run_stage(args, s, sizes), ("fence", "confirm"))
    faults += fenced[2] + confirmed[2]
    faults += [
        f"{name} fails between pages: {s} {sizes[name]}" for name, s in fenced[0].items() if any(s)
    ]
    short = {f"{name}|{o}" for name in confirmed[0] for o, size in sizes[name].items() if size}
    faults += [f"{label} is not reported" for label in short - confirmed[1].keys()]
    faults += [f"{f} is reported: {confirmed[1][f]}" for f in confirmed[1].keys() - short]
    untouched = [f"{name}|{o}" for name in sizes for o, size in sizes[name].items() if not size]
    print(
        "".join(f"untouched: {label}\n" for label in untouched) + "".join(f"{f}\n" for f in faults),
        end="",
        flush=True,
    )
    return len(faults), len(confirmed[0]), len(short)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--jobs", type=int, default=4)
    parser.add_argument("--only", default="", help="calls whose names match this")
    parser.add_argument("--stage", choices=STAGES, help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.stage:
        return work(args)
    names = [call.name for call in all_calls() if re.search(args.only, call.name)]
    plain = [name for name in names if name not in GUARDED_SETUPS]
    share = max(-(-len(plain) // args.jobs), 1)
    shares = [plain[first : first + share] for first in range(0, len(plain), share)]
    shares.append([name for name in names if name in GUARDED_SETUPS])
    shares = [share for share in shares if share]
    with ThreadPoolExecutor(len(shares)) as pool:
        faults, calls, operands = zip(*pool.map(lambda s: check(args, s), shares), strict=True)
    print(f"{sum(calls)} of {len(names)} calls, {sum(operands)} operands, {sum(faults)} faults")
    return 1 if any(faults) else 0


if __name__ == "__main__":
    sys.exit(main())
