"""The one description of a race.

A new option is a field of `RaceConfig` and a key of `RaceOptions`. The envs, `evaluate`, runs,
recordings and every verb then take it, and a kernel reads a number or a flag as `block.setup.NAME`.
"""

import copy
import dataclasses
import functools
import inspect
import math
import os
import typing
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self, TypeAlias, TypedDict, TypeVar, cast

import numpy as np

from carrace_gym.io.paths import BUILT_IN, as_path
from carrace_gym.sim.car.actions import ACTION_SPECS, ActionsName
from carrace_gym.sim.car.human_limits import LONGEST_HOLD
from carrace_gym.sim.car.physics import Physics, PhysicsLike, checked_physics
from carrace_gym.sim.field.ground import Field
from carrace_gym.sim.field.noise import Noise, NoiseLike
from carrace_gym.sim.functions.behaviour import found, recorded
from carrace_gym.sim.functions.records import (
    ENTRIES,
    REWARD,
    ROLES,
    CarFunction,
    FunctionLike,
    Record,
    as_function,
)
from carrace_gym.sim.functions.trials import entries_added_by
from carrace_gym.sim.ground import Ground
from carrace_gym.sim.observation.circuit import MOST_RANGEFINDERS, RANGEFINDERS
from carrace_gym.sim.observation.layouts import Layout, layout_of
from carrace_gym.sim.observation.optional import NEAREST_CARS, ROAD_POINTS, SENSORS, sensors_on
from carrace_gym.sim.pixels.options import Pixels, PixelsLike, checked_pixels
from carrace_gym.sim.presets import DEFAULT_ENV, ENVS
from carrace_gym.sim.rules import RulesName
from carrace_gym.sim.state.arrays import Numbers
from carrace_gym.sim.state.blocks import LONGEST_DELAY, MOST_CARS
from carrace_gym.sim.tracks import Track, WaypointsLike, load_track
from carrace_gym.validation.checks import Fraction, between, check_keywords, checked, look_up
from carrace_gym.validation.settings import Settings, build

# The code for circuits is imported only by a race that has one.
if TYPE_CHECKING:
    from carrace_gym.sim.circuits.circuit import Circuit
    from carrace_gym.sim.circuits.loading import CircuitsLike
else:
    Circuit = CircuitsLike = Any

Seat: TypeAlias = Literal[0, 1, 2, 3, 4, 5, 6, 7, "random"]
ObstaclesLike: TypeAlias = int | Sequence[int] | Sequence[Sequence[float]] | Numbers
Function = TypeVar("Function", bound=Callable[..., Any])
MOST_STEPS, LONGEST_SKIP = 10_000_000, 100
_OF_CIRCUITS = (
    "rangefinders",
    *(sensor.option for sensor in SENSORS if sensor not in sensors_on("field")),
    *("laps", "end_on_crash", "wall_penalty", "obstacles", "scattered_starts"),
)
_CRAWL = 2.0  # pixels a step: by default, a car this slow still finishes its laps in time


def _loaded_pool(circuits: Any) -> tuple[Circuit, ...] | None:
    if circuits is None:
        return None
    from carrace_gym.sim.circuits.loading import load_circuits

    return load_circuits(circuits)


def _checked_obstacles(obstacles: Any) -> Any:
    if type(obstacles) is int and not obstacles:
        return 0
    from carrace_gym.sim.circuits.obstacles import checked_obstacles

    return checked_obstacles(obstacles)


def _checked_share(share: Any) -> float:
    return float(checked("scattered_starts", share, bool | Fraction))


def _of_a_function(option: str) -> dict[str, Any]:
    return {"convert": functools.partial(as_function, option=option)}


