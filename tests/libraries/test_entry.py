"""How calls of a library reach their checks, and what is reported, with a stand-in for cuBLAS."""

import json
import os
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path

HERE = Path(__file__).resolve().parent
LINKAGES = {
    "lazy": ["-Wl,-z,lazy"],
    "now": ["-Wl,-z,now,-z,relro"],
    "no-plt": ["-fno-plt"],
    "fixed": ["-no-pie"],
}


def line_of(scene):
    for name in ("caller.c", "plugin.c"):
        for number, line in enumerate((HERE / name).read_text().splitlines(), 1):
            if "At fault in:" in line and scene in line.split():
                return name, number + 1
    raise KeyError(scene)


class Entry(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        scratch = tempfile.TemporaryDirectory()
        cls.addClassCleanup(scratch.cleanup)
        cls.folder = Path(scratch.name)
        # A copy of warpsan whose CPU device has no cuBLAS of its own.
        built = Path(os.environ["WARPSAN"]).parent.parent
        own = shutil.ignore_patterns("libcublas*")
        shutil.copytree(
            built / "lib/warpsan", cls.folder / "lib/warpsan", ignore=own, copy_function=os.symlink
        )
        (cls.folder / "bin").mkdir()
        cls.warpsan = shutil.copy(built / "bin/warpsan", cls.folder / "bin")
        for major in (12, 13):
            name = f"libcublas.so.{major}"
            flags = [f"-DMAJOR={major}", f"-Wl,-soname,{name},--default-symver"]
            cls.build(name, HERE / "mock_cublas.c", "-shared", "-fPIC", *flags)
        cls.build("plugin.so", HERE / "plugin.c", "-shared", "-fPIC", "./libcublas.so.12")
        for name, flags in LINKAGES.items():
            cls.build(name, HERE / "caller.c", "./libcublas.so.13", *flags)

    @classmethod
    def build(cls, name, *arguments):
        common = ["-g", f"-I{os.environ['CUDA_INCLUDE']}", "-Wl,-rpath,$ORIGIN", "-ldl"]
        driver = f"{os.environ['CPU_DEVICE']}/libcuda.so.1"
        command = [os.environ["CC"], "-o", name, *arguments, driver, *common]
        subprocess.run(command, cwd=cls.folder, check=True)

    def play(self, scene, program="lazy", options=()):
        log = self.folder / "log.jsonl"
        command = [self.warpsan, "--device", "cpu", "--json", log, *options]
        result = subprocess.run(
            [*command, f"./{program}", scene], cwd=self.folder, capture_output=True, text=True
        )
        records = [json.loads(line) for line in log.read_text().splitlines()]
        self.assertEqual(records[-1].get("exit_status", 0), 0, result.stderr)
        return records, result.stdout + result.stderr

    def assert_fault(self, scene, kind, words, program="lazy"):
        records, text = self.play(scene, program)
        findings = [r for r in records if r["type"] == "finding"]
        seen = [(f["kind"], Path(f["file"]).name, f["line"]) for f in findings]
        self.assertEqual(seen, [(kind, *line_of(scene))], text)
        self.assertIn(words, text)

    def test_valid_calls_are_silent_and_counted(self):
        for program in LINKAGES:
            records, text = self.play("valid", program, ["--strict", "--list-kernels"])
            self.assertEqual(records[-1]["findings"], 0, text)
            self.assertIn("LAUNCHES: 0 proved, 0 checked, 0 guarded, 5 library", text)
            self.assertIn("launched by cuBLAS's cublasSgemm", text)
            self.assertEqual(records[-1]["launches"]["library"], 5)

    def test_merge_adds_library_launches(self):
        self.play("valid")
        log = self.folder / "log.jsonl"
        result = subprocess.run(
            [os.environ["WARPSAN"], "merge", log], capture_output=True, text=True
        )
        self.assertIn("0 guarded, 5 library", result.stdout + result.stderr)

    def test_checks_can_be_switched_off(self):
        records, text = self.play("short", options=["--disable", "library-calls"])
        self.assertEqual(records[-1]["findings"], 0, text)
        self.assertNotIn("library", records[-1]["launches"])

    def test_every_linkage(self):
        words = (
            "operand A, with m = 2, k = 3, lda = 4 and transa = 0, needs 10 elements of 4 bytes; "
            "the buffer has 9"
        )
        for program in LINKAGES:
            self.assert_fault("short", "out-of-bounds", words, program)

    def test_two_versions(self):
        self.assert_fault("dlsym", "out-of-bounds", "by a call to cublasSscal")
        self.assert_fault("plugin", "out-of-bounds", "by a call to cublasSscal")

    def test_faults(self):
        self.assert_fault("freed", "use-after-free", "operand A")
        self.assert_fault("null", "wild-access", "that of a null pointer")
        self.assert_fault("backwards", "out-of-bounds", "strideA = -4 and batchCount = 2")
        self.assert_fault("member", "out-of-bounds", "member 1 of operand A")
        self.assert_fault("replay", "use-after-free", "operand x")
        self.assert_fault("reused", "use-after-free", "16-byte pool block")
        self.assert_fault("unordered", "use-before-alloc", "cublasSscal")

    def test_scalars_follow_the_pointer_mode(self):
        self.assert_fault("scalar", "use-after-free", "operand alpha")


if __name__ == "__main__":
    unittest.main()
