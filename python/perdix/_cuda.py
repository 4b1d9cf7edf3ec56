"""The few calls to the CUDA driver that arrays of other libraries than PyTorch and CuPy need.

A CUDA stream is its handle, as an int.
"""

from __future__ import annotations

import contextlib
import ctypes
import functools
import os
from collections import deque
from collections.abc import Iterator
from ctypes import byref, c_int, c_void_p

from ._library import Error, is_slow

LEGACY_STREAM = 1

_POINTER_DEVICE_ORDINAL = 9
_EVENT_DISABLE_TIMING = 2
_NOT_READY = 600
_CAPTURE_RELAXED = 2

# For each GPU and CUDA stream: an event behind each kernel that may yet run, and what that kernel reads.
_in_use: dict[tuple[int, int], deque[tuple[c_void_p, object]]] = {}
_kept_for_ever: list[object] = []


@functools.cache
def _driver() -> ctypes.CDLL:
    return ctypes.CDLL("libcuda.so.1")


@functools.cache
def has_driver() -> bool:
    """For an array that is on a GPU. With none, as under ROCm, only its own library can read it, and perdix says so."""
    try:
        _driver()
    except OSError:
        takes_slow_way(None, 0)
        return False
    return True


def takes_slow_way(producer: object, device: int) -> bool:
    """Whether that GPU's arrays are copied to the host. The first call tries to start there, and says what fails."""
    answer = c_int()
    is_slow(producer, device, byref(answer))
    return bool(answer.value)


def _call(name: str, *arguments: object) -> None:
    status = getattr(_driver(), name)(*arguments)
    if status != 0:
        raise Error(f"{name} failed with CUDA error {status}")


@functools.cache
def _primary_context(ordinal: int) -> c_void_p:
    device, context = c_int(), c_void_p()
    _call("cuDeviceGet", byref(device), ordinal)
    _call("cuDevicePrimaryCtxRetain", byref(context), device)
    return context


@contextlib.contextmanager
def _on(device: int) -> Iterator[None]:
    """Makes a GPU current, in a mode in which asking about an event spoils no graph capture."""
    mode = c_int(_CAPTURE_RELAXED)
    _call("cuCtxPushCurrent_v2", _primary_context(device))
    _driver().cuThreadExchangeStreamCaptureMode(byref(mode))
    try:
        yield
    finally:
        _driver().cuThreadExchangeStreamCaptureMode(byref(mode))
        _call("cuCtxPopCurrent_v2", byref(c_void_p()))


def _event_behind(stream: int) -> c_void_p:
    event = c_void_p()
    _call("cuEventCreate", byref(event), _EVENT_DISABLE_TIMING)
    _call("cuEventRecord", event, c_void_p(stream))
    return event


def device_of(address: int) -> int:
    device = c_int()
    _call("cuPointerGetAttribute", byref(device), _POINTER_DEVICE_ORDINAL, c_void_p(address))
    return device.value


def is_capturing(stream: int) -> bool:
    """False too if the driver cannot say."""
    status = c_int()
    return has_driver() and bool(_driver().cuStreamIsCapturing(c_void_p(stream), byref(status)) == 0 and status.value)


def keep_until_read(device: int, stream: int, owner: object) -> None:
    """Keeps an object alive until the work queued so far has run, and lets go of those whose work has."""
    if not has_driver():
        return
    with _on(device):
        capturing = c_int()
        _call("cuStreamIsCapturing", c_void_p(stream), byref(capturing))
        if capturing.value:
            _kept_for_ever.append(owner)
            return
        for (other_device, _), queue in list(_in_use.items()):
            if other_device == device:
                _forget_finished(queue)
        _in_use.setdefault((device, stream), deque()).append((_event_behind(stream), owner))


def _forget_finished(queue: deque[tuple[c_void_p, object]]) -> None:
    # Each is taken out before it is looked at, so that two threads never have the same event.
    with contextlib.suppress(IndexError):
        while True:
            event, owner = queue.popleft()
            if _driver().cuEventQuery(event) == _NOT_READY:
                queue.appendleft((event, owner))
                return
            _call("cuEventDestroy_v2", event)


def _leave_to_parent() -> None:
    # Freeing them would call CUDA, which a forked child cannot.
    _kept_for_ever.append(dict(_in_use))
    _in_use.clear()


os.register_at_fork(after_in_child=_leave_to_parent)
