"""Many processes, their ranks, merged logs, and programs that end badly."""

import shutil
import signal
import sys
import unittest

from harness import DEFECTS, TIMEOUT, WARPSAN, Case

MPIRUN = ["mpirun", "-n", "3"]
OPEN_MPI = {
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_rmaps_base_oversubscribe": "1",
    "PRTE_MCA_rmaps_default_mapping_policy": ":oversubscribe",
}


class Children(Case):
    def test_fork_repeats_nothing(self):
        found = self.findings("--leak-check", "full", DEFECTS, "leak", "write", "wait", "fork")
        counts = sorted((f["kind"], f["count"]) for f in found)
        self.assertEqual(counts, [("leak", 1), ("out-of-bounds", 1)])

    def test_exec_stays_checked(self):
        kinds = self.kinds(DEFECTS, "write", "wait", "exec", "stale")
        self.assertEqual(kinds, ["out-of-bounds", "use-after-free"])

    def test_a_scope_learns_of_its_own_errors(self):
        (self.root / "rules").write_text("invalid-free")
        script = """if True:
            import ctypes, os, subprocess, sys
            shim, text = ctypes.CDLL(None), ctypes.c_char_p()
            shim.warpsan_scope_enter(ctypes.c_uint64(7))
            for scope, step in ("7", "write"), ("8", "read"), ("7", "free"), ("7", "write"):
                subprocess.run([sys.argv[1], step], env=os.environ | {"WARPSAN_SCOPE": scope})
                errors = shim.warpsan_scope_take(ctypes.byref(text))
                print(errors, b"fill" in (text.value or b""))"""
        self.warpsan("--suppressions", "rules", sys.executable, "-c", script, DEFECTS)
        self.assertEqual(self.out, "1 True\n0 False\n0 False\n1 True\n")


