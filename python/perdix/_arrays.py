"""Describes other libraries' arrays to libperdix, without importing those libraries or waiting for a GPU."""

from __future__ import annotations

import ctypes
import functools
import operator
import struct
import sys
from collections.abc import Callable, Sequence
from typing import Any, Optional, Union

from . import _cuda, _tensors
from ._packing import BOOL, COMPLEX, FLOAT, HOST, INT, KINDS, MAX_DIMENSIONS, UINT, Array, Kind, Parts, pack

Describer = Callable[[Any], Optional[Union[Array, Parts]]]
"""Gives None for an object whose elements are not at hand."""

own_describers: dict[type, Describer] = {_tensors.Framed: _tensors.Framed.describe}
"""For the package's own types."""

_CPU, _CUDA, _PINNED, _MANAGED = 1, 2, 3, 13
_DL_TENSOR = struct.Struct("PiiiBBHPPQ")
_VERSIONED_TENSOR_OFFSET = 32
_INTERFACE_KINDS = {"i": INT, "u": UINT, "f": FLOAT, "c": COMPLEX, "b": BOOL}
_BUFFER_KINDS = {
    "?": BOOL,
    **dict.fromkeys("bhilqn", INT),
    **dict.fromkeys("BHILQN", UINT),
    **dict.fromkeys("efd", FLOAT),
    **dict.fromkeys(["Zf", "Zd"], COMPLEX),
}
_KNOWN_KINDS = set(KINDS.values())
# A JAX array is copied. Of one that is too large to be printed whole, the ends are enough.
_LARGEST_COPY = 1 << 16
_EDGE = 3


def _cupy_stream(device: int) -> int:
    return int(sys.modules["cupy"].cuda.get_current_stream(device).ptr)


def current_stream(device: int) -> int:
    """CuPy's or PyTorch's current CUDA stream, whichever is not the default one."""
    stream = _cupy_stream(device) if "cupy" in sys.modules else 0
    torch = sys.modules.get("torch")
    return stream or (_tensors.stream_finder()(device) if torch and torch.cuda.is_initialized() else 0)


