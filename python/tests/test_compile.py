"""`torch.compile`, on the CPU. test_gpu_order.py has its CUDA graphs."""

import sys
import types

import pytest

import perdix
from conftest import spelled

pytestmark = [pytest.mark.heavy, pytest.mark.filterwarnings("error:Dynamo")]


@pytest.fixture(autouse=True)
def _fresh_compiler(torch):
    torch.compiler.reset()


@pytest.mark.parametrize("backend", ["eager", "aot_eager", "inductor"])
def test_a_whole_graph_prints_at_every_step_and_in_order(instance, log, torch, backend):
    weight = torch.ones(2, requires_grad=True)

    @torch.compile(backend=backend, fullgraph=True)
    def forward(step, rate, inputs):
        log.print("begins {}")
        hidden = inputs * weight
        log.print("{} {rate} {name} {:.1f}", step, hidden, rate=rate, name="a", level="warning")
        hidden.add_(1)
        log.print(hidden.sum(), inputs.shape, None)
        return hidden.sum()

    for step in range(14):
        with torch.compiler.set_stance("default" if step < 4 else "fail_on_recompile"):
            forward(step, step / 3, torch.full((2,), float(step))).backward()
    assert weight.grad.tolist() == [91, 91]
    lines = [("begins {}", f"{n} {n / 3} a [{n}.0, {n}.0]", f"{2 * n + 2}.0 torch.Size([2]) None") for n in range(14)]
    assert instance.text("log").splitlines() == [line for step in lines for line in step]
    assert instance.records("log")[1]["level"] == "warning"


def test_one_compiled_function_serves_any_number_of_streams(instance, torch):
    @torch.compile(backend="aot_eager", fullgraph=True)
    def step(log, value):
        log.print("{}", value + 1)

    for epoch in range(12):
        with perdix.open(f"epoch/{epoch}") as log:
            step(log, torch.tensor(epoch))
    assert instance.texts() == {f"epoch/{epoch}": f"{epoch + 1}\n" for epoch in range(12)}


def test_a_module_prints_from_its_stream_under_checkpointing_and_vmap(instance, log, torch):
    class Block(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.log = log

        def forward(self, value):
            self.log.print("{:.0f} {}", value, {"sum": value.sum().detach(), "sizes": [value.dim()]})
            return value.sin()

    block, ones = Block(), torch.ones(2, 1, requires_grad=True)
    options = {"backend": "aot_eager", "fullgraph": True}
    torch.compile(block, **options)(ones)
    torch.compile(torch.vmap(block), **options)(ones)
    torch.compile(lambda x: torch.utils.checkpoint.checkpoint(block, x, use_reentrant=False), **options)(
        ones
    ).sum().backward()
    whole, batched = (
        "[[1], [1]] {'sum': tensor(2.), 'sizes': [2]}",
        "[[1], [1]] {'sum': tensor([1., 1.]), 'sizes': [1]}",
    )
    assert instance.text("log").splitlines()[:3] == [whole, batched, whole]


def test_what_is_not_traced_compiles_nothing_anew(instance, log, torch, numbers):
    with perdix.TokenBatch(numbers, rows=1) as batch:
        batch.assign(0, "tokens")

        @torch.compile(backend="eager", dynamic=True)
        def step(number, tokens):
            tokens = tokens + 1
            log.print("{} {}", number, tokens)
            batch.emit(tokens)
            log.write("written\n")
            return tokens

        tokens = step(3, step(2, torch.tensor([2])))
        with torch.compiler.set_stance("fail_on_recompile"):
            for number in range(4, 12):
                tokens = step(number, tokens)
    assert instance.text("log") == "".join(f"{number} [{number + 1}]\nwritten\n" for number in range(2, 12))
    assert instance.text("tokens") == spelled(range(3, 13))


def test_a_branch_prints_when_it_is_taken(instance, log, torch):
    def warn(value):
        log.print("large {}", value)
        return value.clone()

    @torch.compile(backend="aot_eager", fullgraph=True)
    def step(value):
        log.print("before")
        value = torch.cond(value > 1, warn, torch.clone, (value,))
        log.print("after")
        return value

    for number in 1, 2:
        step(torch.tensor(number))
    assert instance.text("log").splitlines() == ["before", "after", "before", "large 2", "after"]


def test_tracing_wakes_no_module_that_is_loaded_lazily(instance, torch, log, monkeypatch):
    # CuPy has such. Waking one imports others, while the compiler is going through them.
    woken = []

    class Lazy(types.ModuleType):
        def __getattribute__(self, name):
            if name == "__class__" and sys._getframe(1).f_globals["__name__"].startswith("torch._dynamo.variables"):
                woken.append(name)
            return super().__getattribute__(name)

    monkeypatch.setitem(sys.modules, "lazily_loaded", Lazy("lazily_loaded"))
    model = torch.nn.ReLU()

    @torch.compile(fullgraph=True, backend="aot_eager")
    def step(x):
        log.print("{}", x)
        log.metrics(sum=model(x).sum())

    with perdix.watch(model, log):
        step(torch.ones(2))
    assert perdix.flush()
    assert (instance.text("log"), woken) == ("[1.0, 1.0]\nsum=2\n", [])


def test_inductor_is_told_to_keep_what_the_host_reads_out_of_its_graphs(torch, log):
    # It overlooks the tag of an operator that has an effect.
    torch.compile(lambda x: log.print("{}", x), fullgraph=True, backend="aot_eager")(torch.ones(2))
    assert torch._inductor.config.custom_should_partition_ops.count("perdix::print_from_host") == 1
