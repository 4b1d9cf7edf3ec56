"""The example that forwards metrics, read back by TensorBoard's own reader."""

import math
import subprocess
import sys

import pytest

import perdix
from conftest import DEADLINE, ROOT, eventually

pytestmark = pytest.mark.heavy
reading = pytest.importorskip("tensorboard.backend.event_processing.event_accumulator")
EXAMPLE = str(ROOT / "examples" / "tensorboard_forward.py")


def scalars(folder):
    if not folder.is_dir():
        return {}
    events = reading.EventAccumulator(str(folder)).Reload()
    return {tag: [(each.step, each.value) for each in events.Scalars(tag)] for tag in events.Tags()["scalars"]}


def test_metrics_arrive_while_the_job_is_live(instance, tmp_path):
    zero, one = perdix.open("train/rank0"), perdix.open("train/rank1")
    zero.metrics(step=5, loss=0.5)
    assert perdix.flush()
    with subprocess.Popen([sys.executable, EXAMPLE, "--logdir", tmp_path, "train"]) as forwarder, zero, one:
        eventually(lambda: scalars(tmp_path / "train/rank0/run1") == {"loss": [(5, 0.5)]})
        zero.print("step {step}", step=6)
        one.metrics(step=90, loss=math.inf)
        zero.print("no metric")
        zero.print("accuracy {accuracy:.0%}", accuracy=0.75)
        eventually(lambda: scalars(tmp_path / "train/rank0/run1") == {"loss": [(5, 0.5)], "accuracy": [(6, 0.75)]})
        eventually(lambda: scalars(tmp_path / "train/rank1/run1") == {"loss": [(90, math.inf)]})
        assert forwarder.poll() is None
    assert forwarder.wait(DEADLINE) == 0


def test_forwarding_again_repeats_nothing_and_no_name_leaves_the_folder(instance, tmp_path):
    with perdix.open("../up") as log:
        log.metrics(loss=4)
        log.metrics(step=1, loss=2)
        log.metrics(step=math.nan, other=1)
    for _ in range(2):
        instance.python(EXAMPLE, "--logdir", tmp_path / "runs", "../up")
    assert [path.name for path in tmp_path.iterdir()] == ["runs"]
    assert scalars(tmp_path / "runs/_/up/run1") == {"loss": [(0, 4), (1, 2)], "other": [(1, 1)]}
