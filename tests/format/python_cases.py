"""Prints COUNT seeded cases, a line each: a record of arrays, and what str.format makes of it, both in hex.

The second is "!" where Python refuses the template. The records follow docs/formats.md.
"""

import math
import random
import struct
import sys
from typing import Any

# DLPack's code and bits, and struct's letter.
TYPES = [(6, 8, "?"), (2, 16, "e"), (4, 16, "f"), (2, 32, "f"), (2, 64, "d"), (2, 64, "d"), (2, 64, "d")]
TYPES += [(0, 8 << i, letter) for i, letter in enumerate("bhiq")]
TYPES += [(1, 8 << i, letter) for i, letter in enumerate("BHIQ")]
SPECIAL = [0.0, math.inf, math.nan, 0.5, 2.5, 1e-4, 1e-5, 1e15, 1e16, 999999.5, 0.00049, 5e-324, sys.float_info.max]

rng = random.Random(1)


def maybe(chance: float, text: str) -> str:
    return text if rng.random() < chance else ""


def random_spec(is_real: bool) -> str:
    if rng.random() < 0.03:
        return "".join(rng.choices("<^=+z#0159,sdf%é", k=rng.randint(1, 3)))
    kind = maybe(0.7, rng.choice("eEfFgGn%" if is_real and rng.random() < 0.97 else "bbcddooxXneEfFgG%"))
    as_real = is_real or kind in list("eEfFgG%")
    spec = maybe(0.3, maybe(0.6, rng.choice("00 *<:!\0é日🙂")) + rng.choice("<>^=="))
    spec += maybe(0.3, rng.choice("+- ")) + maybe(0.2 if as_real else 0.01, "z") + maybe(0.2, "#") + maybe(0.3, "0")
    spec += maybe(0.5, str(rng.randint(0, 30))) + maybe(0.3, rng.choice(",_"))
    spec += maybe(0.5 if as_real else 0.01, "." + str(rng.randint(0, rng.choice([2, 8, 20, 60]))))
    return spec + kind


def random_element(code: int, bits: int, letter: str, is_character: bool) -> bytes:
    size = bits // 8
    if is_character and code < 2:
        # Where a number is no character, Python raises.
        number = rng.choice([rng.randrange(0x100), rng.randrange(0xD800), rng.randrange(0xE000, 0x110000)])
        return (number if number < 1 << (bits - 1) else 65).to_bytes(size, "little")
    if code < 2:
        number = rng.getrandbits(rng.randint(1, bits)) * rng.choice([1, -1])
        return (number % (1 << bits)).to_bytes(size, "little")
    if code == 6:
        return bytes([rng.choice([0, 0, 1, 200])])
    if bits == 16 or rng.random() < 0.15:
        return rng.randbytes(size)
    value = rng.choice([rng.choice(SPECIAL), rng.getrandbits(20) / 10 ** rng.randint(0, 9), 10 ** rng.uniform(-9, 22)])
    if bits == 32 and 1e38 < value < math.inf:
        value = 1e38
    return struct.pack("<" + letter, value * rng.choice([1, -1]))


def nested(values: list[Any], shape: list[int], spec: str) -> str:
    if not shape:
        return format(values.pop(0), spec)
    return "[" + ", ".join(nested(values, shape[1:], spec) for _ in range(shape[0])) + "]"


class Listed:
    """Prints as tolist() does, with the specification applied to each element."""

    def __init__(self, values: list[Any], shape: list[int], zero: Any) -> None:
        self.values, self.shape, self.zero = values, shape, zero

    def __format__(self, spec: str) -> str:
        format(self.zero, spec)  # Even an empty array refuses a bad one.
        return nested(list(self.values), self.shape, spec)


def in_cells(data: bytes) -> bytes:
    return data + bytes(-len(data) % 16)


def random_case() -> str:
    is_numbered = rng.random() < 0.1
    fields, arguments, forms, data = [], [], b"", b""
    for index in range(rng.choice([0, 1, 1, 1, 1, 2, 3])):
        code, bits, letter = rng.choice(TYPES)
        spec = maybe(0.9, random_spec(code in (2, 4)))
        shape = [rng.randint(0, 3) for _ in range(rng.choice([0, 0, 0, 0, 1, 2, 3]))]
        elements = [random_element(code, bits, letter, spec.endswith("c")) for _ in range(math.prod(shape))]
        size = struct.calcsize("<" + letter)
        # A bfloat16 is the upper half of a float.
        values = [struct.unpack("<" + letter, element.rjust(size, b"\0"))[0] for element in elements]
        arguments.append(Listed(values, shape, struct.unpack("<" + letter, bytes(size))[0]) if shape else values[0])
        fields.append("{" + (str(index) if is_numbered else "") + (":" + spec if spec else maybe(0.1, ":")) + "}")
        forms += struct.pack(f"<3B{len(shape)}I", code, bits, len(shape), *shape)
        data += in_cells(b"".join(elements))
    if is_numbered:
        rng.shuffle(fields)
    plain = ["", " ", "loss ", "{{", "}}", "{{}}", "%s", "é\n"]
    template = "".join(rng.choice(plain) + field for field in fields) + rng.choice(plain)
    template += maybe(0.02, rng.choice(["{", "}", "{}", "{7}", "{name.real}", "{:"]))

    text = template.encode()
    record = in_cells(struct.pack("<II", len(text), len(arguments)) + text + forms) + data
    try:
        return record.hex() + " " + template.format(*arguments).encode().hex()
    except (ValueError, IndexError, KeyError):
        return record.hex() + " !"


if __name__ == "__main__":
    for _ in range(int(sys.argv[1])):
        print(random_case())
