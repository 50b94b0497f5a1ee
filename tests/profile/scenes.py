"""Small programs on the driver API, for test_profile.py. Usage: scenes.py NAME [JSON-ARGUMENTS]"""

import ctypes
import json
import os
import signal
import subprocess
import sys
from pathlib import Path

word = ctypes.c_uint64
driver = ctypes.CDLL("libcuda.so.1")


def call(name, *arguments):
    status = getattr(driver, name)(*(word(a) if isinstance(a, int) else a for a in arguments))
    assert status == 0, f"{name} gave {status}"


def make(name, *arguments):
    made = word()
    call(name, ctypes.byref(made), *arguments)
    return made.value


def allocate(size):
    return make("cuMemAlloc_v2", size)


def upload(words):
    address = allocate(8 * len(words))
    call("cuMemcpyHtoD_v2", address, (word * len(words))(*words), 8 * len(words))
    return address


def launch(kernel, blocks, threads, *arguments):
    module = make("cuModuleLoadData", Path(__file__).with_name("kernels.ptx").read_bytes())
    values = [word(argument) for argument in arguments]
    pointers = (word * len(values))(*map(ctypes.addressof, values))
    function = make("cuModuleGetFunction", module, kernel.encode())
    call("cuLaunchKernel", function, blocks, 1, 1, threads, 1, 1, 0, 0, pointers, 0)


def sizes():
    first = allocate(1000)
    allocate(4096)
    call("cuMemFree_v2", allocate((3 << 20) + 256))
    call("cuMemFree_v2", first)
    make("cuMemAllocManaged", 100, 1)
    make("cuMemAllocHost_v2", 300)
    call("cuMemFreeAsync", make("cuMemAllocAsync", 5000, 0), 0)


def churn(count, spike):
    for i in range(count):
        call("cuMemFree_v2", allocate(1 << 20 if i == spike else 512))


def pool():
    """Speaks to warpsan as the functions of warpsan.h do."""
    allocated, freed = 1, 3
    arena = allocate(4096)
    for event, offset, size in [(allocated, 0, 100), (allocated, 512, 700), (freed, 0, 0)]:
        driver.warpsan_pool_event(event, word(arena + offset), word(size))
    call("cuMemFree_v2", arena)
    allocate(256)


def crash():
    allocate(1024)
    os.kill(os.getpid(), signal.SIGKILL)


def children():
    allocate(256)
    for _ in range(2):
        subprocess.run([sys.executable, __file__, "crash"], check=False)


def mix(launches):
    data = allocate(512)
    for _ in range(launches):
        launch("_Z3mixPi", 3, 40, data)


def walk(count, order, blocks):
    buffers = [allocate(64) for _ in range(count)]
    pointers = upload([*(buffers[i] for i in order), 0])
    launch("walk", blocks, 32, pointers)
    print(json.dumps([*buffers, pointers]))


def two_pointers(kernel, threads, number):
    """The first is a base, and the second is not."""
    launch(kernel, 1, threads, allocate(64), allocate(64) + 8, number)


def recurse(depth):
    launch("recurse", 1, 1, allocate(256), depth)


def late_launch():
    """By the time that `mix` runs, the program has freed its buffer and allocated others."""
    flag = make("cuMemAllocHost_v2", 4)
    ctypes.c_int.from_address(flag).value = 0
    data = make("cuMemAllocAsync", 512, 0)
    launch("await", 1, 1, flag)
    launch("_Z3mixPi", 1, 1, data)
    call("cuMemFreeAsync", data, 0)
    for _ in range(5):
        make("cuMemAllocAsync", 512, 0)
    ctypes.c_int.from_address(flag).value = 1


if __name__ == "__main__":
    call("cuInit", 0)
    call("cuCtxSetCurrent", make("cuDevicePrimaryCtxRetain", 0))
    globals()[sys.argv[1]](*map(json.loads, sys.argv[2:]))
    call("cuCtxSynchronize")
