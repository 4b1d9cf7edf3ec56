"""Does all of `str.format` that can be done on the host, and leaves the fields of arrays and numbers to libperdix."""

from __future__ import annotations

import functools
import itertools
import re
import string
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from . import _library as lib
from ._arrays import describer
from ._library import encoded
from ._packing import Array, Parts, pack_number, plain_number

_formatter = string.Formatter()
_OWN_KEYWORDS = ("level", "role", "end", "flush")
# What libperdix shows as Python does. It knows no locale, and has limits to sizes.
_NUMBER_SPEC = re.compile(r"([^{}\ud800-\udfff]?[<>=^])?[-+ ]?z?#?\d{0,3}[,_]?(\.\d{1,3})?[bdoxXeEfFgG%]?", re.ASCII)
_MAX_NAME_BYTES = 1024
_UNSAFE_IN_NAME = re.compile(r"^[0-9]|[%{}:=.\[!\0]")


@functools.lru_cache(maxsize=1024)
def _suits(spec: str, sample: float) -> bool:
    try:
        format(sample, spec)
    except ValueError:
        return False
    return _NUMBER_SPEC.fullmatch(spec) is not None


def _stored_name(name: str) -> str:
    """As src/format/braces.hpp has it."""
    if len(encoded(name)) > _MAX_NAME_BYTES:
        raise ValueError(f"a metric's name can have {_MAX_NAME_BYTES} bytes, and '{name[:40]}...' has more")
    return _UNSAFE_IN_NAME.sub(lambda found: f"%{ord(found[0]):02X}", name)


class _Field:
    __slots__ = ("before", "conversion", "is_positional", "key", "name", "path", "spec")

    def __init__(self, before: str, key: Any, path: str, conversion: str | None, spec: str) -> None:
        """`path` is what follows the key: attributes and indexes. Any fields in `spec` have been numbered."""
        self.before, self.key, self.path, self.conversion, self.spec = before, key, path, conversion, spec
        self.is_positional = isinstance(key, int)
        self.name = "" if self.is_positional else _stored_name(key + path)

    def takes(self) -> int:
        """A bit for each of int and float, if libperdix shows those as Python does. Their str and repr are alike."""
        return 0 if self.conversion and self.spec else _suits(self.spec, 1) | _suits(self.spec, 0.5) << 1

    def __str__(self) -> str:
        conversion = f"!{self.conversion}" if self.conversion else ""
        return f"{self.before}{{{self.key}{self.path}{conversion}:{self.spec}}}"


def _numbered(template: str, numbers: Iterator[int], keys: dict[int | str, bool]) -> tuple[list[_Field], str]:
    """The fields, and the text after them. `keys` gets each key, and whether it was written out."""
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
        if isinstance(key, int) and any(
            isinstance(other, int) and is_out != bool(first) for other, is_out in keys.items()
        ):
            raise ValueError("number all the fields, or none")
        keys[key] = bool(first)
        inner, rest = _numbered(spec, numbers, keys) if spec and "{" in spec else ([], spec or "")
        fields.append(_Field(before, key, name[len(first) :], conversion, "".join(map(str, inner)) + rest))
        before = ""
    return fields, before


def escaped(text: str) -> str:
    return text.replace("{", "{{").replace("}", "}}")


@functools.lru_cache(maxsize=64)
def tags(level: str, role: str | None) -> tuple[int, int]:
    return lib.chosen(lib.LEVELS, level, "level"), lib.chosen(lib.ROLES, role, "role")


