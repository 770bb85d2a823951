import numpy as np
import pytest

import carrace_gym
from carrace_gym.evolve.optimisers.base import Plan
from carrace_gym.evolve.optimisers.pruning import PruningStrategy
from carrace_gym.evolve.settings import evolution_from
from carrace_gym.io.run_folder import Run
from carrace_gym.runs import loop
from carrace_gym.sim.car.actions import nearest_key
from tests.evolve.test_evolution import stop_at


def test_inputs_that_do_not_help_fade_and_so_does_their_noise():
    strategy, inputs = PruningStrategy(pruning=0.3), np.arange(6).repeat(10)
    strategy.begin(60, 0, Plan(generations=300, inputs=inputs))
    for _ in range(299):
        genomes = strategy.ask()
        strategy.tell(genomes, -((genomes[:, :10] - 3) ** 2).sum(axis=1))
    assert strategy.mean[:10] == pytest.approx(3, abs=0.5)
    assert np.abs(strategy.mean[10:]).mean() < 0.15
    noise = strategy.ask() - strategy.mean
    assert noise[:, 10:].std() < noise[:, :10].std() / 3


@pytest.mark.parametrize("hidden", [[], [5]])
def test_two_outputs_drive_by_their_signs(hidden):
    network = {"hidden": hidden, "symmetric": False}
    settings = {"family": "mlp", "family_settings": network, "standardised_inputs": False}
    evolution, random = evolution_from(settings | {"forward_bias": 0.5}), np.random.default_rng(0)
    coordinates = evolution.make_coordinates()
    point, seen = random.normal(size=coordinates.genes), random.normal(size=(300, 28))
    agent = carrace_gym.Controller(evolution.make_family(), coordinates.genomes(point[None])[0])
    values = seen
    for width in [*hidden, 2]:
        fan_in = values.shape[1]
        layer, point = np.split(point, [(fan_in + 1) * width])
        sums = np.c_[values, np.ones(300)] @ layer.reshape(-1, width) / fan_in**0.5
        values = sums.clip(0)
    expected = nearest_key(np.sign(sums[:, 0] + 0.5), np.sign(sums[:, 1]))
    assert np.array_equal(agent.predict(seen.astype(np.float32))[0], expected)
    assert len(set(expected)) > 2


def test_the_default_run_has_whole_races_in_its_curve_and_resumes_exactly(tmp_path, monkeypatch):
    monkeypatch.setattr(loop, "CHECKPOINT_SECONDS", 0)
    settings = {"family": "mlp", "opponents": ["solo"], "generations": 150, "curve_points": 2}
    whole = carrace_gym.run_evolution(tmp_path / "whole", settings)
    with pytest.raises(KeyboardInterrupt):
        carrace_gym.run_evolution(tmp_path / "broken", settings, report=stop_at(0.5))
    assert np.array_equal(carrace_gym.run_evolution(tmp_path / "broken").genome, whole.genome)
    last = Run(tmp_path / "whole").history()[-1]
    assert last["steps"] == 150 * 64 * 4 * 120
    assert last["solo"] > 8


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"two_outputs": True}, "two_outputs is for the family mlp"),
        ({"start_from": "ppo", "two_outputs": True}, "no start_from"),
    ],
)
def test_two_outputs_are_for_a_new_network(settings, message, tmp_path):
    with pytest.raises(ValueError, match=message):
        carrace_gym.run_evolution(tmp_path / "run", settings)
    assert not list(tmp_path.glob("run/*"))
