from __future__ import annotations

import _thread
import contextlib
import ctypes
import os
import sys
import threading
import time
from collections.abc import Callable
from types import FrameType
from typing import Any, ClassVar

from . import _failure, _frames
from . import _library as lib

_LINGER_SECONDS = 1.0


def _is_main_thread() -> bool:
    return threading.get_ident() == threading.main_thread().ident


def _is_program_over(caller: FrameType | None) -> bool:
    """Whether garbage that `caller` makes can be the variables of a `sys.exit`, whose status is still to come."""
    if caller is None:
        return _is_main_thread()
    return (caller.f_globals.get("__name__"), caller.f_code.co_name) == ("multiprocessing.process", "_bootstrap")


def is_in_exit_handler() -> bool:
    return _is_main_thread() and not threading.main_thread().is_alive()


class Handle:
    """Owns one of the library's objects. A call keeps its arguments alive, so none is freed while it is in use."""

    # Freeing a stream would end it as a success. These are left to the exit, which knows better.
    is_exiting: ClassVar[bool] = False
    _left_to_exit: ClassVar[list[Handle]] = []
    # The variables of a function that has just returned, perhaps with the status that the program will exit with.
    _lingering: ClassVar[list[Handle]] = []
    _lingering_until: ClassVar[float] = 0
    _process_with_timer: ClassVar[int] = 0

    _as_parameter_: ctypes.c_void_p | None = None
    # Freeing what a GPU has used would wait for its kernels, and a graph may still write to it. So only closing it
    # makes it collectable again.
    used_by_gpu = False
    is_closed = False

    def __init__(self, create: Callable[..., int], free: Callable[..., int], *arguments: object) -> None:
        # The program goes on after all, as when C calls its functions.
        if not is_in_exit_handler():
            self._release_all(self._left_to_exit)
            self.release_lingering()
        self._depth = _frames.depth_of_program(sys._getframe())
        self.handled_at_opening = _failure.now_handled()
        self._free = free
        self._process = os.getpid()
        made = ctypes.c_void_p()
        create(*arguments, ctypes.byref(made))
        self._as_parameter_ = made

    def note_closed(self) -> None:
        self.is_closed, self.used_by_gpu = True, False

    def leave_to_exit(self) -> None:
        self._left_to_exit.append(self)

    @classmethod
    def release_lingering(cls) -> None:
        cls._release_all(cls._lingering)

    @classmethod
    def _release_all(cls, handles: list[Handle]) -> None:
        with contextlib.suppress(IndexError):  # Another thread has taken the last.
            while handles and not cls.is_exiting:
                handles.pop()._release()

    def _linger(self) -> None:
        self._lingering.append(self)
        Handle._lingering_until = time.monotonic() + _LINGER_SECONDS
        if Handle._process_with_timer != os.getpid():
            Handle._process_with_timer = os.getpid()
            _thread.start_new_thread(self._end_lingering, ())  # `threading` takes locks, which garbage must not.

    @classmethod
    def _end_lingering(cls) -> None:
        while (rest := cls._lingering_until - time.monotonic()) > 0:
            time.sleep(rest)
        Handle._process_with_timer = 0
        if threading.main_thread().is_alive():
            cls.release_lingering()

    def _release(self) -> None:
        # In a forked child, one of the parent's threads may have been holding its locks.
        if self._process == os.getpid():
            self._free(self._as_parameter_)
        self._as_parameter_ = None

    def __del__(self) -> None:
        if not self._as_parameter_ or self.used_by_gpu or self.is_exiting:
            return
        caller = sys._getframe().f_back
        if _is_program_over(caller) or is_in_exit_handler():
            self.leave_to_exit()
        elif not self.is_closed and _is_main_thread() and _frames.depth_of_program(caller) < self._depth:
            self._linger()
        else:
            self._release()

    def __reduce__(self) -> Any:
        raise TypeError("perdix's objects cannot be copied or pickled; make new ones in the other process")


def kernel_argument(store: Callable[..., int], handle: Handle, device: int | None) -> Any:
    """A writer as a NumPy array of one element, which CuPy passes to a kernel by value."""
    import numpy

    buffer = ctypes.create_string_buffer(256)
    size = ctypes.c_size_t()
    number = lib.CURRENT_DEVICE if device is None else lib.bounded(device, "device", 1 << 31)
    handle.used_by_gpu = True
    store(handle, number, buffer, len(buffer), ctypes.byref(size))
    return numpy.frombuffer(buffer, dtype=[("words", "u8", (size.value // 8,))], count=1).copy()
