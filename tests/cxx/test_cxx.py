"""GoogleTest and Catch2, and reports through layers of templates."""

import re
import tempfile
import unittest
from pathlib import Path
from xml.etree import ElementTree

from runs import FOUND, Run, line_of

HERE = Path(__file__).resolve().parent


class Frameworks(unittest.TestCase):
    def assert_bad_ones_fail(self, failures, count):
        self.assertEqual(len(failures), count)
        for name, text in failures.items():
            self.assertEqual(bool(text), "Bad" in name, name)
            if text and name != "BadByItself":
                self.assertRegex(text, r"Invalid __global__ write[^=]*fill.cu:2")

    def test_gtest(self):
        run = Run("./with_gtest")
        self.assertEqual((run.status, len(run.findings)), (FOUND, 1), run.errors)
        tests = re.findall(r"RUN +] (\S+)\n(.*?)\[ +(OK|FAILED) +]", run.output, re.S)
        self.assert_bad_ones_fail({n: text * (end != "OK") for n, text, end in tests}, 7)

    def test_catch(self):
        run = Run("./with_catch", "--reporter", "xml")
        self.assertEqual((run.status, len(run.findings)), (FOUND, 1), run.errors)
        failures = {
            case.get("name"): "".join(case.itertext())
            * (case.find("OverallResult").get("success") == "false")
            for case in ElementTree.fromstring(run.output).iter("TestCase")
        }
        self.assert_bad_ones_fail(failures, 7)

    def test_what_is_suppressed_or_turned_off_passes(self):
        with tempfile.NamedTemporaryFile("w") as rules:
            print("* kernel=fill", file=rules, flush=True)
            self.assertEqual(Run("--suppressions", rules.name, "./with_gtest").status, 0)
        self.assertIn("[  PASSED  ] 7 tests", Run("--frameworks", "off", "./with_gtest").output)


class Reports(unittest.TestCase):
    def assert_suppresses(self, rule, scene):
        with tempfile.NamedTemporaryFile("w") as rules:
            print(rule, file=rules, flush=True)
            run = Run("--suppressions", rules.name, "./layers", scene)
        self.assertEqual((run.status, run.findings), (0, []), rule)

    def generated_rule(self, scene):
        with tempfile.NamedTemporaryFile("r") as rules:
            Run("--gen-suppressions", rules.name, "./layers", scene)
            return Path(rules.name).read_text()

    def test_the_users_frames_are_shown_however_deep(self):
        run = Run("./layers", "deep")
        body, launch = (line_of(HERE / "layers.cu", mark) for mark in ("body", "launch"))
        self.assertEqual(run.places(), [("out-of-bounds", "layers.cu", body)])
        self.assertRegex(run.errors, rf"launched in main at \S*layers.cu:{launch}\n")

    def test_a_rule_may_name_the_librarys_line(self):
        line = line_of(HERE / "Kokkos_Mock.hpp", "library's line")
        self.assert_suppresses(f"* file=Kokkos_Mock.hpp line={line}", "deep")

    def test_a_line_is_one_error(self):
        run = Run("./layers", "instances")
        line = line_of(HERE / "layers.cu", "helper")
        self.assertEqual(run.places(), [("out-of-bounds", "layers.cu", line)])
        self.assertEqual(run.findings[0]["count"], 4)
        self.assert_suppresses(self.generated_rule("instances"), "instances")

    def test_a_reports_name_can_be_pasted(self):
        for scene in ("short", "long", "deep"):
            name = re.search(r"=     at (.*) in \S+:\d+\n", Run("./layers", scene).errors)[1]
            self.assertNotIn("::::", name)
            self.assert_suppresses(f"* kernel={name}", scene)

    def test_anonymous_namespaces(self):
        self.assertIn(" kernel=ops::hidden ", self.generated_rule("short"))
        self.assert_suppresses("* kernel=ops::hidden", "short")
        self.assert_suppresses("* kernel=ops::::hidden", "short")


unittest.main()
