"""`warpsan check` finds tests and operators by itself. TORCH_INCLUDE may name the real headers."""

import json
import os
import subprocess
import tempfile
import unittest
from pathlib import Path

HERE = Path(__file__).resolve().parent
FILL = """#include <cuda_runtime.h>
template <int> __global__ void fill(int *out) { out[threadIdx.x] = 1; }
static int *buffer(int n) { int *p; cudaMalloc(&p, n * sizeof *p); return p; }
"""
GOOGLE_TEST = """#include <gtest/gtest.h>
struct Fixture : testing::Test { void SetUp() override { p = buffer(8); } int *p; };
TEST_F(Fixture, Fits) { fill<0><<<1, 8>>>(p); }
struct Sizes : testing::TestWithParam<int> {};
TEST_P(Sizes, Overruns) { fill<1><<<1, GetParam()>>>(buffer(32)); }
INSTANTIATE_TEST_SUITE_P(Some, Sizes, testing::Values(1, 32, 33));
int main(int argc, char **argv) { testing::InitGoogleTest(&argc, argv); return RUN_ALL_TESTS(); }
"""
CATCH = """#include <catch2/catch.hpp>
TEST_CASE("sections") {
    int *p = buffer(32);
    SECTION("frees") { fill<0><<<1, 32>>>(p); cudaFree(p); }
    SECTION("overruns") { fill<1><<<1, 33>>>(p); }
}
"""


def line_of(mark):
    lines = (HERE / "operators.cu").read_text().splitlines()
    return next(n for n, line in enumerate(lines, 1) if line.endswith(mark))


class Entries(unittest.TestCase):
    def setUp(self):
        scratch = tempfile.TemporaryDirectory()
        self.addCleanup(scratch.cleanup)
        self.folder = Path(scratch.name)

    def check(self, status, *arguments):
        command = [os.environ["WARPSAN"], "check", "--json", "log", *arguments]
        done = subprocess.run(command, cwd=self.folder, capture_output=True, text=True)
        self.assertEqual(done.returncode, status, done.stdout + done.stderr)
        *records, summary = map(json.loads, (self.folder / "log").read_text().splitlines())
        self.accesses = summary["accesses"]
        self.assertEqual(self.accesses["unknown"], 0, records)
        return records

    def check_suite(self, text):
        (self.folder / "suite.cu").write_text(FILL + text)
        [finding] = self.check(66, "suite.cu")
        self.assertEqual((finding["kind"], finding["thread"]), ("out-of-bounds", [32, 0, 0]))
        self.assertEqual(self.accesses["faulty"], 1)

    def test_google_test(self):
        self.check_suite(GOOGLE_TEST)
        self.assertEqual(self.check(0, "suite.cu", "--entry", "Fix*.Fits"), [])
        self.assertEqual(self.accesses["safe"], 1)

    def test_catch(self):
        self.check_suite(CATCH)

    def check_operators(self, status, *options):
        flags = ["-std=c++20", f"-I{os.environ.get('TORCH_INCLUDE', HERE / 'include')}"]
        return self.check(status, HERE / "operators.cu", *options, "--", *flags)

    def test_a_fault_has_shapes_and_a_missing_check_is_a_note(self):
        records = self.check_operators(66)
        [finding] = [r for r in records if r["type"] == "finding"]
        self.assertEqual(finding["line"], line_of("READ"))
        self.assertIn("x of shape (3, 17)", finding["message"])
        [note] = [r for r in records if "missing_check" in r and r["line"] != line_of("COPY")]
        self.assertEqual((note["type"], note["line"]), ("note", line_of("WRITE")))
        self.assertEqual(note["missing_check"], "that relates sums.size(0) to x.size(0)")

    def test_checks_are_preconditions(self):
        records = self.check_operators(0, "--entry", "care*")
        self.assertEqual([r for r in records if not r.get("overflow")], [])
        self.assertEqual(self.accesses["safe"], 4)

    def test_an_access_is_safe_only_if_it_is_at_every_rank_that_gets_through(self):
        rank_check = ["that x.dim() is 2"]
        for operator, wanted in ("any", rank_check), ("ends", rank_check), ("matrix", []):
            with self.subTest(operator):
                records = self.check_operators(0, "--entry", f"flatten_{operator}")
                checks = [r["missing_check"] for r in records if "missing_check" in r]
                self.assertEqual((checks, self.accesses["safe"]), (wanted, 2 - len(wanted)))

    def test_a_database_with_ccache_and_nvcc_wrapper(self):
        (self.folder / "main.cpp").write_text(FILL + "int main() { fill<0><<<1, 9>>>(buffer(8)); }")
        command = "ccache /kokkos/bin/nvcc_wrapper -arch=sm_90 -o main.o -c main.cpp"
        entry = {"directory": str(self.folder), "file": "main.cpp", "command": command}
        (self.folder / "compile_commands.json").write_text(json.dumps([entry]))
        self.assertEqual([r["line"] for r in self.check(66, ".")], [2])


if __name__ == "__main__":
    unittest.main()
