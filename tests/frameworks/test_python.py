"""Python programs, with stand-ins for the frameworks. PYTHONS may list more interpreters."""

import os
import shutil
import sys
import tempfile
import unittest
from pathlib import Path

from runs import FOUND, HERE, Run, line_of

SCRIPT = HERE / "through_driver.py"
PYTHONS = [sys.executable, *os.environ.get("PYTHONS", "").split()]


class Tensors(unittest.TestCase):
    def play(self, scene, status, *more, python=sys.executable, script=SCRIPT, options=()):
        run = Run(*options, python, script, scene, os.getcwd(), *more)
        self.assertEqual(run.status, status, run.errors)
        return run

    def test_a_valid_launch_is_proved(self):
        self.assertEqual(self.play("valid", 0).summary["launches"]["proved"], 1)

    def test_small_tensors_are_parted_and_the_profiler_sees_no_gaps(self):
        self.assertEqual(
            self.play("gaps", 0).output.splitlines(),
            ["1024 512", "1024 1024", "262144 262144", "1024 1024 1024 0"],
        )

    def test_reports_name_python_lines(self):
        for python in PYTHONS:
            with self.subTest(python):
                run = self.play("freed", FOUND, python=python)
                self.assertEqual(run.places(), [("use-after-free", "fill.cu", 3)])
                self.assertIn("400-byte tensor", run.errors)
                for what, mark in [
                    ("launched in fill", "launch"),
                    ("allocated in größe", "allocation"),
                    ("freed in <module>", "free"),
                ]:
                    self.assertRegex(
                        run.errors, rf"{what} at \S*{SCRIPT.name}:{line_of(SCRIPT, mark)}\n"
                    )

    def test_work_of_the_backward_thread_has_the_waiting_threads_line(self):
        (found,) = self.play("backward", FOUND).findings
        self.assertEqual([f["line"] for f in found["launched"]], [line_of(SCRIPT, "backward")])
        self.assertEqual(found["operator"], "aten::fill_")
        self.assertEqual(found["backward_node"], "FillBackward0")

    def test_a_path_in_other_scripts(self):
        with tempfile.TemporaryDirectory(prefix="模型 🙂 ") as folder:
            script = shutil.copy(SCRIPT, folder)
            self.assertIn(f"{script}:", self.play("overrun", FOUND, script=script).errors)

    def test_frameworks_can_be_left_alone(self):
        self.play("overrun", 0, options=["--frameworks", "off"])

    def test_the_linkers_output_is_checked(self):
        self.assertEqual(self.play("link", FOUND).places(), [("out-of-bounds", "fill.cu", 3)])

    @unittest.skipUnless(os.path.exists(os.environ.get("NVRTC", "")), "NVRTC is not installed")
    def test_a_cubin_from_nvrtc_is_checked(self):
        run = self.play("nvrtc", FOUND, os.environ["NVRTC"])
        self.assertEqual(run.places(), [("out-of-bounds", "made.cu", 3)])
        self.assertEqual(run.settings, {"NVRTC options": "-lineinfo"})


