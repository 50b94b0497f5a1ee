"""Run by Python at start-up, since warpsan puts this folder first on PYTHONPATH.

Any version of Python may read this file.
"""

import os
import sys

_here = os.path.dirname(os.path.abspath(__file__))
if sys.version_info >= (3, 8):  # noqa: UP036
    import warpsan_frameworks

    warpsan_frameworks.watch_imports()

_first, _, _rest = os.environ.get("PYTHONPATH", "").partition(os.pathsep)
if _first == _here:
    os.environ["PYTHONPATH"] = _rest
    if not _rest:
        del os.environ["PYTHONPATH"]

# Give way to the module that this one hides. If there is none, Python expects the ImportError.
sys.path[:] = [folder for folder in sys.path if os.path.abspath(folder) != _here]
_self = sys.modules.pop("sitecustomize")
try:
    import sitecustomize  # noqa: F401
finally:
    sys.path.append(_here)  # pytest finds our plugin there
