"""carrace watch"""

from pathlib import Path

from carrace_gym.cli.live_races import FirstSeed, RaceLog
from carrace_gym.cli.options import NO_FLAGS, AsJson, Overwrite, RaceFlags
from carrace_gym.cli.output import check_plots, remark, save_plot, show
from carrace_gym.evaluation.replays import Replay, is_page, races_to_watch
from carrace_gym.reports import plots
from carrace_gym.rollout.live import LiveRace
from carrace_gym.rollout.scene import Scene
from carrace_gym.runtime.progress import progress_bar
from carrace_gym.sim.rules import STEPS_PER_SECOND
from carrace_gym.validation.checks import real_number, unknown

_KINDS = (".html", ".htm", ".gif", ".mp4")


def command(
    agent: str,
    /,
    *others: str,
    out: Path | None = None,
    diagram: Path | None = None,
    speed: float = 1.0,
    record: Path | None = None,
    overwrite: Overwrite = False,
    seed: FirstSeed = None,
    race: RaceFlags = NO_FLAGS,
    as_json: AsJson = False,
) -> None:
    """Watch up to eight agents, or a recording, in a window or as a file.

    Args:
        agent: An agent, a recording, or a folder of recordings.
        others: Its opponents. By default the env's own. They are repeated to fill --num-cars.
        out: Write the first race to an .html page with a player, or to a .gif or .mp4 file, in
            place of the window.
        diagram: Plot the first race, with a panel for each point, to a .png, .svg or .pdf file.
        speed: The playback speed, as a multiple of real time, from 0.1 to 2.5.
        record: A folder in which to save each race as it ends.
    """
    fps = STEPS_PER_SECOND * real_number("speed", speed, 0.1, 2.5)
    if diagram and not out and speed != 1:
        raise ValueError("--speed is for the window or a video, not for a diagram.")
    races = races_to_watch([agent, *others], seed, race.settings())
    race_log = RaceLog(record, as_json)
    if out or diagram:
        first = next(races)()
        _write_files(first, out, diagram, speed, overwrite)
        race_log.enter(first)
    else:
        from carrace_gym.human.game import need_display, show_races  # needs the render extra

        need_display("Write the race to a file with --out race.html.")
        show_races(races, race_log.enter, fps)
    show(as_json, race_log.entries)


def _write_files(
    race: LiveRace, out: Path | None, diagram: Path | None, speed: float, overwrite: bool
) -> None:
    if out and out.suffix.lower() not in _KINDS:
        raise unknown("kind of file", out.suffix.lower(), _KINDS)
    check_plots(overwrite, diagram, beside=[out])
    if out and not is_page(out):
        scenes = _write_video(race, out, STEPS_PER_SECOND * speed)
    else:
        replay = Replay(race)
        scenes = replay.scenes
        if out:
            replay.save(out, overwrite, speed=speed)
    if out:
        remark(f"Wrote {out}.")
    if diagram:
        save_plot(plots.point_diagram(scenes), diagram)


def _write_video(race: LiveRace, path: Path, fps: float) -> list[Scene]:
    from carrace_gym.render.video import check_video, write_video  # needs the render extra

    check_video(path, race.config.steps)
    scenes = list(race.scenes())
    with progress_bar("draw", len(scenes)) as advance:

        def counted(scene: Scene) -> Scene:
            advance(1)
            return scene

        write_video(path, map(counted, scenes), fps)
    return scenes
