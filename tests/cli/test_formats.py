"""SARIF, HTML and XML, and what each format does with awkward names."""

import json
import os
import re
import shutil
import unittest
from html.parser import HTMLParser
from pathlib import Path
from urllib.parse import unquote
from xml.etree import ElementTree

from harness import DEFECTS, PROJECT, Case, line_of

EVERY_FORMAT = ["--json=j", "--sarif=s", "--html=h", "--xml", "--save=x", "--gen-suppressions=r"]
AWKWARD = "<img src=x>&\"'\n========= Invalid \x1b[2J \u202e [a](b) $ %s # 名 x=y"
SHOWN = "<img src=x>&\"'\\x0a========= Invalid \\x1b[2J \\xe2\\x80\\xae [a](b) $ %s # 名 x=y"


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.links, self.text, self.marked = [], [], "", []
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attrs):
        self.tags.append(tag)
        self.links += [value for name, value in attrs if name in ("href", "src")]

    def handle_data(self, data):
        self.text += data
        if self.tags[-1:] == ["mark"]:
            self.marked.append(data)


class Formats(Case):
    def sarif(self):
        log = json.loads((self.root / "s").read_bytes())
        if schema := os.environ.get("SARIF_SCHEMA"):  # OASIS's sarif-schema-2.1.0.json
            import jsonschema

            jsonschema.validate(log, json.loads(Path(schema).read_bytes()))
        self.assertEqual(log["version"], "2.1.0")
        (run,) = log["runs"]
        for rule in run["tool"]["driver"]["rules"]:  # what GitHub requires beyond the schema
            for key in "shortDescription", "fullDescription", "help":
                self.assertNotIn(rule[key]["text"], ("", rule["id"]))
        for result in run["results"]:
            self.assertEqual(len(result["locations"]), 1)
            for place in result["locations"] + result.get("relatedLocations", []):
                self.assertTrue(place["physicalLocation"]["artifactLocation"]["uri"])
                self.assertGreater(place["physicalLocation"]["region"]["startLine"], 0)
        return run

    def test_sarif_has_a_place_and_a_rule_for_every_finding(self):
        header = (PROJECT.parents[2] / "src/channel/finding.h").read_text()
        kinds = re.findall(r'X\(\w+, "([a-z-]+)"\)', header)
        call = {"call": "f", "error": {"name": "e", "meaning": "m"}}
        records = [{"type": "finding", "kind": kind} | call for kind in kinds]
        stack = [{"file": "./a/../src//b.cu", "line": 3}]
        records.append(records[0] | {"symbol": "_ZZ4mainENKUlvE_clEv", "stack": stack})
        (self.root / "log").write_text("".join(json.dumps(r) + "\n" for r in records))
        self.assertEqual(self.warpsan("merge", "log", "--sarif", "s"), 66)
        run = self.sarif()
        self.assertEqual([rule["id"] for rule in run["tool"]["driver"]["rules"]], kinds)
        self.assertFalse(run["invocations"][0]["executionSuccessful"])  # the log has no summary
        last = run["results"][-1]
        self.assertIn("main::{{lambda()#1}}", last["message"]["text"])
        place = last["locations"][0]["physicalLocation"]
        self.assertEqual(place["artifactLocation"]["uri"], "src/b.cu")

    def test_each_names_the_line(self):
        self.assertEqual(self.warpsan(*EVERY_FORMAT, DEFECTS, "write", "wait", "free"), 66)
        run = self.sarif()
        rules = [rule["id"] for rule in run["tool"]["driver"]["rules"]]
        self.assertEqual(rules, ["out-of-bounds", "invalid-free"])
        write = run["results"][0]
        self.assertEqual(write["level"], "error")
        self.assertIn("0 bytes after the end of a 40-byte buffer", write["message"]["text"])
        places = [write["locations"][0], write["relatedLocations"][0]]
        lines = [place["physicalLocation"]["region"]["startLine"] for place in places]
        self.assertEqual(lines, [line_of("write"), line_of("allocation")])
        self.assertEqual(run["properties"]["launches"]["checked"], 1)

        page = Page(self.root / "h")
        source = (PROJECT / "defects.cu").read_text().split("\n")
        self.assertEqual(page.marked[0], source[line_of("write") - 1])
        self.assertEqual(page.links, ["#f1", "#f2"])

        record = ElementTree.parse(self.root / "x").find("record")
        self.assertEqual(record.findtext("where/line"), str(line_of("write")))
        self.assertEqual(record.findtext("who/threadIdx/x"), "10")

    def test_check_writes_the_same_sarif(self):
        (self.root / "a.cu").write_text(
            "__global__ void k(char *p) { p[4] = 0; }\n"
            "int main() { char *p; cudaMalloc(&p, 4); k<<<1, 1>>>(p); }\n"
        )
        self.require_check()
        self.assertEqual(self.warpsan("check", "--sarif", "s", "a.cu"), 66)
        (result,) = self.sarif()["results"]
        self.assertEqual(result["ruleId"], "out-of-bounds")
        self.assertEqual(result["relatedLocations"][0]["message"]["text"], "allocated here")

    def test_a_run_without_cuda_does_not_look_clean(self):
        self.warpsan(*EVERY_FORMAT, "true")
        self.assertIn("warpsan: nothing was checked", Page(self.root / "h").text)
        self.assertIn("nothing was checked", str(self.sarif()["invocations"]))

    def test_awkward_names_stay_text(self):
        (self.root / AWKWARD).write_bytes(b"\xef\xbb\xbfa[\xff] = b == Max;\r\n")
        frame = {"function": AWKWARD, "file": AWKWARD, "line": 1}
        finding = {"type": "finding", "kind": "wild-access", "access": "read", "size": 4}
        finding |= {"symbol": AWKWARD, "stack": [frame], "launched": [frame], "message": AWKWARD}
        records = [finding, {"type": "summary", "format": 1, "device": AWKWARD}]
        (self.root / "log").write_text("".join(json.dumps(r) + "\n" for r in records))
        self.assertEqual(self.warpsan("merge", "log", *EVERY_FORMAT), 66)

        self.assertEqual(len(self.err.splitlines()), 10, self.err)
        self.assertRegex(self.err, r"\A========= Invalid read")
        self.assertNotRegex(self.err[20:], "== [A-Z][a-z]|\x1b|\u202e")
        self.assertIn("1 | a[\\xff] = b ==  Max;\n", self.err)
        self.assertEqual(self.read_log("j")[0]["file"], AWKWARD)
        page = Page(self.root / "h")
        self.assertNotIn("img", page.tags)
        self.assertIn(f"{SHOWN} in {SHOWN}:1", page.text)
        self.assertEqual(ElementTree.parse(self.root / "x").findtext("record/where/path"), SHOWN)
        (result,) = self.sarif()["results"]
        uri = result["locations"][0]["physicalLocation"]["artifactLocation"]["uri"]
        self.assertEqual(unquote(uri), AWKWARD)
        self.assertNotIn("[a](b)", result["message"]["text"])
        self.assertEqual(self.warpsan("merge", "log", "--suppressions", "r"), 0)

    def test_a_path_need_not_be_utf8(self):
        program = shutil.copy(DEFECTS, os.fsdecode(bytes(self.root) + b"/\xc3\xa9\xff\xc3"))
        self.assertEqual(self.warpsan(*EVERY_FORMAT, program, "free"), 66)
        self.assertTrue(self.read_log("j")[0]["stack"][0]["module"].endswith("/é??"))
        self.assertIn("/é\\xff\\xc3\n", Page(self.root / "h").text)
        self.assertIn("é\\xff", ElementTree.parse(self.root / "x").findtext(".//module"))
        self.assertEqual(len(self.sarif()["results"]), 1)

    def test_a_full_disk_fails_a_clean_run(self):
        for flag in "--html", "--sarif", "--log-file":
            self.assertEqual(self.warpsan(flag, "/dev/full", "true"), 2)
            self.assertIn("cannot write /dev/full", self.err)


if __name__ == "__main__":
    unittest.main()
