"""Finding circuits by name, file or rows."""

import functools
import os
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from carrace_gym.io.paths import BUILT_IN, built_in_name
from carrace_gym.sim.circuits.circuit import COLUMNS, FARTHEST, NARROWEST, WIDEST, Circuit
from carrace_gym.sim.circuits.designs import DESIGNS, generate_circuit, rounded
from carrace_gym.sim.circuits.files import read_centre_line
from carrace_gym.sim.state.arrays import Numbers
from carrace_gym.validation.checks import finite_array, look_up, real_number, unknown

CircuitLike: TypeAlias = str | os.PathLike[str] | Circuit | ArrayLike
CircuitsLike: TypeAlias = CircuitLike | Sequence[CircuitLike] | None

MOST_CIRCUITS = 1000  # in a pool
_SIZES = re.compile(r"(:\w+=[^:=/\\]*)+$")
_GENERATED = re.compile(
    r"(?P<kind>generated|street)-(?P<first>\d{1,18})(?:\.\.(?P<last>\d{1,18}))?"
)


def is_built_in(name: object) -> bool:
    return isinstance(name, str) and (name in DESIGNS or bool(_GENERATED.fullmatch(name)))


@functools.lru_cache(2 * MOST_CIRCUITS)
def _built_in(name: str) -> Circuit:
    if name in DESIGNS:
        width, corners = DESIGNS[name]
        return Circuit(rounded(corners, width), name)
    kind, seed = name.split("-")
    return generate_circuit(int(seed), street=kind == "street")


def split_sizes(text: str) -> tuple[str, str]:
    """A circuit's name or file, and what follows it, such as ":scale=10:width=12"."""
    found = _SIZES.search(text)
    return (text[: found.start()], found[0]) if found else (text, "")


def _parsed_sizes(text: str) -> dict[str, float]:
    sizes: dict[str, float] = {}
    for name, value in (each.split("=") for each in text.split(":")[1:]):
        if name not in ("scale", "width", "reverse"):
            raise unknown("circuit setting", name, ("scale", "width", "reverse"))
        if name == "reverse":
            sizes[name] = look_up("value of reverse", value.lower(), {"true": 1, "false": 0})
            continue
        try:
            sizes[name] = float(value)
        except ValueError:
            raise ValueError(f"A circuit's {name} must be a number, not {value!r}.") from None
    return sizes


def _resized(rows: Numbers, scale: float, width: float | None, reverse: bool) -> Numbers:
    rows = scale * rows
    if reverse and rows.shape[1:] == (len(COLUMNS),):  # from the same start, so the sides change
        rows = np.roll(rows[::-1], 1, axis=0)[:, [0, 1, 3, 2]]
    if width is not None and rows.ndim == 2:
        rows[:, 2:] = width / 2
    return rows


def load_circuit(
    circuit: CircuitLike, scale: float = 1.0, width: float | None = None, reverse: bool = False
) -> Circuit:
    """Read a circuit, and check that it can be raced on.

    Args:
        circuit: A name, "generated-SEED", a file (a centre-line CSV, DeepRacer's .npy or GeoJSON),
            or rows of shape (n, 4): x, y and the widths to the right and to the left, in metres.
            A name or a file may carry the settings below, as in "track.npy:scale=10".
        scale: Multiplies all lengths, for a track that was made for model cars.
        width: The road's width in metres, in place of its own. A CSV file then needs only x and y.
        reverse: Whether to drive it the other way round.

    Returns:
        The circuit. Its `length` and its walls, `left` and `right` (n, 2), are in pixels of 0.2 m.
        So are its `lap_distances` (n,). `to_pixels(points)` converts the file's metres.
    """
    sizes: dict[str, float] = {}
    if isinstance(circuit, str | os.PathLike) and (split := split_sizes(os.fspath(circuit)))[1]:
        circuit = split[0]
        sizes = _parsed_sizes(split[1])
    scale = real_number("scale", scale, 1e-3, 1e3)
    scale *= real_number("scale", sizes.get("scale", 1), 1e-3, 1e3)
    if (width := sizes.get("width") if width is None else width) is not None:
        width = real_number("width", width, NARROWEST, WIDEST)
    reverse = reverse or bool(sizes.get("reverse"))
    if name := built_in_name("circuit", circuit, is_built_in):
        if ".." in name:
            raise ValueError(f"{name} is a pool of circuits, and one is wanted here.")
        circuit = _built_in(name)
    if isinstance(circuit, Circuit):
        changes = f":scale={scale:g}" if scale != 1 else ""
        changes += f":width={width:g}" if width else ""
        changes += ":reverse=true" if reverse else ""
        rows = _resized(circuit.rows, scale, width, reverse)
        return (
            Circuit(rows, circuit.name + changes, scale=circuit.scale * scale)
            if changes
            else circuit
        )
    if not isinstance(circuit, str | os.PathLike):
        rows = finite_array("A circuit's rows", circuit, FARTHEST)
        return Circuit(_resized(rows, scale, width, reverse), scale=scale)
    path = Path(circuit).expanduser()
    if path.is_file():
        rows, lines = read_centre_line(path, has_width=width is not None)
        lines = lines[:1] + lines[:0:-1] if reverse else lines
        try:
            loaded = Circuit(_resized(rows, scale, width, reverse), path.stem, lines, scale)
            loaded.check_is_one_lap()  # not for rows, as which a recording holds its circuit
        except ValueError as error:
            raise ValueError(f"{path}: {error}") from None
        return loaded
    if path.suffix or len(path.parts) > 1:
        raise FileNotFoundError(f"There is no circuit file {path}.")
    raise unknown("circuit", str(circuit), [*DESIGNS, "generated-SEED", "street-SEED", "or a file"])


