"""What we print means what we read: the assembler makes the same machine code of both."""

import os
import re
import struct
import subprocess
import tempfile
import unittest
from pathlib import Path

SAMPLES = [Path(path) for path in os.environ["SAMPLES"].split(":")]


def output_of(*command):
    done = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert done.returncode == 0, done.stderr
    return done.stdout


def assemble(text, ptxas=os.environ["PTXAS"]):
    """Returns the cubin's code and initial data, by section."""
    target = re.search(r"\.target (\w+)", text).group(1)
    with tempfile.TemporaryDirectory() as folder:
        source, cubin = Path(folder, "in.ptx"), Path(folder, "out.cubin")
        # In a debug build, the order of the declarations decides which registers are used.
        source.write_text(text.replace(", debug", "", 1))
        output_of(ptxas, f"-arch={target}", source, "-o", cubin)
        elf = cubin.read_bytes()
    table, count, names = struct.unpack_from("<Q12xHH", elf, 40)
    headers = [struct.unpack_from("<I20xQQ", elf, table + 64 * i) for i in range(count)]
    sections = {}
    for name_at, start, size in headers:
        name = elf[headers[names][1] + name_at :].split(b"\0", 1)[0].decode()
        if name.startswith((".text.", ".nv.global.init", ".nv.constant3")):
            sections[name] = elf[start : start + size]
    return sections


class Samples(unittest.TestCase):
    def test_printed_ptx_gives_the_same_machine_code(self):
        for sample in SAMPLES:
            with self.subTest(sample.name):
                wanted = assemble(sample.read_text())
                got = assemble(output_of(os.environ["WARPSAN"], "ptx", "--original", sample))
                self.assertTrue(wanted)
                self.assertEqual(got.keys(), wanted.keys())
                self.assertEqual([name for name in wanted if got[name] != wanted[name]], [])

    def test_checked_ptx_assembles(self):
        for sample in SAMPLES:
            with self.subTest(sample.name):
                checked = output_of(os.environ["WARPSAN"], "ptx", "--proofs", "off", sample)
                self.assertIn("__warpsan_check", checked)
                self.assertTrue(assemble(checked))


class NewestForms(unittest.TestCase):
    """NEWEST_PTXAS may name an assembler of CUDA 13.5 or later."""

    sample = Path(__file__).with_name("newest.ptx")

    def printed(self, *options):
        return output_of(os.environ["WARPSAN"], "ptx", *options, self.sample)

    def test_they_are_printed_back(self):
        printed = self.printed("--original")
        for form in (
            ".func helper ();\n",
            '\n.language "cuda c++"\n',
            '\n.language "ptx", 3, 4, 5, 6\n.minperctamemory 2048\n.maxntid 64\n',
            "\t.loc 1 2 3\n\t.loc_intermediate 2 4 5\n\tmov.u32",
            "spcompress.b8.b2.sp::2:4.x1 {%r2}, {%r3}, {%r1, %r1}, %r1;",
            " done|reported, [barrier], 0;",
            " done|reported, report, [barrier], 0, 100;",
            ' entry { # " /* not PTX, and no .source_end\n.source_end\n}\n}\n',
        ):
            self.assertIn(form, printed)

    @unittest.skipUnless("NEWEST_PTXAS" in os.environ, "needs a newer assembler")
    def test_they_assemble(self):
        ptxas = os.environ["NEWEST_PTXAS"]
        wanted = assemble(self.sample.read_text(), ptxas)
        self.assertEqual(assemble(self.printed("--original"), ptxas), wanted)
        self.assertTrue(assemble(self.printed("--proofs", "off"), ptxas))


if __name__ == "__main__":
    unittest.main()
