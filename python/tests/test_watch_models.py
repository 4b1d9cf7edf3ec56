"""`perdix.watch` on the kinds of model that people write, and what it refuses."""

import copy
import dataclasses
import io
import math

import pytest

import perdix

pytestmark = pytest.mark.heavy


def headlines(name="log"):
    return [event.text.splitlines()[0] for event in perdix.read(name) if event.kind == "record"]


def places(name="log"):
    return [line.partition("first non-finite value in ")[2] for line in headlines(name)]


def module_of(torch, forward, **children):
    module = torch.nn.Module()
    module.forward = lambda *arguments, **named: forward(module, *arguments, **named)
    for name, child in children.items():
        setattr(module, name, child)
    return module


def users_hook(*_):
    pass


def test_a_penalty_that_spoils_a_gradient_is_named(torch, log):
    model = torch.nn.Sequential(torch.nn.Linear(2, 2))
    model[0].bias.data.zero_()
    with perdix.watch(model, log):
        (model(torch.ones(2)).sum() + model[0].bias.square().sum().sqrt()).backward()
    assert places() == ["the summed gradient of the parameter 'bias' of 0"]


def test_bad_data_in_a_later_input_is_said_and_a_mask_is_not(instance, torch, log):
    model = module_of(torch, lambda _, x, mask, target: (x + mask).softmax(0) - target.log())
    with perdix.watch(model, log) as watch:
        for target in math.nan, 1, -1:
            model(torch.ones(2), torch.tensor([0, -math.inf]), target=torch.tensor([1.0, target]))
            watch.step()
    first, second = (event.text for event in perdix.read("log"))
    assert "its input had 1 NaN, 0 Inf" in first
    assert "its input" not in second


def test_the_nested_tensors_of_a_padded_encoder_are_read(torch, log):
    model = torch.nn.TransformerEncoder(torch.nn.TransformerEncoderLayer(8, 2, 8, batch_first=True), 1).eval()
    padding = torch.tensor([[False, False, True], [False, False, False]])
    with torch.no_grad(), perdix.watch(model, log) as watch:
        for value in 0, math.nan:
            model.layers[0].linear1.bias[0] = value
            model(torch.randn(2, 3, 8), src_key_padding_mask=padding)
            watch.step()
    assert headlines() == ["step 1: first non-finite value in the output of layers.0.linear1"]


def test_code_between_modules_is_not_blamed_on_them(instance, torch, log):
    inner, outer = torch.nn.Linear(2, 2), torch.nn.Linear(2, 2)
    # The root of 0 is 0, with no slope.
    model = module_of(torch, lambda self, x, n: outer((inner(x) * 0 + n).sqrt()), inner=inner, outer=outer)
    with perdix.watch(model, log) as watch:
        for n in 0, 1, -1:
            model(torch.ones(2), n).sum().backward()
            watch.step()
    assert places() == ["the gradient of the output of inner", "the output of outer"]
    assert instance.text("log").endswith("its input had 2 NaN, 0 Inf already, so look at the code before it\n")


def test_a_gradient_that_overflows_only_in_a_weight_is_named(torch, log):
    model = torch.nn.Sequential(torch.nn.Linear(1, 1, bias=False), torch.nn.Linear(1, 1, bias=False))
    model[0].weight.data.fill_(1e-30)
    model[1].weight.data.fill_(1e20)
    with perdix.watch(model, log):
        model(torch.tensor([1e30])).backward()
    assert places() == ["the gradient of the parameter 'weight' of 0"]


def test_modules_that_work_in_place_are_watched_and_still_work(torch, log):
    class Root(torch.nn.Module):
        inplace = True

        def forward(self, x):
            return x.sqrt_()

    model = torch.nn.Sequential(torch.nn.Linear(2, 2), torch.nn.Identity(), Root())
    torch.nn.init.zeros_(model[0].weight), torch.nn.init.zeros_(model[0].bias)
    with perdix.watch(model, log):
        model(torch.ones(3, 2)).sum().backward()
    assert places() == ["the gradient of the input of 2"]


def test_outputs_and_inputs_are_found_in_containers(torch, log):
    @dataclasses.dataclass
    class Result:
        parts: tuple

    def forward(_, x, *, scale):
        return {"ids": x.long(), "rest": Result((x + 1, None, x * scale.sqrt()))}

    model = torch.nn.ModuleDict({"only": module_of(torch, forward)})
    with perdix.watch(model, log) as watch:
        for scale in -1.0, 1.0, 0.0:
            x = torch.ones(2, requires_grad=True)
            model["only"](x, scale=torch.tensor(scale, requires_grad=True))["rest"].parts[2].sum().backward()
            watch.step()
    assert places() == ["the output of only (output['rest'].parts[2])", "the gradient of the input of only (scale)"]


@pytest.mark.parametrize("is_reentrant", [False, True])
def test_checkpointing_and_sparse_gradients_change_nothing(torch, log, is_reentrant):
    root = module_of(torch, lambda _, x: (x * 0).sqrt())
    model = torch.nn.Sequential(torch.nn.Embedding(5, 2, sparse=True), torch.nn.Linear(2, 2), root)
    with perdix.watch(model, log) as watch:
        for layers in model[1:2], model[1:]:
            x = model[0](torch.tensor([1, 3]))
            torch.utils.checkpoint.checkpoint(layers, x, use_reentrant=is_reentrant).sum().backward()
            watch.step()
    assert headlines() == ["step 1: first non-finite value in the gradient of the input of 2"]


