"""The stream that a framework's logs go to."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from .. import _failure
from .._metrics import number_of
from .._stream import Stream


def _flattened(items: Iterable[tuple[Any, Any]], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in items:
        name = f"{prefix}{key}"
        if isinstance(value, Mapping):
            yield from _flattened(value.items(), name + "/")
        elif isinstance(value, (list, tuple)) and not all(isinstance(each, (int, float, str)) for each in value):
            # The text of a list would wait for the tensors in it.
            yield from _flattened(enumerate(value), name + "/")
        elif value is not None:
            yield name, value


def _is_metric(name: str, value: Any) -> bool:
    try:
        number_of(name, value)
    except (TypeError, ValueError):
        return False
    return bool(name)


class Destination:
    """A stream that was given, which stays its owner's to close, or one that is opened by name."""

    def __init__(self, stream: Stream | str) -> None:
        if not isinstance(stream, (Stream, str)):
            raise TypeError(f"give a stream's name or a perdix.Stream, not this {type(stream).__name__}")
        self._given = stream
        self._own: Stream | None = None

    @property
    def is_open(self) -> bool:
        stream = self._given if isinstance(self._given, Stream) else self._own
        return stream is not None and not stream.closed

    def stream(self) -> Stream:
        """It is opened on first use, since a process learns its rank only when training starts."""
        if isinstance(self._given, Stream):
            return self._given
        if self._own is None or self._own.closed:
            self._own = Stream(self._given)
        return self._own

    def write(self, logs: Mapping[str, Any], step: int | None) -> None:
        """The numbers become one line of metrics, and each other value a line of text."""
        stream = self.stream()
        values = {name: value for name, value in _flattened(logs.items()) if step is None or name != "step"}
        numbers = {name: value for name, value in values.items() if _is_metric(name, value)}
        where = {} if step is None else {"step": step}
        if numbers:
            stream.metrics({**where, **numbers})
        for name, value in values.items():
            if name not in numbers:
                stream.print("step={step} {}={}" if where else "{}={}", name, value, **where)  # type: ignore[arg-type]

    def fail(self, error: BaseException | None) -> None:
        """Also where nothing has been written yet, so that whoever waits for the stream learns of it."""
        if isinstance(self._given, str):
            self.stream().close(error if _failure.is_failure(error) else "training stopped before its end")

    def close(self, reason: str | BaseException | None = None) -> None:
        if self._own is not None:
            self._own.close(reason)
