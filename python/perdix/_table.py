"""`to_pandas`. The library makes the table, as for `perdix export`; src/capi/python_table.cpp has the other side."""

from __future__ import annotations

import ctypes
import importlib
import warnings
from ctypes import c_int, c_size_t, c_void_p
from typing import Any

from . import _library as lib

_ABSENT, _BOOLEAN, _INTEGER, _NATURAL, _REAL = range(5)
_STREAMS, _COLUMNS, _GAPS = range(3)
_LARGEST_EXACT = 2**53
_MAX_GAPS_TOLD = 10


class _Item(ctypes.Structure):
    _fields_ = (("text", c_void_p), ("length", c_size_t), ("run", c_size_t), ("rows", c_size_t))


_open = lib._function("python_table_open", c_void_p, c_size_t, c_void_p, c_void_p)
_read = lib._function("python_table_read", c_void_p, c_void_p)
_item = lib._function("python_table_item", c_void_p, c_int, c_size_t, c_void_p, result=c_int)
_rows = lib._function("python_table_rows", c_void_p, c_void_p, c_void_p, result=None)
_column = lib._function("python_table_column", c_void_p, c_size_t, c_void_p, c_void_p)
_free = lib._function("python_table_free", c_void_p, result=None)


def data_frame(arguments: tuple[Any, int, Any]) -> Any:
    try:
        pandas = importlib.import_module("pandas")
    except ImportError as error:
        raise ImportError(
            f"to_pandas needs pandas ({error}); run 'pip install pandas', or use 'perdix export'"
        ) from error
    table, is_done = c_void_p(), c_int()
    try:
        _open(*arguments, ctypes.byref(table))
        while not is_done.value:
            _read(table, ctypes.byref(is_done))
        gaps = _listed(table, _GAPS)
        frame = _frame(pandas, table, _listed(table, _STREAMS), [name for name, _, _ in _listed(table, _COLUMNS)])
    finally:
        _free(table)
    if gaps:
        told = "; ".join(message for message, _, _ in gaps[:_MAX_GAPS_TOLD])
        more = f"; and {len(gaps) - _MAX_GAPS_TOLD} more" if len(gaps) > _MAX_GAPS_TOLD else ""
        warnings.warn(f"perdix: records are missing: {told}{more}", RuntimeWarning, stacklevel=3)
    return frame


def _listed(table: c_void_p, which: int) -> list[tuple[str, int, int]]:
    found: list[tuple[str, int, int]] = []
    item = _Item()
    while _item(table, which, len(found), ctypes.byref(item)):
        found.append((ctypes.string_at(item.text, item.length).decode(errors="replace"), item.run, item.rows))
    return found


def _frame(pandas: Any, table: c_void_p, streams: list[tuple[str, int, int]], names: list[str]) -> Any:
    import numpy

    counts = numpy.array([count for _, _, count in streams], "int64")
    rows = int(counts.sum())
    times, steps = numpy.empty(rows, "uint64"), numpy.empty(rows, "int64")
    _rows(table, times.ctypes.data, steps.ctypes.data)
    columns = {
        "stream": pandas.Index([name for name, _, _ in streams]).repeat(counts),
        "run": numpy.array([run for _, run, _ in streams], "int64").repeat(counts),
        "time": times // 1000 / 1e6,
        "step": steps,
    }
    finite = numpy.ones(rows, bool)
    # Rows with the same NaNs share a tuple, so a run that stays NaN costs no loop over its rows.
    nan_sets: list[tuple[str, ...]] = [()]
    nan_set_of_row = numpy.zeros(rows, "int64")
    for index, name in enumerate(names):
        types, bits = numpy.zeros(rows, "uint8"), numpy.zeros(rows, "uint64")
        _column(table, index, types.ctypes.data, bits.ctypes.data)
        is_real, reals = types == _REAL, bits.view("float64")
        finite &= ~is_real | numpy.isfinite(reals)
        if (is_nan := is_real & numpy.isnan(reals)).any():
            which, earlier = pandas.factorize(nan_set_of_row[is_nan])
            nan_set_of_row[is_nan] = len(nan_sets) + which
            nan_sets += [(*nan_sets[each], name) for each in earlier]
        columns[name] = _values(pandas, types, bits)
    columns["finite"] = finite
    columns["nans"] = pandas.Series(nan_sets, dtype=object).to_numpy()[nan_set_of_row]
    return pandas.DataFrame(columns, copy=False)


def _values(pandas: Any, types: Any, bits: Any) -> Any:
    """In the plainest type that holds them all exactly."""
    import numpy

    absent, is_real, is_natural = types == _ABSENT, types == _REAL, types == _NATURAL
    integers = bits.view("int64")
    if (absent | (types == _BOOLEAN)).all():
        return pandas.arrays.BooleanArray(bits != 0, absent) if absent.any() else bits != 0
    if not is_real.any() and not (is_natural.any() and (integers[~is_natural] < 0).any()):
        whole = bits if is_natural.any() else integers
        return pandas.arrays.IntegerArray(whole, absent) if absent.any() else whole
    values = numpy.where(is_real, bits.view("float64"), integers)
    values[absent] = numpy.nan
    if is_natural.any() or (abs(values[types == _INTEGER]) >= _LARGEST_EXACT).any():
        values = values.astype(object)
        values[types == _INTEGER] = integers[types == _INTEGER].astype(object)
        values[is_natural] = bits[is_natural].astype(object)
        return pandas.Series(values, dtype=object)
    return values
