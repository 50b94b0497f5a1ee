"""Runs the warpsan command, copied beside a stand-in for the shim."""

import json
import os
import shutil
import signal
import subprocess
import tempfile
import unittest
from pathlib import Path

SOURCE = Path(__file__).resolve().with_name("caller.cu")
MOCK = Path(os.environ["MOCK_SHIM"])
FIND = f"{MOCK.parent}/caller-plain call"


def line_of(mark):
    return next(n for n, s in enumerate(SOURCE.read_text().split("\n"), 1) if s.endswith(mark))


class Installed(unittest.TestCase):
    def setUp(self):
        self.root = Path(tempfile.mkdtemp()).resolve()
        self.addCleanup(shutil.rmtree, self.root)
        for folder in "bin", "lib/warpsan/cpu", "tmp":
            (self.root / folder).mkdir(parents=True)
        self.warpsan = shutil.copy(os.environ["WARPSAN"], self.root / "bin")
        shutil.copy(MOCK, self.root / "lib/warpsan/libwarpsan-shim.so")
        (self.root / "lib/warpsan/cpu/libwarpsan-cpu.so").touch()
        self.env = {
            "PATH": os.environ["PATH"],
            "HOME": str(self.root),
            "TMPDIR": str(self.root / "tmp"),
            "CUDA_VISIBLE_DEVICES": "",
        }

    def start(self, *args, **env):
        pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
        command = [self.warpsan, *args]
        return subprocess.Popen(command, cwd=self.root, env=self.env | env, text=True, **pipes)

    def run_it(self, *args, **env):
        with self.start(*args, **env) as process:
            self.out, self.err = process.communicate("typed", timeout=60)
        return process.returncode

    def records(self, *args, **env):
        self.run_it("--json", "-", *args, **env)
        return [json.loads(line) for line in self.out.splitlines()]


class Options(Installed):
    def test_mistakes_get_one_line(self):
        for args, message in [
            ([], "name a program"),
            (["--proof", "true"], "unknown option --proof"),
            (["--device=tpu", "true"], "--device takes auto|gpu|cpu, not 'tpu'"),
            (["--json"], "--json needs a value"),
            (["--no-cache=yes", "true"], "takes no value"),
            (["--disable", "all", "true"], "loop-checks|"),
            (["--json", "missing/log", "true"], "cannot write missing/log"),
            (["--cache-dir", "bin/warpsan", "true"], "cannot use bin/warpsan as a cache"),
            (["./missing"], "cannot run ./missing: No such file"),
            (["./bin"], "cannot run ./bin: Permission denied"),
            (["--original", "true"], "unknown option --original; see warpsan --help"),
            (["ptx", "--json", "log", "a"], "unknown option --json; see warpsan ptx --help"),
            (["ptx", "a", "--proofs=verify"], "--proofs takes on|off, not 'verify'"),
            (["ptx", "a", "--", "b"], "ptx takes one file"),
            (["check", "a.cu"], "LLVM 22, clang 22 and Z3"),
        ]:
            with self.subTest(args):
                self.assertEqual(self.run_it(*args), 2)
                self.assertIn(message, self.err)
                self.assertEqual(self.err.count("\n"), 1)
        self.assertEqual(list((self.root / "tmp").iterdir()), [])

    def settings(self, *args):
        return self.records("--device", "cpu", *args, "true", SEND_SETTINGS="1")[0]["message"]

    def test_settings_reach_the_program(self):
        self.assertEqual(self.settings(), f"0 0 0 0 0 0 {self.root}/.cache/warpsan")
        self.assertEqual(self.settings("--cache-dir=c"), f"0 0 0 0 0 0 {self.root}/c")
        flags = "--proofs verify --leak-check=full --host-pointers error --allocator driver"
        flags += " --list-kernels --disable loop-checks --disable merged-checks --no-cache --"
        self.assertEqual(self.settings(*flags.split()), "2 1 1 1 1 5 ")

    def test_the_manual_has_every_option(self):
        self.assertEqual(self.run_it("--help"), 0)
        manual = (SOURCE.parents[2] / "docs/options.md").read_text()
        names = [line.split()[0] for line in self.out.splitlines() if line.startswith("  --")]
        self.assertIn("--device", names)
        self.assertEqual([name for name in names if f"`{name}" not in manual], [])

    def test_the_device_leads_to_its_driver(self):
        show = ["sh", "-c", 'readlink "$WARPSAN_RUN/libwarpsan-driver.so"']
        self.run_it(*show)
        self.assertIn("libwarpsan-cpu.so", self.out)
        self.assertIn("hides every GPU, so kernels run on the CPU device", self.err)
        for folder, status in ("driver", 0), ("stubs", 2):
            (self.root / folder).mkdir()
            driver = Path(shutil.copy(MOCK, self.root / folder / "libcuda.so.1"))
            found = self.run_it("--device", "gpu", *show, LD_LIBRARY_PATH=str(driver.parent))
            self.assertEqual(found, status)
            self.assertIn(str(driver), self.err if status else self.out)


