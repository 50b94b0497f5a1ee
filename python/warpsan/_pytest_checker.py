"""The part of the pytest plugin that works under warpsan: one in each process that runs tests."""

from __future__ import annotations

import re
from collections.abc import Generator
from typing import Any

import pytest

from ._process import Scope


def without_margin(report: str) -> str:
    """So that tools which count warpsan's own lines do not count these again."""
    return re.sub(r"(?m)^========= ?", "", report).strip()


def fail(item: pytest.Item, report: pytest.TestReport, text: str) -> None:
    """Also a test that was skipped or expected to fail: warpsan's exit status will say the same."""
    if report.failed and hasattr(report.longrepr, "addsection"):
        report.longrepr.addsection("warpsan", text)  # type: ignore[union-attr]
        return
    if report.failed:
        text += f"\n\n{report.longreprtext}"
    try:
        pytest.fail(text, pytrace=False)
    except pytest.fail.Exception:
        report.longrepr = item.repr_failure(pytest.ExceptionInfo.from_current())
    report.outcome = "failed"
    vars(report).pop("wasxfail", None)


class Checker:
    def __init__(self, scope: Scope) -> None:
        self.scope = scope

    @classmethod
    def register(cls, config: pytest.Config) -> None:
        scope = Scope.enter()
        if scope:
            config.pluginmanager.register(cls(scope), "warpsan-checker")
        elif config.getoption("warpsan"):
            raise pytest.UsageError(
                "--warpsan: WARPSAN_RUN is set, but warpsan is not loaded; was LD_PRELOAD changed?"
            )

    def take_report(self) -> str:
        try:
            return without_margin(self.scope.take_report())
        except ConnectionError as error:
            return f"this test could not be checked: {error}"

    def pytest_report_header(self) -> str:
        return "warpsan: a test that causes a CUDA memory error fails"

    def pytest_collection_finish(self) -> None:
        """No test caused what imports did. warpsan reports that by itself."""
        self.take_report()

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_makereport(self, item: pytest.Item) -> Generator[None, Any, None]:
        """Follows a test's set-up, its call and its teardown."""
        outcome = yield
        if text := self.take_report():
            fail(item, outcome.get_result(), text)
