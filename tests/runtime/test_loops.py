"""A loop that is tested as a whole drops and counts the very accesses that single tests would."""

import unittest

from runs import FOUND, Runs, lines_of

line = lines_of("loops.cu")
ARRAYS, LENGTH = 45, 70
SHORT, FREED, MISALIGNED, NULL_ENTRY = range(1, 5)


class Loops(Runs):
    def check(self, scene, fault, total, *findings):
        for options in [], ["--disable", "loop-checks"]:
            with self.subTest(scene=scene, fault=fault, options=options):
                run = self.expect(FOUND if findings else 0, *options, "./loops", scene, fault)
                self.assertEqual(run.output, f"{total}\n" if total else "")
                self.assertCountEqual(run.findings, findings)

    def test_pointers_from_a_table(self):
        for scene, total in ("sum", ARRAYS * LENGTH), ("staggered", ARRAYS * LENGTH - LENGTH // 2):
            self.check(scene, 0, total)
            self.check(scene, SHORT, total - 3, ("out-of-bounds", line("ADD"), 3))
            for fault, kind in (
                (FREED, "use-after-free"),
                (MISALIGNED, "misaligned"),
                (NULL_ENTRY, "wild-access"),
            ):
                self.check(scene, fault, total - LENGTH, (kind, line("ADD"), LENGTH))

    def test_stores_through_a_table(self):
        total = 2 * ARRAYS * (LENGTH - 3)
        self.check("copy", 0, total)
        self.check("copy", SHORT, total, ("out-of-bounds", line("COPY"), 3))
        self.check("below", 0, None, ("out-of-bounds", line("COPY"), ARRAYS))

    def test_a_loop_that_changes_its_table(self):
        self.check("rewritten", 0, 5, ("out-of-bounds", line("RELINKED"), ARRAYS - 10))

    def test_indices_from_a_table(self):
        self.check("gather", 0, 2 * ARRAYS)
        self.check("gather", 1, 2 * ARRAYS - 2, ("out-of-bounds", line("CHOSEN"), 2))


if __name__ == "__main__":
    unittest.main()
