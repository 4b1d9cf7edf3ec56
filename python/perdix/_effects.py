"""Operators of PyTorch's that have no result, and that `torch.compile` keeps all the same."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterable
from typing import Any

import torch
from torch._dynamo import eval_frame, symbolic_convert

from . import _cuda, _producer

_BRANCHES = "cond", "switch", "while_loop", "scan", "map"


@functools.cache
def _chain_in_inductor(name: str) -> None:
    """Inductor 2.11 forgets an effect's order, and moves an operator that waits for no tensor ahead of all others."""
    if torch.__version__ >= "2.16":
        return
    from torch._inductor import lowering
    from torch._inductor.virtualized import V

    operator = getattr(torch.ops.perdix, name).default

    def lower(*arguments: Any, **keywords: Any) -> None:
        lowering.fallback_handler(operator, add_to_fallback_set=False)(*arguments, **keywords)
        if (earlier := V.graph.effectful_ops.get(torch.library.EffectType.ORDERED)) is not None:
            V.graph.additional_buffer_deps[V.graph.operations[-1].get_operation_name()].add(earlier.get_name())

    lowering.register_lowering(operator, type_promotion_kind=None)(lower)


def _keep_out_of_graphs(name: str) -> None:
    """Inductor overlooks the tag `cudagraph_unsafe` of an operator that has an effect."""
    from torch._inductor import config

    known = getattr(config, "custom_should_partition_ops", None)
    if known is not None and name not in known:
        config.custom_should_partition_ops = [*known, name]


def define_effect(name: str, function: Callable[..., None], schema: str, *tags: Any, is_ordered: bool = True) -> Any:
    """One that is not ordered is for `is_in_branch`."""
    operator = torch.library.custom_op(f"perdix::{name}", function, mutates_args=(), schema=schema, tags=tags)

    def tell_inductor(*_: Any) -> None:
        """Not before it is traced, since Inductor is slow to import."""
        if is_ordered:
            _chain_in_inductor(name)
        if is_ordered and torch.Tag.cudagraph_unsafe in tags:
            _keep_out_of_graphs(f"perdix::{name}")

    operator.register_fake(tell_inductor)
    if is_ordered:
        operator.register_effect(torch.library.EffectType.ORDERED)
    else:
        torch.fx.node.has_side_effect(getattr(torch.ops.perdix, name).default)
    return operator


@torch.compiler.assume_constant_result  # type: ignore[untyped-decorator]
def is_in_branch() -> bool:
    """Within `torch.cond` and its kin, through which PyTorch passes no ordered effect."""
    tracer = symbolic_convert.InstructionTranslator.current_tx().output.current_tracer
    while tracer is not None and not any(name in str(tracer.source_target) for name in _BRANCHES):
        tracer = tracer.parent
    return tracer is not None


def gpus_of(tensors: list[Any]) -> tuple[int, ...]:
    return tuple([each.device.index for each in tensors if each.is_cuda])


def any_is_slow(gpus: Iterable[int]) -> bool:
    """Whether the host has to read one's tensors, which it cannot within a CUDA graph. With none, the current GPU's."""
    chosen = {gpu for gpu in gpus if gpu >= 0}
    if not chosen and torch.cuda.is_initialized():
        chosen = {torch.cuda.current_device()}
    # Asking about a GPU that the program has not used would make a context there.
    return any(
        torch._C._cuda_hasPrimaryContext(gpu) and _cuda.takes_slow_way(_producer.current(), gpu) for gpu in chosen
    )


def compile_only_inlined(function: Any) -> None:
    """Called from code that is not traced, the function and all that it calls will run as they are."""
    skip = eval_frame.FrameAction.SKIP
    eval_frame.set_code_exec_strategy(function.__code__, eval_frame.FrameExecStrategy(skip, skip))
