"""The callback, under the real Hugging Face Trainer."""

import math
import socket
import subprocess
import sys

import numpy
import pytest

import perdix
from conftest import DEADLINE

pytestmark = pytest.mark.heavy
torch = pytest.importorskip("torch")
transformers = pytest.importorskip("transformers")
pytest.importorskip("accelerate")
PerdixCallback = pytest.importorskip("perdix.integrations.transformers").PerdixCallback


class Model(torch.nn.Module):
    """Its loss is its label, and a negative label is an exception."""

    def __init__(self):
        super().__init__()
        self.weight = torch.nn.Parameter(torch.zeros(()))

    def forward(self, labels):
        if (labels < 0).any():
            raise RuntimeError("a bad batch")
        return {"loss": labels.mean() + self.weight * 0, "logits": labels}


class InOrder(transformers.Trainer):
    def _get_train_sampler(self, *_):
        return torch.utils.data.SequentialSampler(self.train_dataset)


def data(*losses):
    return [{"labels": float(loss)} for loss in losses]


@pytest.fixture
def trainer_for(instance, tmp_path):
    def make(losses, *callbacks):
        sizes = {"per_device_train_batch_size": 1, "per_device_eval_batch_size": 1, "num_train_epochs": 1}
        arguments = transformers.TrainingArguments(
            tmp_path, logging_steps=1, save_strategy="no", use_cpu=True, disable_tqdm=True, **sizes
        )
        return InOrder(Model(), arguments, train_dataset=data(*losses), callbacks=list(callbacks))

    return make


def series(name, stream="train"):
    return [(event.metrics["step"], event.metrics[name]) for event in perdix.read(stream) if name in event.metrics]


def test_training_evaluation_and_prediction_are_one_run_with_the_global_step(instance, trainer_for):
    callback = PerdixCallback()
    trainer = trainer_for([3, 2, 1], callback)
    trainer.train()
    trainer.evaluate(data(4, 6))
    trainer.predict(data(7))
    assert series("loss") == [(1, 3), (2, 2), (3, 1)]
    assert (series("eval_loss"), series("test_loss")) == ([(3, 5)], [(3, 7)])
    assert instance.listing("train")["state"] == "live"
    callback.close()
    assert [(each.run, each.state, each.reason) for each in perdix.streams("train@*")] == [(1, "ended", None)]


def test_a_nan_loss_is_not_filtered_away_and_does_not_stick(instance, trainer_for):
    trainer = trainer_for([3, math.nan, 1])
    assert trainer.args.logging_nan_inf_filter
    trainer.add_callback(PerdixCallback())
    trainer.train()
    assert str(series("loss")) == "[(1, 3.0), (2, nan), (3, 1.0)]"
    assert instance.listing("train")["attention"]


def test_nor_is_one_in_an_evaluation(trainer_for):
    trainer_for([1], PerdixCallback()).evaluate(data(1, math.nan))
    assert str(series("eval_loss")) == "[(0, nan)]"


def test_a_watch_names_the_place_with_the_step_of_the_logs_and_ends_with_the_training(instance, trainer_for):
    trainer = trainer_for([3, 2, math.nan], PerdixCallback(watch=True))
    trainer.train()
    assert str(series("loss")[-1]) == "(3, nan)"
    assert ":step 3: first non-finite value in " in instance.command("grep", "--first", "nan|non-finite").decode()
    assert not trainer.model._forward_hooks


def test_a_watch_takes_options_and_ends_with_a_failure(instance, trainer_for):
    trainer = trainer_for([math.nan, -1], PerdixCallback(watch={"modules": "other"}))
    trainer.model.other = torch.nn.Identity()
    with pytest.raises(RuntimeError, match="a bad batch"):
        trainer.train()
    assert "non-finite" not in instance.failed_text("train")
    assert not trainer.model.other._forward_hooks


def test_values_that_are_no_numbers_become_text(instance, trainer_for):
    logs = {"f1": {"cat": 0.5}, "note": "a {b}", "none": None, "row": numpy.ones(2), "ids": [1, 2], "step": "mine"}
    trainer_for([1], PerdixCallback()).log({**logs, "parts": [torch.tensor(2)]})
    lines = instance.text("train").splitlines()
    assert lines[0].startswith("step=0 f1/cat=0.5 parts/0=2")
    assert lines[1:] == ["step=0 note=a {b}", "step=0 row=[1.0, 1.0]", "step=0 ids=[1, 2]"]


def test_an_exception_that_is_caught_fails_the_stream_and_the_next_try_is_a_new_run(instance, trainer_for):
    callback = PerdixCallback()
    with pytest.raises(RuntimeError, match="a bad batch"):
        trainer_for([3, -1], callback).train()
    assert instance.listing("train")["reason"] == "RuntimeError: a bad batch"
    assert "in forward" in instance.failed_text("train")
    trainer_for([5], callback).train()
    assert (series("loss", "train@1"), series("loss", "train@2")) == ([(1, 3)], [(1, 5)])


def test_steps_that_start_again_start_a_run(trainer_for):
    trainer = trainer_for([3, 2], PerdixCallback())
    trainer.train()
    trainer.train()
    assert series("loss", "train@1") == series("loss", "train@2") == [(1, 3), (2, 2)]


def test_a_stream_that_was_given_is_left_open(instance, trainer_for, log):
    callback = PerdixCallback(log)
    with pytest.raises(RuntimeError, match="a bad batch"):
        trainer_for([3, -1], callback).train()
    callback.close()
    assert series("loss", "log") == [(1, 3)]
    assert instance.listing("log")["state"] == "live"


def test_each_rank_writes_its_own_stream(instance, monkeypatch, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as free:
        monkeypatch.setenv("MASTER_PORT", str(free.getsockname()[1]))
    monkeypatch.setenv("MASTER_ADDR", "127.0.0.1")
    monkeypatch.setenv("GLOO_SOCKET_IFNAME", "lo")
    # Forked, so that the slow imports happen once.
    script = instance.saved(f"""
        import os, torch, transformers
        from perdix.integrations.transformers import PerdixCallback

        class Model(torch.nn.Linear):
            def forward(self, labels):
                return {{"loss": labels.mean() + self.weight.sum() * 0}}

        def train(rank):
            os.environ.update(RANK=str(rank), LOCAL_RANK=str(rank), WORLD_SIZE="2", LOCAL_WORLD_SIZE="2")
            options = dict(max_steps=1, logging_steps=1, per_device_train_batch_size=1, save_strategy="no")
            arguments = transformers.TrainingArguments({str(tmp_path)!r}, use_cpu=True, ddp_backend="gloo", **options)
            data = [{{"labels": 1.0}}, {{"labels": 3.0}}]
            transformers.Trainer(Model(1, 1, bias=False), arguments, train_dataset=data, callbacks=[callback]).train()

        callback = PerdixCallback()
        torch.multiprocessing.start_processes(train, nprocs=2, start_method="fork")
        """)
    subprocess.run([sys.executable, script], check=True, timeout=DEADLINE)
    assert [(each.name, each.state, each.reason) for each in perdix.streams()] == [
        (f"train/rank{rank}", "ended", None) for rank in range(2)
    ]
    assert series("loss", "train/rank0") == series("loss", "train/rank1") == [(1, 2)]
