"""Training `duelist`: `champion` learns to win, and then meets best responses to itself."""

from pathlib import Path

from baselines.train_champion import EXPLOITER, IDLERS, run
from carrace_gym.runs.recipes import read_recipe
from carrace_gym.validation.settings import merged

CHAMPION = "builtin:champion"
# A point of the other car costs less than its own point gains, or two copies would stop racing.
FIRST_STAGE = {
    "algorithm": "fast-ppo",
    "steps": 120_000_000,
    "start_from": CHAMPION,
    "n_envs": 2048,
    "reward": "margin:opponent_point_cost=0.9",
    "opponents": [*[CHAMPION] * 7, "self", "self", "sensible", "combined", "evolved"],
    "self_play_interval": 10_000_000,
    "curve_points": 8,
    "learning_rate": 1.5e-3,
    "final_learning_rate": 7e-4,
    "model": {
        "n_steps": 64,
        "batch_size": 4096,
        "n_epochs": 1,
        "gae_lambda": 0.9,
        "vf_coef": 3,
        "ent_coef": 0.012,
        "final_ent_coef": 0.008,
        "all_seats": 0.25,
    },
}
SECOND_STAGE = merged(
    FIRST_STAGE,
    {
        "steps": 250_000_000,
        "reward": "margin:opponent_point_cost=0.85",
        "self_play_interval": 20_000_000,
        "learning_rate": 9e-4,
        "final_learning_rate": 3e-4,
        "model": {"ent_coef": 0.008, "final_ent_coef": 0.004, "all_seats": 0.375},
    },
)
LAST_STAGE = merged(
    SECOND_STAGE,
    {
        "steps": 170_000_000,
        "learning_rate": 5e-4,
        "final_learning_rate": 0,
        "model": {"batch_size": 8192, "ent_coef": 0.004, "final_ent_coef": 0.001},
    },
)
LEAGUE = [
    *[CHAMPION] * 10,
    *["self"] * 6,
    "solo",
    "solo",
    "sensible",
    "combined",
    "evolved",
    "behavior",
    "aimless:speed=20",
    *IDLERS,
]


def twin_of(folder: str) -> str:
    settings = read_recipe("builtin:twin") | {"start_from": folder, "opponents": [folder]}
    return run(f"{Path(folder).name}-twin", settings)


def train() -> Path:
    """The folder of the last stage."""
    last = run("duelist-1", FIRST_STAGE)
    twin = twin_of(last)
    last = run("duelist-2", SECOND_STAGE | {"start_from": last, "opponents": LEAGUE + [twin] * 5})
    exploiter = run("duelist-2-exploiter", EXPLOITER | {"opponents": [last], "steps": 80_000_000})
    league = [*LEAGUE, *[CHAMPION] * 6, *[twin, twin_of(last), exploiter] * 4, "aimless", "aimless"]
    return Path(run("duelist", LAST_STAGE | {"start_from": last, "opponents": league}))
