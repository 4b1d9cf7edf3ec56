from __future__ import annotations

import contextlib
import ctypes
import os
import sys
import threading
from collections.abc import Callable
from types import FrameType
from typing import Any, ClassVar

from . import _library as lib


def _is_program_over(caller: FrameType | None) -> bool:
    """Whether garbage that `caller` makes can be the variables of a `sys.exit`, whose status is still to come."""
    if caller is None:
        return threading.current_thread() is threading.main_thread()
    return (caller.f_globals.get("__name__"), caller.f_code.co_name) == ("multiprocessing.process", "_bootstrap")


def is_in_exit_handler() -> bool:
    return threading.current_thread() is threading.main_thread() and not threading.main_thread().is_alive()


class Handle:
    """Owns one of the library's objects. A call keeps its arguments alive, so none is freed while it is in use."""

    # Freeing a stream would end it as a success. These are left to the exit, which knows better.
    is_exiting: ClassVar[bool] = False
    _left_to_exit: ClassVar[list[Handle]] = []

    _as_parameter_: ctypes.c_void_p | None = None
    # Freeing what a GPU has used would wait for its kernels, and a graph may still write to it. So only closing it
    # makes it collectable again.
    used_by_gpu = False

    def __init__(self, create: Callable[..., int], free: Callable[..., int], *arguments: object) -> None:
        # The program goes on after all, as when C calls its functions.
        with contextlib.suppress(IndexError):  # Another thread has taken the last.
            while self._left_to_exit and not self.is_exiting and not is_in_exit_handler():
                self._left_to_exit.pop()._release()
        self._free = free
        self._process = os.getpid()
        made = ctypes.c_void_p()
        create(*arguments, ctypes.byref(made))
        self._as_parameter_ = made

    def leave_to_exit(self) -> None:
        self._left_to_exit.append(self)

    def _release(self) -> None:
        # In a forked child, one of the parent's threads may have been holding its locks.
        if self._process == os.getpid():
            self._free(self._as_parameter_)
        self._as_parameter_ = None

    def __del__(self) -> None:
        if not self._as_parameter_ or self.used_by_gpu or self.is_exiting:
            return
        if _is_program_over(sys._getframe().f_back) or is_in_exit_handler():
            self.leave_to_exit()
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
