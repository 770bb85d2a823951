import json

import numpy as np
import pytest

from carrace_gym.evolve.settings import OPTIMISERS

TARGET = np.linspace(-2, 2, 6)


def begun(name, seed=0, genes=6, **settings):
    optimiser = OPTIMISERS[name](**settings)
    optimiser.begin(genes, seed)
    return optimiser


def climb(optimiser, generations):
    for _ in range(generations):
        genomes = optimiser.ask()
        optimiser.tell(genomes, -((genomes - TARGET) ** 2).sum(axis=1))
    return optimiser.favourites()[0]


@pytest.mark.parametrize("name", OPTIMISERS)
def test_each_finds_the_top_of_a_hill_and_leaves_the_global_generator_alone(name):
    before = np.random.get_state()[1].copy()  # noqa: NPY002
    assert np.abs(climb(begun(name), 120) - TARGET).max() < 0.1
    assert np.array_equal(np.random.get_state()[1], before)  # noqa: NPY002
    assert not np.array_equal(begun(name, 0).ask(), begun(name, 1).ask())


@pytest.mark.parametrize("name", OPTIMISERS)
def test_each_carries_on_exactly_from_its_state(name):
    first, second = begun(name), begun(name)
    climb(first, 7)
    second.restore(json.loads(json.dumps(first.state())))
    assert np.array_equal(climb(first, 7), climb(second, 7))


def test_cma_goes_on_from_its_mean_when_the_library_draws_differently():
    first, second = begun("cma"), begun("cma", seed=1)
    mean = climb(first, 7)
    with pytest.warns(UserWarning, match="stored mean"):
        second.restore(first.state())
    assert (second.generation, second.favourites()[0].tolist()) == (7, mean.tolist())


@pytest.mark.parametrize("rescore", [False, True])
def test_plus_keeps_the_better_half_of_parents_and_children(rescore):
    plus = begun("plus", genes=5000, population=3, rescore_parents=rescore)
    parents = plus.ask()
    plus.tell(parents, np.array([5.0, 3, 1]))
    asked = plus.ask()
    assert np.std(asked[:3] - parents) == pytest.approx(0.1, rel=0.03)
    plus.tell(asked, np.array([0.0, 4, 2, 0, 3, 1][: len(asked)]))
    expected = [asked[1], parents[1], asked[2]] if rescore else [parents[0], asked[1], parents[1]]
    assert np.array_equal(plus.members, expected)


def test_the_genetic_algorithm_keeps_elites_blends_and_mutates_at_the_stated_rates():
    def children(**settings):
        genetic = begun("genetic", genes=4000, population=40, tournament=1, **settings)
        genetic.tell(np.repeat([[0.0], [1.0]], 20, axis=0) * np.ones(4000), np.arange(40.0))
        asked = genetic.ask()
        assert np.all(asked[:4] == 1)
        return asked[4:]

    blends = children(mutation_rate=0)
    assert 0 <= blends.min() <= blends.max() <= 1
    blended = ((blends > 1e-9) & (blends < 1 - 1e-9)).mean(axis=1)
    assert blended[blended > 0] == pytest.approx(0.8, abs=0.03)
    assert np.mean(children(crossover_rate=0) % 1 != 0) == pytest.approx(0.2, abs=0.01)
