# needs: cupy
"""CuPy's own kernels, its libraries, and a graph whose capture makes temporaries."""

import cupy
import numpy

host = numpy.random.default_rng(1).random((67, 131), dtype=numpy.float32)


def mix(xp, x):
    order = xp.argsort(x[:, 0])
    y = xp.where(x > 0.5, x, -x)[order, ::-1].cumsum(axis=1)
    return (y @ x.T).sum(axis=0) + abs(xp.fft.rfft(x)).max() + x[x > 0.9].mean()


x = cupy.asarray(host)
numpy.testing.assert_allclose(mix(cupy, x).get(), mix(numpy, host), rtol=1e-3)

with cupy.cuda.Stream(non_blocking=True) as stream:
    y = (x + 1) * 2
    stream.begin_capture()
    y = (x + 1) * 2
    graph = stream.end_capture()
    graph.launch(stream)
    stream.synchronize()
    numpy.testing.assert_allclose(y.get(), (host + 1) * 2)
