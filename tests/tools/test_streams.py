"""racecheck between launches. The template arguments are those that streams.cu lists."""

import re
import unittest

from runs import FOUND, Runs

QUIET, SAME_VALUE, CHUNKS, TILES, VALUES, VARIABLE, ATOMIC, LEGACY = range(8)


class Streams(Runs):
    def races(self, *options):
        run = self.expect(FOUND, "--tool", "racecheck", *options, "./streams")
        return {int(re.search(r"<(\d)>", record["kernel"])[1]) for record in run.records}

    def test_launches_that_nothing_orders(self):
        self.assertEqual(self.races(), {CHUNKS, TILES, VALUES, VARIABLE, ATOMIC, LEGACY})

    def test_writes_of_one_value_are_reported_on_request(self):
        self.assertEqual(self.races("--racecheck-same-value") - self.races(), {SAME_VALUE})


if __name__ == "__main__":
    unittest.main()
