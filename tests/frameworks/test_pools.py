"""Users' own pools, described with warpsan.h and with NVTX."""

import os
import subprocess
import unittest

from runs import FOUND, HERE, SKIPPED, Run, line_of

FILL = line_of(HERE / "pools.cu", "fill")


class Header(unittest.TestCase):
    way = "header"

    def play(self, scene, status, *options):
        run = Run(*options, "./pools", self.way, scene)
        if run.status == SKIPPED:
            self.skipTest("the toolkit has no nvToolsExtMem.h")
        self.assertEqual(run.status, status, run.errors)
        return run

    def test_valid_use_is_silent_and_proved(self):
        run = self.play("valid", 0)
        self.assertEqual(run.notes, [])
        launches = run.summary["launches"]
        self.assertEqual((launches["proved"], launches["checked"]), (6, 0))

    def test_kernel_faults_name_the_block(self):
        for scene, kind, size_bytes in [
            ("overrun", "out-of-bounds", 256),
            ("overrun-then-reuse", "out-of-bounds", 256),
            ("view-overrun", "out-of-bounds", 256),
            ("view-into-next", "out-of-bounds", 256),
            ("view-into-previous", "out-of-bounds", 256),
            ("graph-reused", "use-after-free", 256),
            ("shrunk", "out-of-bounds", 252),
            ("freed", "use-after-free", 256),
            ("reset", "use-after-free", 256),
            ("graph-overrun", "out-of-bounds", 256),
            ("graph-stale", "use-after-free", 256),
        ]:
            with self.subTest(scene):
                run = self.play(scene, FOUND)
                self.assertEqual(run.places(), [(kind, "pools.cu", FILL)])
                self.assertIn(f"{size_bytes}-byte pool block", run.errors)
                self.assertIn("passed as argument 1\n", run.errors)
                self.assertIn("allocated in", run.errors)
                self.assertEqual("weights" in run.errors, self.way == "nvtx")

    def test_host_faults(self):
        for scene, kind in [
            ("double-free", "double-free"),
            ("inner-free", "invalid-free"),
            ("memset", "out-of-bounds"),
            ("graph-memset-reused", "use-after-free"),
        ]:
            with self.subTest(scene):
                self.assertEqual([f["kind"] for f in self.play(scene, FOUND).findings], [kind])

    def test_the_end_of_a_block_may_be_the_base_of_the_next(self):
        self.assertEqual(self.play("end-pointer", 0).findings, [])

    def test_a_pointer_that_may_be_another_blocks_is_no_error(self):
        for scene in "one-based", "loaded-end":
            with self.subTest(scene):
                self.play(scene, 0)

    def test_loaded_pointers_find_the_blocks_of_their_launch(self):
        run = self.play("loaded", 0)
        self.assertEqual((run.findings, run.summary["launches"]["checked"]), ([], 51))
        self.assertEqual(self.play("loaded-in-graph", 0).summary["launches"]["partial"], 1)

    def test_loaded_pointers_are_held_to_their_block(self):
        line = line_of(HERE / "pools.cu", "through")
        for scene, kind in ("loaded-overrun", "out-of-bounds"), ("loaded-freed", "use-after-free"):
            with self.subTest(scene):
                run = self.play(scene, FOUND)
                self.assertEqual(run.places(), [(kind, "pools.cu", line)])
                self.assertIn("256-byte pool block", run.errors)

    def test_reuse_must_follow_the_work_of_other_streams(self):
        self.assertEqual(self.play("ordered-reuse", 0).findings, [])
        run = self.play("unordered-reuse", FOUND)
        self.assertEqual(run.places(), [("use-after-free", "pools.cu", FILL)])
        self.assertIn(f"pools.cu:{line_of(HERE / 'pools.cu', 'reuse')}\n", run.errors)


class Nvtx(Header):
    way = "nvtx"

    def test_annotations_can_be_switched_off(self):
        self.play("shrunk", 0, "--nvtx", "no")


class WithoutWarpsan(unittest.TestCase):
    def test_the_header_does_nothing(self):
        cpu = os.path.join(os.path.dirname(os.environ["WARPSAN"]), "../lib/warpsan/cpu")
        variables = os.environ | {"LD_LIBRARY_PATH": cpu}
        subprocess.run(["./pools", "header", "overrun"], env=variables, check=True, timeout=60)

    def test_the_header_is_plain_c_and_cpp(self):
        header = HERE / "../../include/warpsan.h"
        strict = ["-Wall", "-Wextra", "-pedantic", "-Werror", "-fsyntax-only", "-include", header]
        for flags in (["-xc", "-std=c99"], ["-xc++", "-std=c++11"], ["-xc", "-DWARPSAN_DISABLE"]):
            subprocess.run(["cc", *strict, *flags, os.devnull], check=True)


if __name__ == "__main__":
    unittest.main()
