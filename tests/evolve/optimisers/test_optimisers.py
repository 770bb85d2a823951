import numpy as np
import pytest

from carrace_gym.evolve.optimisers.base import Plan
from carrace_gym.evolve.optimisers.table import OPTIMISERS, optimiser_named
from carrace_gym.io.checkpoints import CHECKPOINT, read_checkpoint, write_checkpoint

TARGET = np.linspace(-2, 2, 6)


def begun(name, seed=0, genes=6, **settings):
    optimiser = optimiser_named(name)(**settings)
    optimiser.begin(genes, seed)
    return optimiser


def climb(optimiser, generations):
    for _ in range(generations):
        genomes = optimiser.ask()
        optimiser.tell(genomes, -((genomes - TARGET) ** 2).sum(axis=1))
    return optimiser.best_genomes()[0]


@pytest.mark.parametrize("name", [name for name in OPTIMISERS if name != "gp"])
def test_each_finds_the_top_of_a_hill_and_leaves_the_global_generator_alone(name):
    before = np.random.get_state()[1].copy()  # noqa: NPY002
    assert np.abs(climb(begun(name), 120) - TARGET).max() < (0.7 if name == "random" else 0.1)
    assert np.array_equal(np.random.get_state()[1], before)  # noqa: NPY002
    assert not np.array_equal(begun(name, 0).ask(), begun(name, 1).ask())


@pytest.mark.parametrize("name", [name for name in OPTIMISERS if name != "gp"])
def test_each_carries_on_exactly_from_its_state(name, tmp_path):
    first, second = begun(name), begun(name)
    climb(first, 7)
    content = dict.fromkeys(CHECKPOINT.fields) | {"learner": (first.state(), first.own_state())}
    write_checkpoint(tmp_path / "checkpoint.npz", content)
    state, own = read_checkpoint(tmp_path / "checkpoint.npz")["learner"]
    second.restore(state)
    second.restore_own(**own)
    assert np.array_equal(climb(first, 7), climb(second, 7))


def test_cma_goes_on_from_its_mean_when_the_library_draws_differently():
    first, second = begun("cma"), begun("cma", seed=1)
    mean = climb(first, 7)
    with pytest.warns(UserWarning, match="stored mean"):
        second.restore(first.state())
    assert (second.generation, second.best_genomes()[0].tolist()) == (7, mean.tolist())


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


def test_the_mutation_schedule_runs_from_one_gene_to_all_in_ever_smaller_steps():
    def changes(generation):
        optimiser = optimiser_named("nsga2")(
            population=200, crossover_rate=0, mutation_schedule=True
        )
        optimiser.begin(50, 0, Plan(generations=100))
        optimiser.tell(np.zeros((200, 50)), np.zeros((200, 2)))
        optimiser.generation, optimiser.done = generation, generation / 100
        children = optimiser.ask()
        return np.mean(children != 0), np.abs(children[children != 0]).mean()

    for generation in (10, 50, 100):
        share, step = changes(generation)
        assert share == pytest.approx(1 / 50 + generation / 100 * 49 / 50, abs=0.02)
        # The mean size of a polynomial mutation is the span over its index plus two.
        assert step == pytest.approx(10 / (20 + generation + 2), rel=0.1)


def test_the_hypervolume_is_of_fresh_fitness_from_the_worst_of_the_first_generation():
    optimiser = begun("nsga2-gaussian", population=4)
    optimiser.tell(optimiser.ask(), np.array([[1.0, 1], [9, 9], [9, 9], [2, 2]]))
    # The first two are best on some new races, and are then measured on others.
    answers = iter([np.array([[3.0, 8], [8, 3], [2, 2], [1, 1]]), np.array([[2.0, 4], [4, 2]])])
    asked = []
    figures = optimiser.curve_metrics(lambda genomes: asked.append(genomes) or next(answers))
    assert figures == {"hypervolume": 5}
    assert np.array_equal(asked[1], optimiser.members[:2])
