"""`Stream.print` on the CPU. What each number looks like is the subject of tests/format."""

import array
import datetime
import fractions
import types

import numpy
import pytest

import perdix
from conftest import spelled
from protocols import OnlyDLPack


@pytest.fixture
def printed(instance):
    def run(template, *values, **named):
        with perdix.open("log") as log:
            log.print(template, *values, end="", **named)
        return instance.text("log")

    return run


POINT = types.SimpleNamespace(x=1.5, names={"a": "{b}"})
ORDINARY = [
    ("", (), {}),
    ("{{}} {} {:>6.2f} {!r:^9}", ("{0}", 2.5, "é"), {}),
    ("{1} {0} {1:#x}", (None, 255), {}),
    ("{a} {} {b:,}", ([1, "}"],), {"a": True, "b": 10**7, "unused": 1}),
    ("{0.x} {p.names[a]}", (POINT,), {"p": POINT}),
    ("{:{}.{}f} {} {x:{w}}", (3.14159, 8, 2, b"bytes"), {"x": 1, "w": 3}),
    ("{:%Y-%m} {} {}", (datetime.date(2020, 2, 3), fractions.Fraction(1, 3), numpy.float32(0.5)), {}),
    ("{template} {values}", (), {"template": 1, "values": numpy.ndarray}),
    ("{} {} {}", (numpy.array(["a", "b"]), numpy.array([1j]), numpy.ma.array([1, 2], mask=[0, 1])), {}),
]


@pytest.mark.parametrize(("template", "values", "named"), ORDINARY)
def test_ordinary_objects_print_as_format_has_them(instance, template, values, named):
    with perdix.open("log") as log:
        log.print(template, *values, **named)
        # With an array beside them, their text passes through a second template.
        log.print(template + " {array}", *values, array=numpy.arange(2), end="{}", **named)
    text = template.format(*values, **named)
    assert instance.text("log") == f"{text}\n{text} [0, 1]{{}}"


@pytest.mark.parametrize("wrap", [lambda values: values, OnlyDLPack], ids=["buffer", "dlpack"])
def test_arrays_print_as_their_lists(printed, wrap):
    types = ["bool", "int8", "uint16", "int32", "uint64", "float16", "float32", "float64"]
    arrays = [(numpy.arange(24).reshape(2, 3, 4) / 3).astype(kind) for kind in types]
    cube = arrays[-1]
    arrays += [cube.T, cube[1, ::-1, 1::2], cube[0, 0, 1:2].reshape(()), cube[:, :0]]
    template = "{}\n" * len(arrays)
    assert printed(template, *map(wrap, arrays)) == template.format(*(each.tolist() for each in arrays))


def test_text_that_is_formatted_already_may_hold_braces(instance):
    texts = [f"{ {'rate': {'start': 0.1}} }", "int main() {", "}", "{}", "{level}", "{{x}}"]
    with perdix.open("log") as log:
        for text in texts:
            log.print(text)
            log.print(text, flush=True, level="error")
    assert instance.text("log").splitlines() == [text for text in texts for _ in range(2)]


@pytest.mark.parametrize("unit", ["x", "{", "é}🙂"])
def test_text_of_any_length_may_stand_beside_arrays(instance, unit):
    template = "{0}{1:.2f}{2}{3} {1}{0}\n"
    expected = ""
    with perdix.open("log") as log:
        # The first field comes at each place near the end of a record.
        for lead in range(8170, 8200):
            texts = "-" * lead, unit * 9000
            log.print(template, texts[0], numpy.array(1.0), texts[1], numpy.arange(2), end="", level="error")
            expected += template.format(texts[0], 1.0, texts[1], [0, 1])
    records = instance.records("log")
    assert "".join(record["text"] for record in records) == instance.text("log") == expected
    assert {record["level"] for record in records} == {"error"}


def test_any_buffer_is_an_array(printed):
    frozen = numpy.broadcast_to(numpy.float32(0.25), (2,))
    assert printed("{} {} {:.1f}", array.array("h", [1, -2]), memoryview(b"ab")[::-1], frozen) == (
        "[1, -2] [98, 97] [0.2, 0.2]"
    )


