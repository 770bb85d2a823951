"""A resizable window that shows frames at a steady rate."""

import os
import sys
import time

import pygame

from carrace_gym.render.canvas import FRAME_SIZE
from carrace_gym.sim.pixels.scene import BACKGROUND

_TITLE = "carrace-gym"
_WAYS_TO_A_SCREEN = ("DISPLAY", "WAYLAND_DISPLAY", "SDL_VIDEODRIVER")
_INVISIBLE_DRIVERS = ("offscreen", "dummy")


def has_display() -> bool:
    """SDL falls back on drawing to nowhere; that counts only if the user has asked for it."""
    if sys.platform == "linux" and os.environ.keys().isdisjoint(_WAYS_TO_A_SCREEN):
        return False  # asking SDL would only add Wayland's complaints
    try:
        pygame.display.init()
    except pygame.error:
        return False
    return pygame.display.get_driver() not in _INVISIBLE_DRIVERS or "SDL_VIDEODRIVER" in os.environ


class Window:
    def __init__(self) -> None:
        self._open()
        self._due = time.perf_counter()
        self.is_open = True

    def _open(self) -> None:
        pygame.display.init()
        fit = min(1.0, 0.9 * pygame.display.get_desktop_sizes()[0][1] / FRAME_SIZE[1])
        size = pygame.Vector2(FRAME_SIZE) * fit
        # SDL may replace a window to give it a surface, which loses the keys pressed meanwhile.
        self._window = pygame.Window(_TITLE, size, resizable=True, hidden=True)
        self._window.get_surface()
        self._window.show()

    def _exists(self) -> bool:
        """Other envs close with `pygame.quit`, which destroys every window of the program."""
        try:
            return pygame.display.get_init() and self._window.title == _TITLE
        except pygame.error:
            return False

    def show(self, picture: pygame.Surface, fps: float) -> None:
        """If the user closes the window, the program goes on without it."""
        if self.is_open and not self._exists():
            self._open()
        for event in pygame.event.get(pygame.WINDOWCLOSE):
            if event.window is self._window:
                self.close()
            elif event.window is not None:
                pygame.event.post(event)  # it is for another env's window
        if not self.is_open:
            return
        screen = self._window.get_surface()
        place = picture.get_rect().fit(screen.get_rect())
        screen.fill(BACKGROUND)
        screen.blit(pygame.transform.smoothscale(picture, place.size), place)
        self._window.flip()
        # Keeping to a timetable stops sleep's overshoots from adding up. After a stall it starts
        # anew, so that the race never rushes to catch up.
        now = time.perf_counter()
        self._due = max(self._due + 1 / fps, now)
        time.sleep(self._due - now)

    def close(self) -> None:
        if self.is_open:
            self.is_open = False
            if self._exists():
                self._window.destroy()
