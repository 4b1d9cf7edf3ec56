"""`perdix.watch` names the place of a planted NaN: eagerly, compiled and in a graph, on the CPU and on a GPU."""

import contextlib
import math
import random
import re

import pytest

import perdix
from conftest import no_sync

HEADLINE = re.compile(r"step (\d+): first non-finite value in the (output|gradient of the .*) of (\S+)$")


@pytest.fixture
def planted(torch):
    import planted

    torch.manual_seed(0)
    torch._dynamo.reset()
    torch._dynamo.utils.counters.clear()
    return planted


def reports(name="log"):
    assert perdix.flush()
    return [event.text for event in perdix.read(name) if event.kind == "record"]


def run_trials(torch, model, train, count):
    """Each has a few steps, of which one has a NaN or an Inf in a random layer. `train` runs one, and ends it."""
    rng = random.Random(count)
    expected = []
    step = 0
    for _ in range(count):
        name, is_backward, bad_step = rng.choice(model.spoilable()), rng.random() < 0.5, rng.randrange(1, 4)
        for number in range(4):
            with no_sync(torch):
                model.plant(name, is_backward, rng.choice([math.nan, math.inf]) if number == bad_step else 0)
                train()
            expected += [(step, is_backward, name)] if number == bad_step else []
            step += 1
        model.plant(name, is_backward, 0)
    found = [HEADLINE.match(text.splitlines()[0]) for text in reports()]
    assert [(int(each[1]), each[2] != "output", each[3]) for each in found] == expected
    assert not any(each[2] == "gradient of the output" for each in found)


def test_a_planted_nan_is_named_in_100_trials(torch, planted, log, device):
    model = planted.Model().to(device, torch.bfloat16 if device == "cuda" else torch.float32)
    x = torch.randn(300 if device == "cuda" else 4, planted.WIDTH).to(model.first.weight)
    with perdix.watch(model, log) as watch:
        run_trials(torch, model, lambda: (model(x).square().mean().backward(), watch.step()), 100)


@pytest.mark.gpu
def test_a_planted_nan_is_named_in_100_trials_in_a_graph(torch, planted, log):
    model = planted.Model().to("cuda", torch.bfloat16)
    x = torch.randn(300, planted.WIDTH, device="cuda", dtype=torch.bfloat16)
    side = torch.cuda.Stream()
    side.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(side):
        model(x).square().mean().backward()
    torch.cuda.synchronize()
    # Its first use is within the capture, and it is closed before the first replay.
    graph = torch.cuda.CUDAGraph()
    with perdix.watch(model, log, step=-1) as watch, torch.cuda.graph(graph):
        watch.step()
        model(x).square().mean().backward()
    del watch
    run_trials(torch, model, graph.replay, 100)


@pytest.mark.parametrize(
    ("device", "options"),
    [
        pytest.param("cpu", {"backend": "aot_eager"}, marks=pytest.mark.heavy, id="cpu"),
        pytest.param("cuda", {}, marks=pytest.mark.gpu, id="default"),
        pytest.param("cuda", {"mode": "reduce-overhead"}, marks=pytest.mark.gpu, id="reduce-overhead"),
    ],
)
def test_a_planted_nan_is_named_under_torch_compile(torch, planted, log, device, options):
    model = planted.Model(blocks=1).to(device)
    compiled = torch.compile(model, fullgraph=True, **options)
    x = torch.randn(300 if device == "cuda" else 4, planted.WIDTH, device=device)

    def train():
        model.zero_grad()
        compiled(x).square().mean().backward()
        watch.step()

    with perdix.watch(compiled, log) as watch:
        for _ in range(3):
            train()
        watch.step(0)
        run_trials(torch, model, train, 20)
    counters = torch._dynamo.utils.counters
    assert (counters["stats"]["unique_graphs"], counters["inductor"]["cudagraph_skips"]) == (1, 0)


@pytest.mark.gpu
def test_a_step_that_ends_within_pytorchs_cuda_graphs_ends_after_its_probes(torch, planted, log):
    model = planted.Model(blocks=1).cuda()

    @torch.compile(fullgraph=True, mode="reduce-overhead")
    def decode(x):
        y = model(x)
        watch.step()
        return y

    with torch.no_grad(), perdix.watch(model, log) as watch:
        for step in range(7):
            model.plant("layers.0.up", False, math.nan if step == 6 else 0)
            with torch.profiler.profile() if step == 5 else contextlib.nullcontext() as profile:
                decode(torch.ones(4, planted.WIDTH, device="cuda"))
            if profile:
                assert {event.name for event in profile.events()} & {"cudaGraphLaunch", "perdix::probe"} == {
                    "cudaGraphLaunch"
                }
    assert [text.splitlines()[0] for text in reports()] == [
        "step 6: first non-finite value in the output of layers.0.up"
    ]


