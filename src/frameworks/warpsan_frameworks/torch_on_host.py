"""PyTorch's own kernels have no PTX, so on the CPU device its CPU operators serve instead.

Each operator that has a CUDA kernel gets another in the dispatcher, below autograd. That one copies
its tensors to the host, calls the operator there, and copies back what it wrote and made.
"""

from __future__ import annotations

import functools
import warnings
from collections.abc import Callable, Iterator
from typing import Any

import torch

from . import shim

# These launch nothing, and what they allocate or alias must be the device's.
_NATIVE = {
    "_efficientzerotensor",
    "_local_scalar_dense",
    "_pin_memory",
    "_resize_output_",
    "_use_cudnn_ctc_loss",
    "_use_miopen_ctc_loss",
    "empty",
    "empty_strided",
    "is_pinned",
    "is_set_to",
    "record_stream",
    "resize_",
    "set_",
}
# These serve every device, but choose a kernel or a library by themselves.
_COMPOSITE = ["aten::copy_", "aten::convolution", "aten::convolution_backward"]
# These read nothing of the tensor that they write.
_OVERWRITING = {"copy_", "fill_", "zero_", "normal_", "uniform_"}
_OFFSETS_PER_CALL = 4

_libraries: list[Any] = []  # Registrations last as long as these do.


def _span_bytes(tensor: Any) -> int:
    last = sum((size - 1) * step for size, step in zip(tensor.shape, tensor.stride(), strict=True))
    return int((last + 1) * tensor.element_size()) if tensor.numel() else 0


def _empty_like(tensor: Any, device: Any) -> Any:
    made = torch.empty_strided(tensor.shape, tensor.stride(), dtype=tensor.dtype, device=device)
    torch._C._set_conj(made, tensor.is_conj())
    torch._C._set_neg(made, tensor.is_neg())
    return made


def _transfer(to: Any, source: Any) -> Any:
    """Both have one layout. What lies between their elements is copied too."""
    stream = torch.cuda.current_stream((to if to.is_cuda else source).device).cuda_stream
    if size := _span_bytes(source):
        shim.copy_and_wait(to.data_ptr(), source.data_ptr(), size, stream)
    return to


def _host_generator(generator: Any, device: Any) -> Any:
    """Its numbers follow from the device's generator, which moves on."""
    generator = generator or torch.cuda.default_generators[device.index]
    offset = generator.get_offset()
    generator.set_offset(offset + _OFFSETS_PER_CALL)
    return torch.Generator().manual_seed(hash((generator.initial_seed(), offset)))


class _Call:
    def __init__(self, name: str) -> None:
        self.overwrites = name in _OVERWRITING
        self.device = torch.device("cuda", torch.cuda.current_device())
        self.copies: dict[int, Any] = {}  # by the id of the device's tensor
        self.written: dict[int, tuple[Any, Any]] = {}  # both, by the id of the host's

    def to_host(self, value: Any, is_written: bool) -> Any:
        if isinstance(value, (list, tuple)):
            return [self.to_host(each, is_written) for each in value]
        if isinstance(value, torch.device) and value.type == "cuda":
            self.device = self.device if value.index is None else value
            return torch.device("cpu")
        if not isinstance(value, torch.Tensor) or not value.is_cuda:
            if is_written and isinstance(value, torch.Tensor):
                self.written[id(value)] = value, value
            return value
        self.device = value.device
        if id(value) not in self.copies:
            copy = self.copies[id(value)] = _empty_like(value, "cpu")
            if not (is_written and self.overwrites and value.is_contiguous()):
                _transfer(copy, value)
        if is_written:
            self.written[id(self.copies[id(value)])] = value, self.copies[id(value)]
        return self.copies[id(value)]

    def write_back(self) -> None:
        for original, copy in self.written.values():
            if original is copy:
                continue
            if (original.shape, original.stride()) != (copy.shape, copy.stride()):
                original.resize_(_span_bytes(copy) // copy.element_size())
                original.as_strided_(copy.shape, copy.stride())
            _transfer(original, copy)

    def to_device(self, value: Any) -> Any:
        if isinstance(value, (list, tuple)):
            return type(value)(self.to_device(each) for each in value)
        if id(value) in self.written:
            return self.written[id(value)][0]
        if isinstance(value, torch.Tensor) and value.layout == torch.strided:
            return _transfer(_empty_like(value, self.device), value)
        return value


def _is_written(argument: Any) -> bool:
    """Batch normalisation's schemas do not say that it updates its statistics."""
    is_marked = argument.alias_info and argument.alias_info.is_write
    return bool(is_marked) or argument.name in {"running_mean", "running_var"}


def _is_wrapped_number(argument: Any, value: Any) -> bool:
    """C++ passes a number as a tensor. It reaches us as a number, which needs another overload."""
    return isinstance(argument.type, torch.TensorType) and isinstance(value, (int, float, complex))


@functools.cache
def _on_host(operator: Any) -> Any:
    """Some fused operators exist only for CUDA, and as formulas for PyTorch's compiler."""
    if torch._C._dispatch_has_computed_kernel_for_dispatch_key(operator.name(), "CPU"):
        return operator
    from torch._decomp import decomposition_table

    return decomposition_table.get(operator, operator)


def _kernel_for(operator: Any, name: str) -> Callable[..., Any]:
    def kernel(*positional: Any, **named: Any) -> Any:
        arguments = operator._schema.arguments
        call = _Call(name)
        given = dict(zip((argument.name for argument in arguments), positional, strict=False))
        given |= named
        passed = {
            argument.name: call.to_host(given[argument.name], _is_written(argument))
            for argument in arguments
            if argument.name in given
        }
        if any(argument.name == "generator" for argument in arguments):
            passed["generator"] = _host_generator(given.get("generator"), call.device)
        has_numbers = any(_is_wrapped_number(each, given.get(each.name)) for each in arguments)
        result = (operator.overloadpacket if has_numbers else _on_host(operator))(**passed)
        call.write_back()
        return call.to_device(result)

    return kernel


def _is_view(operator: Any) -> bool:
    aliases = (result.alias_info for result in operator._schema.returns)
    return any(alias and not alias.is_write for alias in aliases)


def _operators() -> Iterator[tuple[str, Any]]:
    for full_name in [*torch._C._dispatch_get_registrations_for_dispatch_key("CUDA"), *_COMPOSITE]:
        space, _, rest = full_name.partition("::")
        name, _, overload = rest.partition(".")
        if space == "aten" and name not in _NATIVE:
            operator = getattr(getattr(torch.ops.aten, name), overload or "default")
            if not _is_view(operator):
                yield name, operator


def replace_kernels() -> None:
    library = torch.library.Library("aten", "IMPL")
    _libraries.append(library)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # PyTorch warns that kernels are being replaced.
        for name, operator in _operators():
            library.impl(operator, _kernel_for(operator, name), "CUDA")
    # These are chosen above the dispatcher, and have no kernels for the CPU.
    torch.backends.cuda.enable_flash_sdp(False)
    torch.backends.cuda.enable_mem_efficient_sdp(False)
    torch.backends.cuda.enable_cudnn_sdp(False)
    torch._C._set_cudnn_enabled(False)
