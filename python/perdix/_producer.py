"""The process's one producer: made at its first use, closed at exit, and left behind by a fork."""

from __future__ import annotations

import atexit
import ctypes
import math
import os
import sys
import threading
import traceback
from typing import Literal

from . import _library as lib


class Producer(lib.Handle):
    state: Literal["open", "closed", "exited", "inherited"] = "open"


_lock = threading.RLock()
_options = lib.Options(ctypes.sizeof(lib.Options))
_current: Producer | None = None


def lock() -> threading.RLock:
    return _lock


def current() -> Producer:
    global _current
    with _lock:
        if _current is None:
            _current = Producer(lib.producer_create, lib.producer_free, ctypes.byref(_options))
            _close_with_worker(_current)
        return _current


def configure(
    *,
    ring_bytes: int | None = None,
    overflow: Literal["wait", "drop"] | None = None,
    patience: float | None = None,
    lowest_level: lib.Level | None = None,
) -> None:
    """Sets the producer's options, before the first stream is opened. Those left out get their defaults.

    `patience` is in seconds. Forked children keep the options.
    """
    global _options
    if patience is not None and not patience > 0:
        raise ValueError("patience must be positive; for writers that never wait, use overflow='drop'")
    if ring_bytes is not None and (not 1 << 16 <= ring_bytes <= 1 << 30 or ring_bytes & (ring_bytes - 1)):
        raise ValueError(f"ring_bytes must be a power of two from 64 KiB to 1 GiB, not {ring_bytes}")
    options = lib.Options(
        ctypes.sizeof(lib.Options),
        ring_bytes or 0,
        math.ceil(min((patience or 0) * 1000, 2**62)),
        lib.chosen({"wait": 0, "drop": 1}, "wait" if overflow is None else overflow, "overflow"),
        lib.chosen(lib.LEVELS, "trace" if lowest_level is None else lowest_level, "lowest_level"),
    )
    with _lock:
        if _current is not None:
            raise lib.Error("the producer has been made; call configure before the first open, or after perdix.close")
        _options = options


def flush() -> bool:
    """Waits for the queued kernels that can write, and then until all output is in history. False if some is not."""
    producer = _current
    return producer is None or lib.producer_flush(producer) == lib.OK


def close() -> bool:
    """Ends every stream, and flushes. It is called at exit. The next `open` makes a new producer."""
    producer = _take("closed")
    return producer is None or lib.producer_close(producer) == lib.OK


def _take(state: Literal["closed", "exited"]) -> Producer | None:
    global _current
    with _lock:
        producer, _current = _current, None
    if producer is not None:
        producer.state = state
    return producer


def _exit(kind: int) -> None:
    producer = _take("exited")
    lib.prepare_exit(kind)
    if producer is not None:
        lib.producer_close(producer)


def _exit_main() -> None:
    """Python does not tell its status, but the library sees that later. After Ctrl-C a signal ends Python first."""
    is_interrupted = isinstance(getattr(sys, "last_value", None), KeyboardInterrupt) and not hasattr(sys, "ps1")
    _exit(lib.EXIT_FAILING if is_interrupted else lib.EXIT_UNKNOWN)


def _exit_worker() -> None:
    """A forked worker ends by `os._exit`, so its status has to be read from the code that is ending it."""
    for frame, _ in traceback.walk_stack(sys._getframe()):
        module = frame.f_globals.get("__name__")
        if module == "multiprocessing.process":
            error = sys.exc_info()[1]
            status = error.code if isinstance(error, SystemExit) else error
        elif module in ("multiprocessing.popen_fork", "multiprocessing.forkserver"):
            status = frame.f_locals.get("code")  # Newer Pythons run finalizers this late.
        else:
            continue
        _exit(lib.EXIT_FAILING if status else lib.EXIT_CLEAN)
        return
    _exit_main()


def _close_with_worker(_: object) -> None:
    """multiprocessing's workers run its finalizers, which they clear as they start, and then skip atexit."""
    util = sys.modules.get("multiprocessing.util")
    if util is None or _current is None:
        return
    util.register_after_fork(_current, _close_with_worker)
    if sys.modules["multiprocessing"].parent_process() is not None:
        util.Finalize(None, _exit_worker, exitpriority=-sys.maxsize)


def _leave_to_parent() -> None:
    global _current, _lock
    _lock = threading.RLock()
    if _current is not None:
        _current.state = "inherited"
    _current = None


# The library closes its producers at exit too, but after Ctrl-C Python ends by a signal, which skips that.
atexit.register(_exit_main)
os.register_at_fork(after_in_child=_leave_to_parent)
