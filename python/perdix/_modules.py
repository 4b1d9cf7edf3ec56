"""Which of a PyTorch model's modules are meant, and what they are called."""

from __future__ import annotations

import re
import sys
from collections.abc import Iterable
from typing import Any, Union

from ._library import Error

Choice = Union[str, type, Iterable[Any], Any]

# The attributes under which wrappers keep a module. Users know it by the wrapper's name.
_WRAPPED = "_orig_mod", "_fsdp_wrapped_module", "_checkpoint_wrapped_module"


def _named_modules(model: Any) -> list[tuple[str, Any]]:
    torch = sys.modules["torch"]
    parallel = torch.nn.DataParallel, torch.nn.parallel.DistributedDataParallel
    found: dict[int, tuple[str, Any]] = {}

    def visit(name: str, module: Any) -> None:
        if id(module) in found:
            return
        found[id(module)] = name, module
        for key, child in module.named_children():
            is_wrapped = key in _WRAPPED or (key == "module" and isinstance(module, parallel))
            visit(name if is_wrapped else f"{name}.{key}" if name else key, child)

    visit("", model)
    return list(found.values())


def _matching(named: list[tuple[str, Any]], choice: Any) -> list[str]:
    """The names that one choice stands for."""
    torch = sys.modules["torch"]
    if isinstance(choice, str):
        parts = ({"**": ".*", "*": "[^.]*"}.get(part) or re.escape(part) for part in re.split(r"(\*\*?)", choice))
        pattern = re.compile("".join(parts))
        if names := [name for name, _ in named if pattern.fullmatch(name) and (name or not choice)]:
            return names
        import difflib  # Not with the package, since it is slow to import.

        close = difflib.get_close_matches(choice, [name for name, _ in named], 1)
        hint = "".join(f" (did you mean '{name}'?)" for name in close)
        raise ValueError(
            f"no module matches '{choice}'" + ("; '*' stops at a dot, and '**' does not" if "*" in choice else hint)
        )
    if isinstance(choice, type):
        if names := [name for name, module in named if isinstance(module, choice)]:
            return names
        raise ValueError(f"the model has no module of the class {choice.__name__}")
    if isinstance(choice, torch.nn.ModuleDict):
        choice = choice.values()
    # A list of modules is never called itself.
    if isinstance(choice, torch.nn.Module) and not isinstance(choice, torch.nn.ModuleList):
        if names := [name for name, module in named if module is choice]:
            return names
        raise ValueError(f"this {type(choice).__name__} is no part of the model")
    if not isinstance(choice, Iterable):
        raise TypeError(f"modules must be patterns, classes or modules, not {type(choice).__name__}")
    return [name for each in choice for name in _matching(named, each)]


def chosen_modules(model: Any, choice: Choice | None, skipped: Choice | None) -> list[tuple[str, Any]]:
    """With their names, of which the model's own is empty."""
    torch = sys.modules.get("torch")
    if torch is None or not isinstance(model, torch.nn.Module):
        raise TypeError(f"watch takes a torch.nn.Module, not {type(model).__name__}")
    if not hasattr(torch, "get_autocast_dtype"):
        raise Error(f"watch needs PyTorch 2.4 or later, and this is {torch.__version__}")
    named = _named_modules(model)
    wanted = {name for name, _ in named} if choice is None else set(_matching(named, choice))
    wanted -= set() if skipped is None else set(_matching(named, skipped))
    # Of those that share a name, the innermost comes last. TorchScript calls no hooks.
    hookable = {name: module for name, module in named if not isinstance(module, torch.jit.ScriptModule)}
    containers = torch.nn.ModuleList, torch.nn.ModuleDict
    chosen = [(name, module) for name, module in hookable.items() if name in wanted and type(module) not in containers]
    if not chosen:
        raise ValueError("there is no module to watch: lists of modules are never called, and TorchScript has no hooks")
    return chosen
