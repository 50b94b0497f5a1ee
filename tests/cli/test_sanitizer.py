"""Command lines that were written for compute-sanitizer, and CTest's use of it."""

import sys
import unittest
from collections import Counter
from xml.etree import ElementTree

from harness import DEFECTS, PROJECT, WARPSAN, Case, line_of

CCCL = """--tool memcheck --suppressions other-tools.xml --check-device-heap yes
    --check-bulk-copy yes --check-exit-code yes --check-warpgroup-mma yes --error-exitcode 1
    --nvtx true --leak-check full --padding 512 --track-stream-ordered-races all"""
CUDF = """--tool memcheck --force-blocking-launches --kernel-name-exclude kns=nvcomp,kns=zstd
    --track-stream-ordered-races all --error-exitcode=1"""
OTHERS = """--error-exit=1 --leak full -s 0 -c5 --launch-timeout 0 --nvtx=FALSE --kill --port 4000
    --show-backtrace host --demangle simple --target-processes all --mode launch-and-attach --"""
OTHER_TOOLS = """<ComputeSanitizerOutput><record><kind>Initcheck</kind></record>
    </ComputeSanitizerOutput>"""


class CommandLines(Case):
    def test_published_lines_work_under_both_names(self):
        (self.root / "other-tools.xml").write_text(OTHER_TOOLS)
        for line in CCCL, CUDF, OTHERS:
            for tool in WARPSAN, self.sanitizer:
                with self.subTest(line=line, tool=tool):
                    self.assertEqual(self.call(tool, *line.split(), DEFECTS, "clean"), 0, self.err)
                    self.assertIn("========= ERROR SUMMARY: 0 errors\n", self.out + self.err)
                    self.assertEqual(self.call(tool, *line.split(), DEFECTS, "write"), 1)
                    self.assertIn("========= ERROR SUMMARY: 1 error\n", self.out + self.err)

    def test_mistakes_get_one_line(self):
        for args, message in [
            ("--tool leakcheck", "--tool takes memcheck"),
            ("--tool valgrind", "--tool takes memcheck"),
            ("--mode attach", "no --mode attach"),
            ("--launch 1", "could be --launch-skip or"),
            ("--padding 1k", "whole number, not '1k'"),
            ("-c -1", "whole number"),
            ("--print-limit 99999999999999999999", "whole number"),
            ("--error-exitcode 256", "0 to 255"),
            ("--nvtx maybe", "yes|no"),
            ("--kernel-name fill", "kne=, kns= or regex="),
            ("--kernel-name regex=(", "no regular expression"),
            ("--kernel-name kns=" + "k" * 5000, "4094 bytes"),
            ("--xml", "--xml needs --save"),
            ("--scheme-option liveness", "needs a paper's --scheme"),
            ("--json a --sarif ./a", "named for two reports"),
            ("--log-file %q{UNSET}", "empty name"),
            ("--json rank%q{UNSET}", "the variable UNSET, which is not set"),
        ]:
            with self.subTest(args[:40]):
                self.assert_refused([*args.split(), "true"], message)

    def test_its_name_brings_its_defaults(self):
        self.assertEqual(self.call(self.sanitizer, DEFECTS, "huge", "write", "wait"), 0)
        self.assertEqual(self.err, "")
        self.assertTrue(self.out.startswith("========= COMPUTE-SANITIZER\n"))
        self.assertIn("Program hit cudaErrorMemoryAllocation", self.out)
        self.assertNotIn("cudaSuccess", self.out)  # the error ended the context
        self.assertTrue(self.out.endswith("ERROR SUMMARY: 2 errors\n"), self.out)

    def test_exit_statuses(self):
        for tool, args, status in [
            (self.sanitizer, f"--error-exitcode 7 {DEFECTS} huge", 7),
            (self.sanitizer, f"--error-exitcode 7 {DEFECTS} huge fail", 7),
            (self.sanitizer, f"{DEFECTS} huge fail", 3),
            (self.sanitizer, "true", 255),
            (self.sanitizer, "--require-cuda-init no true", 0),
            (WARPSAN, f"--error-exitcode 7 {DEFECTS} free fail", 7),
            (WARPSAN, f"--error-exitcode 0 {DEFECTS} free fail", 3),
            (WARPSAN, "--require-cuda-init yes true", 2),
        ]:
            with self.subTest(args, tool=tool):
                self.assertEqual(self.call(tool, *args.split()), status)

    def test_names_of_logs_expand(self):
        with self.start(WARPSAN, "--log-file", "%p-%q{JOB}-%%p", "true", JOB="a b") as process:
            self.assertEqual(process.communicate(), ("", ""))
        self.assertIn("0 errors", (self.root / f"{process.pid}-a b-%p").read_text())

    def test_the_text_follows_its_flags(self):
        flags = "--prefix >> --print-limit 1 --demangle no --show-backtrace no"
        self.warpsan(*flags.split(), DEFECTS, "write", "wait", "free")
        self.assertIn(">>     at _Z4fillPii in ", self.err)
        self.assertIn(">> note: 1 more error not printed", self.err)
        self.assertIn(">> ERROR SUMMARY: 2 errors", self.err)
        for absent in "=====", "Malloc/Free", "launched in":
            self.assertNotIn(absent, self.err)
        self.assertEqual((self.warpsan("-q", DEFECTS, "clean"), self.err), (0, ""))

    def test_a_saved_report_is_read_back(self):
        self.warpsan("--save", "saved", DEFECTS, "write", "wait", "free")
        first = self.err
        self.assertEqual((self.warpsan("--read", "saved"), self.err), (66, first))

    def test_filters_choose_kernels(self):
        for flags, kernels in [
            ("--kernel-name kns=fill", ["fill"]),
            ("--kernel-name regex=x{1,2},kne=_Z6gatherPiPKii", ["gather"]),
            ("--kernel-name kns=fill --kernel-name kns=gather", ["fill", "gather"]),
            ("--kernel-name-exclude regex=^_Z4f", ["gather"]),
        ]:
            with self.subTest(flags):
                found = self.findings(*flags.split(), DEFECTS, "write", "read")
                named = [f["kernel"].split("(")[0] for f in found if "thread" in f]
                self.assertEqual(sorted(named), kernels)
                self.assertEqual(self.summary["launches"].get("skipped", 0), 2 - len(kernels))

    def test_only_target_processes_are_checked(self):
        child = ["sh", "-c", f"{DEFECTS} free; true"]
        for flags, command, count in [
            ("--target-processes application-only", [DEFECTS, "free"], 1),
            ("--target-processes application-only", child, 0),
            ("--target-processes-filter other,defects", child, 1),
            ("--target-processes-filter regex:^def", child, 1),
            ("--target-processes-filter def", child, 0),
        ]:
            with self.subTest(flags, command=command):
                self.assertEqual(len(self.findings(*flags.split(), *command)), count)
                self.assertEqual(self.summary["processes"], count)
                self.assertEqual("defects used CUDA unchecked" in self.err, not count)


