"""Does all of `str.format` that can be done on the host, and leaves the fields of arrays and numbers to libperdix."""

from __future__ import annotations

import functools
import itertools
import string
import sys
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from ._arrays import Array, describe, from_number

_formatter = string.Formatter()
_NUMBERS = (float, int, bool)
_OWN_KEYWORDS = ("level", "role", "end", "flush")


class _Field(NamedTuple):
    before: str
    key: int | str
    path: str
    """What follows the key: attributes and indexes."""
    conversion: str | None
    spec: str
    """Any fields in it have been numbered."""


def _numbered(template: str, numbers: Iterator[int], styles: set[bool]) -> tuple[tuple[_Field, ...], str]:
    fields = []
    before = ""
    for text, name, spec, conversion in _formatter.parse(template):
        before += text
        if name is None:
            continue
        first = name.partition(".")[0].partition("[")[0]
        if first in _OWN_KEYWORDS:
            raise ValueError(f"'{first}' is print's own keyword; give the field another name")
        key = next(numbers) if not first else int(first) if first.isdecimal() else first
        if isinstance(key, int):
            styles.add(bool(first))
        inner, rest = _numbered(spec, numbers, styles) if spec and "{" in spec else ((), spec or "")
        spec = "".join(map(_written, inner)) + rest
        fields.append(_Field(before, key, name[len(first) :], conversion, spec))
        before = ""
    return tuple(fields), before


def _written(field: _Field) -> str:
    conversion = f"!{field.conversion}" if field.conversion else ""
    return f"{field.before}{{{field.key}{field.path}{conversion}:{field.spec}}}"


@functools.lru_cache(maxsize=1024)
def _parse(template: str) -> tuple[tuple[_Field, ...], str, int | None]:
    """The fields, the text after them, and how many positional values they take, unless they pick them by number."""
    styles: set[bool] = set()
    numbers = itertools.count()
    fields, rest = _numbered(template, numbers, styles)
    if len(styles) > 1:
        raise ValueError("number all the fields, or none")
    return fields, rest, None if True in styles else next(numbers)


def _escaped(text: str) -> str:
    return text.replace("{", "{{").replace("}", "}}")


def _as_array(value: object, spec: str, shown: str, is_converted: bool) -> Array | None:
    """None unless it is a number that libperdix will show in the same way. It knows no locale."""
    number: Any = value
    if type(value) not in _NUMBERS and isinstance(value, getattr(sys.modules.get("numpy"), "generic", ())):
        number = number.item()
    if type(number) not in _NUMBERS or spec.endswith(("n", "c")) or "{" in spec or "}" in spec:
        return None
    try:
        return from_number(number) if (number is value and not is_converted) or format(number, spec) == shown else None
    except ValueError:  # The specification was for the text of a conversion.
        return None


def fill(
    template: str, end: str, positional: Sequence[object], named: Mapping[str, object], keeps_numbers: bool
) -> tuple[str, list[Array], int | None]:
    """The text; or, with arrays, a template that has a `{}` for each, and the CUDA stream to read them on.

    With `keeps_numbers`, a number goes as an array too, so that readers get its exact value.
    """
    if not positional and not named:
        # It may be an f-string's result, whose braces came with the data.
        return template + end, [], None
    fields, rest, taken = _parse(template)
    if taken is not None and len(positional) > taken:
        raise TypeError(f"the template has fields for {taken} of the {len(positional)} values; give each a {{}}")
    values = []
    for _, key, path, _, _ in fields:
        if isinstance(key, int) and key >= len(positional):
            raise IndexError(f"the template needs argument {key}, and {len(positional)} were given")
        value = positional[key] if isinstance(key, int) else named[key]
        values.append(_formatter.get_field("0" + path, (value,), {})[0] if path else value)

    described, stream = describe(values)
    arrays = []
    text = pending = ""
    for (before, _, _, conversion, spec), value, array in zip(fields, values, described):
        if "{" in spec:
            spec = spec.format(*positional, **named)
        if not array:
            shown = format(_formatter.convert_field(value, conversion) if conversion else value, spec)
            array = _as_array(value, spec, shown, bool(conversion)) if keeps_numbers else None
        if array:
            # Of numbers and lists of them, str and repr give the same.
            text += _escaped(pending + before) + "{:" + spec + "}"
            pending = ""
            arrays.append(array)
        else:
            pending += before + shown
    pending += rest + end
    return text + _escaped(pending) if arrays else pending, arrays, stream