def load_circuits(circuits: Any) -> tuple[Circuit, ...]:
    """Take one, a list, or "generated-FIRST..LAST". None, the open field, gives none."""
    if circuits is None:
        return ()
    if isinstance(circuits, list | tuple) and not circuits:
        raise ValueError("A pool of circuits needs at least one; None means the open field.")
    return tuple(map(load_circuit, expanded(as_pool(circuits))))


def as_pool(circuits: Any) -> list[Any]:
    """A list of circuits from a list of them, or from one, which may itself be a list of rows."""
    is_one = not isinstance(circuits, list | tuple) or (circuits and all(map(_is_row, circuits)))
    return [circuits] if is_one else list(circuits)


def expanded(pool: Iterable[Any]) -> list[Any]:
    """The pool, with each "generated-FIRST..LAST" replaced by the names that it stands for."""
    members: list[Any] = []
    for member in pool:
        name, sizes = split_sizes(member.removeprefix(BUILT_IN) if isinstance(member, str) else "")
        if (match := _GENERATED.fullmatch(name)) and match["last"]:
            seeds = range(int(match["first"]), int(match["last"]) + 1)
            if not seeds:
                raise ValueError(f"{member} is empty: its last seed is below its first.")
            members += [f"{match['kind']}-{seed}{sizes}" for seed in seeds[: MOST_CIRCUITS + 1]]
        else:
            members.append(member)
        if len(members) > MOST_CIRCUITS:
            raise ValueError(f"A pool holds at most {MOST_CIRCUITS} circuits.")
    return members


def contracted(names: Iterable[str]) -> list[str]:
    """The reverse of `expanded`: each run of generated circuits as one name."""
    short: list[str] = []
    for name in names:
        last, this = (_GENERATED.fullmatch(each) for each in (short[-1] if short else "", name))
        if last and this and _follows(this, last):
            short[-1] = f"{last['kind']}-{last['first']}..{this['first']}"
        else:
            short.append(name)
    return short


def _follows(name: re.Match[str], run: re.Match[str]) -> bool:
    is_next = int(name["first"]) == int(run["last"] or run["first"]) + 1
    return is_next and name["kind"] == run["kind"] and not name["last"]


def _is_row(member: Any) -> bool:
    is_list = isinstance(member, list | tuple | np.ndarray) and len(member) > 0
    return is_list and bool(np.isscalar(member[0]))


def plain_circuit(circuit: Circuit) -> str | list[list[float]]:
    """A circuit as a file keeps it: by name if it is built in, and else as its rows."""
    built_in = is_built_in(circuit.name) and ".." not in circuit.name
    return (
        circuit.name if built_in and circuit == _built_in(circuit.name) else circuit.rows.tolist()
    )


def plain_circuits(circuits: Any) -> Any:
    """The option `circuit`, with `plain_circuit` of each that has been loaded."""
    if isinstance(circuits, list | tuple):
        return [plain_circuits(each) for each in circuits]
    return plain_circuit(circuits) if isinstance(circuits, Circuit) else circuits


def circuit_csv(circuit: Circuit) -> str:
    lines = (",".join(map(repr, row)) for row in circuit.rows.tolist())
    return "\n".join([f"# {','.join(COLUMNS)}", *lines]) + "\n"
