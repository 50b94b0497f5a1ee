"""What each framework needs for its arrays to have exact bounds, and its kernels PTX and lines.

A setting that the user has made is never changed.
"""

from __future__ import annotations

import contextlib
import glob
import importlib.metadata
import importlib.util
import os
from types import ModuleType
from typing import Any

from . import calls, kernel_source, shim, torch_statistics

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


def after_torch(torch: ModuleType) -> None:
    shim.attach_torch()
    torch_statistics.hide_gaps(torch)


def _fit_torch_to_cpu_device() -> None:
    if not shim.device_is_cpu():
        return
    _set_default("TORCH_CUDA_EXPANDABLE_SEGMENTS_IPC", "0")  # or PyTorch would need NVML
    _set_default("DISABLE_MMA_V3", "1")  # or Triton would use wgmma
    try:
        from . import torch_on_host

        torch_on_host.replace_kernels()
        shim.note_setting("PyTorch's own operators", "run on the host, unchecked")
    except Exception as error:
        shim.note_not_adjusted("torch", error)


def when_torch_starts_cuda(torch: ModuleType) -> None:
    torch.cuda._lazy_call(_fit_torch_to_cpu_device)


def before_torch_extensions(_: ModuleType) -> None:
    if not _NVCC_LINE_FLAGS & set(os.environ.get("NVCC_APPEND_FLAGS", "").split()):
        _append_flag("NVCC_APPEND_FLAGS", "-lineinfo")


def before_triton(_: ModuleType) -> None:
    if _is_on("TRITON_DISABLE_LINE_INFO"):
        shim.note("TRITON_DISABLE_LINE_INFO leaves Triton's kernels without PTX; unset it")


def _bypass_cupy_pool(cupy: ModuleType) -> None:
    from_pool = cupy.get_default_memory_pool().malloc
    pointer_to, memory = cupy.cuda.MemoryPointer, cupy.cuda.Memory

    def allocate(*positional: Any, **named: Any) -> Any:
        # A graph needs its temporaries to stay. The pool knows what to do when memory runs out,
        # and with any other request that fails here.
        if not shim.is_capturing():
            with contextlib.suppress(Exception):
                return pointer_to(memory(*positional, **named), 0)
        return from_pool(*positional, **named)

    cupy.cuda.set_allocator(allocate)
    shim.note_setting("CuPy allocator", "no pool")


def follow_cupy_pools(cupy: ModuleType) -> None:
    """The default pool, and any other that the script makes CuPy's allocator."""
    if not shim.can_keep_pools():
        _bypass_cupy_pool(cupy)
        return
    cuda = cupy.cuda
    classes = (cuda.UnownedMemory, cuda.MemoryPointer)

    def followed(allocator: Any) -> dict[str, Any]:
        if isinstance(getattr(allocator, "__self__", None), cuda.MemoryPool):
            allocator = shim.cupy_allocator(allocator, *classes)
        return {"allocator": allocator}

    def set_allocator(allocator: Any = None) -> None:
        real_set_allocator(followed(allocator)["allocator"])

    real_set_allocator = cuda.set_allocator
    set_allocator(cuda.get_allocator())
    cuda.set_allocator = cuda.memory.set_allocator = set_allocator
    calls.change_arguments(cuda, "using_allocator", followed)
    shim.note_setting("CuPy allocator", "its pool, with an address for each array")


def add_cupy_lines(cupy: ModuleType) -> None:
    def with_lines(source: str, options: tuple[str, ...]) -> dict[str, Any]:
        if not isinstance(options, (tuple, list)):
            raise TypeError("its options are no sequence")
        if not _NVCC_LINE_FLAGS & set(options) and not _is_on("CUPY_CUDA_COMPILE_WITH_DEBUG"):
            options = type(options)((*options, "-lineinfo"))
        return {"source": kernel_source.with_origin(source), "options": options}

    calls.change_arguments(cupy.cuda.compiler, "_compile_module_with_cache", with_lines)
    shim.note_setting("CuPy compiler options", "-lineinfo")


def _jaxlib_version() -> tuple[int, ...]:
    return tuple(int(part) for part in importlib.metadata.version("jaxlib").split(".")[:2])


def _follow_xla_pool() -> bool:
    """False unless there is one CUDA plugin, whose symbols show a pool that we know."""
    spec = importlib.util.find_spec("jax_plugins")
    plugins = [
        path
        for folder in (spec and spec.submodule_search_locations) or []
        for path in glob.glob(os.path.join(glob.escape(folder), "xla_cuda*/xla_cuda_plugin.so"))
    ]
    return len(plugins) == 1 and shim.can_keep_pools() and shim.follow_xla(plugins[0])


def before_jax(_: ModuleType) -> None:
    wants_pool = os.environ.get("XLA_PYTHON_CLIENT_ALLOCATOR", "bfc").lower() in {"bfc", "default"}
    if wants_pool and _follow_xla_pool():
        shim.note_setting("JAX allocator", "its pool, with an address for each array")
    else:
        _set_default("XLA_PYTHON_CLIENT_ALLOCATOR", "platform")
    flag = "--xla_gpu_generate_line_info"
    # XLA ends the process over a flag that it does not know. XLA_FLAGS may also name a file.
    flags = os.environ.get("XLA_FLAGS", "").strip()
    if _jaxlib_version() >= (0, 5) and flag not in flags and flags[:1] in {"", "-"}:
        _append_flag("XLA_FLAGS", f"{flag}=true")


def after_rmm(_: ModuleType) -> None:
    shim.attach_rmm()


def before_numba(_: ModuleType) -> None:
    if importlib.util.find_spec("numba_cuda"):
        _set_default("NUMBA_CUDA_MAX_PENDING_DEALLOCS_COUNT", "0")


def after_numba_dispatcher(dispatcher: ModuleType) -> None:
    def with_lines(debug: bool, lineinfo: bool) -> dict[str, Any]:
        return {"lineinfo": lineinfo or not debug}

    calls.change_arguments(dispatcher._Kernel, "__init__", with_lines)
    shim.note_setting("numba-cuda lineinfo", "True")
