"""From keys to actions."""

from collections.abc import Sequence

import pygame

from carrace_gym.sim.car.actions import COAST, STRAIGHT

# Keys by their place, so that WASD is the same four keys on any layout: up, down, left, right.
ARROWS = (pygame.KSCAN_UP, pygame.KSCAN_DOWN, pygame.KSCAN_LEFT, pygame.KSCAN_RIGHT)
WASD = (pygame.KSCAN_W, pygame.KSCAN_S, pygame.KSCAN_A, pygame.KSCAN_D)


class Keyboard:
    """A key counts for a step if it is down, or was tapped since the last."""

    def __init__(self) -> None:
        self._held: set[int] = set()
        self._tapped: set[int] = set()

    def notice(self, event: pygame.Event) -> None:
        if event.type == pygame.KEYDOWN:
            self._held.add(event.scancode)
            self._tapped.add(event.scancode)
        elif event.type == pygame.KEYUP:
            self._held.discard(event.scancode)

    def actions(self, people: int) -> list[int]:
        """Each person's action. One may use either set of keys; of two, the first has WASD."""
        down = self._held | self._tapped
        self._tapped.clear()
        key_sets: Sequence[Sequence[Sequence[int]]] = (
            [[WASD], [ARROWS]] if people == 2 else [[WASD, ARROWS]]
        )
        actions = []
        for sets in key_sets[:people]:
            up, back, left, right = (not down.isdisjoint(keys) for keys in zip(*sets, strict=True))
            actions.append(3 * (COAST + up - back) + STRAIGHT + right - left)
        return actions
