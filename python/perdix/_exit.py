"""Ends the streams that are open when the process does, as a success or a failure."""

from __future__ import annotations

import atexit
import sys
import traceback

from . import _failure, _pool, _producer
from . import _library as lib
from ._handle import Handle


def _exit(failure: str | BaseException | None) -> None:
    lib.prepare_exit(lib.EXIT_CLEAN if failure is None else lib.EXIT_FAILING)
    _producer.end("exited", failure)


def _uncaught_exception() -> BaseException | None:
    """Prompts and test runners leave theirs in `sys` too, but have a caller or `ps1`."""
    error: BaseException | None = getattr(sys, "last_value", None)
    trace = getattr(sys, "last_traceback", None)
    return error if trace is not None and trace.tb_frame.f_back is None and not hasattr(sys, "ps1") else None


def _exit_main() -> None:
    """After Ctrl-C a signal ends Python, so this is the last chance. The status of `sys.exit` is not told to it."""
    error = _uncaught_exception()
    if error is not None:
        _exit(error)
    elif sys._getframe().f_back is not None:
        _exit_worker()  # The program runs the handlers itself, and so is about to call `os._exit`.
    else:
        Handle.is_exiting = True
        lib.prepare_exit(lib.EXIT_UNKNOWN)  # The library sees the status later, and closes then.


def _exit_worker() -> None:
    """A forked worker ends by `os._exit`, so its status has to be read from the code that is ending it."""
    error = sys.exc_info()[1]
    for frame, _ in traceback.walk_stack(sys._getframe()):
        module = frame.f_globals.get("__name__")
        if module == "multiprocessing.process":
            # Newer Pythons have handled the exception by now.
            status = frame.f_locals.get("exitcode") if error is None else None
        elif module in ("multiprocessing.popen_fork", "multiprocessing.forkserver"):
            status = frame.f_locals.get("code")
        else:
            continue
        if status:
            _exit(f"its program exited with status {status}")
            return
        break
    _exit(error if _failure.is_failure(error) else None)


def _close_with_worker(producer: _producer.Producer) -> None:
    """multiprocessing's workers run its finalizers, which they clear as they start, and then skip atexit."""
    util = sys.modules.get("multiprocessing.util")
    if util is None or producer.state != "open":
        return
    util.register_after_fork(producer, _close_with_worker)
    if sys.modules["multiprocessing"].parent_process() is not None:
        util.Finalize(None, _exit_worker, exitpriority=-sys.maxsize)


def watch() -> None:
    atexit.register(_exit_main)
    _producer.when_made += [_close_with_worker, _pool.watch_tasks]
