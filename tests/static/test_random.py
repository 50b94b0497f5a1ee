"""Holds `warpsan check` to what random programs really do on the CPU device, under every input.

Buffers are then made to end right where the accesses do, or one element short. An access that goes
wrong must not be called safe, and one that never does must not be called faulty.

    test_random.py WARPSAN NVCC [FIRST_SEED [PROGRAMS]]
"""

import json
import random
import subprocess
import sys
import tempfile
from collections import Counter, defaultdict
from pathlib import Path

from generate import M_VALUES, N_VALUES, Program

KERNELS, MOST_DECLARED = 8, 2000

OBSERVER = """#include <climits>
#include <cstdio>
__managed__ long long lowest[{count}], highest[{count}];
#define TOUCH(id, buffer, element) note(id, &element - buffer)
__device__ __noinline__ void note(int id, long long at) {{
  atomicMin(lowest + id, at);
  atomicMax(highest + id, at);
}}
{sizes}
{text}
int main() {{
  for (int n = {n.start}; n < {n.stop}; n++)
    for (int m = {m.start}; m < {m.stop}; m++) {{
      for (int id = 0; id < {count}; id++) lowest[id] = LLONG_MAX, highest[id] = LLONG_MIN;
      run(n, m);
      if (cudaDeviceSynchronize()) return 1;
      for (int id = 0; id < {count}; id++)
        if (lowest[id] <= highest[id])
          printf("%d %d %d %lld %lld\\n", id, n, m, lowest[id], highest[id]);
    }}
}}
"""
CHECKED = """#include <cstdlib>
#define TOUCH(id, buffer, element) element = 1
{sizes}
{text}
int main(int argc, char **argv) {{
  int n = atoi(argv[1]), m = atoi(argv[2]);
  if (n < {n.start} || n >= {n.stop} || m < {m.start} || m >= {m.stop}) return 2;
  run(n, m);
}}
"""


def source(template, program, layouts):
    sizes = "\n".join(
        f"#define SIZE_{name} ({f'{by_n} * n + {by_m} * m + ' if by_n or by_m else ''}{rest})\n"
        f"#define SHIFT_{name} {shift}"
        for name, (shift, by_n, by_m, rest) in layouts.items()
    )
    text = "\n".join(program.lines)
    return template.format(
        count=len(program.accesses), sizes=sizes, text=text, n=N_VALUES, m=M_VALUES
    )


def observe(program, folder, warpsan, nvcc):
    """By access: n, m, and its lowest and highest element."""
    path, binary = folder / "observer.cu", folder / "observer"
    path.write_text(source(OBSERVER, program, {b.name: (0, 0, 0, 1) for b in program.buffers}))
    subprocess.run(
        [nvcc, "-w", "-arch=compute_90", "-cudart", "shared", path, "-o", binary], check=True
    )
    done = subprocess.run([warpsan, "--device", "cpu", binary], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    seen = defaultdict(list)
    for line in done.stdout.splitlines():
        number, *rest = map(int, line.split())
        seen[number].append(rest)
    return seen


def fit(buffer, rows, dice):
    """Where the buffer's pointer lies in it, and its size as factors of n and m and a constant."""
    by_n, by_m = (0, 0) if buffer.is_declared else (dice.choice([0, 1, 2]), dice.choice([0, 0, 1]))
    shift = max([0, *(-lowest for _, _, lowest, _ in rows)])
    shift -= shift > 0 and dice.random() < 0.25
    needed = max([1, *(shift + top + 1 - by_n * n - by_m * m for n, m, _, top in rows)])
    rest = max(needed - (dice.random() < 0.5), 1)
    return shift, by_n, by_m, min(rest, MOST_DECLARED) if buffer.is_declared else rest


def goes_wrong(rows, layout):
    shift, by_n, by_m, rest = layout
    return any(
        shift + lowest < 0 or shift + highest >= by_n * n + by_m * m + rest
        for n, m, lowest, highest in rows
    )


def verdicts(path, warpsan):
    """By line, for those that are not safe."""
    log = path.with_suffix(".jsonl")
    command = [warpsan, "check", "--list-unknown", "--no-progress", "--json", log, path]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode in (0, 66), done.stderr
    records = [json.loads(line) for line in log.read_text().splitlines()]
    found = {r["line"]: "unknown" for r in records if r["type"] == "note" and "line" in r}
    return found | {r["line"]: "faulty" for r in records if r["type"] == "finding"}


def try_program(seed, folder, warpsan, nvcc):
    """Counts the accesses by their truth and their verdict."""
    program, dice, counts = Program(seed, KERNELS), random.Random(seed), Counter()
    seen = observe(program, folder, warpsan, nvcc)
    rows = defaultdict(list)
    for number, buffer in enumerate(program.accesses):
        rows[buffer.name] += seen[number]
    layouts = {b.name: fit(b, rows[b.name], dice) for b in program.buffers}
    path, text = folder / f"random_{seed}.cu", source(CHECKED, program, layouts)
    path.write_text(text)
    told = verdicts(path, warpsan)
    for line, statement in enumerate(text.splitlines(), 1):
        number = int(statement[6:].split(",")[0]) if statement.startswith("TOUCH(") else None
        verdict = told.get(line, "safe")
        if number is None and verdict != "faulty":
            continue
        is_faulty = number is not None and goes_wrong(
            seen[number], layouts[program.accesses[number].name]
        )
        truth = "faulty" if is_faulty else "safe"
        counts[truth, verdict] += 1
        if verdict not in (truth, "unknown"):
            kept = Path(path.name).resolve()
            kept.write_text(text)
            print(f"{kept}:{line}: {truth}, but called {verdict}: {statement}", flush=True)
    return counts


def main(warpsan, nvcc, first="1", programs="1"):
    counts = Counter()
    for seed in range(int(first), int(first) + int(programs)):
        with tempfile.TemporaryDirectory() as folder:
            counts += try_program(seed, Path(folder), warpsan, nvcc)
    for (truth, verdict), count in sorted(counts.items()):
        print(f"{count} {truth} accesses were called {verdict}")
    is_telling = counts["safe", "safe"] and counts["faulty", "faulty"]
    return not is_telling or bool(counts["safe", "faulty"] or counts["faulty", "safe"])


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
