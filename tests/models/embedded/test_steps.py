import random

import pytest

from medsway.models.engines.embedded.writer import Writer
from tests.models.embedded import tiny
from tests.models.embedded.steps import counted, meta_runner


def prompts(rows):
    rng = random.Random(rows)
    return [(2, *rng.choices(range(5, 60), k=rng.randint(100, 200))) for _ in range(rows)]


def score(runner, rows):
    runner.score([(prompt, (letter,)) for prompt in prompts(rows) for letter in (7, 8)])


def write(runner, rows):
    """Every other reply is sampled, and ends early."""
    asked = [tiny.ask("", temperature=0.7 * (i % 2), top_p=0.95, seed=i) for i in range(rows)]
    pairs = zip(asked, prompts(rows), strict=True)
    runner.write([Writer(r, prompt, 2 if r.temperature else 4, frozenset()) for r, prompt in pairs])


@pytest.mark.parametrize("architecture", ["smollm3", "mixed"])
@pytest.mark.parametrize("work", [score, write])
def test_on_a_gpu_copies_and_kernel_calls_do_not_grow_with_the_rows(architecture, work):
    runner, found = meta_runner(tiny.model(architecture)), []
    for rows in (4, 128):
        with counted() as counts:
            work(runner, rows)
        found.append(counts)
    assert found[0] == found[1]
    assert found[0]["attention calls"] == (2 if work is score else 8)
    assert min(found[0].values()) > 0
