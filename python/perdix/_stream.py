from __future__ import annotations

import contextlib
import ctypes
import io
import os
from collections.abc import Mapping
from typing import Any

from . import _arrays, _failure, _producer, _template
from . import _library as lib
from ._handle import Handle, is_in_exit_handler, kernel_argument
from ._torch_compile import untraced

_INFO = lib.LEVELS["info"]
_LONGEST_TEMPLATE = 8192  # libperdix cuts a longer one into several records.


def open(name: str, *, labels: Mapping[str, str] | None = None) -> Stream:
    """Opens a stream, and starts perdixd if need be. `{rank}`, `{host}` and `{job}` in the name are filled in."""
    return Stream(name, labels=labels)


class Stream(io.TextIOBase):
    """A named sequence of records, and an unbuffered text file. `open` makes one. Threads may share it."""

    __module__ = "perdix"
    encoding = "utf-8"
    errors = "backslashreplace"

    def __init__(self, name: str, *, labels: Mapping[str, str] | None = None) -> None:
        self._closed = False
        self._asked_name = name
        self._labels = dict(labels or {})
        self._open(name)

    def _open(self, name: str) -> None:
        words = [lib.c_string(word, "a label") for label in self._labels.items() for word in label]
        encoded = lib.c_string(name, "a stream's name")
        labels = (ctypes.c_char_p * len(words))(*words)
        producer = _producer.current()
        self._handle = Handle(lib.stream_open, lib.stream_free, producer, encoded, labels, len(self._labels))
        self._name: str | None = None
        self._producer = producer
        with _producer.lock():
            producer.open_streams.add(self._handle)

    def _usable(self) -> Handle:
        if self._closed or self._producer.state == "closed":
            raise ValueError("I/O operation on a closed stream")
        if self._producer.state == "inherited":
            with _producer.lock():
                if self._producer.state == "inherited":
                    self._open(f"{self._asked_name}-pid{os.getpid()}")
        return self._handle

    def _write(self, data: bytes, level: int, role: int) -> None:
        handle = self._usable()
        if data and lib.stream_write(handle, level, role, data, len(data)) and self._producer.state == "exited":
            # From a destructor or a late exit handler.
            with contextlib.suppress(OSError):
                os.write(2, data)

    @untraced
    def write(self, text: str, /) -> int:
        """Writes one record at the level `info`, adding no newline."""
        if not isinstance(text, str):
            raise TypeError(f"write() argument must be str, not {type(text).__name__}")
        self._write(lib.encoded(text), _INFO, 0)
        return len(text)

    @untraced
    def print(
        self,
        template: str = "",
        /,
        *values: object,
        level: lib.Level = "info",
        role: lib.Role | None = None,
        end: str = "\n",
        flush: bool = False,
        **named: object,
    ) -> None:
        """Writes `template.format(*values, **named) + end`. With no values, the text is written as it is.

        An array prints as its `tolist()` would, with the field's format applied to each element. One on a GPU is read
        by a kernel on the current CUDA stream, and this does not wait for it. Nothing is buffered, so `flush` has no
        effect.
        """
        if not isinstance(template, str):
            raise TypeError(f"the template must be a str, not {type(template).__name__}; try print('{{}}', value)")
        tags = lib.chosen(lib.LEVELS, level, "level"), lib.chosen(lib.ROLES, role, "role")
        text, arrays, cuda_stream = _template.fill(template, end, values, named, self._producer.state != "exited")
        data = lib.encoded(text)
        if not arrays or len(data) <= _LONGEST_TEMPLATE:
            try:
                self._print(data, arrays, cuda_stream, tags)
                return
            except lib.Error:
                if not arrays:
                    raise
        # Numbers must not take a print past a record's limits. Any other refusal comes again.
        text, arrays, cuda_stream = _template.fill(template, end, values, named, False)
        self._print(lib.encoded(text), arrays, cuda_stream, tags)

    def _print(self, data: bytes, arrays: list[_arrays.Array], cuda_stream: int | None, tags: tuple[int, int]) -> None:
        if not arrays:
            self._write(data, *tags)
            return
        handle = self._usable()
        if self._producer.state == "exited":
            self._write(b"perdix: this came after the exit, and its arrays were not read: " + data, *tags)
            return
        if cuda_stream is not None:
            handle.used_by_gpu = True
        packed = b"".join([array.packed for array in arrays])
        _arrays.launch(arrays, cuda_stream, lib.stream_print, handle, *tags, data, len(data), packed, len(arrays))

    def writer(self, device: int | None = None) -> Any:
        """A `perdix::Writer` for kernels on a GPU, by default the current one. Pass it to a `cupy.RawKernel`."""
        return kernel_argument(lib.stream_writer, self._usable(), device)

    @property
    def name(self) -> str:
        """The name that readers see, which has `-2` added if the one asked for was live. Asks perdixd."""
        if self._name is None:
            name = ctypes.create_string_buffer(256)
            lib.stream_name(self._handle, name, len(name))
            self._name = name.value.decode()
        return self._name

    @property
    def closed(self) -> bool:
        return self._closed or self._producer.state == "closed"

    def writable(self) -> bool:
        return True

    def flush(self) -> None:
        """Waits for nothing, since readers see a record as soon as it is written. `perdix.flush` waits."""

    def close(self, reason: str | BaseException | None = None, *, cuda_stream: int | None = None) -> None:
        """Ends the stream after the queued kernels that can write to it, and waits for them up to `patience`.

        With a reason it ends as failed, and an exception's traceback is written first. Given a CUDA stream's handle,
        it ends after the work that is queued there, and nothing waits.
        """
        after = None if cuda_stream is None else lib.bounded(cuda_stream, "cuda_stream", 1 << 64)
        was_closed, self._closed = self._closed, True
        if self._producer.state != "open" or was_closed:
            return
        reason = _failure.or_in_flight(reason, self._handle.handled_at_opening)
        if reason is None and after is None and is_in_exit_handler():
            self._handle.leave_to_exit()
            return
        with _producer.lock():
            self._producer.open_streams.discard(self._handle)
        _producer.write_traceback([self._handle], reason)
        if after is None:
            lib.stream_close(self._handle, _failure.encoded_reason(reason))
        else:
            lib.stream_close_after(self._handle, after, _failure.encoded_reason(reason))
        self._handle.note_closed()

    def __exit__(self, _: object, error: BaseException | None, __: object) -> None:
        self.close(error)

    def __del__(self) -> None:
        """A file's would close it. That is left to the handle, which knows when it is safe."""

    def __reduce__(self) -> Any:
        raise TypeError("a perdix.Stream cannot be copied or pickled; open another in the other process")

    def __repr__(self) -> str:
        return f"<perdix.Stream {self._asked_name!r}>"
