"""What each scheme finds and misses, against its paper: test_schemes.py DEVICE WARPSAN NVCC SCENES.

The cases are those of tests/cases/run, built as its scorer builds them.
"""

import json
import os
import re
import runpy
import subprocess
import sys
import tempfile
import unittest
from argparse import Namespace
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path

DEVICE, WARPSAN, NVCC, SCENES = sys.argv[1:5]
CASES = Path(__file__).resolve().parents[1] / "cases"
SCORER = runpy.run_path(str(CASES / "score"))
PAPERS = ["cusafe", "lmi", "gpuarmor", "gasan-256"]
VARIANTS = [
    *PAPERS,
    "cusafe no-recurring no-neighbouring no-loop",
    "lmi liveness",
    "lmi page-invalidation",
    "gpuarmor structure=list",
    "gpuarmor structure=table",
    "gpuarmor-hwonly",
    "gasan-128",
    "gasan-128 shadow=8",
]


def flags(scheme):
    name, *options = scheme.split()
    return ["--scheme", name, *(f"--scheme-option={option}" for option in options)]


class Run:
    def __init__(self, scheme, *command, **environment):
        with tempfile.NamedTemporaryFile("r") as log:
            done = subprocess.run(
                [WARPSAN, "--device", DEVICE, "--json", log.name, "--list-kernels"]
                + flags(scheme)
                + [str(word) for word in command],
                capture_output=True,
                text=True,
                timeout=300,
                env=os.environ | environment,
            )
            records = [json.loads(line) for line in log]
        self.status, self.output, self.text = done.returncode, done.stdout, done.stderr
        self.summary = records[-1]
        self.kernels = [record for record in records if record["type"] == "kernel"]
        # A device fault is the hardware's find.
        self.findings = [
            record
            for record in records
            if record["type"] == "finding" and record["kind"] != "device-fault"
        ]


@cache
def built(name):
    case = SCORER["Case"](CASES / "run" / f"{name}.cu", CASES / "run")
    SCORER["CACHE"].mkdir(exist_ok=True)
    how = Namespace(peer=True, nvcc=NVCC, device=DEVICE, warpsan=WARPSAN, machine_code=False)
    return case, SCORER["build"](case, how)


def cases(*patterns):
    """Those that can run here, among the names that the patterns match."""
    names = []
    for pattern in patterns:
        paths = sorted((CASES / "run").glob(f"{pattern}.cu"))
        assert paths, pattern
        names += [
            f"{path.parent.name}/{path.stem}"
            for path in paths
            if DEVICE == "gpu" or "gpu" not in SCORER["Case"](path, CASES / "run").needs
        ]
    return names


def each(function, items):
    with ThreadPoolExecutor(min(os.cpu_count(), 8)) as pool:
        return list(pool.map(function, items))


class SchemeTest(unittest.TestCase):
    scheme = ""

    def outcomes(self, patterns, scheme):
        def outcome(name):
            case, program = built(name)
            run = Run(scheme or self.scheme, program, "bug")
            if not run.findings:
                return name, "missed"
            first = run.findings[0]
            is_right = first["kind"] == case.kind and first["line"] in case.lines
            return name, "found" if is_right and run.status == 66 else run.text

        return each(outcome, cases(*patterns))

    def finds(self, *patterns, scheme=""):
        self.assertEqual([o for o in self.outcomes(patterns, scheme) if o[1] != "found"], [])

    def misses(self, *patterns, scheme=""):
        self.assertEqual([o for o in self.outcomes(patterns, scheme) if o[1] != "missed"], [])

    def allows(self, *scene, scheme=""):
        run = Run(scheme or self.scheme, SCENES, *scene)
        self.assertEqual(run.status, 0, f"{scene}: {run.text}")
        return run

    def stops(self, *scene, scheme=""):
        run = Run(scheme or self.scheme, SCENES, *scene)
        self.assertEqual([f["kind"] for f in run.findings], ["out-of-bounds"], f"{scene}")
        self.assertEqual(Path(run.findings[0]["file"]).name, "scenes.cu")
        return run

    def ends_at(self, scene, count, end, scheme=""):
        self.allows(scene, count, end - 1, scheme=scheme)
        self.stops(scene, count, end, scheme=scheme)


