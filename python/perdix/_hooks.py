"""The hooks that a watch puts on a module, eagerly and under `torch.compile`, where each probe becomes an operator."""

from __future__ import annotations

import functools
import weakref
from collections import OrderedDict
from collections.abc import Callable
from typing import Any

import torch
import torch._dynamo

from . import _tensors, _watch
from ._observing import MAX_INPUTS, observe, probe_gradient
from ._packing import HOST
from ._torch_compile import has_effects, is_being_traced
from ._watch import IS_SCALED

_OWN_PICKLING = "__reduce_ex__"


def _gather(value: Any, path: str, paths: list[str], tensors: list[Any]) -> None:
    """Adds the tensors in it that can be NaN."""
    if isinstance(value, torch.Tensor):
        if value.is_floating_point() or value.is_complex():
            paths.append(path)
            tensors.append(value)
    elif isinstance(value, (tuple, list)):
        for index, item in enumerate(value):
            _gather(item, f"{path}[{index}]", paths, tensors)
    elif isinstance(value, dict):
        for key, item in value.items():
            _gather(item, f"{path}[{key!r}]", paths, tensors)
    elif hasattr(type(value), "__dataclass_fields__"):
        for name in type(value).__dataclass_fields__:
            _gather(getattr(value, name, None), f"{path}.{name}", paths, tensors)


def _details(paths: list[str], what: str) -> list[str]:
    """What tells them apart, if there are several."""
    return [""] if len(paths) == 1 else [f" ({what}{path})" for path in paths]


def _is_in_float16(output: Any) -> bool:
    device = output.device.type
    is_cast = device in ("cpu", "cuda") and torch.is_autocast_enabled(device)
    return bool(output.dtype == torch.float16 or (is_cast and torch.get_autocast_dtype(device) == torch.float16))


class _Hook:
    def __init__(self, watch: int, serial: int, backward: bool) -> None:
        self.watch, self.serial, self.backward = watch, serial, backward

    def __call__(self, module: Any, positional: Any, named: Any, result: Any) -> None:
        paths: list[str] = []
        outputs: list[Any] = []
        _gather(result, "", paths, outputs)
        input_paths: list[str] = []
        inputs: list[Any] = []
        _gather(positional, "args", input_paths, inputs)
        for name, value in named.items():
            _gather(value, name, input_paths, inputs)
        roles = ["the output of %" + detail for detail in _details(paths, "output")]
        sources, source_roles, scaling = inputs[:MAX_INPUTS], None, 0
        if self.backward and torch.is_grad_enabled():
            sources, scaling = [*inputs], IS_SCALED if any(map(_is_in_float16, outputs)) else 0
            source_roles = ["the gradient of the input of %" + detail for detail in _details(input_paths, "")]
            for name, parameter in module._parameters.items():
                if parameter is not None:
                    sources.append(parameter)
                    source_roles.append(f"the gradient of the parameter '{name}' of %")
        how = _observe_in_graph if is_being_traced() else _observe_eagerly
        is_in_place = getattr(module, "inplace", False) is True
        how(self.watch, self.serial, outputs, roles, sources, source_roles, len(inputs), is_in_place, scaling)


def _observe_eagerly(*arguments: Any) -> None:
    observe(_watch.probe, *arguments)


def _step(serial: int, to: int | None) -> None:
    if watch := _watch.watches.get(serial):
        watch.step(to)


