"""carrace study"""

from pathlib import Path

from carrace_gym.agents.loading import load_agent
from carrace_gym.cli.options import NO_FLAGS, AsJson, RaceFlags, RaceSeed
from carrace_gym.cli.output import show
from carrace_gym.cli.sources import labelled
from carrace_gym.io.files import check_free, write_text
from carrace_gym.papers.humanlike.study import make_study
from carrace_gym.rollout.recording import load_recordings, names_recordings


def command(
    *drivers: str,
    out: Path = Path("study.html"),
    clips: int = 5,
    pairs: int = 3,
    seed: RaceSeed = 0,
    race: RaceFlags = NO_FLAGS,
    as_json: AsJson = False,
) -> None:
    """Write an offline page on which people rate how human some drivers look, and its key.

    Args:
        drivers: Agents, solo recordings, or folders of them. Each also as LABEL=DRIVER.
        out: The page. Its key goes beside it. Neither is ever replaced, as ratings depend on them.
        clips: The most races of each driver.
        pairs: How many pairs each person rates.
    """
    key = out.with_name(f"{out.stem}.key.json")
    for path in (out, key):
        if path.exists():
            raise FileExistsError(f"{path} exists already. Choose another name with --out.")
        check_free(path, overwrite=False)
    sources = {
        label: load_recordings([source]) if names_recordings(source) else load_agent(source)
        for label, source in labelled(drivers).items()
    }
    page, answers = make_study(
        sources, clips, pairs, seed, race.config() if race.settings() else None
    )
    write_text(key, answers)
    write_text(out, page)
    advice = f"Give {out} to the raters. Keep {key} to yourself: it says who drives."
    show(as_json, {"page": str(out), "key": str(key)}, advice)
