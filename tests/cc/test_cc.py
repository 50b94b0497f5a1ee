"""Builds programs with `warpsan cc`, alone and under CMake, and runs them on the CPU device."""

import json
import os
import re
import shutil
import signal
import subprocess
import tempfile
import time
import unittest
from pathlib import Path

WARPSAN = Path(os.environ["WARPSAN"])
EXACT = Path(__file__).resolve().with_name("exact.cu")

PROJECT = {
    "CMakeLists.txt": """cmake_minimum_required(VERSION 3.20)
project(app CUDA)
add_executable(app main.cu put.cu)
target_compile_definitions(app PRIVATE INDEX=4)
set_target_properties(app PROPERTIES CUDA_SEPARABLE_COMPILATION ON CUDA_RUNTIME_LIBRARY Shared)
""",
    "main.cu": """__device__ void put(void *pair, int index);
static __global__ void work(void *pair) { put(pair, INDEX); }
int main() {
    void *pair;
    cudaMalloc(&pair, 32);
    work<<<1, 1>>>(pair);
    return cudaDeviceSynchronize();
}
""",
    "put.cu": """struct Pair { int first[4], second[4]; };
__device__ void put(void *pair, int index) {
    unsigned lane;
    asm("mov.u32 %0, %laneid;" : "=r"(lane));
    ((Pair *)pair)->first[index] = lane;
}
""",
}

# LLVM cannot convert such numbers on a GPU.
ABORTS_LLVM = """#include <cstdio>
__managed__ __int128 n = 42, d = 7;
__global__ void divide() { n = (double)n / (double)d; }
int main() { divide<<<1, 1>>>(); cudaDeviceSynchronize(); printf("%d", (int)n); }
"""


