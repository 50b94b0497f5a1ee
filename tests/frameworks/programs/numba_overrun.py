# needs: numba_cuda
# expect: out-of-bounds
import sys

import numpy
from numba import cuda

# Some releases of numba-cuda need this alias, which NumPy has dropped.
vars(numpy).setdefault("row_stack", numpy.vstack)


@cuda.jit
def number(to, last):
    i = cuda.grid(1)
    if i <= last:
        to[i] = i  # FAULT


n = 1000
x = cuda.device_array(n, numpy.float32)
number[4, 256](x, n if sys.argv[1] == "bug" else n - 1)  # LAUNCH
assert x.copy_to_host().tolist() == list(range(n))
