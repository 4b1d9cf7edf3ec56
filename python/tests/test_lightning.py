"""The logger, under both of Lightning's packages."""

import importlib
import math

import pytest

import perdix

pytestmark = pytest.mark.heavy
torch = pytest.importorskip("torch")


class Package:
    def __init__(self, name, folder):
        self.module = pytest.importorskip(name)
        self.logger = importlib.import_module(f"perdix.integrations.{name.split('.')[0]}").PerdixLogger
        self.folder = folder

        class Model(self.module.LightningModule):
            """Its loss is its batch, and a negative one is an exception."""

            def __init__(self):
                super().__init__()
                self.weight = torch.nn.Parameter(torch.zeros(()))

            def training_step(self, batch):
                if batch < 0:
                    raise RuntimeError("a bad batch")
                self.log("loss", batch.mean())
                return self.weight * 0

            def test_step(self, batch):
                self.log("test_loss", batch.mean())

            def configure_optimizers(self):
                return torch.optim.SGD(self.parameters())

        self.model = Model()

    def fit(self, logger, *losses):
        quiet = {"enable_progress_bar": False, "enable_model_summary": False}
        trainer = self.module.Trainer(
            logger=logger, accelerator="cpu", max_epochs=1, log_every_n_steps=1, default_root_dir=self.folder, **quiet
        )
        trainer.fit(self.model, batches(*losses))
        return trainer


@pytest.fixture(params=["lightning.pytorch", "pytorch_lightning"])
def package(request, instance, tmp_path):
    return Package(request.param, tmp_path)


def batches(*losses):
    return torch.utils.data.DataLoader(torch.tensor(losses, dtype=torch.float32))


def series(name, stream="train"):
    return [(event.metrics["step"], event.metrics[name]) for event in perdix.read(stream) if name in event.metrics]


def test_the_epoch_is_said_once_for_each_step(instance, package):
    logger = package.logger()
    for step, name in (1, "loss"), (1, "val_loss"), (2, "loss"):
        logger.log_metrics({name: 0.5, "epoch": 0}, step)
    assert instance.text("train") == "step=1 loss=0.5 epoch=0\nstep=1 val_loss=0.5\nstep=2 loss=0.5 epoch=0\n"
    logger.close()


def test_fit_and_test_are_one_run(instance, package, tmp_path):
    logger = package.logger()
    assert isinstance(logger, package.module.loggers.Logger)
    logger.log_hyperparams({"limit": math.inf, "kind": "tiny"})
    package.fit(logger, 3, 2).test(package.model, batches(4, 6), verbose=False)
    assert instance.text("train").splitlines() == [
        "hyperparameters: limit=inf kind=tiny",
        "step=0 loss=3 epoch=0",
        "step=1 loss=2 epoch=0",
        "step=2 test_loss=5 epoch=1",
    ]
    assert [path.parent for path in tmp_path.rglob("*.ckpt")] == [tmp_path / "checkpoints"]
    logger.close()
    [run] = perdix.streams("train@*")
    assert (run.state, run.reason, run.attention) == ("ended", None, False)


def test_an_exception_that_is_caught_fails_the_stream_and_the_next_try_is_a_new_run(instance, package):
    logger = package.logger()
    with pytest.raises(RuntimeError, match="a bad batch"):
        package.fit(logger, 3, -1)
    assert instance.listing("train")["reason"] == "RuntimeError: a bad batch"
    package.fit(logger, 5)
    assert (series("loss", "train@1"), series("loss", "train@2")) == ([(0, 3)], [(0, 5)])


def test_a_stream_that_was_given_is_left_open(instance, package, log):
    with pytest.raises(RuntimeError, match="a bad batch"):
        package.fit(package.logger(log), math.inf, -1)
    assert series("loss", "log") == [(0, math.inf)]
    assert (instance.listing("log")["state"], instance.listing("log")["attention"]) == ("live", True)


def test_fabric_logs_any_value_with_or_without_a_step(instance):
    lightning = pytest.importorskip("lightning")
    from perdix.integrations.lightning import PerdixLogger

    fabric = lightning.Fabric(accelerator="cpu", loggers=PerdixLogger())
    fabric.log_dict({"loss": torch.tensor(0.5), "phase": "warm", "lr": None}, step=7)
    fabric.log_dict({"loss": 2, "phase": "cold"})
    assert instance.text("train") == "step=7 loss=0.5\nstep=7 phase=warm\nloss=2\nphase=cold\n"


def test_each_rank_writes_its_own_loss(instance, monkeypatch):
    pytest.importorskip("pytorch_lightning")
    monkeypatch.setenv("GLOO_SOCKET_IFNAME", "lo")
    instance.script("""
        import pytorch_lightning, torch
        from perdix.integrations.pytorch_lightning import PerdixLogger

        class Model(pytorch_lightning.LightningModule):
            def __init__(self):
                super().__init__()
                self.layer = torch.nn.Linear(1, 1)

            def training_step(self, batch):
                self.log("loss", 10.0 + self.global_rank)
                return self.layer(batch).sum()

            def configure_optimizers(self):
                return torch.optim.SGD(self.parameters())

        logger = PerdixLogger()
        logger.log_hyperparams(dict(size=1))
        options = dict(enable_checkpointing=False, enable_progress_bar=False, max_steps=1, log_every_n_steps=1)
        trainer = pytorch_lightning.Trainer(accelerator="cpu", devices=2, strategy="ddp", logger=logger, **options)
        trainer.fit(Model(), torch.utils.data.DataLoader(torch.ones(2, 1)))
        """)
    assert instance.texts() == {
        f"train/rank{rank}": f"hyperparameters: size=1\nstep=0 loss={10 + rank} epoch=0\n" for rank in range(2)
    }
