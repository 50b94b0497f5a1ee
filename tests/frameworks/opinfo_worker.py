"""Runs the operators of PyTorch's OpInfo database whose numbers arrive on standard input.

Usage: opinfo_worker.py DEVICE SAMPLES ROUNDS FOLDER. It first prints the operators' names. For
each number it then writes FOLDER/NUMBER, a pickled list of each round's results.
"""

import itertools
import json
import os
import pickle
import random
import sys
import types
import unittest
import warnings
from pathlib import Path

import numpy
import torch
from torch.utils._pytree import tree_leaves

SAMPLES_CONSIDERED = 24
# The rest, such as the state of a dropout that is not used, may be left uninitialised.
DEFINED_OUTPUTS = {"torch.ops.aten._flash_attention_forward": 2}
ANSWERS = os.fdopen(os.dup(1), "w", buffering=1)


def load_database():
    """PyTorch's tests import expecttest only for the base class of their own test cases."""
    sys.modules.setdefault("expecttest", types.SimpleNamespace(TestCase=unittest.TestCase))
    from torch.testing._internal.common_methods_invocations import op_db

    return op_db


def seed():
    random.seed(0)
    numpy.random.seed(0)
    torch.manual_seed(0)


def tensors_in(*values):
    return [leaf for leaf in tree_leaves(values) if isinstance(leaf, torch.Tensor)]


def inputs_of(sample):
    return tensors_in(sample.input, sample.args, sample.kwargs)


def choose_samples(op, device, dtype, count):
    """The first samples are mostly scalars and empty, so we take the largest and some between."""
    has_gradient = op.supports_autograd and dtype in op.supported_backward_dtypes(device)
    seed()
    samples = op.sample_inputs(
        device, dtype, requires_grad=has_gradient and dtype.is_floating_point
    )
    samples = list(itertools.islice(samples, SAMPLES_CONSIDERED))
    samples.sort(key=lambda sample: -sum(tensor.numel() for tensor in inputs_of(sample)))
    return samples[:: max(len(samples) // (count + 1), 1)][:count]


def choose_dtypes(op, device):
    """float32 and one more, or else whichever the operator has."""
    supported = op.supported_dtypes(device)
    others = [torch.bfloat16, torch.int64][:: 1 if len(op.name) % 2 else -1]
    chosen = [dtype for dtype in [torch.float32, *others] if dtype in supported][:2]
    return chosen or sorted(supported, key=str)[:1]


def as_array(value):
    """Every conversion is exact, and is made on the host."""
    if not isinstance(value, torch.Tensor):
        return numpy.array(value if isinstance(value, (int, float, complex)) else str(value))
    value = value.detach().cpu()
    value = value if value.layout == torch.strided else value.to_dense()
    wider = {torch.bfloat16: torch.float32, torch.complex32: torch.complex64}
    return value.to(wider.get(value.dtype, value.dtype)).resolve_conj().resolve_neg().numpy().copy()


def gradients_of(sample, output):
    inputs = [tensor for tensor in inputs_of(sample) if tensor.requires_grad]
    outputs = [t for t in tensors_in(output) if t.requires_grad and t.layout == torch.strided]
    if not inputs or not outputs:
        return []
    weights = [torch.randn_like(tensor) for tensor in outputs]
    return torch.autograd.grad(outputs, inputs, weights, allow_unused=True)


def run_sample(op, sample, label, results):
    part = "forward"
    try:
        output = op(sample.input, *sample.args, **sample.kwargs)
        defined = tree_leaves(output)[: DEFINED_OUTPUTS.get(op.name)]
        results[f"{label} {part}"] = [as_array(leaf) for leaf in defined]
        part = "backward"
        if gradients := gradients_of(sample, output):
            results[f"{label} {part}"] = [as_array(gradient) for gradient in gradients]
    except Exception as error:
        results[f"{label} {part}"] = f"{type(error).__name__}: {error}"


def run_operator(op, device, count):
    results = {}
    for dtype in choose_dtypes(op, device):
        try:
            samples = choose_samples(op, device, dtype, count)
        except Exception as error:
            samples, results[f"{dtype} samples"] = [], f"{type(error).__name__}: {error}"
        for number, sample in enumerate(samples):
            run_sample(op, sample, f"{dtype} sample {number}", results)
    return results


def under_name(op):
    """A copy of run_operator whose frame names the operator in warpsan's reports."""
    code = run_operator.__code__.replace(co_filename=f"operator/{op.full_name}")
    return types.FunctionType(code, globals())


def main():
    device, count, rounds, folder = sys.argv[1], *map(int, sys.argv[2:4]), Path(sys.argv[4])
    os.dup2(2, 1)  # what kernels and libraries print is no answer
    warnings.simplefilter("ignore")
    torch.set_num_threads(1)
    database = load_database()
    runners = [under_name(op) for op in database]
    print(json.dumps([op.full_name for op in database]), file=ANSWERS)
    for number in map(int, sys.stdin):
        results = [runners[number](database[number], device, count) for _ in range(rounds)]
        if device == "cuda":
            torch.cuda.synchronize()  # raises an error that sticks, and so ends the process
        (folder / str(number)).write_bytes(pickle.dumps(results))
        print(number, file=ANSWERS)


if __name__ == "__main__":
    main()
