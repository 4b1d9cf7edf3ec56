from __future__ import annotations

import contextlib
import io
import itertools
import os
import weakref
from collections.abc import Mapping
from typing import Any

from . import _failure, _run
from . import _library as lib
from ._handle import is_in_exit_handler, kernel_argument
from ._metrics import number_of
from ._template import for_metrics, parsed, tags
from ._torch_compile import is_being_traced, untraced

_serials = itertools.count(2)  # torch.compile takes 0 and 1 for constants.
by_serial: weakref.WeakValueDictionary[int, Stream] = weakref.WeakValueDictionary()
_instance = os.urandom(16)


def _this_process() -> tuple[int, bytes]:
    return os.getpid(), _instance


def open(name: str, *, labels: Mapping[str, str] | None = None, echo: bool = False) -> Stream:
    """Opens a stream, and starts perdixd if need be. `{rank}`, `{host}` and `{job}` in the name are filled in.

    If this process has the name open, its next run starts. With `echo`, the text is also shown on standard output.
    """
    return Stream(name, labels=labels, echo=echo)


class Stream(io.TextIOBase):
    """A named sequence of records, and an unbuffered text file. `open` makes one. Threads may share it."""

    __module__ = "perdix"
    encoding = "utf-8"
    errors = "backslashreplace"
    mode = "w"
    line_buffering = write_through = True

    def __init__(self, name: str, *, labels: Mapping[str, str] | None = None, echo: bool = False) -> None:
        self._describe(name, _run.full_name(name), labels, echo, _this_process())
        self._run: _run.Run | None = _run.start(self._full_name, self._labels, echo)
        self._is_owner = True

    def _describe(
        self, name: str, full_name: str, labels: Mapping[str, str] | None, echo: bool, origin: object
    ) -> None:
        self._asked_name, self._full_name = name, full_name
        self._labels, self._echo, self._origin = dict(labels or {}), echo, origin
        for word in itertools.chain(*self._labels.items()):
            lib.c_string(word, "a label")
        self._run = None
        self._closed = self._is_owner = False
        self._renumber()

    def _renumber(self) -> None:
        """A compiled function's CUDA graph is good for one run."""
        self._serial = next(_serials)
        by_serial[self._serial] = self

    def _usable(self) -> _run.Run:
        run = self._run
        if self.closed:
            raise ValueError("I/O operation on a closed stream")
        if run is None or run.is_closed or run.producer.state == "inherited":
            name, is_own = self._full_name, self._origin == _this_process()
            as_rank = None if is_own else _run.name_as_rank(self._asked_name, name)
            run, is_new = _run.join(as_rank or name, self._labels, self._echo, not (is_own or as_rank))
            self._is_owner = is_new and is_own
            if not is_own:
                run.producer.kept.add(run)  # Until the worker's exit, since each of its tasks can bring a copy.
            self._run = run
            self._renumber()
        return run

    @untraced
    def write(self, text: str, /) -> int:
        """Writes one record at the level `info`, adding no newline."""
        if not isinstance(text, str):
            raise TypeError(f"write() argument must be str, not {type(text).__name__}")
        self._usable().write(lib.encoded(text))
        return len(text)

    def print(
        self,
        template: object = "",
        /,
        *values: object,
        level: lib.Level = "info",
        role: lib.Role | None = None,
        end: str = "\n",
        flush: bool = False,
        **named: object,
    ) -> None:
        """Writes `template.format(*values, **named) + end`. With no values, the text is written as it is. If the first
        argument is no text, all are written with spaces between them.

        An array prints as its `tolist()` would, with the field's format applied to each element. One on a GPU is read
        by a kernel on the current CUDA stream, and this does not wait for it. Nothing is buffered, so `flush` has no
        effect.
        """
        if not isinstance(template, str):
            template, values = " ".join(["{}"] * (1 + len(values))), (template, *values)
        if is_being_traced():
            from ._compiled import trace_print

            trace_print(self, template, values, named, level, role, end)
            return
        run = self._run
        if self._closed or run is None or run.is_closed or run.producer.state != "open":
            run = self._usable()
        if values or named:
            run.print(parsed(template, end, level, role, len(values), tuple(named) if named else ()), values, named)
        else:
            # It may be an f-string's result, whose braces came with the data.
            run.print_packed(lib.encoded(template + end), *tags(level, role))

    def metrics(self, values: Mapping[str, object] | None = None, /, **named: object) -> None:
        """Writes named numbers, which read as `step=3 loss=0.25` and keep their exact values.

        `step` says where the others lie. One on a GPU is read as by `print`, with no wait. A value that is not finite
        makes the record an error, and raises the stream's attention flag.
        """
        if values is not None:
            named = {**values, **named}
        if "step" in named:
            named = {"step": named["step"], **named}  # First, since a long line becomes several records.
        if not named:
            return
        if is_being_traced():
            from ._compiled import trace_print

            trace_print(self, None, (), named, "info", None, "\n")
            return
        self._usable().print(for_metrics(tuple(named)), tuple(map(number_of, named, named.values())), {})

    def writer(self, device: int | None = None) -> Any:
        """A `perdix::Writer` for kernels on a GPU, by default the current one. Pass it to a `cupy.RawKernel`."""
        run = self._usable()
        run.keep()
        return kernel_argument(lib.stream_writer, run, device)

    @property
    def name(self) -> str:
        """The name that readers see, which has `-2` added if the one asked for was live. Asks perdixd."""
        return self._full_name if self._run is None else self._run.name

    @property
    def closed(self) -> bool:
        return self._closed or (self._run is not None and self._run.producer.state == "closed")

    def writable(self) -> bool:
        return True

    def flush(self) -> None:
        """Waits for nothing, since readers see a record as soon as it is written. `perdix.flush` waits."""

    def fileno(self) -> int:
        """A descriptor that leads into the stream, as for a subprocess or `faulthandler`."""
        return self._usable().descriptor()

    @property
    def buffer(self) -> io.BufferedIOBase:
        """Takes bytes. Closing it leaves the stream open."""
        return _Buffer(self)

    def detach(self) -> Any:
        return self.buffer

    def reconfigure(self, **settings: object) -> None:
        """Takes the settings of a text file, and stays unbuffered UTF-8."""
        with contextlib.closing(io.TextIOWrapper(io.BytesIO(), "utf-8")) as file:
            file.reconfigure(**settings)  # type: ignore[arg-type]

    def close(self, reason: str | BaseException | None = None, *, cuda_stream: int | None = None) -> None:
        """Ends the stream after the queued kernels that can write to it, and waits for them up to `patience`.

        With a reason it ends as failed, and an exception's traceback is written first. Given a CUDA stream's handle,
        it ends after the work that is queued there, and nothing waits.
        """
        after = None if cuda_stream is None else lib.bounded(cuda_stream, "cuda_stream", 1 << 64)
        run = self._run
        if self._closed or run is None or run.producer.state != "open":
            self._closed = True
            return
        reason = _failure.or_in_flight(reason, run.handled_at_opening)
        has_failed = _failure.encoded_reason(reason) is not None
        if has_failed:
            run = self._usable()  # A failure is told even where another `open` has taken the name over.
        self._closed = True
        if reason is None and after is None and is_in_exit_handler():
            run.leave_to_exit()
        elif self._is_owner or has_failed:
            run.close(reason, after)

    def __exit__(self, _: object, error: BaseException | None, __: object) -> None:
        self.close(error)

    def __del__(self) -> None:
        """A file's would close it. That is left to the run, which knows when it is safe."""

    def __copy__(self) -> Stream:
        return self

    def __deepcopy__(self, _: object) -> Stream:
        return self

    def __reduce__(self) -> Any:
        description = self._asked_name, self._full_name, self._labels, self._echo, self._origin
        return _unpickled, (description, _this_process(), self._serial)

    def __repr__(self) -> str:
        return f"<perdix.Stream {self._full_name!r}>"


