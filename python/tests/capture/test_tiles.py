"""`perdix tiles` gives back the tensors that Triton's kernels stored."""

import re
import sys
from types import SimpleNamespace

import numpy as np
import pytest

from conftest import COMMAND

from .cases import PROGRAMS
from .sandbox import clean_environment, sandbox

pytestmark = pytest.mark.gpu


@pytest.fixture(scope="module")
def job(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tiles")
    command = [COMMAND, "run", "--kernels", "-n", "job", "--", sys.executable, str(PROGRAMS / "with_tiles.py")]
    with sandbox(folder, folder / "caches", clean_environment()) as box:
        status, lines, errors = box.run(command, timeout=150)
        assert status == 0, errors
        status, text, errors = box.run([COMMAND, "tiles", "--npy", "tiles", "job"], timeout=60)
        assert (status, errors) == (0, "")
    with np.load(folder / "stored.npz") as stored:
        return SimpleNamespace(folder=folder, lines=lines.decode(), text=text.decode(), stored=dict(stored))


def assert_tiles(job, label, expected):
    """In the order of the output, which pytest shows if the test fails."""
    blocks = [block for block in job.text.split("\n\n") if f"'{label}'" in block]
    print(*blocks, sep="\n\n")
    assert len(blocks) == len(expected)
    for block, tensor in zip(blocks, expected):
        assert not re.search("missing|conflicting|unproven", block)
        tile = np.load(job.folder / block.rpartition("saved as ")[2].strip())
        assert tile.shape == tensor.shape
        np.testing.assert_array_equal(tile, tensor)
    return [block.partition("\n")[0] for block in blocks]


def test_a_tile_of_a_product_equals_the_tensor_that_it_stored(job):
    stored = job.stored["tile"]
    assert (stored != np.round(stored.astype(float), 6)).mean() > 0.9, "the lines' text would be exact enough"
    headings = assert_tiles(job, "tile", [stored[:128], stored[128:]])
    assert headings[1].endswith("program (1, 0, 0), 'tile': 128x128 float")


def test_a_print_in_a_loop_gives_a_tile_each_time(job):
    headings = assert_tiles(job, "total", job.stored["total"])
    assert headings[3].endswith("'total', print 4 of 5: 32x16 float")


def test_threads_that_hold_the_same_elements_give_one_tile(job):
    assert job.lines.count(" short: ") > 16
    assert_tiles(job, "short", [job.stored["short"]])


def test_two_launches_give_two_tiles(job):
    first, second = assert_tiles(job, "again", job.stored["again"])
    assert first.partition(",")[0] != second.partition(",")[0]


def test_each_operand_of_a_call_is_a_tile(job):
    halves = job.stored["several"]
    assert_tiles(job, "several", [halves, np.arange(-64, 64), halves[5]])
