"""`perdix.stats`, beside NumPy's float64."""

import math
import random
from concurrent.futures import ThreadPoolExecutor

import numpy
import pytest

import perdix
from conftest import no_sync

FLOATS = ["float64", "float32", "bfloat16", "float16", "float8_e4m3fn", "float8_e5m2", "float8_e4m3fnuz"]
INTEGERS = ["int64", "int32", "int16", "int8", "uint8", "bool"]


def stored(name="log"):
    assert perdix.flush()
    return [values for event in perdix.read(name) for values in event.values]


def assert_agrees(figures, array, case=None):
    """The range and the counts are exact. The mean and the deviation are right to five digits of the deviation."""
    array = numpy.asarray(array, "float64").ravel()
    finite = array[numpy.isfinite(array)]
    lowest, highest, mean, deviation, *counts, _ = figures
    assert counts == [numpy.isnan(array).sum(), numpy.isinf(array).sum(), array.size], case
    if finite.size == 0:
        assert all(map(math.isnan, figures[:4])), case
        return
    assert (lowest, highest) == (finite.min(), finite.max()), case
    assert mean == pytest.approx(finite.mean(), rel=1e-12, abs=1e-5 * finite.std()), case
    assert deviation == pytest.approx(finite.std(), rel=1e-5, abs=1e-15 * abs(mean)), case


def random_view(rng, array, flips):
    """Of any strides, and starting anywhere."""
    for axis in range(array.ndim):
        start = rng.randrange(array.shape[axis]) if rng.random() < 0.3 else 0
        step = rng.choice([1, 1, 1, 2, 3, *([-1] if flips else [])])
        array = array[(slice(None),) * axis + (slice(start, None, step) if step > 0 else slice(None, None, -1),)]
    for _ in range(rng.randrange(3) if array.ndim else 0):
        array = array.swapaxes(rng.randrange(array.ndim), rng.randrange(array.ndim))
    return array


def random_values(rng, most):
    shape = [rng.choice([1, 2, 3, 8, 17, 64, 1000]) for _ in range(rng.randrange(5))]
    while math.prod(shape) > most:
        shape.pop()
    values = numpy.random.default_rng(rng.getrandbits(32)).normal(rng.choice([0, 0, 100]), 5, shape)
    values = numpy.asarray(values)
    for _ in range(rng.choice([0, 0, 1, 20])):
        values.flat[rng.randrange(values.size)] = rng.choice([math.nan, math.inf, -math.inf])
    return values


def test_a_tensor_reads_as_one_line(instance, log):
    values = numpy.array([[1, 2, numpy.nan], [4.5, numpy.inf, -numpy.inf]], "float32")
    log.print("x {} and {:.1f}", perdix.stats(values), perdix.stats(values, rows=1))
    log.print(perdix.stats(numpy.arange(50_257)), perdix.stats(values[:0]), perdix.stats(values[1, 1:]))
    assert instance.text("log").splitlines() == [
        "x f32[2, 3]: min 1, max 4.5, mean 2.5, std 1.472, 1 NaN, 2 Inf"
        " and f32[2, 3], 1 row: min 1.0, max 2.0, mean 1.5, std 0.5, 1 NaN, 0 Inf",
        "i64[50257]: min 0, max 50256, mean 2.513e+04, std 1.451e+04, 0 NaN, 0 Inf"
        " f32[0, 3]: empty f32[2]: nothing finite, 0 NaN, 2 Inf",
    ]
    assert f"{perdix.stats(values[0]):.1f}" == "f32[3]: min 1.0, max 2.0, mean 1.5, std 0.5, 1 NaN, 0 Inf"
    assert not instance.listing("log")["attention"]


def test_what_has_no_statistics_is_refused(instance, log):
    with pytest.raises(TypeError, match="not list"):
        perdix.stats([1, 2])
    for rows, error in (-1, ValueError), (1.5, TypeError), (numpy.ones(2, int), TypeError), (numpy.ones(1), TypeError):
        with pytest.raises(error, match="rows must be"):
            log.print(perdix.stats(numpy.ones(3), rows=rows))
    log.print(perdix.stats(numpy.array(["a", "b"])))
    assert instance.text("log") == "ndarray[2]: its elements are not at hand\n"


def test_a_level_that_is_off_writes_nothing(instance):
    perdix.configure(lowest_level="info")
    with perdix.open("log") as log:
        log.print("{} {}", perdix.stats(numpy.ones(3), rows=2), 4, level="debug")
    assert instance.text("log") == ""


