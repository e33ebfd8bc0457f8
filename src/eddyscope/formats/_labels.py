"""What the names of arrays say: their units, and their times as COMSOL writes them."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from eddyscope.core._errors import no_such_choice
from eddyscope.core._field import Field, Floats

_METRES = {
    "m": 1,
    "cm": 1e-2,
    "mm": 1e-3,
    "um": 1e-6,
    "nm": 1e-9,
    "km": 1e3,
    "in": 0.0254,
    "ft": 0.3048,
}
SECONDS = {"s": 1, "ms": 1e-3, "us": 1e-6, "\N{MICRO SIGN}s": 1e-6, "min": 60, "h": 3600}
_TIME = re.compile(
    r"(.+?)[ _]@[ _](?:\d+:[ _])?(?:t|time)="
    rf"([-+]?\d*[.,]?\d+(?:e[-+]?\d+)?)(?:[ _]?((?-i:{'|'.join(SECONDS)})))?(?:[,;][ _](.*))?",
    re.IGNORECASE,
)
_UNIT = re.compile(r"(.+?)\s*(?:\s\((.*)\)|\[(.*)\])")


def metres_in(unit: str) -> float | None:
    return _METRES.get(
        re.sub("^[\N{MICRO SIGN}\N{GREEK SMALL LETTER MU}]", "u", unit.strip().lower())
    )


def in_metres(field: Field, unit: str) -> Field:
    """With its points, which are in `unit`, in metres."""
    if (factor := metres_in(unit)) is None:
        raise no_such_choice("--length-unit", unit, _METRES)
    steps = field.steps and tuple(in_metres(step, unit) for step in field.steps)
    units = {**field.units, "points": "m"}
    return replace(field, points=field.points * factor, units=units, steps=steps)


def name_and_unit(label: str) -> tuple[str, str | None]:
    """Of `T (K)` or `T [K]`."""
    parts = _UNIT.fullmatch(label)
    return (parts[1], parts[2] or parts[3]) if parts else (label, None)


def _name_and_time(label: str) -> tuple[str, float | None]:
    """The other parameters of a sweep stay in the name."""
    if (parts := _TIME.fullmatch(label)) is None:
        return label, None
    name, number, unit, sweep = parts.groups()
    seconds = float(number.replace(",", ".")) * SECONDS[unit or "s"]
    return name + (f" @ {sweep}" if sweep else ""), seconds


def as_series(field: Field) -> Field:
    """Arrays that have one name and the same times become one, whose second axis is time."""
    series: dict[str, dict[float | None, str]] = {}
    for label in field.values:
        name, time = _name_and_time(label)
        series.setdefault(name, {})[time] = label
    clocks = {frozenset(own) for own in series.values()} - {frozenset([None])}
    distinct = sum(map(len, series.values())) == len(field.values)
    if field.times is not None or len(clocks) != 1 or not distinct or None in next(iter(clocks)):
        return field
    times = sorted(time for time in clocks.pop() if time is not None)
    changing = tuple(name for name, own in series.items() if None not in own)
    values = {
        name: np.stack([field.values[own[time]] for time in times], axis=1)
        if name in changing
        else field.values[name]
        for name, own in series.items()
    }
    units = {_name_and_time(label)[0]: unit for label, unit in field.units.items()}
    return replace(field, values=values, units=units, times=np.array(times), changing=changing)


def holding(field: Field, names: Sequence[str]) -> Field:
    """With `names` among its values, if they are its cells', or times such as `T @ t=0.5`."""
    if names and set(names) <= set(field.cell_values) - set(field.values):
        return field.at_cells()
    picked: dict[str, Floats] = {}
    for label in names:
        name, time = _name_and_time(label)
        if time is not None and name in field.changing and field.times is not None:
            for step in np.flatnonzero(np.isclose(field.times, time, rtol=1e-6, atol=0))[:1]:
                picked[label] = field.values[name][:, step]
    return replace(field, values={**field.values, **picked})
