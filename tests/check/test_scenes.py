"""Holds `warpsan check` to the verdicts that the lines of the programs in scenes/ ask for.

A line that ends in `// KIND` must have a finding of that kind, and one that ends in `// unknown` an
undecided access. After a colon may stand a part of the message. All other lines must have neither.

    test_scenes.py WARPSAN FILE
"""

import json
import re
import subprocess
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

KINDS = "unknown|out-of-bounds|use-after-free|double-free|invalid-free|wild-access"


def verdicts(warpsan, source):
    """Checks a program, and gives the kinds and messages by file name and line."""
    with tempfile.TemporaryDirectory() as folder:
        program, log = Path(folder) / "program.cu", Path(folder) / "findings.jsonl"
        program.write_text(source)
        command = [warpsan, "check", "--no-progress", "--json", log, program, "--", "-std=c++17"]
        done = subprocess.run(command, capture_output=True, text=True)
        assert done.returncode in (0, 66), done.stderr
        records = [json.loads(line) for line in log.read_text().splitlines()]
    found = defaultdict(list)
    for record in records:
        if record["type"] == "finding" or "unknown" in record:
            place = Path(record["file"]).name, record["line"]
            found[place].append((record.get("kind", "unknown"), record["message"]))
    return found


def main(warpsan, file):
    path = Path(file).resolve()
    text = path.read_text()
    scenes = re.findall(r"^SCENE\((\w+)\)", text, re.M)
    cases = "".join(f"case {i}: {name}(argc, argv); break;\n" for i, name in enumerate(scenes))
    start = f'#include "{path}"\nint main(int argc, char **argv)'
    found = verdicts(warpsan, f"{start} {{ switch (rand()) {{\n{cases}}} }}\n")
    wrong = []
    for number, line in enumerate(text.splitlines(), 1):
        told = found.pop((path.name, number), [])
        wanted = re.search(rf"// ({KINDS})(?:: (.*))?$", line)
        is_right = not told
        if wanted:
            has_kind = {kind for kind, _ in told} == {wanted[1]}
            is_right = has_kind and any((wanted[2] or "") in message for _, message in told)
        if not is_right:
            wrong.append(f"{path.name}:{number}: {line.strip()}\n    got {told}")
    wrong += [f"{name}:{number}: got {told}" for (name, number), told in found.items()]
    print("\n".join(wrong) or f"{len(scenes)} scenes are right")
    return bool(wrong) or not scenes


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
