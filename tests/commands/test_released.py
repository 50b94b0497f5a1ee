"""Files that users stored with 0.1.0 give the results in tests/cases/released/README.md."""

import json
import os
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path

RELEASED = Path(__file__).resolve().parents[1] / "cases/released"
RUN = ["--device", "cpu", "--leak-check", "full", "--report-api-errors", "explicit"]


class Released(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        scratch = Path(tempfile.mkdtemp())
        cls.addClassCleanup(shutil.rmtree, scratch)
        cls.root = shutil.copytree(RELEASED, scratch / "released")
        cls.env = os.environ | {"XDG_CACHE_HOME": str(scratch)}
        build = ["-arch=sm_90", "-g", "-lineinfo", "-cudart", "shared", "faults.cu", "-o", "faults"]
        subprocess.run([os.environ["NVCC"], *build], cwd=cls.root, check=True)

    def warpsan(self, *args):
        return subprocess.run(
            [os.environ["WARPSAN"], *args],
            cwd=self.root,
            env=self.env,
            capture_output=True,
            text=True,
            check=False,
        )

    def test_each_gives_its_result(self):
        for args, status, errors, suppressed in [
            (["merge", "run.jsonl"], 66, 10, 0),
            (["--read", "run.jsonl"], 66, 10, 0),
            (["merge", "run.jsonl", "--suppressions", "generated.supp"], 0, 0, 10),
            ([*RUN, "--suppressions", "generated.supp", "./faults"], 0, 0, 10),
            ([*RUN, "--suppressions", "saved.xml", "./faults"], 0, 0, 11),
            ([*RUN, "--suppressions", "handwritten.xml", "./faults"], 66, 8, 2),
        ]:
            with self.subTest(args):
                place = 1 if args[0] == "merge" else 0
                done = self.warpsan(*args[:place], "--json=-", *args[place:])
                summary = json.loads(done.stdout.splitlines()[-1])
                found = done.returncode, summary["findings"], summary.get("suppressed", 0)
                self.assertEqual(found, (status, errors, suppressed), done.stderr)
                self.assertNotIn(".xml:", done.stderr)

    def test_the_doubtful_access_that_is_left_fails_a_strict_run(self):
        done = self.warpsan(*RUN, "--strict", "--suppressions", "generated.supp", "./faults")
        self.assertEqual(done.returncode, 2)
        self.assertIn("warpsan: --strict: 1 doubtful access", done.stderr)

    def test_a_report_of_check_is_not_merged(self):
        done = self.warpsan("merge", "check.jsonl")
        self.assertEqual(done.returncode, 2)
        self.assertIn("a report of warpsan check", done.stderr)

    def test_each_report_may_be_replaced(self):
        for name in "run.jsonl", "saved.xml", "check.jsonl", "profile.json":
            with self.subTest(name):
                old = shutil.copy(self.root / name, self.root / "old")
                self.assertEqual(self.warpsan("--json", old, "true").returncode, 0)
                self.assertIn('"processes":0', Path(old).read_text())


if __name__ == "__main__":
    unittest.main()
