"""Runs the programs of this folder under warpsan, on the device that TEST_DEVICE names."""

import json
import os
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path

WARPSAN = Path(os.environ["WARPSAN"])
DEVICE = os.environ.get("TEST_DEVICE", "cpu")
HERE = Path(__file__).parent
FOUND = 66
# The arena needs the addresses that ASan would keep free, and the CPU device its own faults.
ASAN_OPTIONS = "protect_shadow_gap=0:handle_segv=0:detect_leaks=0:verify_asan_link_order=0"

on_cpu = unittest.skipUnless(DEVICE == "cpu", "it needs the CPU device")
on_gpu = unittest.skipUnless(DEVICE == "gpu", "it needs a GPU")


def lines_of(name):
    """Returns a function from a mark in that file's comments to its line."""
    source = (HERE / name).read_text().splitlines()
    return lambda mark: next(n for n, line in enumerate(source, 1) if line.endswith(f"// {mark}"))


class Run:
    def __init__(self, warpsan, folder, command, variables):
        log = folder / "log.jsonl"
        options = ["--device", DEVICE, "--json", log, "--cache-dir", folder / "cache"]
        done = subprocess.run(
            [warpsan, *options, *map(str, command)],
            env=os.environ | variables,
            capture_output=True,
            text=True,
            timeout=300,
        )
        self.status, self.output, self.errors = done.returncode, done.stdout, done.stderr
        records = [json.loads(line) for line in log.read_text().splitlines()]
        self.records = [r for r in records if r["type"] == "finding"]
        self.doubts = [r for r in records if r["type"] == "note" and "kind" in r]
        self.findings = [(r["kind"], r.get("line"), r["count"]) for r in self.records]
        self.notes = [r["message"] for r in records if r["type"] == "note" and "kind" not in r]
        counts = records[-1]["launches"]
        self.launches = tuple(counts[route] for route in ("proved", "checked", "guarded"))
        self.partial = counts.get("partial", 0)
        self.skipped = counts.get("skipped", 0)


class Runs(unittest.TestCase):
    warpsan = WARPSAN

    def setUp(self):
        self.folder = Path(tempfile.mkdtemp())
        self.addCleanup(shutil.rmtree, self.folder)
        self.variables = {}
        if DEVICE == "cpu" and "ASAN_SHIM" in os.environ:
            self.replace("libwarpsan-shim.so", os.environ["ASAN_SHIM"])
            self.variables = {
                "LD_PRELOAD": os.environ["ASAN_LIBRARY"],
                "ASAN_OPTIONS": ASAN_OPTIONS,
            }

    def expect(self, status, *command, **variables):
        run = Run(self.warpsan, self.folder, command, self.variables | variables)
        self.assertNotIn("AddressSanitizer", run.errors)
        self.assertEqual(run.status, status, run.errors)
        return run

    def replace(self, library, substitute):
        """From now on runs a copy of warpsan, in which one of its libraries is another."""
        own = self.folder / "lib/warpsan"
        if not own.exists():
            shutil.copytree(WARPSAN.parent.parent / "lib/warpsan", own, copy_function=os.symlink)
            (self.folder / "bin").mkdir()
            self.warpsan = shutil.copy(WARPSAN, self.folder / "bin")
        (own / library).unlink()
        shutil.copy(substitute, own / library)
