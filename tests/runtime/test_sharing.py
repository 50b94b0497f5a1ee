"""Several processes: CUDA IPC, fork and exec."""

import importlib.util
import subprocess
import sys
import unittest

from runs import FOUND, HERE, Runs, lines_of, on_gpu

ADD = lines_of("sharing.cu")("ADD")


class Handles(Runs):
    def test_a_peer_shares_the_buffer(self):
        for scene in "small", "large":
            run = self.expect(0, "./sharing", scene, 0, WARPSAN_SELF_CHECK="1")
            self.assertEqual(run.launches, (0, 1, 0))
            self.assertEqual(run.notes, ["the allocator passed its self-check"])

    def test_a_peer_has_exact_bounds(self):
        for scene, size in ("small", 4000), ("large", 4000000):
            run = self.expect(FOUND, "./sharing", scene, 1)
            self.assertEqual(run.findings, [("out-of-bounds", ADD, 1)] * 2)
            self.assertEqual(
                {(r["object"]["size"], r["offset"]) for r in run.records}, {(size, size)}
            )

    def test_a_peer_in_another_network_namespace(self):
        if subprocess.run("unshare -rn true", shell=True, capture_output=True).returncode:
            self.skipTest("this system gives users no namespaces")
        run = self.expect(0, "./sharing", "small", 0, PEER_HAS_OWN_NETWORK="1")
        self.assertEqual((run.launches, run.notes), ((0, 1, 0), []))

    def test_use_after_close(self):
        run = self.expect(FOUND, "./sharing", "after-close")
        self.assertEqual(run.findings, [("use-after-free", ADD, 1)] * 2)

    def test_the_handle_of_a_freed_buffer_is_refused(self):
        run = self.expect(0, "./sharing", "freed")
        self.assertIn("its buffer has been freed", run.notes[0])

    @on_gpu
    def test_the_drivers_own_handles(self):
        driver = "--allocator", "driver"
        self.assertEqual(self.expect(0, *driver, "./sharing", "small", 0).notes, [])
        run = self.expect(FOUND, *driver, "./sharing", "small", 100)
        self.assertEqual(run.findings, [("out-of-bounds", ADD, 1)] * 2)


class Forks(Runs):
    def test_children_neither_hang_nor_disturb_the_parent(self):
        self.assertEqual(self.expect(0, "./sharing", "forks", 0).notes, [])

    def test_children_neither_take_nor_repeat_its_findings(self):
        run = self.expect(FOUND, "./sharing", "forks", 1)
        self.assertEqual(run.findings, [("out-of-bounds", ADD, 30)] * 2)


@on_gpu
@unittest.skipUnless(importlib.util.find_spec("torch"), "it needs PyTorch")
class Torch(Runs):
    def test_shared_tensors_and_nccl(self):
        for arguments in ["tensors"], ["nccl", 2]:
            run = self.expect(0, sys.executable, HERE / "torch_sharing.py", *arguments)
            self.assertEqual(run.output.split()[-1], "passed")


if __name__ == "__main__":
    unittest.main()
