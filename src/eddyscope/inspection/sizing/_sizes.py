"""From estimates to the sizes and intervals that are stated, in millimetres and degrees."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from eddyscope.core._settings import MM
from eddyscope.inspection._findings import outward
from eddyscope.inspection.model._answers import DEPTH, DIP, LENGTH, SCALE, SLANT
from eddyscope.inspection.model._frame import CrackFrame
from eddyscope.inspection.model._model import Scope
from eddyscope.inspection.preprocessing._course import Array, Mask
from eddyscope.inspection.sizing._estimate import LEAST_SPREAD, Reading, SizeEstimate, pixel_size
from eddyscope.inspection.sizing._hidden_depth import may_be_deeper
from eddyscope.inspection.sizing._no_upper_end import MESSAGES, NoUpperEnd, foremost

_SURE = 0.85  # of a trait, for it to be stated
_SURE_SIDE = 0.95
_PAST_THE_END = 0.35  # diffusion lengths
_REMEDIES = {
    "steel": "The steel's diffusivity is not known exactly. A grade (--material) gives a range for "
    "it. For a narrower one, pass --diffusivity-mm2-s, or record reference notches in this steel "
    "and run eddyscope calibrate --truth",
    "frequency": "The skin depth is not known. Pass --frequency-khz",
    "current_direction": "The current's direction is not known. Pass --current-direction-deg",
    "pixel_size": "The pixel size may be slightly wrong. Measure it over a long distance, and set "
    "inspection.pixel_tolerance in the rig file",
}


@dataclass(frozen=True, kw_only=True)
class Sizes:
    values: Array  # (measures, 3), in millimetres and degrees
    estimate: SizeEstimate  # under the first account
    deeper: NoUpperEnd | None  # why the depth has no upper end, if it has none
    shallower: bool  # whether it may be shallower than any in training
    partly_seen: bool

    @classmethod
    def of(cls, reading: Reading) -> "Sizes":
        """Intervals that hold under each version of settings that contradict each other."""
        per_estimate = []
        for facts in reading.resampled.accounts:
            known, pixel = reading.knowledge(facts), pixel_size(reading.resampled, facts)
            if reading.belies(known):
                estimates = [*reading.under([known]), reading.plain]
            else:
                estimates = [reading.best(known)]
            per_estimate += [cls._under(reading, estimate, pixel) for estimate in estimates]
        values = np.array([sizes.values for sizes in per_estimate])
        hull = np.c_[values[..., 0].min(axis=0), values[0, :, 1], values[..., 2].max(axis=0)]
        return per_estimate[0]._with(hull, per_estimate)

    @classmethod
    def together(cls, several: Sequence["Sizes"]) -> "Sizes":
        """Recordings of one crack err alike, so their mean is given no narrower an interval."""
        values = np.array([sizes.values for sizes in several])
        mean, middles = values.mean(axis=0), values[..., 1]
        mean[:, 0], mean[:, 2] = (
            np.minimum(mean[:, 0], middles.min(0)),
            np.maximum(mean[:, 2], middles.max(0)),
        )
        return several[0]._with(mean, several)

    def _with(self, values: Array, several: Sequence["Sizes"]) -> "Sizes":
        deeper = foremost(sizes.deeper for sizes in several)
        shallower = any(sizes.shallower for sizes in several)
        return replace(self, values=values, deeper=deeper, shallower=shallower)

    @classmethod
    def _under(cls, reading: Reading, estimate: SizeEstimate, pixel: float) -> "Sizes":
        values, scope = np.exp(estimate.quantiles) * pixel / MM, reading.model.scope
        values[DIP] = (45 * estimate.quantiles[DIP]).clip(0, 90)
        if abs(estimate.singles["forward"] - 0.5) < _SURE_SIDE - 0.5:
            values[DIP, 2] = 90
        length = values[SCALE, 1]
        return cls(
            values=values,
            estimate=estimate,
            deeper=may_be_deeper(estimate, scope),
            shallower=bool(values[DEPTH, 0] < scope.depths[0] * length),
            partly_seen=any(
                runs_out_of_sight(frame, reading.resampled.course.hidden, estimate.known.reach)
                for frame in [estimate.frame, *[reading.frame] * reading.patch.in_a_row]
            ),
        )

    def moved_to(self, values: Array, scope: Scope) -> "Sizes":
        """With other estimates, which the intervals widen to hold."""
        low, _, high = self.values.T
        too_deep = values[DEPTH] > scope.depths[1] * values[SCALE]
        return replace(
            self,
            values=np.c_[np.minimum(low, values), values, np.maximum(high, values)],
            deeper=foremost([self.deeper, "beyond_reach" if too_deep else None]),
        )

    def estimates(self) -> dict[str, Any]:
        depth, dip, slant, length, _ = self.values[:, 1].tolist()
        return {
            "depth_mm": round(depth, _digits(depth)),
            "dip_deg": round(dip, 1),
            "dip_direction_deg": round(math.degrees(self.estimate.frame.heading), 1) % 360,
            "surface_length_mm": round(length, 2),
            "slant_length_mm": round(max(slant, depth), _digits(depth)),
        }

    def findings(self) -> dict[str, Any]:
        """The keys of an `Indication`."""

        def reaching(measure: int) -> tuple[float, float | None]:
            low, middle, high = np.maximum(self.values[measure], self.values[DEPTH]).tolist()
            low, high = outward(low, high, _digits(min(middle, self.values[DEPTH, 1])))
            return 0.0 if self.shallower and not self.deeper else low, None if self.deeper else high

        def stated(trait: str) -> bool | None:
            chance = self.estimate.singles[trait]
            return None if 1 - _SURE < chance < _SURE else chance > 0.5

        shortest, longest = outward(self.values[LENGTH, 0], self.values[LENGTH, 2], 2)
        return self.estimates() | {
            "depth_interval_mm": reaching(DEPTH),
            "slant_length_interval_mm": reaching(SLANT),
            "dip_interval_deg": outward(self.values[DIP, 0], self.values[DIP, 2], 1),
            "surface_length_interval_mm": (shortest, None if self.partly_seen else longest),
            "buried": stated("buried"),
            "branched": stated("branched"),
            "faces_touch": stated("touching") or None,  # no recording shows that they do not
            "no_upper_end": self.deeper,
            "no_upper_end_message": self.deeper and MESSAGES[self.deeper],
        }


def _digits(millimetres: float) -> int:
    return 2 + (millimetres < 0.5)


def runs_out_of_sight(frame: CrackFrame, hidden: Mask, reach: float) -> bool:
    half = frame.half_length + _PAST_THE_END * reach
    ends = replace(frame, half_length=half).ends.round().astype(int)
    return bool(np.any((ends < 0) | (ends >= hidden.shape)) or hidden[*ends.T].any())


def costliest_unknown(reading: Reading, sizes: Sizes) -> dict[str, Any]:
    """As keys of an `Indication`. Each is tried at the value that the recording suggests."""
    estimate, known = sizes.estimate, reading.knowledge(reading.resampled.accounts[0])
    reach = math.exp(estimate.quantiles[SCALE, 1])
    skin = estimate.known.reach * math.exp(estimate.singles["skin"] - 3)
    supposed = {
        "steel": replace(known, reach=reach, reach_spread=LEAST_SPREAD),
        "frequency": replace(known, skin=known.skin or (skin / 2.5, skin * 2.5)),
        "current_direction": replace(
            known, current=reading.frame.heading + math.radians(estimate.off_square_deg)
        ),
        "pixel_size": replace(known, pixel_spread=0),
    }
    open_ = {
        "steel": known.reach_spread > 1.5 * LEAST_SPREAD,
        "frequency": known.skin is None,
        "current_direction": known.current is None,
        "pixel_size": known.pixel_spread > 0,
    }
    widths = dict(
        zip(supposed, (e.width for e in reading.under([*supposed.values()])), strict=True)
    )
    name = min(widths, key=lambda name: (not open_[name], widths[name]))
    saving = 5 * round(20 * (1 - widths[name] / estimate.width))
    if open_[name] and saving > 0:
        gain = f" The depth's interval would be about {saving}% narrower." * (not sizes.deeper)
    elif open_["steel"]:
        name, gain = "steel", ""
    else:
        return {}
    message = f"{_REMEDIES[name]}.{gain}"
    return {"costliest_unknown": name, "costliest_unknown_message": message}
