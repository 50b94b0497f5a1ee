"""Whole runs that share the twin cache. tests/cache has the cache by itself."""

import stat
import unittest

from common import BUILD, FAULT_PLACE, FOUND, InFolder


class Cache(InFolder):
    def start_run(self, *options, index="16", **variables):
        command = [BUILD / "bin/warpsan", "--device=cpu", *options, "./gather", index]
        return self.start(*command, **variables)

    def expect_finding(self, process):
        output = self.finish(process, FOUND)
        self.assertIn(FAULT_PLACE, output)
        self.assertIn("1 checked, 0 guarded", output)
        return output

    def twins(self, name):
        return {path.name: path.read_bytes() for path in (self.folder / name).iterdir()}

    def test_the_default_folder_is_private(self):
        self.expect_finding(self.start_run())
        cache = self.folder / ".cache/warpsan"
        modes = [stat.S_IMODE(path.stat().st_mode) for path in (cache, *cache.iterdir())]
        self.assertEqual(modes, [0o700, 0o600])

    def test_a_default_folder_that_cannot_be_made_costs_a_note(self):
        output = self.expect_finding(self.start_run(XDG_CACHE_HOME=self.folder / "gather"))
        self.assertIn("not kept", output)

    def test_runs_that_start_together_share_one_twin(self):
        for process in [self.start_run("--cache-dir=together") for _ in range(6)]:
            self.expect_finding(process)
        self.assertEqual(len(self.twins("together")), 1)

    def test_what_shapes_a_twin_selects_it(self):
        """A folder that other settings filled serves each as an empty one would."""
        settings = ["--scheme=default", "--proofs=off"]
        settings += [f"--scheme={name}" for name in ("cusafe", "lmi", "gpuarmor", "gasan-128")]
        expected = {}
        for number, setting in enumerate(settings):
            for folder in (f"alone-{number}", "shared"):
                self.finish(self.start_run(setting, f"--cache-dir={folder}", index="15"))
            [(name, code)] = self.twins(f"alone-{number}").items()
            self.assertEqual(expected.setdefault(name, code), code)
        self.assertEqual(self.twins("shared"), expected)
        self.assertGreaterEqual(len(expected), 5)

    def test_the_size_option_bounds_the_folder(self):
        cache = self.folder / "small"
        cache.mkdir()
        for number in range(8):
            (cache / f"{number:032x}.twin").write_bytes(bytes(1 << 18))
        self.expect_finding(self.start_run("--cache-dir=small", "--cache-size=1"))
        sizes = [len(code) for code in self.twins("small").values()]
        self.assertLessEqual(sum(sizes), 1 << 20)
        self.assertEqual(sizes.count(1 << 18), len(sizes) - 1)


if __name__ == "__main__":
    unittest.main()
