import gymnasium as gym
import numpy as np
import pytest

import carrace_gym
from carrace_gym import Controller, make_family, run_evolution
from carrace_gym.evolve.optimisers.base import Plan
from carrace_gym.papers.diversity import expressions
from carrace_gym.papers.diversity.genetic_programming import GeneticProgramming, TreeBuilder
from tests.playing import play, some_actions

ADD, SPEED, ANGLE = expressions.ADD, expressions.FIRST_INPUT, expressions.FIRST_INPUT + 1


def population(family, generations=1, **settings):
    optimiser = GeneticProgramming(**{"population": 140} | settings)
    optimiser.begin(family.genes, 0, Plan(50, family.grammar))
    for _ in range(generations):
        genomes = optimiser.ask()
        optimiser.tell(genomes, np.count_nonzero(genomes, axis=1).astype(float))  # rewards bloat
    return genomes


def shape(tree):
    """The depth of each leaf, by plain recursion."""
    nodes = iter(tree)

    def leaves(level):
        below = [leaves(level + 1) for _ in range(expressions.arity(next(nodes)))]
        return [each for branch in below for each in branch] or [level]

    found = leaves(1)
    assert next(nodes, None) is None
    return found


@pytest.mark.parametrize("circuit", [None, "bean"])
def test_the_compiled_tree_does_what_its_printed_formula_says(circuit):
    envs = gym.make_vec("CarRace-v0", 50, circuit=circuit, opponent="random")
    envs.reset(seed=0)
    seen = np.concatenate(play(envs, some_actions(60, 50))[0][::20])
    family = make_family("tree", readings="circuit-5" if circuit else "field")
    names = dict(zip(family.layouts[0].entries, seen.T.astype(float), strict=True))
    names |= {"min": np.minimum, "max": np.maximum, "sin": np.sin, "cos": np.cos, "tanh": np.tanh}
    names["div"] = lambda a, b: np.where(abs(b) < 1e-6, 1, a / np.where(b == 0, 1, b))
    agreement, varied = [], 0
    for genome in population(family, first_depth=6):
        agent = Controller(family, genome)
        outputs = [eval(text, dict(names)) for text in family.formulas(agent.genome).values()]
        drive, steer = (np.digitize(each, [-0.3, 0.3]) for each in outputs)
        actions = agent.predict(seen)[0]
        agreement.append(np.mean(actions == 3 * drive + steer))
        varied += len(set(actions)) > 2
    assert np.mean(agreement) > 0.995
    assert varied > 50


def test_the_first_generation_is_ramped_half_and_half():
    family = make_family("tree")
    shapes = [shape(family.grammar.trees_of(genome)[0]) for genome in population(family)]
    assert [set(each) for each in shapes[:14:2]] == [{depth} for depth in range(2, 9)]
    assert all(len(set(each)) == 1 for each in shapes[::2])
    assert sum(len(set(each)) > 1 for each in shapes[1::2]) > 15
    assert max(map(max, shapes)) == 8


def test_trees_grow_to_the_depth_limit_and_no_further():
    family = make_family("tree", nodes=400)
    trees = [t for g in population(family, 60, population=20) for t in family.grammar.trees_of(g)]
    assert max(max(shape(tree)) for tree in trees) == 17


@pytest.mark.parametrize("index", range(6))
def test_each_mutation_changes_trees_and_keeps_them_whole(index):
    builder = TreeBuilder(5, np.random.default_rng(0))
    trees = [builder.tree(5, full=True) for _ in range(100)]
    children = [builder.mutations[index](tree) for tree in trees]
    assert all(map(shape, children))
    assert sum(one != other for one, other in zip(trees, children, strict=True)) > 70
    growth = {np.sign(len(child) - len(tree)) for tree, child in zip(trees, children, strict=True)}
    assert growth == [{0}, {0}, {0}, {1}, {-1}, {0}][index]


def test_the_tournament_grows_by_a_fifth_in_each_of_the_last_ten_generations():
    optimiser, sizes = GeneticProgramming(), []
    optimiser.begin(4, 0, Plan(50, expressions.Grammar(2, 2, 1)))
    for optimiser.generation in (1, 39, 40, 41, 49):
        sizes.append(optimiser.tournament_size())
    assert sizes == [7, 7, 8, 10, 43]


@pytest.mark.parametrize(
    ("tree", "message"),
    [
        ([ADD] * 40, "lacks an argument"),
        ([1500], "no constant, function or input"),
        ([SPEED + 7], "no constant, function or input"),
        ([ADD + 0.5], "no constant, function or input"),
        ([expressions.SIN] * 17 + [SPEED], "deeper than 17"),
    ],
)
def test_a_genome_that_is_no_tree_never_reaches_the_kernel(tree, message):
    family = make_family("tree", nodes=40)
    with pytest.raises(ValueError, match=message):
        Controller(family, family.grammar.genome_of([tree, [0]]))


def test_sensor_use_and_correlations_find_what_a_known_tree_goes_by():
    family = make_family("tree", readings="circuit-5")
    trees = [[expressions.SUBTRACT, 0.75, SPEED], [expressions.MULTIPLY, -9, ADD, ANGLE, ANGLE]]
    agent = Controller(family, family.grammar.genome_of(trees))
    assert family.formulas(agent.genome)["drive"] == "(0.75 - speed)"
    use = carrace_gym.sensor_use([agent])
    assert (use["speed"], use["waypoint_angle"], sum(use.values())) == (1, 2, 3)
    found = carrace_gym.correlations(agent, races=1, circuit="oval")
    env = gym.make("CarRaceCircuit-v0", circuit="oval")
    seen = [env.reset(seed=int(carrace_gym.evaluate(agent, None, 1, circuit="oval").seeds[0]))[0]]
    for _ in range(699):
        seen.append(env.step(agent.predict(seen[-1])[0])[0])
    steering = agent.predict(seen)[0] % 3
    expected = np.corrcoef(steering, np.array(seen)[:, 10])[0, 1]
    assert found["steer"]["waypoint_angle"] == pytest.approx(expected)
    assert expected < -0.5
    assert found["drive"]["car_0"] is None


def test_trees_learn_to_drive_in_the_open_field(tmp_path):
    settings = {"family": "tree", "opponents": ["solo"], "generations": 8, "races": 2}
    settings |= {
        "optimiser_settings": {"population": 150},
        "curve_points": 1,
        "selection_races": 10,
    }
    assert carrace_gym.evaluate(run_evolution(tmp_path, settings), races=100).score.mean > 8


def test_the_bundled_drivers_differ_as_their_names_say():
    race = {"circuit": ["oval", "bean", "eight", "horseshoe", "serpent"], "races": 200, "seed": 5}
    names = ("careful", "fast", "ramming")
    careful, fast, ramming = (carrace_gym.behaviour(name, "follower-v0", **race) for name in names)
    assert ramming["car_collisions"].mean > 5 * careful["car_collisions"].mean
    assert 5 * careful["wall_collisions"].mean < fast["wall_collisions"].mean
    for name in names:
        assert (
            np.mean(
                carrace_gym.evaluate(name, "follower-v0", max_episode_steps=1000, **race).laps > 0
            )
            > 0.9
        )
