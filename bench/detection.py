"""Runs the faulty and the valid twin of each case under a tool, and names the outcome."""

import argparse
import json
import os
import re
import shutil
import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor
from importlib.machinery import SourceFileLoader
from pathlib import Path
from types import ModuleType

from runner import Command, Record
from tools import FOUND, PEER, Toolbox

TESTS = Path(__file__).resolve().parents[1] / "tests/cases"
MANIFEST = "cases.json"
# A context with one queue of work opens sooner, and opening it is most of a case's time.
ENVIRONMENT = {"CUDA_DEVICE_MAX_CONNECTIONS": "1"}


def build_cases(root: Path, folder: Path, nvcc: str) -> None:
    """Every tool gets the same programs: plain nvcc's, even where `warpsan cc` would see more."""
    score = ModuleType("score")
    SourceFileLoader(score.__name__, str(TESTS / "score")).exec_module(score)
    settings = argparse.Namespace(
        peer=True,
        nvcc=nvcc,
        device="cpu",
        warpsan=TESTS.parents[1] / "build/bin/warpsan",
        machine_code=False,
    )
    cases = [score.Case(path, root) for path in sorted(root.rglob("*.cu"))]
    score.CACHE.mkdir(exist_ok=True)
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        programs = list(pool.map(lambda case: score.build(case, settings), cases))
    for case, program in zip(cases, programs, strict=True):
        (folder / case.name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(program, folder / case.name)
    manifest = {case.name: {"kind": case.kind, "needs": sorted(case.needs)} for case in cases}
    (folder / MANIFEST).write_text(json.dumps(manifest))


def load_cases(folder: Path, device: str, pattern: str) -> Record:
    cases: Record = json.loads((folder / MANIFEST).read_text())
    return {
        name: case
        for name, case in cases.items()
        if re.search(pattern, name) and (device == "gpu" or "gpu" not in case["needs"])
    }


def finish(command: Command, limit_s: int) -> tuple[int | None, str]:
    """The status is None if the time ran out. Both tools pass the signal on to the program."""
    with tempfile.TemporaryFile("w+", errors="replace") as output:
        env = os.environ | ENVIRONMENT
        with subprocess.Popen(command, stdout=output, stderr=output, env=env) as process:
            try:
                status = process.wait(limit_s)
            except subprocess.TimeoutExpired:
                process.terminate()
                status = None
        output.seek(0)
        return status, output.read()


def peer_report(box: Toolbox, program: Command) -> tuple[int | None, str]:
    status, output = finish([*box.command(PEER), *program], box.runner.limit_s)
    return status, "reported" if re.search(r"ERROR SUMMARY: [1-9]", output) else ""


def is_doubt(record: Record) -> bool:
    """An access that tripped a check, and went ahead with a note."""
    return record["type"] == "note" and ("kind" in record or "false alarm" in record["message"])


def warpsan_report(box: Toolbox, tool: str, program: Command) -> tuple[int | None, str]:
    with tempfile.NamedTemporaryFile("r") as log:
        status, _ = finish([*box.command(tool), "--json", log.name, *program], box.runner.limit_s)
        records = [json.loads(line) for line in log if line.endswith("\n")]
    findings = [record for record in records if record["type"] == "finding"]
    if status != FOUND or not findings:
        return status, "doubted" if status == 0 and any(map(is_doubt, records)) else ""
    by_hardware = findings[0]["kind"] == "device-fault" or findings[0].get("inferred")
    return status, "trapped" if by_hardware else "reported"


def run_case(box: Toolbox, tool: str, name: str, case: Record, twin: str) -> str:
    """One of: reported, trapped (by the GPU itself), doubted, silent, failed, hung."""
    program: Command = [box.runner.programs / "cases" / name, twin]
    program = ["--leak-check", "full"] * ("leakcheck" in case["needs"]) + [*program]
    if tool == PEER:
        status, report = peer_report(box, program)
    else:
        strictness = ["--host-pointers", "error"] * (case["kind"] == "wild-access")
        status, report = warpsan_report(box, tool, [*strictness, *program])
    return report or ("hung" if status is None else "failed" if status else "silent")
