"""A twin fuses a product with a sum just where the assembler does so in the original."""

import os
import re
import shutil
import subprocess
import tempfile
import unittest
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

NVDISASM = shutil.which("nvdisasm", path=os.environ["PINNED_TOOLS"]) or "nvdisasm"
KERNEL = """
.version 8.0
.target sm_90
.address_size 64
.const .f64 constant;
.visible .entry k(.param .u64 data, .param .f64 argument)
{{
.reg .b64 %a, %wide; .reg .b32 %n; .reg .pred %p; .reg .f32 %real; .reg .f64 %x, %y, %product, %sum;
ld.param.u64 %a, [data];
ld.global.u32 %n, [%a]; ld.global.f32 %real, [%a+4]; ld.global.u64 %wide, [%a+8];
ld.global.f64 %x, [%a+16];
setp.eq.u32 %p, %n, 0;
{factor};
mul.f64 %product, %x, %y;
{between};
st.global.u32 [%a], %n; st.global.f32 [%a+4], %real; st.global.u64 [%a+8], %wide;
{{ .reg .b64 %at; add.s64 %at, %a, %wide; ld.global.f64 %sum, [%at]; }}
sub.f64 %sum, %product, %sum;
st.global.f64 [%a+32], %sum;
END: ret;
}}
"""
LOADED = "ld.global.f64 %y, [%a+24]"
FACTORS = [
    LOADED,
    "mov.f64 %y, 0d4008000000000000",
    "ld.param.f64 %y, [argument]",
    "ld.param.f64 %y, [argument]; neg.f64 %y, %y",
    "ld.param.f64 %y, [argument]; cvt.rzi.f64.f64 %y, %y",
    "ld.const.f64 %y, [constant]",
]
BRANCHES = [
    "@%p bra END",
    "@%p bra NEXT; NEXT: not.b32 %n, %n",
    "AGAIN: st.volatile.global.u32 [%a], %n; ld.volatile.global.u32 %n, [%a+40];"
    "setp.eq.u32 %p, %n, 0; @%p bra AGAIN",
]
OTHERS = [
    "bra.uni NEXT; NEXT: not.b32 %n, %n",
    "@%p add.s32 %n, %n, 3",
    "@%p ld.global.u32 %n, [%a+40]",
    "@%p st.global.u32 [%a+40], %n",
    "@%p ret",
    "div.u32 %n, 1000, %n",
    "div.s32 %n, %n, 7",
    "rem.u64 %wide, %a, %wide",
    "div.rn.f32 %real, 0f40400000, %real",
    "div.full.f32 %real, 0f40400000, %real",
    "sqrt.rn.f32 %real, %real",
    "rcp.rn.f32 %real, %real",
    "rcp.approx.f32 %real, %real",
    "atom.global.add.u32 %n, [%a+40], 1",
    "shfl.sync.bfly.b32 %n, %n, 1, 31, -1",
    "bar.sync 0",
    "membar.gl",
    "fence.acq_rel.gpu",
    "st.global.f64 [%a+48], %product",
]
COUNTED = (
    "{{ .reg .b32 %i; .reg .pred %more; mov.b32 %i, 0; AGAIN: {pragma} {body};"
    "add.s32 %i, %i, 1; setp.lt.s32 %more, %i, 8; @%more bra AGAIN; }} not.b32 %n, %n"
)
BODIES = [
    "mad.lo.s32 %n, %n, %n, %i",
    "st.volatile.global.u32 [%a+40], %i",
    "ld.volatile.global.f64 %x, [%a+40]; add.f64 %product, %product, %x",
]


def additions(ptx, *options):
    """The instructions that the sum has become, in the twin's checked copies too."""
    cubin = ptx.with_suffix(".cubin")
    subprocess.run([os.environ["PTXAS"], "-arch=sm_90", *options, ptx, "-o", cubin], check=True)
    listing = subprocess.check_output([NVDISASM, "-c", cubin], text=True)
    return set(re.findall(r"\b(DFMA|DADD)\b", listing))


def both_forms(shape):
    with tempfile.TemporaryDirectory() as folder:
        original, twin = Path(folder, "original.ptx"), Path(folder, "twin.ptx")
        original.write_text(KERNEL.format(factor=shape[0], between=shape[1]))
        command = [os.environ["WARPSAN"], "ptx", "--proofs", "off", original]
        done = subprocess.run(command, capture_output=True, check=True)
        if b"could change its rounding" in done.stderr:
            return additions(original), None
        twin.write_bytes(done.stdout)
        return additions(original), additions(twin, "--compile-only")


class Rounding(unittest.TestCase):
    def test_twins_round_as_their_originals(self):
        shapes = [(factor, between) for factor in FACTORS for between in BRANCHES]
        shapes += [(LOADED, between) for between in OTHERS]
        rolled = [COUNTED.format(pragma='.pragma "nounroll";', body=body) for body in BODIES]
        shapes += [(LOADED, between) for between in rolled]
        shapes += [(FACTORS[1], COUNTED.format(pragma="", body=BODIES[1]))]
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            results = list(pool.map(both_forms, shapes))
        for shape, (original, twin) in zip(shapes, results, strict=True):
            with self.subTest(shape):
                self.assertEqual(twin, original)
        self.assertEqual({name for original, _ in results for name in original}, {"DFMA", "DADD"})

    def test_rounding_is_doubted_where_unrolling_decides(self):
        for body in BODIES:
            with self.subTest(body):
                original, twin = both_forms((LOADED, COUNTED.format(pragma="", body=body)))
                self.assertIn("DFMA", original)
                self.assertIsNone(twin)


if __name__ == "__main__":
    unittest.main()
