import numpy as np
import pytest
import torch

import carrace_gym
from carrace_gym.evolve import evolution
from carrace_gym.evolve.optimisers.base import Plan
from carrace_gym.evolve.optimisers.es import EvolutionStrategy
from carrace_gym.evolve.settings import evolution_from
from carrace_gym.io.run_folder import Run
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
    monkeypatch.setattr(evolution, "CHECKPOINT_SECONDS", 0)
    settings = {
        "family": "mlp",
        "optimiser": "es",
        "opponents": ["solo"],
        "generations": 30,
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
