"""The runtime under load, and the options that change how launches run."""

import os
import unittest

from runs import DEVICE, FOUND, Runs, lines_of, on_cpu

line_of = lines_of("load.cu")
ALL, THROUGH = line_of("ALL"), line_of("THROUGH")
SOUND = ["the allocator passed its self-check"]


class Allocator(Runs):
    def test_a_million_allocations_with_a_tenth_live(self):
        run = self.expect(FOUND, "./load", "many-blocks", 1024000, WARPSAN_SELF_CHECK="200000")
        self.assertCountEqual(
            run.findings, [("out-of-bounds", THROUGH, 1), ("wild-access", THROUGH, 1)]
        )
        self.assertIn("freed too long ago", run.errors)
        self.assertEqual(run.notes, SOUND)

    def test_the_address_space_wraps_around_a_live_buffer(self):
        run = self.expect(
            FOUND, "./load", "wrap", 4, WARPSAN_REGION_MIB="1024", WARPSAN_SELF_CHECK="1"
        )
        self.assertEqual((run.findings, run.notes), ([("use-after-free", ALL, 1)], SOUND))
        self.assertGreater(int(run.output), 10)

    def test_buffers_of_all_sizes_stay_intact_as_it_wraps(self):
        run = self.expect(0, "./scenes", "churn", WARPSAN_REGION_MIB="512", WARPSAN_SELF_CHECK="20")
        self.assertEqual(run.notes, SOUND)
        self.assertGreater(int(run.output.split()[2]), 0)

    def test_a_pool_counts_neither_gaps_nor_delayed_frees(self):
        run = self.expect(0, "./load", "pool-usage")
        self.assertEqual(run.output.split(), ["9193/9193", "1001/9193", "0/9193"])

    def test_padding(self):
        for allocator in "auto", "driver":
            options = ["--allocator", "driver"] * (allocator == "driver")
            run = self.expect(0, *options, "--padding", 3000, "./load", "spacing")
            self.assertGreaterEqual(int(run.output), 3000)


@on_cpu
class FullDevice(Runs):
    def exhaust(self, *command):
        run = self.expect(0, *command, WARPSAN_CPU_MEMORY_MIB="512", WARPSAN_SELF_CHECK="1")
        first, second = map(int, run.output.split())
        self.assertGreaterEqual(min(first, second), 95)
        return run

    def test_the_program_gets_cudas_error_and_its_memory_back(self):
        run = self.exhaust("./load", "exhaust", 0)
        self.assertEqual((run.launches, run.notes), ((1, 3, 0), SOUND))

    def test_a_kernel_whose_checks_do_not_fit_still_runs(self):
        run = self.exhaust("./load", "exhaust", 1)
        self.assertEqual(run.launches, (1, 0, 2))
        self.assertRegex(run.errors, "store_through.* runs unchecked: .*no memory")


class Threads(Runs):
    def test_64_threads(self):
        run = self.expect(0, "./load", "threads", 0, WARPSAN_SELF_CHECK="10")
        self.assertEqual((run.launches, run.notes), ((320, 320, 0), SOUND))
        run = self.expect(FOUND, "./load", "threads", 1)
        self.assertEqual(run.findings, [("out-of-bounds", ALL, 64)])

    # TSan leaves no room for the arena, so buffers come from the driver.
    @on_cpu
    def test_64_threads_under_tsan(self):
        self.replace("libwarpsan-shim.so", os.environ["TSAN_SHIM"])
        self.variables = {}
        preload = f'LD_PRELOAD="{os.environ["TSAN_LIBRARY"]} $LD_PRELOAD" exec ./load threads 1'
        command = [
            "--allocator",
            "driver",
            "--disable",
            "stand-in-patches",
            "setarch",
            "-R",
            "sh",
            "-c",
            preload,
        ]
        for architecture, guarded in ("90", 0), ("80", 640):
            run = self.expect(
                FOUND,
                *command,
                TSAN_OPTIONS="ignore_noninstrumented_modules=1",
                WARPSAN_CPU_ARCH=architecture,
                WARPSAN_AS_GPU="1",
            )
            self.assertNotIn("ThreadSanitizer", run.errors)
            self.assertEqual((sum(run.launches), run.launches[2]), (640, guarded))
            self.assertEqual(sum(count for _, _, count in run.findings), 64)

    def test_every_thread_of_a_grid_faults(self):
        blocks = 1000 if DEVICE == "cpu" else 1000000
        run = self.expect(FOUND, "./load", "all-fault", blocks)
        self.assertEqual(run.findings, [("out-of-bounds", ALL, 256 * blocks)])
        self.assertLess(len(run.errors.splitlines()), 20)


class Options(Runs):
    def test_filters(self):
        for options, lines, skipped in [
            ([], [ALL, THROUGH], 0),
            (["--kernel-name", "kns=through"], [THROUGH], 4),
            (["--kernel-name-exclude", "kns=through"], [ALL], 1),
            (["--launch-count", 2], [], 3),
            (["--launch-skip", 2, "--launch-count", 1], [ALL], 4),
            (["--kernel-name", "kns=store_all", "--launch-skip", 3], [], 4),
        ]:
            with self.subTest(options):
                run = self.expect(FOUND if lines else 0, *options, "./load", "filtered")
                self.assertCountEqual([line for _, line, _ in run.findings], lines)
                self.assertEqual((run.skipped, sum(run.launches)), (skipped, 5 - skipped))

    def test_a_trap_that_the_program_ignores_is_noted(self):
        [note] = self.expect(0, "./load", "ignored-trap").notes
        self.assertIn("later work in its context did not run", note)

    def test_an_error_ends_the_context_only_on_request(self):
        run = self.expect(FOUND, "./load", "after-error")
        self.assertEqual(run.output.split(), ["cudaSuccess"] * 3)
        run = self.expect(FOUND, "--destroy-on-device-error", "context", "./load", "after-error")
        self.assertEqual(run.output.split(), ["cudaErrorLaunchFailure"] * 3)
        self.assertEqual(run.findings, [("out-of-bounds", ALL, 1)])


if __name__ == "__main__":
    unittest.main()
