import json

import numpy as np
import pytest
from pymoo.indicators.hv import HV
from pymoo.indicators.igd import IGD
from pymoo.problems import get_problem

from carrace_gym import (
    Objective,
    evaluate,
    habits,
    load_agent,
    load_front,
    merge_fronts,
    run_evolution,
    target_habits,
)
from carrace_gym.evolve.front import Member, front_of
from carrace_gym.evolve.metrics import fitness_of
from carrace_gym.io.checkpoints import read_checkpoint
from carrace_gym.io.run_folder import Run
from carrace_gym.runs import loop
from tests.evolve.optimisers.test_optimisers import begun
from tests.evolve.test_evolution import SMALL, stop_at

TWO_AIMS = SMALL | {"objectives": ["score", "histo1"], "opponents": ["solo"], "optimiser": "pareto"}


@pytest.mark.parametrize(
    ("name", "distance"), [("nsga2", 0.02), ("nsga2-gaussian", 0.1), ("pareto", 0.1)]
)
def test_each_finds_the_known_front_of_zdt1(name, distance):
    problem, optimiser = get_problem("zdt1", n_var=5), begun(name, genes=5, population=60)
    for _ in range(150):
        genomes = optimiser.ask()
        optimiser.tell(genomes, -problem.evaluate(np.abs(genomes / 3).clip(0, 1)))
    assert IGD(problem.pareto_front())(-optimiser.fitness) < distance


@pytest.mark.parametrize(
    ("optimiser", "family"), [("pareto", "tanh"), ("nsga2", "neural"), ("gp", "tree")]
)
def test_a_resumed_run_gives_the_same_front(tmp_path, monkeypatch, optimiser, family):
    settings = TWO_AIMS | {"optimiser": optimiser, "family": family, "waypoints": "track-1"}
    run_evolution(tmp_path / "whole", settings)
    monkeypatch.setattr(loop, "CHECKPOINT_SECONDS", 0)
    with pytest.raises(KeyboardInterrupt):
        run_evolution(tmp_path / "broken", settings, report=stop_at(0.5))
    run_evolution(tmp_path / "broken")
    assert (tmp_path / "broken/front.json").read_text() == (
        tmp_path / "whole/front.json"
    ).read_text()


def test_a_front_drops_the_dominated_and_can_be_saved_and_picked_from(tmp_path):
    names = ("greedy", "champion", "humanlike", "h1h", "humanlike", "sensible")
    agents = [load_agent(name) for name in names]
    Objective(["solo"], objectives=["score", "histo2"]).front(agents, races=60).save(
        tmp_path / "front.json"
    )
    front = load_front(tmp_path)
    scores, errors = np.array([(each.score, front.error(each)) for each in front.members]).T
    assert np.all(np.diff(scores) < 0)
    assert np.all(np.diff(errors) < 0)
    for choice, name in (
        ("best", "champion"),
        ("human", "humanlike"),
        (40, "champion"),
        (16, "humanlike"),
    ):
        assert np.array_equal(front.pick(choice).genome, load_agent(name).genome)
    content = json.loads((tmp_path / "front.json").read_text())
    del content["members"][0]["genome"]
    (tmp_path / "front.json").write_text(json.dumps(content))
    with pytest.raises(ValueError, match=r"front\.json: it lacks genome"):
        load_front(tmp_path)


def test_a_fitness_on_a_histogram_is_its_error_from_the_target():
    own = habits("sensible", races=1, waypoints="track-2").mean()
    objective = Objective(
        ["solo"], 1, objectives=["histo1", "histo2"], waypoints="track-2", target="human-3"
    )
    seated = [habits("sensible", races=1, waypoints="track-2", seat=1).mean(), own]
    (fitness,) = objective.of_agents(["sensible"])
    expected = [-np.log10(1 + np.array(each.errors(target_habits("human-3")))) for each in seated]
    assert any(np.allclose(fitness, each) for each in expected)


