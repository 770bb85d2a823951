"""Drawing the open field."""

import pygame
from pygame import Color, Vector2

from carrace_gym.render.canvas import ASPHALT, FAINT, GOAL, Camera
from carrace_gym.rollout.scene import CarView, Scene, short_name
from carrace_gym.sim.field.waypoints import WAYPOINT_RADIUS
from carrace_gym.sim.rules import FIELD_SIZE


class FieldView:
    """What of a frame depends on the ground. `RoadView` is the same for a circuit."""

    def __init__(self, scene: Scene) -> None:
        self.scene, self.camera = scene, Camera()
        self.focus = scene.waypoint  # which a banner keeps clear of

    def caption(self, car: CarView) -> str:
        return short_name(car.name)

    def colour(self, car: CarView, own: Color) -> Color:
        return own

    def draw_over_trails(self, canvas: pygame.Surface) -> None:
        pass

    def draw(self, canvas: pygame.Surface) -> None:
        scene, camera = self.scene, self.camera
        # Each ring is the true circle that a car's centre must enter.
        radius = camera.size(WAYPOINT_RADIUS)
        if scene.next_waypoint is not None:
            centre, following = Vector2(scene.waypoint), Vector2(scene.next_waypoint)
            gap = centre.distance_to(following)
            for along in range(
                int(WAYPOINT_RADIUS) + 6, int(min(gap, 2 * FIELD_SIZE) - WAYPOINT_RADIUS), 8
            ):
                dot = centre.move_towards(following, along)
                pygame.draw.circle(
                    canvas, ASPHALT.lerp(FAINT, 0.45), camera.at(dot), camera.size(0.8)
                )
            pygame.draw.circle(canvas, ASPHALT.lerp(FAINT, 0.12), camera.at(following), radius)
            pygame.draw.circle(canvas, FAINT, camera.at(following), radius, camera.size(0.9))
        goal = camera.at(scene.waypoint)
        pygame.draw.circle(canvas, ASPHALT.lerp(GOAL, 0.22), goal, radius)
        pygame.draw.circle(canvas, GOAL, goal, radius, camera.size(1.6))
        pygame.draw.circle(canvas, GOAL, goal, camera.size(3))