@pytest.mark.heavy
def test_blocks_that_were_compiled_before_the_watch_are_watched_and_share_their_code(torch, planted, log):
    model = planted.Model(blocks=10)
    for block in model.layers:
        block.compile(fullgraph=True, backend="aot_eager")
    x = torch.randn(4, planted.WIDTH)
    model(x).sum().backward()
    with perdix.watch(model, log) as watch:
        run_trials(torch, model, lambda: (model(x).sum().backward(), watch.step()), 10)
    assert torch._dynamo.utils.counters["stats"]["unique_graphs"] == 2


@pytest.mark.heavy
def test_a_whole_step_with_checkpointing_can_be_compiled(torch, planted, log):
    model = planted.Model(blocks=1)

    @torch.compile(fullgraph=True, backend="aot_eager")
    def forward(x):
        watch.step()
        return torch.utils.checkpoint.checkpoint(model, x, use_reentrant=False).sum()

    with perdix.watch(model, log, step=-1) as watch:
        run_trials(torch, model, lambda: forward(torch.randn(4, planted.WIDTH)).backward(), 10)


@pytest.mark.heavy
def test_a_module_in_a_compiled_branch_is_watched_when_that_is_taken(torch, planted, log):
    model = torch.nn.ModuleDict({"odd": torch.nn.Linear(2, 2), "even": torch.nn.Linear(2, 2)})
    model["odd"].bias.data.fill_(math.inf)
    choose = torch.compile(lambda n, x: torch.cond(n % 2 == 1, model["odd"], model["even"], [x]), backend="aot_eager")
    with torch.no_grad(), perdix.watch(model, log) as watch:
        for n in range(2):
            choose(torch.tensor(n), torch.ones(2))
            watch.step()
    assert [text.splitlines()[0] for text in reports()] == ["step 1: first non-finite value in the output of odd"]


def test_the_report_has_the_figures_of_the_tensor_and_of_the_steps_before(instance, torch, log, device):
    model = torch.nn.ModuleDict({"layers": torch.nn.Sequential(torch.nn.Identity(), torch.nn.ReLU())})
    model["layers"][0].forward = torch.square
    with perdix.watch(model, log, step=1203) as watch:
        for largest in 2, 6.44, 31.3, 46_900, 1.76e19:
            x = torch.ones(8, 64, 128, dtype=torch.bfloat16)
            x[3, 5, 7] = largest
            if largest > 1e19:
                x[1, 2, :3], x[7, 63, -12:] = math.nan, 1e30
            x = x.to(device)
            model["layers"](torch.ones_like(x))  # A step can call a module several times.
            model["layers"](x)
            watch.step()
    assert reports() == [
        "step 1207: first non-finite value in the output of layers.0\n"
        "bf16[8, 64, 128]: 3 NaN, 12 Inf, max |x| 3.1e+38 (the steps before: 41.5, 976, 2.2e+09)\n"
        "its input had 3 NaN, 0 Inf already, so look at the code before it\n"
    ]
    (record,) = instance.records("log")
    assert (record["level"], record["values"][:3]) == ("error", [1207, 3, 12])
    assert instance.listing("log")["attention"]


def test_a_run_that_stays_bad_is_reported_again_only_where_the_place_changes(torch, planted, log, device):
    model = planted.Model().to(device)
    optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
    with perdix.watch(model, log) as watch:
        for step in range(20):
            model.plant("layers.1.up", True, math.nan if step == 5 else 0)
            optimizer.zero_grad()
            model(torch.randn(4, planted.WIDTH, device=device)).square().mean().backward()
            optimizer.step()
            watch.step()
    first, second = (text.splitlines()[0] for text in reports())
    assert re.fullmatch(r"step 5: first non-finite value in the gradient of the .* of layers\.1\.up", first)
    assert second == "step 6: still not finite, now from the output of first"


def test_loss_scaling_raises_no_alarm_unless_its_overflows_go_on(instance, torch, planted, log, device):
    model = planted.Model(blocks=1).to(device)
    optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
    scaler = torch.amp.GradScaler(device, init_scale=2.0**30)
    x = torch.randn(4, planted.WIDTH, device=device)

    def train(steps):
        for _ in range(steps):
            optimizer.zero_grad()
            with torch.autocast(device, torch.float16):
                loss = model(x).square().mean()
            scaler.scale(loss).backward()
            scaler.step(optimizer), scaler.update(), watch.step()
        assert perdix.flush()
        return [(each["level"], each["text"].splitlines()[0]) for each in instance.records("log")]

    usual = "overflow, which is usual with float16 loss scaling, in the gradient of "
    with perdix.watch(model, log) as watch:
        ((level, text),) = train(20)
        assert (level, text[: 8 + len(usual)]) == ("warning", "step 0: " + usual)
        assert scaler.get_scale() < 2**26
        assert not instance.listing("log")["attention"]
        model.plant("layers.0.act", True)
        assert train(40)[1:] == [
            ("warning", f"step 20: {usual}the input of layers.0.act"),
            ("error", "step 52: first non-finite value in the gradient of the input of layers.0.act"),
        ]


