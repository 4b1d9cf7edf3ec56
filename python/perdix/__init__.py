"""Live output from GPUs and models: text, tensors and tokens, with no synchronization."""

from . import _exit
from ._events import Event, StreamInfo
from ._library import Error, include_path
from ._library import version as _version
from ._logging import Handler
from ._producer import close, configure, flush
from ._reader import EventReader, follow, read, streams
from ._stats import Stats, stats
from ._stream import Stream, open
from ._streamer import Streamer
from ._tokens import TokenBatch
from ._vocabulary import Vocabulary
from ._watch import Watch, watch

__version__ = _version()
_exit.watch()

__all__ = [
    "Error",
    "Event",
    "EventReader",
    "Handler",
    "Stats",
    "Stream",
    "StreamInfo",
    "Streamer",
    "TokenBatch",
    "Vocabulary",
    "Watch",
    "close",
    "configure",
    "flush",
    "follow",
    "include_path",
    "open",
    "read",
    "stats",
    "streams",
    "watch",
]
