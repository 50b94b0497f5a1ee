"""When a run, a merge or a check must not end with 0."""

import json
import unittest

from harness import DEFECTS, Case

CLEAN = {"type": "summary", "format": 1, "findings": 0, "processes": 1, "exit_status": 0}
DOUBT = {"type": "note", "kind": "out-of-bounds", "access": "read", "symbol": "k"}


class Logs(Case):
    def write_log(self, name, *records):
        (self.root / name).write_text("".join(json.dumps(record) + "\n" for record in records))

    def test_a_merge_fails_after_a_run_that_did(self):
        self.write_log("clean", CLEAN)
        for number, run in enumerate(
            [
                ["./absent"],
                ["--suppressions", "absent", "true"],
                ["--html", "/dev/full", "true"],
                ["--require-cuda-init", "yes", "true"],
                ["sh", "-c", "kill $$"],
                ["sh", "-c", 'touch "$WARPSAN_RUN/device-failed"'],
            ]
        ):
            with self.subTest(run):
                log = f"log{number}"
                self.assertNotEqual(self.warpsan("--json", log, *run), 0)
                self.assertEqual(self.warpsan("--read", log), 2)
                self.assertEqual(self.warpsan("merge", "clean", log, "--json=merged"), 2)
                self.assertEqual(self.warpsan("merge", "merged", "clean"), 2)
                self.assertIn("1 of 3 runs failed or did not finish", self.err)
                texts = [(self.root / name).read_text() for name in (log, "clean")]
                (self.root / "joined").write_text("".join(texts))
                self.assertEqual(self.warpsan("merge", "joined"), 2)

    def test_a_programs_own_status_does_not_fail_a_merge(self):
        self.assertEqual(self.warpsan("--json", "log", DEFECTS, "fail"), 3)
        self.assertEqual(self.warpsan("merge", "--strict", "log"), 0)

    def test_strict_objects_to_each_gap(self):
        for records, message in [
            ([CLEAN | {"launches": {"guarded": 2}}], "2 guarded launches"),
            ([CLEAN | {"launches": {"checked": 1, "partial": 1}}], "1 partly checked launch"),
            ([DOUBT, CLEAN | {"unchecked_processes": 1}], "1 doubtful access, 1 unchecked process"),
        ]:
            with self.subTest(message):
                self.write_log("log", *records)
                self.assertEqual(self.warpsan("merge", "log", "--json", "merged"), 0)
                for command in ["merge", "merged"], ["--read", "log"]:
                    self.assertEqual(self.warpsan(*command, "--strict", "-q"), 2)
                    self.assertEqual(self.err, f"warpsan: --strict: {message}\n")

    def test_strict_gives_way_to_errors_and_suppressions(self):
        self.write_log("log", DOUBT | {"type": "finding"}, DOUBT, CLEAN)
        self.assertEqual(self.warpsan("merge", "--strict", "log"), 66)
        (self.root / "rules").write_text("* kernel=k")
        self.assertEqual(self.warpsan("merge", "--strict", "--suppressions=rules", "log"), 0)


class Runs(Case):
    def test_strict_passes_a_run_that_was_checked_in_full(self):
        for steps, status in (["clean"], 0), (["clean", "fail"], 3), (["write"], 66):
            self.assertEqual(self.warpsan("--strict", DEFECTS, *steps), status, self.err)


class Checks(Case):
    def check(self, body, *flags):
        self.require_check()
        (self.root / "a.cu").write_text(
            f"__global__ void k(int *p) {{ {body} }}\n"
            "int main() { int *p; cudaMalloc(&p, 4); k<<<1, 1>>>(p); }\n"
        )
        return self.warpsan("check", *flags, "a.cu")

    def test_what_is_undecided_does_not_pass(self):
        opaque = 'int i; asm("mov.u32 %0, %clock;" : "=r"(i)); p[i] = 0;'
        self.assertEqual(self.check(opaque), 2)
        self.assertIn("no access was decided", self.err)
        self.assertEqual(self.check(f"*p = 1; {opaque}"), 0)
        self.assertEqual(self.check(f"*p = 1; {opaque}", "--strict"), 2)
        self.assertIn("--strict: 1 unknown access\n", self.err)

    def test_a_source_line_stays_text(self):
        self.assertEqual(self.check("p[1] = 0; /* \x1b[2J\u202e */", "--strict"), 66)
        self.assertIn("/* \\x1b[2J\\xe2\\x80\\xae */", self.err)


if __name__ == "__main__":
    unittest.main()