def test_numpys_views_agree_with_float64(log):
    rng = random.Random(1)
    arrays = []
    for _ in range(400):
        dtype = rng.choice(["float64", "float32", "float16", "int32", "complex64"])
        values = random_values(rng, 20_000)
        array = random_view(
            rng, (numpy.nan_to_num(values, posinf=1, neginf=1) if dtype == "int32" else values).astype(dtype), True
        )
        rows = rng.randrange(array.shape[0] + 2) if array.ndim and rng.random() < 0.3 else None
        log.print(perdix.stats(numpy.asarray(array), rows=rows))
        array = array if rows is None else array[:rows]
        arrays.append(numpy.stack([array.real, array.imag]) if dtype == "complex64" else array)
    unaligned = numpy.frombuffer(b"x" + numpy.arange(100.0).tobytes(), offset=1)
    for array in unaligned, numpy.broadcast_to(numpy.arange(5, dtype="float32"), (7, 3, 5)):
        log.print(perdix.stats(array))
        arrays.append(array)
    figures = stored()
    assert len(figures) == len(arrays)
    for case, array in enumerate(arrays):
        assert_agrees(figures[case], array, case)


def test_tensors_of_every_type_and_layout_agree_with_float64(torch, log, device):
    rng = random.Random(2)
    expected = []
    for _ in range(600):
        dtype = rng.choice(FLOATS * 3 + INTEGERS)
        values = torch.from_numpy(random_values(rng, 3_000_000 if device == "cuda" else 20_000))
        values = (values.nan_to_num(0, 0, 0).abs() if dtype in INTEGERS else values).to(getattr(torch, dtype))
        seed, is_broadcast = rng.random(), rng.random() < 0.1
        on_host, tensor = (random_view(random.Random(seed), each, False) for each in (values, values.to(device)))
        if is_broadcast:
            on_host, tensor = (each.expand(3, *each.shape) for each in (on_host, tensor))
        rows = rng.randrange(tensor.shape[0] + 2) if tensor.ndim and rng.random() < 0.5 else None
        given = rows if rows is None or rng.random() < 0.2 else torch.tensor(rows, device=device).int()
        with no_sync(torch):
            log.print(perdix.stats(tensor, rows=given))
        expected.append(
            ((on_host if rows is None else on_host[:rows]).double(), (dtype, tensor.shape, tensor.stride(), rows))
        )
    figures = stored()
    assert len(figures) == len(expected)
    for each, (array, case) in zip(figures, expected):
        assert_agrees(each, array, case)


def test_extreme_values_keep_their_deviation(torch, log, device):
    noise = torch.randn(100_003, dtype=torch.float64, generator=torch.Generator().manual_seed(3))
    outlier = torch.cat([torch.tensor([1e7]), noise])
    tensors = [(noise + 1e6).float(), noise + 1e9, (noise * 1e37).bfloat16(), (noise * 1e-30).float(), noise * 1e100]
    tensors += [outlier.float(), outlier.flip(0).float(), torch.full((999,), 3e38), (noise * 1e-41).float()]
    tensors += [torch.arange(256).to(torch.uint8).view(getattr(torch, name)) for name in FLOATS[4:]]
    tensors += [torch.arange(65536).to(torch.int16).view(dtype) for dtype in (torch.float16, torch.bfloat16)]
    for tensor in tensors:
        log.print(perdix.stats(tensor.to(device)))
    figures = stored()
    for case, tensor in enumerate(tensors):
        assert_agrees(figures[case], tensor.double(), case)


def test_stats_and_metrics_in_a_compiled_step_follow_each_call(instance, torch, log, device):
    @torch.compile(fullgraph=True, **({"mode": "reduce-overhead"} if device == "cuda" else {"backend": "aot_eager"}))
    def step(x, rows):
        log.print("{}", perdix.stats(x * 2, rows=rows))
        log.metrics(step=rows, loss=x[0, 0] / (rows != 4))
        return x + 1

    torch._dynamo.reset()
    counters = torch._dynamo.utils.counters
    counters.clear()
    x = torch.ones(8, 5000, device=device)
    for rows in range(1, 6):
        x = step(x, torch.tensor(rows, device=device)).clone()
    assert perdix.flush()
    expected = []
    for n in range(1, 6):
        rows = "1 row" if n == 1 else f"{n} rows"
        expected.append(
            ("info", f"f32[8, 5000], {rows}: min {2 * n}, max {2 * n}, mean {2 * n}, std 0, 0 NaN, 0 Inf\n")
        )
        expected.append(("error", "step=4 loss=inf\n") if n == 4 else ("info", f"step={n} loss={n}\n"))
    assert [(record["level"], record["text"]) for record in instance.records("log")] == expected
    assert (counters["stats"]["unique_graphs"], counters["inductor"]["cudagraph_skips"]) == (1, 0)


