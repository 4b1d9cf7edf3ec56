"""Forwards streams' metrics to TensorBoard, from their start and then as they are written.

python examples/tensorboard_forward.py --logdir runs train &
tensorboard --logdir runs
"""

from __future__ import annotations

import argparse
import contextlib
import sys
from pathlib import Path

from tensorboard.compat.proto.event_pb2 import Event, SessionLog
from tensorboard.compat.proto.summary_pb2 import Summary
from tensorboard.summary.writer.event_file_writer import EventFileWriter

import perdix


class Run:
    """One run of one stream, which is one of TensorBoard's runs."""

    def __init__(self, logdir: Path, name: str, number: int) -> None:
        # A stream's name is any text, and must not lead out of the folder.
        parts = ["_" if part in ("", ".", "..") else part for part in name.split("/")]
        self.folder = logdir.joinpath(*parts, f"run{number}")
        self.step = 0
        self.has_begun = False
        self.writer: EventFileWriter | None = None

    def add(self, record: perdix.Event) -> None:
        values = dict(record.metrics)
        step = values.pop("step", self.step)
        if float(step).is_integer() and abs(step) < 2**63:
            self.step = int(step)
        if not values:
            return
        if self.writer is None:
            self.writer = EventFileWriter(str(self.folder), max_queue_size=1000, flush_secs=1)
        if not self.has_begun:
            # TensorBoard then forgets what an earlier forwarder wrote from this step on.
            start = SessionLog(status=SessionLog.START)
            self.writer.add_event(Event(wall_time=record.time, step=self.step, session_log=start))
            self.has_begun = True
        scalars = [Summary.Value(tag=name, simple_value=float(value)) for name, value in values.items()]
        self.writer.add_event(Event(wall_time=record.time, step=self.step, summary=Summary(value=scalars)))

    def close(self) -> None:
        if self.writer is not None:
            self.writer.close()
            self.writer = None


def forward(patterns: list[str], logdir: Path, forever: bool) -> None:
    runs: dict[tuple[str, int], Run] = {}
    try:
        for event in perdix.follow(*patterns, forever=forever):
            key = event.stream, event.run
            if event.metrics:
                if key not in runs:
                    runs[key] = Run(logdir, *key)
                runs[key].add(event)
            elif event.kind == "gap":
                print(f"{event.stream}: {event.message}", file=sys.stderr)
            elif event.kind == "end" and key in runs:
                runs[key].close()
    finally:
        for run in runs.values():
            run.close()


def main() -> None:
    parser = argparse.ArgumentParser(description="Forwards streams' metrics to TensorBoard.")
    parser.add_argument("patterns", nargs="+", metavar="PATTERN", help="streams, as for perdix cat")
    parser.add_argument("--logdir", type=Path, default=Path("runs"), help="where the event files go")
    parser.add_argument("-F", "--forever", action="store_true", help="also wait for new streams and runs")
    options = parser.parse_args()
    try:
        with contextlib.suppress(KeyboardInterrupt):
            forward(options.patterns, options.logdir, options.forever)
    except perdix.Error as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
