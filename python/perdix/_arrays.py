"""Describes other libraries' arrays to libperdix, without importing those libraries or waiting for a GPU."""

from __future__ import annotations

import contextlib
import ctypes
import functools
import operator
import struct
import sys
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple, Optional

from . import _cuda
from ._library import Error

CurrentStream = Callable[[int], int]

_CPU, _CUDA, _MANAGED = 1, 2, 13
_INT, _UINT, _FLOAT, _BFLOAT, _BOOL = 0, 1, 2, 4, 6
_TENSOR = struct.Struct("PiiiBBHPPQ")  # perdix_array, and DLTensor.
_VERSIONED_TENSOR_OFFSET = 32

_FLOAT8 = ("e3m4", "e4m3", "e4m3b11fnuz", "e4m3fn", "e4m3fnuz", "e5m2", "e5m2fnuz", "e8m0fnu")  # DLPack's 7 to 14.
_NAMED_TYPES = {
    "bool": (_BOOL, 8),
    "bfloat16": (_BFLOAT, 16),
    **{f"int{bits}": (_INT, bits) for bits in (8, 16, 32, 64)},
    **{f"uint{bits}": (_UINT, bits) for bits in (8, 16, 32, 64)},
    **{f"float{bits}": (_FLOAT, bits) for bits in (16, 32, 64)},
    **{f"float8_{name}": (code, 8) for code, name in enumerate(_FLOAT8, 7)},
}
_INTERFACE_KINDS = {"i": _INT, "u": _UINT, "f": _FLOAT, "b": _BOOL}
_BUFFER_KINDS = {
    "?": _BOOL,
    **dict.fromkeys("bhilqn", _INT),
    **dict.fromkeys("BHILQN", _UINT),
    **dict.fromkeys("efd", _FLOAT),
}


class Array(NamedTuple):
    packed: bytes
    """Its perdix_array."""
    owner: object
    """Keeps all that `packed` points to alive."""
    device: int | None = None
    """None on the CPU."""
    stream: int = 0
    """The CUDA stream that it may be read on."""
    current_stream: CurrentStream | None = None
    """For a library that has such a thing, and that reuses memory only in order on it."""


# Takes an object, and the CUDA stream that will read it if that is known. None if the object is no array after all.
Describer = Callable[[Any, Optional[int]], Optional[Array]]


@functools.lru_cache(maxsize=1024)
def _extents(values: tuple[int, ...]) -> ctypes.Array[ctypes.c_int64]:
    return (ctypes.c_int64 * len(values))(*values)


def _pack(
    address: int, device: int | None, kind: tuple[int, int], shape: tuple[int, ...], strides: tuple[int, ...] | None
) -> tuple[bytes, object]:
    extents = _extents(shape + (strides or ()))
    at = ctypes.addressof(extents)
    where = _CPU if device is None else _CUDA
    strides_at = at + 8 * len(shape) if strides else 0
    return _TENSOR.pack(address, where, device or 0, len(shape), *kind, 1, at, strides_at, 0), extents


@functools.cache
def _kind_of(dtype: object) -> tuple[int, int]:
    try:
        return _NAMED_TYPES[str(dtype).rpartition(".")[2]]
    except KeyError:
        raise Error(f"arrays of {dtype} are not supported; convert to a float, integer or bool type") from None