def test_metrics_of_every_type_are_errors_only_when_they_are_not_finite(instance, torch, log, device):
    expected = []
    for name in FLOATS:
        dtype = getattr(torch, name)
        for value in torch.finfo(dtype).max, -0.0, math.nan, -math.inf:
            number = torch.tensor([value], dtype=torch.float64).to(dtype)
            many = {f"m{n}": torch.ones((), device=device) for n in range(40)}
            on_device = number.to(device)
            with no_sync(torch):
                log.metrics(many, step=len(expected), loss=on_device)
            expected.append("info" if number.double().isfinite() else "error")
    assert perdix.flush()
    assert [record["level"] for record in instance.records("log")] == expected
    assert instance.listing("log")["attention"]


@pytest.mark.gpu
def test_a_frameworks_logs_on_a_gpu_are_not_waited_for(instance, torch, log):
    pytest.importorskip("lightning")
    from perdix.integrations.lightning import PerdixLogger

    values = torch.tensor([0.5, 2], device="cuda")
    with no_sync(torch):
        PerdixLogger(log).log_metrics({"loss": values[0], "all": values, "parts": [values[1]]}, 3)
    assert perdix.flush()
    assert instance.text("log") == "step=3 loss=0.5 parts/0=2\nstep=3 all=[0.5, 2.0]\n"


@pytest.mark.gpu
def test_a_tensor_of_over_four_billion_elements_is_read_to_its_end(torch, log):
    tensor = torch.zeros(2**32 + 35, dtype=torch.uint8, device="cuda")
    tensor[-1], tensor[2**32], tensor[1] = 0x7F, 0x38, 0xC0  # NaN, 1 and -2.
    tensor = tensor.view(torch.float8_e4m3fn)
    log.print(perdix.stats(tensor), perdix.stats(tensor[::2]))
    whole, half = stored()
    assert whole[:2] + whole[4:7] == [-2, 1, 1, 0, 2**32 + 35]
    assert whole[2] == pytest.approx(-1 / (2**32 + 34))
    assert half[:2] + half[4:7] == [0, 1, 1, 0, 2**31 + 18]


@pytest.mark.gpu
def test_threads_streams_and_graphs_never_get_each_others_figures(torch, log):
    tensors = [torch.full((1 << 20,), float(n), device="cuda") for n in range(6)]
    rows = torch.tensor(1 << 20, device="cuda")
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        log.print(5, perdix.stats(tensors[5], rows=rows), perdix.stats(tensors[5]))
    torch.cuda.synchronize()

    def work(n):
        with torch.cuda.stream(torch.cuda.Stream() if n > 1 else torch.cuda.default_stream()):
            for _ in range(200):
                graph.replay() if n == 5 else log.print(n, perdix.stats(tensors[n]), perdix.stats(tensors[n][1:]))

    with ThreadPoolExecutor(6) as pool:
        list(pool.map(work, range(6)))
    torch.cuda.synchronize()
    assert perdix.flush()
    lines = [event.values for event in perdix.read("log")]
    assert len(lines) == 1200
    assert all(first[:4] == second[:4] == [n, n, n, 0] for n, first, second in lines)


@pytest.mark.gpu
def test_other_libraries_arrays_have_statistics_too(log):
    cupy, jax = pytest.importorskip("cupy"), pytest.importorskip("jax")
    values = numpy.random.default_rng(4).normal(size=(300, 1000)).astype("float32")
    on_gpu = cupy.array(values)[::-1, ::-3]
    log.print(perdix.stats(on_gpu, rows=cupy.array(7)), perdix.stats(jax.numpy.array(values)))
    first, second = stored()
    assert_agrees(first, values[::-1, ::-3][:7])
    assert_agrees(second, values)
    assert str(perdix.stats(on_gpu)) == str(perdix.stats(values[::-1, ::-3]))
