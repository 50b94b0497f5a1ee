"""Compiles CUDA to PTX with NVRTC: nvrtc.py LIBRARY SOURCE OUTPUT."""

import ctypes
import sys
from pathlib import Path

library, source, output = sys.argv[1:]
nvrtc = ctypes.CDLL(library)
program, size = ctypes.c_void_p(), ctypes.c_size_t()
options = (ctypes.c_char_p * 2)(b"-arch=compute_90", b"-lineinfo")
nvrtc.nvrtcCreateProgram(
    ctypes.byref(program), Path(source).read_bytes(), b"kernels.cu", 0, None, None
)
if nvrtc.nvrtcCompileProgram(program, len(options), options):
    sys.exit(f"NVRTC could not compile {source}")
nvrtc.nvrtcGetPTXSize(program, ctypes.byref(size))
text = ctypes.create_string_buffer(size.value)
nvrtc.nvrtcGetPTX(program, text)
Path(output).write_bytes(text.value)
