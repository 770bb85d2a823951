import numpy as np
import pytest

import carrace_gym
from carrace_gym import Controller, Objective, load_agent, make_family, run_evolution
from carrace_gym.io.checkpoints import read_checkpoint, write_checkpoint
from carrace_gym.io.run_folder import Run, working_in
from carrace_gym.rollout.schedule import Schedule
from carrace_gym.runs import loop
from carrace_gym.runs.recipes import read_recipe

SMALL = {
    "generations": 6,
    "races": 2,
    "selection_races": 8,
    "curve_points": 3,
    "curve_races": 4,
    "optimiser_settings": {"population": 8},
}
FAMILIES = {"neural": {}, "behavior": {"alignment": False}, "tactical": {}, "mlp": {"hidden": [6]}}


def stop_at(fraction):
    def report(done, _point):
        if done >= fraction:
            raise KeyboardInterrupt

    return report


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("optimiser", ["plus", "genetic", "cma"])
def test_a_resumed_run_ends_exactly_as_an_unbroken_one(tmp_path, monkeypatch, family, optimiser):
    settings = SMALL | {
        "family": family,
        "family_settings": FAMILIES[family],
        "optimiser": optimiser,
    }
    run_evolution(tmp_path / "whole", settings, threads=1)
    broken = tmp_path / "broken"
    with pytest.raises(KeyboardInterrupt):  # before any checkpoint
        run_evolution(broken, settings, report=stop_at(0.1))
    monkeypatch.setattr(loop, "CHECKPOINT_SECONDS", 0)
    with pytest.raises(KeyboardInterrupt):
        run_evolution(broken, report=stop_at(0.5))
    fractions = []
    run_evolution(broken, threads=2, report=lambda done, _: fractions.append(done))
    assert len(fractions) == 3
    assert (broken / "agent.json").read_bytes() == (tmp_path / "whole/agent.json").read_bytes()
    whole, resumed = (
        [p | {"seconds": 0} for p in Run(f).history()] for f in (tmp_path / "whole", broken)
    )
    assert whole == resumed


def test_the_thesis_strategy_learns_to_beat_the_scripted_drivers(tmp_path):
    agent = run_evolution(
        tmp_path,
        read_recipe("thesis-neural") | {"generations": 60, "rules": "ring", "curve_points": 1},
    )
    assert carrace_gym.evaluate(agent, rules="ring").scores.mean() > 14
    assert agent.made["steps"] == 60 * 100 * 10 * 1000
    assert Run(tmp_path).describe()["settings"]["optimiser_settings"]["step"] == 0.1


def test_training_picking_and_measuring_use_different_races(tmp_path, monkeypatch):
    batches, run = [], Schedule.finished
    monkeypatch.setattr(
        Schedule,
        "finished",
        lambda schedule, *a: batches.append(schedule.seeds) or run(schedule, *a),
    )
    run_evolution(tmp_path, SMALL | {"opponents": ["sensible", "self"]})
    training = [set(seeds) for seeds in batches if len(seeds) == 8 * 4]
    measuring = {seed for seeds in batches if len(seeds) == 4 for seed in seeds}
    groups = [*training, measuring, set(batches[-1])]
    assert [len(group) for group in groups] == [4] * 7 + [8]
    assert len(set().union(*groups)) == sum(map(len, groups))


def test_the_winner_is_the_best_on_fresh_races_not_the_first_in_line():
    agents = [load_agent(name) for name in ("random", "greedy", "sensible", "random")]
    for opponents in (["solo", "self"], ["self"]):
        assert Objective(opponents).pick(agents, races=300) is agents[2]


def test_an_objective_takes_genomes_and_python_drivers_alike():
    def greedy(seen):
        return 6 if seen.waypoint_angle > 0 else 8

    fitness = Objective(["solo", "combined"], races=2).of_agents([greedy, "random", "greedy"])
    assert fitness[0] == fitness[2] > fitness[1]
    family, genome = make_family("behavior"), load_agent("behavior").genome
    by_genome = Objective(seed=3).of_genomes(family, [genome, np.zeros(14)])
    agents = [Controller(family, genome), Controller(family, np.zeros(14))]
    assert np.array_equal(by_genome, Objective(seed=3).of_agents(agents))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"generation": 5}, "Did you mean 'generations'"),
        ({"optimiser_settings": {"sigma": 1}}, "Unknown cma setting 'sigma'"),
        ({"family_settings": {"hidden": [4]}}, "Unknown tactical setting"),
        ({"family": "greedy"}, "Allowed: neural, behavior, tactical, mlp"),
        ({"opponents": "sensible"}, "list of names"),
        ({"opponents": ["nobody"]}, "Unknown agent"),
        ({"family": "mlp", "family_settings": {"hidden": [1024] * 2}}, "too large"),
        ({"races": "5"}, "whole number"),
    ],
)
def test_bad_settings_are_refused_before_anything_is_written(tmp_path, change, message):
    with pytest.raises(ValueError, match=message):
        run_evolution(tmp_path / "run", SMALL | change)
    assert not (tmp_path / "run").exists()


def test_a_run_is_never_overwritten_shared_or_resumed_from_damage(tmp_path):
    run_evolution(tmp_path, SMALL)
    with pytest.raises(FileExistsError):
        run_evolution(tmp_path, SMALL)
    (tmp_path / "agent.json").unlink()
    with working_in(tmp_path), pytest.raises(ValueError, match="Another process"):
        run_evolution(tmp_path)
    checkpoint = tmp_path / "checkpoint.npz"
    write_checkpoint(checkpoint, read_checkpoint(checkpoint) | {"learner": {}})
    with pytest.raises(ValueError, match=r"checkpoint\.npz: it is damaged, or does not fit"):
        run_evolution(tmp_path)


def test_by_default_evolution_on_a_circuit_does_not_stand_still(tmp_path):
    settings = {"circuit": "bean", "opponents": ["solo"], "races": 1}
    agent = run_evolution(tmp_path, settings | {"selection_races": 8, "curve_points": 1})
    assert carrace_gym.evaluate(agent, circuit="bean", races=8).progress.mean() > 10
