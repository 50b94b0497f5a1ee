"""Takes the gaps that warpsan leaves between tensors out of PyTorch's memory statistics."""

from __future__ import annotations

import ctypes
import functools
from collections.abc import Callable
from types import ModuleType
from typing import Any

_library = ctypes.CDLL(None)

# In the order of warpsan_torch_gaps.
_POOLS = ("all", "small_pool", "large_pool")
_FIELDS = ("current", "peak", "allocated", "freed")
_STATISTICS = ("allocated_bytes", "active_bytes", "requested_bytes")


def _subtract_gaps(device: int, statistics: Any) -> None:
    excess = (ctypes.c_int64 * len(_FIELDS) * len(_POOLS))()
    _library.warpsan_torch_gaps(device, excess)
    for name in _STATISTICS:
        for p, pool in enumerate(_POOLS):
            values = statistics.get(name, {}).get(pool, {})
            for f, field in enumerate(_FIELDS):
                if field in values:
                    values[field] -= excess[p][f]


def _reset_peaks(device: int, _: Any) -> None:
    _library.warpsan_torch_reset_gaps(device, True)


def _reset_sums(device: int, _: Any) -> None:
    _library.warpsan_torch_reset_gaps(device, False)


_SEQUELS = {
    "_cuda_memoryStats": _subtract_gaps,
    "_cuda_resetPeakMemoryStats": _reset_peaks,
    "_cuda_resetAccumulatedMemoryStats": _reset_sums,
    "_accelerator_getDeviceStats": _subtract_gaps,
    "_accelerator_resetPeakStats": _reset_peaks,
    "_accelerator_resetAccumulatedStats": _reset_sums,
}


def _followed_by(sequel: Callable[[int, Any], None], real: Any) -> Any:
    @functools.wraps(real)
    def both(*arguments: Any) -> Any:
        result = real(*arguments)
        if arguments and isinstance(arguments[0], int):
            sequel(arguments[0], result)
        return result

    return both


def hide_gaps(torch: ModuleType) -> None:
    for name, sequel in _SEQUELS.items():
        if hasattr(torch._C, name):
            setattr(torch._C, name, _followed_by(sequel, getattr(torch._C, name)))
