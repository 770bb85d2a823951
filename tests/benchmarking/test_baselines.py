import ast
import dataclasses
import itertools
import json
import platform
import random
from collections import defaultdict

import neat
import numpy as np
import pytest

import carrace_gym
from baselines.benchmark import storing, tuning
from baselines.benchmark.entries import BUDGETS, ENTRIES, THESIS, seeds_of, tasks_by_ground
from baselines.publish import ROOT
from carrace_gym import Controller, RaceConfig, benchmark, make_family
from carrace_gym.benchmarking.methods import BASELINES
from carrace_gym.benchmarking.neat_method import compiled_genome, neat_config
from carrace_gym.benchmarking.storage import stored_content, stored_outcomes
from carrace_gym.benchmarking.tasks import TASKS, load_task, suite_tasks
from carrace_gym.runtime import plugins
from carrace_gym.runtime.versions import versions


@pytest.mark.parametrize(
    ("suite", "count", "steps", "seconds"),
    [("quick", 1_600, 1_024_000, 5), ("standard", 1_200, 10_000_000, 60)],
)
def test_each_baseline_has_all_seeds_of_all_tasks_within_its_budget(suite, count, steps, seconds):
    runs = stored_outcomes(suite_tasks(suite))
    assert len(runs) == count
    seeds = defaultdict(list)
    for run in runs:
        seeds[run.method, run.division, run.task, run.budget].append(run.seed)
    assert {key: sorted(own) for key, own in seeds.items()} == {
        (BASELINES[name].label, division, task.name, budget): list(range(seeds_of(name, suite)))
        for (name, division), task, budget in itertools.product(
            ENTRIES[suite], suite_tasks(suite), BUDGETS
        )
    }
    designed = [BASELINES[name].label for name in THESIS]
    circuits = [task.name for task in tasks_by_ground(suite)["circuits"]]
    for run in runs:
        assert bool(run.error) == (run.method in designed and run.task in circuits)
        assert run.division == "open" or not run.used
    assert max(run.steps for run in runs if run.budget == "steps") == steps
    assert max(run.seconds for run in runs if run.budget == "seconds") <= 1.1 * seconds


def test_the_settings_are_those_that_won_their_studies():
    for name, studies in json.loads(tuning.RECORD.read_bytes()).items():
        for key, trials in studies.items():
            assert BASELINES[name].tuned[key] == tuning.settings_of(tuning.winner(trials))


def test_the_normalising_scores_are_those_that_were_measured():
    ends = {name: {"low": task.low, "high": task.high} for name, task in TASKS.items()}
    assert ends == json.loads(storing.ENDS.read_bytes())
    low = load_task("duel").score(carrace_gym.load_agent("random"))
    assert round(low, 2) == ends["duel-v0"]["low"]


@pytest.mark.parametrize("task", TASKS.values(), ids=list(TASKS))
def test_tuning_meets_nothing_that_the_test_keeps_unseen(task):
    def met(own):
        circuits = {each for config in own.test_configs for each in config.circuits or ()}
        return circuits | {config.physics for config in own.test_configs} | set(own.test_drivers)

    training = dataclasses.replace(task, tests=({},), test_opponents=("solo",))
    unseen = met(task) - met(training) - set(task.opponents)
    assert unseen.isdisjoint(met(task.for_validation()))
    assert task.for_validation().test_seed != task.test_seed
    assert bool(unseen) == task.name.endswith(("circuits-v0", "physics-v0", "head-to-head-v0"))


@pytest.mark.parametrize(("name", "fitness"), [("duel", "score"), ("head-to-head", "return")])
def test_evolution_goes_by_the_tasks_reward_where_that_is_fixed(name, fitness):
    task = dataclasses.replace(load_task(name, "standard"), steps=200_000, races=3)
    (run,) = benchmark("es", [task], 1, budgets="steps", workers=1, progress=False).runs
    assert list(run.load_agent().made["settings"]["objectives"]) == [fitness]


def test_the_symmetric_view_alone_outscores_the_script():
    family = make_family("mlp", symmetric=True)
    blank, task = Controller(family, np.zeros(family.genes)), load_task("solo")
    assert task.score(blank) > task.score(carrace_gym.load_agent("combined")) + 1