class FailedCalls(Case):
    STEPS = (DEFECTS, "probe", "huge", "limit", "wide", "free")

    def test_they_are_reported_only_on_request(self):
        self.assertEqual(self.kinds(*self.STEPS), ["invalid-free"])
        found = self.findings("--report-api-errors", "explicit", *self.STEPS)
        calls = [(f["kind"], f["call"]) for f in found]
        wanted = [("api-error", f"cuda{c}") for c in ("Malloc", "DeviceSetLimit", "LaunchKernel")]
        self.assertEqual(calls, [*wanted, ("invalid-free", "cudaFree")])
        self.assertEqual(found[0]["line"], line_of("huge"))
        headline = 'cudaErrorMemoryAllocation (error 2) due to "out of memory" on CUDA API call to'
        self.assertIn(f"========= Program hit {headline} cudaMalloc.\n", self.err)

    def test_a_valid_program_has_none(self):
        self.assertEqual(self.kinds("--report-api-errors", "all", DEFECTS, "clean", "wait"), [])

    def test_a_driver_found_at_run_time_is_watched_too(self):
        script = """if True:
            from ctypes import *
            cuda, found, n = CDLL("libcuda.so.1"), c_void_p(), c_int()
            cuda.cuInit(0)
            assert cuda.cuDeviceGet(byref(n), 99) == 101
            assert cuda.cuCtxGetDevice(byref(n)) == 201
            cuda.cuGetProcAddress_v2(b"cuDeviceTotalMem", byref(found), 12000, 0, None)
            assert CFUNCTYPE(c_int, c_void_p, c_int)(found.value)(byref(c_size_t()), 99) == 101"""
        errors = ["cuDeviceGet", "cuDeviceTotalMem"]
        for mode, calls in ("extended", errors), ("all", ["cuCtxGetDevice", *errors]):
            found = self.findings("--report-api-errors", mode, sys.executable, "-c", script)
            self.assertEqual(sorted(f["call"] for f in found), calls)
            self.assertEqual(found[0]["error"]["name"], "CUDA_ERROR_INVALID_DEVICE")
            self.assertEqual(self.summary["exit_status"], 0)


class CTest(Case):
    def test_memcheck_counts_exactly_the_planted_defects(self):
        settings = [f"-DDEFECTS={DEFECTS}", f"-DMEMORYCHECK_COMMAND={self.sanitizer}"]
        self.assertEqual(self.call("cmake", "-S", PROJECT, "-B", ".", *settings), 0, self.err)
        self.assertEqual(self.call("ctest", "-T", "memcheck"), 0, self.out + self.err)
        self.assertRegex(self.out, "100% tests passed.* out of 6")
        (path,) = self.root.glob("Testing/*/DynamicAnalysis.xml")
        total, by_test = Counter(), Counter()
        for test in ElementTree.parse(path).findall("DynamicAnalysis/Test"):
            for defect in test.findall("Results/Defect"):
                total[defect.get("type")] += int(defect.text)
                by_test[test.findtext("Name")] += int(defect.text)
        self.assertEqual(by_test, {"write-1": 1, "read-1": 1, "stale-1": 1, "host-3": 3})
        self.assertEqual(total["Invalid __global__ write"], 1)
        self.assertEqual(total["Invalid __global__ read"], 2)
        self.assertEqual(total["invalid-free"], 1)
        self.assertEqual(total["cudaErrorMemoryAllocation"], 1)


if __name__ == "__main__":
    unittest.main()
