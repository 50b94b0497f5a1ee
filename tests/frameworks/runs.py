"""Runs a command under warpsan and reads its log."""

import json
import os
import subprocess
import tempfile
from pathlib import Path

HERE = Path(__file__).resolve().parent
FOUND = 66
SKIPPED = 77


def line_of(path, mark):
    lines = Path(path).read_text(encoding="utf-8").splitlines()
    return next(n for n, line in enumerate(lines, 1) if line.endswith((f"# {mark}", f"// {mark}")))


class Run:
    def __init__(self, *command, timeout=300, **variables):
        with tempfile.NamedTemporaryFile(mode="r") as log:
            device = os.environ.get("DEVICE", "cpu")
            done = subprocess.run(
                [os.environ["WARPSAN"], "--device", device, "--json", log.name, *map(str, command)],
                env=os.environ | variables,
                capture_output=True,
                text=True,
                timeout=timeout,
            )
            records = [json.loads(line) for line in log]
        self.status, self.output, self.errors = done.returncode, done.stdout, done.stderr
        self.findings = [r for r in records if r["type"] == "finding"]
        self.notes = [r for r in records if r["type"] == "note"]
        self.summary = records[-1]
        self.settings = {s["name"]: s["value"] for s in self.summary.get("settings", [])}

    def places(self):
        return [(f["kind"], Path(f.get("file") or "").name, f.get("line")) for f in self.findings]
