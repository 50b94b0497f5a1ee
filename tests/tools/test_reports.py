"""The findings of the added tools in every format, under suppressions, and under CTest."""

import json
import re
import subprocess
import unittest
from pathlib import Path
from xml.etree import ElementTree

from runs import FOUND, WARPSAN, Runs

CASES = {
    "initcheck": ("garbage_times_zero", "uninitialised-read", "Uninitialized __global__ memory"),
    "racecheck": ("reduction_scratch_reused", "data-race", "Race reported between"),
    "synccheck": ("barrier_in_both_branches", "barrier-misuse", "Barrier error detected"),
}
SANITIZER = WARPSAN.parent.parent / "lib/warpsan/compat/compute-sanitizer"
PROJECT = """cmake_minimum_required(VERSION 3.20)
project(one NONE)
include(CTest)
add_test(NAME one COMMAND {} bug)
"""


def output_of(*command, **options):
    return subprocess.run(command, capture_output=True, text=True, check=False, **options).stdout


class Reports(Runs):
    def for_each_tool(self, check):
        for tool, (program, kind, headline) in CASES.items():
            with self.subTest(tool):
                check(tool, Path(program).resolve(), kind, headline)

    def test_formats(self):
        def check(tool, program, kind, headline):
            sarif, html, xml, again = (self.folder / f"{tool}.{n}" for n in range(4))
            formats = "--sarif", sarif, "--html", html, "--xml", "--save", xml
            run = self.expect(FOUND, "--tool", tool, *formats, program, "bug")
            self.assertIn(headline, run.errors)
            self.assertEqual({record["kind"] for record in run.records}, {kind})
            self.assertIn("line", run.records[0]["other"])
            results = json.loads(sarif.read_text())["runs"][0]["results"]
            self.assertEqual([result["ruleId"] for result in results], [kind] * len(run.records))
            self.assertIn(headline, html.read_text())
            self.assertEqual(len(ElementTree.parse(xml).findall("record")), len(run.records))
            output_of(WARPSAN, "merge", "--json", again, self.folder / "log.jsonl")
            merged = [json.loads(line) for line in again.read_text().splitlines()]
            self.assertEqual([r for r in merged if r["type"] == "finding"], run.records)

        self.for_each_tool(check)

    def test_suppressions_of_both_kinds(self):
        def check(tool, program, _kind, _headline):
            rules, xml = self.folder / f"{tool}.rules", self.folder / f"{tool}.xml"
            saving = "--gen-suppressions", rules, "--xml", "--save", xml
            self.expect(FOUND, "--tool", tool, *saving, program, "bug")
            for file in rules, xml:
                run = self.expect(0, "--tool", tool, "--suppressions", file, program, "bug")
                self.assertIn("SUPPRESSED", run.errors)

        self.for_each_tool(check)

    def test_a_tool_reports_nothing_of_the_others(self):
        def check(tool, program, _kind, _headline):
            others = [f"--tool={other}" for other in ("memcheck", *CASES) if other != tool]
            self.assertEqual(self.expect(0, *others, program, "bug").findings, [])

        self.for_each_tool(check)

    def test_ctest_counts_defects(self):
        def check(tool, program, _kind, _headline):
            folder = self.folder / tool
            folder.mkdir()
            (folder / "CMakeLists.txt").write_text(PROJECT.format(program))
            options = f"-DMEMORYCHECK_COMMAND_OPTIONS=--tool {tool}"
            output_of("cmake", ".", f"-DMEMORYCHECK_COMMAND={SANITIZER}", options, cwd=folder)
            said = output_of("ctest", "-T", "memcheck", cwd=folder)
            self.assertTrue(re.search(r"Defects: [1-9]", said), said)

        self.for_each_tool(check)


if __name__ == "__main__":
    unittest.main()
