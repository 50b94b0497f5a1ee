"""Suppression files in both formats."""

import unittest

from harness import DEFECTS, Case, line_of

RUN = ["--leak-check", "full", "--report-api-errors", "explicit", DEFECTS]
RUN += ["write", "stale", "leak", "free", "huge"]
ALL = {"out-of-bounds", "use-after-free", "leak", "invalid-free", "api-error"}


def xml(*records):
    body = "".join(f"<record>{record}</record>\n" for record in records)
    return f'<?xml version="1.0"?>\n<ComputeSanitizerOutput>\n{body}</ComputeSanitizerOutput>'


class Suppressions(Case):
    def hidden_by(self, text):
        (self.root / "rules").write_bytes(text if isinstance(text, bytes) else text.encode())
        hidden = ALL - set(self.kinds("--suppressions", "rules", *RUN))
        self.assertEqual(self.summary.get("suppressed", 0), len(hidden))
        self.assertEqual(self.status, 0 if hidden == ALL else 66)
        return hidden

    def test_each_condition_chooses_its_findings(self):
        write = line_of("write")
        for rule, hidden in [
            ("", set()),
            ("leak", {"leak"}),
            ("* kernel=fill", {"out-of-bounds"}),
            ("* kernel=_Z6gather*", {"use-after-free"}),
            ("* kernel=fill(int*, int) file=defects.cu  # known", {"out-of-bounds"}),
            ("* kernel=_Z4fillPii", {"out-of-bounds"}),
            (f"* kernel=fill line={write}", {"out-of-bounds"}),
            (f"* kernel=gather line={write}", set()),
            ("leak kernel=*", set()),
            ("* file=project/defects.cu", ALL),
            ("* file=fects.cu", set()),
            (f"* file=defects.cu:{write}", {"out-of-bounds"}),
            (f"* file=*.cu line={write + 1}-{line_of('read')}", {"use-after-free"}),
            (f"* from='defects.cu:{line_of('huge')}'", {"api-error"}),
            ("* function=allocate", {"leak"}),
            ("* module=defects call = cuda?ree", {"invalid-free"}),
            ("* error=2\n* error=cudaErrorInvalidValue", {"api-error"}),
        ]:
            with self.subTest(rule):
                self.assertEqual(self.hidden_by(rule), hidden)

    def test_the_summary_counts_them(self):
        self.hidden_by("leak\nout-of-bounds")
        self.assertIn("= SUPPRESSED: 2 findings\n", self.err)
        self.assertIn("= LEAK SUMMARY: 0 bytes leaked in 0 allocations\n", self.err)
        self.assertIn("= ERROR SUMMARY: 3 errors\n", self.err)

    def test_generated_rules_join_those_that_are_there(self):
        (self.root / "rules").write_text("leak # ours")
        self.warpsan("--suppressions", "rules", "--gen-suppressions", "rules", *RUN)
        text = (self.root / "rules").read_text()
        self.assertTrue(text.startswith("leak # ours\n"))
        self.assertEqual(len(text.splitlines()), len(ALL))
        self.assertEqual(self.hidden_by(text), ALL)
        self.assertEqual(self.kinds("--suppressions", "rules", DEFECTS, "read"), ["out-of-bounds"])

    def test_files_read_alike_however_they_were_saved(self):
        ours = "\n# Größe\n\n\tleak\u00a0function=allocate \n* file='目录 x/a.cu'\n"
        for text in ours, "\n" + xml("<kind> Leak </kind>"):
            windows = text.replace("\n", "\r\n")
            for saved in text.encode(), windows.encode("utf-8-sig"), windows.encode("utf-16"):
                with self.subTest(saved):
                    self.assertEqual(self.hidden_by(saved), {"leak"})

    def test_compute_sanitizers_records(self):
        driver = "<frame><module>.*libcuda.so.*</module></frame>"
        frames = "<frame><func>cudaMalloc</func></frame><frame><func>ma.n</func></frame>"
        for record, hidden in [
            ("<kind>Api</kind><what><api>cudaM.*</api><result>2</result></what>", {"api-error"}),
            ("<kind>Api</kind><what><api>cudaMalloc</api><result>1</result></what>", set()),
            (f"<kind>Api</kind><hostStack>{driver}{frames}</hostStack>", {"api-error"}),
            (f"<kind>Api</kind><hostStack>{frames}{frames}</hostStack>", set()),
            ("<kind>Precise</kind><where><func>fill(int*, int)</func></where>", {"out-of-bounds"}),
            ("<kind>InitcheckApiError</kind><what><accessSize/></what>", set()),
            ("<kind>Precise</kind><what><api>cudaFree</api></what>", {"invalid-free"}),
            ("<kind>Precise</kind><what><error>use-after-free</error></what>", {"use-after-free"}),
        ]:
            with self.subTest(record):
                self.assertEqual(self.hidden_by(xml(record)), hidden)

    def test_an_unknown_element_beside_a_place_gets_a_note(self):
        record = "<kind>Precise</kind><why/><where><func>fill</func></where>"
        self.assertEqual(self.hidden_by(xml(record)), {"out-of-bounds"})
        self.assertIn("note: rules:3: the rule ignores its unknown element <why>", self.err)

    def test_a_misspelt_kind_hides_nothing_and_gets_a_note(self):
        self.assertEqual(self.hidden_by(xml("<kind>leak</kind>")), set())
        self.assertIn("note: rules:3: no finding is of the kind 'leak'", self.err)

    def test_a_record_that_would_hide_all_by_mistake_is_refused(self):
        driver = "<frame><module>libcuda.so</module></frame>"
        for body, message in [
            ("<where><function>f</function></where>", "unknown element <function> in <where>"),
            ("<where><path>a</path><lien>1</lien></where>", "unknown element <lien>"),
            ("<were><func>f</func></were><what><size>4</size></what>", "unknown element <were>"),
            ("<func>f</func>", "unknown element <func> in <record>"),
            ("<what><bytes>4</bytes></what>", "unknown element <bytes> in <what>"),
            ("<hostStack><func>f</func></hostStack>", "unknown element <func> in <hostStack>"),
            ('<where func="f"/>', "this <where> is empty"),
            ("<hostStack><frame>main</frame></hostStack>", "this <frame> is empty"),
            ("<where><line>x</line></where>", "<line> takes a number, not 'x'"),
            ("<what><text>Invalid read</text></what>", "nothing in this <record> is a condition"),
            (f"<hostStack>{driver}</hostStack>", "nothing in this <record> is a condition"),
        ]:
            with self.subTest(body):
                (self.root / "rules").write_text(xml(f"<kind>Precise</kind>{body}"))
                self.assert_refused(["--suppressions", "rules", "true"], f"rules:3: {message}")

    def test_a_record_as_compute_sanitizer_saves_it_elsewhere(self):
        program = "<module>/ci/./defects</module>"
        header = "<path>/usr/local/cuda/include/cuda_runtime.h</path><line>879</line>"
        frames = [
            "<func>cuMemAlloc_v2</func><pc>0x32b99f</pc><module>/lib64/libcuda.so.1</module>",
            f"<func>libcudart_static_5382377d</func>{program}",
            f"<func>cudaError cudaMalloc&lt;int&gt;</func>{header}{program}",
            f"<func>allocate</func><path>/ci/defects.cu</path><line>LINE</line>{program}",
            f"<func>main</func>{program}",
            "<pc>0x2a1c9</pc><module>/lib/x86_64-linux-gnu/libc.so.6</module>",
            f"<func>_start</func>{program}",
        ]
        stack = "".join(f"<frame>{frame}</frame>" for frame in frames)
        text = xml(f"<kind>Leak</kind><what><size>1024</size></what><hostStack>{stack}</hostStack>")
        self.assertEqual(self.hidden_by(text.replace("LINE", str(line_of("allocation")))), {"leak"})
        self.assertEqual(self.hidden_by(text.replace("LINE", "1")), set())

    def test_saved_xml_suppresses_its_own_findings(self):
        self.warpsan("--xml", "--save", "saved", *RUN)
        self.assertEqual(self.hidden_by((self.root / "saved").read_text()), ALL)
        self.assert_refused(["--gen-suppressions", "saved", "true"], "which is XML")

    def test_a_bad_file_is_named_with_its_line_and_kept(self):
        for text, message in [
            ("leak\n\noverflow kernel=a", "rules:3: a rule starts with * or a kind"),
            ("leak fiel=a.cu", "rules:1: unknown key fiel="),
            ("leak a.cu", "rules:1: expected KEY=VALUE"),
            ("leak file=", "file= needs a value"),
            ("leak file='a", "quote is not closed"),
            ("leak file=a file=b", "comes twice"),
            ("leak file=a line=3-2", "line= takes a number"),
            ("leak line=3", "line= needs file="),
            ("\x7fELF\0", "not a text file"),
            ("#" * (17 << 20), "larger than 16 MiB"),
            (xml("<kind>Api</knd>"), "rules:3: mismatched tag"),
            (xml("<what/>"), "rules:3: this <record> has no <kind>"),
            ("<valgrindoutput/>", "rules:1: the outermost element"),
        ]:
            with self.subTest(message):
                (self.root / "rules").write_text(text)
                self.assert_refused(["--suppressions", "rules", "true"], message)
        self.assert_refused(["--suppressions", "absent", "true"], "absent")
        self.assert_refused(["--suppressions", "rules", "--json", "rules", "true"], "overwrite")


if __name__ == "__main__":
    unittest.main()