def _in_elements(strides: Sequence[int], size: int) -> tuple[int, ...]:
    if any(stride % size for stride in strides):
        raise Error("an array's strides must be multiples of its elements' size")
    return tuple(stride // size for stride in strides)


def _torch_stream(device: int) -> int:
    torch = sys.modules["torch"]
    # The public way builds a Stream object, which takes longer than the launch.
    raw = getattr(torch._C, "_cuda_getCurrentRawStream", None)
    return int(raw(device) if raw else torch.cuda.current_stream(device).cuda_stream)


def _cupy_stream(device: int) -> int:
    return int(sys.modules["cupy"].cuda.get_current_stream(device).ptr)


def current_stream(device: int) -> int:
    """CuPy's or PyTorch's current CUDA stream, whichever is not the default one."""
    stream = _cupy_stream(device) if "cupy" in sys.modules else 0
    torch = sys.modules.get("torch")
    return stream or (_torch_stream(device) if torch and torch.cuda.is_initialized() else 0)


def _from_torch(tensor: Any, _: int | None) -> Array:
    """Not through a protocol: those refuse tensors that require grad, and one has no bfloat16."""
    device = tensor.get_device() if tensor.is_cuda else None
    if device is None and not tensor.is_cpu:
        raise Error(f"a tensor must be on the CPU or a CUDA GPU, not on {tensor.device}")
    if tensor.is_neg():
        tensor = tensor.resolve_neg()
    try:
        address, shape, strides = tensor.data_ptr(), tuple(tensor.shape), tensor.stride()
    except RuntimeError:
        address = shape = None
    if shape is None or (not address and 0 not in shape):
        raise Error("this tensor has no plain memory of its own; pass a dense, local one")
    packed, extents = _pack(address or 0, device, _kind_of(tensor.dtype), shape, strides)
    if device is None:
        return Array(packed, (tensor, extents))
    return Array(packed, (tensor, extents), device, _torch_stream(device), _torch_stream)


def _from_cupy(array: Any, _: int | None) -> Array:
    device = array.device.id
    strides = _in_elements(array.strides, array.itemsize)
    packed, extents = _pack(array.data.ptr, device, _kind_of(array.dtype), array.shape, strides)
    return Array(packed, (array, extents), device, _cupy_stream(device), _cupy_stream)


def _from_interface(array: object, interface: dict[str, Any], stream: int | None) -> Array:
    order, letter, size = interface["typestr"][0], interface["typestr"][1], interface["typestr"][2:]
    if order == ">" or letter not in _INTERFACE_KINDS:
        raise Error(f"arrays of {interface['typestr']} are not supported; convert to a float, integer or bool type")
    if interface.get("mask") is not None:
        raise Error("masked arrays are not supported")
    address, shape = interface["data"][0] or 0, tuple(interface["shape"])
    device = None if 0 in shape else _cuda.device_of(address)
    strides = _in_elements(interface.get("strides") or (), int(size))
    packed, extents = _pack(address, device, (_INTERFACE_KINDS[letter], 8 * int(size)), shape, strides)
    if device is None:
        return Array(packed, extents)
    # With no CUDA stream named, any will do.
    stream = interface.get("stream") or (current_stream(device) if stream is None else stream)
    return Array(packed, (array, extents), device, stream)


_capsule_name = ctypes.PYFUNCTYPE(ctypes.c_char_p, ctypes.py_object)(("PyCapsule_GetName", ctypes.pythonapi))
_capsule_pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


def _from_dlpack(array: Any, stream: int | None) -> Array | None:
    where, device = array.__dlpack_device__()
    if where in (_CUDA, _MANAGED):
        # The exporter makes this CUDA stream wait for the array.
        stream = (current_stream(device) if stream is None else stream) or _cuda.LEGACY_STREAM
    elif copied := _from_buffer(array):
        return copied
    else:
        device = stream = None
    try:
        try:
            capsule = array.__dlpack__(stream=stream, max_version=(1, 0))
        except TypeError:
            capsule = array.__dlpack__(stream=stream)
    except BufferError:
        if where == _CPU:
            return None
        raise
    # The capsule is borrowed, not consumed: it frees the export when it goes.
    name = _capsule_name(capsule)
    address = _capsule_pointer(capsule, name) + (_VERSIONED_TENSOR_OFFSET if name == b"dltensor_versioned" else 0)
    packed = ctypes.string_at(address, _TENSOR.size)
    if where == _CPU and _TENSOR.unpack(packed)[4:6] not in _NAMED_TYPES.values():
        return None
    return Array(packed, (array, capsule), device, stream or 0)


def _from_buffer(array: Any) -> Array | None:
    try:
        view = memoryview(array)
    except (TypeError, ValueError, BufferError):
        return None
    with view:
        kind = _BUFFER_KINDS.get(view.format.lstrip("@=<"))
        if kind is None or view.ndim == 0:
            return None
        # A buffer's own address is out of Python's reach.
        data = view.tobytes()
        address = ctypes.cast(ctypes.c_char_p(data), ctypes.c_void_p).value or 0
        packed, extents = _pack(address, None, (kind, 8 * view.itemsize), view.shape or (), None)
    return Array(packed, (data, extents))


def _from_any(value: Any, stream: int | None) -> Array | None:
    """An interface may be set on the object, where its type does not show it."""
    interface = getattr(value, "__cuda_array_interface__", None)
    return _from_interface(value, interface, stream) if isinstance(interface, dict) else _from_buffer(value)


@functools.lru_cache(maxsize=1024)
def _describer(kind: type) -> Describer | None:
    if kind is type(None) or issubclass(kind, (str, bytes, bytearray, int, float, list, tuple, dict, type)):
        return None
    for module, name, describer in (("torch", "Tensor", _from_torch), ("cupy", "ndarray", _from_cupy)):
        if issubclass(kind, getattr(sys.modules.get(module), name, ())):
            return describer
    for module, name in (("numpy", "generic"), ("numpy.ma", "MaskedArray")):
        if issubclass(kind, getattr(sys.modules.get(module), name, ())):
            return None
    # DLPack comes first: for its older interface, JAX waits until the array is ready.
    return _from_dlpack if hasattr(kind, "__dlpack_device__") else _from_any


def describe(values: Sequence[object]) -> tuple[list[Array | None], int | None]:
    """Each value as an array, or None if it is an ordinary object; and the CUDA stream to read them on, if any."""
    arrays: list[Array | None] = [None] * len(values)
    describers: list[tuple[int, Describer]] = []
    stream = None
    native = 0
    for index, value in enumerate(values):
        kind: type = type(value)
        describer = _describer(kind)
        # PyTorch's and CuPy's go first, so that their current CUDA stream is the one chosen.
        if describer is _from_torch or describer is _from_cupy:
            describers.insert(native, (index, describer))
            native += 1
        elif describer:
            describers.append((index, describer))
    for index, describer in describers:
        array = arrays[index] = describer(values[index], stream)
        if stream is None and array and array.device is not None:
            stream = array.stream
    return arrays, stream


def from_number(number: bool | int | float) -> Array | None:
    """None if no array can hold it."""
    data: ctypes.c_double | ctypes.c_uint64
    if isinstance(number, float):
        data, code, bits = ctypes.c_double(number), _FLOAT, 64
    elif -(1 << 63) <= number < 1 << 64:
        data = ctypes.c_uint64(number)
        code, bits = (_BOOL, 8) if isinstance(number, bool) else (_INT if number < 1 << 63 else _UINT, 64)
    else:
        return None
    return Array(_TENSOR.pack(ctypes.addressof(data), _CPU, 0, 0, code, bits, 1, 0, 0, 0), data)


def from_integers(values: Sequence[Any]) -> Array:
    """From a list of integers, or of lists of them, which are padded with -1."""
    if any(isinstance(row, (list, tuple, range)) for row in values):
        width = max(map(len, values))
        shape: tuple[int, ...] = (len(values), width)
        values = [token for row in values for token in (*row, *[-1] * (width - len(row)))]
    else:
        shape = (len(values),)
    # An id that is too large stays one that no vocabulary has.
    data = (ctypes.c_int64 * len(values))(*(max(-1, min(operator.index(token), 1 << 62)) for token in values))
    packed, extents = _pack(ctypes.addressof(data), None, (_INT, 64), shape, None)
    return Array(packed, (data, extents))


def launch(arrays: Sequence[Array], stream: int | None, function: Callable[..., int], *arguments: object) -> None:
    """Calls `function(*arguments, stream)`, which reads the arrays, so that none changes or is freed before that."""
    for array in arrays:
        if array.device is not None and (array.current_stream is None or array.stream != stream):
            with _borrowed(arrays, array.device, stream or _cuda.LEGACY_STREAM):
                function(*arguments, stream)
            return
    function(*arguments, stream)


@contextlib.contextmanager
def _borrowed(arrays: Sequence[Array], device: int, stream: int) -> Iterator[None]:
    here = [array for array in arrays if array.device == device]
    others = {array.stream or _cuda.LEGACY_STREAM for array in here} - {stream}
    for other in others:
        _cuda.order(device, other, stream)
    try:
        yield
    finally:
        for other in others:
            _cuda.order(device, stream, other)
        if owners := [array.owner for array in here if array.current_stream is None]:
            _cuda.keep_until_read(device, stream, owners)