def _from_bytes_apart(
    array: object, address: int, kind: Kind, shape: Sequence[int], strides: Sequence[int] | None, *place: Any
) -> Array | None:
    """The strides are in bytes, and `place` is as for an Array."""
    size = kind[1] // 8
    if kind not in _KNOWN_KINDS or len(shape) > MAX_DIMENSIONS or any(stride % size for stride in strides or ()):
        return None
    return Array(pack(address, kind, shape, [stride // size for stride in strides or ()], *place[:2]), array, *place)


def _from_cupy(array: Any) -> Array | None:
    if not _cuda.has_driver():
        return _from_numpy(array.get())
    device, kind = array.device.id, KINDS.get(str(array.dtype), (0, 0))
    place = device, _cupy_stream(device), _cupy_stream
    return _from_bytes_apart(array, array.data.ptr, kind, array.shape, array.strides, *place)


def _from_interface(array: object, interface: dict[str, Any], is_on_gpu: bool) -> Array | None:
    order, letter, size = interface["typestr"][0], interface["typestr"][1], interface["typestr"][2:]
    if order == ">" or letter not in _INTERFACE_KINDS or interface.get("mask") is not None:
        return None
    if is_on_gpu and not _cuda.has_driver():
        return None
    address, shape = interface["data"][0] or 0, interface["shape"]
    device = _cuda.device_of(address) if is_on_gpu and 0 not in shape else HOST
    # With no CUDA stream named, any will do.
    stream = 0 if device == HOST else interface.get("stream") or current_stream(device)
    kind = _INTERFACE_KINDS[letter], 8 * int(size)
    return _from_bytes_apart(array, address, kind, shape, interface.get("strides"), device, stream)


def _from_numpy(array: Any) -> Array | None:
    return _from_interface(array, array.__array_interface__, False) or _from_buffer(array)


_capsule_name = ctypes.PYFUNCTYPE(ctypes.c_char_p, ctypes.py_object)(("PyCapsule_GetName", ctypes.pythonapi))
_capsule_pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


def _from_dlpack(array: Any, edge: int = 0) -> Array | None:
    try:
        where, device = array.__dlpack_device__()
        if where in (_CPU, _PINNED):
            device, stream = HOST, None
        elif where in (_CUDA, _MANAGED):
            stream = current_stream(device) or _cuda.LEGACY_STREAM  # The exporter makes it wait for the array.
        else:
            return None
        try:
            capsule = array.__dlpack__(stream=stream, max_version=(1, 0))
        except TypeError:
            capsule = array.__dlpack__(stream=stream)
    except (BufferError, RuntimeError, TypeError, ValueError):
        return _from_buffer(array)
    # The capsule is borrowed, not consumed: it frees the export when it goes.
    name = _capsule_name(capsule)
    tensor = _capsule_pointer(capsule, name) + (_VERSIONED_TENSOR_OFFSET if name == b"dltensor_versioned" else 0)
    address, _, _, count, code, bits, lanes, *lists, offset = _DL_TENSOR.unpack(
        ctypes.string_at(tensor, _DL_TENSOR.size)
    )
    if (code, bits) not in _KNOWN_KINDS or lanes != 1 or count > MAX_DIMENSIONS:
        return None
    shape, strides = (list((ctypes.c_int64 * count).from_address(at)) if at else [] for at in lists)
    packed = pack(address + offset, (code, bits), shape, strides, device, stream or 0, edge)
    return Array(packed, (array, capsule), device, stream or 0)


def _from_jax(array: Any, is_whole: bool = False) -> Array | None:
    jax = sys.modules["jax"]
    if isinstance(array, jax.core.Tracer) or array.is_deleted() or not array.is_fully_replicated:
        return None
    if str(array.dtype) not in KINDS:
        return None
    local = array.addressable_data(0)
    if local.device.platform == "cpu":
        return _from_dlpack(local)
    # A kernel reads it later, and XLA would not donate it while its export is held.
    with jax.ensure_compile_time_eval():
        if is_whole or local.size <= _LARGEST_COPY:
            return _from_dlpack(local.copy())
        for axis in (axis for axis, extent in enumerate(array.shape) if extent > 2 * _EDGE + 1):
            ends = (0, _EDGE + 1), (-_EDGE, None)
            local = jax.numpy.concatenate([jax.lax.slice_in_dim(local, *end, axis=axis) for end in ends], axis)
        return _from_dlpack(local.copy(), _EDGE)


def _from_buffer(array: Any) -> Array | None:
    try:
        view = memoryview(array)
    except (TypeError, ValueError, BufferError):
        return None
    with view:
        code = _BUFFER_KINDS.get(view.format.lstrip("@=<"))
        if code is None or view.ndim == 0:
            return None
        # A buffer's own address is out of Python's reach.
        data = view.tobytes()
        address = ctypes.cast(ctypes.c_char_p(data), ctypes.c_void_p).value or 0
        return _from_bytes_apart(data, address, (code, 8 * view.itemsize), view.shape or (), None)


def _from_any(value: Any) -> Array | None:
    """An interface may be set on the object, where its type does not show it."""
    interface = getattr(value, "__cuda_array_interface__", None)
    return _from_interface(value, interface, True) if isinstance(interface, dict) else _from_buffer(value)


def _is_a(kind: type, module: str, name: str) -> bool:
    return issubclass(kind, getattr(sys.modules.get(module), name, ()))


@functools.lru_cache(maxsize=1024)
def describer(kind: Any) -> Describer | None:
    """None for a type that is never an array."""
    if kind in own_describers:
        return own_describers[kind]
    if kind is type(None) or issubclass(kind, (str, bytes, bytearray, int, float, list, tuple, dict, type)):
        return None
    if _is_a(kind, "torch", "Tensor"):
        return _tensors.describer_for(kind)
    if _is_a(kind, "numpy", "generic") or _is_a(kind, "numpy.ma", "MaskedArray"):
        return None
    if _is_a(kind, "numpy", "ndarray"):
        return _from_numpy
    if _is_a(kind, "cupy", "ndarray"):
        return _from_cupy
    if hasattr(kind, "addressable_data") and "jax" in sys.modules:
        return _from_jax
    # DLPack comes first: for the older interface, a library can have to wait until the array is ready.
    return _from_dlpack if hasattr(kind, "__dlpack_device__") else _from_any


def describe_whole(value: object) -> Array | Parts | None:
    """With every element, where a print would need only the ends."""
    kind: type = type(value)
    describe = describer(kind)
    return _from_jax(value, is_whole=True) if describe is _from_jax else describe and describe(value)


def of_tokens(tokens: object) -> Array:
    array = describe_whole(tokens)
    if isinstance(array, Array):
        return array
    if not isinstance(tokens, (list, tuple)):
        raise TypeError(
            f"tokens must be a list, or an array of integers that is at hand, not this {type(tokens).__name__}"
        )
    return _from_integers(tokens)


def _from_integers(values: Sequence[Any]) -> Array:
    """From a list of integers, or of lists of them, which are padded with -1."""
    if any(isinstance(row, (list, tuple, range)) for row in values):
        width = max(map(len, values))
        shape: tuple[int, ...] = (len(values), width)
        values = [token for row in values for token in (*row, *[-1] * (width - len(row)))]
    else:
        shape = (len(values),)
    # An id that is too large stays one that no vocabulary has.
    data = (ctypes.c_int64 * len(values))(*(max(-1, min(operator.index(token), 1 << 62)) for token in values))
    return Array(pack(ctypes.addressof(data), (INT, 64), shape, None), data)


def keep_until_read(array: Array) -> None:
    """For one on a GPU whose library could reuse its memory before the kernel that has just been queued has run."""
    _cuda.keep_until_read(array.device, array.stream or _cuda.LEGACY_STREAM, array.owner)
