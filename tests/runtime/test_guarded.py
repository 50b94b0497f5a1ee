"""The guarded route: canaries, freed arguments and device faults."""

import os
import subprocess
import unittest

from runs import FOUND, HERE, Runs, lines_of, on_gpu

line_of = lines_of("guarded.cu")
os.environ["WARPSAN_AS_GPU"] = "1"


def name_of(kernel):
    return kernel.split("(")[0]


class Guarded(Runs):
    def expect(self, status, *command):
        return super().expect(status, "--machine-code", "off", *command)

    def only_finding(self, *command):
        run = self.expect(FOUND, *command)
        self.assertEqual(len(run.records), 1, run.errors)
        self.assertEqual(run.launches[:2], (0, 0))
        return run.records[0]

    def expect_silence(self, *command):
        run = self.expect(0, *command)
        self.assertEqual((run.doubts, run.launches[:2]), ([], (0, 0)))


class Canaries(Guarded):
    def expect_overrun(self, scene, size, kernel="fill", options=(), slack=0):
        with self.subTest(scene):
            self.expect_silence(*options, "./guarded", scene, 0)
            found = self.only_finding(*options, "./guarded", scene, 1)
            self.assertEqual(
                (found["kind"], found["object"]["size"], name_of(found["kernel"])),
                ("out-of-bounds", size, kernel),
            )
            self.assertIn(found["offset"] - size, range(slack + 1))
            return found

    def test_the_report_names_the_launch_and_the_buffer(self):
        found = self.only_finding("./guarded", "small", 3)
        self.assertEqual((found["line"], found["offset"]), (line_of("OVERRUN"), 4000))
        self.assertEqual((found["size"], found["object"]["argument"]), (12, 1))
        self.assertEqual(found["allocated"][0]["line"], line_of("BUFFER"))

    def test_sizes(self):
        self.expect_overrun("small", 4000)
        self.expect_overrun("multiple-of-512", 4096)
        self.expect_overrun("large", 3000000)
        self.expect_overrun("multiple-of-2-mib", 2 << 20, options=["--padding", "32"])

    def test_kinds_of_memory(self):
        for scene in "pooled", "managed", "pinned":
            self.expect_overrun(scene, 400)
        self.expect_overrun("small", 4000, options=["--allocator", "driver"])

    def test_ways_to_reach_a_buffer(self):
        self.expect_overrun("in-struct", 400, "fill_job")
        self.expect_overrun("loaded", 400, "fill_loaded")
        self.assertEqual(self.expect_overrun("in-graph", 400)["object"]["argument"], 1)
        # One in 16 of the bytes that come from another canary changes nothing.
        self.expect_overrun("gap-to-gap", 512, "copy", slack=3)

    def test_a_program_that_never_waits(self):
        self.expect_overrun("no-wait", 400)

    def test_a_program_that_dies_right_after_its_wait(self):
        self.expect_overrun("wait-and-die", 400, options=["env", "CUDA_LAUNCH_BLOCKING=1"])

    def test_more_buffers_than_can_be_filled_at_once(self):
        self.assertEqual(self.only_finding("./guarded", "many", 1)["offset"], 500)

    def test_a_write_before_the_start(self):
        found = self.only_finding("./guarded", "underrun", 1)
        self.assertEqual((found["object"]["size"], found["offset"]), (480, -4))

    def test_an_overrun_across_neighbours_is_one_error(self):
        found = self.only_finding("./guarded", "far", 1)
        self.assertEqual((found["object"]["argument"], found["count"]), (1, 1))

    def test_two_suspects_and_the_option_that_tells_them_apart(self):
        found = self.only_finding("./guarded", "two-suspects", 1)
        self.assertEqual(
            [name_of(k) for k in (found["kernel"], *found["suspects"])], ["touch", "fill"]
        )
        self.assertIn("--force-blocking-launches", found["message"])
        found = self.only_finding("--force-blocking-launches", "./guarded", "two-suspects", 1)
        self.assertEqual((found["line"], found.get("suspects")), (line_of("FIRST_SUSPECT"), None))


class FreedArguments(Guarded):
    def test_one_is_a_doubt_and_no_error(self):
        [doubt] = self.expect(0, "./guarded", "freed-argument").doubts
        self.assertEqual(
            (doubt["kind"], doubt["line"], doubt["object"]["argument"]),
            ("use-after-free", line_of("FREED"), 2),
        )

    def test_one_in_a_struct_may_be_padding(self):
        [doubt] = self.expect(0, "./guarded", "freed-argument", 1).doubts
        self.assertIn("padding", doubt["message"])


class Faults(Guarded):
    def test_a_lone_kernel_is_named_with_its_buffers(self):
        self.expect_silence("./guarded", "multiple-of-2-mib", 0)
        found = self.only_finding("./guarded", "multiple-of-2-mib", 1)
        self.assertEqual((found["kind"], found["line"]), ("device-fault", line_of("OVERRUN")))
        self.assertEqual([(b["size"], b["argument"]) for b in found["buffers"]], [(2 << 20, 1)])

    def test_blocking_launches_pin_it_down(self):
        found = self.only_finding("--force-blocking-launches", "./guarded", "fault-then-more", 1)
        self.assertEqual((found["line"], found.get("suspects")), (line_of("FAULT"), None))

    def test_the_launch_with_a_freed_buffer_is_the_likeliest(self):
        found = self.only_finding("./guarded", "freed-and-used")
        self.assertEqual((found["kind"], name_of(found["kernel"])), ("device-fault", "copy"))


@on_gpu
class Libraries(Guarded):
    def test_an_output_that_is_too_small_for_cublas(self):
        blas = self.folder / "blas"
        flags = ["-g", f"-I{HERE.parent}/cases/run", "-lcublas", "-o", blas]
        subprocess.run([os.environ["NVCC"], HERE / "blas.cu", *flags], check=True)
        guarded = ["--disable", "library-calls", blas]
        self.expect_silence(*guarded, 100, 100, 0)
        for shape, kind in [
            ((100, 100, 1), "out-of-bounds"),
            ((129, 128, 128), "out-of-bounds"),
            ((1025, 512, 512), "device-fault"),
        ]:
            found = self.only_finding(*guarded, *shape)
            self.assertEqual((found["kind"], found["line"]), (kind, lines_of("blas.cu")("GEMM")))


if __name__ == "__main__":
    unittest.main()