def test_an_array_takes_part_in_all_of_the_syntax(printed):
    values = numpy.array([[1.0, 2.5], [3.0, 4.0]])
    found = printed("{0.shape} {0[1]:{width}.2f} {loss!r} {1}", values, "{", loss=numpy.array(0.5), width=5)
    assert found == "(2, 2) [ 3.00,  4.00] 0.5 {"


@pytest.mark.parametrize(
    ("template", "values", "kind", "message"),
    [
        ("{} {}", (1,), IndexError, "needs argument 1"),
        ("{} {x}", (1,), KeyError, "x"),
        ("{} {0}", (1,), ValueError, "all the fields, or none"),
        ("{", (1,), ValueError, "{"),
        ("step", (1,), TypeError, "fields for 0 of the 1 values"),
        ("{:{}}", (1, 2, 3), TypeError, "fields for 2 of the 3 values"),
        ("{} {level}", (1,), ValueError, "print's own keyword"),
        (3, (), TypeError, "must be a str"),
        ("{:d}", (numpy.ones(1),), perdix.Error, ":d"),
        ("{} {:d}", ("x" * 9000, numpy.ones(1)), perdix.Error, ":d"),
        ("{1} {0} {1}", ("x" * 9000, numpy.ones(40_000)), perdix.Error, "65,?536"),
        ("{}", (numpy.ones(100_000),), perdix.Error, "65,?536"),
    ],
)
def test_a_bad_template_writes_nothing(instance, template, values, kind, message):
    with perdix.open("log") as log:
        with pytest.raises(kind, match=message):
            log.print(template, *values)
        log.print("fine")
    assert instance.text("log") == "fine\n"


@pytest.mark.heavy
def test_tensors_print_as_their_lists(printed):
    torch = pytest.importorskip("torch")
    weights = torch.nn.Parameter(torch.arange(6.0).reshape(2, 3) / 7)
    negated = torch.tensor([1 + 2j]).conj().imag
    tensors = [weights, weights.sum(), weights.T[1:], weights.bfloat16(), weights > 0.3, torch.ones(0, 2), negated]
    tensors.append(torch.tensor(3).expand(2, 2))
    tensors += [weights.to(getattr(torch, name)) for name in ("float8_e4m3fn", "float8_e5m2fnuz", "float8_e8m0fnu")]
    template = "{}\n" * len(tensors)
    assert printed(template, *tensors) == template.format(*(each.tolist() for each in tensors))


@pytest.mark.heavy
@pytest.mark.filterwarnings("error:Dynamo")
def test_torch_compile_leaves_the_calls_alone(instance, numbers):
    torch = pytest.importorskip("torch")
    with perdix.open("log") as log, perdix.TokenBatch(numbers, rows=1) as batch:
        batch.assign(0, "tokens")

        @torch.compile(backend="eager", dynamic=True)
        def step(number, tokens):
            tokens = tokens + 1
            log.print("{} {}", number, tokens)
            batch.emit(tokens)
            return tokens

        tokens = step(2, torch.tensor([2]))
        tokens = step(3, tokens)
        with torch.compiler.set_stance("fail_on_recompile"):
            for number in range(4, 12):
                tokens = step(number, tokens)
    assert instance.text("log") == "".join(f"{number} [{number + 1}]\n" for number in range(2, 12))
    assert instance.text("tokens") == spelled(range(3, 13))


@pytest.mark.heavy
def test_a_tensor_that_cannot_be_read_is_refused(printed):
    torch = pytest.importorskip("torch")
    for tensor, message in [
        (torch.ones(2, device="meta"), "not on meta"),
        (torch.ones(2).to_sparse(), "dense"),
        (torch.ones(2, dtype=torch.complex64), "complex64"),
    ]:
        with pytest.raises(perdix.Error, match=message):
            printed("{}", tensor)
