"""The hook that a watch puts on a module, eagerly and under `torch.compile`.

It changes no tensor and adds nothing to autograd's graph, so the model computes what it would without it. For the
backward pass it hooks the nodes that the module has made. While a function is compiled, the same code runs on the nodes
of the traced graph, and each probe becomes an operator in the forward or backward graph.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any

import torch
import torch._dynamo

from . import _tensors, _watch
from ._torch_compile import has_effects, is_being_traced
from ._watch import HAS_ROWS, IS_SCALED

Probe = Callable[..., None]
_MARKS = "perdix"  # In a node's metadata.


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

    def __reduce__(self) -> Any:
        """A copy of a model is not watched."""
        return _Hook, (0, 0, False)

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
        sources, source_roles, scaling = inputs[:1], None, 0
        if self.backward and torch.is_grad_enabled():
            sources, scaling = [*inputs], IS_SCALED if any(map(_is_in_float16, outputs)) else 0
            source_roles = ["the gradient of the input of %" + detail for detail in _details(input_paths, "")]
            for name, parameter in module._parameters.items():
                if parameter is not None:
                    sources.append(parameter)
                    source_roles.append(f"the gradient of the parameter '{name}' of %")
        observe = _observe_in_graph if is_being_traced() else _observe_eagerly
        is_in_place = getattr(module, "inplace", False) is True
        observe(self.watch, self.serial, outputs, roles, sources, source_roles, len(inputs), is_in_place, scaling)


def _is_new(node: Any, mark: object) -> bool:
    """A module's children have been seen before it, and what they have hooked stays theirs."""
    marks = node.metadata.setdefault(_MARKS, set())
    is_new = mark not in marks
    marks.add(mark)
    return is_new


def _probe_gradient(probe: Probe, serial: int, role: str, traits: int, index: int, gradients: Any, *_: Any) -> None:
    if gradients[index] is not None:
        probe(serial, role, traits, gradients[index])


def _hook_exits(outputs: Sequence[Any], targets: dict[Any, Any], oldest: int, hook: Callable[..., None]) -> None:
    """Calls `hook(node, index, target)` for each edge by which the module's part of autograd's graph reaches a target.

    A tensor's own hook would see only the sum of what all its users give back, and too late. `targets` has the edges
    of the tensors that are no leaves, and the ids of those that are. No node before `oldest` is the module's.
    """
    ends = {key[0] for key in targets if isinstance(key, tuple)}
    seen = {each.grad_fn for each in outputs if each.grad_fn is not None} - ends
    due = list(seen)
    while due:
        node = due.pop()
        for index, edge in enumerate(node.next_functions):
            earlier = edge[0]
            if earlier is None:
                continue
            is_leaf = type(earlier).__name__ == "AccumulateGrad"
            if target := targets.get(id(earlier.variable) if is_leaf else edge):
                hook(node, index, target)
            elif not is_leaf and earlier not in seen and earlier not in ends and earlier._sequence_nr() >= oldest:
                seen.add(earlier)
                due.append(earlier)


def _observe(
    probe: Probe,
    watch: int,
    serial: int,
    outputs: Sequence[Any],
    roles: Sequence[str],
    sources: Sequence[Any],
    source_roles: Sequence[str] | None,
    input_count: int,
    is_in_place: bool,
    scaling: int,
) -> None:
    """`sources` are the inputs and then the parameters. They have no roles if there is no backward pass to watch."""
    for output, role in zip(outputs, roles):
        is_intact = input_count > 0 and not any(sources[0] is each for each in outputs)
        probe(serial, role, HAS_ROWS, output, sources[0] if is_intact else None)
    if source_roles is None:
        return

    for output, role in zip(outputs, roles):
        if output.grad_fn is not None and _is_new(output.grad_fn, (watch, "output", output.output_nr)):
            arguments = probe, serial, "the gradient of " + role, HAS_ROWS | scaling, output.output_nr
            output.grad_fn.register_prehook(functools.partial(_probe_gradient, *arguments))

    targets: dict[Any, tuple[str, int]] = {}
    ages = []
    for number, (source, role) in enumerate(zip(sources, source_roles)):
        node, index = source.grad_fn, source.output_nr
        traits = scaling | (HAS_ROWS if number < input_count else 0)
        if node is not None and is_in_place and any(source is each for each in outputs):
            node, index = node.next_functions[0]
        if node is not None:
            targets.setdefault((node, index), (role, traits))
            ages.append(node._sequence_nr())
        elif source.requires_grad:
            targets.setdefault(id(source), (role, traits))

    def hook(node: Any, index: int, target: tuple[str, int]) -> None:
        if _is_new(node, (watch, index)):
            node.register_hook(functools.partial(_probe_gradient, probe, serial, *target, index))

    # Each thread numbers its own nodes.
    oldest = min(ages) if ages and max(ages) < torch.autograd._get_sequence_nr() else 0
    if targets:
        _hook_exits(outputs, targets, oldest, hook)


def _observe_eagerly(*arguments: Any) -> None:
    _observe(_watch.probe, *arguments)


def _step(serial: int, to: int | None) -> None:
    if watch := _watch.watches.get(serial):
        watch.step(to)


if has_effects():
    from ._effects import compile_only_inlined, define_effect, is_in_branch

    _SCHEMA = "(SymInt module, str role, int traits, Tensor tensor, Tensor? source) -> ()"
    _in_order = define_effect("probe", _watch.probe, _SCHEMA)
    _in_branch = define_effect("probe_in_branch", _watch.probe, _SCHEMA, is_ordered=False)
    _next_step = define_effect("step", _step, "(SymInt watch, SymInt? to) -> ()")
    _step_to = define_effect("step_to", _step, "(SymInt watch, SymInt? to) -> ()", torch.Tag.cudagraph_unsafe)

    def _local(tensor: Any) -> Any:
        return (tensor.to_local() if _tensors.is_distributed(tensor) else tensor).detach()

    @torch.fx.node.has_side_effect  # type: ignore[untyped-decorator]
    @torch.compiler.allow_in_graph  # type: ignore[untyped-decorator]
    def _observe_traced(is_branch: bool, *arguments: Any) -> None:
        def probe(module: int, role: str, traits: int, tensor: Any, source: Any = None) -> None:
            operator = _in_branch if is_branch else _in_order
            operator(module, role, traits, _local(tensor), None if source is None else _local(source))

        _observe(probe, *arguments)

    def _observe_in_graph(*arguments: Any) -> None:
        _observe_traced(is_in_branch(), *arguments)

    def trace_step(serial: int, to: int | None) -> None:
        (_next_step if to is None else _step_to)(serial, to)

    for _function in _Hook.__call__, _probe_gradient, _watch.Watch.step:
        compile_only_inlined(_function)
else:
    # This PyTorch would remove an operator that has no result, so each module is a graph break.
    _Hook.__call__ = torch._dynamo.disable(_Hook.__call__)  # type: ignore[method-assign]
    trace_step = torch._dynamo.disable(_step)


def attach(module: Any, watch: int, serial: int, backward: bool) -> Any:
    """Returns the handle that removes it."""
    # As a constant, it would have each of a model's blocks compiled anew.
    variable = getattr(torch.fx.experimental.sym_node, "DynamicInt", int)(serial)
    return module.register_forward_hook(_Hook(watch, variable, backward), with_kwargs=True)


def forget_compiled_code() -> None:
    """Code that was compiled for a module with no hooks never looks whether it has some now."""
    torch._dynamo.reset_code_caches()
