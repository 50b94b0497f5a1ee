"""Whole programs on the CPU device: our runtime, its messages, and `warpsan doctor`."""

import ctypes
import os
import subprocess
import sys
import unittest
from pathlib import Path

WARPSAN = Path(os.environ["WARPSAN"])
DEVICE = WARPSAN.parent.parent / "lib/warpsan/cpu"


def run(*command, **variables):
    environment = os.environ | {"CUDA_VISIBLE_DEVICES": ""} | variables
    return subprocess.run(command, env=environment, capture_output=True, text=True, timeout=120)


def unchecked(*command, **variables):
    return run(*command, LD_LIBRARY_PATH=str(DEVICE), **variables)


def checked(*command):
    return run(WARPSAN, "--device", "cpu", *command)


class Runtime(unittest.TestCase):
    def test_behaviour(self):
        for program in ("./runtime", "./runtime-per-thread"):
            done = unchecked(program, WARPSAN_CPU_DEVICES="2")
            self.assertEqual((done.returncode, done.stderr), (0, ""), program)

    def test_textures_and_surfaces(self):
        done = unchecked("./textures")
        self.assertEqual((done.returncode, done.stderr), (0, ""))

    def test_kernel_output_appears_when_the_program_waits(self):
        done = unchecked("./runtime", "print")
        self.assertEqual(done.stdout, "launched\nfrom the kernel\nwaited\n")

    def test_cuda_12_has_its_own_names_and_layout(self):
        ctypes.CDLL(DEVICE / "libcuda.so.1")
        runtime = ctypes.CDLL(DEVICE / "libcudart.so.12")
        words = (ctypes.c_int * 259)(*[-1] * 259)
        self.assertEqual(runtime.cudaGetDeviceProperties_v2(words, 0), 0)
        # The offsets of warpSize, major, multiProcessorCount, clusterLaunch, and the end.
        found = [words[offset // 4] for offset in (308, 360, 388, 772, 1032)]
        self.assertEqual(found, [32, 9, 4, 1, -1])

        managed, size = ctypes.c_void_p(), ctypes.c_size_t(8)
        self.assertEqual(runtime.cudaMallocManaged(ctypes.byref(managed), size, 1), 0)
        self.assertEqual(runtime.cudaMemPrefetchAsync(managed, size, -1, None), 0)
        self.assertEqual(runtime.cudaThreadSynchronize(), 0)


class Linking(unittest.TestCase):
    def assert_checked(self, valid, faulty):
        done = checked(*valid)
        self.assertEqual((done.returncode, done.stdout), (0, "3\n"), done.stderr)
        done = checked(*faulty)
        self.assertEqual(done.returncode, 66, done.stderr)
        self.assertRegex(done.stderr, r"at fill\(int\*\) in \S*static.cu:4\n")

    def test_static_runtime(self):
        self.assert_checked(["./static"], ["./static", "overrun"])

    def test_static_runtime_in_a_library(self):
        script = "import ctypes, sys; print(ctypes.CDLL('./libstatic.so').run(int(sys.argv[1])))"
        self.assert_checked(*([sys.executable, "-c", script, count] for count in "45"))

    def test_rpath_to_nvidias_runtime(self):
        self.assert_checked(["./with-rpath"], ["./with-rpath", "overrun"])

    def test_static_runtime_unchecked(self):
        self.assertEqual(unchecked("./static", LD_PRELOAD="libcudart.so.13").stdout, "3\n")


class Messages(unittest.TestCase):
    def assert_fails_once(self, done, text):
        self.assertEqual((done.returncode, done.stderr.count(text)), (2, 1), done.stderr)

    def test_stripped_program_in_a_child_of_a_script(self):
        self.assert_fails_once(checked("sh", "-c", "./stripped; true"), "add `-cudart shared`")

    def test_library_is_named(self):
        script = "import ctypes; ctypes.CDLL('./libcublas.so.13').start()"
        self.assert_fails_once(checked(sys.executable, "-c", script), "uses cuBLAS")

    def test_missing_function_is_named(self):
        done = checked("./runtime", "share")
        self.assert_fails_once(done, "cudaIpcGetEventHandle is not implemented")

    def test_bad_setting_is_named(self):
        done = unchecked("./runtime", "print", WARPSAN_CPU_DEVICES="many")
        self.assertEqual(done.returncode, 1)
        self.assertIn("WARPSAN_CPU_DEVICES is 'many'", done.stderr)


class Doctor(unittest.TestCase):
    def assert_says(self, arguments, status, *patterns):
        done = run(WARPSAN, "doctor", *arguments)
        self.assertEqual(done.returncode, status, done.stdout + done.stderr)
        for pattern in patterns:
            self.assertRegex(done.stdout + done.stderr, pattern)

    def test_machine(self):
        self.assert_says([], 0, r"note +GPU .*run on the CPU device", r"ok +CPU device +sm_90")

    def test_program_that_is_ready(self):
        patterns = [r"ok +runtime +libcudart.so.13", r"ok +PTX", r"ok +kernel lines", r"ok +host"]
        self.assert_says(["./runtime"], 0, *patterns)

    def test_program_that_needs_flags(self):
        self.assert_says(["./stripped"], 1, r"problem .*-cudart shared", "add -g")
        self.assert_says(["./textures"], 0, "add -lineinfo")

    def test_static_runtime_and_rpath(self):
        self.assert_says(["./static"], 0, r"ok +runtime +static")
        self.assert_says(["./with-rpath"], 0, r"ok +runtime +libcudart.so.13")

    def test_bad_input(self):
        self.assert_says(["./missing"], 2, "missing")
        self.assert_says([__file__], 2, "neither a program nor a library")
        self.assert_says(["a", "b"], 2, "usage")


unittest.main()
