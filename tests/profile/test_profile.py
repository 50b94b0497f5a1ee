"""Profiles the programs of scenes.py, and works out what each figure has to be."""

import json
import os
import random
import shutil
import signal
import subprocess
import sys
import tempfile
import unittest
from collections import OrderedDict
from html.parser import HTMLParser
from pathlib import Path

WARPSAN = os.environ["WARPSAN"]
SCENES = Path(__file__).with_name("scenes.py")
MIB = 1 << 20
MULTIPROCESSORS = 108


def warpsan_profile(*words):
    command = [WARPSAN, "profile", "--device", "cpu", *words]
    return subprocess.run(command, capture_output=True, errors="replace", check=False, timeout=120)


def scene(name, *arguments):
    return [sys.executable, "-S", SCENES, name, *map(json.dumps, arguments)]


class Page(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.attributes, self.text = set(), set(), ""
        self.feed(text)

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)
        self.attributes |= {name for name, _ in attrs}

    def handle_data(self, data):
        self.text += data + "\n"


class ProfileTest(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)

    def profile(self, *words, status=0):
        self.done = warpsan_profile("--json", self.folder / "p.json", *words)
        self.assertEqual(self.done.returncode, status, self.done.stderr)
        return json.loads((self.folder / "p.json").read_text())


