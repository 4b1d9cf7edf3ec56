"""Finds the elements of PyTorch's tensors, without waiting for a GPU.

Not through `__dlpack__` or `__cuda_array_interface__`: they refuse tensors that require grad, and one has no bfloat16.
"""

from __future__ import annotations

import functools
import sys
from collections.abc import Callable
from typing import Any, NamedTuple

from . import _cuda
from . import _library as lib
from ._packing import KINDS, MAX_DIMENSIONS, Array, CurrentStream, Kind, Parts, pack
from ._torch_compile import run_while_tracing

_SPARSE_PARTS = {
    "torch.sparse_coo": ("_indices", "_values"),
    **dict.fromkeys(["torch.sparse_csr", "torch.sparse_bsr"], ("crow_indices", "col_indices", "values")),
    **dict.fromkeys(["torch.sparse_csc", "torch.sparse_bsc"], ("ccol_indices", "row_indices", "values")),
}


@functools.cache
def stream_finder() -> CurrentStream:
    torch = sys.modules["torch"]
    # The public way builds a Stream object, which takes longer than the launch.
    finder: CurrentStream | None = getattr(torch._C, "_cuda_getCurrentRawStream", None)
    return finder or (lambda device: int(torch.cuda.current_stream(device).cuda_stream))


@functools.lru_cache(maxsize=1024)
def describer_for(kind: Any) -> Callable[[Any], Array | Parts | None]:
    """For a subclass of Tensor. One that takes operations over has no memory of its own, whatever it says."""
    torch = sys.modules["torch"]
    if kind.__torch_dispatch__ is not torch.Tensor.__torch_dispatch__:
        return _describe_subclass
    if exchange := getattr(kind, "__dlpack_c_exchange_api__", None):
        lib.exchanges[kind] = exchange
    return _describe_plain


@functools.cache
def _kind_of(dtype: object) -> Kind | None:
    return KINDS.get(str(dtype).removeprefix("torch."))


def _describe_plain(tensor: Any) -> Array | Parts | None:
    kind = _kind_of(tensor.dtype)
    if kind is None:
        return None
    try:
        address, shape, strides = tensor.data_ptr(), tensor.shape, tensor.stride()
    except (RuntimeError, ValueError):
        return _describe_without_memory(tensor)
    if (not address and 0 not in shape) or len(shape) > MAX_DIMENSIONS:
        return _describe_without_memory(tensor)
    if tensor.is_neg() or tensor.is_conj():
        return _describe_plain(tensor.resolve_conj().resolve_neg())
    if not tensor.is_cuda:
        return Array(pack(address, kind, shape, strides), tensor) if tensor.is_cpu else None
    if not _cuda.has_driver() and not sys.modules["torch"].cuda.is_current_stream_capturing():
        return _describe_plain(tensor.detach().cpu())
    device, find_stream = tensor.get_device(), stream_finder()
    stream = find_stream(device)
    return Array(pack(address, kind, shape, strides, device, stream), tensor, device, stream, find_stream)


def is_plain_number(tensor: Any) -> bool:
    """False for some that are."""
    if tensor.numel() != 1 or tensor.is_complex() or not (tensor.is_cuda or tensor.is_cpu):
        return False
    torch = sys.modules["torch"]
    is_wrapped = torch._C._functorch.is_functorch_wrapped_tensor(tensor)
    return tensor.layout is torch.strided and not is_wrapped and _kind_of(tensor.dtype) is not None


def _describe_without_memory(tensor: Any) -> Array | Parts | None:
    torch = sys.modules["torch"]
    if torch._C._functorch.is_functorch_wrapped_tensor(tensor):
        inner, order = _unwrapped(torch, tensor)
        with torch._C._DisableFuncTorch():
            return _describe(inner.permute(order))
    if tensor.is_cuda and (names := _SPARSE_PARTS.get(str(tensor.layout))):
        parts: list[Any] = ["tensor("]
        for name in names:
            parts += [name.lstrip("_") + "=", _describe(getattr(tensor.detach(), name)()), ", "]
        parts.append(f"size={tuple(tensor.shape)}, layout={tensor.layout})")
        return parts if all(isinstance(part, (str, Array)) for part in parts) else None
    return None


def _describe(tensor: Any) -> Array | Parts | None:
    kind: type = type(tensor)
    return describer_for(kind)(tensor)


def _unwrapped(torch: Any, tensor: Any) -> tuple[Any, list[int]]:
    """The tensor within `vmap`, `grad` and their kin, and an order of its dimensions that has the batches first."""
    functorch = torch._C._functorch
    order = list(range(tensor.dim()))
    while functorch.is_functorch_wrapped_tensor(tensor):
        if functorch.is_functionaltensor(tensor):
            torch._sync(tensor)
        if functorch.is_batchedtensor(tensor):
            batch = functorch.maybe_get_bdim(tensor)
            order = [batch, *(axis + (axis >= batch) for axis in order)]
        tensor = functorch.get_unwrapped(tensor)
    return tensor, order


@run_while_tracing
def _can_be_distributed() -> bool:
    return hasattr(sys.modules.get("torch.distributed.tensor"), "DTensor")


def is_distributed(tensor: Any) -> bool:
    if not _can_be_distributed():
        return False
    from torch.distributed.tensor import DTensor

    return isinstance(tensor, DTensor)


def text_around_local(tensor: Any) -> tuple[str, str]:
    """Nothing if this rank has all of a DTensor. Gathering the rest would hang where only some ranks print."""
    mesh = tensor.device_mesh
    if all(placement.is_replicate() or mesh.size(axis) == 1 for axis, placement in enumerate(tensor.placements)):
        return "", ""
    return "DTensor(local_tensor=", f", placements={tensor.placements})"


class Framed(NamedTuple):
    """A tensor with text around it."""

    before: str
    tensor: Any
    after: str

    def __repr__(self) -> str:
        return f"{self.before}{self.tensor}{self.after}"

    def describe(self) -> Parts | None:
        inner = _describe(self.tensor)
        return (self.before, inner, self.after) if isinstance(inner, Array) else None


def _describe_subclass(tensor: Any) -> Array | Parts | None:
    if type(tensor).__name__ == "AsyncCollectiveTensor":
        return _describe(tensor.trigger_wait())  # On a GPU it is the CUDA stream that waits.
    if not is_distributed(tensor):
        return None
    before, after = text_around_local(tensor)
    return Framed(before, tensor._local_tensor, after).describe() if before else _describe(tensor._local_tensor)
