"""NumPy reads what `perdix tiles --npy` saves. tests/tiles/triton_lines.cpp stands in for the GPU."""

import subprocess
from pathlib import Path

import numpy as np
import pytest

from conftest import COMMAND, DEADLINE

WRITER = Path(COMMAND).resolve().parents[1] / "tests" / "triton-lines"
CONVERSIONS = {
    "float64": ("%f", "d"),
    "int32": ("%i", "i"),
    "uint32": ("0x%08x", "i"),
    "int64": ("%lli", "l"),
    "uint64": ("%llu", "l"),
}

pytestmark = pytest.mark.skipif(not WRITER.is_file(), reason="this needs a build folder with the C++ tests")


def lines_of(array):
    """Each as its thread, its bits and its index."""
    bits = array.view(f"u{array.itemsize}")
    return [(number % 32, int(bits[index]), *index) for number, index in enumerate(np.ndindex(array.shape))]


def saved(instance, array, lines):
    conversion, letter = CONVERSIONS[array.dtype.name]
    axes = ", ".join(f"%{len(str(extent)) if extent > 1 else 0}u" for extent in array.shape)
    text = "".join(" ".join(map(str, line)) + "\n" for line in lines)
    command = [WRITER, "job/kernels", f"({axes}) x: {conversion}", letter]
    subprocess.run(command, input=text, text=True, check=True, timeout=DEADLINE)
    instance.command("tiles", "--npy", instance.folder / "tiles", "job/kernels")
    (path,) = (instance.folder / "tiles").iterdir()
    return np.load(path)


@pytest.mark.parametrize("shape", [(), (8,), (128, 16), (2, 1, 4)], ids=str)
@pytest.mark.parametrize("dtype", CONVERSIONS)
def test_a_complete_tile_is_a_plain_array_with_the_same_bits(instance, dtype, shape):
    data = np.random.default_rng(1).bytes(int(np.prod(shape)) * np.dtype(dtype).itemsize)
    array = np.frombuffer(data, dtype).reshape(shape)
    tile = saved(instance, array, lines_of(array))
    assert (tile.dtype, tile.shape, tile.tobytes()) == (array.dtype, shape, data)


@pytest.mark.parametrize(("dtype", "lookalike"), [("float64", np.nan), ("int32", 0)])
def test_missing_elements_differ_from_every_value_and_keep_the_shape(instance, dtype, lookalike):
    array = np.arange(128 * 2).astype(dtype).reshape(128, 2)
    array[1, 1] = lookalike
    another_threads_value = (31, 12345, 2, 0)
    tile = saved(instance, array, [*lines_of(array)[:20], another_threads_value])

    conflicting = np.zeros(array.shape, bool)
    conflicting[2, 0] = True
    missing = conflicting.copy()
    missing[10:] = True
    np.testing.assert_array_equal(tile["conflicting"], conflicting)
    np.testing.assert_array_equal(tile["missing"], missing)
    np.testing.assert_array_equal(tile["value"][~missing], array[~missing])
