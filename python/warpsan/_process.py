"""Puts this process under warpsan, and talks to the shim that warpsan preloaded into it."""

from __future__ import annotations

import ctypes
import os
import secrets
import signal
import sys
from typing import NoReturn

from . import get_executable


def become_warpsan(arguments: list[str]) -> NoReturn:
    sys.stdout.flush()
    sys.stderr.flush()
    # Python ignores these, and the checked program would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    command = get_executable()
    os.execv(command, [command, *arguments])


class Scope:
    """The findings of this process, and of those that it starts from now on."""

    def __init__(self, shim: ctypes.CDLL) -> None:
        self._shim = shim
        number = secrets.randbits(62) + 1
        os.environ["WARPSAN_SCOPE"] = str(number)
        shim.warpsan_scope_enter(ctypes.c_uint64(number))

    @classmethod
    def enter(cls) -> Scope | None:
        """None if this process does not run under warpsan."""
        if "WARPSAN_RUN" not in os.environ:
            return None
        shim = ctypes.CDLL(None)
        return cls(shim) if hasattr(shim, "warpsan_scope_take") else None

    def take_report(self) -> str:
        """Waits for this process's kernels, and returns the errors since the last call, if any."""
        self._shim.warpsan_finish_work()
        text = ctypes.c_char_p()
        errors = self._shim.warpsan_scope_take(ctypes.byref(text))
        report = (text.value or b"").decode(errors="replace")
        self._shim.warpsan_scope_release(text)
        if errors < 0:
            raise ConnectionError("the warpsan process does not answer")
        return report if errors else ""
