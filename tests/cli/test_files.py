"""No report costs the user a file."""

import os
import shutil
import subprocess
import tempfile
import unittest

from harness import DEFECTS, TIMEOUT, WARPSAN, Case

REPORTS = ["--json", "--sarif", "--html", "--log-file", "--save", "--xml --save"]
SOURCE = (
    "__global__ void k(char *p) { p[4] = 0; }\n"
    "int main() { char *p; cudaMalloc(&p, 4); k<<<1, 1>>>(p); }\n"
)


class Files(Case):
    def contents(self):
        return {path.name: path.read_bytes() for path in self.root.iterdir() if path.is_file()}

    def assert_spared(self, args, message):
        before = self.contents()
        self.assert_refused(args, message)
        self.assertEqual(self.contents(), before)

    def limited(self, blocks, *args):
        return self.call("sh", "-c", f'ulimit -f {blocks}; exec "$@"', "sh", WARPSAN, *args)


class Refusals(Files):
    def test_a_file_that_is_no_report_is_spared(self):
        self.warpsan("--json", "log", "true")
        for text in [
            SOURCE,
            '{"type": "module"}',
            "=========\nA title\n=========\n",
            "<!DOCTYPE html>\n<title>Mine</title>",
            "<ComputeSanitizerOutput><record><kind>Leak</kind></record></ComputeSanitizerOutput>",
            "\0\0\0",
        ]:
            (self.root / "mine").write_text(text)
            commands = [f"{flag} mine true" for flag in [*REPORTS, "--gen-suppressions"]]
            commands += [f"profile {flag} mine true" for flag in ("--text", "--json", "--html")]
            for command in [*commands, "merge --sarif mine log", "--read log --html mine"]:
                with self.subTest(command, text=text):
                    self.assert_spared(command.split(), "mine")

    def test_an_input_is_spared_under_any_name(self):
        self.warpsan("--json", "log", "true")
        (self.root / "soft").symlink_to("log")
        os.link(self.root / "log", self.root / "hard")
        for name in "log", "./log", "soft", "hard", f"../{self.root.name}/log":
            for command in [
                f"merge --json {name} log",
                f"--read log --save {name}",
                f"--html {name} cat log",
                f"--json {name} dd if=log",
                f"profile --json {name} cat log",
            ]:
                with self.subTest(command):
                    self.assert_spared(command.split(), "which is also an input")
            self.assert_spared(["--json", name, "--sarif", "log", "true"], "named for two reports")
        self.assertEqual(self.call("sh", "-c", f"{WARPSAN} --json log cat <log"), 2)

    def test_a_program_on_the_path_is_spared(self):
        (self.root / "tool").write_text("#!/bin/sh\n")
        (self.root / "tool").chmod(0o755)
        self.env["PATH"] += f":{self.root}"
        self.assert_spared(["--gen-suppressions", "./tool", "tool"], "which is also an input")

    def test_a_merge_takes_no_log_for_its_output(self):
        for name in "a", "b":
            self.warpsan("--json", name, "true")
        self.assertEqual([self.warpsan("merge", "--json", "ab", "a", "b") for _ in "12"], [0, 0])
        for flag in REPORTS:
            self.assert_spared(["merge", *flag.split(), "a", "b"], "a log that could be merged")
        self.assert_spared(["merge", "--html", "ab", "b"], "a log that could be merged")

    def test_check_spares_sources_and_checks_names_first(self):
        self.require_check()
        for name in "a.cu", "b.cu":
            (self.root / name).write_text(SOURCE)
        self.assert_spared(["check", "--json", "a.cu", "b.cu"], "not a report")
        self.assert_spared(["check", "--sarif", "a.cu", "a.cu"], "also an input")
        self.assert_spared(["check", "--json", "r", "--sarif", "./r", "a.cu"], "two reports")


