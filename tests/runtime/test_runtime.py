"""The runtime on the CPU device: bad input, threads, the allocator and the cache."""

import os
import unittest
from pathlib import Path

from runs import FOUND, Runs, lines_of

line_of = lines_of("scenes.cu")


class BadInput(Runs):
    """The driver can run these images, as a GPU's can from their machine code, but we cannot."""

    def setUp(self):
        super().setUp()
        self.replace("cpu/libwarpsan-cpu.so", os.environ["MOCK_DRIVER"])

    def expect_guarded(self, image, reason):
        path = self.folder / "image"
        path.write_bytes(image)
        run = self.expect(0, "./load_image", path, MACHINE_CODE="gather.ptx")
        self.assertEqual((run.output, run.launches), ("6 9 0 3\n", (0, 0, 3)))
        self.assertEqual(len(run.notes), 2, run.notes)
        self.assertRegex(run.notes[0], reason)
        self.assertRegex(run.notes[1], "no canaries")
        self.assertEqual(run.errors.count("unchecked:"), 1, run.errors)

    def test_fatbin_whose_entry_does_not_fit(self):
        image = bytearray(Path("gather.fatbin").read_bytes())
        image[24:28] = b"\xff\xff\xff\x7f"  # the first entry's size
        self.expect_guarded(image, "broken fatbin")

    def test_fatbin_that_does_not_unpack(self):
        image = Path("gather.fatbin").read_bytes()
        zstd_magic = b"\x28\xb5\x2f\xfd"
        self.assertIn(zstd_magic, image)
        self.expect_guarded(image.replace(zstd_magic, b"junk"), "broken fatbin")

    def test_module_that_does_not_parse(self):
        self.expect_guarded(
            Path("gather.ptx").read_bytes() + b".novelty 7;", r"line \d+: .*novelty"
        )

    def test_kernel_that_does_not_parse(self):
        image = Path("gather.ptx").read_bytes().replace(b"ret;", b"ret ) ;")
        self.expect_guarded(image, r"gather .*line \d+: ")

    def test_twin_that_does_not_compile(self):
        self.expect_guarded(Path("gather.ptx").read_bytes(), "gather .*did not compile")


class Threads(Runs):
    programs = ("./scenes", "./scenes-per-thread")

    def test_valid_threads_are_all_counted(self):
        for program in self.programs:
            run = self.expect(0, program, "valid-threads")
            self.assertEqual((run.launches, run.notes), ((160, 160, 0), []))

    def test_the_faults_of_all_threads_make_one_finding(self):
        for program in self.programs:
            run = self.expect(FOUND, program, "faulty-threads")
            self.assertEqual(run.findings, [("out-of-bounds", line_of("GATHER"), 8)])

    def test_a_thread_that_keeps_faulting_ends(self):
        run = self.expect(FOUND, "./scenes", "endless-search")
        self.assertEqual(run.findings[0][:2], ("out-of-bounds", line_of("FIND")))
        self.assertEqual(run.notes, ["threads that kept faulting were ended early"])
        self.assertNotIn("dev_read", run.errors)
        self.assertEqual(run.launches, (0, 2, 0))


class Allocator(Runs):
    def churn(self, *options):
        run = self.expect(0, *options, "./scenes", "churn")
        self.assertEqual((run.launches, run.notes), ((0, 12, 0), []))
        return map(int, run.output.split())

    def test_memory_is_reused_and_addresses_are_not(self):
        allocated, most_used, reused_addresses = self.churn()
        self.assertEqual(reused_addresses, 0)
        self.assertLess(most_used, allocated / 4)

    def test_the_drivers_memory_stays_intact(self):
        self.churn("--allocator", "driver")


class Cache(Runs):
    def find_fault(self, *options):
        run = self.expect(FOUND, *options, "./scenes", "faulty")
        self.assertEqual(run.findings, [("out-of-bounds", line_of("GATHER"), 1)])
        self.assertEqual((run.launches, run.notes), ((1, 1, 0), []))

    def test_a_twin_is_stored_once(self):
        self.find_fault()
        [twin] = self.folder.glob("cache/*")
        inode = twin.stat().st_ino
        self.find_fault()
        self.assertEqual([path.stat().st_ino for path in self.folder.glob("cache/*")], [inode])

    def test_a_corrupt_twin_is_replaced(self):
        self.find_fault()
        [twin] = self.folder.glob("cache/*")
        good = twin.read_bytes()
        middle = len(good) // 2
        for bad in (b"", good[:10], good[:middle], good[:middle] + b"?" + good[middle + 1 :]):
            twin.write_bytes(bad)
            self.find_fault()
            self.assertEqual(twin.read_bytes(), good)

    def test_no_cache_leaves_nothing(self):
        self.find_fault("--no-cache")
        self.assertEqual(list(self.folder.glob("cache/*")), [])


class SlowDriver(Runs):
    def slow_calls(self, scene):
        self.replace("cpu/libwarpsan-cpu.so", os.environ["SLOW_DRIVER"])
        run = self.expect(0, "--disable", "stand-in-patches", "./stalls", scene, WARPSAN_AS_GPU="1")
        self.assertEqual((run.notes, run.launches[2]), ([], 0))
        return run.output.split()

    def test_a_first_launch_stalls_no_other_thread(self):
        calls = self.slow_calls("other-kernel")
        self.assertEqual(calls, ["cuLinkComplete", "cuModuleLoadData", "cuCtxSetLimit"])

    def test_nor_does_the_unloading_of_a_twin(self):
        self.assertEqual(self.slow_calls("unload"), ["cuModuleUnload"] * 2)

    def test_two_threads_that_want_one_twin_build_it_once(self):
        self.assertEqual(self.slow_calls("same-kernel"), ["cuLinkComplete", "cuModuleLoadData"])


if __name__ == "__main__":
    unittest.main()
