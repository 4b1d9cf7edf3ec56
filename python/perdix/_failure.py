"""What a stream is told of the exception that ends it."""

from __future__ import annotations

import sys
import traceback

from . import _frames
from . import _library as lib


def is_failure(error: BaseException | None) -> bool:
    """`sys.exit(0)` is none, nor is a generator that its consumer has left."""
    if isinstance(error, SystemExit):
        return not (error.code is None or (isinstance(error.code, int) and error.code == 0))
    return error is not None and not isinstance(error, GeneratorExit)


def now_handled() -> int:
    """Identifies the exception that is being handled, without keeping its frames alive."""
    return id(sys.exc_info()[1])


def or_in_flight(reason: str | BaseException | None, handled_at_opening: int) -> str | BaseException | None:
    """A plain `close()` in a `finally` stands for the exception that is passing through.

    What was opened to clean up after that exception has not failed by it.
    """
    _, error, trace = sys.exc_info()
    if reason is not None or trace is None or id(error) == handled_at_opening:
        return reason
    return error if _frames.will_raise_again(trace.tb_frame) else None


def _reason_for(error: BaseException) -> str:
    """Its type and the first line of its message."""
    try:
        message = str(error).strip()
    except Exception:
        message = ""
    return ": ".join([type(error).__name__, *message.splitlines()[:1]])


def traceback_of(error: BaseException) -> bytes:
    return lib.encoded("".join(traceback.format_exception(type(error), error, error.__traceback__)))


def encoded_reason(reason: str | BaseException | None) -> bytes | None:
    """For the library, from a text or an exception. Closing must not fail over what it holds."""
    if reason is None or (isinstance(reason, BaseException) and not is_failure(reason)):
        return None
    text = _reason_for(reason) if isinstance(reason, BaseException) else str(reason)
    return lib.encoded(text.replace("\0", "\\0"))
