from __future__ import annotations

import codecs
import ctypes
import os
import select
import threading
from collections.abc import Iterable, Sequence
from typing import Any

from . import _library as lib
from ._events import Event, RawEvent, RawInfo, StreamInfo, event_from, info_from

_NO, _UNTIL_ENDED, _FOREVER = range(3)
_RECORD = 0
# A backlog is always at hand, and other tasks must still get their turn.
_EVENTS_PER_TURN = 64


class _Options(ctypes.Structure):
    _fields_ = (
        ("size", ctypes.c_size_t),
        ("hosts", ctypes.POINTER(ctypes.c_char_p)),
        ("host_count", ctypes.c_size_t),
        ("follow", ctypes.c_int64),
    )


def _arguments(patterns: Sequence[str], host: str | Iterable[str], follow: int) -> tuple[Any, int, Any]:
    def array(texts: Iterable[str], what: str) -> Any:
        words = [lib.c_string(text, what) for text in texts]
        return (ctypes.c_char_p * len(words))(*words)

    hosts = array([host] if isinstance(host, str) else host, "a host")
    options = _Options(ctypes.sizeof(_Options), hosts, len(hosts), follow)
    return array(patterns, "a pattern"), len(patterns), ctypes.byref(options)


class _Connection:
    """The library's reader. Whoever waits on its descriptor holds it, so that `close` cannot free it meanwhile."""

    def __init__(self, arguments: tuple[Any, int, Any]) -> None:
        self._as_parameter_ = ctypes.c_void_p()
        self._free = lib.reader_free
        self._process = os.getpid()
        self._lock = threading.Lock()
        self._cut_characters: dict[tuple[bytes, int], tuple[bytes, Event]] = {}
        self._due: list[Event] = []
        lib.reader_open(*arguments, ctypes.byref(self._as_parameter_))

    def __del__(self) -> None:
        self._free(self._as_parameter_)

    def poll(self) -> Event | tuple[int, int] | None:
        """The next event; or else a descriptor and a timeout in milliseconds to wait with; or None at the end."""
        if self._process != os.getpid():
            raise lib.Error("a forked process cannot use its parent's reader; give it its own")
        event, fd, timeout = ctypes.POINTER(RawEvent)(), ctypes.c_int(), ctypes.c_int()
        with self._lock:
            if self._due:
                return self._due.pop()
            lib.reader_poll(self, ctypes.byref(event))
            if event:
                return self._decode(event.contents)
            goes_on = lib.reader_waiting(self, ctypes.byref(fd), ctypes.byref(timeout))
        return (fd.value, timeout.value) if goes_on else None

    def _decode(self, raw: RawEvent) -> Event:
        data = ctypes.string_at(raw.text, raw.length)
        start, last = self._cut_characters.pop((raw.stream, raw.run), (b"", None))
        if last and raw.kind != _RECORD:
            # The character will never be whole.
            self._due.append(event_from(raw, "", b""))
            return last._replace(text="\N{REPLACEMENT CHARACTER}", data=b"", values=[], metrics={}, token=None)
        text, used = codecs.utf_8_decode(start + data, "replace", False)
        event = event_from(raw, text, data)
        if rest := (start + data)[used:]:
            self._cut_characters[raw.stream, raw.run] = rest, event
        return event


class EventReader:
    """What `read` and `follow` return: events for `for` or `async for`. Leaving a `with` closes it."""

    __module__ = "perdix"

    def __init__(self, arguments: tuple[Any, int, Any], forever: bool = False) -> None:
        self._arguments = arguments
        self._forever = forever
        self._connection: _Connection | None = _Connection(arguments)
        self._events_in_turn = 0

    def __iter__(self) -> EventReader:
        return self

    def __next__(self) -> Event:
        while (connection := self._connection) and (got := connection.poll()):
            if isinstance(got, Event):
                return got
            waiter = select.poll()
            if got[0] >= 0:
                waiter.register(got[0], select.POLLIN)
            waiter.poll(got[1])
        self.close()
        raise StopIteration

    def __aiter__(self) -> EventReader:
        return self

    async def __anext__(self) -> Event:
        import asyncio  # Not with the package, since it is slow to import.

        self._events_in_turn = (self._events_in_turn + 1) % _EVENTS_PER_TURN
        if self._events_in_turn == 0:
            await asyncio.sleep(0)
        loop = asyncio.get_running_loop()
        while (connection := self._connection) and (got := connection.poll()):
            if isinstance(got, Event):
                return got
            fd, timeout = got
            ready = asyncio.Event()
            timer = loop.call_later(timeout / 1000, ready.set) if timeout >= 0 else None
            if fd >= 0:
                loop.add_reader(fd, ready.set)
            try:
                await ready.wait()
            finally:
                if timer:
                    timer.cancel()
                if fd >= 0:
                    loop.remove_reader(fd)
        self.close()
        raise StopAsyncIteration

    def to_pandas(self) -> Any:
        """The metrics of the streams that match, from their starts, as a `pandas.DataFrame`. It closes the reader.

        The rows and columns are those of `perdix export`, and two more: `finite` is False in a row with a NaN or an
        infinity, and `nans` names the row's metrics that are NaN rather than absent. Gaps give a `RuntimeWarning`.
        After `follow`, it returns once every match has ended.
        """
        if self._forever:
            raise ValueError("to_pandas would never return after follow(forever=True); use read() or follow()")
        from ._table import data_frame

        self.close()
        return data_frame(self._arguments)

    def close(self) -> None:
        """Disconnects, as the last event and garbage collection do."""
        self._connection = None

    def __enter__(self) -> EventReader:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    async def __aenter__(self) -> EventReader:
        return self

    async def __aexit__(self, *_: object) -> None:
        self.close()


def read(*patterns: str, host: str | Iterable[str] = ()) -> EventReader:
    """The events that are stored now of the streams that match, merged by time, as `perdix cat` gives them.

    With `host`, which is as `--host`, it reads those hosts' histories from a shared disk.
    """
    return EventReader(_arguments(patterns, host, _NO))


def follow(*patterns: str, forever: bool = False, host: str | Iterable[str] = ()) -> EventReader:
    """As `read`, and then the new events as they come, until every match has ended, as `perdix cat -f` does.

    With `forever` it is `cat -F`: it also waits for a first match, follows new runs, and never stops.
    Without it, and with `host`, it raises once all that it waits for has been silent for a minute.
    """
    return EventReader(_arguments(patterns, host, _FOREVER if forever else _UNTIL_ENDED), forever)


def streams(*patterns: str, host: str | Iterable[str] = ()) -> list[StreamInfo]:
    """What `perdix ls` knows of the streams that match, if any. `"train@*"` gives every run."""
    found: list[StreamInfo] = []
    visit = ctypes.CFUNCTYPE(None, ctypes.POINTER(RawInfo), ctypes.c_void_p)
    lib.list_streams(*_arguments(patterns, host, _NO), visit(lambda raw, _: found.append(info_from(raw[0]))), None)
    return found
