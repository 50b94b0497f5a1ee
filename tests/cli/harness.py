"""Runs project/defects.cu under the real warpsan, on a GPU if there is one."""

import json
import os
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path

WARPSAN = os.environ["WARPSAN"]
DEFECTS = os.environ["DEFECTS"]
PROJECT = Path(__file__).resolve().with_name("project")
TIMEOUT = 120


def line_of(mark):
    lines = (PROJECT / "defects.cu").read_text().split("\n")
    return next(n for n, line in enumerate(lines, 1) if "//" in line and line.endswith(" " + mark))


class Case(unittest.TestCase):
    def setUp(self):
        self.root = Path(tempfile.mkdtemp()).resolve()
        self.addCleanup(shutil.rmtree, self.root)
        self.sanitizer = self.root / "compute-sanitizer"
        self.sanitizer.symlink_to(WARPSAN)
        self.env = os.environ | {"XDG_CACHE_HOME": str(self.root), "TMPDIR": str(self.root)}

    def start(self, *command, **env):
        pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
        return subprocess.Popen(
            command, cwd=self.root, env=self.env | env, encoding="utf-8", **pipes
        )

    def call(self, *command, **env):
        with self.start(*command, **env) as process:
            self.out, self.err = process.communicate(timeout=TIMEOUT)
        return process.returncode

    def warpsan(self, *args, **env):
        return self.call(WARPSAN, *args, **env)

    def read_log(self, name):
        """Yields the findings, and keeps the summary."""
        *records, self.summary = map(json.loads, (self.root / name).read_bytes().splitlines())
        return [record for record in records if record["type"] == "finding"]

    def findings(self, *args, **env):
        self.status = self.warpsan("--json", "log", *args, **env)
        self.assertNotEqual(self.status, 2, self.err)
        return self.read_log("log")

    def kinds(self, *args, **env):
        return sorted(finding["kind"] for finding in self.findings(*args, **env))

    def require_check(self):
        if self.warpsan("check", "--help"):
            self.skipTest("needs warpsan check")

    def assert_refused(self, args, message):
        self.assertEqual(self.warpsan(*args), 2)
        self.assertIn(message, self.err)
        self.assertEqual(self.err.count("\n"), 1)
