"""Calls on the host: their contexts, their waits, their answers, and copies that miss."""

import os
import subprocess
import unittest

from runs import DEVICE, FOUND, WARPSAN, Runs, lines_of, on_cpu

PUT = lines_of("host_calls.cu")("PUT")
MIB = 1 << 20


def run_natively(scene, **variables):
    if DEVICE == "cpu":
        variables["LD_LIBRARY_PATH"] = str(WARPSAN.parent.parent / "lib/warpsan/cpu")
    command = ["./host_calls", scene]
    return subprocess.check_output(command, env=os.environ | variables, text=True)


class Contexts(Runs):
    def test_work_is_proved_in_its_streams_context(self):
        run = self.expect(0, "./host_calls", "stream-context")
        self.assertEqual((run.launches, run.notes), ((4, 0, 0), []))

    def test_faults_are_found_there(self):
        run = self.expect(FOUND, "./host_calls", "stream-context", 1)
        self.assertEqual({f[:2] for f in run.findings}, {("out-of-bounds", PUT)})
        self.assertEqual(run.launches, (0, 4, 0))

    def test_no_call_waits_that_would_not_natively(self):
        run_natively("no-waits")
        for allocator in [], ["--allocator", "driver"]:
            self.assertEqual(self.expect(0, *allocator, "./host_calls", "no-waits").notes, [])

    @on_cpu
    def test_copies_between_devices(self):
        for scene in "peers", "own-mapping":
            run_natively(scene, WARPSAN_CPU_DEVICES="2")
            run = self.expect(0, "./host_calls", scene, WARPSAN_CPU_DEVICES="2")
            self.assertEqual(run.notes, [])


class Copies(Runs):
    def test_a_miss_names_the_buffer_that_was_meant(self):
        run = self.expect(FOUND, "./host_calls", "misses")
        self.assertEqual({r["kind"] for r in run.records}, {"out-of-bounds"})
        small = [(800, offset) for offset in (-8, -8, -8, 808, -8, -8, -8, -8)]
        large = [(4 * MIB, -3 * MIB // 2), (4 * MIB, 5 * MIB + 8)]
        self.assertEqual([(r["object"]["size"], r["offset"]) for r in run.records], small + large)


class Flags(Runs):
    def test_without_a_flag_it_is_an_error(self):
        run = self.expect(FOUND, "./host_calls", "flags", 0)
        self.assertEqual(run.findings, [("use-after-free", PUT, 1)])

    def test_with_one_it_is_a_doubt(self):
        for way in range(1, 5):
            with self.subTest(way):
                run = self.expect(0, "./host_calls", "flags", way)
                self.assertEqual([doubt["kind"] for doubt in run.doubts], ["use-after-free"])


class Answers(Runs):
    maxDiff = None

    def test_they_are_the_native_ones(self):
        for scene in "pool-figures", "pointers":
            with self.subTest(scene):
                self.assertEqual(self.expect(0, "./host_calls", scene).output, run_natively(scene))


if __name__ == "__main__":
    unittest.main()
