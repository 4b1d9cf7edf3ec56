"""`perdix.stats`: a tensor in one line."""

from __future__ import annotations

import ctypes
import functools
import math
from typing import Any, NamedTuple

from . import _arrays
from . import _library as lib
from ._packing import INT, KINDS, Array, Kind, Parts, Summary, pack_number

_SHORT_WORDS = ("bfloat", "bf"), ("float8_", "f8"), ("float", "f"), ("uint", "u"), ("int", "i"), ("complex", "c")
_TYPE_NAMES = {
    kind: functools.reduce(lambda text, words: text.replace(*words), _SHORT_WORDS, name) for name, kind in KINDS.items()
}
ALL_ROWS = Array(pack_number(-1), None)


@functools.lru_cache(maxsize=1024)
def form_text(kind: Kind, shape: tuple[int, ...]) -> str:
    """Such as `bf16[8, 2048]`."""
    return f"{_TYPE_NAMES[kind]}{list(shape)}"


def described_rows(rows: Any) -> Array:
    if rows is None:
        return ALL_ROWS
    found = _arrays.describe_whole(rows)
    if isinstance(found, Array):
        (code, bits), shape = found.form()
        if code != INT or bits < 32 or math.prod(shape) != 1:
            raise TypeError(f"rows must be one integer of 32 or 64 bits, not {form_text(*found.form())}")
        return found
    if not hasattr(type(rows), "__index__"):
        raise TypeError(f"rows must be an integer, or an array of one, not {type(rows).__name__}")
    return Array(pack_number(lib.bounded(rows, "rows", 1 << 63)), None)


class Stats(NamedTuple):
    """What `perdix.stats` gives. Nothing is read until it is printed."""

    array: Any
    rows: Any

    def describe(self) -> Parts:
        found = _arrays.describe_whole(self.array)
        if isinstance(found, Array):
            found = [found]
        elif not found:
            return [
                f"{type(self.array).__name__}{list(getattr(self.array, 'shape', ()))}: its elements are not at hand"
            ]
        # A DTensor's text stays around its part. Of a sparse tensor, only the values count.
        *indexes, values = [part for part in found if isinstance(part, Array)]
        summary: Parts = form_text(*values.form()), Summary(values, described_rows(self.rows))
        if indexes:
            return "sparse, with values ", *summary
        return [each for part in found for each in (summary if part is values else [part])]

    def __format__(self, spec: str) -> str:
        """It waits for the GPU, as PyTorch's own text does."""
        texts = []
        for part in self.describe():
            if isinstance(part, Array):
                text = ctypes.create_string_buffer(1 << 16)
                lib.statistics_text(part.packed, lib.encoded(f"{{:{part.spec}{spec}}}"), text, len(text))
            texts.append(part if isinstance(part, str) else text.value.decode())
        return "".join(texts)

    def __repr__(self) -> str:
        return format(self)


Stats.__module__ = "perdix"
_arrays.own_describers[Stats] = Stats.describe


def stats(array: Any, *, rows: Any = None) -> Stats:
    """As a value for `print`: the array's type, shape, range, mean, standard deviation and counts of NaN and Inf.

    A kernel reads an array that is on a GPU, and nothing waits for it. With `rows`, an integer or an array of one, only
    so many items of the first dimension count.
    """
    if not hasattr(array, "shape") and _arrays.describe_whole(array) is None:
        raise TypeError(f"stats takes an array or a tensor, not {type(array).__name__}")
    return Stats(array, rows)
