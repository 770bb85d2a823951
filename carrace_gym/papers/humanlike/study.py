"""The rating study of the thesis's section 6.6.4: a page for the raters, and a key for you."""

import itertools
import secrets
from collections.abc import Mapping, Sequence
from pathlib import Path

from carrace_gym.agents.compatibility import suited_to
from carrace_gym.agents.interface import Agent
from carrace_gym.io.formats import Format
from carrace_gym.reports.clips import Clip, clip_of, player_code, script_data
from carrace_gym.reports.conditions import conditions_of
from carrace_gym.rollout.live import Driver, LiveRace
from carrace_gym.rollout.recording import Recording
from carrace_gym.sim.config import RaceConfig
from carrace_gym.sim.state.seeds import Purpose, race_seeds
from carrace_gym.validation.checks import whole_number

KEY = Format("study key", 1, ("study", "clips"))
MOST_CLIPS = 400

# With consonants only, no spreadsheet takes an id for a number, a date or a word.
_ID_LETTERS, _ID_LENGTH = "bcdfghjklmnpqrstvwxz", 8


def _new_id() -> str:
    return "".join(secrets.choice(_ID_LETTERS) for _ in range(_ID_LENGTH))


def _unnamed(race: LiveRace, steps: int) -> Clip:
    clip = clip_of(itertools.islice(race.scenes(), steps + 1))
    clip["cars"][0]["name"] = "Score"
    return clip


def make_study(
    drivers: Mapping[str, Agent | Sequence[Recording]],
    clips: int = 5,
    pairs: int = 3,
    seed: int = 0,
    config: RaceConfig | None = None,
) -> tuple[str, str]:
    """The page, and the key that says who drives in each clip.

    Agents drive the very races of the recordings, if there are any, and all clips are cut to one
    length, so that nothing but the driving tells them apart. With none, they race under `config`.
    """
    whole_number("clips", clips, 1, MOST_CLIPS // max(len(drivers), 1))
    recorded = {name: each[:clips] for name, each in drivers.items() if isinstance(each, Sequence)}
    everyone = [recording for each in recorded.values() for recording in each]
    if any(len(recording.drivers) > 1 for recording in everyone):
        raise ValueError("A study shows solo races, and one of these recordings has two cars.")
    if everyone and config is not None:
        raise ValueError("The agents drive the recordings' own races, so no race option applies.")
    starts = [(recording.config, recording.seed) for recording in everyone]
    starts = starts or [
        (config or RaceConfig(), int(each)) for each in race_seeds(seed, clips, Purpose.EVALUATION)
    ]
    races = [(name, each.replay()) for name, own in recorded.items() for each in own]
    for name, agent in drivers.items():
        if not isinstance(agent, Sequence):
            for own, race_seed in starts[:clips]:
                # People see no noise, so the agents beside them get none.
                quiet = own.changed(noise=None) if everyone else own
                race = LiveRace(suited_to(quiet, [agent]), race_seed, [Driver(name, agent)])
                races.append((name, race))
    if 2 * whole_number("pairs", pairs, least=1) > len(races):
        raise ValueError(f"{pairs} pairs need {2 * pairs} clips, and there are only {len(races)}.")
    steps = min(race.config.steps for _, race in races)
    shown = sorted(((_new_id(), *each) for each in races), key=lambda clip: clip[0])
    study = _new_id()
    data: dict[str, object] = {"study": study, "pairs": pairs}
    data["clips"] = {clip: _unnamed(race, steps) for clip, _, race in shown}
    template = Path(__file__).with_name("study.html").read_text(encoding="utf-8")
    page = template.replace("PLAYER_CODE", player_code()).replace("STUDY_DATA", script_data(data))
    people = {name for name, each in recorded.items() if all(one.drivers[0].human for one in each)}
    conditions = conditions_of(starts[0][0])
    answers = {clip: {"driver": name, "human": name in people} for clip, name, _ in shown}
    return page, KEY.text({"study": study, "clips": answers, "conditions": conditions})