class Replacing(Files):
    def test_a_report_replaces_its_like_and_keeps_link_and_mode(self):
        for flag in [*REPORTS, "--prefix >> --log-file", "profile --text", "profile --html"]:
            with self.subTest(flag), tempfile.TemporaryDirectory(dir=self.root) as folder:
                real, link = self.root / folder / "real", self.root / folder / "link"
                link.symlink_to("real")
                self.assertEqual(self.warpsan(*flag.split(), link, "true"), 0)
                real.chmod(0o640)
                first = real.read_text()
                self.warpsan(*flag.split(), link, DEFECTS, "free")
                self.assertNotEqual(real.read_text(), first, self.err)
                self.assertEqual((link.is_symlink(), real.stat().st_mode & 0o777), (True, 0o640))
                self.assertEqual(sorted(os.listdir(folder)), ["link", "real"])

    def write_all(self):
        flags = ["--json=j", "--sarif=s", "--html=h", "--log-file=t", "--xml", "--save=x"]
        self.assertEqual(self.warpsan(*flags, DEFECTS, "free", "write"), 66)
        return flags

    def test_a_failed_start_leaves_every_file(self):
        flags = self.write_all()
        self.assert_spared([*flags, "./absent"], "cannot run")
        self.assert_spared([*flags, "--suppressions", "absent", "true"], "cannot read")

    def test_a_full_disk_leaves_every_file(self):
        flags = self.write_all()
        shutil.copy(self.root / "j", self.root / "log")
        self.warpsan("merge", "log", "--json", "merged")
        (self.root / "rules").write_text("#" * 500)
        before = self.contents()
        flags = [*flags, "--json=merged", "--gen-suppressions=rules", "--error-exitcode=0"]
        self.assertEqual(self.limited(1, "merge", "log", *flags), 2)
        self.assertIn("File too large", self.err)
        self.assertEqual(self.contents(), before)

    def test_a_disk_that_fills_during_the_run_brings_the_old_files_back(self):
        self.write_all()
        before = self.contents()
        script = f"prlimit --fsize=100 --pid $PPID; {DEFECTS} free"
        self.warpsan("--json=j", "--log-file=t", "sh", "-c", script)
        self.assertIn("File too large", self.err)
        self.assertEqual(self.contents(), before)

    def test_a_closed_pipe_costs_no_other_report(self):
        self.write_all()
        reading, writing = os.pipe()
        os.close(reading)
        command = [WARPSAN, "merge", "j", "--sarif=-", "--json=merged"]
        pipes = {"stdout": writing, "stderr": writing}
        done = subprocess.run(command, cwd=self.root, timeout=TIMEOUT, check=False, **pipes)
        os.close(writing)
        self.assertEqual((done.returncode, len(self.read_log("merged"))), (66, 2))

    def test_a_killed_run_leaves_the_old_pages_and_no_green_log(self):
        flags = ["--json=j", "--html=h", "--sarif=s"]
        self.warpsan(*flags, "true")
        before = self.contents()
        with self.start(WARPSAN, *flags, DEFECTS, "clean", "wait", "pause") as run:
            run.stdout.readline()
            while (self.root / "j").read_bytes() == before["j"]:
                self.assertIsNone(run.poll())
            run.kill()
        self.assertEqual([self.contents()[name] for name in "hs"], [before["h"], before["s"]])
        self.assertEqual(self.warpsan("merge", "j"), 2)

    def test_a_closed_standard_error_is_no_way_into_a_file(self):
        self.call("sh", "-c", f"{WARPSAN} --gen-suppressions rules {DEFECTS} free 2>&-")
        self.assertRegex((self.root / "rules").read_text(), r"\Ainvalid-free .*\n\Z")

    def test_a_report_that_the_program_removes_is_made_again(self):
        for _ in range(2):
            self.assertEqual(self.warpsan("--json=j", "--html=h", "sh", "-c", "rm j h"), 0)
            self.assertEqual(self.read_log("j"), [])
            self.assertIn("</html>", (self.root / "h").read_text())

    def test_streams_and_open_files_work(self):
        for name in "-", "/dev/stdout":
            self.assertEqual(self.warpsan("--json", name, "--html", "/dev/null", "true"), 0)
            self.assertRegex(self.out, r'\A{"type":"note".*\n(.*\n)*{"type":"summary"')
        self.call("sh", "-c", f"(echo first; {WARPSAN} -q --json /dev/stdout echo own) >both")
        self.assertRegex((self.root / "both").read_text(), r'\Afirst\nown\n{"type"')
        with tempfile.NamedTemporaryFile() as made_for_us:
            self.warpsan("--json", made_for_us.name, "true")
            self.assertIn(b'"summary"', made_for_us.read())

    def test_rules_are_added_once_and_as_the_file_was_saved(self):
        self.warpsan("--json", "log", DEFECTS, "free")
        for encoding, end in ("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\r\n"):
            with self.subTest(encoding):
                (self.root / "rules").write_bytes(f"# Größe{end}leak".encode(encoding))
                for _ in range(2):
                    self.warpsan("merge", "log", "--gen-suppressions", "rules")
                text = (self.root / "rules").read_bytes().decode(encoding)
                self.assertRegex(text, rf"\A# Größe{end}leak{end}invalid-free [^\r\n]*{end}\Z")
                self.assertEqual(self.warpsan("merge", "log", "--suppressions", "rules"), 0)


class Secrets(Files):
    def test_no_report_holds_an_argument_or_a_variable(self):
        for flags in (
            "--json=j --sarif=s --html=h --log-file=t --xml --save=x --gen-suppressions=r",
            "profile --json=pj --html=ph --text=pt",
        ):
            self.warpsan(*flags.split(), DEFECTS, "write", "--token=hunter2", TOKEN="hunter2")
        reports = self.contents()
        del reports["compute-sanitizer"]
        self.assertEqual(len(reports), 9)
        self.assertEqual([name for name, text in reports.items() if b"hunter2" in text], [])


if __name__ == "__main__":
    unittest.main()
