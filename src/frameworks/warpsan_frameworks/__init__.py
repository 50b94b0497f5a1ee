"""Adjusts a GPU framework when the program imports it.

Every Python process of a run loads this module, so it imports as little as it can.
"""

from __future__ import annotations

import _thread
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from importlib.abc import Loader
    from importlib.machinery import ModuleSpec
    from types import ModuleType

# For each module, the functions in `adjust` that run before it is imported, and after.
_STEPS: dict[str, tuple[list[str], list[str]]] = {
    "torch": ([], ["after_torch", "when_torch_starts_cuda"]),
    "torch.utils.cpp_extension": (["before_torch_extensions"], []),
    "triton": (["before_triton"], []),
    "cupy": ([], ["follow_cupy_pools", "add_cupy_lines"]),
    "jax": (["before_jax"], []),
    "rmm": ([], ["after_rmm"]),
    "numba": (["before_numba"], []),
    "numba.cuda.dispatcher": ([], ["after_numba_dispatcher"]),
}


def _run(steps: list[str], module: ModuleType) -> None:
    try:
        from . import shim
    except Exception as error:  # A Python without ctypes cannot send a note.
        print(f"warpsan: {module.__name__} could not be adjusted ({error!r})", file=sys.stderr)
        return
    for step in steps if shim.is_loaded() else []:
        try:
            from . import adjust

            getattr(adjust, step)(module)
        except Exception as error:  # A version that we do not know must still run.
            shim.note_not_adjusted(module.__name__, error)


class _AdjustingLoader:
    """Stands in for a module's loader until the module runs."""

    def __init__(self, name: str, loader: Loader) -> None:
        self._name = name
        self._loader = loader

    def __getattr__(self, name: str) -> object:
        return getattr(self._loader, name)

    def exec_module(self, module: ModuleType) -> None:
        module.__loader__ = self._loader
        if module.__spec__:
            module.__spec__.loader = self._loader
        before, after = _STEPS[self._name]
        _run(before, module)
        self._loader.exec_module(module)
        _run(after, module)


class _Finder:
    """Asks the other finders, some of which in turn ask all finders, this one included."""

    def __init__(self) -> None:
        self._searches: set[tuple[int, str]] = set()

    def find_spec(
        self, name: str, path: Sequence[str] | None = None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        search = (_thread.get_ident(), name)
        if name not in _STEPS or search in self._searches or self not in sys.meta_path:
            return None
        self._searches.add(search)
        try:
            spec = self._ask_others(name, path, target)
        finally:
            self._searches.remove(search)
        if spec and spec.loader and hasattr(spec.loader, "exec_module"):
            spec.loader = _AdjustingLoader(name, spec.loader)  # type: ignore[assignment]
        return spec

    def _ask_others(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None
    ) -> ModuleSpec | None:
        for finder in sys.meta_path[sys.meta_path.index(self) + 1 :]:
            spec = finder.find_spec(name, path, target) if hasattr(finder, "find_spec") else None
            if spec:
                return spec
        return None


def watch_imports() -> None:
    if not any(isinstance(finder, _Finder) for finder in sys.meta_path):
        sys.meta_path.insert(0, _Finder())