if has_effects():
    from ._effects import any_is_slow, compile_only_inlined, define_effect, gpus_of, is_in_branch

    _SCHEMA = "(SymInt module, str role, int traits, Tensor tensor, Tensor[] sources) -> ()"
    _in_order = define_effect("probe", _watch.probe, _SCHEMA)
    _in_branch = define_effect("probe_in_branch", _watch.probe, _SCHEMA, is_ordered=False)
    _from_host = define_effect("probe_from_host", _watch.probe, _SCHEMA, torch.Tag.cudagraph_unsafe)
    _next_step = define_effect("step", _step, "(SymInt watch, SymInt? to) -> ()")
    _step_to = define_effect("step_to", _step, "(SymInt watch, SymInt? to) -> ()", torch.Tag.cudagraph_unsafe)

    @torch.compiler.assume_constant_result  # type: ignore[untyped-decorator]
    def _is_slow(gpus: tuple[int, ...]) -> bool:
        watched = [*gpus, *(gpu for watch in tuple(_watch.watches.values()) for gpu in tuple(watch._devices))]
        return max(watched, default=HOST) != HOST and any_is_slow(watched)

    def _local(tensor: Any) -> Any:
        return (tensor.to_local() if _tensors.is_distributed(tensor) else tensor).detach()

    @torch.fx.node.has_side_effect  # type: ignore[untyped-decorator]
    @torch.compiler.allow_in_graph  # type: ignore[untyped-decorator]
    def _observe_traced(is_branch: bool, is_slow: bool, *arguments: Any) -> None:
        def probe(module: int, role: str, traits: int, tensor: Any, sources: list[Any]) -> None:
            operator = _in_branch if is_branch else _from_host if is_slow else _in_order
            operator(module, role, traits, _local(tensor), [_local(each) for each in sources])

        observe(probe, *arguments)

    def _observe_in_graph(watch: int, serial: int, outputs: list[Any], *rest: Any) -> None:
        _observe_traced(is_in_branch(), _is_slow(gpus_of(outputs)), watch, serial, outputs, *rest)

    def trace_step(serial: int, to: int | None) -> None:
        (_next_step if to is None and not _is_slow(()) else _step_to)(serial, to)

    for _function in _Hook.__call__, probe_gradient, _watch.probe_whole_gradient, _watch.Watch.step:
        compile_only_inlined(_function)
else:
    # This PyTorch would remove an operator that has no result, so each module is a graph break.
    _Hook.__call__ = torch._dynamo.disable(_Hook.__call__)  # type: ignore[method-assign]
    trace_step = torch._dynamo.disable(_step)


def _hide_from_copies(module: Any) -> None:
    """A copy of a watched model, or a file with one, then has no trace of perdix.

    `copy` and `pickle` ask each dict how to rebuild it. The dicts keep their type, which the compiler relies on.
    """
    hooks = module._forward_hooks

    def without_ours(table: Any, _protocol: int) -> Any:
        items = [(key, value) for key, value in table.items() if not isinstance(hooks.get(key), _Hook)]
        return OrderedDict, (), None, None, iter(items)

    for table in hooks, module._forward_hooks_with_kwargs:
        vars(table).pop(_OWN_PICKLING, None)
        if any(isinstance(hook, _Hook) for hook in hooks.values()):
            vars(table)[_OWN_PICKLING] = functools.partial(without_ours, table)


def attach(module: Any, watch: int, serial: int, backward: bool) -> Callable[[], None]:
    """Returns what takes the hooks off."""
    # As a constant, it would have each of a model's blocks compiled anew.
    variable = getattr(torch.fx.experimental.sym_node, "DynamicInt", int)(serial)
    handles = [module.register_forward_hook(_Hook(watch, variable, backward), with_kwargs=True)]
    _hide_from_copies(module)
    # A penalty in the loss reaches a parameter by no module.
    for name, parameter in module.named_parameters(recurse=False):
        if backward and parameter.requires_grad and not torch.nn.parameter.is_lazy(parameter):
            hook = functools.partial(
                _watch.probe_whole_gradient, serial, f"the summed gradient of the parameter '{name}' of %"
            )
            handles.append(parameter.register_hook(torch.utils.hooks.unserializable_hook(hook)))
    owner = weakref.ref(module)

    def detach() -> None:
        for handle in handles:
            handle.remove()
        if (alive := owner()) is not None:
            _hide_from_copies(alive)

    return detach


def forget_compiled_code() -> None:
    """Code that was compiled for a module with no hooks never looks whether it has some now."""
    torch._dynamo.reset_code_caches()
