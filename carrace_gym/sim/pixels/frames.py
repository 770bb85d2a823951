"""Pixel observations: the race from above, centred on a car and turning with it."""

from typing import Any

from carrace_gym.jit.compile import inline, kernel, routine
from carrace_gym.sim.circuits.gates import Gates
from carrace_gym.sim.observation.field import (
    COS,
    DISTANCE,
    DISTANCE_UNIT,
    NEXT,
    SIN,
    WAYPOINT,
    Obs,
)
from carrace_gym.sim.pixels.options import Frames
from carrace_gym.sim.pixels.raster import (
    Canvas,
    Colour,
    Coverage,
    add_edge,
    box,
    fill,
    fill_outline,
    ring,
)
from carrace_gym.sim.pixels.scene import (
    ASPHALT,
    BACKGROUND,
    CAR_COLOURS,
    FAINT,
    GOAL,
    GRASS,
    TEXT,
    Camera,
    Point,
    cells_out_of_sight,
    draw_car,
    draw_obstacle,
    draw_waypoint,
    ends_of,
    seen,
    turned,
)
from carrace_gym.sim.state.arrays import Flags, Numbers, SensorRows
from carrace_gym.sim.state.blocks import Block, Blocks

ROAD = (92, 100, 120)  # lighter than `render`'s, which has kerbs to mark its edges
_OWN_COLOUR, _OTHER_COLOUR = CAR_COLOURS[:2]
# From the top: each gauge's entry, and the value at which its bar is half way to the right edge.
_GAUGES = ((Obs.SPEED.value, 0.8), (Obs.SPEED_LEFT.value, -0.3), (Obs.SPIN.value, 0.15))
# As shares of the frame's side.
_GAUGE_HEIGHT, _MARKER, _SIGNPOST = 1 / 32, 1 / 24, 1 / 48


@routine
def _draw_road(
    canvas: Canvas, coverage: Coverage, camera: Camera, gates: Gates, sizes: Any
) -> None:
    """Each stretch of cells that may be in sight is one outline."""
    cell = int(sizes[2])
    stop = int(sizes[3])
    size = canvas.width
    while cell < stop:
        skipped = cells_out_of_sight(gates, cell, camera, sizes)
        if skipped:
            cell += skipped
            continue
        left, right = ends_of(gates[cell], camera)
        add_edge(coverage, right, left, size)
        while cell < stop and not cells_out_of_sight(gates, cell, camera, sizes):
            far_left, far_right = ends_of(gates[cell + gates[cell].to_next], camera)
            add_edge(coverage, left, far_left, size)
            add_edge(coverage, far_right, right, size)
            left, right = far_left, far_right
            cell += 1
        add_edge(coverage, left, right, size)
    fill_outline(canvas, coverage, GRASS, ROAD)


@inline
def _sensed(obs: SensorRows, point: int, lane: int, camera: Camera) -> Point:
    """From the sensors, so that noise moves it."""
    distance = obs[point + DISTANCE, lane] * DISTANCE_UNIT * camera.zoom
    across, up = obs[point + SIN, lane] * distance, obs[point + COS, lane] * distance
    return camera.middle - across, camera.middle - up


@routine
def _draw_marker(canvas: Canvas, place: Point, colour: Colour, scale: float) -> None:
    """At the edge, toward what lies beyond it. The further that is, the smaller the marker."""
    middle = canvas.width / 2
    radius = canvas.width * _MARKER
    across, down = place[0] - middle, place[1] - middle
    room = middle - radius
    below = middle - radius - len(_GAUGES) * canvas.width * _GAUGE_HEIGHT
    beyond = max(abs(across) / room, -down / room, down / below)
    if beyond > 1:
        size = scale * radius * (0.4 + 0.6 / beyond)
        ring(canvas, middle + across / beyond, middle + down / beyond, size, -1.0, colour)


@inline
def _draw_gauges(canvas: Canvas, obs: SensorRows, lane: int) -> None:
    """Bars from the middle, which grow ever more slowly and so never reach the edge."""
    size = canvas.width
    height = max(int(size * _GAUGE_HEIGHT), 1)
    top = size - len(_GAUGES) * height
    fill(canvas, top, 0, (size - top) * size, BACKGROUND)
    for entry, half_way in _GAUGES:
        value = obs[entry, lane] / half_way
        reach = size / 2 * value / (abs(value) + 1)
        centre = size / 2 + reach / 2, top + height / 2
        box(canvas, centre, (1.0, 0.0), abs(reach) / 2, height / 2 - 1e-3, TEXT)
        top += height


@routine
def _draw_things(
    canvas: Canvas, camera: Camera, block: Block, own: int, lane: int, in_field: bool
) -> None:
    obs = block.buffers[own].observation
    zoom = camera.zoom
    for point, colour, scale in ((NEXT, FAINT, 0.8), (WAYPOINT, GOAL, 1.0)):
        place = _sensed(obs, point, lane, camera)
        if in_field and (obs[point + COS, lane] or obs[point + SIN, lane]):  # it is not hidden
            draw_waypoint(canvas, place, zoom, point == WAYPOINT)
            _draw_marker(canvas, place, colour, scale)
        elif point == WAYPOINT:  # it shows which way round the road goes
            ring(canvas, place[0], place[1], canvas.width * _SIGNPOST, -1.0, GOAL)
    for index in range(len(block.obstacles)):
        obstacle = block.obstacles[index]
        if obstacle.racing[lane]:
            way = turned(camera, obstacle.cos[lane], obstacle.sin[lane])
            draw_obstacle(canvas, seen(camera, obstacle.x[lane], obstacle.y[lane]), way, zoom)
    if block.duel[lane]:
        for index in range(len(block.cars)):
            car = block.cars[index]
            if index != own and car.racing[lane]:
                place = seen(camera, car.x[lane], car.y[lane])
                draw_car(
                    canvas, place, turned(camera, car.cos[lane], car.sin[lane]), zoom, _OTHER_COLOUR
                )
                if in_field:
                    _draw_marker(canvas, place, _OTHER_COLOUR, 0.6)
    draw_car(canvas, (camera.middle, camera.middle), (0.0, -1.0), zoom, _OWN_COLOUR)
    _draw_gauges(canvas, obs, lane)


@kernel
def draw_frames(
    blocks: Blocks,
    own: int,
    chosen: Flags,
    gates: Gates | None,
    sizes: Numbers,
    size: int,
    view: float,
    coverage: Coverage,
    frames: Frames,
) -> None:
    """Draw what one car sees, in the chosen races. `frames` has a flat row for each race."""
    channels = frames.shape[1] // (size * size)
    for index in range(len(blocks)):
        block = blocks[index]
        car = block.cars[own]
        for lane in range(block.lanes):
            if not chosen[block.first_race + lane]:
                continue
            canvas = Canvas(frames[block.first_race + lane], size * channels, size, size, channels)
            camera = Camera(
                car.x[lane], car.y[lane], car.cos[lane], car.sin[lane], size / view, size / 2
            )
            if gates is None:
                fill(canvas, 0, 0, size * size, ASPHALT)
            else:
                _draw_road(canvas, coverage, camera, gates, sizes[block.circuit[lane]])
            _draw_things(canvas, camera, block, own, lane, gates is None)
