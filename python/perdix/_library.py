"""libperdix, as perdix.h and src/capi/python.cpp declare it. ctypes releases the GIL for every call."""

from __future__ import annotations

import ctypes
import operator
import os
from collections.abc import Callable, Mapping
from ctypes import POINTER, c_char_p, c_int, c_int32, c_int64, c_size_t, c_uint32, c_uint64, c_void_p
from typing import Any, Literal

Level = Literal["trace", "debug", "info", "warning", "error"]
Role = Literal["system", "user", "assistant"]

LEVELS = {"trace": 0, "debug": 1, "info": 2, "warning": 3, "error": 4}
ROLES = {None: 0, "system": 1, "user": 2, "assistant": 3}
FAILED, OK, NOT_STORED, UNREAD, QUEUED, CAPTURED = range(-1, 5)
CURRENT_DEVICE = -1
EXIT_CLEAN, EXIT_FAILING, EXIT_UNKNOWN, EXIT_ABRUPT = range(4)

_FOLDER = os.path.dirname(os.path.abspath(__file__))


class Error(Exception):
    """perdix refused a call. The message names the cause."""

    __module__ = "perdix"


class Options(ctypes.Structure):
    _fields_ = (
        ("size", c_size_t),
        ("ring_bytes", c_size_t),
        ("patience_ms", c_int64),
        ("overflow", c_int32),
        ("lowest_level", c_int32),
        ("echo", c_int64),
    )


class Decoding(ctypes.Structure):
    _fields_ = (
        ("size", c_size_t),
        ("end_tokens", POINTER(c_uint32)),
        ("end_token_count", c_size_t),
        ("stop", POINTER(c_char_p)),
        ("stop_count", c_size_t),
        ("keep_special", c_uint64),
    )


try:
    _library = ctypes.CDLL(os.path.join(_FOLDER, "lib", "libperdix.so.0"))
except OSError as error:
    raise ImportError(f"{error}; install perdix with pip, or put a build folder's python/ on PYTHONPATH") from None

_library.perdix_last_error.restype = _library.perdix_version.restype = c_char_p


def last_error() -> Error:
    return Error(_library.perdix_last_error().decode(errors="backslashreplace"))


def _checked(status: int) -> int:
    if status == FAILED:
        raise last_error()
    return status


def _function(name: str, *arguments: Any, result: Any = _checked) -> Callable[..., int]:
    function = _library["perdix_" + name]
    function.argtypes = arguments
    function.restype = result
    return function


_P = c_void_p
prepare_exit = _function("prepare_exit", c_int)
set_idle = _function("set_idle", c_int)
close_at_parents_sigterm = _function("python_close_at_parents_sigterm")
producer_create = _function("producer_create", _P, _P)
producer_flush = _function("producer_flush", _P)
producer_close = _function("producer_close_with_reason", _P, c_char_p)
producer_free = _function("producer_free", _P, result=None)
assume_rank = _function("python_assume_rank", c_int, c_int, result=None)
full_name = _function("python_full_name", c_char_p, _P, c_size_t)
console = _function("python_console", c_int, c_int, result=None)
stream_open = _function("python_open", _P, c_char_p, _P, c_size_t, c_int, c_int, _P)
stream_descriptor = _function("python_descriptor", _P, _P)
stream_name = _function("stream_name", _P, _P, c_size_t)
stream_writer = _function("stream_writer", _P, c_int, _P, c_size_t, _P)
stream_close = _function("stream_close_with_reason", _P, c_char_p, result=None)
stream_close_after = _function("stream_close_after", _P, _P, c_char_p, result=None)
stream_free = _function("stream_free", _P, result=None)
vocabulary_from_file = _function("vocabulary_from_file", _P, _P)
vocabulary_from_text = _function("vocabulary_from_text", _P, c_size_t, _P)
vocabulary_free = _function("vocabulary_free", _P, result=None)
batch_create = _function("batch_create", _P, _P, c_size_t, _P)
batch_assign = _function("batch_assign", _P, c_size_t, _P, _P, _P)
batch_release = _function("batch_release", _P, c_size_t, _P)
batch_emit = _function("python_emit", _P, c_char_p)
batch_finish = _function("python_finish_row", _P, c_size_t, c_int64)
batch_writer = _function("batch_writer", _P, c_int, _P, c_size_t, _P)
batch_close = _function("batch_close_with_reason", _P, c_char_p, result=None)
batch_free = _function("batch_free", _P, result=None)
reader_open = _function("reader_open", _P, c_size_t, _P, _P)
reader_poll = _function("reader_poll", _P, _P)
reader_waiting = _function("reader_waiting", _P, _P, _P)
reader_free = _function("reader_free", _P, result=None)
is_slow = _function("python_is_slow", _P, c_int, _P)
statistics_text = _function("python_statistics_text", c_char_p, c_char_p, _P, c_size_t)
watch_create = _function("python_watch_create", c_int64, _P)
watch_free = _function("python_watch_free", _P, result=None)
watch_probe = _function("python_watch_probe", _P, _P, c_uint32, c_char_p, c_size_t, c_int, c_char_p, c_size_t)
watch_advance = _function("python_watch_advance", _P, _P, c_int, c_int64, _P)
watch_start_others_at = _function("python_watch_start_others_at", _P, c_int64, result=None)
watch_latest = _function("python_watch_latest", _P, _P, c_int, c_uint32, _P, _P, _P)
list_streams = _function("list_streams", _P, c_size_t, _P, _P, _P)

# For src/capi/python_native.cpp, which reads the tensors whose types have been put here with their DLPack capsules.
exchanges: dict[type, object] = {}
if not (_print := ctypes.PYFUNCTYPE(c_void_p, ctypes.py_object)(("perdix_python_make_print", _library))(exchanges)):
    raise ImportError(str(last_error()))
stream_print: Callable[[int, bytes, Any, bytes | None, int, int, int | None], int]
stream_print = ctypes.cast(_print, ctypes.py_object).value


def version() -> str:
    return str(_library.perdix_version().decode())


def include_path() -> str:
    """The folder that holds `perdix/writer.hpp` and the other headers, for a compiler's `-I`."""
    return os.path.join(_FOLDER, "include")


def encoded(text: str) -> bytes:
    """For records and reasons, where a lone surrogate must not raise."""
    return str.encode(text, "utf-8", "backslashreplace")


def c_string(text: str, what: str) -> bytes:
    if not isinstance(text, str):
        raise TypeError(f"{what} must be a str, not {type(text).__name__}")
    if "\0" in text:
        raise ValueError(f"{what} cannot hold a NUL")
    return text.encode()


def bounded(value: int, what: str, limit: int) -> int:
    """ctypes would wrap an integer around in silence."""
    number = operator.index(value)
    if not 0 <= number < limit:
        raise ValueError(f"{what} must be from 0 to {limit - 1}, not {number}")
    return number


def chosen(choices: Mapping[Any, int], choice: object, what: str) -> int:
    try:
        return choices[choice]
    except (KeyError, TypeError):
        raise ValueError(f"{what} must be one of {', '.join(map(repr, choices))}, not {choice!r}") from None