class Allocations(ProfileTest):
    LARGE = 3 * MIB + 256

    def test_sizes_and_their_course(self):
        found = self.profile(*scene("sizes"))["allocations"]
        peak = 1000 + 4096 + self.LARGE
        self.assertEqual(found["total"], {"count": 6, "bytes": peak + 100 + 300 + 5000})
        self.assertEqual(found["peak"], {"count": 4, "bytes": peak})
        counts = {kind: tally["count"] for kind, tally in found["kinds"].items()}
        self.assertEqual(counts, {"device": 4, "managed": 1, "pinned": 1})
        sizes = found["sizes"]
        quantiles = [sizes[key] for key in ("smallest", "median", "largest")]
        self.assertEqual(quantiles, [100, 1000, self.LARGE])
        classes = [(c["up_to_bytes"], c["bytes"]) for c in sizes["classes"]]
        small = [(128, 100), (512, 300), (1024, 1000), (4096, 4096), (8192, 5000)]
        self.assertEqual(classes, [*small, (4 * MIB, self.LARGE)])
        course = [moment["bytes"] for moment in found["timeline"]]
        self.assertEqual(course, [1000, 5096, peak, 5096, 4096, 4196, 4496, 9496, 4496, 0])
        times = [moment["seconds"] for moment in found["timeline"]]
        self.assertEqual(times, sorted(times))
        self.assertRegex(self.done.stderr, r"most at once +4 +3\.0 MiB")

    def test_memory_that_schemes_add(self):
        """The peak has 1,000, 4,096 and LARGE bytes, of which cudaMalloc pads the first."""
        schemes = self.profile(*scene("sizes"))["schemes"]
        added = {(s["scheme"], s["options"]): s["added_bytes"] for s in schemes}
        self.assertEqual(added["lmi", ""], 4 * MIB - self.LARGE)
        self.assertEqual(added["gpuarmor", ""], 3 * 32)
        zones = 512 + 2048 + (3 * MIB // 2 + 256)
        pool = 1024 + 4096 + self.LARGE + zones
        self.assertEqual(added["gasan-128", ""], zones + pool // 128)
        self.assertEqual(added["gasan-256", ""], zones + pool // 256)
        self.assertEqual(added["gasan-128", "shadow=8"], zones + pool // 8)
        self.assertTrue(0 < added["default", ""] <= 4096, added)

    def test_a_long_course_is_thinned_but_keeps_its_peak(self):
        found = self.profile(*scene("churn", 1500, 777))["allocations"]
        self.assertEqual(found["total"]["count"], 1500)
        self.assertLessEqual(len(found["timeline"]), 1000)
        self.assertEqual(max(moment["bytes"] for moment in found["timeline"]), MIB)

    def test_pool_blocks_are_counted_apart(self):
        found = self.profile(*scene("pool"))
        self.assertEqual(found["allocations"]["total"], {"count": 2, "bytes": 4096 + 256})
        course = found["pool_blocks"]["timeline"]
        self.assertEqual([moment["bytes"] for moment in course], [100, 800, 700, 0])
        self.assertLess(course[-1]["seconds"], found["allocations"]["timeline"][2]["seconds"])

    def test_a_crash_loses_nothing(self):
        found = self.profile(*scene("crash"), status=-signal.SIGKILL)["allocations"]
        self.assertEqual(found["total"], {"count": 1, "bytes": 1024})

    def test_a_child_counts_while_it_lives(self):
        found = self.profile(*scene("children"))["allocations"]
        course = [moment["bytes"] for moment in found["timeline"]]
        self.assertEqual(course, [256, 1280, 256, 1280, 256, 0])


def simulate(lookups, entries, costs):
    """One buffer of GPUArmor's. A look-up names an allocation, and says whether a miss searches."""
    held, hits, loads = OrderedDict(), 0, {"list": 0, "tree": 0, "table": 0}
    for allocation, searches in lookups:
        if held.pop(allocation, False):
            hits += 1
        else:
            for structure in loads:
                loads[structure] += costs[allocation][structure] if searches else 1
        held[allocation] = True
        if len(held) > entries:
            held.popitem(last=False)
    return {"entries": entries, "hits": hits, "loads": loads}


def search_costs(bases):
    def depth(ordered, base):
        middle = len(ordered) // 2
        if ordered[middle] == base:
            return 1
        return 1 + depth(
            ordered[:middle] if base < ordered[middle] else ordered[middle + 1 :], base
        )

    ordered = sorted(bases)
    return [{"list": i + 1, "tree": depth(ordered, b), "table": 1} for i, b in enumerate(bases)]


class Trace(ProfileTest):
    def trace(self, *words):
        return self.profile(*scene(*words))["trace"]

    def test_accesses_and_hints(self):
        trace = self.trace("mix", 2)
        threads, guarded = 2 * 3 * 40, 2 * 3 * 5
        self.assertEqual(trace["launches"], 2)
        self.assertEqual(trace["instructions"], 16 * threads + guarded)
        self.assertEqual(trace["hinted_instructions"], 3 * threads)
        wanted = {
            "global": (threads, threads, guarded),
            "shared": (threads, threads, 0),
            "local": (0, threads, 0),
            "constant": (threads, 0, 0),
        }
        for space, counts in wanted.items():
            fields = zip(("reads", "writes", "atomics"), counts, strict=True)
            self.assertEqual(trace["accesses"][space], dict(fields, bytes=4 * sum(counts)))
        self.assertEqual([kernel["kernel"] for kernel in trace["kernels"]], ["mix(int*)"])
        self.assertIn("not cycle times", self.done.stderr)

    def test_roots_follow_each_kind_of_merge(self):
        roots = self.trace("two_pointers", "choose", 40, 7)["roots"]
        wanted = {"base": 3 * 7, "interior": 3 * 33, "address": 40, "unallocated": 40}
        self.assertEqual(roots, wanted)

    def test_roots_follow_pointers_that_change_places(self):
        roots = self.trace("two_pointers", "swap", 1, 5)["roots"]
        self.assertEqual(roots, {"base": 3, "interior": 2, "address": 0, "unallocated": 0})

    def test_each_call_has_its_own_roots(self):
        roots = self.trace("recurse", 3)["roots"]
        self.assertEqual(roots, {"base": 2, "interior": 6, "address": 0, "unallocated": 0})

    def check_lookaside(self, count, order, blocks):
        trace = self.trace("walk", count, order, blocks)
        costs = search_costs(json.loads(self.done.stdout))
        by_root, by_address = [(count, True)], []
        for i in order:
            by_root += [(count, False), (i, True), (i, False)]
            by_address += [(count, True), (i, True)]
        modes = {"gpuarmor": [*by_root, (count, False)]}
        modes["gpuarmor-hwonly"] = [*by_address, (count, True)]
        shares = [len(range(i, blocks, MULTIPROCESSORS)) for i in range(MULTIPROCESSORS)]
        for mode, lookups in modes.items():
            self.assertEqual(trace["lookaside"][mode]["lookups"], blocks * len(lookups))
            for entries, found in enumerate(trace["lookaside"][mode]["buffers"]):
                each = [simulate(lookups * share, entries, costs) for share in shares]
                loads = {key: sum(one["loads"][key] for one in each) for key in found["loads"]}
                wanted = {"entries": entries, "hits": sum(one["hits"] for one in each)}
                self.assertEqual(found, wanted | {"loads": loads}, mode)
            self.assertEqual(entries, 32)
        return trace

    def test_lookaside_agrees_with_a_plain_simulation(self):
        chance = random.Random(1)
        self.check_lookaside(50, [chance.randrange(40) for _ in range(400)], 1)

    def test_each_multiprocessor_has_its_own_lookaside(self):
        self.check_lookaside(3, [0, 1, 2], MULTIPROCESSORS + 5)

    def test_working_set(self):
        """Three buffers in turn, and later two others; the list of pointers is always in use."""
        trace = self.check_lookaside(9, [0, 1, 2] * 3 + [3, 4] * 3, 1)
        keys = ("live_allocations", "touched_allocations", "working_set")
        self.assertEqual([trace[key] for key in keys], [10, 6, 4])

    def test_a_huge_working_set_is_marked(self):
        self.assertEqual(self.trace("walk", 300, [*range(300), 0], 1)["working_set"], 256)
        self.assertRegex(self.done.stderr, r"working set +256\+")

    def test_a_launch_sees_the_allocations_of_its_call(self):
        mix = next(k for k in self.trace("late_launch")["kernels"] if k["symbol"] == "_Z3mixPi")
        self.assertEqual((mix["live_allocations"], mix["roots"]["base"]), (2, 3))


class Command(ProfileTest):
    def test_a_program_without_cuda_keeps_its_status_and_output(self):
        found = self.profile("sh", "-c", "echo out; exit 7", status=7)
        self.assertEqual(found["allocations"]["total"]["count"], 0)
        self.assertEqual(self.done.stdout, "out\n")
        self.assertIn("allocated nothing", self.done.stderr)

    def test_no_trace(self):
        self.assertNotIn("trace", self.profile("--no-trace", *scene("mix", 1)))

    def test_the_page_stands_alone_and_names_stay_text(self):
        name = "<script src=x>&\"'"
        program = bytes(self.folder) + f"/{name}\x1b[2J".encode() + b"\xff"
        os.symlink(shutil.which("env"), program)
        command = [program, *scene("mix", 1)]
        self.profile(f"--html={self.folder}/p.html", *command)
        self.assertNotIn("\x1b", self.done.stderr)
        page = Page((self.folder / "p.html").read_text())
        self.assertLessEqual({"svg", "table", "path", "rect"}, page.tags)
        self.assertFalse({"script", "link", "img"} & page.tags)
        self.assertFalse({"src", "href"} & page.attributes)
        for text in (name, "mix(int*)", "not cycle times"):
            self.assertIn(text, page.text)

    def test_bad_usage_runs_nothing_and_spares_old_files(self):
        old, mark = self.folder / "old", self.folder / "ran"
        kept = '{"type":"profile"}'
        old.write_text(kept)
        for words, message in [
            (["--html", self.folder / "no/page"], "cannot write"),
            (["--html", self.folder], "Is a directory"),
            (["--html", old], "named for two reports"),
            (["--html="], "needs a value"),
            (["--scheme", "lmi"], "unknown option --scheme"),
        ]:
            done = warpsan_profile("--json", old, *words, "touch", mark)
            self.assertEqual(done.returncode, 2)
            self.assertIn(message, done.stderr)
        self.assertEqual(warpsan_profile("--json", old, self.folder / "absent").returncode, 2)
        self.assertEqual((old.read_text(), mark.exists()), (kept, False))

    def test_one_failed_output_does_not_cost_the_others(self):
        found = self.profile("--text", "/dev/full", "true", status=2)
        self.assertEqual(found["type"], "profile")
        self.assertIn("cannot write /dev/full", self.done.stderr)


if __name__ == "__main__":
    unittest.main()