@dataclass(frozen=True, kw_only=True)
class RaceConfig(Settings):
    """The conditions of a race, apart from who drives in it.

    Each field is also a keyword argument of `gym.make`, `evaluate` and similar functions. They also
    take a whole `RaceConfig` as `config=`. Files are read and values are checked here, once.

    Args:
        circuit: A walled circuit, or several from which each race draws one. Give names, files,
            generated-7 or generated-0..99. Each may end in :scale=10, :width=12 or
            :reverse=true. By default the race is in the open field.
        rules: The open field's starting places and waypoints: cec2007 (the default) or ring.
        waypoints: In place of random waypoints: track-1 to track-5, a CSV file with columns x and
            y, or rows of (x, y), in pixels.
        noise: A `Noise`, a dict of its fields or a vector of 8. On a circuit, one standard
            deviation from 0 to 1. A sequence gives each race, or each env, its own.
        next_waypoint_visible: Whether the waypoint after the current one is observed.
        reaction_delay: The steps before an action takes effect, from 0 (the default) to 20.
        key_hold: The fewest steps between two changes of the pedals, or of the steering.
            Default: 1.
        max_episode_steps: The length of a race, in the agent's steps. By default a race has 1000
            frames, or 700 on a circuit. With laps, it has enough to finish at 29 km/h.
        frame_skip: The frames for which each of the agent's actions is repeated, from 1 (the
            default) to 100. Their rewards are summed.
        actions: discrete (the default) for nine actions, or continuous for (drive, steer).
        physics: A `Physics`, or a dict of some of its fields. A pair is a range to draw from.
        observe_physics: Whether the observation ends with the race's physics.
        num_cars: How many cars a race has room for, from 2 (the default) to 8.
        nearest_cars: How many other cars, up to 7, to add to the observation. Default: 0, or 2
            in CarRaceCircuit-v2.
        rangefinders: From 1 to 64, on a circuit. By default 5, or as many as the agents need.
        road_points: On a circuit, how many points of the road ahead, up to 32, to add to the
            observation. They are 10 metres apart. Default: 0, or 9 in CarRaceCircuit-v2.
        laps: On a circuit, end the race when a car has driven this many. Each step costs 0.01.
        end_on_crash: On a circuit, whether the agent's race ends when it touches a wall.
        wall_penalty: On a circuit, the points that each contact with a wall costs; each step of it
            costs a fifth of that too. Default: 3, or 0 in CarRaceCircuit-v0.
        obstacles: On a circuit, how many parked cars stand on the road, up to 32. Each race places
            them by its seed. A pair is a range of counts. Or give rows of (x, y), in pixels, or of
            (x, y, heading).
        scattered_starts: On a circuit, whether the cars begin anywhere on the road and facing any
            way, and not on the grid. A fraction is the share of races in which they do.
        ghost_cars: Whether the cars pass through each other. They still see each other.
        seat: The agent's starting place: a number from 0, or random.
        reward: A function of (before, after), a car's `Readings` around each frame; or
            FILE.py:NAME; or dense, lapping (CarRaceCircuit-v2's), score, margin, shaped, champion
            or overtaking. A name can carry settings, as in lapping:place_bonus=5. Default: dense.
        observe: A function of a car's `Readings`, or FILE.py:NAME, whose numbers are added at the
            end of the observation.
        end_when: A function of (before, after), or FILE.py:NAME, that ends the car's race.
        pixels: Observe images of this size, from 16 to 256, in place of the sensors. Or a dict of
            size, grey, view, and sensors for a Dict observation that has both.
    """

    circuit: CircuitsLike = field(default=None, metadata={"convert": _loaded_pool})
    rules: RulesName = "cec2007"
    waypoints: WaypointsLike = field(default=None, metadata={"convert": load_track})
    noise: NoiseLike = field(default=None, metadata={"convert": copy.copy})  # the ground checks it
    next_waypoint_visible: bool = True
    reaction_delay: Annotated[int, between(0, LONGEST_DELAY)] = 0
    key_hold: Annotated[int, between(1, LONGEST_HOLD)] = 1
    max_episode_steps: Annotated[int, between(1, MOST_STEPS)] | None = None
    frame_skip: Annotated[int, between(1, LONGEST_SKIP)] = 1
    actions: ActionsName = "discrete"
    physics: PhysicsLike = field(default=None, metadata={"convert": checked_physics})
    observe_physics: bool = False
    num_cars: Annotated[int, between(2, MOST_CARS)] = 2
    nearest_cars: Annotated[int, between(0, NEAREST_CARS.most)] = 0
    rangefinders: Annotated[int, between(1, MOST_RANGEFINDERS)] | None = None
    road_points: Annotated[int, between(0, ROAD_POINTS.most)] = 0
    laps: Annotated[int, between(1, 1000)] | None = None
    end_on_crash: bool = False
    wall_penalty: Annotated[float, between(0, 1000)] = 3.0
    obstacles: ObstaclesLike = field(default=0, metadata={"convert": _checked_obstacles})
    scattered_starts: bool | float = field(default=0.0, metadata={"convert": _checked_share})
    ghost_cars: bool = False
    seat: Seat = 0
    reward: FunctionLike = field(default=None, metadata=_of_a_function("reward"))
    observe: FunctionLike = field(default=None, metadata=_of_a_function("observe"))
    end_when: FunctionLike = field(default=None, metadata=_of_a_function("end_when"))
    pixels: PixelsLike = field(default=None, metadata={"convert": checked_pixels})

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.seat != "random" and self.seat >= self.num_cars:
            raise ValueError(f"With num_cars={self.num_cars}, there is no seat {self.seat}.")
        self.ground.check_track(self.track)
        self._fill_in(
            noise=self.ground.checked_noise(self.noise),
            _has_own_length=self.max_episode_steps is not None,
            max_episode_steps=self.max_episode_steps or -(-self._usual_steps // self.frame_skip),
            **{role: self._with_code(role, own) for role in ROLES if (own := getattr(self, role))},
        )
        _ = self.layout  # which tries `observe`

    def _with_code(self, role: str, function: CarFunction) -> CarFunction:
        if function.is_users:
            function = dataclasses.replace(found(function, role), behaviour=None)
        else:
            code = look_up(role, function.name, self.ground.rewards if role == REWARD else {})
            function = dataclasses.replace(function, code=code, is_compiled=True)
        if function.is_users or function.settings:
            function.all_settings(1 if role == ENTRIES else 2)
        return function

    def function(self, role: str) -> CarFunction | None:
        """The `reward`, `observe` or `end_when`. Where none is given, the reward is "dense"."""
        given = cast(CarFunction | None, getattr(self, role))
        return given or (self._with_code(role, CarFunction("dense")) if role == REWARD else None)

    def records(self, roles: Iterable[str] = ROLES) -> dict[str, Any]:
        """The user's own functions by role, as a file is to hold them: with their behaviour now."""
        return {
            role: recorded(function, role, self.layout)
            for role in roles
            if (function := getattr(self, role)) and function.is_users
        }

    @functools.cached_property
    def ground(self) -> Ground:
        """The open field or the circuits, with the specs of the observation and the actions."""
        rays = (self.rangefinders or RANGEFINDERS[0]) if self.circuits else 0
        counts = {sensor.option: getattr(self, sensor.option) for sensor in SENSORS}
        specs: dict[str, Any] = {
            "layout": layout_of(rays, **counts),
            "actions": ACTION_SPECS[self.actions],
            "num_cars": self.num_cars,
        }
        if not self.circuits:
            for name in _OF_CIRCUITS:
                if getattr(self, name) != DEFAULTS[name]:
                    raise ValueError(f"Only a circuit has {name}: give a circuit too.")
            return Field(self.rules, **specs)
        if self.rules != RaceConfig.rules or not self.next_waypoint_visible:
            raise ValueError(
                "rules and next_waypoint_visible are for the open field, not for a circuit."
            )
        return cast(Ground, _circuits_ground()(self.circuits, obstacles=self.obstacles, **specs))

    @property
    def circuits(self) -> tuple[Circuit, ...]:
        """The loaded circuits, of which each race draws one. The open field has none."""
        return cast(tuple[Circuit, ...], self.circuit or ())

    @property
    def frames(self) -> Pixels | None:
        """The option `pixels`, in full."""
        return cast(Pixels | None, self.pixels)

    @property
    def track(self) -> Track | None:
        """The loaded list of waypoints, if there is one."""
        return cast(Track | None, self.waypoints)

    @functools.cached_property
    def layout(self) -> Layout:
        """The observation spec: the names and the bounds of its entries."""
        sensed = self.ground.layout
        observe = self.function(ENTRIES)
        return sensed.with_added(entries_added_by(observe, sensed)) if observe else sensed

    @property
    def steps(self) -> int:
        """The frames of a race, unless something ends it sooner."""
        frames = cast(int, self.max_episode_steps) * self.frame_skip
        return self._usual_steps if 0 <= frames - self._usual_steps < self.frame_skip else frames

    @property
    def _usual_steps(self) -> int:
        if not self.laps:
            return self.ground.steps
        longest = max(circuit.length for circuit in self.circuits)
        return min(math.ceil(self.laps * longest / _CRAWL), MOST_STEPS)

    @property
    def has_human_limits(self) -> bool:
        return self.reaction_delay > 0 or self.key_hold > 1

    @property
    def can_end_early(self) -> bool:
        return bool(self.laps or self.end_on_crash or self.end_when)

    def options(self) -> dict[str, Any]:
        """Its fields by name."""
        return {name: getattr(self, name) for name in OPTIONS}

    def plain(self) -> dict[str, Any]:
        """Its fields in JSON's types, with no name of any file. They make the same races again."""
        pool = self.circuits[0] if len(self.circuits) == 1 else self.circuit
        spelled_out = {"circuit": pool, "rangefinders": self.layout.rangefinders or None}
        return plain_options(self.options() | spelled_out | self.records())

    def changed(self, **options: Any) -> Self:
        """A copy with other values for these fields. A default length stays the default."""
        if not vars(self)["_has_own_length"]:
            options = {"max_episode_steps": None} | options
        return dataclasses.replace(self, **options)


class RaceOptions(TypedDict, total=False):
    """`RaceConfig`'s fields as keyword arguments, for editors and type checkers."""

    config: RaceConfig | None
    circuit: CircuitsLike
    rules: RulesName
    waypoints: WaypointsLike
    noise: NoiseLike
    next_waypoint_visible: bool
    reaction_delay: int
    key_hold: int
    max_episode_steps: int | None
    frame_skip: int
    actions: ActionsName
    physics: PhysicsLike
    observe_physics: bool
    num_cars: int
    nearest_cars: int
    rangefinders: int | None
    road_points: int
    laps: int | None
    end_on_crash: bool
    wall_penalty: float
    obstacles: ObstaclesLike
    scattered_starts: bool | float
    ghost_cars: bool
    seat: Seat
    reward: FunctionLike
    observe: FunctionLike
    end_when: FunctionLike
    pixels: PixelsLike


OPTIONS = typing.get_type_hints(RaceConfig)  # the type of each, by name
DEFAULTS = {each.name: each.default for each in dataclasses.fields(RaceConfig)}
SCALAR_OPTIONS = {name: kind for name, kind in OPTIONS.items() if kind in (bool, int, float)}


def race_config(env: str | None = None, config: Any = None, **options: Any) -> RaceConfig:
    """A config, or else an env id's, changed by the options. None counts where it is a value."""
    check_keywords("The race", options, [*OPTIONS, "config"])
    preset = look_up("env", env or DEFAULT_ENV, ENVS)
    base = {name: value for name, value in preset.items() if name in OPTIONS}
    given = {
        name: value
        for name, value in options.items()
        if value is not None or DEFAULTS[name] is None
    }
    if config is None:
        return RaceConfig(**base | given)
    whole = config if isinstance(config, RaceConfig) else build(RaceConfig, config, "config")
    return whole.changed(**given) if given else whole


def example_config(layout: Layout) -> RaceConfig:
    """Some race that gives this observation."""
    return race_config(
        circuit=f"{BUILT_IN}bean" if layout.rangefinders else None, **layout.options()
    )


def _circuits_ground() -> Any:
    from carrace_gym.sim.circuits.ground import Circuits

    return Circuits


def ground_type(circuit: object) -> type[Ground]:
    """The kind of ground for a stored value of the option `circuit`, whose files may be gone."""
    return cast(type[Ground], _circuits_ground() if circuit else Field)


def plain_option(value: Any) -> Any:
    """What gives the same race, in JSON's types. An agent that is an object stays as it is."""
    match value:
        case np.ndarray() | np.generic():
            return value.tolist()
        case list() | tuple():
            return [plain_option(each) for each in value]
        case Record():
            return value
        case Mapping():
            return {name: plain_option(each) for name, each in value.items()}
        case Noise() | Physics() | Pixels():
            return plain_option(vars(value))
        case Track():
            return plain_option(value.points)
        case RaceConfig() | CarFunction():
            return value.plain()
    return as_path(value) if isinstance(value, os.PathLike) else value


def plain_options(options: Mapping[str, Any]) -> dict[str, Any]:
    """The same for a table of options, in which each function becomes its record."""
    plain = dict(options)
    for role in plain.keys() & set(ROLES):
        plain[role] = as_function(plain[role], role)
    if plain.get("circuit") is not None:
        from carrace_gym.sim.circuits.loading import plain_circuits

        plain["circuit"] = plain_circuits(plain["circuit"])
    return cast(dict[str, Any], plain_option(plain))


def lists_options(function: Function) -> Function:
    """Spell a function's `**options` out in its signature, for `help` and for notebooks."""
    signature = inspect.signature(function)
    *own, options = signature.parameters.values()
    names = typing.get_args(options.annotation)[0].__annotations__
    listed = [inspect.Parameter(k, options.KEYWORD_ONLY, default=DEFAULTS.get(k)) for k in names]
    vars(function)["__signature__"] = signature.replace(parameters=[*own, *listed])
    return function