class Launcher(Installed):
    def test_the_program_keeps_its_streams_arguments_and_status(self):
        self.assertEqual(self.run_it("sh", "-c", 'cat; echo " $0"; exit 7', "--json"), 7)
        self.assertEqual(self.out, "typed --json\n")
        self.assertIn("nothing was checked", self.err)
        self.assertTrue(self.err.endswith("========= ERROR SUMMARY: 0 errors\n"))
        self.assertEqual(list((self.root / "tmp").iterdir()), [])

    def test_a_crash_is_passed_on_unless_something_was_found(self):
        self.assertEqual(self.run_it("sh", "-c", "kill -SEGV $$"), -signal.SIGSEGV)
        self.assertIn("ended by signal 11", self.err)
        self.assertEqual(self.run_it("sh", "-c", f"{FIND}; {FIND}; kill -SEGV $$"), 66)
        self.assertIn("and 1 more time\n", self.err)

    def test_signals_reach_the_program(self):
        script = "trap 'exit 9' TERM; echo ready; while :; do sleep 0.05; done"
        with self.start("sh", "-c", script) as process:
            process.stdout.readline()
            process.terminate()
            self.assertEqual(process.wait(timeout=60), 9)

    def test_a_finding_is_shown_while_the_program_runs(self):
        with self.start("--device", "cpu", "sh", "-c", f"{FIND}; cat") as process:
            self.assertIn("Malloc/Free error encountered", process.stderr.readline())
            self.assertIsNone(process.poll())

    def test_a_child_may_outlive_the_program(self):
        self.assertEqual(self.run_it("sh", "-c", f"(sleep 0.1; {FIND}) &"), 66)

    def test_a_server_does_not_hold_the_run(self):
        self.assertEqual(self.run_it("sh", "-c", "sleep 100 >/dev/null 2>&1 & echo $!"), 0)
        os.kill(int(self.out), signal.SIGKILL)
        self.assertIn("still running", self.err)

    def test_a_failed_device_fails_the_run(self):
        self.assertEqual(self.run_it("sh", "-c", 'touch "$WARPSAN_RUN/device-failed"'), 2)

    def test_runs_nest(self):
        self.assertEqual(self.run_it("sh", "-c", f"{self.warpsan} {FIND}; echo $?"), 0)
        self.assertEqual(self.out, "66\n")


class HostFrames(Installed):
    def finding(self, build, mode, kernel="_Z5plainPi"):
        records = self.records(f"{MOCK.parent}/caller-{build}", mode, KERNEL=kernel)
        return next(record for record in records if record["type"] == "finding")

    def test_a_launch_is_named_past_its_stubs(self):
        for build in "debug", "optimised":
            with self.subTest(build):
                lines = [f["line"] for f in self.finding(build, "plain")["launched"]]
                self.assertEqual(lines, [line_of("// plain")])
                self.assertIn(f"launched in main at {SOURCE}:{lines[0]}\n", self.err)
                stack = self.finding(build, "template", "_ZN3ops4fillIfEEvPT_")["launched"]
                self.assertEqual(
                    [(f["function"], f["line"]) for f in stack],
                    [("ops::start_fill", line_of("// template")), ("main", line_of("// outer"))],
                )
                first = self.finding(build, "lambda")["launched"][0]
                self.assertEqual(first["line"], line_of("// lambda"))

    def test_a_call_is_named_past_the_shared_runtime(self):
        found = self.finding("optimised", "call")
        self.assertEqual((found["file"], found["line"]), (str(SOURCE), line_of("// call")))
        self.assertEqual(found["call"], "cudaMalloc")

    def test_without_lines_a_call_is_named_past_the_static_runtime(self):
        found = self.finding("plain", "call")
        self.assertEqual([f["function"] for f in found["stack"]], ["main"])
        self.assertEqual(found["call"], "cudaMalloc")
        self.assertIn("build with -g", self.err)


if __name__ == "__main__":
    unittest.main()
