"""The pytest plugin, as installed from the wheel, fails just the tests that cause a finding."""

import os
import shutil
import sys
import unittest
from importlib.util import find_spec
from pathlib import Path
from xml.etree import ElementTree

from common import BUILD, FAULT_PLACE, FOUND, HERE, INPUTS, PYTHON_TOOLS, InFolder

PYTEST = ["-m", "pytest", "suite.py", "--junit-xml=results.xml"]
TEST_COUNT = 14


class Plugin(InFolder):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        shutil.copy(INPUTS / "libgather.so", cls.folder)
        shutil.copy(HERE / "suite.py", cls.folder)
        cls.python = cls.install_wheel() / "bin/python"

    def failures(self, *command, status=FOUND, **variables):
        """The text of each test's failure, which is empty if there was none."""
        self.output = self.call(*command, status=status, **variables | PYTHON_TOOLS)
        texts = {}
        for case in ElementTree.parse(self.folder / "results.xml").iter("testcase"):
            text = "".join(part.text for part in case if part.tag in ("failure", "error"))
            texts[case.get("name")] = texts.get(case.get("name"), "") + text
        return texts

    def expect_just_the_faulty(self, *command):
        texts = self.failures(*command)
        self.assertEqual(len(texts), TEST_COUNT)
        for name, text in texts.items():
            with self.subTest(name):
                self.assertEqual(text.count(FAULT_PLACE), "faulty" in name, text)
                self.assertEqual("its own complaint" in text, "wrong" in name, text)
                self.assertEqual(bool(text), "faulty" in name or "wrong" in name, text)
        return texts

    def test_the_option_starts_warpsan(self):
        texts = self.expect_just_the_faulty(
            self.python, *PYTEST, "--warpsan", "--warpsan-options=--device cpu"
        )
        self.assertIn(" 0 bytes after", " " + texts["test_gather[faulty]"].replace("\n", " "))
        self.assertIn("16 bytes after", texts["test_gather[faulty-again]"])

    def test_xdist_workers_keep_their_findings_apart(self):
        warpsan = self.python.with_name("warpsan")
        self.expect_just_the_faulty(warpsan, "--device=cpu", self.python, *PYTEST, "-n2")

    def test_the_command_brings_the_plugin_to_any_python(self):
        self.expect_just_the_faulty(BUILD / "bin/warpsan", "--device=cpu", sys.executable, *PYTEST)

    @unittest.skipUnless(
        Path("/dev/nvidiactl").exists() and all(map(find_spec, ("torch", "triton", "cupy"))),
        "needs a GPU, PyTorch, Triton and CuPy",
    )
    def test_frameworks_on_a_gpu(self):
        shutil.copy(HERE / "suite_gpu.py", self.folder)
        options = ["suite_gpu.py", "--junit-xml=results.xml", "--warpsan", "-n2"]
        texts = self.failures(self.python, "-m", "pytest", *options, **os.environ)
        for name, text in texts.items():
            self.assertEqual(bool(text), "faulty" in name, text)
            self.assertEqual("0 bytes after the end of a 400-byte" in text, "faulty" in name, text)

    def test_valid_tests_pass(self):
        options = ["--warpsan", "--warpsan-options=--device=cpu", "-k", "not (faulty or wrong)"]
        texts = self.failures(self.python, *PYTEST, *options, status=0)
        self.assertEqual(set(texts.values()), {""})

    def test_it_is_inert_without_warpsan(self):
        cpu_device = BUILD / "lib/warpsan/cpu"
        texts = self.failures(self.python, *PYTEST, status=1, LD_LIBRARY_PATH=cpu_device)
        failed = {name for name, text in texts.items() if text}
        self.assertEqual(failed, {"test_wrong", "test_faulty_and_wrong"})
        self.assertNotIn("warpsan:", self.output)

    def test_a_program_that_calls_pytest_is_not_restarted(self):
        code = "import pytest; raise SystemExit(pytest.main(['--warpsan']))"
        output = self.call(self.python, "-c", code, status=4, **PYTHON_TOOLS)
        self.assertIn("run it under warpsan", output)


if __name__ == "__main__":
    unittest.main()