def write_line(
    stream: Any, template: str | None, values: Any, named: Any, level: str, role: str | None, end: str
) -> None:
    """Makes the call that `trace_print` was given."""
    if template is None:
        stream.metrics(named)
    else:
        stream.print(template, *values, level=level, role=role, end=end, **named)


def shared(name: str) -> Stream:
    """The run that the process has open under this name, or else a new one. It stays open until it is closed."""
    stream = Stream.__new__(Stream)
    stream._describe(name, _run.full_name(name), None, False, _this_process())
    run = stream._usable()
    run.producer.kept.add(run)
    return stream


def _unpickled(description: tuple[Any, ...], sender: object, serial: int) -> Stream:
    """It opens nothing until it is written to."""
    stream = by_serial.get(serial) if sender == _this_process() else None
    if stream is None:
        stream = Stream.__new__(Stream)
        stream._describe(*description)
    return stream


class _Buffer(io.BufferedIOBase):
    mode = "wb"

    def __init__(self, stream: Stream) -> None:
        self._stream = stream

    def write(self, data: Any, /) -> int:
        copy = memoryview(data).tobytes()
        self._stream._usable().write(copy)
        return len(copy)

    def writable(self) -> bool:
        return True

    def fileno(self) -> int:
        return self._stream.fileno()

    @property
    def name(self) -> str:
        return self._stream.name
