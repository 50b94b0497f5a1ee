# needs: torch
# devices: cpu gpu
# expect: out-of-bounds
# proved: 1
import sys
from pathlib import Path

import torch
from torch.utils.cpp_extension import load

sources = [str(Path(__file__).with_suffix(suffix)) for suffix in (".cpp", ".cu")]
load("warpsan_test_extension", sources, is_python_module=False)
x = torch.ones(1000).cuda()
torch.ops.warpsan_test.scale(x, 1000 if sys.argv[1] == "bug" else 999)  # LAUNCH
assert x.cpu().tolist() == [3.0] * 1000