class Template:
    """One that is known to fit the arguments of a call."""

    __slots__ = ("_fields", "_rest", "is_in_order", "level", "role", "takes", "text")

    def __init__(
        self, template: str, end: str, level: str, role: str | None, count: int, names: tuple[str, ...]
    ) -> None:
        self.level, self.role = tags(level, role)
        keys: dict[int | str, bool] = {}
        fields, rest = _numbered(template, itertools.count(), keys)
        for key in keys:
            if isinstance(key, int) and key >= count:
                raise IndexError(f"the template needs argument {key}, and {count} were given")
            if isinstance(key, str) and key not in names:
                raise KeyError(key)
        if (taken := sum(isinstance(key, int) for key in keys)) < count:
            raise TypeError(f"the template has fields for {taken} of the {count} values; give each a {{}}")
        for name in names:
            if name not in keys:
                raise TypeError(f"the template has no field for the keyword '{name}'; give it a {{{name}}}")
        self._adopt(fields, rest + end, count)

    def _adopt(self, fields: list[_Field], rest: str, count: int) -> None:
        self._fields, self._rest = fields, rest
        stored = "".join(f"{escaped(field.before)}{{{field.name}:{field.spec}}}" for field in fields)
        self.text = encoded(stored + escaped(rest))
        """For libperdix, if every value is a number or an array, and `takes` is not None."""
        is_constant = not any("{" in field.spec for field in self._fields)
        self.takes = bytes(field.takes() for field in self._fields) if is_constant else None
        self.is_in_order = [(field.key, field.path) for field in self._fields] == [(key, "") for key in range(count)]
        """Whether the fields' values are just the positional ones."""

    def values(self, positional: Sequence[Any], named: Mapping[str, Any]) -> tuple[Any, ...]:
        """One for each field."""
        values = []
        for field in self._fields:
            value = positional[field.key] if field.is_positional else named[field.key]
            values.append(_formatter.get_field("0" + field.path, (value,), {})[0] if field.path else value)
        return tuple(values)

    def fill(
        self, values: Sequence[Any], positional: Sequence[Any], named: Mapping[str, Any]
    ) -> tuple[bytes, bytes, list[Array]]:
        """The text, or a template for libperdix; an array or number for each field of that; and those that are arrays.

        A number goes as such, so that readers get its exact value.
        """
        packed: list[bytes] = []
        arrays: list[Array] = []
        templates: dict[_Field, str] = {}  # For a field that is not just an array or a number.
        for field, value in zip(self._fields, values):
            kind: type = type(value)
            describe = describer(kind)
            found = describe and describe(value)
            if isinstance(found, Array):
                packed.append(found.packed)
                arrays.append(found)
                continue
            spec = _filled(field.spec, positional, named)
            if found:
                templates[field] = _template_of(found, spec)
                arrays += (inner := [part for part in found if isinstance(part, Array)])
                packed += [part.packed for part in inner]
                continue
            shown = _own_text(value, field.conversion, spec, describe is not None)
            number = plain_number(value)
            is_alike = number is not None and _shows(number, spec, shown)
            if number is not None and (is_alike or field.name):
                packed.append(pack_number(number))
            if not is_alike:
                # It is a metric all the same.
                templates[field] = escaped(shown) + (
                    f"{{{field.name}:quiet}}" if number is not None and field.name else ""
                )
        if not templates and self.takes is not None:
            return self.text, b"".join(packed), arrays
        text = "".join(
            [
                escaped(field.before)
                + (
                    templates[field]
                    if field in templates
                    else f"{{{field.name}:{_filled(field.spec, positional, named)}}}"
                )
                for field in self._fields
            ]
        )
        text += escaped(self._rest)
        return encoded(text if packed else text.format()), b"".join(packed), arrays

    def own_text(self, positional: Sequence[Any], named: Mapping[str, Any]) -> bytes:
        """With each value's own text."""
        texts = [
            field.before + _own_text(value, field.conversion, _filled(field.spec, positional, named), True)
            for field, value in zip(self._fields, self.values(positional, named))
        ]
        return encoded("".join(texts) + self._rest)


class MetricsTemplate(Template):
    """For `name=value` and a space between them. The values are positional, and are numbers or arrays of one."""

    __slots__ = ("_names",)

    def __init__(self, names: tuple[str, ...]) -> None:
        self.level, self.role = tags("info", None)
        self._names = names
        fields = [_Field(" " if index else "", index, "", None, "") for index in range(len(names))]
        for field, name in zip(fields, names):
            if not isinstance(name, str):
                raise TypeError(f"a metric's name must be a str, not {type(name).__name__}")
            if not name:
                raise ValueError("a metric's name cannot be empty")
            field.name = _stored_name(name) + "="
        self._adopt(fields, "\n", len(names))

    def own_text(self, positional: Sequence[Any], named: Mapping[str, Any]) -> bytes:
        return encoded(" ".join(f"{name}={value}" for name, value in zip(self._names, positional)) + "\n")


parsed = functools.lru_cache(maxsize=1024)(Template)
for_metrics = functools.lru_cache(maxsize=1024)(MetricsTemplate)


def _filled(spec: str, positional: Sequence[Any], named: Mapping[str, Any]) -> str:
    return spec.format(*positional, **named) if "{" in spec else spec


def _own_text(value: object, conversion: str | None, spec: str, could_be_array: bool) -> str:
    try:
        return format(_formatter.convert_field(value, conversion) if conversion else value, spec)
    except (TypeError, ValueError, RuntimeError):
        # The format was meant for its elements, and whether those are at hand can differ from one run to the next.
        is_typed = hasattr(type(value), "shape") and hasattr(type(value), "dtype")
        if is_typed and (could_be_array or getattr(value, "ndim", 0) != 0):
            return str(value)
        raise


def _template_of(parts: Parts, spec: str) -> str:
    # Within a sparse tensor's text, the indexes would refuse a float's format.
    last = max((index for index, part in enumerate(parts) if isinstance(part, Array)), default=0)
    return "".join(
        escaped(part) if isinstance(part, str) else f"{{:{part.spec}{spec if index == last else ''}}}"
        for index, part in enumerate(parts)
    )


def _shows(number: float, spec: str, shown: str) -> bool:
    """Whether that is what libperdix will make of it."""
    return _suits(spec, 0.5 if type(number) is float else 1) and format(number, spec) == shown
