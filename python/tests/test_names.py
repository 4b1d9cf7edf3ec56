"""Output is under the name where its author looks for it."""

import os
import pickle
import shutil
import subprocess
import sys

import pytest

import perdix
from conftest import COMMAND, DEADLINE

RENAMED = "perdix: 'log' is live, so this stream is 'log-2'\n"


def test_opening_a_name_again_starts_its_next_run(instance, capfd):
    for attempt in range(3):
        log = perdix.open("loss")
        log.print("attempt {}", attempt)
        log.writer()  # The stream outlives its object then.
        if attempt == 1:
            del log
    assert [(each["name"], each["state"]) for each in instance.streams()] == [("loss", "ended")] * 2 + [
        ("loss", "live")
    ]
    assert (instance.text("loss@1"), instance.text("loss"), capfd.readouterr().err) == (
        "attempt 0\n",
        "attempt 2\n",
        "",
    )


def test_the_object_of_an_earlier_run_loses_nothing(instance):
    with pytest.raises(KeyError), perdix.open("log") as outer:  # noqa: PT012
        outer.print("1")
        with perdix.open("log") as inner:
            outer.print("2")
            inner.print("3")
        outer.print("4")
        raise KeyError
    assert [instance.text("log@1"), instance.text("log@2")] == ["1\n", "2\n3\n"]
    assert instance.failed_text("log").startswith("4\nTraceback")

    first, second = perdix.open("other"), perdix.open("other")
    first.close()
    second.print("still open")
    assert instance.listing("other")["state"] == "live"


