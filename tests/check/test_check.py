"""Runs `warpsan check` as a user would: its inputs, outputs, options and failures."""

import json
import os
import subprocess
import tempfile
import unittest
from pathlib import Path

WARPSAN = os.environ["WARPSAN"]
CASES = Path(__file__).resolve().parents[1] / "cases" / "static"

FILL = """
__global__ void fill(int *out) { out[threadIdx.x] = 1; }
void fill_all(int *out, int n) { fill<<<1, n>>>(out); }
"""
MAIN = """#include <cstdlib>
#include <cuda_runtime.h>
#include "size.h"
void fill_all(int *out, int n);
int main(int argc, char **argv) {
    int *out;
    cudaMalloc((void **)&out, SIZE * sizeof(int));
    fill_all(out, atoi(argv[1]));
}
"""
SQUARE = """#include <cstdlib>
__global__ void last(int *table, int n) { table[(size_t)n * n - 1] = 0; }
int main(int argc, char **argv) {
    int n = atoi(argv[1]), *table;
    if (n < 1) return 2;
    cudaMalloc(&table, n * n * sizeof(int));
    last<<<1, 1>>>(table, n);
}
"""
LIBRARY = """#include <cassert>
__global__ void fill(int *out) { out[threadIdx.x] = 1; }
static void run(int size, int threads) {
    int *out;
    cudaMalloc(&out, size * sizeof(int));
    fill<<<1, threads>>>(out);
}
namespace lib {
void careful(int size, int threads) { assert(threads <= size); run(size, threads); }
void careless(int size, int threads) { run(size, threads); }
void borrowed(int *out) { fill<<<1, 1>>>(out); }
}
"""
NESTED = """#include <cstdlib>
__global__ void search(int *out, int n, int m) {
    for (int i = 0; i <= n; i += m) {
        for (int j = 1; j < m; j++)
            if (j + m >= 4) return;
        out[n] = 1;
    }
}
__global__ void staged(int *out, int m) {
    __shared__ int flags[1];
    for (int round = 0; round < 2; round++) {
        flags[threadIdx.x * m] = m;
        __syncthreads();
    }
    if (flags[0] < 0) out[99] = 1;
}
int main(int argc, char **argv) {
    int n = atoi(argv[1]), m = atoi(argv[2]), *out;
    if (n < 0 || n > 10 || m < 1 || m > 4) return 2;
    cudaMalloc(&out, (m + 9) * sizeof(int));
    search<<<1, 1>>>(out, n, m);
    staged<<<1, 1>>>(out, m);
    for (int i = 1; i <= m; i++)
        for (int j = 0; j < m; j++)
            if (i + j >= m) return 0;
    cudaMemset(out, 0, 100);
}
"""
BITS = """#include <cstdlib>
__global__ void scan(int *out, int m, int v) {
    for (int i = 0; i < v && (m ^ i) >= v; i++) out[v % 2 * 9] = 1;
}
int main(int argc, char **argv) {
    int m = atoi(argv[1]), v = atoi(argv[2]), *out;
    if (m != v || m < 1 || m > 2) return 2;
    cudaMalloc(&out, 8);
    scan<<<1, 1>>>(out, m, v);
}
"""
RETURNS = """#include <cstdlib>
__global__ void store(int *out, int m) { out[m] = 1; }
int main(int argc, char **argv) {
    int n = atoi(argv[1]), m = atoi(argv[2]), *out;
    if (n < 1 || n > 6 || m < 1 || m > 4) return 2;
    for (int i = m; i < 5; i++)
        for (int j = n, v = n; j-- > 0;) {
            STEP;
        }
    cudaMalloc(&out, (2 * n + 1) * sizeof(int));
    store<<<1, 1>>>(out, m);
}
"""
UNDECIDED = """
extern "C" int elsewhere();
__device__ int depth(int *a, int n) { return n ? depth(a, n - 1) : a[0]; }
__global__ void recursive(int *a) { depth(a, 5); }
__global__ void indexed(int *a, int i) { a[i] = 0; }
__global__ void assembly(int *a) { asm("mov.u32 %r1, %laneid; mbarrier.inval.b64 [%0];" ::"l"(a)); }
__global__ void caught(int *a) { a[9] = 0; }
__global__ void floating(int *a, float *x) { a[(int)x[threadIdx.x]] = 0; }
int main() {
    int *a;
    cudaMalloc(&a, 8);
    recursive<<<1, 1>>>(a);
    assembly<<<1, 1>>>(a);
    floating<<<1, 2>>>(a, (float *)a);
    try { indexed<<<1, 1>>>(a, elsewhere()); } catch (...) { caught<<<1, 1>>>(a); }
}
"""


