"""Training `champion`: its recipe, a league with its exploiters, a polish, and cars that stray."""

from pathlib import Path

from carrace_gym import run_evolution, run_training
from carrace_gym.runs.recipes import read_recipe
from carrace_gym.sweeps.plan import verb_of
from carrace_gym.validation.settings import SettingsTable, merged

FIRST_STAGE, EXPLOITER = read_recipe("builtin:champion"), read_recipe("builtin:exploiter")
SCRIPTED = ["solo"] * 5 + ["sensible"] * 6 + ["combined"] * 6
IDLERS = FIRST_STAGE["opponents"][-6:]
# An exploiter that begins as a copy of its opponent.
TWIN = {
    **{name: FIRST_STAGE[name] for name in ("n_envs", "hidden")},
    "steps": 15_000_000,
    "reward": "margin",
    "learning_rate": 1e-3,
    "curve_points": 1,
    "model": {"batch_size": 4096, "gae_lambda": 0.88, "ent_coef": 0.006, "vf_coef": 3},
}
SECOND_STAGE = merged(
    FIRST_STAGE,
    {
        "steps": 200_000_000,
        "reward": "margin:opponent_point_cost=0.1",
        "n_envs": 2048,
        "self_play_interval": 10_000_000,
        "past_selves": 4,
        "learning_rate": 9e-4,
        "final_learning_rate": 0,
        "model": {"batch_size": 8192, "gamma": 0.992, "ent_coef": 0.004, "final_ent_coef": 0.0002},
    },
)
THIRD_STAGE = merged(
    SECOND_STAGE,
    {
        "steps": 60_000_000,
        "reward": "score",
        "learning_rate": 4e-4,
        "curve_points": 1,
        "model": {"batch_size": 16_384, "ent_coef": 0.0005, "final_ent_coef": 0},
    },
)
# Cars that leave the field, as an untrained learner's may, and cars that go backward.
STRAYS = [
    *(f"aimless:speed={speed}" for speed in (20, 20, 20, 12, -20, -20, -4)),
    "aimless:speed=-20:steer=1",
    "aimless:speed=-3:steer=-1",
    "aimless:speed=6:steer=1",
    "reverse:speed_limit=3",
]
LAST_STAGE = merged(
    THIRD_STAGE,
    {
        "steps": 50_000_000,
        "learning_rate": 3e-4,
        "curve_points": 10,
        "curve_races": 400,
        "opponents": [*SCRIPTED * 2, "self", "self", *IDLERS, *STRAYS],
        "model": {"n_epochs": 1},
    },
)


def run(name: str, settings: SettingsTable, threads: int | None = None) -> str:
    """Make a run, or finish it, or find it done."""
    folder = Path("runs", name)
    make = run_evolution if verb_of(settings) == "evolve" else run_training
    make(folder, None if folder.exists() else settings, threads=threads)
    return folder.as_posix()


def train() -> Path:
    """The folder of the last stage."""
    last = run("champion-1", FIRST_STAGE)
    exploiters = [
        run("exploiter", EXPLOITER | {"opponents": [last]}),
        run("exploiter-twin", TWIN | {"opponents": [last], "start_from": last}),
    ]
    league = [*SCRIPTED, *["self"] * 4, *exploiters, *IDLERS]
    last = run("champion-2", SECOND_STAGE | {"opponents": league, "start_from": last})
    league = [*SCRIPTED * 4, "self", "self", *exploiters, *IDLERS]
    last = run("champion-3", THIRD_STAGE | {"opponents": league, "start_from": last})
    return Path(run("champion", LAST_STAGE | {"start_from": f"{last}/agent.json"}))
