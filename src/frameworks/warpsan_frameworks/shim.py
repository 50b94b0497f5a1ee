"""Calls into warpsan's preloaded library."""

import ctypes
import os
from typing import Any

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


def device_is_cpu() -> bool:
    """CUDA must have been initialised."""
    return bool(_library.warpsan_device_is_cpu())


def copy_and_wait(to: int, source: int, size: int, stream: int) -> None:
    """Through the CPU device's runtime, which gives a new thread its context."""
    addresses = ctypes.c_void_p(to), ctypes.c_void_p(source)
    queue, any_direction = ctypes.c_void_p(stream), 4
    error = _library.cudaMemcpyAsync(*addresses, ctypes.c_size_t(size), any_direction, queue)
    if error := error or _library.cudaStreamSynchronize(queue):
        raise RuntimeError(f"CUDA error {error} while one of PyTorch's operators ran on the host")


def attach_rmm() -> None:
    _library.warpsan_attach_rmm()


def can_keep_pools() -> bool:
    return bool(_library.warpsan_can_keep_pools())


def follow_xla(plugin_path: str) -> bool:
    return bool(_library.warpsan_follow_xla(os.fsencode(plugin_path)))


def cupy_allocator(pool_malloc: Any, unowned_memory: Any, memory_pointer: Any) -> Any:
    """The order of the parts is that of runtime/pools/cupy.c."""
    make = ctypes.PYFUNCTYPE(ctypes.py_object, ctypes.py_object)(
        ("warpsan_cupy_allocator", _library)
    )
    return make((pool_malloc, unowned_memory, memory_pointer, "ptr", "mem", "size", "device_id"))
