"""A user's tests, for test_pytest.py to run. Those with "faulty" in their names must fail."""

import ctypes
import subprocess
import unittest

import pytest

start_gather = ctypes.CDLL("./libgather.so").start_gather


@pytest.mark.parametrize(
    "index", [15, 16, 0, 20, 1], ids=["last", "faulty", "first", "faulty-again", "second"]
)
def test_gather(index):
    assert start_gather(index) == 0


def test_faulty_child():
    subprocess.run(["./gather", "16"], check=True)


def test_child():
    subprocess.run(["./gather", "15"], check=True)


def test_faulty_and_wrong():
    assert start_gather(16) == 1, "its own complaint"


def test_wrong():
    assert start_gather(15) == 1, "its own complaint"


@pytest.mark.xfail
def test_faulty_and_expected_to_fail():
    assert start_gather(16) == 1


@pytest.fixture
def bad_start():
    start_gather(16)


@pytest.fixture
def bad_end():
    yield
    start_gather(16)


def test_faulty_setup(bad_start):
    pass


def test_faulty_teardown(bad_end):
    pass


class Classic(unittest.TestCase):
    def test_faulty_method(self):
        self.assertEqual(start_gather(16), 0)

    def test_method(self):
        self.assertEqual(start_gather(15), 0)