def test_a_name_that_another_process_has_is_numbered_with_a_word(instance):
    holding = "import perdix, sys; log = perdix.open('log'); print(log.name, flush=True); sys.stdin.read()"
    with subprocess.Popen([sys.executable, "-c", holding], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        assert holder.stdout.readline() == b"log\n"
        assert instance.python("-c", "import perdix; perdix.open('log').print('second')").stderr == RENAMED
    assert instance.text("log-2") == "second\n"


def test_a_renaming_is_announced_while_the_program_runs(instance, numbers):
    script = instance.saved(f"""
        import sys, perdix
        log, batch = perdix.open("log"), perdix.TokenBatch({str(numbers)!r}, 1)
        batch.assign(0, "log")
        sys.stdin.read()
        """)
    with subprocess.Popen(
        [sys.executable, script], stdin=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    ) as process:
        assert process.stderr.readline() == RENAMED


@pytest.mark.parametrize("method", ["fork", "forkserver", "spawn"])
@pytest.mark.parametrize("way", ["log", "given", "perdix.open('data')"])
def test_workers_write_below_their_parents_stream(instance, method, way):
    script = f"""
        import multiprocessing, sys, perdix
        log = perdix.open("data")

        def work(given, number):
            {way}.print("task {{}}", number)

        if __name__ == "__main__":
            log.print("parent")
            for first in 0, 3:
                with multiprocessing.get_context({method!r}).Pool(2) as pool:
                    pool.starmap(work, [(log, number) for number in range(first, first + 3)], 1)
        """
    for _ in range(2):  # The first program's workers then belong to an earlier run.
        assert instance.script(script).stderr == ""
        texts = instance.texts("data")
        assert texts.pop("data") == "parent\n"
        assert {name[:8] for name in texts} == {"data/pid"}
        assert sorted("".join(texts.values()).splitlines()) == [f"task {number}" for number in range(6)]
    assert instance.command("grep", "task 4", "data").count(b"\n") == 1
    assert instance.command("grep", "-a", "task 4", "data").count(b"\n") == 2


@pytest.mark.parametrize(("rank", "job"), [({}, "train"), ({"RANK": "1", "WORLD_SIZE": "2"}, "train/rank1")])
def test_a_stream_with_the_name_of_its_own_job_goes_below_it(instance, monkeypatch, rank, job):
    script = instance.saved("""
        import os, sys, perdix
        with perdix.open("train") as log:
            log.metrics(loss=float(sys.argv[1]))
            print(log.name)
            if os.fork() == 0:
                log.print("worker")
                os._exit(0)
            os.wait()
            sys.exit(7)
        """)
    for name, value in rank.items():
        monkeypatch.setenv(name, value)
    for loss in "1", "2":
        line = [COMMAND, "run", "-n", "train", "--", sys.executable, script, loss]
        done = subprocess.run(line, capture_output=True, text=True, timeout=DEADLINE)
        assert (done.returncode, done.stdout, done.stderr) == (7, f"{job}/program\n", "")
    texts = instance.texts("train")
    assert texts.pop(job) == f"{job}/program\n"
    assert texts.pop(f"{job}/program").startswith("loss=2\nTraceback")
    assert [(name.rstrip("0123456789"), text) for name, text in texts.items()] == [(f"{job}/program/pid", "worker\n")]
    assert instance.texts("train@-1")[f"{job}/program"].startswith("loss=1\n")
    assert subprocess.run([COMMAND, "wait", "train"], capture_output=True, timeout=DEADLINE).returncode == 7


def test_a_subprocess_writes_below_its_parents_stream_too(instance, log):
    process = instance.python("-c", "import os, perdix; perdix.open('log').print(os.getpid(), end='')")
    ((name, text),) = instance.texts("log").items()
    assert (name, process.stderr) == (f"log/pid{text}", "")
    perdix.open("log").close()
    done = subprocess.run([COMMAND, "cat", name], capture_output=True, text=True, timeout=DEADLINE)
    assert f"only earlier runs; read them as '{name}@*'" in done.stderr
    assert instance.text(f"{name}@*") == text


@pytest.mark.parametrize(
    ("variables", "suffix", "rank"),
    [
        ("RANK=3 WORLD_SIZE=4 LOCAL_RANK=1", "/rank3", "3"),
        ("SLURM_PROCID=3 SLURM_STEP_NUM_TASKS=4", "/rank3", "3"),
        ("SLURM_PROCID=3 SLURM_STEP_NUM_TASKS=4 WORLD_SIZE=4", "/rank3", "3"),
        ("SLURM_PROCID=0 SLURM_NTASKS=4", "", "0"),
        ("OMPI_COMM_WORLD_RANK=5 OMPI_COMM_WORLD_SIZE=8 SLURM_PROCID=1 SLURM_STEP_NUM_TASKS=2", "/rank5", "5"),
        ("PMI_RANK=2 PMI_SIZE=3", "/rank2", "2"),
        ("PMIX_RANK=2", "/rank2", "2"),
        ("WORLD_SIZE=2 LOCAL_RANK=1 NODE_RANK=0 SLURM_PROCID=0", "/rank1", "1"),
        ("WORLD_SIZE=2 LOCAL_RANK=1 NODE_RANK=0 RANK=0", "/rank1", "1"),
        ("WORLD_SIZE=8 LOCAL_RANK=1 NODE_RANK=1 LOCAL_WORLD_SIZE=4", "/rank5", "5"),
        ("WORLD_SIZE=8 LOCAL_RANK=0 NODE_RANK=1", "/node1.local0", None),
        ("WORLD_SIZE=8 SLURM_PROCID=0", f"/pid{os.getpid()}", None),
    ],
)
def test_a_rank_is_named_and_labelled_and_never_guessed(instance, monkeypatch, variables, suffix, rank):
    for setting in variables.split():
        monkeypatch.setenv(*setting.split("="))
    with perdix.open("train") as log, perdix.open("{rank}") as filled:
        assert (log.name, filled.name) == ("train" + suffix, rank or suffix[1:])
    assert instance.listing("train" + suffix)["labels"].get("rank") == rank


@pytest.mark.heavy
@pytest.mark.parametrize(
    "launcher",
    [["mpirun.openmpi", "--allow-run-as-root", "--oversubscribe"], ["mpiexec.hydra"]],
    ids=["open-mpi", "pmi"],
)
def test_ranks_are_right_under_mpirun(instance, launcher):
    if not shutil.which(launcher[0]):
        pytest.skip(f"this needs {launcher[0]}")
    script = instance.saved("""
        import os, perdix
        perdix.open("train").print(os.environ.get("OMPI_COMM_WORLD_RANK") or os.environ["PMI_RANK"])
        """)
    # With an agent named, Open MPI does not look for ssh.
    environment = {**os.environ, "OMPI_MCA_plm_rsh_agent": "false"}
    subprocess.run([*launcher, "-n", "3", sys.executable, script], env=environment, check=True, timeout=DEADLINE)
    assert instance.texts() == {f"train/rank{rank}": f"{rank}\n" for rank in range(3)}


@pytest.mark.heavy
@pytest.mark.parametrize("strategy", ["ddp", "ddp_fork"])
def test_ranks_are_right_under_lightning(instance, monkeypatch, strategy):
    pytest.importorskip("lightning")
    monkeypatch.setenv("GLOO_SOCKET_IFNAME", "lo")
    instance.script(f"""
        import lightning, perdix, torch
        early = perdix.open("early")

        class Model(lightning.LightningModule):
            def __init__(self):
                super().__init__()
                self.layer = torch.nn.Linear(1, 1)

            def training_step(self, batch):
                early.print(self.global_rank)
                perdix.open("train").print(self.global_rank)
                return self.layer(batch).sum()

            def configure_optimizers(self):
                return torch.optim.SGD(self.parameters())

        options = dict(logger=False, enable_checkpointing=False, enable_progress_bar=False, max_steps=1)
        trainer = lightning.Trainer(accelerator="cpu", devices=2, strategy={strategy!r}, **options)
        trainer.fit(Model(), torch.utils.data.DataLoader(torch.ones(2, 1)))
        """)
    assert instance.texts("train") == {"train/rank0": "0\n", "train/rank1": "1\n"}
    # With "ddp", the first process has opened it before it became one of several.
    assert instance.texts("early") == {"early" if strategy == "ddp" else "early/rank0": "0\n", "early/rank1": "1\n"}


def test_a_rank_writes_another_ranks_pickled_stream_as_its_own(instance, monkeypatch):
    monkeypatch.setenv("WORLD_SIZE", "2")
    monkeypatch.setenv("RANK", "0")
    with perdix.open("train") as log:
        log.print("zero")
        monkeypatch.setenv("RANK", "1")
        instance.script(f"import pickle; pickle.loads({pickle.dumps(log)!r}).print('one')")
    assert instance.texts() == {"train/rank0": "zero\n", "train/rank1": "one\n"}
