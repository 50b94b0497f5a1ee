"""Twins in child graphs, updated graphs and nodes that the device may update."""

import unittest

from runs import FOUND, Runs, lines_of

APPLY = lines_of("graphs.cu")("APPLY")
LAUNCHES = {"children": 3, "reordered": 1, "updatable": 1}


class Twins(Runs):
    def test_valid_graphs_run_their_twins(self):
        for scene, count in LAUNCHES.items():
            with self.subTest(scene):
                run = self.expect(0, "./graphs", scene)
                self.assertEqual((run.launches, run.notes), ((0, count, 0), []))

    def test_faults_are_found(self):
        for scene in LAUNCHES:
            with self.subTest(scene):
                run = self.expect(FOUND, "./graphs", scene, 1)
                self.assertEqual({f[:2] for f in run.findings}, {("out-of-bounds", APPLY)})

    def test_an_original_shares_its_variables_with_the_twins(self):
        self.assertEqual(self.expect(0, "./graphs", "without-twin").launches, (0, 2, 1))


if __name__ == "__main__":
    unittest.main()