def test_an_overflow_that_no_scaler_skips_is_the_first_after_all(instance, torch, planted, log, device):
    model = planted.Model(blocks=1).to(device, torch.float16)
    optimizer = torch.optim.SGD(model.parameters(), lr=1e-4)
    with perdix.watch(model, log) as watch:
        for step in range(5):
            model.plant("layers.0.act", True, math.inf if step == 2 else 0)
            optimizer.zero_grad()
            model(torch.randn(4, planted.WIDTH).to(model.first.weight)).mean().backward()
            optimizer.step(), watch.step()
    assert perdix.flush()
    assert [(each["level"], each["text"].splitlines()[0][:20]) for each in instance.records("log")] == [
        ("warning", "step 2: overflow, wh"),
        ("error", "step 2: first non-fi"),
        ("error", "step 3: still not fi"),
    ]
    assert instance.command("grep", "--first", "non-finite", "log").endswith(b"the input of layers.0.act\n")


def test_an_overflow_that_was_excused_hides_no_bad_output(torch, planted, log, device):
    model = planted.Model(blocks=1).to(device, torch.float16)
    x = torch.randn(4, planted.WIDTH).to(model.first.weight)
    with perdix.watch(model, log):
        for name, is_backward in ("layers.0.up", True), ("layers.0.gate", False), ("first", False):
            model.plant(name, is_backward)
            model(x).sum().backward()
    first, second = (text.splitlines()[0] for text in reports())
    assert re.fullmatch(r"step 0: overflow, .* of layers\.0\.up", first)
    assert second == "step 0: first non-finite value in the output of layers.0.gate"


def test_padding_rows_are_left_out(torch, log, device):
    model = torch.nn.Sequential(torch.nn.Linear(16, 16), torch.nn.ReLU()).to(device)
    x = torch.randn(8, 16, device=device)
    x[5:] = math.nan
    rows = torch.tensor(5, device=device)
    with torch.inference_mode(), perdix.watch(model, log, rows=rows) as watch:
        run = lambda: (model(x), watch.step())  # noqa: E731
        run()
        if device == "cuda":
            graph = torch.cuda.CUDAGraph()
            with torch.cuda.graph(graph):
                run()
            run = graph.replay
        for count in 2, 5, 6:
            rows.fill_(count)
            run()
        torch.cuda.synchronize() if device == "cuda" else None
    (report,) = reports()
    assert report.startswith("step 3: first non-finite value in the output of 0\nf32[8, 16]: 16 NaN, 0 Inf")


def test_a_healthy_gpt2_reports_nothing_and_trains_to_the_same_bits(torch, transformers, log, device):
    def train(is_watched):
        torch.manual_seed(0)
        config = transformers.GPT2Config(n_layer=2, n_embd=32, n_head=2, vocab_size=99, bos_token_id=0, eos_token_id=0)
        model = transformers.GPT2LMHeadModel(config).to(device)
        optimizer = torch.optim.AdamW(model.parameters())
        watch = perdix.watch(model, log) if is_watched else None
        for _ in range(5):
            ids = torch.randint(99, (2, 16), device=device)
            with torch.autocast(device, torch.bfloat16):
                loss = model(ids, attention_mask=ids > 9, labels=ids).loss
            loss.backward()
            optimizer.step()
            optimizer.zero_grad()
            watch and watch.step()
        model.eval().generate(ids, max_new_tokens=3, pad_token_id=0)
        return watch, torch.cat([each.flatten() for each in model.parameters()])

    (watch, watched), (_, plain) = train(True), train(False)
    assert torch.equal(watched, plain)
    assert reports() == []
    with watch:
        watch.print()
    lines = reports()
    assert lines[0].startswith("the output of transformer.wte: f32[2, 1, 32]: min -0.0")
    assert any(
        line.startswith("the gradient of the parameter 'weight' of transformer.h.0.mlp.c_fc: ") for line in lines
    )
    assert all(line.endswith(", 0 NaN, 0 Inf\n") for line in lines)


@pytest.mark.gpu
def test_the_report_is_out_before_an_assertion_ends_the_gpu(instance):
    code = """
        import perdix, torch
        model = torch.nn.Sequential(torch.nn.Linear(4, 4)).cuda()
        model[0].bias.data[1] = float("inf")
        with perdix.open("log") as log, perdix.watch(model, log) as watch:
            torch.multinomial(model(torch.ones(1, 4, device="cuda")).softmax(-1), 1).item()
            watch.step()
    """
    instance.script(code, status=1)
    assert "step 0: first non-finite value in the output of 0\n" in instance.failed_text("log")
