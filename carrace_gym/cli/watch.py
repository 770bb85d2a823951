"""carrace watch"""

from collections.abc import Callable, Iterator
from pathlib import Path

from carrace_gym.agents.loading import load_agent
from carrace_gym.checks import real_number
from carrace_gym.cli.output import (
    AsJson,
    Overwrite,
    check_plots,
    print_json,
    progress_bar,
    remark,
    save_plot,
)
from carrace_gym.cli.racing import CourseOptions, Logbook
from carrace_gym.human.live import Driver, LiveRace
from carrace_gym.human.recording import holds_recordings, load_recordings
from carrace_gym.render.scene import Scene
from carrace_gym.sim.rules import STEPS_PER_SECOND
from carrace_gym.storage import check_free


def _races(
    first: str, second: str | None, options: CourseOptions
) -> Iterator[Callable[[], LiveRace]]:
    path = Path(first)
    if not holds_recordings(path):
        return options.races([Driver(first, load_agent(first)), *options.against(second)])
    if second is not None or options != CourseOptions():
        raise ValueError("A recording has its own drivers and settings: give it alone.")
    return iter([recording.replay for recording in load_recordings([path])])


def command(
    agent: str,
    /,
    opponent: str | None = None,
    *,
    out: Path | None = None,
    diagram: Path | None = None,
    speed: float = 1.0,
    record: Path | None = None,
    overwrite: Overwrite = False,
    options: CourseOptions | None = None,
    as_json: AsJson = False,
) -> None:
    """Watch one or two agents, or a recording, in a window or as a file.

    Parameters
    ----------
    agent
        An agent, a recording, or a folder of recordings.
    opponent
        Any agent. By default the env's own.
    out
        Write the first race to a .gif or .mp4 file, in place of the window.
    diagram
        Draw the first race point by point, to a .png, .svg or .pdf file, in place of the window.
    speed
        Times the real speed, from 0.1 to 2.5.
    record
        A folder in which to save each race as it ends.
    """
    fps = STEPS_PER_SECOND * real_number("speed", speed, 0.1, 2.5)
    races = _races(agent, opponent, options or CourseOptions())
    logbook = Logbook(record, as_json)
    if out or diagram:
        race = next(races)()
        _write_files(race, out, diagram, fps, overwrite)
        logbook.enter(race)
    else:
        from carrace_gym.human.game import need_display, show_races  # needs the render extra

        need_display("Write the race to a file with --out race.gif.")
        show_races(races, logbook.enter, fps)
    if as_json:
        print_json(logbook.entries)


def _write_files(
    race: LiveRace, video: Path | None, diagram: Path | None, fps: float, overwrite: bool
) -> None:
    from carrace_gym.render.diagram import point_diagram
    from carrace_gym.render.video import check_video, write_video

    if video:
        check_video(video, race.course.max_episode_steps)
        check_free(video, overwrite)
    check_plots(overwrite, diagram)
    scenes = list(race.scenes())
    if diagram:
        save_plot(point_diagram(scenes), diagram)
    if video:
        with progress_bar("draw", len(scenes)) as advance:

            def counted(scene: Scene) -> Scene:
                advance(1)
                return scene

            write_video(video, map(counted, scenes), fps)
        remark(f"Wrote {video}.")
