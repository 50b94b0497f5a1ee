"""Host code that misuses CUDA's memory, and programs that our hooks must not disturb."""

import os
import signal
import unittest
from pathlib import Path

from runs import ASAN_OPTIONS, DEVICE, FOUND, Runs, lines_of

LINE = lines_of("host_side.cu")
MANAGED, LARGE, WITHOUT_KEYS = 1, 2, 4
SEALING_WAYS = [0, MANAGED] + [WITHOUT_KEYS, WITHOUT_KEYS | MANAGED] * (DEVICE == "gpu")

sees_faults = unittest.skipUnless(
    DEVICE == "gpu" or "ospke" in Path("/proc/cpuinfo").read_text().split(),
    "the CPU device needs protection keys",
)


class Scenes(Runs):
    def setUp(self):
        """The shim as it is shipped: one that is built with ASan leaves malloc alone."""
        os.environ.pop("ASAN_SHIM", None)
        super().setUp()

    def found(self, *scene, **variables):
        run = self.expect(FOUND, "./host_side", *scene, **variables)
        return [(r["kind"], r["access"], r["line"], r["object"]["kind"]) for r in run.records]


@sees_faults
class Faults(Scenes):
    def test_device_memory(self):
        expected = [
            ("wild-access", "write", "STORE"),
            ("wild-access", "write", "STORE"),
            ("use-after-free", "write", "STORE"),
            ("wild-access", "read", "LOAD"),
            ("wild-access", "read", "MEMCPY"),
            ("wild-access", "read", "LOAD"),
        ]
        for way, (kind, access, mark) in enumerate(expected):
            with self.subTest(way):
                found = self.found("touch-device", way)
                self.assertEqual(found, [(kind, access, LINE(mark), "device")])

    def test_freed_memory(self):
        for way in [*SEALING_WAYS, LARGE, LARGE | MANAGED]:
            with self.subTest(way):
                kind = "managed" if way & MANAGED else "pinned"
                found = self.found("touch-freed", way)
                self.assertEqual(found, [("use-after-free", "read", LINE("LOAD"), kind)])

    def test_an_access_in_the_quarantine_goes_ahead(self):
        self.assertEqual(self.expect(FOUND, "./host_side", "touch-freed").output, "read 1\n")

    def test_the_handler_runs_after_the_report(self):
        run = self.expect(FOUND, "./host_side", "fault-under-handler")
        expected = [("use-after-free", LINE("LOAD"), 1), ("wild-access", LINE("STORE"), 1)]
        self.assertEqual(run.findings, expected)
        self.assertIn('"exit_status":42', (self.folder / "log.jsonl").read_text().replace(" ", ""))


class ValidPrograms(Scenes):
    def test_sealed_pages_come_back(self):
        for way in SEALING_WAYS:
            self.expect(0, "./host_side", "recycle", way)

    def test_handlers_work_and_are_read_back(self):
        self.expect(0, "./host_side", "handlers")
        self.expect(0, "./host_side", "protect-pinned")

    def test_other_crashes_stay_as_they_are(self):
        for way in 0, 1:
            self.assertEqual(self.expect(-signal.SIGSEGV, "./host_side", "crash", way).records, [])


class Frees(Scenes):
    def test_the_c_library_gets_no_buffer(self):
        marks = {
            "FREE": "pinned",
            "DELETE": "managed",
            "FREE_DEVICE": "device",
            "REALLOC": "pinned",
        }
        expected = [("invalid-free", "free", LINE(mark), kind) for mark, kind in marks.items()]
        self.assertEqual(self.found("free-wrongly"), expected)


class CopyEnds(Scenes):
    def check_ends(self, **variables):
        self.expect(0, "./host_side", "copy-ends", **variables)
        records = self.expect(FOUND, "./host_side", "copy-ends", 1, **variables).records
        self.assertEqual({r["kind"] for r in records}, {"out-of-bounds"})
        self.assertEqual(
            [(r["access"], r["object"]["size"], r["offset"]) for r in records],
            [
                ("write", 21, 0),
                ("read", 2**20, 2**20 - 100),
                ("read", 3000, 2000),
                ("read", 1000, 0),
            ],
        )
        return records

    def test_blocks_of_malloc(self):
        self.assertEqual(self.check_ends()[0]["allocated"][0]["line"], LINE("MALLOC"))

    def test_a_busy_heap(self):
        self.expect(0, "./host_side", "churn")
        [found] = self.expect(FOUND, "./host_side", "churn", 1).records
        self.assertEqual(found["object"]["size"], 50000)

    def test_asan_is_asked(self):
        # The copy goes ahead, and ASan would end the program when the driver makes it.
        rules = self.folder / "asan.supp"
        rules.write_text("interceptor_name:process_vm_readv\n")
        options = f"{ASAN_OPTIONS}:replace_intrin=0:suppressions={rules}"
        asan = {"LD_PRELOAD": os.environ["ASAN_LIBRARY"], "ASAN_OPTIONS": options}
        self.check_ends(**asan)
        self.assertEqual(self.found("copy-freed", **asan)[0][0], "use-after-free")


if __name__ == "__main__":
    unittest.main()
