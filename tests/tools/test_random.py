"""Holds initcheck and synccheck to what seeded kernels really do. SEED chooses others."""

import itertools
import os
import random
import re
import subprocess
import unittest
from pathlib import Path

from runs import FOUND, Runs

KERNELS = 120
HERE = Path(__file__).parent


def kernel_of_values(dice, name):
    """A thread stores only to its own places, or between barriers, so nothing races."""

    def register():
        return f"r{dice.randrange(3)}"

    def condition():
        return dice.choice(["t < 40", "t % 3 == shift", "t + shift < 88", "shift > 1"])

    def statement():
        place = dice.choice(["t", "t + shift", "t / 2", "t + 24", "95 - t"])
        return dice.choice(
            [
                f"{register()} = in[{place}];",
                f"if ({condition()}) {register()} = in[{place}];",
                f"{register()} = {condition()} ? {register()} : {register()};",
                f"{register()} = mix({register()}, {register()});",
                f"if ({condition()}) store(out + t, {register()});",
                f"__syncthreads(); if ({condition()}) store(tile + t, {register()});"
                " __syncthreads();",
                f"{register()} = tile[{dice.choice(['t', 't / 3', '95 - t'])}];",
            ]
        )

    body = "\n".join(statement() for _ in range(dice.randint(4, 10)))
    text = f"""template <class T> __global__ void {name}(T *in, T *out, int shift) {{
        __shared__ T tile[THREADS];
        int t = threadIdx.x;
        T r0, r1, r2;
        make(r0, t), make(r1, shift), make(r2, t * shift), leave_unwritten(tile + t);
        {dice.choice(["", "store(tile + t, r0);"])}
        __syncthreads();
        {body}
        store(out + t, {dice.choice(["r0", "mix(r0, r1)", "mix(r0, mix(r1, r2))"])});
    }}"""
    arguments = f"{dice.choice([0, 48, 96, 98, 128])}, {dice.randrange(3)}"
    return (
        text,
        f"run_values({name}<Observed>, {arguments})",
        (f"run_values({name}<unsigned>, {arguments})"),
    )


def kernel_of_meetings(dice, name):
    numbers = itertools.count(1)

    def condition():
        alike = ["limit > 50", "limit < 50", "t < limit + 96", "blockDim.x > 64"]
        return dice.choice([*alike, "t < limit", "t / 32 == 1", "t % 5 == 0"])

    def statement(depth):
        kind = dice.randrange(5 if depth else 1)
        if kind == 1:
            return f"if ({condition()}) {{ {block(depth - 1)} }}"
        if kind == 2:
            return f"if ({condition()}) {{ {block(depth - 1)} }} else {{ {block(depth - 1)} }}"
        if kind == 3:
            rounds = dice.choice(["limit % 3", "2", "1 + (t < limit)"])
            return f"for (int i = 0; i < {rounds}; i++) {{ {block(depth - 1)} }}"
        return f"MEET({next(numbers)});"

    def block(depth):
        return "\n".join(statement(depth) for _ in range(dice.randint(1, 2)))

    text = f"""template <bool IS_OBSERVED>
    __global__ void {name}(int *logs, int *worked, int limit) {{
        int t = threadIdx.x, met = 0, *log = logs + t * MAX_MEETINGS;
        if ({dice.choice(["false", "t >= limit"])}) return;
        {block(2)}
        worked[t] = 1;
    }}"""
    limit = dice.choice([32, 41, 64, 96])
    return text, f"run_meetings({name}<true>, {limit})", f"run_meetings({name}<false>, {limit})"


class Random(Runs):
    def compare(self, tool, generate):
        dice = random.Random(os.environ.get("SEED", "1"))
        kernels = {f"k{n}": generate(dice, f"k{n}") for n in range(KERNELS)}
        lines = ['#include "random_kernels.cuh"', *(text for text, _, _ in kernels.values())]
        lines.append("int main(int argc, char **) {")
        for name, (_, observed, plain) in kernels.items():
            lines.append(f'if (argc == 1) {plain}; else if ({observed}) puts("{name}");')
        source, program = self.folder / "kernels.cu", self.folder / "kernels"
        source.write_text("\n".join([*lines, "}"]))
        flags = ["-arch=sm_90", "-cudart", "shared", "-w", f"-I{HERE}"]
        subprocess.run([os.environ["NVCC"], *flags, source, "-o", program], check=True)

        truth = set(self.expect(0, program, "observed").output.split())
        self.assertTrue(KERNELS / 10 < len(truth) < KERNELS * 0.9, len(truth))
        for proofs in "on", "off":
            run = self.expect(FOUND, "--tool", tool, "--proofs", proofs, program)
            reported = {re.search(r"k\d+", record["kernel"])[0] for record in run.records}
            wrong = {name: (name in truth, kernels[name]) for name in reported ^ truth}
            self.assertFalse(wrong)

    def test_initcheck(self):
        self.compare("initcheck", kernel_of_values)

    def test_synccheck(self):
        self.compare("synccheck", kernel_of_meetings)


if __name__ == "__main__":
    unittest.main()