def test_a_stored_run_gives_the_same_score_again():
    """A library or a processor may round or draw otherwise, but the thesis's methods use none."""
    names, made_with = ["neural"], stored_content()["versions"]
    now = versions("cma", "neat-python")
    if all(made_with[k] == now[k] for k in ("numpy", "cma", "neat-python")) and (
        platform.machine() == made_with["machine"]
    ):
        names += ["es", "neat"]
    stored = {
        run.method: run
        for run in stored_outcomes([load_task("duel")])
        if run.seed == 7 and run.budget == "steps"
    }
    options = {"budgets": "steps", "workers": 1, "progress": False}
    for name in names:
        before = stored[BASELINES[name].label]
        result = benchmark(name, "duel", [7], division=before.division, **options)
        (again,) = result.own_runs
        assert (again.score, again.steps) == (before.score, before.steps)
        assert [run for run in result.runs if run.method == before.method] == [again]
        other_baselines = {"open": 9, "raw": 7}[before.division]
        assert len(result.runs) == 1 + 10 * other_baselines


def test_a_stored_run_of_the_standard_suite_gives_the_same_score_again():
    made_with = stored_content()["versions"]
    if (made_with["numpy"], made_with["machine"]) != (np.__version__, platform.machine()):
        pytest.skip("Another NumPy or processor may round or draw otherwise.")
    task = load_task("duel", "standard")
    options = {"division": "raw", "budgets": "steps", "workers": 1, "progress": False}
    (again,) = benchmark("es", [task], [3], **options).own_runs
    (stored,) = (
        run
        for run in stored_outcomes([task])
        if (run.method, run.division, run.budget, run.seed) == (again.method, "raw", "steps", 3)
    )
    assert (again.score, again.steps, again.curve) == (stored.score, stored.steps, stored.curve)


@pytest.mark.parametrize("actions", ["discrete", "continuous"])
def test_a_compiled_genome_drives_as_neat_pythons_own_network(actions):
    random.seed(0)
    race, outputs = RaceConfig(actions=actions), 9 if actions == "discrete" else 2
    settings = neat_config(28, outputs, 4, 0.3, seed=0)
    genome = next(iter(neat.Population(settings).population.values()))
    for _ in range(150):
        genome.mutate(settings.genome_config)
    network = neat.nn.FeedForwardNetwork.create(genome, settings)
    assert {node for node, *_ in network.node_evals} - set(network.output_nodes)
    seen = np.random.default_rng(0).normal(0, 0.1, (200, 28)).astype(np.float32)
    theirs = np.array([network.activate(row.tolist()) for row in seen])
    ours = compiled_genome(genome, settings, race).predict(seen)[0]
    if actions == "discrete":
        ours, theirs = theirs[np.arange(200), ours], theirs.max(axis=1)
    assert ours == pytest.approx(theirs, abs=1e-4)


@pytest.mark.parametrize("link", [(-1, 30, 1), (0, 5000, 1), (0.5, 30, 1)])
def test_a_graph_refuses_a_node_that_is_not_there(link):
    with pytest.raises(ValueError, match="whole numbers from 0"):
        Controller(make_family("graph", links=1), link)


@pytest.mark.parametrize(
    ("name", "steps", "least"),
    [("es", 300_000, 5), ("ppo", 300_000, 5), ("pbt", 1_000_000, 5), ("map_elites", 10_000_000, 2)],
)
def test_a_single_file_uses_the_public_names_and_learns(name, steps, least, monkeypatch):
    monkeypatch.setattr(plugins, "_PLUGINS", {})
    file = ROOT / "baselines" / f"{name}.py"
    text = file.read_text(encoding="utf-8")
    nodes = [each for each in ast.walk(ast.parse(text)) if isinstance(each, ast.Attribute)]
    ours = {each.attr for each in nodes if getattr(each.value, "id", "") == "carrace_gym"}
    assert ours <= set(carrace_gym.__all__)
    assert "from carrace_gym" not in text
    task = dataclasses.replace(load_task("solo"), steps=steps, races=40)
    (run,) = benchmark(file, [task], 1, budgets="steps", workers=1, progress=False).runs
    assert run.score > least, run
