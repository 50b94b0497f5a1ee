"""The real frameworks. Each program in programs/ takes `ok`, and `bug` if it marks a line.

Its first lines may say `# needs: MODULES`, `# expect: KIND` and `# proved: LAUNCHES AT LEAST`. With
`# allocator: SETTING` it is also run with that setting of PyTorch's allocator. It needs a GPU,
unless it says `# devices: cpu gpu`.
"""

import importlib.util
import os
import re
import sys
import unittest

from runs import FOUND, HERE, Run, line_of


class Programs(unittest.TestCase):
    def play(self, path):
        text = path.read_text()
        header = dict(re.findall(r"^# (\w+): (.*)$", text, re.MULTILINE))
        if os.environ["DEVICE"] not in header.get("devices", "gpu").split():
            self.skipTest("it needs a GPU")
        for name in header["needs"].split():
            if not importlib.util.find_spec(name):
                self.skipTest(f"{name} is not installed")
        run = Run("--list-kernels", sys.executable, path, "ok")
        print(run.errors)
        self.assertEqual(run.status, 0, run.errors)
        launches = run.summary["launches"]
        self.assertGreaterEqual(launches["proved"], int(header.get("proved", 0)))
        self.assertGreater(launches["proved"] + launches["checked"] + launches["guarded"], 0)
        self.assertEqual(run.findings, [], run.errors)
        if "allocator" in header:
            run = Run(sys.executable, path, "ok", PYTORCH_CUDA_ALLOC_CONF=header["allocator"])
            self.assertEqual((run.status, run.findings), (0, []), run.errors)
        if "expect" not in header:
            return
        run = Run(sys.executable, path, "bug")
        print(run.errors)
        kernel = path if "FAULT\n" in text else path.with_suffix(".cu")
        self.assertEqual(run.status, FOUND, run.errors)
        self.assertEqual(run.places(), [(header["expect"], kernel.name, line_of(kernel, "FAULT"))])
        self.assertIn(f"{path.name}:{line_of(path, 'LAUNCH')}\n", run.errors)


for program in (HERE / "programs").glob("*.py"):
    setattr(Programs, f"test_{program.stem}", lambda self, path=program: self.play(path))

if __name__ == "__main__":
    result = unittest.main(exit=False).result
    sys.exit(77 if len(result.skipped) == result.testsRun else not result.wasSuccessful())
