"""Fails each test during which warpsan finds an error. Outside warpsan it only adds its options."""

from __future__ import annotations

import os
import shlex
import sys
from collections.abc import Generator
from typing import Any

import pytest


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("warpsan", "CUDA memory checking")
    group.addoption(
        "--warpsan",
        action="store_true",
        help="run under warpsan, and fail each test that causes a CUDA memory error",
    )
    group.addoption(
        "--warpsan-options",
        default="",
        metavar="OPTIONS",
        help='for the run that --warpsan starts, as in --warpsan-options="--device cpu"',
    )


def restart_under_warpsan(config: pytest.Config) -> None:
    from ._process import become_warpsan

    if list(config.invocation_params.args) != sys.argv[1:]:
        raise pytest.UsageError(
            "--warpsan cannot restart a program that calls pytest.main; run it under warpsan"
        )
    try:
        options = shlex.split(config.known_args_namespace.warpsan_options)
        become_warpsan([*options, "--", sys.executable, *sys.orig_argv[1:]])
    except (OSError, ValueError) as error:
        raise pytest.UsageError(f"--warpsan: {error}") from error


@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_load_initial_conftests(early_config: pytest.Config) -> Generator[None, Any, None]:
    """Comes before output is captured, and before a conftest.py can start CUDA."""
    if early_config.known_args_namespace.warpsan and "WARPSAN_RUN" not in os.environ:
        restart_under_warpsan(early_config)
    yield


def pytest_configure(config: pytest.Config) -> None:
    if "WARPSAN_RUN" in os.environ or config.getoption("warpsan"):
        from ._pytest_checker import Checker

        Checker.register(config)
