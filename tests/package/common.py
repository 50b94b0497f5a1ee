"""What the tests of installed copies share: a folder of their own, and a plain environment."""

import os
import shutil
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

HERE = Path(__file__).parent
SOURCE = HERE.parents[1]
BUILD = Path(os.environ["WARPSAN_BUILD"])
INPUTS = BUILD / "tests/package"
FOUND = 66
FAULT_LINE = next(
    number
    for number, line in enumerate((HERE / "gather.cu").read_text().splitlines(), 1)
    if line.endswith("// FAULT")
)
FAULT_PLACE = f"gather.cu:{FAULT_LINE}"
# Lends pip, the build backend and pytest to a virtual environment.
PYTHON_TOOLS = {"PYTHONPATH": os.pathsep.join(sys.path[1:])}


class InFolder(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        folder = tempfile.TemporaryDirectory(prefix="warpsan tést ")
        cls.addClassCleanup(folder.cleanup)
        cls.folder = Path(folder.name).resolve()
        shutil.copy(INPUTS / "gather", cls.folder)

    @classmethod
    def start(cls, *command, **variables):
        """With nothing of the build's environment."""
        plain = {"PATH": os.defpath, "HOME": str(cls.folder), "LANG": "C.UTF-8"}
        return subprocess.Popen(
            command,
            cwd=cls.folder,
            env=plain | {name: str(value) for name, value in variables.items()},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )

    @classmethod
    def finish(cls, process, status=0):
        output = process.communicate()[0]
        if process.returncode != status:
            raise AssertionError(f"{process.args} exited with {process.returncode}:\n{output}")
        return output

    @classmethod
    def call(cls, *command, status=0, **variables):
        return cls.finish(cls.start(*command, **variables), status)

    @classmethod
    def call_tool(cls, *command, **variables):
        """With the build's environment, which leads to what scripts/setup installed."""
        return cls.call(*command, **os.environ | variables)

    @classmethod
    def pip_install(cls, *arguments):
        """Into a new virtual environment, which it returns."""
        prefix = cls.folder / "environment"
        cls.call_tool(sys.executable, "-m", "venv", "--without-pip", prefix)
        pip = [prefix / "bin/python", "-m", "pip", "install", "--ignore-installed", "--no-index"]
        cls.call_tool(*pip, "--no-cache-dir", *arguments, **PYTHON_TOOLS)
        return prefix

    @classmethod
    def install_wheel(cls):
        cls.call_tool(SOURCE / "scripts/wheel", cls.folder / "dist")
        [wheel] = cls.folder.glob("dist/*.whl")
        return cls.pip_install(wheel)
