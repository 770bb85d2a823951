import gymnasium as gym
import numpy as np
import pytest
import torch

import carrace_gym
from carrace_gym.evolve.optimisers.base import Plan
from carrace_gym.evolve.optimisers.es import EvolutionStrategy
from carrace_gym.evolve.settings import evolution_from
from carrace_gym.io.run_folder import Run
from carrace_gym.runs import loop
from tests.evolve.test_evolution import stop_at


def test_its_steps_are_those_of_torchs_adam_on_the_ranks_of_opposite_pairs():
    strategy = EvolutionStrategy(population=12, step=0.2, learning_rate=0.05)
    strategy.begin(5, seed=1, plan=Plan(generations=4))
    mean = torch.tensor(strategy.mean, requires_grad=True)
    adam = torch.optim.Adam([mean], maximize=True)
    for generation in range(4):
        genomes = strategy.ask()
        steps = genomes - mean.detach().numpy()
        assert steps[:6] == pytest.approx(-steps[6:], abs=1e-6)
        fitness = np.sin(genomes).sum(axis=1)
        ranks = fitness.argsort().argsort() / 12
        mean.grad = torch.tensor(ranks @ steps / (12 * steps[:6].std()))
        adam.param_groups[0]["lr"] = 0.05 * (1 - generation / 4)
        adam.step()
        strategy.tell(genomes, np.exp(9 * fitness))  # only their order counts
        assert strategy.best_genomes()[0] == pytest.approx(mean.detach().numpy(), abs=1e-6)


def test_equal_scores_move_nothing_and_an_odd_population_is_refused():
    strategy = EvolutionStrategy(population=8)
    strategy.begin(3, seed=0)
    before = strategy.mean.copy()
    strategy.tell(strategy.ask(), np.ones(8))
    assert np.array_equal(strategy.mean, before)
    with pytest.raises(ValueError, match="population must be an even number"):
        EvolutionStrategy(population=7)


def test_standardised_inputs_fold_into_an_ordinary_first_layer():
    settings = evolution_from(
        {"family": "mlp", "optimiser": "es", "family_settings": {"hidden": [3]}}
    )
    coordinates, scales = settings.make_coordinates(), settings.make_family().gene_scales()
    point = np.random.default_rng(0).normal(size=len(scales))
    (genome,), inputs = coordinates.genomes(point[None]), np.random.default_rng(1).normal(size=28)
    folded, plain = (each[:87].reshape(29, 3) for each in (genome, point * scales))
    standardised = (inputs - coordinates._mean) / coordinates._deviation
    assert np.r_[inputs, 1] @ folded == pytest.approx(np.r_[standardised, 1] @ plain)
    assert np.array_equal(genome[87:], (point * scales)[87:])
    assert 0.1 < coordinates._mean[carrace_gym.Obs.SPEED] < 0.7


def test_a_network_improves_and_a_resumed_run_ends_as_an_unbroken_one(tmp_path, monkeypatch):
    monkeypatch.setattr(loop, "CHECKPOINT_SECONDS", 0)
    settings = {
        "family": "mlp",
        "optimiser": "es",
        "opponents": ["solo"],
        "generations": 60,
        "races": 1,
    }
    settings |= {
        "family_settings": {"hidden": [8], "symmetric": True},
        "selection_races": 1,
        "curve_points": 2,
    }
    whole = carrace_gym.run_evolution(tmp_path / "whole", settings)
    with pytest.raises(KeyboardInterrupt):
        carrace_gym.run_evolution(tmp_path / "broken", settings, report=stop_at(0.5))
    assert np.array_equal(carrace_gym.run_evolution(tmp_path / "broken").genome, whole.genome)
    start, *_, end = (point["solo"] for point in Run(tmp_path / "whole").history())
    assert start + 5 < end


def test_groups_keep_their_size_and_ties_widen_the_step():
    strategy = EvolutionStrategy(population=400, final_step=0.35)
    strategy.begin(4, 0, Plan(start=np.array([3.0, 3, 1, -1]), groups=np.array([0, 0, 1, 1])))
    for _ in range(20):
        strategy.tell(genomes := strategy.ask(), genomes[:, 0] + genomes[:, 2])
    assert np.sqrt(np.mean(strategy.mean.reshape(2, 2) ** 2, axis=1)) == pytest.approx([3, 1])
    assert strategy.mean[0] > 3.5
    assert (strategy.ask() - strategy.mean).std() == pytest.approx(0.35, rel=0.1)
    for _ in range(20):
        strategy.tell(strategy.ask(), np.zeros(400))
    assert (strategy.ask() - strategy.mean).std() > 0.8


NETWORK = {"family": "mlp", "family_settings": {"hidden": [16], "symmetric": True}}
SHORT = {"generations": 1, "races": 1, "selection_races": 1, "curve_points": 1, "curve_races": 1}


def test_a_network_that_evolved_alone_ignores_another_car(tmp_path):
    settings = NETWORK | SHORT | {"optimiser": "es", "opponents": ["solo"]}
    agent = carrace_gym.run_evolution(tmp_path, settings)
    seen = gym.make_vec("CarRaceDuel-v0", 300, seat="random").reset(seed=0)[0]
    alone = gym.make_vec("CarRace-v0", 300, seat="random").reset(seed=0)[0]
    assert np.array_equal(agent.predict(seen)[0], agent.predict(alone)[0])
    assert len(set(agent.predict(seen)[0])) > 1


def test_a_run_starts_from_an_agent_of_its_family_and_keeps_a_copy(tmp_path, monkeypatch):
    monkeypatch.setattr(loop, "CHECKPOINT_SECONDS", 0)
    family, file = (
        carrace_gym.make_family("mlp", **NETWORK["family_settings"]),
        tmp_path / "earlier.json",
    )
    earlier = carrace_gym.Controller(family, np.random.default_rng(0).normal(size=family.genes))
    carrace_gym.save_agent(earlier, file)
    settings = NETWORK | SHORT | {"optimiser": "es", "start_from": str(file), "generations": 3}
    settings["optimiser_settings"] = {"learning_rate": 0}
    with pytest.raises(ValueError, match="family_settings must be its own"):
        carrace_gym.run_evolution(tmp_path / "other", settings | {"family_settings": {}})
    with pytest.raises(KeyboardInterrupt):
        carrace_gym.run_evolution(tmp_path / "run", settings, report=stop_at(0.5))
    file.unlink()
    resumed = carrace_gym.run_evolution(tmp_path / "run")
    assert resumed.genome == pytest.approx(earlier.genome, abs=1e-5)
