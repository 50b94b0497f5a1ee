"""Builds the benchmark's programs with plain nvcc."""

import os
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

SOURCES = Path(__file__).resolve().parent / "workloads"
STARTUP_KERNEL_COUNTS = (1, 1000)

STARTUP_KERNEL = """
__global__ void gather_{i}(float *out, const float *in, const int *index, int n) {{
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) out[i] = in[index[i]] + {i};
}}
"""
STARTUP_MAIN = """
int main() {
  float *data;
  int *index;
  cudaMalloc(&data, 2 * 32 * sizeof(float));
  cudaMalloc(&index, 32 * sizeof(int));
  cudaMemset(index, 0, 32 * sizeof(int));
  gather_0<<<1, 32>>>(data, data + 32, index, 32);
  return cudaGetLastError() || cudaDeviceSynchronize();
}
"""


def write_startup_source(folder: Path, kernels: int) -> Path:
    """A program that holds many kernels, and launches one that needs a twin."""
    path = folder / f"startup_{kernels}.cu"
    text = "".join(STARTUP_KERNEL.format(i=i) for i in range(kernels)) + STARTUP_MAIN
    if not path.exists() or path.read_text() != text:
        path.write_text(text)
    return path


class Builder:
    """Keeps objects in a folder for each architecture, and remakes only what is stale."""

    def __init__(self, folder: Path, nvcc: str, arch: str, machine_code: bool = False) -> None:
        self.folder = folder
        self.objects = folder / (f"{arch}-machine-code" if machine_code else arch)
        self.command = [nvcc, "-std=c++17", "-O3"]
        if machine_code:  # no -lineinfo, which would put the PTX in the cubin
            self.command += [f"-gencode=arch={arch.replace('sm_', 'compute_')},code={arch}"]
        else:
            self.command += [f"-arch={arch}", "-lineinfo"]

    def compile(self, source: Path, suffix: str = ".o") -> Path:
        target = self.objects / source.with_suffix(suffix).name
        newest = max(path.stat().st_mtime for path in (source, SOURCES / "bench.h"))
        if not target.exists() or target.stat().st_mtime < newest:
            phase = "-c" if suffix == ".o" else "-ptx"
            subprocess.run([*self.command, phase, source, "-o", target], check=True)
        return target

    def link(self, name: str, objects: list[Path], device: str) -> None:
        runtime = "shared" if device == "cpu" else "static"
        target = self.folder / f"{name}-{device}"
        subprocess.run([*self.command, "-cudart", runtime, *objects, "-o", target], check=True)

    def build(self, device: str, with_startup: bool) -> None:
        self.objects.mkdir(parents=True, exist_ok=True)
        counts = STARTUP_KERNEL_COUNTS if with_startup else ()
        startups = [write_startup_source(self.objects, count) for count in counts]
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            objects = list(pool.map(self.compile, startups + sorted(SOURCES.glob("*.cu"))))
        for startup in objects[: len(startups)]:
            self.link(startup.stem, [startup], device)
        self.link("workloads", objects[len(startups) :], device)
        if device == "cpu":
            ptx = self.compile(SOURCES / "matrices.cu", ".ptx")
            (self.folder / ptx.name).write_text(ptx.read_text())
