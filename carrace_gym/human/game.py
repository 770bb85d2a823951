"""Races in a window: countdown, pause, restart and result."""

import dataclasses
import math
from collections.abc import Callable, Iterator

from carrace_gym.rollout.live import LiveRace
from carrace_gym.rollout.scene import Scene, short_name
from carrace_gym.runtime.extras import needs_extra
from carrace_gym.sim.rules import STEPS_PER_SECOND

with needs_extra("render"):
    import pygame

    from carrace_gym.human.keyboard import Keyboard
    from carrace_gym.render.painter import Painter
    from carrace_gym.render.window import Window, has_display

COUNTDOWN_STEPS = 3 * STEPS_PER_SECOND
_CONTROLS = {
    1: "Drive the red car with the arrow keys",
    2: "Red has W A S D, and blue the arrow keys",
}

RaceMaker = Callable[[], LiveRace]


class Game:
    """What is on the screen, and what each key does. `races` yields a maker for each new race."""

    def __init__(self, races: Iterator[RaceMaker], on_finish: Callable[[LiveRace], object]) -> None:
        self._races, self._on_finish = races, on_finish
        self._keyboard = Keyboard()
        self._make = next(races)
        self.running = True
        self._restart()

    def _restart(self) -> None:
        self.race = self._make()
        self._people = sum(d.agent is None and d.script is None for d in self.race.drivers)
        self._countdown = COUNTDOWN_STEPS if self._people else 0
        self._paused = False

    def notice(self, event: pygame.Event) -> None:
        self._keyboard.notice(event)
        key = event.key if event.type == pygame.KEYDOWN else None
        if event.type == pygame.QUIT or key == pygame.K_ESCAPE:
            self.running = False
        elif key in (pygame.K_p, pygame.K_SPACE):
            self._paused = not self._paused
        elif event.type == pygame.WINDOWFOCUSLOST and self._people:
            self._paused = True
        elif key == pygame.K_r:
            self._restart()
        elif key in (pygame.K_RETURN, pygame.K_KP_ENTER) and self.race.finished:
            self._make = next(self._races, self._make)
            self._restart()

    def tick(self) -> None:
        actions = self._keyboard.actions(self._people)
        if self._paused or self.race.finished:
            return
        if self._countdown:
            self._countdown -= 1
            return
        self.race.step(actions)
        if self.race.finished:
            self._on_finish(self.race)

    def scene(self) -> Scene:
        banner = ""
        hints: tuple[str, ...] = ()
        if self.race.finished:
            banner = self._result()
            hints = ("Enter: next race     R: this one again     Esc: quit",)
        elif self._paused:
            banner = "Paused"
            hints = ("P: go on     R: restart     Esc: quit",)
        elif self._countdown:
            banner = str(math.ceil(self._countdown / STEPS_PER_SECOND))
            goal = self.race.config.ground.goal
            hints = (_CONTROLS[self._people], f"{goal}     P: pause     R: restart")
        return dataclasses.replace(self.race.scene(), banner=banner, hints=hints)

    def _result(self) -> str:
        scores = self.race.scores
        if len(scores) == 1:
            return self.race.config.ground.score_format.format(scores[0])
        if scores.count(max(scores)) > 1:
            return "A draw"
        winner = self.race.drivers[scores.index(max(scores))]
        return (
            "You win" if winner.human and self._people == 1 else f"{short_name(winner.name)} wins"
        )


def need_display(advice: str) -> None:
    if not has_display():
        raise OSError(f"There is no display to open a window on. {advice}")


def show_races(
    races: Iterator[RaceMaker],
    on_finish: Callable[[LiveRace], object],
    fps: float = STEPS_PER_SECOND,
) -> None:
    """Returns when the user quits."""
    game = Game(races, on_finish)
    painter = Painter()
    # Any compiling happens now, and not in the first second of the race.
    LiveRace(game.race.config, game.race.seed, game.race.drivers).step([0, 0])
    window = Window()
    try:
        while game.running and window.is_open:
            window.show(painter.paint(game.scene()), fps)
            for event in pygame.event.get(exclude=pygame.WINDOWCLOSE):
                game.notice(event)
            game.tick()
    finally:
        window.close()
