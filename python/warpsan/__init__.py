"""Finds the warpsan that was installed with this package. It checks CUDA programs' memory use."""

from pathlib import Path

__all__ = ["get_compat_dir", "get_executable", "get_include"]


def _prefix() -> Path:
    """Every way of installing puts this package somewhere below the prefix."""
    for folder in Path(__file__).absolute().parents:
        if (folder / "lib/warpsan").is_dir() and (folder / "bin/warpsan").is_file():
            return folder
    raise FileNotFoundError(f"no folder above {__file__} holds bin/warpsan; install warpsan again")


def get_executable() -> str:
    """The path of the warpsan command."""
    return str(_prefix() / "bin/warpsan")


def get_include() -> str:
    """The folder that holds warpsan.h."""
    return str(_prefix() / "include")


def get_compat_dir() -> str:
    """The folder that holds warpsan under the name compute-sanitizer."""
    return str(_prefix() / "lib/warpsan/compat")