def test_modules_are_chosen_by_pattern_class_or_object(instance, torch):
    import planted

    model = planted.Model()
    model.plant("layers.1.up", False)
    choices = {
        "layers.*": "layers.1",
        "**.down": "layers.1.down",
        planted.Block: "layers.1",
        model.layers: "layers.1",
        ("first", model.layers[2].act): "layers.2.act",
        "": "the model",
    }
    for choice, expected in choices.items():
        with perdix.open("log") as log, perdix.watch(model, log, modules=choice):
            model(torch.ones(4, planted.WIDTH))
        assert places() == [f"the output of {expected}"]
    with perdix.open("log") as log, perdix.watch(model, log, skip="**.up"):
        model(torch.ones(4, planted.WIDTH))
    assert places() == ["the output of layers.1.down"]


def test_a_choice_that_matches_nothing_is_refused(torch, log):
    model = torch.nn.ModuleDict({"layers": torch.nn.ModuleList([torch.nn.ReLU()])})
    for choice, error, words in [
        ("layer.0", ValueError, "no module matches 'layer.0' .did you mean 'layers.0'"),
        ("*.1", ValueError, "stops at a dot"),
        ("layers", ValueError, "lists of modules are never called"),
        (torch.nn.Linear, ValueError, "no module of the class Linear"),
        (torch.nn.ReLU(), ValueError, "no part of the model"),
        (3, TypeError, "patterns, classes or modules"),
    ]:
        with pytest.raises(error, match=words):
            perdix.watch(model, log, modules=choice)
    with pytest.raises(TypeError, match="Module, not function"):
        perdix.watch(lambda x: x, log)
    with pytest.raises(TypeError, match="open, not to a str"):
        perdix.watch(model, "log")
    assert not model["layers"][0]._forward_hooks


def test_a_watched_model_can_be_copied_and_saved_and_is_left_as_it_was(torch, log):
    model = torch.nn.Sequential(torch.nn.Linear(2, 2))
    bad = torch.full((2,), math.nan)
    users = model[0].register_forward_hook(users_hook)
    with perdix.watch(model, log):
        saved = io.BytesIO()
        torch.save(model, saved)
        assert b"perdix" not in saved.getvalue()
        saved.seek(0)
        for other in copy.deepcopy(model), torch.load(saved, weights_only=False):
            assert not other[0]._forward_hooks_with_kwargs
            assert list(other[0]._forward_hooks.values()) == [users_hook]
            other(bad).sum().backward()
        loss = model(torch.ones(2)).sum()
    (loss * math.nan).backward()
    model(bad)
    assert headlines() == []
    users.remove()
    assert not any(module._forward_hooks or vars(module._forward_hooks) for module in model.modules())
    assert not any(parameter._backward_hooks for parameter in model.parameters())


def test_a_model_outlasts_the_stream_of_a_watch_that_was_not_closed(instance, torch):
    model = torch.nn.Linear(2, 2)
    with perdix.open("log") as log:
        watch = perdix.watch(model, log)
    with watch:
        assert model(torch.full((2,), math.nan)).isnan().all()
        watch.step()
    assert headlines() == []


def test_a_tensor_that_cannot_be_read_is_named_once(torch, log):
    model = torch.nn.Sequential(torch.nn.ReLU(), torch.nn.ReLU())
    with perdix.watch(model, log):
        model(torch.ones(2, device="meta"))
        model(torch.ones(2).to_mkldnn())
    assert headlines() == [
        "watch cannot read the output of 0 (Tensor, torch.float32, torch._mkldnn), or others like it"
    ]


def test_over_ranks_the_one_that_made_the_nan_is_the_first(instance, torch):
    code = """
        import perdix, torch
        from torch.distributed.fsdp import fully_shard
        torch.distributed.init_process_group("gloo")
        rank = torch.distributed.get_rank()
        for name in "ddp", "fsdp":
            model = torch.nn.Sequential(torch.nn.Linear(4, 4), torch.nn.Sequential(torch.nn.Linear(4, 4)))
            if name == "ddp":
                model = torch.nn.parallel.DistributedDataParallel(model)
            else:
                mesh = torch.distributed.device_mesh.init_device_mesh("cpu", (2,))
                fully_shard(model[1], mesh=mesh), fully_shard(model, mesh=mesh)
            optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
            with perdix.open(name) as log, perdix.watch(model, log) as watch:
                for step in range(5):
                    loss = model(torch.ones(2, 4)).sum()
                    (loss * (float("inf") if (rank, step) == (1, 2) else 1)).backward()
                    optimizer.step(), optimizer.zero_grad(), watch.step()
        torch.distributed.destroy_process_group()
    """
    instance.python("-m", "torch.distributed.run", "--standalone", "--nproc-per-node", "2", instance.saved(code))
    for name in "ddp", "fsdp":
        assert headlines(f"{name}/rank0") == ["step 3: first non-finite value in the output of 0"]
        first = instance.command("grep", "--first", "non-finite", name).decode()
        assert first == f"{name}/rank1:1:step 2: first non-finite value in the gradient of the output of 1.0\n"
