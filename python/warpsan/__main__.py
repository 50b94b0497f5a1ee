"""`python -m warpsan` is the warpsan command, for when its folder is not on PATH."""

import sys

from ._process import become_warpsan

become_warpsan(sys.argv[1:])
