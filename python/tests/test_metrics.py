"""Named numbers: their text, their exact values, and what one that is not finite does."""

import decimal
import fractions
import json
import math
import subprocess

import numpy
import pytest

import perdix
from conftest import COMMAND


def metrics_of(name):
    return [event.metrics for event in perdix.read(name) if event.kind == "record"]


def levels_of(instance, name):
    return [record["level"] for record in instance.records(name)]


def test_metrics_read_as_a_line_and_keep_their_exact_values(instance, log):
    log.metrics(loss=1 / 3, step=12_345_678, lr=numpy.float32(3e-4), best=True, seen=2**63 + 1)
    assert instance.text("log") == "step=12345678 loss=0.333333 lr=0.0003 best=True seen=9223372036854775809\n"
    expected = {"step": 12_345_678, "loss": 1 / 3, "lr": float(numpy.float32(3e-4)), "best": True, "seen": 2**63 + 1}
    assert metrics_of("log") == [expected] == [record["metrics"] for record in instance.records("log")]


def test_any_real_number_is_a_metric(log):
    log.metrics(
        array=numpy.array([[0.5]], "float16"),
        fraction=fractions.Fraction(1, 4),
        decimal=decimal.Decimal("2.5"),
        flag=numpy.bool_(True),
        huge=10**30,
        long=numpy.longdouble(3),
    )
    assert metrics_of("log") == [
        {"array": 0.5, "fraction": 0.25, "decimal": 2.5, "flag": True, "huge": 1e30, "long": 3}
    ]


def test_a_name_is_any_text(instance, log):
    names = ["val/top-1", "0", "a:b", "{x}", "50%41", "a=b=", "a.b[0]!r", "précision 損失", "level", "self", "values"]
    log.metrics(dict.fromkeys(names, 1))
    assert metrics_of("log") == [dict.fromkeys(names, 1)]
    assert instance.text("log") == " ".join(f"{name}=1" for name in names) + "\n"


@pytest.mark.parametrize(
    ("values", "error", "words"),
    [
        ({"loss": "0.5"}, TypeError, "'loss' must be a real number, not this str"),
        ({"loss": None}, TypeError, "'loss' must be a real number"),
        ({"loss": 1j}, TypeError, "'loss' must be a real number"),
        ({"loss": numpy.array(1j)}, TypeError, "'loss' must be a real number"),
        ({"loss": numpy.zeros(3)}, ValueError, r"'loss' has the shape \(3,\)"),
        ({"": 1}, ValueError, "cannot be empty"),
        ({3: 1}, TypeError, "must be a str"),
        ({"x" * 2000: 1}, ValueError, "1024 bytes"),
    ],
)
def test_what_is_no_metric_is_refused_by_name(instance, log, values, error, words):
    with pytest.raises(error, match=words):
        log.metrics(values, step=1)
    assert instance.text("log") == ""


def test_hundreds_of_metrics_are_one_line_and_all_exact(instance, log):
    values = {f"layer{n}/" + "norm" * 40: n / 7 for n in range(300)}
    log.metrics(values, step=4)
    assert instance.text("log").count("\n") == 1
    records = metrics_of("log")
    assert records[0]["step"] == 4
    assert {name: value for each in records for name, value in each.items()} == {**values, "step": 4}


def test_named_fields_of_print_are_metrics(instance, log):
    log.print("{} {loss:.2f} {loss:.1e} {row} {who}", 7, loss=3.2e-5, row=numpy.ones(2), who="me")
    # Python shows these in ways of its own.
    log.print("{a} {b:n} {c!r:>4} {d[x]}", a=numpy.float32(0.1), b=12, c=3, d={"x": 5})
    assert instance.text("log") == "7 0.00 3.2e-05 [1.0, 1.0] me\n" + f"{numpy.float32(0.1)} 12    3 5\n"
    assert metrics_of("log") == [{"loss": 3.2e-5}, {"a": float(numpy.float32(0.1)), "b": 12, "c": 3, "d[x]": 5}]


@pytest.mark.parametrize("value", [math.nan, -math.inf, numpy.array(numpy.inf, "float16"), numpy.float32("nan")])
def test_a_value_that_is_not_finite_is_an_error_and_raises_the_flag(instance, log, value):
    log.metrics(step=1, loss=numpy.array(65504, "float16"))
    log.print("unnamed {} and many {row}", value, row=numpy.array([numpy.nan, 1]))
    log.print("plain {loss}", loss=1.0, level="error")
    assert not instance.listing("log")["attention"]
    log.metrics(step=2, loss=value)
    log.print("{loss}", loss=value, level="debug")
    assert levels_of(instance, "log") == ["info", "info", "error", "error", "error"]
    assert instance.listing("log")["attention"]


def test_the_flag_goes_up_for_a_record_in_pieces(instance):
    perdix.configure(ring_bytes=1 << 16)
    with perdix.open("log") as log:
        log.print("{loss} {}", numpy.zeros(60_000), loss=math.nan)
    assert instance.listing("log")["attention"]


def test_a_run_that_stays_bad_keeps_the_flag_and_outlasts_the_daemon(instance, log):
    for step in range(1000):
        log.metrics(step=step, loss=math.nan if step >= 40 else 1.0)
    perdix.close()
    instance.command("stop")
    assert instance.listing("log")["attention"]
    assert levels_of(instance, "log") == ["info"] * 40 + ["error"] * 960


def test_wait_for_attention_returns_at_a_nan(instance, log):
    log.metrics(loss=1.0)
    assert perdix.flush()
    with subprocess.Popen([COMMAND, "wait", "--attention", "--timeout", "200", "log"]) as waiting:
        log.metrics(loss=math.inf)
    assert waiting.returncode == 0
    assert json.loads(instance.command("cat", "--json", "--level", "error", "log"))["metrics"] == {"loss": "Infinity"}