class Cusafe(SchemeTest):
    scheme = "cusafe"

    def test_every_category_of_table_3(self):
        self.finds("global/one_past_end", "global/underflow", "global/far_into_live_buffer")
        self.finds("global/pointer_from_table", "local/*adjacent", "local/beyond_stack")
        self.finds("local/alloca", "local/escaped_through_memory", "shared/static_*")
        self.finds("use-after-free/global_*", "use-after-scope/*_original")
        self.finds("use-after-scope/*_copied", "free/invalid_*_host", "free/double_*_host")

    def test_the_limits_that_the_paper_states(self):
        self.misses("use-after-scope/delayed_32_calls", "shared/beyond_dynamic_size")
        self.misses("heap/adjacent", "use-after-free/heap_immediate_original")

    def test_bounds_are_exact(self):
        self.ends_at("global", 300, 300)
        self.ends_at("global", 3 << 20, 3 << 20)
        for scene in ["shared", "shared-callee", "either", "stack", "stack-callee"]:
            self.ends_at(scene, 300, 300)

    def test_a_front_end_gives_it_the_exact_size_of_a_stack_object(self):
        case = SCORER["Case"](CASES / "run/local/in_frame_padding.cu", CASES / "run")
        if subprocess.run([WARPSAN, "cc", "--version"], capture_output=True).returncode:
            self.skipTest("warpsan cc is not built")
        how = Namespace(
            peer=None, exact=True, prebuilt=None, warpsan=WARPSAN, device=DEVICE, machine_code=False
        )
        program = SCORER["build"](case, how)
        self.assertEqual([f["line"] for f in Run("cusafe", program, "bug").findings], case.lines)
        self.assertEqual(Run("cusafe", program, "ok").status, 0)
        self.assertEqual(Run("lmi", program, "bug").findings, [])

    def kept_checks(self, option, *scene):
        return self.allows(*scene, scheme=f"cusafe {option}").kernels[0]["unproved_sites"]

    def test_each_optimisation_removes_checks_and_no_find(self):
        for option, scene, with_it, without in [
            ("no-recurring", "recurring", 1, 2),
            ("no-neighbouring", "neighbours", 3, 5),
        ]:
            self.assertEqual(self.kept_checks("", scene, 100, 0), with_it)
            self.assertEqual(self.kept_checks(option, scene, 100, 0), without)
        self.ends_at("recurring", 100, 100)
        self.ends_at("neighbours", 100, 97)
        self.stops("neighbours", 100, -1)
        hoisted = self.kept_checks("no-loop", "loops", 9, 8) - self.kept_checks("", "loops", 9, 8)
        self.assertGreaterEqual(hoisted, 6)

    def test_hoisted_checks_are_exact(self):
        for count in [1, 2, 7, 8, 100]:
            self.allows("loops", count, count - 1)
        for shape in range(7):
            self.stops(f"loop{shape}", 99, 99)


class Lmi(SchemeTest):
    scheme = "lmi"

    def test_misses_the_padding_and_finds_what_leaves_it(self):
        self.misses("global/one_past_end", "heap/adjacent", "local/single_adjacent")
        self.misses("shared/static_single", "field/*")
        self.ends_at("global", 1, 256)
        for scene in ["global", "heap", "stack", "stack-callee", "shared", "shared-callee"]:
            self.ends_at(scene, 300, 512)
        self.finds("global/far_into_live_buffer", "global/underflow", "heap/non_adjacent")
        self.finds("local/cross_frame_non_adjacent", "shared/beyond_dynamic_size")

    def test_invalidates_the_pointer_but_not_its_copies(self):
        self.finds("use-after-free/*_original", "use-after-scope/*_original")
        self.misses("use-after-free/*_copied", "use-after-scope/*_copied")

    def test_liveness_tracking_finds_the_copies(self):
        self.finds("use-after-free/global_*_copied", scheme="lmi liveness")
        self.finds("use-after-free/heap_immediate_copied", scheme="lmi liveness")

    def test_bad_frees(self):
        self.finds("free/double_immediate_*", "free/invalid_interior_*")


class GpuArmor(SchemeTest):
    scheme = "gpuarmor"

    def test_table_4(self):
        for scheme in ["gpuarmor", "gpuarmor-hwonly"]:
            self.ends_at("global", 256, 256, scheme=scheme)
            self.stops("jump", 1000, 0, scheme=scheme)
            self.finds("use-after-free/global_*", scheme=scheme)
            self.misses("field/*", scheme=scheme)

    def test_only_roots_find_a_jump_that_lands_with_the_right_tag(self):
        self.finds("global/far_into_live_buffer")
        self.misses("global/far_into_live_buffer", scheme="gpuarmor-hwonly")

    def test_only_the_compiler_knows_variables(self):
        self.finds("shared/static_*", "local/in_frame_adjacent")
        self.ends_at("either", 300, 300)
        self.ends_at("either", 1000, 1000)
        self.misses("shared/static_single", "local/in_frame_adjacent", scheme="gpuarmor-hwonly")

    def test_each_structure_holds_more_buffers_than_there_are_tags(self):
        for structure in ["list", "tree", "table"]:
            scheme = f"gpuarmor structure={structure}"
            self.assertNotIn("false alarm", self.allows("many", 201, 9, scheme=scheme).text)
            self.stops("many", 201, 10, scheme=scheme)