def test_several_objectives_need_an_optimiser_for_them(tmp_path):
    with pytest.raises(ValueError, match="pareto or nsga2"):
        run_evolution(tmp_path, TWO_AIMS | {"optimiser": "cma"})
    with pytest.raises(ValueError, match="Did you mean 'histo1'"):
        run_evolution(tmp_path, TWO_AIMS | {"objectives": ["histo_1"]})


def front_with(*rows, **settings):
    def member(score, walls):
        agent = load_agent("follower")
        agent.made = {"settings": settings}
        return Member(agent, {"score": score, "progress": score, "wall_collisions": walls})

    return front_of([member(*row) for row in rows], ["progress", "min:wall_collisions"])


def test_merging_races_the_members_again_so_no_runs_luck_decides(tmp_path):
    def front(name, lucky_score, seed, **changes):
        agent = load_agent(name)
        agent.made = {"settings": {"opponents": ["solo"], "seed": seed} | changes}
        figures = {"score": lucky_score, "histo2": 1.0}
        return front_of([Member(agent, figures)], ["score", "histo2"])

    fronts = [front("greedy", 99, 0), front("champion", 1, 1), front("humanlike", 2, 2)]
    merge_fronts(fronts).save(tmp_path / "front.json")
    members = load_front(tmp_path).members
    assert [member.agent.made["settings"]["seed"] for member in members] == [1, 2]
    assert members[0].score == pytest.approx(evaluate("champion").score.mean, abs=0.7)
    assert [m.figures for m in merge_fronts(fronts[::-1]).members] == [m.figures for m in members]
    with pytest.raises(ValueError, match="differ in key_hold and opponents"):
        merge_fronts([fronts[0], front("ppo", 1, 3, key_hold=2, opponents=["sensible"])])
    on_circuits = [front("follower", 1, 0, circuit="oval", rangefinders=n) for n in (5, 19)]
    with pytest.raises(ValueError, match="differ in rangefinders"):
        merge_fronts(on_circuits)


def test_the_hypervolume_in_a_history_is_not_inflated_by_lucky_parents(tmp_path):
    settings = TWO_AIMS | {"optimiser": "nsga2", "family": "tanh", "generations": 60, "races": 1}
    settings |= {"optimiser_settings": {"population": 30}, "curve_races": 100, "curve_points": 1}
    run_evolution(tmp_path, settings | {"selection_races": 200})
    state = read_checkpoint(tmp_path / "checkpoint.npz")["learner"]["optimiser"]
    volume = HV(ref_point=-np.array(state["worst"]))
    members = load_front(tmp_path).members
    fresh = volume(
        -np.array([fitness_of(each.figures, settings["objectives"]) for each in members])
    )
    assert Run(tmp_path).history()[-1]["hypervolume"] == pytest.approx(fresh, rel=0.08)
    assert volume(-np.array(state["fitness"])) > 1.2 * fresh


def test_on_a_pool_of_circuits_pareto_scores_its_parents_anew(tmp_path):
    settings = SMALL | {"optimiser": "pareto", "circuit": "generated-0..9", "opponents": ["solo"]}
    agent = run_evolution(tmp_path, settings | {"objectives": ["progress", "min:wall_collisions"]})
    assert agent.made["steps"] == (8 + 5 * 16) * 2 * 700  # after the first generation, 8 + 8


def test_picks_keep_a_share_of_the_score_and_a_pool_is_spread_out():
    front = front_with((100, 50), (99, 49), (98, 48), (80, 20), (61, 2), (60, 1), (0, 0))
    assert front.pick("min:wall_collisions") is front.members[-1].agent
    assert front.pick("min:wall_collisions", keep=0.8) is front.members[3].agent
    assert [member.score for member in front.unlike(3)] == [100, 60, 80]
    with pytest.raises(ValueError, match="Only 6 member"):
        front.unlike(7)
