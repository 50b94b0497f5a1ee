"""Adjusts a GPU framework when the program imports it.

Every Python process of a run loads this module, so it imports as little as it can.
"""

from __future__ import annotations

import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from importlib.abc import Loader
    from importlib.machinery import ModuleSpec
    from types import ModuleType

# For each module, the functions in `adjust` that run before it is imported, and after.
_STEPS = {
    "torch": ("before_torch", "after_torch"),
    "torch.utils.cpp_extension": ("before_torch_extensions", ""),
    "triton": ("before_triton", ""),
    "cupy": ("", "after_cupy"),
    "jax": ("before_jax", ""),
    "numba": ("before_numba", ""),
    "numba.cuda.dispatcher": ("", "after_numba_dispatcher"),
}


def _run(step: str, module: ModuleType) -> None:
    if not step:
        return
    from . import adjust, shim

    try:
        if shim.is_loaded():
            getattr(adjust, step)(module)
    except Exception as error:  # A version that we do not know must still run.
        shim.note(f"{module.__name__} could not be adjusted, so less of it is checked ({error!r})")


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
    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name not in _STEPS or self not in sys.meta_path:
            return None
        for finder in sys.meta_path[sys.meta_path.index(self) + 1 :]:
            spec = finder.find_spec(name, path, target) if hasattr(finder, "find_spec") else None
            if spec:
                if spec.loader and hasattr(spec.loader, "exec_module"):
                    spec.loader = _AdjustingLoader(name, spec.loader)  # type: ignore[assignment]
                return spec
        return None


def watch_imports() -> None:
    sys.meta_path.insert(0, _Finder())
