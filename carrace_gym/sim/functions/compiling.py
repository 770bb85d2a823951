"""Compiling a function of `Readings`. A user's is refused unless it agrees with its plain form."""

import contextlib
import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from carrace_gym.jit.compile import inline, strict_inline, uncached_kernel
from carrace_gym.jit.functions import Frozen, is_ours, refusal, short_errors
from carrace_gym.jit.views import ViewType, as_floats, view_of
from carrace_gym.sim.functions.records import CarFunction
from carrace_gym.sim.functions.samples import sample_values
from carrace_gym.sim.functions.trials import Form, Trial, trial_of
from carrace_gym.sim.observation.readings import Vector, compiled_view, info_of, names_read_by
from carrace_gym.sim.state.arrays import Numbers

_ROUNDING = 1e-5  # a genome or a table may be float32
_frozen_once = functools.cache(Frozen)


@dataclass(frozen=True, eq=False)
class CompiledFunction:
    """`numbers(call(*views, *arguments))` is a tuple of floats, which are NaN if it raised.

    The arguments are the genome, if it has one, and then settings of these `kinds`.
    """

    frozen: Frozen
    form: Form
    kinds: tuple[type, ...]
    view: ViewType
    call: Any
    numbers: Any
    agrees_with: set[tuple[Any, ...]] = field(default_factory=set)  # settings that have been tried

    @property
    def is_ours(self) -> bool:
        return is_ours(self.frozen.function)

    @functools.cached_property
    def _on_samples(self) -> Callable[..., None]:
        layout = self.form.layout
        call = self.call
        read = view_of(self.view, len(layout.entries + info_of(layout)))

        def both(race: Numbers, step: int) -> Any:
            return read(race, step, ()), read(race, step + 1, ())

        def after(race: Numbers, step: int) -> Any:
            return (read(race, step + 1, ()),)

        views_at = inline(both if self.form.views == 2 else after)
        count = self.form.count

        def run(race: Numbers, results: Numbers, arguments: tuple[Any, ...]) -> None:
            for step in range(len(results)):
                numbers = call(*(views_at(race, step) + arguments))
                for entry in range(count):
                    results[step, entry] = numbers[entry]

        return uncached_kernel(run)

    def results(self, genes: int, values: Sequence[Any]) -> Numbers:
        """As those of a `Trial`."""
        genome = sample_genome(genes).astype(np.float32)
        genome.flags.writeable = False
        settings = [kind(value) for kind, value in zip(self.kinds, values, strict=True)]
        arguments = (genome, *settings) if genes else tuple(settings)
        races = sample_values(self.form.layout)
        results = np.empty((len(races), races.shape[1] - 1, self.form.count))
        for race, own in zip(races, results, strict=True):
            self._on_samples(race.T.copy(), own, arguments)
        return np.concatenate(np.where(np.isfinite(results), results, np.nan))


def sample_genome(genes: int, which: int = 0) -> Numbers:
    """Genes from 0 to 1; or for an odd `which`, from -1 to 1. They are exact in float32."""
    genome = np.sin(1 + which + 2.0 * np.arange(genes)).astype(np.float32).astype(np.float64)
    return genome if which % 2 else np.abs(genome)


def plain_trial(function: CarFunction, form: Form, genome: Any = ()) -> Trial:
    """Of a function that is to be compiled, and so has no memory to copy."""
    arguments = [np.array(genome, np.float64).view(Vector)] if len(genome) else []
    return trial_of(lambda: function.bound, form, *arguments)


def _guarded(call: Any, numbers: Any, count: int) -> Any:
    failed = (np.nan,) * count

    def guarded(*arguments: Any) -> Any:
        try:
            return numbers(call(*arguments))
        except Exception:
            return failed

    return inline(guarded)


@functools.cache
def _compiled_for(
    frozen: Frozen, form: Form, genes: int, kinds: tuple[type, ...]
) -> CompiledFunction:
    view = compiled_view(names_read_by(frozen), form.layout, form.has_info)
    wanted = f"a tuple of {form.count} numbers" if form.count > 1 else "one number"
    numbers = as_floats(form.count, f"It must always return {wanted}")
    if is_ours(frozen.function):
        return CompiledFunction(frozen, form, kinds, view, frozen.compilable(inline), numbers)
    call = _guarded(frozen.compilable(strict_inline), numbers, form.count)
    compiled = CompiledFunction(frozen, form, kinds, view, call, numbers)
    with short_errors(frozen):
        compiled.results(genes, [1] * len(kinds))
    return compiled


@functools.cache
def _compiled(frozen: Frozen, form: Form, genes: int, given: tuple[type, ...]) -> CompiledFunction:
    """Numbers are floats, so that 1 can become 0.5 later, unless the function needs whole ones."""
    floats = tuple(bool if kind is bool else float for kind in given)
    if floats != given:
        with contextlib.suppress(ValueError):
            return _compiled_for(frozen, form, genes, floats)
    return _compiled_for(frozen, form, genes, given)


def _kind_of(setting: Any) -> type:
    if isinstance(setting, bool | np.bool_):
        return bool
    return int if isinstance(setting, int | np.integer) else float


def frozen_now(code: Any) -> Frozen:
    return _frozen_once(code) if is_ours(code) else Frozen(code)


def compiled_function(
    function: CarFunction, form: Form, values: Sequence[Any], genes: int = 0
) -> CompiledFunction:
    """For the outside values that it reads now. `values` are those of all its settings."""
    compiled = _compiled(frozen_now(function.code), form, genes, tuple(map(_kind_of, values)))
    if not compiled.is_ours and tuple(values) not in compiled.agrees_with:
        plain = plain_trial(function, form, sample_genome(genes))
        _check_agreement(compiled, plain, compiled.results(genes, values))
        compiled.agrees_with.add(tuple(values))
    return compiled


def _check_agreement(compiled: CompiledFunction, plain: Trial, results: Numbers) -> None:
    typical = np.nan_to_num(np.abs(plain.results)).clip(max=1).mean(axis=0)
    agrees = np.isclose(results, plain.results, _ROUNDING, _ROUNDING * typical, equal_nan=True)
    if agrees.all():
        return
    row = int(agrees.all(axis=1).argmin())
    error = Trial(plain.results, {row: plain.errors[row]} if row in plain.errors else {})
    one, other = (", ".join(f"{x:.9g}" for x in each[row]) for each in (plain.results, results))
    raise refusal(
        compiled.frozen.function,
        f"in a step of a sample race it gives {one} as plain Python, and {other} compiled. numba "
        "differs from Python on negative powers of whole numbers, ~ on a flag, + on tuples, random "
        f"numbers and memory.{error.first_error(compiled.frozen.files)}",
    )
