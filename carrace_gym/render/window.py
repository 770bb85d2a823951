"""A resizable window that shows frames at a steady rate."""

import pygame

from carrace_gym.render.painter import BACKGROUND, FRAME_SIZE


class Window:
    def __init__(self, title: str = "carrace-gym") -> None:
        pygame.display.init()
        self._window = pygame.Window(title, FRAME_SIZE, resizable=True)
        self._clock = pygame.Clock()
        self.is_open = True

    def show(self, picture: pygame.Surface, fps: int) -> None:
        """If the user closes the window, the program goes on without it."""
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
        self._clock.tick(fps)

    def close(self) -> None:
        if self.is_open:
            self.is_open = False
            self._window.destroy()
