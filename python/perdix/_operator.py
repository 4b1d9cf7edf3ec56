"""`Stream.print` as an operator of PyTorch's, which a compiled function can call."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

import torch
from torch.fx.experimental.symbolic_shapes import has_static_value

from . import _metrics, _stream, _template, _tensors
from ._effects import any_is_slow, compile_only_inlined, define_effect, gpus_of, is_in_branch
from ._packing import KINDS, pack
from ._stats import Stats

# A line is all of a call that does not change from step to step: its template, level, role and end, and its arguments'
# form. The form of a value is a tuple that starts with its kind. Metrics have no template.
Form = tuple[Any, ...]
_lines: dict[str, tuple[str | None, Any, Any, str, Form]] = {}


@torch.compiler.assume_constant_result  # type: ignore[untyped-decorator]
def _key_of(template: str | None, level: str, role: str | None, end: str, form: Form) -> str:
    key = repr((template, level, role, end, form))
    _lines[key] = template, level, role, end, form
    return key


@torch.compiler.assume_constant_result  # type: ignore[untyped-decorator]
def _is_slow(gpus: tuple[int, ...]) -> bool:
    return any_is_slow(gpus)


def _form_of(value: Any, tensors: list[Any], numbers: list[int]) -> Form:
    if isinstance(value, torch.Tensor):
        around = _tensors.text_around_local(value) if _tensors.is_distributed(value) else None
        tensors.append((value if around is None else value.to_local()).detach())
        return ("part", *around) if around and around[0] else ("tensor",)
    if type(value) is int and not has_static_value(value):
        numbers.append(value)
        return ("int",)
    if type(value) is float and not has_static_value(value):
        # As an operator's argument, each new value would be compiled anew.
        tensors.append(torch.ones((), dtype=torch.float64, device="cpu") * value)
        return ("float",)
    if type(value) is Stats:
        return ("stats", _form_of(value.array, tensors, numbers), _form_of(value.rows, tensors, numbers))
    if isinstance(value, torch.Size):
        return ("size", *[_form_of(item, tensors, numbers) for item in value])
    if type(value) in (list, tuple):
        return (type(value).__name__, *[_form_of(item, tensors, numbers) for item in value])
    if type(value) is dict:
        return ("dict", *[_form_of(item, tensors, numbers) for item in value.items()])
    return "constant", value


def _value_of(form: Form, tensors: Iterator[Any], numbers: Iterator[int]) -> Any:
    kind, *rest = form
    if kind == "constant":
        return rest[0]
    if kind == "int":
        return next(numbers)
    if kind in ("tensor", "float"):
        return next(tensors) if kind == "tensor" else next(tensors).item()
    if kind == "part":
        return _tensors.Framed(rest[0], next(tensors), rest[1])
    make: Any = {"size": torch.Size, "list": list, "tuple": tuple, "dict": dict, "stats": Stats._make}[kind]
    return make([_value_of(item, tensors, numbers) for item in rest])


def _print(serial: int, key: str, tensors: list[Any], numbers: list[int]) -> None:
    template, level, role, end, form = _lines[key]
    values, named = _value_of(form, iter(tensors), iter(numbers))
    stream = _stream.by_serial[serial]
    if not (torch.cuda.is_initialized() and torch.cuda.is_current_stream_capturing()):
        _stream.write_line(stream, template, values, named, level, role, end)
        return
    # Only a kernel runs at each replay. An empty array on the GPU has one write the line, whatever else is in it.
    if not values and not named:
        template, values = "{}", (template,)
    parsed: _template.Template
    if template is None:
        parsed, values = _template.for_metrics(tuple(named)), tuple(map(_metrics.number_of, named, named.values()))
    else:
        parsed = _template.parsed(template, end, level, role, len(values), tuple(named))
    text, packed, arrays = parsed.fill(parsed.values(values, named), values, named)
    device = torch.cuda.current_device()
    nothing = pack(0, KINDS["bool"], [0], None, device, _tensors.stream_finder()(device))
    text = text if packed else text.replace(b"{", b"{{").replace(b"}", b"}}")
    stream._usable().print_packed(text, parsed.level, parsed.role, packed + nothing, arrays)


def _define(name: str, *tags: Any, is_ordered: bool = True) -> Any:
    schema = "(SymInt serial, str key, Tensor[] tensors, SymInt[] numbers) -> ()"
    operator = define_effect(name, _print, schema, *tags, is_ordered=is_ordered)

    def print_batches(_: object, axes: Any, serial: int, key: str, tensors: list[Any], numbers: list[int]) -> Any:
        whole = [tensor if axis is None else tensor.movedim(axis, 0) for tensor, axis in zip(tensors, axes[2])]
        return operator(serial, key, whole, numbers), None

    operator.register_vmap(print_batches)
    return operator


_in_graph = _define("print")
_between_graphs = _define("print_from_host", torch.Tag.cudagraph_unsafe)
_in_branch = _define("print_in_branch", torch.Tag.cudagraph_unsafe, is_ordered=False)

compile_only_inlined(_stream.Stream.print)
compile_only_inlined(_stream.Stream.metrics)


def trace_print(
    stream: _stream.Stream,
    template: str | None,
    values: tuple[object, ...],
    named: Mapping[str, object],
    level: str,
    role: str | None,
    end: str,
) -> None:
    tensors: list[Any] = []
    numbers: list[int] = []
    key = _key_of(template, level, role, end, _form_of((values, dict(named)), tensors, numbers))
    # A kernel reads these. PyTorch formats a tensor that is within a list, on the host.
    direct = [part for each in (*values, *named.values()) for part in (each if type(each) is Stats else (each,))]
    # A CUDA graph would freeze what the host has to read at each step, and the run that it writes to.
    is_capturable = (
        not numbers
        and has_static_value(stream._serial)
        and stream._run is not None
        and not stream._run.is_closed
        and sum([isinstance(each, torch.Tensor) and each.is_cuda for each in direct]) == len(tensors)
        and not _is_slow(gpus_of(tensors))
    )
    operator = _in_branch if is_in_branch() else _in_graph if is_capturable else _between_graphs
    operator(stream._serial, key, tensors, numbers)