class Check(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.root = Path(folder.name).resolve()

    def write(self, name, text):
        (self.root / name).parent.mkdir(exist_ok=True)
        (self.root / name).write_text(text)
        return name

    def check(self, status, *arguments):
        command = [WARPSAN, "check", "--no-progress", "--json", "out.jsonl", *arguments]
        done = subprocess.run(command, cwd=self.root, capture_output=True, text=True)
        self.assertEqual(done.returncode, status, done.stderr)
        self.text = done.stderr
        if status == 2 and "no access was decided" not in self.text:
            return []
        *records, self.summary = map(json.loads, (self.root / "out.jsonl").read_text().splitlines())
        return records

    def check_undecided(self, *arguments):
        self.check(2, *arguments)
        counts = self.summary["accesses"]
        self.assertEqual((counts["unknown"], counts["faulty"]), (1, 0))

    def test_report_gives_a_small_witness_and_repeats(self):
        arguments = CASES / "wrapper_struct.cu", "--", "-DBUG=1"
        (finding,) = self.check(66, "--sarif", "out.sarif", *arguments)
        first = self.text
        self.assertIn(
            "with from = 1 (argv[1]), thread (1,0,0) of block (0,0,0) writes element 1 of 1",
            first,
        )
        self.assertEqual(finding["witness"]["arguments"], ["1"])
        self.assertEqual(finding["object"]["name"], "job.to.samples")
        self.assertEqual([f["line"] for f in finding["allocated"]], [22, 33, 55])
        self.assertEqual(finding["launched"][0]["line"], 56)
        (result,) = json.loads((self.root / "out.sarif").read_text())["runs"][0]["results"]
        self.assertEqual((result["ruleId"], result["level"]), ("out-of-bounds", "error"))
        self.assertEqual(result["locations"][0]["physicalLocation"]["region"]["startLine"], 44)
        self.check(66, *arguments)
        self.assertEqual(self.text, first)

    def test_database_joins_files_and_reads_options_files(self):
        self.write("src/fill.cu", FILL)
        self.write("src/main.cpp", MAIN)
        self.write("inc/size.h", "#define SIZE COUNT\n")
        self.write("build/includes.rsp", '-I"../inc"\n')
        cuda = "nvcc -forward-unknown-to-host-compiler -gencode=arch=compute_80,code=[sm_80] -x cu"
        host = ["c++", "@includes.rsp", "-DCOUNT=32", "-c", "../src/main.cpp"]
        entries = [
            {"file": "../src/fill.cu", "command": f"{cuda} --options-file includes.rsp -o f.o"},
            {"file": "../src/main.cpp", "arguments": host},
        ]
        entries = [{"directory": str(self.root / "build"), **entry} for entry in entries]
        self.write("build/compile_commands.json", json.dumps(entries))
        (finding,) = self.check(66, "build")
        self.assertEqual((Path(finding["file"]).name, finding["line"]), ("fill.cu", 2))
        self.assertEqual(finding["witness"]["arguments"], ["33"])

    def test_overflow_of_an_unbounded_input_is_a_note_unless_asked(self):
        (note,) = self.check(0, self.write("square.cu", SQUARE))
        self.assertEqual((note["type"], note["overflow"]), ("note", True))
        self.assertEqual(self.summary["accesses"]["safe_unless_overflow"], 1)
        (finding,) = self.check(66, "--overflow", "error", "square.cu")
        self.assertGreater(finding["witness"]["inputs"][0]["value"] ** 2, 2**31)

    def test_entries_take_asserts_as_preconditions(self):
        entries = "--entry", "lib::careful", "--entry", "borrowed"
        (note,) = self.check(2, *entries, self.write("lib.cu", LIBRARY))
        self.assertIn("size", note["message"])
        (finding,) = self.check(66, "--entry", "careless", "lib.cu")
        self.assertIn("size = 1 (parameter) and threads = 2 (parameter)", finding["message"])
        self.check(2, "lib.cu")
        self.assertIn("--entry", self.text)

    def test_what_is_not_modelled_is_neither_safe_nor_an_error(self):
        notes = self.check(0, self.write("undecided.cu", UNDECIDED))
        reasons = {note["line"]: note["message"] for note in notes}
        wanted = {3: "recursion", 5: "elsewhere", 6: "assembly", 7: "handler", 8: "floating"}
        self.assertEqual(reasons.keys(), wanted.keys())
        for line, word in wanted.items():
            self.assertIn(word, reasons[line])
        self.assertEqual(self.summary["accesses"]["unknown"], 5)

    def test_a_verdict_assumes_no_later_exit_unmodelled_memory_or_skipped_return(self):
        records = self.check(66, self.write("nested.cu", NESTED))
        self.assertEqual([r["line"] for r in records if r["type"] == "finding"], [6])

    def test_a_witness_does_not_skip_a_return_from_an_inner_loop(self):
        for step in (
            "if (m / 3 >= n && (n <= 3 || j <= 7)) return 0",
            "if ((v = v * 3 % 7)) return 0",
        ):
            with self.subTest(step):
                self.check_undecided(self.write("returns.cu", RETURNS.replace("STEP", step)))

    def test_a_float_of_the_programs_own_arithmetic_is_not_data(self):
        step = "v = v * 3 % 7; if (!j && (int)((float)(v > m ? m : v | 3) / 2) != 6) return 0"
        text = RETURNS.replace("for (int i = m; i < 5; i++)", "").replace("STEP", step)
        self.check_undecided(self.write("halves.cu", text.replace("2 * n + 1", "n < 4 ? 5 : 1")))

    def test_a_bitwise_test_does_not_hide_the_first_iteration(self):
        self.check(66, self.write("bits.cu", BITS))

    def test_a_comment_silences_one_finding(self):
        text = (CASES / "fixed_block.cu").read_text().replace("FAULT", "warpsan: ignore")
        self.assertEqual(self.check(0, self.write("quiet.cu", text), "--", "-DBUG=1"), [])
        self.assertEqual((self.summary["silenced"], self.summary["accesses"]["faulty"]), (1, 1))

    def test_confirm_runs_the_witness(self):
        case = CASES / "fixed_block.cu"
        for bug in 1, 0:
            flags = f"-DBUG={bug}", "-arch=sm_90", "-lineinfo", "-cudart", "shared"
            subprocess.run([os.environ["NVCC"], *flags, case, "-o", self.root / "app"], check=True)
            (finding,) = self.check(66, "--confirm", "app", case, "--", "-DBUG=1")
            self.assertEqual(finding["confirmed"], bool(bug), self.text)

    def test_bad_input_is_named(self):
        self.write("broken.cu", "int main() { return missing; }\n")
        self.write("bad.json", "[{]")
        for arguments, message in [
            (["broken.cu"], "use of undeclared identifier 'missing'"),
            (["absent.cu"], "absent.cu: No such file"),
            (["bad.json"], "bad.json:1:"),
            (["-DX", "broken.cu"], "go after '--'"),
            (["--effort", "0", "broken.cu"], "--effort"),
            ([], "no files"),
        ]:
            self.check(2, *arguments)
            self.assertIn(message, self.text)


if __name__ == "__main__":
    unittest.main()
