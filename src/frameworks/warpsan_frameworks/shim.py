"""Calls into warpsan's preloaded library."""

import ctypes
import os

_library = ctypes.CDLL(None)


def is_loaded() -> bool:
    """False in a child process that kept PYTHONPATH but lost LD_PRELOAD."""
    return hasattr(_library, "warpsan_note_setting")


def note(text: str) -> None:
    _library.warpsan_note(os.fsencode(text))


def note_not_adjusted(what: str, error: Exception) -> None:
    note(f"{what} could not be adjusted, so less of it is checked ({error!r})")


def note_setting(name: str, value: str) -> None:
    _library.warpsan_note_setting(os.fsencode(name), os.fsencode(value))


def attach_torch() -> None:
    _library.warpsan_attach_torch()


def is_capturing() -> bool:
    return bool(_library.warpsan_is_capturing())