class Ranks(Case):
    def test_each_launcher_is_known(self):
        for variables, rank in [
            ({"RANK": "5", "WORLD_SIZE": "8", "SLURM_PROCID": "1", "SLURM_STEP_NUM_TASKS": "2"}, 5),
            ({"SLURM_PROCID": "1", "SLURM_STEP_NUM_TASKS": "2"}, 1),
            ({"PMI_RANK": "0", "PMI_SIZE": "2"}, 0),
            ({"SLURM_PROCID": "0", "RANK": "3"}, None),
        ]:
            with self.subTest(variables):
                self.assertEqual(self.findings(DEFECTS, "free", **variables)[0].get("rank"), rank)

    def test_a_site_lists_its_ranks(self):
        script = f"for r in 4 1 0 2; do RANK=$r WORLD_SIZE=6 {DEFECTS} write; done"
        (found,) = self.findings("sh", "-c", script)
        self.assertEqual((found["rank"], found["ranks"], found["count"]), (4, [0, 1, 2, 4], 4))
        self.assertIn("on ranks 0-2, 4; shown for rank 4\n", self.err)
        self.assertIn("4 of the job's 6 ranks initialised CUDA", self.err)

    @unittest.skipUnless(shutil.which("mpirun"), "needs MPI")
    def test_mpirun_on_either_side(self):
        (found,) = self.findings(*MPIRUN, DEFECTS, "write", **OPEN_MPI)
        self.assertEqual(found["ranks"], [0, 1, 2])
        flags = ["--json", "rank-%p", "--error-exitcode", "0"]
        self.assertEqual(self.call(*MPIRUN, WARPSAN, *flags, DEFECTS, "write", **OPEN_MPI), 0)
        (found,) = self.findings_of_merge(*self.root.glob("rank-*"))
        self.assertEqual((found["ranks"], found["count"]), ([0, 1, 2], 3))

    def findings_of_merge(self, *logs):
        self.assertEqual(self.warpsan("merge", "--json", "merged", *logs), 66)
        return self.read_log("merged")

    def test_a_merge_gives_what_one_run_would(self):
        flags = ["--leak-check", "full", "--report-api-errors", "explicit", "--list-kernels"]
        steps = [[DEFECTS, "write", "wait", "leak", "huge"], [DEFECTS, "stale", "write", "leak"]]
        for rank in 0, 1:
            self.warpsan("--json", "%q{RANK}", *flags, *steps[rank], RANK=str(rank), WORLD_SIZE="2")
        found = self.findings_of_merge("0", "1")
        self.assertEqual(
            {f["kind"]: (f["count"], f["ranks"]) for f in found},
            {
                "out-of-bounds": (2, [0, 1]),
                "leak": (2, [0, 1]),
                "api-error": (1, [0]),
                "use-after-free": (1, [1]),
            },
        )
        self.assertEqual((self.summary["launches"]["checked"], self.summary["leaked"]), (3, 2048))
        self.assertIn("launches: 0 proved, 2 checked", self.err)
        self.assertEqual(
            self.findings_of_merge((self.root / "merged").rename(self.root / "both")), found
        )

    def test_a_merge_says_what_is_wrong_with_a_log(self):
        self.warpsan("--json", "log", DEFECTS, "clean")
        whole = (self.root / "log").read_text()
        for text in "", whole[:-20]:
            (self.root / "cut").write_text(text)
            self.assertEqual(self.warpsan("merge", "log", "cut"), 2)
            self.assertIn("cut has no summary", self.err)
        (self.root / "cut").write_text('{"type":"summary","format":1,"findings":1}')
        self.assertEqual(self.warpsan("merge", "cut"), 2)
        self.assertIn("cut holds fewer findings than its summary counts", self.err)
        for text, message in [
            ("\n========= ERROR SUMMARY", "bad:2: not a line of warpsan --json"),
            ('{"type":"finding","kind":"new"}', "bad:1: unknown kind of finding 'new'"),
            ('{"type":"summary","format":2}', "reads only format 1"),
        ]:
            (self.root / "bad").write_text(text)
            self.assert_refused(["merge", "--json", "log", "log", "bad"], message)
        self.assertEqual((self.root / "log").read_text(), whole)

    def test_two_runs_do_not_share_a_log(self):
        flags = ["-q", "--json", "a.log"]
        self.warpsan(*flags, "true")
        with self.start(WARPSAN, *flags, DEFECTS, "write", "wait", "pause") as first:
            first.stdout.readline()
            self.warpsan(*flags, DEFECTS, "free")
            first.terminate()
            first.communicate(timeout=TIMEOUT)
        self.assertIn("another warpsan is writing a.log", self.err)
        self.assertEqual(len(self.findings_of_merge(*self.root.glob("*.log"))), 2)


class Endings(Case):
    STEPS = (DEFECTS, "free", "write", "wait")
    KINDS = ("invalid-free", "out-of-bounds")

    def test_no_ending_loses_a_finding(self):
        for ending, number in ("_exit", None), ("abort", 6), ("crash", 11), ("kill", 9):
            with self.subTest(ending):
                self.assertEqual(self.kinds(*self.STEPS, ending), list(self.KINDS))
                self.assertEqual((self.status, self.summary.get("signal")), (66, number))

    def test_signals_reach_the_program(self):
        for name in "HUP", "TERM", "USR1", "ALRM", "ABRT", "RTMIN":
            number = getattr(signal, f"SIG{name}")
            with self.subTest(name), self.start(WARPSAN, "--json=log", *self.STEPS, "pause") as run:
                while run.stdout.readline() not in ("paused\n", ""):
                    pass
                run.send_signal(number)
                run.communicate(timeout=TIMEOUT)
                self.assertEqual(tuple(f["kind"] for f in self.read_log("log")), self.KINDS)
                self.assertEqual((run.returncode, self.summary["signal"]), (66, number))

    def test_what_was_shown_survives_warpsan_itself(self):
        with self.start(WARPSAN, "--json", "log", DEFECTS, "write", "pause") as run:
            while "Invalid" not in (line := run.stderr.readline()):  # although nothing waits
                self.assertTrue(line)
            run.kill()
            run.communicate(timeout=TIMEOUT)  # the pipes close, so the program has gone too
        self.assertEqual(self.warpsan("merge", "log"), 66)


if __name__ == "__main__":
    unittest.main()