class Compile(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.root = Path(folder.name).resolve()

    def run_(self, status, *command, **options):
        done = subprocess.run(command, cwd=self.root, capture_output=True, text=True, **options)
        self.assertEqual(done.returncode, status, done.stdout + done.stderr)
        return done

    def findings(self, *command):
        self.run_(66, WARPSAN, "--device", "cpu", "--json", "out.jsonl", *command)
        *records, _ = map(json.loads, (self.root / "out.jsonl").read_text().splitlines())
        found = [record for record in records if record["type"] == "finding"]
        return sorted((f["line"], f["kind"], f["object"].get("name", "")) for f in found)

    def test_faults_are_named_and_idioms_stay_silent(self):
        self.run_(0, WARPSAN, "cc", "-arch=sm_80", "-O2", "-cudart=shared", EXACT, "-o", "app")
        self.assertEqual(self.run_(0, WARPSAN, "--device", "cpu", "./app").stdout, "35 98\n")
        alone = {"LD_LIBRARY_PATH": str(WARPSAN.parents[1] / "lib/warpsan/cpu")}
        self.assertEqual(self.run_(0, "./app", env=alone).stdout, "35 98\n")
        lines = enumerate(EXACT.read_text().splitlines(), 1)
        marked = [(n, re.search(r"; // ([a-z-]+) ?(\w*)$", line)) for n, line in lines]
        wanted = [(n, *found.groups()) for n, found in marked if found]
        self.assertEqual(self.findings("./app", "1"), wanted)

    def test_cmake_builds_relocatable_code_through_it(self):
        for name, text in PROJECT.items():
            (self.root / name).write_text(text)
        cmake, compiler = os.environ["CMAKE"], WARPSAN.parents[1] / "lib/warpsan/warpsan-cc"
        settings = f"-DCMAKE_CUDA_COMPILER={compiler}", "-DCMAKE_CUDA_ARCHITECTURES=80"
        self.run_(0, cmake, "-S.", "-Bbuild", *settings)
        self.run_(0, cmake, "--build", "build")
        self.assertEqual(self.findings("build/app"), [(5, "out-of-bounds", "first")])

    def test_files_are_read_as_people_save_them(self):
        folder = self.root / "mes données, 模型 (v2)"
        (folder / "my headers").mkdir(parents=True)
        files = {
            "my headers/index.h": "\n#define INDEX \\\n  FOUR\n",
            "first: main.cu": '#include "index.h"\n' + PROJECT["put.cu"] + PROJECT["main.cu"],
            "flags.rsp": "-I'my headers' \\\n\n  -DFOUR=4\n'first: main.cu'\n",
        }
        for name, text in files.items():
            (folder / name).write_text(text, encoding="utf-8-sig", newline="\r\n")
        for part in "bin", "lib":
            shutil.copytree(WARPSAN.parents[1] / part, folder / part, symlinks=True)
        self.root, warpsan = folder, folder / "bin/warpsan"
        odd = {"env": {**os.environ, "TMPDIR": str(folder)}}
        self.run_(0, warpsan, "cc", "-optf", "flags.rsp", "-cudart=shared", "-o", "my app", **odd)
        report = self.run_(66, warpsan, "--device", "cpu", "./my app", **odd).stderr
        self.assertIn("first: main.cu:6\n", report)
        self.assertIn(" 6 |     ((Pair *)pair)->first[index] = lane;\n", report)

    def test_cluster_dimensions_reach_the_ptx(self):
        source = self.root / "cluster.cu"
        source.write_text(
            "#include <cooperative_groups.h>\n"
            "__global__ void __cluster_dims__(4, 2) mark(int *p)\n"
            "{ *p = cooperative_groups::this_cluster().block_rank(); }\n"
        )
        self.run_(0, WARPSAN, "cc", "-arch=sm_90", "-c", source, "-o", "cluster.o")
        ptx = self.run_(0, WARPSAN, "ptx", "--original", "cluster.o").stdout
        self.assertIn(".reqnctapercluster 4, 2, 1", ptx)

    def test_a_launch_from_the_device_can_take_the_tail_stream(self):
        (self.root / "tail.cu").write_text(
            "__global__ void child(int *p, char c) { *p = c; }\n"
            "__global__ void parent(int *p) { child<<<2, 3, 0, cudaStreamTailLaunch>>>(p, 8); }\n"
        )
        self.run_(0, WARPSAN, "cc", "-arch=sm_90", "-dc", "tail.cu")
        ptx = self.run_(0, WARPSAN, "ptx", "--original", "tail.o").stdout
        calls = re.findall(r"\tcall.*?, (\w+), ", ptx)
        self.assertEqual(calls, ["__cudaCDP2GetParameterBufferV2", "__cudaCDP2LaunchDeviceV2"])

    def ptx_of(self, text, *options):
        (self.root / "one.cu").write_text(text)
        self.run_(0, WARPSAN, "cc", *options, "-c", "one.cu")
        return self.run_(0, WARPSAN, "ptx", "--original", "one.o").stdout

    def test_block_size_reaches_the_ptx(self):
        ptx = self.ptx_of(
            "__block_size__((8, 4, 2)) __global__ void one() {}\n"
            "__block_size__((64, 1, 1), (2, 1, 1)) __global__ void two() {}\n"
            "void launch() { one<<<3>>>(); }\n",
            "-arch=sm_90",
        )
        shapes = re.findall(r"\.(reqntid|reqnctapercluster|blocksareclusters)(.*)", ptx)
        self.assertEqual([name for name, _ in shapes].count("blocksareclusters"), 2)
        sizes = [" 8, 4, 2", " 1, 1, 1", " 64, 1, 1", " 2, 1, 1"]
        self.assertEqual([size for _, size in shapes if size], sizes)

    def test_arithmetic_is_as_precise_as_nvcc_makes_it(self):
        text = "__global__ void k(float *p) { p[0] = sqrtf(p[1]) / p[2], p[3] = expf(p[4]); }"
        for options, wanted in [
            ([], {"sqrt.rn.f32", "div.rn.f32", "fma.rm.f32"}),
            (["-use_fast_math"], {"sqrt.approx.ftz.f32", "div.approx.ftz.f32"}),
        ]:
            ptx = self.ptx_of(text, *options)
            self.assertEqual(set(re.findall(r"\b(?:sqrt|div|fma\.rm)\S+", ptx)), wanted)

    def test_the_source_sees_the_virtual_architectures(self):
        (self.root / "arch.cu").write_text(
            "#include <cstdio>\n"
            "__global__ void show() {\n#ifdef __CUDA_ARCH__\n"
            'printf("%d %d %d %d\\n", __CUDA_ARCH__, __CUDA_ARCH_LIST__, EXTRA);\n#endif\n}\n'
            "int main() { show<<<1, 1>>>(); return cudaDeviceSynchronize(); }\n"
        )
        targets = "-gencode=arch=compute_80,code=sm_90", "-gencode=arch=compute_75,code=sm_75"
        options = *targets, "-cudart=shared", "-default-stream=per-thread"
        flags = {**os.environ, "NVCC_APPEND_FLAGS": "-DOTHER=1,EXTRA=5"}
        self.run_(0, WARPSAN, "cc", *options, "arch.cu", "-o", "app", env=flags)
        self.assertEqual(self.run_(0, WARPSAN, "--device=cpu", "./app").stdout, "800 750 800 5\n")
        self.assertIn("cudaLaunchKernel_ptsz", self.run_(0, "nm", "-u", "app").stdout)

    def test_managed_variables_link_across_units_and_compilers(self):
        files = {
            "ours.cu": "__managed__ int ours[2] = {1, 2};\nextern __managed__ int theirs;\n"
            "static __managed__ int own;\n__global__ void add() { ours[1] += theirs + own; }\n"
            "void run() { own = 100; add<<<1, 1>>>(); cudaDeviceSynchronize(); }\n",
            "theirs.cu": "__managed__ int theirs = 3;\nextern __managed__ int ours[2];\n"
            "int second() { return ours[1]; }\n",
            "main.cu": "#include <cstdio>\nextern __managed__ int ours[2], theirs;\n"
            "void run();\nint second();\n"
            'int main() { theirs *= 10; run(); printf("%d %d", ours[0], second()); }\n',
        }
        for name, text in files.items():
            (self.root / name).write_text(text)
        self.run_(0, os.environ["NVCC"], "-dc", "theirs.cu")
        inputs = "main.cu", "ours.cu", "theirs.o"
        self.run_(0, WARPSAN, "cc", "-O2", "-rdc=true", "-cudart=shared", *inputs, "-o", "app")
        self.assertEqual(self.run_(0, WARPSAN, "--device=cpu", "./app").stdout, "1 132")

    def test_a_library_may_keep_its_code_for_clang(self):
        (self.root / "library.h").write_text(
            "#ifdef __NVCC__\n#define VALUE 11\n#else\n#define VALUE 22\n#endif\n"
            "#if defined(__NVCC__) && !defined(__CUDA_ARCH__)\nonly nvcc takes this\n#endif\n"
        )
        ptx = self.ptx_of('#include "library.h"\n__global__ void k(int *p) { *p = VALUE; }')
        self.assertIn(" 22;", ptx)

    def test_no_output_replaces_an_input(self):
        source = self.root / "a.cu"
        source.write_text("int main() {}\n")
        (self.root / "link").symlink_to(source)
        for options in ["-o", "./a.cu"], ["-c", "-o", "link"], ["-c", "-MD", "-MF", "a.cu"]:
            self.assertIn("would replace", self.run_(2, WARPSAN, "cc", "a.cu", *options).stderr)
        self.assertEqual(source.read_text(), "int main() {}\n")

    def test_a_signal_leaves_no_folder_and_no_compiler(self):
        slow = self.root / "slow-clang"
        slow.write_text("#!/bin/sh\necho $$ >started.tmp; mv started.tmp started; exec sleep 60\n")
        slow.chmod(0o755)
        (self.root / "a.cu").touch()
        (self.root / "tmp").mkdir()
        variables = {**os.environ, "WARPSAN_CLANG": str(slow), "TMPDIR": str(self.root / "tmp")}
        started = self.root / "started"
        for number in [signal.SIGTERM, signal.SIGHUP]:
            started.unlink(missing_ok=True)
            with subprocess.Popen([WARPSAN, "cc", "a.cu"], cwd=self.root, env=variables) as cc:
                while not started.exists() and cc.poll() is None:
                    time.sleep(0.01)
                cc.send_signal(number)
                self.assertEqual(cc.wait(timeout=30), -number)
            self.assertEqual(list((self.root / "tmp").iterdir()), [])
            self.assertRaises(ProcessLookupError, os.kill, int(started.read_text()), 0)

    def test_it_is_a_compiler_launcher(self):
        (self.root / "put.cu").write_text(PROJECT["put.cu"])
        self.run_(0, WARPSAN, "cc", os.environ["NVCC"], "-MD", "-MF", "put.d", "-dc", "put.cu")
        target, *needed = (self.root / "put.d").read_text().replace("\\\n", "").split()
        self.assertEqual([target, needed[0]], ["put.o:", "put.cu"])
        self.assertEqual([name for name in needed if not (self.root / name).exists()], [])
        self.assertIn(
            "__warpsan_mark_field_write_first", self.run_(0, WARPSAN, "ptx", "put.o").stdout
        )

    def test_an_error_in_a_source_is_nvccs_to_tell(self):
        (self.root / "broken.cu").write_text("__global__ void k() { missing(); }\n")
        told = self.run_(2, WARPSAN, "cc", "-c", "broken.cu").stderr
        self.assertIn('"missing" is undefined', told)
        self.assertNotIn("warpsan", told)

    def test_what_cannot_be_marked_is_built_by_nvcc(self):
        (self.root / "wide.cu").write_text(ABORTS_LLVM)
        (self.root / "put.cu").write_text(PROJECT["put.cu"])
        options = ["-arch=sm_80", "-cudart=shared", "wide.cu", "put.cu", "-o", "app"]
        (note,) = self.run_(0, WARPSAN, "cc", *options).stderr.splitlines()
        self.assertIn("note: nvcc built wide.cu, without exact bounds: LLVM ERROR", note)
        self.assertEqual(self.run_(0, WARPSAN, "--device=cpu", "./app").stdout, "6")
        told = self.run_(0, WARPSAN, "cc", "-ptx", "put.cu").stderr
        self.assertIn("only nvcc takes '-ptx'", told)
        self.assertIn(".version", (self.root / "put.ptx").read_text())

    def test_nvccs_dialect_and_options_are_marked(self):
        options = (
            "-arch=sm_80 -cudart=shared -compress-mode=size --split-compile 2 -Werror all-warnings "
            "-static-global-template-stub=false -Xcompiler=-fno-gnu-unique,-fPIC -o app"
        )
        source = EXACT.with_name("dialect.cu")
        self.assertNotIn("warpsan cc", self.run_(0, WARPSAN, "cc", *options.split(), source).stderr)
        self.assertEqual(self.run_(0, WARPSAN, "--device=cpu", "./app").stdout, "15\n")
        self.assertEqual(self.findings("./app", "1"), [(27, "out-of-bounds", "tile")])


if __name__ == "__main__":
    unittest.main()
