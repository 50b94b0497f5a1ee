"""What the shim knows of the driver, against the cuda.h that CUDA_HEADER names; and what it does
about the rest."""

import os
import re
import subprocess
import unittest

from runs import FOUND, HERE, Runs

RUNTIME = HERE.parent.parent / "src/runtime"


def output_of(*command):
    return subprocess.check_output(command, text=True)


class Tables(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        options = "-E", "-P", "-D__CUDA_API_VERSION_INTERNAL"
        cls.header = output_of(os.environ["CC"], *options, os.environ["CUDA_HEADER"])
        exports = output_of("nm", "--dynamic", "--defined-only", os.environ["SHIM"])
        cls.hooked = set(re.findall(r" (cu\w+)$", exports, re.MULTILINE))
        cls.harmless = set(re.findall(r'"(cu\w+)"', (RUNTIME / "core/harmless.def").read_text()))

    def test_each_function_is_hooked_or_harmless(self):
        declared = set(re.findall(r"CUresult\s+(cu\w+)\s*\(", self.header))
        self.assertGreater(len(declared), 600)
        unhooked = {re.sub(r"_pt(sz|ds)$", "", name) for name in declared - self.hooked}
        self.assertEqual(unhooked - self.harmless, set())

    def test_none_is_both(self):
        self.assertEqual(self.hooked & self.harmless, set())

    def test_each_launch_attribute_is_known(self):
        declared = set(re.findall(r"CU_(LAUNCH_ATTRIBUTE_\w+)\s*=", self.header))
        known = set(re.findall(r"case (?:CU_)?(\w+):", (RUNTIME / "core/unknown.c").read_text()))
        self.assertGreater(len(declared), 10)
        self.assertEqual(declared - known, set())


class Glibc(unittest.TestCase):
    # Until 2.33 the headers turned these into calls of other names.
    WERE_INLINE = frozenset({"stat", "fstat", "lstat", "fstatat"})

    def test_the_shim_uses_nothing_that_2_28_lacks(self):
        """A function that moved into libc.so has its first version there too."""

        def symbols(*options):
            listing = output_of("nm", "--dynamic", "--with-symbol-versions", *options)
            found = re.findall(r"(\w+)@+GLIBC_2\.(\d+)", listing)
            return [(name, int(minor)) for name, minor in found]

        libc = output_of(os.environ["CC"], "-print-file-name=libc.so.6").strip()
        old = {name for name, minor in symbols("--defined-only", libc) if minor <= 28}
        used = symbols("--undefined-only", os.environ["SHIM"])
        self.assertGreater(len(used), 50)
        # Newer headers give strtol and its kin these names.
        new = {re.sub("^__isoc23_", "", name) for name, minor in used if minor > 28}
        self.assertEqual(new - old - self.WERE_INLINE, set())


class NewerDriver(Runs):
    def setUp(self):
        super().setUp()
        self.replace("cpu/libwarpsan-cpu.so", os.environ["NEWER_DRIVER"])

    def test_a_look_up_alone_is_nothing(self):
        run = self.expect(0, "./host_calls", "novelty", 0)
        self.assertEqual((run.launches, run.notes), ((2, 0, 0), []))

    def test_what_is_not_known_is_not_proved(self):
        expected = {
            1: ("called cuMemFree in a form", 2),  # the call itself counts too
            2: ("launches with attribute 31", 1),
            3: ("function attribute 31", 1),
            4: ("launches with attribute 31", 1),
            5: ("called cuNovelty in a form", 2),
        }
        for what, (note, guarded) in expected.items():
            with self.subTest(note):
                run = self.expect(0, "./host_calls", "novelty", what)
                self.assertEqual(run.launches, (1, 0, guarded))
                self.assertIn(note, run.notes[0])

    def test_a_newer_copy_is_checked(self):
        self.assertEqual(self.expect(0, "./host_calls", "newer-copy").notes, [])
        [found] = self.expect(FOUND, "./host_calls", "newer-copy", 1).records
        self.assertEqual((found["kind"], found["object"]["size"]), ("out-of-bounds", 16))


if __name__ == "__main__":
    unittest.main()
