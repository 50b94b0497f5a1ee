"""The pools of CuPy, XLA and RMM, Kokkos's Views and unknown allocators, through mocks."""

import sys
import tempfile
import unittest
from pathlib import Path

from runs import FOUND, HERE, Run

PAST_OWN_BUFFERS = 1100


class Arrays(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.packages = Path(folder.name)
        for name, text in [
            ("jax.py", ""),
            ("jaxlib-0.11.2.dist-info/METADATA", "Name: jaxlib\nVersion: 0.11.2\n"),
            ("cupy.py", (HERE / "mock_cupy.py").read_text()),
        ]:
            (self.packages / name).parent.mkdir(exist_ok=True)
            (self.packages / name).write_text(text)
        plugin = self.packages / "jax_plugins/xla_cuda13/xla_cuda_plugin.so"
        plugin.parent.mkdir(parents=True)
        plugin.symlink_to(Path("librmm.so").resolve())

    def play(self, status, *arguments):
        variables = {"PYTHONPATH": str(self.packages), "WARPSAN_SELF_CHECK": "1"}
        run = Run(sys.executable, HERE / "arrays.py", *arguments, **variables)
        self.assertEqual(run.status, status, run.errors)
        return run

    def test_blocks_have_bounds_and_stay_dead_when_the_pool_reuses_them(self):
        for framework in "cupy", "xla", "rmm":
            with self.subTest(framework):
                run = self.play(0, framework, "valid", PAST_OWN_BUFFERS)
                self.assertEqual(run.summary["launches"]["proved"], 2)
                self.assertNotIn("XLA_PYTHON_CLIENT_ALLOCATOR", run.settings)
                self.assertNotIn("could not", run.errors)
                for scene, kind in [("overrun", "out-of-bounds"), ("stale", "use-after-free")]:
                    run = self.play(FOUND, framework, scene, PAST_OWN_BUFFERS)
                    self.assertEqual(run.places(), [(kind, "fill.cu", 3)])
                    self.assertIn("512-byte pool block", run.errors)

    def test_the_first_blocks_are_buffers(self):
        self.play(0, "cupy", "valid", 0)
        self.assertIn("512-byte buffer", self.play(FOUND, "cupy", "stale", 0).errors)

    def test_a_view_has_its_label_and_extent(self):
        self.play(0, "kokkos", "valid")
        run = self.play(FOUND, "kokkos", "overrun")
        self.assertRegex(run.errors, "512-byte pool block.*pressure")
        self.assertIn("pressure", self.play(FOUND, "kokkos", "stale").errors)

    def test_an_unknown_allocator_gets_a_note_and_an_array_none(self):
        for offsets, is_pool in [
            ([0, 4096, 8192], True),
            ([1024, 66560, 70656, 1 << 20, 1100000 // 256 * 256], True),
            ([0, 4096], False),
            ([4, 4096, 4100], False),
            (range(0, 2 << 20, 512 << 10), False),
            (range(0, 2 << 20, 32 << 10), False),
            ([k * 65664 + at for k in range(30) for at in (0, 128, 65536)], False),
        ]:
            with self.subTest(offsets):
                run = self.play(0, "unknown", " ".join(map(str, offsets)))
                self.assertEqual("allocator that warpsan does not know" in run.errors, is_pool)


if __name__ == "__main__":
    unittest.main()
