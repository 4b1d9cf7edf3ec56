"""Probes a module's outputs, and hooks the nodes that it has made for the backward pass.

It changes no tensor and adds nothing to autograd's graph, so the model computes what it would without it. While a
function is compiled, the same code runs on the nodes of the traced graph.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any

import torch

from ._watch import HAS_ROWS

Probe = Callable[[int, str, int, Any, "list[Any]"], None]
"""As `_watch.probe`."""

MAX_INPUTS = 3  # As in src/statistics/probe.hpp.
_MARKS = "perdix"  # In a node's metadata.


def _is_new(node: Any, mark: object) -> bool:
    """A module's children have been seen before it, and what they have hooked stays theirs."""
    marks = node.metadata.setdefault(_MARKS, set())
    is_new = mark not in marks
    marks.add(mark)
    return is_new


def probe_gradient(probe: Probe, serial: int, role: str, traits: int, index: int, gradients: Any, *_: Any) -> None:
    if gradients[index] is not None:
        probe(serial, role, traits, gradients[index], [])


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


def observe(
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
    intact = [source for source in sources[:input_count] if not any(source is each for each in outputs)]
    for output, role in zip(outputs, roles):
        probe(serial, role, HAS_ROWS, output, intact[:MAX_INPUTS])
    if source_roles is None:
        return

    for output, role in zip(outputs, roles):
        if output.grad_fn is not None and _is_new(output.grad_fn, (watch, "output", output.output_nr)):
            arguments = probe, serial, "the gradient of " + role, HAS_ROWS | scaling, output.output_nr
            output.grad_fn.register_prehook(functools.partial(probe_gradient, *arguments))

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
            node.register_hook(functools.partial(probe_gradient, probe, serial, *target, index))

    # Each thread numbers its own nodes.
    oldest = min(ages) if ages and max(ages) < torch.autograd._get_sequence_nr() else 0
    if targets:
        _hook_exits(outputs, targets, oldest, hook)
