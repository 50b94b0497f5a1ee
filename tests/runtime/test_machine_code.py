"""The routes of kernels without PTX. The CPU device runs no patch, so tests/patch has those."""

import os
import re
import struct
import unittest
from pathlib import Path

from runs import FOUND, Runs, lines_of, on_cpu, on_gpu

line_of = lines_of("guarded.cu")
os.environ["WARPSAN_AS_GPU"] = "1"

SET_STACK_POINTER = bytes.fromhex("827b01ff000a0000")  # each kernel starts with it
INSTRUCTION_BYTES = 16
SECTIONS_FIELD = 40  # in an ELF header
SECTION, ATTRIBUTES = struct.Struct("<4xI16xQQ24x"), 0x70000000


class MachineCode(Runs):
    def damaged(self, damage):
        program = bytearray(Path("guarded").read_bytes())
        damage(program)
        path = self.folder / "damaged"
        path.write_bytes(program)
        path.chmod(0o755)
        return path

    def test_a_safe_launch_is_proved(self):
        for scene in "small", "large", "managed", "in-struct", "in-graph":
            with self.subTest(scene):
                run = self.expect(0, "--strict", "./guarded", scene, 0)
                self.assertEqual((run.launches, run.notes), ((1, 0, 0), []))

    def test_it_can_be_left_alone(self):
        run = self.expect(0, "--machine-code", "off", "./guarded", "small", 0)
        self.assertEqual(run.launches, (0, 0, 1))

    @on_gpu
    def test_a_report_has_the_instruction_and_the_line_of_the_launch(self):
        run = self.expect(FOUND, "./guarded", "small", 1)
        [found] = run.records
        self.assertEqual(run.launches, (0, 1, 0))
        self.assertEqual((found["line"], found["offset"]), (line_of("OVERRUN"), 4000))
        self.assertIn(f"fill(int*, long, long)+{found['instruction']}", run.errors)

    @on_cpu
    def test_a_launch_whose_patch_does_not_load_is_guarded(self):
        run = self.expect(FOUND, "--list-kernels", "./guarded", "small", 1)
        self.assertEqual(run.launches, (0, 0, 1))
        self.assertEqual(run.findings, [("out-of-bounds", line_of("OVERRUN"), 1)])
        self.assertIn("a patched copy did not load", run.errors.split("KERNEL fill")[1])

    @on_cpu
    def test_an_unknown_instruction_leaves_its_kernel_guarded(self):
        def damage(program):
            for found in list(re.finditer(re.escape(SET_STACK_POINTER), program)):
                second = found.start() + INSTRUCTION_BYTES
                program[second : second + INSTRUCTION_BYTES] = b"\xff" * INSTRUCTION_BYTES

        run = self.expect(0, "--list-kernels", self.damaged(damage), "small", 0)
        self.assertEqual(run.launches, (0, 0, 1))
        self.assertIn("instruction at 0x10 is not known", run.errors.split("KERNEL fill")[1])

    @on_cpu
    def test_a_broken_cubin_gets_one_message(self):
        def damage(program):
            header = program.rindex(b"\x7fELF", 0, program.index(SET_STACK_POINTER))
            first, count = struct.unpack_from("<Q12xH", program, header + SECTIONS_FIELD)
            for section in range(count):
                at = header + first + SECTION.size * section
                kind, offset, size = SECTION.unpack_from(program, at)
                if kind == ATTRIBUTES:
                    program[header + offset : header + offset + size] = b"\xff" * size

        run = self.expect(0, self.damaged(damage), "two-suspects", 0)
        self.assertEqual(run.launches[:2], (0, 0))
        self.assertGreater(run.launches[2], 1)
        [note] = run.notes
        self.assertIn("machine code could not be read", note)


if __name__ == "__main__":
    unittest.main()
