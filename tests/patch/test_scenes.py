"""Patched kernels on a GPU: they give the native results, and report what is planted in them."""

import os
import subprocess
import unittest
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory

from runs import FOUND, WARPSAN, Run

BUFFER = ("out-of-bounds", "device", 4096)
# scene: the kind of finding, and the kind and size of its object
PLANTED = {
    **dict.fromkeys(
        """gather neighbours guarded_gather shuffles diverges predicates swaps chooses many_rows
        picks prints copies wide_tiles crowded graph prints_and_chooses calls calls_deeper
        points_at_constant""".split(),  # noqa: SIM905
        BUFFER,
    ),
    "managed": ("out-of-bounds", "managed", 4096),
    "misaligned": ("misaligned", "device", 4096),
    "strides": ("misaligned", "device", 4096),
    "chases": ("use-after-free", "device", 16),
    "reads_variable": ("out-of-bounds", "global", 4096),
    "writes_variable": ("out-of-bounds", "global", 4096),
    "reads_constant": ("out-of-bounds", "constant", 4096),
    "in_shared": ("out-of-bounds", "shared", 4096),
    "joins_loads": ("out-of-bounds", "shared", 20),
    "in_stack": ("out-of-bounds", "stack", 128),
    "anywhere": BUFFER,
    "halves": ("out-of-bounds", "device", 202),
}


def run(*command):
    with TemporaryDirectory() as folder:
        return Run(WARPSAN, Path(folder), command, {})


class Scenes(unittest.TestCase):
    linking = ()

    @classmethod
    def setUpClass(cls):
        here = Path(__file__).parent
        flags = ["-std=c++17", "-gencode=arch=compute_90,code=sm_90", f"-I{here}/../cases/run"]
        flags += cls.linking
        subprocess.run([os.environ["NVCC"], *flags, here / "scenes.cu", "-o", "scenes"], check=True)

    def test_valid_kernels_give_their_native_results(self):
        native = subprocess.run(
            ["./scenes", "all", "0"], capture_output=True, text=True, check=True
        )
        for proofs in "on", "off":
            with self.subTest(proofs):
                checked = run("--proofs", proofs, "./scenes", "all", 0)
                self.assertEqual(checked.status, 0, checked.errors)
                self.assertEqual(checked.output, native.stdout)
                self.assertEqual(checked.launches[2], 0, checked.errors)
                self.assertEqual(sum(checked.launches), len(PLANTED))

    def test_planted_faults_are_reported(self):
        with ThreadPoolExecutor(8) as pool:
            runs = pool.map(lambda scene: run("./scenes", scene, 1), PLANTED)
        for (scene, wanted), found in zip(PLANTED.items(), runs, strict=True):
            with self.subTest(scene):
                self.assertEqual(found.status, FOUND, found.errors)
                seen = [
                    (f["kind"], f.get("object", {}).get("kind"), f.get("object", {}).get("size"))
                    for f in found.records
                ]
                self.assertIn(wanted, seen, found.errors)
                self.assertIn(f"{scene} ", found.output, "it did not run to its end")

    def test_an_assertion_still_fails(self):
        found = run("--proofs", "off", "./scenes", "asserts", 0)
        self.assertEqual(found.output, "cudaErrorAssert\n")
        self.assertIn("first >= 0", found.errors)

    def test_a_faulty_load_gives_zero_and_spares_the_other_threads(self):
        found = run("./scenes", "shuffles", 1)
        values = [(i * 37 % 1024 + 1) % 1024 for i in range(1024)]
        wanted = 0
        for i in range(1024):
            wanted = (wanted * 31 + sum(values[i // 32 * 32 :][:32])) % 2**32
        self.assertEqual(found.output, f"shuffles {wanted:x}\n")
        self.assertEqual([f["count"] for f in found.records], [1])


class LinkedScenes(Scenes):
    """Their code has relocations, and calls functions in other sections."""

    linking = ("-rdc=true",)


if __name__ == "__main__":
    unittest.main()
