"""Arrays as src/capi/packed.hpp has them."""

from __future__ import annotations

import struct
import sys
from collections.abc import Callable, Sequence
from typing import Any, Union

CurrentStream = Callable[[int], int]
Kind = tuple[int, int]
"""DLPack's code, and the bits."""

HOST, _IN_PLACE = -1, -2
INT, UINT, FLOAT, BFLOAT, COMPLEX, BOOL = 0, 1, 2, 4, 5, 6
MAX_DIMENSIONS = 16

_FLOAT8 = ("e3m4", "e4m3", "e4m3b11fnuz", "e4m3fn", "e4m3fnuz", "e5m2", "e5m2fnuz", "e8m0fnu")  # DLPack's 7 to 14.
KINDS = {
    "bool": (BOOL, 8),
    "bfloat16": (BFLOAT, 16),
    **{f"int{bits}": (INT, bits) for bits in (8, 16, 32, 64)},
    **{f"uint{bits}": (UINT, bits) for bits in (8, 16, 32, 64)},
    **{f"float{bits}": (FLOAT, bits) for bits in (16, 32, 64)},
    **{f"complex{bits}": (COMPLEX, bits) for bits in (32, 64, 128)},
    **{f"float8_{name}": (code, 8) for code, name in enumerate(_FLOAT8, 7)},
}

_HEAD = struct.Struct("PPiBBBB")  # The address, CUDA stream, device, code, bits, dimensions and edge.
# By the number of dimensions: that, the shape and the strides.
PACKERS = [struct.Struct(f"{_HEAD.format}{2 * dimensions}q").pack for dimensions in range(MAX_DIMENSIONS + 1)]


_INT_LIMIT = 1 << 63
_SUMMARIZED = b"\xff"  # As an edge.


def plain_number(value: Any) -> float | None:
    """A float, bool or int of at most 64 bits, if it is a real number of Python's or NumPy's."""
    is_numpys = isinstance(value, getattr(sys.modules.get("numpy"), "generic", ()))
    value = value.item() if is_numpys else value
    if isinstance(value, int):
        return (value if type(value) is bool else int(value)) if -_INT_LIMIT <= value < 2 * _INT_LIMIT else None
    return float(value) if isinstance(value, float) else None


def pack_number(number: float) -> bytes:
    """A plain one, which is its own data."""
    if type(number) is float:
        letter, kind = "d", (FLOAT, 64)
    elif type(number) is bool:
        letter, kind = "q", (BOOL, 8)
    else:
        letter, kind = ("q", (INT, 64)) if number < _INT_LIMIT else ("Q", (UINT, 64))
    return struct.pack(letter + _HEAD.format[1:], number, 0, _IN_PLACE, *kind, 0, 0)


class Array:
    __slots__ = ("current_stream", "device", "owner", "packed", "stream")

    spec = ""
    """What its field's specification starts with."""

    def __init__(
        self,
        packed: bytes,
        owner: object,
        device: int = HOST,
        stream: int = 0,
        current_stream: CurrentStream | None = None,
    ) -> None:
        """`owner` keeps the elements alive, and on a GPU they can be read on the CUDA stream `stream`.

        `current_stream` is for a library that has such a thing, and that reuses memory only in order on it.
        """
        self.packed = packed
        self.owner = owner
        self.device = device
        self.stream = stream
        self.current_stream = current_stream

    def form(self) -> tuple[Kind, tuple[int, ...]]:
        """Its type and shape."""
        code, bits, dimensions = _HEAD.unpack_from(self.packed)[3:6]
        return (code, bits), struct.unpack_from(f"{dimensions}q", self.packed, _HEAD.size)


class Summary(Array):
    """Prints as the statistics of an array's first rows."""

    __slots__ = ()
    spec = "stats"

    def __init__(self, array: Array, rows: Array) -> None:
        packed = array.packed[: _HEAD.size - 1] + _SUMMARIZED + array.packed[_HEAD.size :] + rows.packed
        current_stream = array.current_stream if rows.current_stream or rows.device == HOST else None
        super().__init__(packed, (array.owner, rows.owner), array.device, array.stream, current_stream)


Parts = Sequence[Union[str, Array]]
"""An object's text, with arrays in it."""


def row_major(shape: Sequence[int]) -> list[int]:
    strides = [1] * len(shape)
    for axis in reversed(range(len(shape) - 1)):
        strides[axis] = strides[axis + 1] * shape[axis + 1]
    return strides


def pack(
    address: int,
    kind: Kind,
    shape: Sequence[int],
    strides: Sequence[int] | None,
    device: int = HOST,
    stream: int = 0,
    edge: int = 0,
) -> bytes:
    """Strides are in elements. Unless `edge` is 0, only so many items at each end of a dimension are printed."""
    extents = *shape, *(strides or row_major(shape))
    return PACKERS[len(shape)](address, stream, device, *kind, len(shape), edge, *extents)
