"""Ties CUDA source that is compiled from a string to the Python file that holds the string."""

from __future__ import annotations

import ast
import functools
import sys
import sysconfig
import tokenize
import warnings

_LIBRARY_FOLDERS = ("/site-packages/", "/dist-packages/", sysconfig.get_path("stdlib") + "/")
_SHORTEST_SOURCE = 16


@functools.lru_cache(maxsize=None)
def _literals(path: str) -> list[tuple[str, int]]:
    """The kernels among a file's strings, each with the line that it starts on."""
    try:
        with tokenize.open(path) as file:
            text = file.read()
        if "__global__" not in text:
            return []
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            tree = ast.parse(text)
    except (OSError, SyntaxError, ValueError):
        return []
    found = []
    for node in ast.walk(tree):
        if isinstance(node, ast.Constant) and isinstance(node.value, str):
            # Counting from the end allows for a backslash after the opening quotes.
            first_line = (node.end_lineno or node.lineno) - node.value.count("\n")
            if "__global__" in node.value and first_line >= node.lineno:
                found.append((node.value, first_line))
    return found


def _user_files() -> list[str]:
    paths = (
        vars(module).get("__file__")
        for module in list(sys.modules.values())
        if type(module) is type(sys)
    )
    return [
        path
        for path in paths
        if isinstance(path, str)
        and path.endswith(".py")
        and not any(folder in path for folder in _LIBRARY_FOLDERS)
    ]


def with_origin(source: str) -> str:
    """Adds a #line directive before the longest part that stands in one of the program's files."""
    found = [
        (len(text), text, line, path)
        for path in _user_files()
        for text, line in _literals(path)
        if len(text) >= _SHORTEST_SOURCE and text in source
    ]
    if not found or "__LINE__" in source or "__FILE__" in source:
        return source
    _, text, line, path = max(found)
    start = source.index(text)
    if (start and source[start - 1] != "\n") or set(path) & set('"\\\n'):
        return source
    return f'{source[:start]}#line {line} "{path}"\n{source[start:]}'
