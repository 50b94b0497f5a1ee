"""Children with an environment of their own, and processes that skip their exit handlers."""

import os
import sys
import unittest
from pathlib import Path

from harness import DEFECTS, TIMEOUT, WARPSAN, Case

STARTER = os.environ["STARTER"]
WAYS = (
    "execve execv execvp execvpe execl execle execlp fexecve posix_spawn posix_spawnp system popen"
)


class Environments(Case):
    def test_every_way_to_start_a_child_keeps_it_checked(self):
        script = f"for way in {WAYS}; do {STARTER} $way {DEFECTS} free || exit; done"
        (found,) = self.findings("sh", "-c", script)
        self.assertEqual((found["count"], self.summary["exit_status"]), (len(WAYS.split()), 0))

    def test_so_do_shells_and_python(self):
        python = f"import subprocess; subprocess.run(['{DEFECTS}', 'free'], env={{'A': 'b'}})"
        for command in [
            ["env", "-i", DEFECTS, "free"],
            ["env", "-i", "bash", "-c", f"LD_PRELOAD=libm.so.6 {DEFECTS} free"],
            ["bash", "-c", f"unset LD_PRELOAD WARPSAN_RUN; LD_LIBRARY_PATH=/ {DEFECTS} free; true"],
            [sys.executable, "-c", python],
        ]:
            for gate in "no", "explicit":
                with self.subTest(command, gate=gate):
                    kinds = self.kinds("--report-api-errors", gate, *command)
                    self.assertEqual(kinds, ["invalid-free"])

    def test_a_child_sees_the_lists_that_it_was_given(self):
        for show in ["env"], ["bash", "-c", "env"]:
            self.warpsan("--nvtx=no", "env", "-i", "LD_PRELOAD=libm.so.6", *show)
            seen = dict(line.split("=", 1) for line in self.out.splitlines())
            self.assertEqual(seen["LD_PRELOAD"], "libm.so.6")
            self.assertLessEqual(set(seen), {"LD_PRELOAD", "WARPSAN_RUN", "PWD", "SHLVL", "_"})

    def test_a_child_that_escapes_is_noticed(self):
        libraries = Path(WARPSAN).parents[1] / "lib/warpsan/cpu"
        command = [STARTER, "syscall", DEFECTS, "pause", f"LD_LIBRARY_PATH={libraries}"]
        with self.start(WARPSAN, "--device=cpu", "--strict", "--json=log", *command) as run:
            note = run.stderr.readline()
            run.terminate()
            run.communicate(timeout=TIMEOUT)
        self.assertIn("defects was started without warpsan's variables", note)
        self.read_log("log")
        self.assertEqual((run.returncode, self.summary["unchecked_processes"]), (2, 1))


class Exits(Case):
    def test_no_way_out_loses_the_last_kernel_or_the_leaks(self):
        for ending in "_exit", "_Exit", "quick_exit", "alarm", "true":
            with self.subTest(ending):
                kinds = self.kinds("--leak-check", "full", DEFECTS, "write", ending)
                self.assertEqual(kinds, ["leak", "out-of-bounds"])
                self.assertEqual(self.summary["exit_status"], 0)
                self.assertNotIn("unchecked_processes", self.summary)

    def test_a_process_that_goes_on_has_leaked_nothing(self):
        steps = ["clean", "vfork", "absent", "clean"]
        self.assertEqual(self.warpsan("--strict", "--leak-check", "full", DEFECTS, *steps), 0)
        self.assertNotIn("abruptly", self.err)

    def test_a_killed_child_is_not_passed_over(self):
        command = ["--proofs", "off", "sh", "-c", f"{DEFECTS} clean kill; true"]
        self.assertEqual(self.warpsan("--json", "log", *command), 0)
        self.assertIn("note: 1 process that used CUDA ended abruptly", self.err)
        self.assertEqual(self.warpsan("--strict", *command), 2)
        self.assertEqual(self.warpsan("merge", "--strict", "log"), 2)
        self.assertIn("--strict: 1 unchecked process\n", self.err)


if __name__ == "__main__":
    unittest.main()
