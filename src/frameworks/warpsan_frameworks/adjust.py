"""What each framework needs for its arrays to have exact bounds, and its kernels PTX and lines.

A setting that the user has made is never changed.
"""

from __future__ import annotations

import contextlib
import ctypes
import functools
import importlib.metadata
import importlib.util
import inspect
import os
from types import ModuleType
from typing import Any

from . import kernel_source, shim

_NVCC_LINE_FLAGS = {"-lineinfo", "--generate-line-info", "-G", "--device-debug"}


def _set_default(name: str, value: str) -> None:
    if name not in os.environ:
        os.environ[name] = value
        shim.note_setting(name, value)


def _append_flag(name: str, flag: str) -> None:
    os.environ[name] = f"{os.environ.get(name, '')} {flag}".strip()
    shim.note_setting(name, os.environ[name])


def _is_on(name: str) -> bool:
    return os.environ.get(name, "0").lower() not in {"", "0", "false", "off", "no"}


def before_torch(_: ModuleType) -> None:
    """On the CPU device, our CUDA runtime must be there before PyTorch finds its own copy."""
    for folder in os.environ.get("LD_LIBRARY_PATH", "").split(os.pathsep):
        if os.path.exists(os.path.join(folder, "libwarpsan-cpu.so")):
            for major in (12, 13):
                ctypes.CDLL(os.path.join(folder, f"libcudart.so.{major}"))


def after_torch(_: ModuleType) -> None:
    shim.attach_torch()


def before_torch_extensions(_: ModuleType) -> None:
    if not _NVCC_LINE_FLAGS & set(os.environ.get("NVCC_APPEND_FLAGS", "").split()):
        _append_flag("NVCC_APPEND_FLAGS", "-lineinfo")


def before_triton(_: ModuleType) -> None:
    if _is_on("TRITON_DISABLE_LINE_INFO"):
        shim.note("TRITON_DISABLE_LINE_INFO leaves Triton's kernels without PTX; unset it")


def after_cupy(cupy: ModuleType) -> None:
    pool = cupy.get_default_memory_pool()

    def allocate(size_bytes: int) -> Any:
        # A graph needs its temporaries to stay, and the pool knows what to do when memory runs out.
        if not shim.is_capturing():
            with contextlib.suppress(cupy.cuda.runtime.CUDARuntimeError):
                return cupy.cuda.MemoryPointer(cupy.cuda.Memory(size_bytes), 0)
        return pool.malloc(size_bytes)

    cupy.cuda.set_allocator(allocate)
    shim.note_setting("CuPy allocator", "no pool")
    compiler = cupy.cuda.compiler
    compile_module = compiler._compile_module_with_cache

    @functools.wraps(compile_module)
    def compile_with_lines(source: str, options: tuple[str, ...] = (), **rest: Any) -> Any:
        if not _NVCC_LINE_FLAGS & set(options):
            options = (*options, "-lineinfo")
        return compile_module(kernel_source.with_origin(source), options, **rest)

    compiler._compile_module_with_cache = compile_with_lines
    shim.note_setting("CuPy compiler options", "-lineinfo")


def _jaxlib_version() -> tuple[int, ...]:
    return tuple(int(part) for part in importlib.metadata.version("jaxlib").split(".")[:2])


def before_jax(_: ModuleType) -> None:
    _set_default("XLA_PYTHON_CLIENT_ALLOCATOR", "platform")
    flag = "--xla_gpu_generate_line_info"
    # XLA ends the process over a flag that it does not know. XLA_FLAGS may also name a file.
    flags = os.environ.get("XLA_FLAGS", "").strip()
    if _jaxlib_version() >= (0, 5) and flag not in flags and flags[:1] in {"", "-"}:
        _append_flag("XLA_FLAGS", f"{flag}=true")


def before_numba(_: ModuleType) -> None:
    if importlib.util.find_spec("numba_cuda"):
        _set_default("NUMBA_CUDA_MAX_PENDING_DEALLOCS_COUNT", "0")


def after_numba_dispatcher(dispatcher: ModuleType) -> None:
    create = dispatcher._Kernel.__init__
    signature = inspect.signature(create)
    if not {"debug", "lineinfo"} <= set(signature.parameters):
        raise TypeError("its kernels take no lineinfo")

    @functools.wraps(create)
    def create_with_lines(*positional: Any, **named: Any) -> None:
        call = signature.bind(*positional, **named)
        if not call.arguments.get("debug"):
            call.arguments["lineinfo"] = True
        create(*call.args, **call.kwargs)

    dispatcher._Kernel.__init__ = create_with_lines
    shim.note_setting("numba-cuda lineinfo", "True")
