"""A logger for programs that import `lightning`."""

from lightning.pytorch.loggers import Logger

from ._lightning import LoggerMethods

__all__ = ["PerdixLogger"]


class PerdixLogger(LoggerMethods, Logger):  # type: ignore[misc]
    """Writes what is logged as metrics, with Lightning's step. Each rank writes its own stream.

    Given a name, it opens that stream, and fails it if the Trainer fails. Otherwise the stream stays open for `test`,
    until `close` or the exit. Lightning puts checkpoints below `save_dir`, by default its `default_root_dir`.
    """