class Gasan(SchemeTest):
    scheme = "gasan-128"

    def test_each_encoding_is_exact_but_for_one_byte(self):
        for scheme in ["gasan-128", "gasan-256", "gasan-128 shadow=8"]:
            self.ends_at("global", 300, 300, scheme=scheme)
            self.ends_at("global", 257, 257 + (scheme == "gasan-256"), scheme=scheme)
            self.finds("global/underflow", "global/vector_tail", scheme=scheme)

    def test_misses_a_jump_into_a_live_buffer(self):
        self.misses("global/far_into_live_buffer")
        self.allows("jump", 1000, 0)

    def test_red_zones_scale(self):
        self.stops("global", 4096, 4096 + 8191)
        self.allows("global", 4096, 4096 + 8192)
        self.allows("global", 4096, 4096 + 256, scheme="gasan-128 red-zone-percent=0")

    def test_misses_all_shared_memory_and_says_so(self):
        self.misses("shared/static_*", "shared/beyond_*", "local/single_adjacent", "heap/adjacent")
        run = self.allows("shared", 300, 0)
        self.assertEqual(run.summary["launches"]["partial"], 1)
        self.assertIn("to shared memory", run.text)

    def test_freed_memory_is_found_until_it_is_reused(self):
        self.finds("use-after-free/global_immediate_*")
        self.misses("use-after-free/global_delayed_*")


class All(SchemeTest):
    def test_valid_programs_keep_their_results(self):
        def failure(job):
            run = Run(job[0], built(job[1])[1], "ok")
            return job if run.status or run.summary["launches"]["guarded"] else None

        names = cases("clean/*", "local/*", "shared/cp_async_*", "global/wmma_edge_tile")
        each(built, names)
        jobs = [(scheme, name) for scheme in PAPERS for name in names]
        self.assertEqual([job for job in each(failure, jobs) if job], [])

    def test_printf_sees_no_tags(self):
        for scheme in VARIANTS:
            run = self.allows("print", 1, 0, scheme=scheme)
            self.assertEqual(run.output, "1% ok   2.5 ffffffffffffffff  ok 4 ok\n")

    def test_poison_is_reported_only_at_an_access(self):
        for scheme in ["cusafe", "lmi"]:
            self.assertNotIn("false alarm", self.allows("wander", 8, -1, scheme=scheme).text)
            self.stops("wander", 8, 0, scheme=scheme)
            # It sticks, so the paper would stop this valid access too.
            self.assertIn("false alarm", self.allows("wander", 8, 1, scheme=scheme).text)

    def test_nothing_is_proved_or_checked_on_the_host(self):
        for scheme in PAPERS:
            run = self.allows("global", 8, 0, scheme=scheme)
            self.assertEqual(run.summary["scheme"], scheme)
            self.assertEqual(run.summary["launches"]["proved"], 0)
            self.misses("api/memcpy_past_end", "streams/use_before_alloc", scheme=scheme)

    def test_other_memory_counts_as_partial(self):
        for scheme in PAPERS:
            run = Run(scheme, built("global/managed")[1], "ok")
            self.assertEqual(run.summary["launches"]["partial"], run.summary["launches"]["checked"])

    @unittest.skipUnless(DEVICE == "cpu", "it would fill the GPU")
    def test_a_buffer_without_room_for_its_padding_goes_unchecked(self):
        for scheme in ["lmi", "gasan-128"]:
            run = Run(scheme, SCENES, "loop0", 9 << 20, 0, WARPSAN_CPU_MEMORY_MIB="70")
            self.assertEqual((run.status, run.summary["launches"]["partial"]), (0, 1), run.text)

    def test_the_printed_ptx_assembles(self):
        def failure(job):
            command = [WARPSAN, "ptx", *flags(job[0]), job[1]]
            text = subprocess.run(command, capture_output=True, text=True, check=True).stdout
            self.assertIn("__scheme_alarm", text)
            for module in re.split(r"^(?=\.version )", text, flags=re.M)[1:]:
                arch = re.search(r"\.target (\w+)", module).group(1)
                ptxas = [os.environ["PTXAS"], f"-arch={arch}", "-O0", "-c", "-", "-o", os.devnull]
                done = subprocess.run(ptxas, input=module, capture_output=True, text=True)
                if done.returncode:
                    return job, done.stderr
            return None

        names = ["local/alloca", "use-after-scope/delayed_original", "shared/cluster_peer"]
        names += ["global/bulk_copy", "global/wmma_edge_tile"]
        jobs = [(scheme, SCENES) for scheme in VARIANTS]
        jobs += [(scheme, built(name)[1]) for scheme in PAPERS for name in names]
        self.assertEqual([job for job in each(failure, jobs) if job], [])


if __name__ == "__main__":
    unittest.main(argv=[sys.argv[0], *sys.argv[5:]])
