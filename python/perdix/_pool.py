"""Leaving `with Pool()` sends the workers SIGTERM. One that has no task then has finished, and is not lost."""

from __future__ import annotations

import pickle
import sys
import threading
import traceback
from types import FrameType
from typing import Any

from . import _library as lib
from ._handle import Handle

_is_watching = False


def _is_worker_loop(frame: FrameType | None) -> bool:
    place = frame and (frame.f_globals.get("__name__"), frame.f_code.co_name)
    return place == ("multiprocessing.pool", "worker")


def _is_from_worker_loop() -> bool:
    """Whether the loop, through its queue, has called the caller."""
    queue = sys._getframe(1).f_back
    return queue is not None and _is_worker_loop(queue.f_back)


def _has_task() -> bool:
    stack = traceback.walk_stack(sys._current_frames()[threading.main_thread().ident or 0])
    return any(_is_worker_loop(frame) and frame.f_locals.get("task") is not None for frame, _ in stack)


def watch_tasks(_: object) -> None:
    """A Pool has no hook between tasks, so this watches them come and their results go, in the worker alone."""
    global _is_watching
    process = sys.modules.get("multiprocessing.process")
    if process is None or "PoolWorker-" not in process.current_process().name:
        return
    lib.set_idle(not _has_task())
    if _is_watching:
        return
    _is_watching = True

    from multiprocessing.connection import Connection

    receive, send = Connection.recv_bytes, Connection.send_bytes
    no_more_tasks = pickle.dumps(None)

    def recv_bytes(*arguments: Any, **named: Any) -> bytes:
        data = receive(*arguments, **named)
        if _is_from_worker_loop() and data != no_more_tasks:
            lib.set_idle(False)
        return data

    def send_bytes(*arguments: Any, **named: Any) -> None:
        if _is_from_worker_loop():
            Handle.release_lingering()  # A task's result is no exit status.
            lib.set_idle(True)  # First, since the result can bring the signal at once.
        send(*arguments, **named)

    Connection.recv_bytes, Connection.send_bytes = recv_bytes, send_bytes  # type: ignore[method-assign]
