"""What readers give, and how it is made from the structs of perdix.h."""

from __future__ import annotations

import ctypes
from ctypes import POINTER, c_char_p, c_double, c_int32, c_int64, c_size_t, c_uint32, c_uint64, c_void_p
from typing import Any, Literal, NamedTuple

from . import _library as lib


class Event(NamedTuple):
    """A record, a gap where records are missing, or the end of a stream. The fields of the other kinds are empty."""

    kind: Literal["record", "gap", "end"]
    stream: str
    run: int
    time: float
    """Seconds since 1970."""
    text: str
    """A character that is split between records comes whole in the later one. Bytes that are not UTF-8 are U+FFFD."""
    data: bytes
    """The record's bytes, exactly."""
    level: lib.Level
    role: lib.Role | None
    values: list[Any]
    """The exact numbers and arrays that it was printed from, and a `printf`'s strings. An array is nested lists."""
    token: int | None
    block: tuple[int, ...] | None
    thread: tuple[int, ...] | None
    file: str | None
    line: int | None
    reason: str | None
    """Of a gap: dropped, expired, damaged or cut. Of an end: closed, killed, error, unknown, eos, stop or length."""
    message: str | None
    """The same in words, with the cause of an error."""
    missing_records: int | None
    missing_bytes: int | None
    exit: int | None
    early: bool
    """It has not waited for a record that was due before it, since that one's GPU stood still."""
    metrics: dict[str, float]
    """Its named numbers."""


class StreamInfo(NamedTuple):
    """What `perdix ls --json` says of one run of a stream."""

    name: str
    run: int
    state: str
    reason: str | None
    exit: int | None
    records: int
    bytes: int
    dropped: int
    attention: bool
    killed: bool
    labels: dict[str, str]
    host: str | None
    opened: float
    updated: float
    tokens: int | None
    tokens_per_second: float | None
    time_to_first_token: float | None
    quiet: float | None
    silent_since: float | None


Event.__module__ = StreamInfo.__module__ = "perdix"


class _Held(ctypes.Union):
    _fields_ = (("integer", c_int64), ("unsigned", c_uint64), ("real", c_double), ("address", c_void_p))


class _Value(ctypes.Structure):
    _fields_ = (("type", c_int32), ("count", c_size_t), ("held", _Held))


class RawEvent(ctypes.Structure):
    _fields_ = (
        ("kind", c_int32),
        ("run", c_uint32),
        ("stream", c_char_p),
        ("time", c_int64),
        ("text", c_void_p),
        ("length", c_size_t),
        ("level", c_int32),
        ("role", c_int32),
        ("values", c_void_p),
        ("value_count", c_size_t),
        ("token", c_int64),
        ("block", POINTER(c_uint32)),
        ("thread", POINTER(c_uint32)),
        ("file", c_char_p),
        ("line", c_uint32),
        ("exit", c_int32),
        ("reason", c_char_p),
        ("message", c_char_p),
        ("missing_records", c_int64),
        ("missing_bytes", c_int64),
        ("early", c_int64),
        ("metric_names", POINTER(c_char_p)),
        ("metric_values", c_void_p),
        ("metric_count", c_size_t),
    )


class RawInfo(ctypes.Structure):
    _fields_ = (
        *((name, c_char_p) for name in ("name", "state", "reason", "host")),
        ("run", c_uint32),
        ("exit", c_int32),
        *((name, c_int64) for name in ("records", "bytes", "dropped", "attention", "killed")),
        ("labels", POINTER(c_char_p)),
        ("label_count", c_size_t),
        *((name, c_int64) for name in ("opened", "updated", "tokens")),
        *((name, c_double) for name in ("tokens_per_second", "time_to_first_token", "quiet")),
        ("silent_since", c_int64),
    )


_KINDS: Any = ("record", "gap", "end")
_LEVELS: Any = tuple(lib.LEVELS)
_ROLES: Any = tuple(lib.ROLES)
_NULL, _BOOL, _INT, _UINT, _FLOAT, _STRING, _LIST = range(7)


def _text(data: bytes) -> str:
    return data.decode(errors="replace")


def _if_known(number: Any) -> Any:
    return None if number < 0 else number


def _value(value: _Value) -> Any:
    kind, held = value.type, value.held
    if kind == _FLOAT:
        return held.real
    if kind == _LIST:
        return _values(held.address, value.count)
    if kind == _STRING:
        return _text(ctypes.string_at(held.address, value.count))
    return {_BOOL: held.integer != 0, _INT: held.integer, _UINT: held.unsigned}.get(kind)


def _values(address: int, count: int) -> list[Any]:
    return [_value(_Value.from_address(address + i * ctypes.sizeof(_Value))) for i in range(count)]


def event_from(raw: RawEvent, text: str, data: bytes) -> Event:
    return Event(
        _KINDS[raw.kind],
        _text(raw.stream),
        raw.run,
        raw.time / 1e9,
        text,
        data,
        _LEVELS[raw.level],
        _ROLES[raw.role],
        _values(raw.values, raw.value_count),
        _if_known(raw.token),
        tuple(raw.block[:3]) if raw.block else None,
        tuple(raw.thread[:3]) if raw.thread else None,
        _text(raw.file) or None,
        raw.line or None,
        _text(raw.reason) or None,
        _text(raw.message) or None,
        _if_known(raw.missing_records),
        _if_known(raw.missing_bytes),
        _if_known(raw.exit),
        bool(raw.early),
        {_text(raw.metric_names[i]): value for i, value in enumerate(_values(raw.metric_values, raw.metric_count))},
    )


def info_from(raw: RawInfo) -> StreamInfo:
    words = [_text(word) for word in raw.labels[: 2 * raw.label_count]] if raw.label_count else []
    return StreamInfo(
        _text(raw.name),
        raw.run,
        _text(raw.state),
        _text(raw.reason) or None,
        _if_known(raw.exit),
        raw.records,
        raw.bytes,
        raw.dropped,
        bool(raw.attention),
        bool(raw.killed),
        dict(zip(words[::2], words[1::2])),
        _text(raw.host) or None,
        raw.opened / 1e9,
        raw.updated / 1e9,
        _if_known(raw.tokens),
        _if_known(raw.tokens_per_second),
        _if_known(raw.time_to_first_token),
        _if_known(raw.quiet),
        raw.silent_since / 1e9 if raw.silent_since >= 0 else None,
    )
