"""What becomes of a faulty access and its report, and of a kernel that is not understood."""

import unittest
from pathlib import Path

from runs import FOUND, Runs, lines_of, on_cpu, on_gpu

line = lines_of("verdicts.cu")


class Suppressed(Runs):
    def suppress(self, rule, status, *command):
        rules = self.folder / "rules"
        rules.write_text(rule)
        return self.expect(status, "--suppressions", rules, *command)

    def test_an_access_is_dropped_unless_it_is_suppressed(self):
        self.assertEqual(self.expect(FOUND, "./verdicts", "padding").output, "0\n")
        for rule in (
            "out-of-bounds kernel=reach",
            f"* file=verdicts.cu line={line('REACH')}-{line('REACH AGAIN')}",
            "<ComputeSanitizerOutput><record><kind>Precise</kind><where><func>reach</func></where>"
            "</record></ComputeSanitizerOutput>",
        ):
            with self.subTest(rule):
                self.assertEqual(self.suppress(rule, 0, "./verdicts", "padding").output, "5\n")

    def test_another_rule_changes_nothing(self):
        for rule in "use-after-free kernel=reach", "out-of-bounds kernel=put":
            self.assertEqual(self.suppress(rule, FOUND, "./verdicts", "padding").output, "0\n")

    def test_in_a_device_function(self):
        rule = f"out-of-bounds file=verdicts.cu:{line('SWAP')}"
        self.assertEqual(self.suppress(rule, 0, "./verdicts", "callee").output, "7\n")

    def test_an_unmapped_address_does_not_end_the_context(self):
        self.assertEqual(self.suppress("* kernel=reach", 0, "./verdicts", "unmapped").output, "5\n")

    def test_the_context_is_not_destroyed_for_it(self):
        command = "--destroy-on-device-error", "context", "./verdicts", "padding"
        self.assertEqual(self.suppress("* kernel=reach", 0, *command).output, "5\n")


class Reports(Runs):
    def test_two_kinds_of_fault_at_one_instruction(self):
        run = self.expect(FOUND, "./verdicts", "two-kinds")
        wanted = [("misaligned", line("PUT"), 1), ("out-of-bounds", line("PUT"), 1)]
        self.assertCountEqual(run.findings, wanted)

    def test_a_jump_is_an_error_unless_the_pointer_may_have_been_shifted(self):
        self.assertEqual(self.expect(FOUND, "./verdicts", "neighbours", 6).output, "0\n")
        run = self.expect(0, "./verdicts", "neighbours", 7)
        self.assertEqual((run.output, bool(run.doubts)), ("5\n", True))

    def test_any_jump_between_the_drivers_buffers_is_doubtful(self):
        run = self.expect(0, "--allocator", "driver", "./verdicts", "neighbours", 6)
        self.assertEqual((run.output, bool(run.doubts)), ("5\n", True))


def gather(directives="", body="", version="8.0"):
    """PTX for load_image, whose buffer has eight words."""
    return f"""
.version {version}
.target sm_90
.address_size 64
.visible .entry gather(.param .u64 p) {directives}
{{
.reg .b64 %a; .reg .b32 %x;
ld.param.u64 %a, [p];
st.global.u32 [%a+16], 7;
{body}
ret;
}}
"""


class Images(Runs):
    def run_image(self, status, image, *options):
        path = self.folder / "image"
        path.write_bytes(image if isinstance(image, bytes) else image.encode())
        return self.expect(status, *options, "./load_image", path)

    def test_what_is_understood_is_proved(self):
        run = self.run_image(0, gather(".maxntid 4"))
        self.assertEqual((run.output, run.launches), ("7 0 0 0\n", (3, 0, 0)))

    @on_cpu
    def test_an_access_of_256_bits_is_proved(self):
        load = "{ .reg .b64 %v<4>; ld.global.v4.u64 {%v0, %v1, %v2, %v3}, [%a]; }"
        image = gather(body=load, version="8.8").replace("sm_90", "sm_100")
        self.assertEqual(self.run_image(0, image).launches, (3, 0, 0))

    @on_cpu
    def test_an_unknown_directive_or_instruction_is_not(self):
        unreached = "{ .reg .pred %never; setp.eq.u64 %never, %clock64, 0; @%never "
        for image in (
            gather(".gridsareblocks"),
            gather(body=unreached + "scribble.all; }"),
            gather(body=unreached + "st.global.twice.u32 [%a], 1; }"),
            gather(body=unreached + "add.saturating.s32 %x, %x, 1; }"),
        ):
            with self.subTest(image):
                run = self.run_image(0, image)
                self.assertEqual((run.launches[0], run.partial), (0, 3))

    def test_no_fault_hides_another_among_thousands_of_places(self):
        stores = ["st.global.u32 [%a+20], 1;"] * 4200
        stores[3] = ".loc 1 1 0\nst.global.u32 [%a+32], 1;"
        stores[3 + 4096] = ".loc 1 2 0\nst.global.u32 [%a+36], 1;"
        image = gather(body="\n".join(stores)) + '.file 1 "many.cu"'
        rules = self.folder / "rules"
        rules.write_text("* file=many.cu:1")
        run = self.run_image(FOUND, image, "--proofs", "off", "--suppressions", rules)
        self.assertEqual(run.findings, [("out-of-bounds", 2, 12)])

    def test_ptx_that_is_newer_than_the_driver(self):
        cubin = Path("gather.cubin").read_bytes()
        newer = cubin.replace(b".version 9.0", b".version 9.9")
        run = self.run_image(0, newer)
        self.assertEqual((run.output, run.launches), ("6 9 0 3\n", (0, 3, 0)))

    @on_gpu
    def test_a_twin_is_not_loaded_while_a_kernel_waits_for_it(self):
        run = self.expect(0, "./verdicts", "awaited", CUDA_MODULE_LOADING="EAGER")
        self.assertEqual(run.launches, (1, 0, 1))


if __name__ == "__main__":
    unittest.main()
