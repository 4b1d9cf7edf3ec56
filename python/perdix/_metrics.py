"""Which values are metrics."""

from __future__ import annotations

import math
import numbers
import sys
from typing import Any

from . import _tensors
from ._arrays import describer
from ._packing import COMPLEX, Array, plain_number


def number_of(name: str, value: Any) -> Any:
    """A plain number, or an array of one that can be read as it is. Raises for any other value."""
    kind: type = type(value)
    # For these the checks below would take longer than the print.
    if kind is float or (kind is getattr(sys.modules.get("torch"), "Tensor", None) and _tensors.is_plain_number(value)):
        return value
    if (number := plain_number(value)) is not None:
        return number
    describe = describer(kind)
    found = describe and describe(value)
    if isinstance(found, Array):
        (code, _), shape = found.form()
        if math.prod(shape) != 1:
            raise ValueError(f"the metric '{name}' has the shape {shape}; give one number, or print perdix.stats of it")
        if code != COMPLEX:
            return value
    elif found and _tensors.is_distributed(value):
        raise ValueError(f"the metric '{name}' is only partly on this rank; give its full_tensor() or its to_local()")
    elif isinstance(value, numbers.Real) or (hasattr(kind, "__float__") and not isinstance(value, numbers.Complex)):
        return float(value)
    raise TypeError(f"the metric '{name}' must be a real number, not this {kind.__name__}")
