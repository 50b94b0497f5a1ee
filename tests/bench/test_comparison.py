"""Gives bench/compare.py made-up results, and checks the figures that it draws from them."""

import json
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path
from xml.etree import ElementTree

COMPARE = Path(__file__).resolve().parents[2] / "bench/compare.py"
MIB = 1 << 20


def run(seconds, requested_mib, used_mib, digest="0"):
    sizes = {"requested": requested_mib * MIB, "used": used_mib * MIB}
    return {"seconds": seconds, "hash": digest, "integer_hash": digest, "magnitude": 1, **sizes}


def kernel(sites, unproved, warps):
    return {
        "sites": sites,
        "unproved_sites": unproved,
        "warps_per_sm": 64,
        "checked_warps_per_sm": warps,
    }


def lmi_round(small_seconds):
    return {
        "small": run(small_seconds, 10, 520),
        "large": run(16, 90, 620),
        "wrong": run(1, 50, 999, "1"),
    }


PARTS = {
    "time": {
        "native": [{"small": run(1, 10, 510), "large": run(2, 90, 590), "wrong": run(1, 50, 550)}],
        "lmi": [lmi_round(9), lmi_round(2), lmi_round(1)],
    },
    "memory": {
        "native": {"memory_large_uneven": run(0, 200, 700) | {"buffers": 5}},
        "lmi": {"memory_large_uneven": run(0, 200, 750)},
    },
    "inspect": {
        "cusafe": {"kernels": {"a": kernel(10, 2, 64)}, "failed": [], "launches": {}},
        "cusafe-unoptimised": {"kernels": {"a": kernel(10, 8, 64)}, "failed": [], "launches": {}},
        "lmi": {
            "kernels": {"a": kernel(6, 1, 64), "b": kernel(2, 1, 32)},
            "failed": [],
            "launches": {"guarded": 3},
        },
    },
    "faults": {
        "default": {"global/a": "reported"},
        "lmi": {"global/a": "reported", "global/b": "trapped", "heap/a": "silent"},
    },
    "alarms": {"lmi": {"global/a": "silent", "clean/a": "reported"}},
}


class Comparison(unittest.TestCase):
    def compare(self, results):
        with tempfile.TemporaryDirectory() as folder:
            path, svg = Path(folder, "results.json"), Path(folder, "chart.svg")
            path.write_text(results)
            command = [sys.executable, "-B", COMPARE, "none", "--results", path, "--svg", svg]
            done = subprocess.run(command, capture_output=True, text=True, check=False)
            self.assertEqual(path.read_text(), results)
            return done, svg.read_text() if svg.exists() else None

    def test_figures(self):
        results = {name: {"devices": ["A <GPU>"], "tools": t} for name, t in PARTS.items()}
        done, svg = self.compare(json.dumps(results))
        rows = [
            [cell.strip() for cell in line.split("|")[1:-1]] for line in done.stdout.split("\n")
        ]
        self.assertIn(["lmi", "4.000 (2 of 3)", "8.00", "75%", "1 of 2", "25%", "0%"], rows)
        self.assertIn(["cusafe", "-", "-", "100%", "0 of 1", "80%", "75%"], rows)
        self.assertIn(["lmi", "40.0%", "10 MiB", "25.0%"], rows)
        self.assertIn(["wrong", "1000.00", "- DIFFERS"], rows)
        self.assertIn(["all", "3", "1 of 1", "1 + 1"], rows)
        self.assertIn(["valid runs that fail", "2", "-", "1"], rows)
        self.assertIn("lmi: clean/a ok: reported", done.stdout)
        self.assertIn("lmi: 3 launches of the benchmark ran unchecked", done.stdout)
        labels = set(ElementTree.fromstring(svg).itertext())
        self.assertLessEqual({"A <GPU>", "33%", "4.00", "25%"}, labels)

    def test_another_file_is_refused_and_kept(self):
        done, _ = self.compare('{"workloads": []}')
        self.assertEqual(done.returncode, 1)
        self.assertIn("does not hold the results of a comparison", done.stderr)


if __name__ == "__main__":
    unittest.main()