class Imports(unittest.TestCase):
    def setUp(self):
        self.folder = Path(tempfile.mkdtemp())
        self.addCleanup(shutil.rmtree, self.folder)

    def write(self, name, text):
        path = self.folder / "site-packages" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)

    def play(self, text, *options, **variables):
        (self.folder / "main.py").write_text(text)
        packages = str(self.folder / "site-packages")
        run = Run(
            *options, sys.executable, self.folder / "main.py", PYTHONPATH=packages, **variables
        )
        self.assertEqual(run.status, 0, run.errors)
        return run

    def test_python_starts_as_it_would_have(self):
        self.write("sitecustomize.py", "marker = 5")
        run = self.play(
            "import os, sys\n"
            "print(sys.modules['sitecustomize'].marker, os.environ['PYTHONPATH'], sys.path[1])"
        )
        packages = str(self.folder / "site-packages")
        self.assertEqual(run.output.split(), ["5", packages, packages])
        self.assertEqual(run.settings, {})

    def test_settings_are_listed_and_never_override(self):
        self.write("jax.py", "import os\nprint(os.environ['XLA_PYTHON_CLIENT_ALLOCATOR'])")
        self.write("jaxlib-0.6.0.dist-info/METADATA", "Name: jaxlib\nVersion: 0.6.0\n")
        run = self.play("import jax\nprint(type(jax.__loader__).__name__)", XLA_FLAGS="--a=b")
        self.assertEqual(run.output.split(), ["platform", "SourceFileLoader"])
        self.assertEqual(
            run.settings,
            {
                "XLA_PYTHON_CLIENT_ALLOCATOR": "platform",
                "XLA_FLAGS": "--a=b --xla_gpu_generate_line_info=true",
            },
        )
        own = "--xla_gpu_generate_line_info=false"
        run = self.play("import jax", XLA_PYTHON_CLIENT_ALLOCATOR="bfc", XLA_FLAGS=own)
        self.assertEqual((run.output, run.settings), ("bfc\n", {}))

    def test_a_version_that_we_do_not_know_still_runs(self):
        self.write("cupy.py", "answer = 42")
        run = self.play("import cupy\nprint(cupy.answer)")
        self.assertEqual(run.output, "42\n")
        self.assertIn("cupy could not be adjusted", run.errors)

    def write_cupy(self, parameters, shown):
        self.write(
            "cupy/__init__.py",
            "from . import cuda\n"
            "class get_default_memory_pool:\n"
            "    def malloc(self, size, stream=None): return 'pool'\n",
        )
        self.write(
            "cupy/cuda/__init__.py",
            "from . import compiler\n"
            "def Memory(size): return 'own'\n"
            "def MemoryPointer(memory, offset): return memory\n"
            "def set_allocator(allocator): globals()['alloc'] = allocator\n",
        )
        self.write(
            "cupy/cuda/compiler.py", f"def _compile_module_with_cache({parameters}): print({shown})"
        )

    def test_arguments_are_passed_on_however_they_are_given(self):
        parameters = (
            "source, options=(), arch=None, cache=None, extra=None, backend='nvrtc', *, j=0"
        )
        self.write_cupy(parameters, "source, options, arch, backend, j")
        run = self.play(
            "import cupy\n"
            "build = cupy.cuda.compiler._compile_module_with_cache\n"
            "build('a', ('-O3',), '90', None, None, 'nvcc', j=1)\n"
            "build(options=['-O3'], source='b')\n"
            "build('c', backend='nvcc')\n"
            "build('d', ('-G',))\n"
            "build(b'e', None)\n"
            "try: build()\n"
            "except TypeError as error: print('_compile_module_with_cache' in str(error))\n"
            "print(cupy.cuda.alloc(8), cupy.cuda.alloc(8, stream=1))",
            "--allocator=driver",
        )
        self.assertEqual(
            run.output.splitlines(),
            [
                "a ('-O3', '-lineinfo') 90 nvcc 1",
                "b ['-O3', '-lineinfo'] None nvrtc 0",
                "c ('-lineinfo',) None nvcc 0",
                "d ('-G',) None nvrtc 0",
                "b'e' None None nvrtc 0",
                "True",
                "own pool",
            ],
        )
        self.assertIn("a call of _compile_module_with_cache could not be adjusted", run.errors)

    def test_a_function_with_other_parameters_is_left_alone(self):
        self.write_cupy("flags, code", "flags, code")
        run = self.play(
            "import cupy\ncupy.cuda.compiler._compile_module_with_cache((), 'a')",
            "--allocator=driver",
        )
        self.assertEqual((run.output, run.settings), ("() a\n", {"CuPy allocator": "no pool"}))
        self.assertIn("cupy could not be adjusted", run.errors)

    def test_numba_is_adjusted_behind_a_finder_that_asks_ours(self):
        self.write(
            "sitecustomize.py",
            "import sys\n"
            "class Finder:\n"
            "    def find_spec(self, *search):\n"
            "        specs = (f.find_spec(*search) for f in sys.meta_path if f is not self)\n"
            "        return next(filter(None, specs), None)\n"
            "sys.meta_path.insert(1, Finder())",
        )
        self.write("numba/__init__.py", "")
        self.write(
            "numba/cuda/dispatcher.py",
            "class _Kernel:\n"
            "    def __init__(self, f, link=None, debug=False, lineinfo=False, **more):\n"
            "        print(debug, lineinfo, more)",
        )
        run = self.play(
            "from numba.cuda.dispatcher import _Kernel\n"
            "_Kernel(1, None, False, False, lto=1)\n_Kernel(1, debug=True)\n_Kernel(1)"
        )
        self.assertEqual(run.output, "False True {'lto': 1}\nTrue False {}\nFalse True {}\n")

    def test_a_script_may_hide_a_module_that_we_use(self):
        self.write("triton.py", "print('imported')")
        for hidden in "inspect", "ctypes":
            (self.folder / f"{hidden}.py").write_text("raise RuntimeError('mine')")
            run = self.play("import triton")
            self.assertEqual(run.output, "imported\n")
            self.assertIn("triton could not be adjusted", run.errors)

    def test_a_kernel_in_a_string_gets_its_line(self):
        self.write_cupy("source, options", "source, options")
        run = self.play(
            'import cupy\n\nSOURCE = """\\\n__global__ void nothing() {}\n"""\n'
            "cupy.cuda.compiler._compile_module_with_cache(SOURCE, ('-O3',))"
        )
        self.assertEqual(
            run.output,
            f'#line 4 "{self.folder}/main.py"\n'
            "__global__ void nothing() {}\n ('-O3', '-lineinfo')\n",
        )


if __name__ == "__main__":
    unittest.main()
